"""Sizes and boxes: `new`, `crop`, `resize`, `reduce` and `filter`."""

from typing import Annotated, Literal

from errmatrix import BugReport, Call, Misuse, case, cases, either, wrong
from errmatrix.strategies import Mode, Side, Size, SizeFrom2, image, image_modes

IMAGE = "PIL.Image.Image"
NEW = Call("new", "PIL.Image.new", 'Image.new("{mode}", ({size}))')
RESIZE = Call("resize", f"{IMAGE}.resize", 'Image.new("{mode}", (2, 2)).resize(({size}))')


def pair(side: str, value: str) -> str:
    return f"{value}, 1" if side == "width" else f"1, {value}"


@cases(
    "pil/{}/negative-size",
    [NEW, RESIZE],
    kind="size",
    cause="The width or the height is negative.",
    fix="Check the arithmetic that gave the size.",
    pins=[{"side": "height"}],
)
def negative_size(call: Call, amount: Size, side: Side, mode: Mode) -> Misuse:
    script = call(mode=mode, size=pair(side, wrong(-amount, 1)))
    return Misuse(script, argument=f"size {side}", value=-amount, bound="non-negative")


@cases(
    "pil/{}/float-size",
    [NEW, RESIZE],
    kind="dtype",
    cause="The size holds a float, as width / 2 is.",
    fix="Use // or int().",
    mistake="type",
    pins=[{"side": "height"}],
)
def float_size(call: Call, side: Side) -> Misuse:
    return Misuse(
        call(mode="L", size=pair(side, wrong(1.5, 1))),
        argument=f"size {side}",
        value=either("float", "1.5"),
        bound="integer",
    )


@cases(
    "pil/{}/size-overflow",
    [NEW, RESIZE],
    kind="size",
    cause="The width is more than a C int, or a row of pixels, can hold.",
    fix="Find where the size went wrong.",
)
def size_overflow(call: Call, bad: Literal[2147483648, 1099511627776]) -> Misuse:
    return Misuse(
        call(mode="L", size=pair("width", wrong(bad, 1))),
        argument="size width",
        value=bad,
        bound=either("overflow", 2**31),
    )


@case(
    "pil/new/unknown-mode",
    operation="PIL.Image.new",
    kind="mode",
    cause="There is no such image mode.",
    fix='Use one of Pillow\'s modes, such as "L" or "RGB", in capitals.',
)
def unknown_mode(mode: Literal["BGR", "rgb"]) -> Misuse:
    return Misuse(image(wrong(mode, "RGB"), 1, 1), argument="mode", value=mode)


@case(
    "pil/new/colour-bands",
    operation="PIL.Image.new",
    kind="mode",
    cause="The fill colour has more values than the mode has bands.",
    fix="Give a colour of the image's mode.",
)
def colour_bands(mode: Literal["L", "F"]) -> Misuse:
    script = f'Image.new("{mode}", (1, 1), {wrong((0, 0, 0), 0)})'
    return Misuse(script, argument="color", value=3, bound=either(mode, "single-element"))


@case(
    "pil/crop/inverted-box",
    operation=f"{IMAGE}.crop",
    kind="index",
    cause="The box ends before it starts, as (x, y, width, height) does.",
    fix="Give (left, upper, right, lower).",
    pins=[{"side": "height"}],
)
def inverted_box(end: Size, extra: Size, side: Side) -> Misuse:
    start, finish = wrong(end + extra, 0), end
    box = f"{start}, 0, {finish}, 1" if side == "width" else f"0, {start}, 1, {finish}"
    script = f"{image('L', end + extra, end + extra)}.crop(({box}))"
    return Misuse(script, argument="box right lower", value=end, bound=end + extra)


@case(
    "pil/crop/inverted-box-saved",
    operation=f"{IMAGE}.crop",
    kind="index",
    argument="box",
    setting="saved",
    cause="The box is given as (x, y, width, height), so it ends before it starts, and the crop is then saved.",
    fix="Give (left, upper, right, lower).",
    link=BugReport("Pillow#5957", "message", says="tile cannot extend outside image", release="9.0.0"),
)
def inverted_box_saved(width: Size, extra: Size) -> Misuse:
    left = width + extra
    script = f"""
        picture = {image("L", left + width, 1)}
        part = picture.crop(({left}, 0, {wrong(width, left + width)}, 1))
    """
    return Misuse(script, then='part.save(io.BytesIO(), "PNG")', argument="box right", value=width, bound=left)


@case(
    "pil/crop/box-length",
    operation=f"{IMAGE}.crop",
    kind="size",
    cause="The box does not have four numbers.",
    fix="Give (left, upper, right, lower).",
)
def box_length(box: Literal["0, 0", "0, 0, 1, 1, 0"]) -> Misuse:
    return Misuse(
        f"{image('L', 1, 1)}.crop(({wrong(box, '0, 0, 1, 1')}))", argument="box", value=box.count(",") + 1, bound=4
    )


@case(
    "pil/resize/zero-size",
    operation=f"{IMAGE}.resize",
    kind="size",
    cause="The new width or height rounded down to 0.",
    fix="Use max(1, size).",
    legitimate="Pillow has images with no pixels.",
    pins=[{"side": "height"}],
)
def zero_size(side: Side, mode: Mode) -> Misuse:
    script = RESIZE(mode=mode, size=pair(side, wrong(0, 1)))
    return Misuse(
        script, argument=f"size {side}", bound="positive", legitimate_if=f"result.size == ({pair(side, '0')})"
    )


