"""Single pixels, pixel lists, palettes and alpha."""

from typing import Annotated, Literal

from errmatrix import BugReport, Call, Misuse, case, cases, either, wrong
from errmatrix.strategies import Mode, Side, Size, SizeFrom2, bad_index, image, magnitudes

IMAGE = "PIL.Image.Image"
ACCESS = [
    Call("getpixel", f"{IMAGE}.getpixel", "image.getpixel(({xy}))"),
    Call("putpixel", f"{IMAGE}.putpixel", "image.putpixel(({xy}), 0)"),
]


def at(call: Call, size: int, side: str, bad: int, mode: str) -> Misuse:
    width, height, xy = (size, 1, f"{wrong(bad, 0)}, 0") if side == "width" else (1, size, f"0, {wrong(bad, 0)}")
    script = f"""
        image = {image(mode, width, height)}
        {call(xy=xy)}
    """
    return Misuse(script, argument="xy index coordinate", value=bad, bound=size)


@cases(
    "pil/{}/past-end",
    ACCESS,
    kind="index",
    side="high",
    cause="The coordinate is outside the image, as when x and y are swapped.",
    fix="Give (x, y) with x below the width and y below the height.",
    mistake="index",
    pins=[{"side": "height"}],
)
def past_end(
    call: Call, size: Size, side: Side, how: Annotated[str, magnitudes("past-end", "far")], mode: Mode
) -> Misuse:
    return at(call, size, side, bad_index(how, size), mode)


@cases(
    "pil/{}/before-start",
    ACCESS,
    kind="index",
    side="low",
    cause="A negative coordinate counts back beyond the edge.",
    fix="Keep x in [-width, width) and y in [-height, height).",
    mistake="index",
    pins=[{"side": "height"}],
)
def before_start(
    call: Call, size: Size, side: Side, how: Annotated[str, magnitudes("before-start", "far-negative")]
) -> Misuse:
    return at(call, size, side, bad_index(how, size), "L")


@case(
    "pil/putpixel/band-count",
    operation=f"{IMAGE}.putpixel",
    kind="mode",
    cause="The colour does not have one value for each band.",
    fix="Convert the image, or give a colour of its mode.",
)
def band_count(mode: Literal["L", "RGB", "F"]) -> Misuse:
    count, bands = (5, 3) if mode == "RGB" else (3, 1)
    script = f"{image(mode, 1, 1)}.putpixel((0, 0), {wrong((0,) * count, 0)})"
    return Misuse(script, argument="value color", value=count, bound=either(bands, mode, "single-element"))


@case(
    "pil/putpixel/float-colour",
    operation=f"{IMAGE}.putpixel",
    kind="dtype",
    cause="A colour for an integer mode holds floats.",
    fix="Round the values with int().",
    mistake="type",
)
def float_colour(mode: Literal["L", "RGB"]) -> Misuse:
    colour = wrong(0.5, 0) if mode == "L" else f"({wrong(0.5, 0)}, 0, 0)"
    return Misuse(
        f"{image(mode, 1, 1)}.putpixel((0, 0), {colour})", argument="value color", value="float", bound="integer"
    )


@case(
    "pil/putdata/too-many",
    operation=f"{IMAGE}.putdata",
    kind="size",
    cause="There are more values than pixels.",
    fix="Pass width * height values, one for each pixel.",
)
def too_many(width: Size, extra: Size, mode: Mode) -> Misuse:
    script = f"{image(mode, width, 1)}.putdata([0] * {wrong(width + extra, width)})"
    return Misuse(script, argument="data", value=width + extra, bound=width)


@case(
    "pil/putdata/nested-rows",
    operation=f"{IMAGE}.putdata",
    kind="rank",
    cause="The values are nested in rows.",
    fix="Flatten them.",
    mistake="type",
    link=[
        BugReport("Pillow#2600", "accepted", release="4.1.1", from_program=True),
        BugReport("Pillow#5858", "accepted", from_program=True),
    ],
)
def nested_rows(mode: Literal["L", "F", "RGB"]) -> Misuse:
    script = f"{image(mode, 2, 1)}.putdata({wrong('[[7, 7]]', '[7, 7]')})"
    return Misuse(script, argument="data sequence", value="list", bound=either("flattened", "flat", "integer"))


