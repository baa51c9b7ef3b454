from errmatrix import Misuse, case, wrong
from errmatrix.strategies import Mode, Size, image


@case(
    "pil/effect-spread/negative",
    operation="PIL.Image.Image.effect_spread",
    cause="The distance to spread pixels by is negative.",
    fix="Use a distance of 0 or more.",
)
def negative(distance: Size, width: Size, mode: Mode) -> Misuse:
    script = f"""
        picture = {image(mode, width, 1)}
        picture.effect_spread({wrong(-distance, distance)})
    """
    return Misuse(script, argument="distance", value=-distance, bound="non-negative")