@case(
    "pil/resize/empty-image",
    operation=f"{IMAGE}.resize",
    kind="size",
    side="empty",
    argument="image",
    cause="An image with no pixels is resized, so there is nothing to fill the new one with.",
    fix="Check the crop that made the image.",
    pins=[{"side": "height"}],
)
def empty_image(size: SizeFrom2, side: Side, mode: Annotated[str, image_modes("L", "RGB", "P")]) -> Misuse:
    script = f'Image.new("{mode}", ({pair(side, wrong(0, 1))})).resize(({size}, {size}))'
    return Misuse(script, value=(0, 1) if side == "width" else (1, 0), bound="non-empty")


@cases(
    "pil/{}/box-outside",
    [
        Call("resize", f"{IMAGE}.resize", "image.resize((1, 1), box=({box}))"),
        Call("reduce", f"{IMAGE}.reduce", "image.reduce(2, ({box}))"),
    ],
    kind="index",
    cause="The source box reaches outside the image.",
    fix="Keep the box within (0, 0, width, height).",
)
def box_outside(call: Call, width: SizeFrom2, extra: Size, before: bool) -> Misuse:
    bad = -extra if before else width + extra
    script = f"""
        image = {image("L", width, 1)}
        {call(box=f"{wrong(bad, 0)}, 0, {width}, 1" if before else f"0, 0, {wrong(bad, width)}, 1")}
    """
    return Misuse(script, argument="box", value=bad, bound="non-negative" if before else width)


@case(
    "pil/resize/unknown-filter",
    operation=f"{IMAGE}.resize",
    kind="option",
    cause="The second argument is a resampling filter, not the height.",
    fix="Give the size as one tuple, and a filter from Image.Resampling.",
)
def unknown_filter(extra: Size) -> Misuse:
    script = f"{image('L', 2, 2)}.resize((1, 1), {wrong(200 + extra, 0)})"
    return Misuse(script, argument="resample resampling filter", value=200 + extra, bound="NEAREST")


@case(
    "pil/reduce/factor-not-positive",
    operation=f"{IMAGE}.reduce",
    kind="size",
    cause="The factor is zero or negative.",
    fix="Use a factor of 1 or more.",
)
def factor(amount: Size, zero: bool) -> Misuse:
    bad = 0 if zero else -amount
    return Misuse(f"{image('L', 2, 2)}.reduce({wrong(bad, 2)})", argument="factor", value=bad, bound="positive")


@cases(
    "pil/{}/image-mode",
    [
        Call("reduce", f"{IMAGE}.reduce", "image.reduce(2)"),
        Call("filter", f"{IMAGE}.filter", "image.filter(ImageFilter.GaussianBlur(1))"),
    ],
    kind="mode",
    cause="The operation does not work on this mode, such as a palette image.",
    fix='Convert the image to "L" or "RGB" first.',
)
def image_mode(call: Call, mode: Literal["P", "I;16"]) -> Misuse:
    script = f"""
        image = {image(wrong(mode, "L"), 2, 2)}
        {call()}
    """
    return Misuse(script, argument="mode", value=mode, bound=either("L", "RGB"))


@case(
    "pil/filter/even-size",
    operation=f"{IMAGE}.filter",
    kind="size",
    cause="A rank filter's window has no centre pixel.",
    fix="Use an odd size.",
)
def even_size(half: Size) -> Misuse:
    script = f"{image('L', 3, 3)}.filter(ImageFilter.MedianFilter({wrong(half * 2, 3)}))"
    return Misuse(script, argument="size", value=half * 2, bound="odd")


@case(
    "pil/filter/kernel-length",
    operation="PIL.ImageFilter.Kernel",
    kind="size",
    cause="The kernel does not have one weight for each cell.",
    fix="Pass 9 weights for (3, 3), and 25 for (5, 5).",
)
def kernel_length(extra: Size) -> Misuse:
    script = f"{image('L', 3, 3)}.filter(ImageFilter.Kernel((3, 3), [1] * {wrong(9 + extra, 9)}))"
    return Misuse(script, argument="kernel", value=9 + extra, bound=9)


@case(
    "pil/invert/alpha-mode",
    operation="PIL.ImageOps.invert",
    kind="mode",
    cause="The image has an alpha band, which has no inverse.",
    fix='Convert the image to "RGB" first.',
)
def invert_alpha(mode: Literal["RGBA", "LA"]) -> Misuse:
    return Misuse(f"ImageOps.invert({image(wrong(mode, 'RGB'), 1, 1)})", argument="mode", value=mode, bound="RGB")


@cases(
    "pil/{}/zero-size",
    [
        Call("thumbnail", f"{IMAGE}.thumbnail", "image.thumbnail(({size}))"),
        Call("fit", "PIL.ImageOps.fit", "ImageOps.fit(image, ({size}))"),
    ],
    kind="size",
    cause="The height to fit the image into rounded down to 0.",
    fix="Use max(1, size).",
    legitimate="Keeping one row is right, and so is an image with none.",
)
def fit_zero(call: Call, width: SizeFrom2) -> Misuse:
    script = f"""
        image = {image("L", width, width)}
        {call(size=f"1, {wrong(0, 1)}")}
    """
    return Misuse(
        script, argument="size height", bound="positive", legitimate_if="(result or image).size in [(1, 1), (1, 0)]"
    )