@case(
    "pil/putdata/not-a-sequence",
    operation=f"{IMAGE}.putdata",
    kind="dtype",
    cause="The values come from an iterator.",
    fix="Wrap it in list().",
    mistake="type",
)
def not_a_sequence() -> Misuse:
    script = f"{image('L', 1, 1)}.putdata({wrong('map(abs, [0])', 'list(map(abs, [0]))')})"
    return Misuse(script, argument="data", value="map", bound="sequence")


@case(
    "pil/putpalette/too-long",
    operation=f"{IMAGE}.putpalette",
    kind="buffer",
    cause="The palette has more than 256 colours.",
    fix="Pass at most 768 values for an RGB palette.",
)
def palette_too_long(extra: Size) -> Misuse:
    colours = 256 + extra
    script = f"""
        image = {image("P", 1, 1)}
        image.putpalette([0, 0, 0] * {wrong(colours, 256)})
    """
    return Misuse(
        script, then="image.load()", argument="data palette", value=either(colours, colours * 3), bound=either(256, 768)
    )


@case(
    "pil/putpalette/image-mode",
    operation=f"{IMAGE}.putpalette",
    kind="mode",
    cause="The image's mode takes no palette.",
    fix='Convert the image to "P" or "L" first.',
)
def palette_mode(mode: Literal["RGB", "I", "F"]) -> Misuse:
    return Misuse(f"{image(wrong(mode, 'P'), 1, 1)}.putpalette([0, 0, 0])", argument="mode", value=mode, bound="P")


@case(
    "pil/putpalette/value-range",
    operation=f"{IMAGE}.putpalette",
    kind="option",
    cause="A palette value is outside 0..255.",
    fix="Scale the palette to 8 bits.",
)
def palette_value(extra: Size) -> Misuse:
    script = f"""
        image = {image("P", 1, 1)}
        image.putpalette([{wrong(255 + extra, 255)}, 0, 0])
    """
    return Misuse(script, then="image.load()", argument="data palette", value=255 + extra, bound=256)


@case(
    "pil/putalpha/size-mismatch",
    operation=f"{IMAGE}.putalpha",
    kind="size",
    cause="The alpha image has another size.",
    fix="Resize the alpha image to image.size.",
)
def alpha_size(width: Size, extra: Size) -> Misuse:
    script = f"{image('RGB', width, 1)}.putalpha({image('L', wrong(width + extra, width), 1)})"
    return Misuse(script, argument="alpha", value=width + extra, bound=width)


@case(
    "pil/putalpha/alpha-mode",
    operation=f"{IMAGE}.putalpha",
    kind="mode",
    cause='The alpha image is not of mode "L" or "1".',
    fix='Convert it with convert("L").',
)
def alpha_mode(mode: Literal["RGBA", "F", "P"]) -> Misuse:
    return Misuse(
        f"{image('RGB', 1, 1)}.putalpha({image(wrong(mode, 'L'), 1, 1)})", argument="alpha", value=mode, bound="L"
    )


@case(
    "pil/getchannel/past-end",
    operation=f"{IMAGE}.getchannel",
    kind="index",
    side="high",
    cause="The image does not have that band.",
    fix="Check image.getbands() first.",
    mistake="index",
)
def channel_past_end(extra: SizeFrom2) -> Misuse:
    return Misuse(
        f"{image('RGB', 1, 1)}.getchannel({wrong(1 + extra, 0)})",
        argument="channel band",
        value=1 + extra,
        bound=either(3, "RGB"),
    )


@case(
    "pil/point/table-length",
    operation=f"{IMAGE}.point",
    kind="size",
    cause="The lookup table does not have 256 entries for each band.",
    fix="Repeat the table for each band.",
)
def table_length(mode: Literal["RGB", "RGBA"]) -> Misuse:
    script = f"{image(mode, 1, 1)}.point([0] * {wrong(256, 256 * len(mode))})"
    return Misuse(script, argument="lut", value=256, bound=256 * len(mode))
