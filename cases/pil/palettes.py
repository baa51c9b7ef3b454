"""The limit of 256 colours, and a palette with none."""

from typing import Literal

from errmatrix import Misuse, case, either, wrong
from errmatrix.strategies import image

CONVERT = "PIL.Image.Image.convert"


def made_transparent(transparency: str) -> str:
    return f"""
        picture = {image("P", 1, 1)}
        picture.info["transparency"] = {transparency}
        picture.convert("RGBA")
    """


@case(
    "pil/convert/transparent-index",
    operation=CONVERT,
    kind="index",
    cause="The transparent colour is no index into a palette.",
    fix='Keep info["transparency"] in 0..255.',
    mistake="index",
    pins=[{"index": -1}],
)
def transparent_index(index: Literal[256, -1]) -> Misuse:
    bound = either(255, 256) if index > 0 else either(255, 256, "non-negative")
    return Misuse(made_transparent(wrong(index, 0)), argument="transparency", value=index, bound=bound)


@case(
    "pil/convert/too-many-alphas",
    operation=CONVERT,
    kind="buffer",
    cause="There are more alpha values than a palette has colours.",
    fix='Give info["transparency"] at most 256 bytes.',
)
def too_many_alphas() -> Misuse:
    return Misuse(made_transparent(f"bytes({wrong(257, 256)})"), argument="transparency", value=257, bound=256)


@case(
    "pil/quantize/empty-palette",
    operation="PIL.Image.Image.quantize",
    kind="size",
    cause="The palette to map the pixels to has no colour.",
    fix="Put at least one colour into it.",
    legitimate="The release fills every palette up to 256 colours.",
)
def empty_palette() -> Misuse:
    script = f"""
        colours = {image("P", 1, 1)}
        colours.putpalette({wrong([], [0, 0, 0])})
        {image("RGB", 1, 1)}.quantize(palette=colours)
    """
    return Misuse(script, argument="palette", value="empty", legitimate_if="bool(colours.getpalette())")


@case(
    "pil/getcolor/palette-full",
    operation="PIL.ImagePalette.ImagePalette.getcolor",
    kind="size",
    cause="The palette has 256 colours, and this is a further one.",
    fix='Quantize the image to fewer colours first, or draw in mode "RGB".',
)
def palette_full() -> Misuse:
    script = f"""
        palette = ImagePalette.ImagePalette()
        reds = [palette.getcolor((red, 0, 0)) for red in range({wrong(256, 255)})]
        palette.getcolor((0, 1, 0))
    """
    return Misuse(script, argument="color colors", bound=256)
