"""`Image.save` in six formats."""

from dataclasses import replace
from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, either, wrong
from errmatrix.strategies import Side, Size, image

SAVE = "PIL.Image.Image.save"
FORMATS = {
    name: Call(f"save-{name.lower()}", SAVE, f'image.save(io.BytesIO(), "{name}")', use=name.lower())
    for name in ("PNG", "JPEG", "GIF", "TIFF", "BMP", "WEBP")
}
EMPTY_REFUSED = "https://github.com/python-pillow/Pillow/pull/9394"
EMPTY_REPORTED = BugReport("Pillow#9389", "message", says="tile cannot extend outside image")


def saved(call: Call, source: str) -> str:
    return f"""
        image = {source}
        {call()}
    """


@cases(
    "pil/{}/empty",
    {**FORMATS, "PNG": replace(FORMATS["PNG"], link=[EMPTY_REFUSED, EMPTY_REPORTED])}.values(),
    kind="size",
    side="empty",
    cause="The image has no pixels, usually after a crop outside it, and no file can hold that.",
    fix="Check the crop, and skip images whose width or height is 0.",
    link=EMPTY_REFUSED,
)
def empty(call: Call, size: Size, side: Literal["height", "width"], mode: Literal["L", "RGB"]) -> Misuse:
    sides = (size, wrong(0, 1)) if side == "height" else (wrong(0, 1), size)
    value = (size, 0) if side == "height" else (0, size)
    return Misuse(saved(call, image(mode, *sides)), argument="size", value=either(value, "empty"), bound="non-empty")


UNWRITABLE = {
    "save-png": ("F", "CMYK"),
    "save-jpeg": ("RGBA", "P"),
    "save-gif": ("CMYK", "LAB"),
    "save-tiff": ("HSV", "RGBa"),
    "save-bmp": ("F", "LA"),
    "save-webp": ("La", "La"),
}


@cases(
    "pil/{}/unwritable-mode",
    FORMATS.values(),
    kind="mode",
    cause="The format cannot hold the image's mode.",
    fix='Convert the image first, usually to "RGB".',
    legitimate="Converting to a mode that the format holds, and writing that, is right.",
)
def unwritable_mode(call: Call, choice: Literal[0, 1]) -> Misuse:
    mode = UNWRITABLE[call.slug][choice]
    name = call.slug.removeprefix("save-")
    script = f"""
        file = io.BytesIO()
        {image(wrong(mode, "RGB"), 1, 1)}.save(file, "{name.upper()}")
    """
    return Misuse(
        script, argument="mode", value=mode, bound=name, legitimate_if="Image.open(file).convert('RGB').size == (1, 1)"
    )


LIMITS = {"save-jpeg": 65500, "save-gif": 65535, "save-webp": 16383}


@cases(
    "pil/{}/too-large",
    [call for call in FORMATS.values() if call.slug in LIMITS],
    kind="size",
    cause="A side is longer than the format allows.",
    fix="Scale the image down, or save it as PNG or TIFF.",
    pins=[{"side": "height"}],
)
def too_large(call: Call, extra: Size, side: Side) -> Misuse:
    limit = LIMITS[call.slug]
    length = wrong(limit + extra, 1)
    source = image("L", length, 1) if side == "width" else image("L", 1, length)
    return Misuse(saved(call, source), argument=f"size {side} dimension", value=limit + extra, bound=limit)


@case(
    "pil/save/unknown-format",
    operation=SAVE,
    kind="option",
    cause='There is no format of that name; "JPG" is an extension.',
    fix='Use "JPEG".',
)
def unknown_format() -> Misuse:
    return Misuse(f'{image("L", 1, 1)}.save(io.BytesIO(), "{wrong("JPG", "JPEG")}")', argument="format", value="JPG")


@case(
    "pil/save/no-format",
    operation=SAVE,
    kind="option",
    cause="A stream has no file extension to tell the format from.",
    fix="Pass format.",
)
def no_format() -> Misuse:
    return Misuse(f"""{image("L", 1, 1)}.save(io.BytesIO(){wrong("", ', "PNG"')})""", argument="format")


@case(
    "pil/save-tga/run-length-of-bits",
    operation="PIL.Image.Image.save",
    kind="mode",
    cause="The image has one bit a pixel, and TGA's run-length encoder reads a byte for each.",
    fix="Convert it to L first, or save it without compression.",
    alone=True,
)
def run_length_of_bits() -> Misuse:
    script = f"""Image.new("{wrong("1", "L")}", (3, 2)).save(io.BytesIO(), "TGA", compression="tga_rle")"""
    return Misuse(script, argument="mode", value="1")


@case(
    "pil/save-jpeg2000/comment-too-long",
    operation=SAVE,
    kind="buffer",
    cause="The comment is longer than its segment of the file can be.",
    fix="Keep it to 65,531 bytes.",
)
def comment_too_long() -> Misuse:
    """The comment is read back, so that a release which ignores the option fails the control."""
    script = f"""
        file = io.BytesIO()
        {image("L", 1, 1)}.save(file, "JPEG2000", comment=b"a" * {wrong(65532, 65531)})
    """
    then = 'Image.open(file).info["comment"]'
    return Misuse(script, then=then, argument="comment", value=65532, bound=either(65531, 65532))


@case(
    "pil/save-jpeg2000/offset-below-image",
    operation="PIL.Image.Image.save",
    kind="index",
    side="high",
    argument="offset",
    setting="vertical",
    use="JPEG2000",
    cause="The vertical offset is greater than the height of the image, and no tile size is given.",
    fix="Leave out the offset, or give a tile_size that reaches beyond it.",
    legitimate="The format allows any offset, so a file of the image's size is right.",
    alone=True,
)
def offset_below_image() -> Misuse:
    script = f"""
        file = io.BytesIO()
        Image.new("RGB", (3, 2)).save(file, "JPEG2000", offset=(0, {wrong(19, 0)}))
    """
    return Misuse(script, argument="offset", value=19, legitimate_if="Image.open(file).size == (3, 2)")
