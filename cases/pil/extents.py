"""Regions and tables whose sizes depend on one another, so that no single change of a seed reaches their check."""

from typing import Annotated, Literal

from hypothesis import strategies as st

from errmatrix import Misuse, case, either, wrong
from errmatrix.strategies import Side, image

LUT = "PIL.ImageFilter.Color3DLUT"
Span = Literal["past-end", "negative", "empty", "reversed"]
# On a side of two pixels.
SPANS = {"past-end": (0, 3), "negative": (-1, 2), "empty": (1, 1), "reversed": (2, 1)}


@case(
    "pil/load/tile-outside",
    operation="PIL.ImageFile.ImageFile.load",
    kind="index",
    cause="A tile, as an image plugin sets it, is no region of the image.",
    fix="Keep 0 <= left < right <= width and 0 <= upper < lower <= height.",
    pins=[{"span": span, "side": side} for span in SPANS for side in ("width", "height")],
)
def tile_outside(span: Span, side: Side) -> Misuse:
    start, end = SPANS[span]
    extents = (start, 0, end, 2) if side == "width" else (0, start, 2, end)
    script = f"""
        picture = Image.open(io.BytesIO(b"P5 2 2 255 " + bytes(6)))
        picture.tile = [("raw", {wrong(extents, (0, 0, 2, 2))}, 11, "L")]
        picture.load()
    """
    return Misuse(script, argument="tile extents", value=extents, bound=(2, 2))


@case(
    "pil/effect-mandelbrot/extent-reversed",
    operation="PIL.Image.effect_mandelbrot",
    kind="index",
    cause="The extent ends before it starts.",
    fix="Give it as (x0, y0, x1, y1), with the smaller coordinates first.",
    pins=[{"side": "height"}],
)
def extent_reversed(side: Side) -> Misuse:
    extent = (7, 0, 5, 1) if side == "width" else (0, 7, 1, 5)
    return Misuse(
        f"Image.effect_mandelbrot((1, 1), {wrong(extent, (0, 0, 1, 1))}, 2)", argument="extent", value=7, bound=5
    )


@case(
    "pil/filter/kernel-size",
    operation="PIL.ImageFilter.Kernel",
    kind="size",
    cause="A convolution kernel is neither 3 by 3 nor 5 by 5.",
    fix="Pad the kernel with zeros to one of those sizes.",
    pins=[{"size": (3, 5)}],
)
def kernel_size(size: Annotated[tuple[int, int], st.sampled_from([(4, 4), (3, 5)])]) -> Misuse:
    kernel = wrong(f"{size}, [1] * {size[0] * size[1]}", "(5, 5), [1] * 25")
    script = f"{image('L', 5, 5)}.filter(ImageFilter.Kernel({kernel}))"
    return Misuse(script, argument="size", value=size, bound=either((3, 3), (5, 5)))


@case(
    "pil/color3dlut/too-large",
    operation=LUT,
    kind="size",
    cause="A colour table has more than 65 entries on a side.",
    fix="Sample it at 65 points or fewer.",
)
def table_too_large() -> Misuse:
    script = f"""
        side = {wrong(66, 65)}
        ImageFilter.Color3DLUT((side, 2, 2), [0.0] * side * 12)
    """
    return Misuse(script, argument="size", value=66, bound=65)


@case(
    "pil/color3dlut/array-shape",
    operation=LUT,
    kind="rank",
    cause="The array has a row for each value of the table, but its rows hold several.",
    fix="Pass a flat array, or one with a row for each entry and a column for each channel.",
)
def table_shape() -> Misuse:
    script = f'ImageFilter.Color3DLUT(2, np.zeros({wrong((24, 5), 24)}, "float32"))'
    return Misuse(script, argument="table", value=(24, 5), bound=either("3x2x2x2", (8, 3)))
