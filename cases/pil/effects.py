"""Radii and distances of blurs and effects."""

from errmatrix import BugReport, Misuse, case, wrong


@case(
    "pil/box-blur/negative-radius",
    operation="PIL.ImageFilter.BoxBlur",
    kind="size",
    side="low",
    argument="radius",
    cause="The radius of a blur is negative.",
    fix="Use a radius of 0 or more.",
    alone=True,
    link=BugReport("Pillow#6873", "crash"),
)
def negative_radius() -> Misuse:
    script = f"""
        picture = Image.new("RGB", (100, 100))
        picture.filter(ImageFilter.BoxBlur({wrong(-2, 2)}))
    """
    return Misuse(script, argument="radius", value=-2, bound="non-negative")


@case(
    "pil/effect-spread/zero-distance",
    operation="PIL.Image.Image.effect_spread",
    kind="size",
    side="zero",
    argument="distance",
    cause="Pixels are spread by a distance of 0, which leaves them where they are.",
    is_valid=True,
    alone=True,
    link=BugReport("Pillow#4906", "crash"),
)
def zero_distance() -> Misuse:
    script = f"""
        picture = Image.frombytes("L", (2, 2), bytes(range(4)))
        spread = picture.effect_spread({wrong(0, 1)})
    """
    return Misuse(script, actual="list(spread.tobytes())", expected=[0, 1, 2, 3])
