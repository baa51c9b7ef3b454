"""Several images at once: `paste`, `merge`, `blend` and the composites."""

from typing import Literal

from errmatrix import Call, Misuse, case, cases, either, wrong
from errmatrix.strategies import Size, image

PASTE, MERGE = "PIL.Image.Image.paste", "PIL.Image.merge"
PAIRS = [
    Call("blend", "PIL.Image.blend", "Image.blend(first, second, 0.5)"),
    Call("alpha-composite", "PIL.Image.alpha_composite", "Image.alpha_composite(first, second)"),
]
MASKED = [
    Call("paste", PASTE, "image.paste(image.copy(), (0, 0), mask)"),
    Call("composite", "PIL.Image.composite", "Image.composite(image, image, mask)"),
]


@cases(
    "pil/{}/size-mismatch",
    PAIRS,
    kind="size",
    cause="The two images differ in size.",
    fix="Resize one to the other's size.",
)
def size_mismatch(call: Call, width: Size, extra: Size) -> Misuse:
    script = f"""
        first = {image("RGBA", width, 1)}
        second = {image("RGBA", wrong(width + extra, width), 1)}
        {call()}
    """
    return Misuse(script, argument="im2 size", value=width + extra, bound=width)


@cases(
    "pil/{}/mode-mismatch",
    PAIRS,
    kind="mode",
    cause="The two images differ in mode.",
    fix="Convert both to one mode that the call accepts.",
)
def mode_mismatch(call: Call, mode: Literal["RGB", "L", "P"]) -> Misuse:
    script = f"""
        first = {image("RGBA", 1, 1)}
        second = {image(wrong(mode, "RGBA"), 1, 1)}
        {call()}
    """
    return Misuse(script, argument="im2 mode", value=mode, bound="RGBA")


@cases(
    "pil/{}/mask-size",
    MASKED,
    kind="size",
    cause="The mask does not have the size of the image that is pasted.",
    fix="Resize the mask to that image's size.",
)
def mask_size(call: Call, width: Size, extra: Size) -> Misuse:
    script = f"""
        image = {image("L", width + extra, 1)}
        mask = {image("L", wrong(width, width + extra), 1)}
        {call()}
    """
    return Misuse(script, argument="mask", value=width, bound=width + extra)


@cases(
    "pil/{}/mask-mode",
    MASKED,
    kind="mode",
    cause="The mask has no transparency to use, as an RGB image has not.",
    fix='Convert the mask to "L" or "RGBA".',
)
def mask_mode(call: Call, mode: Literal["RGB", "P", "F"]) -> Misuse:
    script = f"""
        image = {image("L", 1, 1)}
        mask = {image(wrong(mode, "L"), 1, 1)}
        {call()}
    """
    return Misuse(script, argument="mask", value=mode, bound=either("L", "RGBA"))


@case(
    "pil/paste/box-size",
    operation=PASTE,
    kind="size",
    cause="A box of four numbers does not have the size of the image that is pasted.",
    fix="Give only the upper left corner.",
)
def box_size(width: Size, extra: Size) -> Misuse:
    script = f"{image('L', width + extra, 1)}.paste({image('L', width, 1)}, (0, 0{wrong(f', {width + extra}, 1', '')}))"
    return Misuse(script, argument="box", value=width + extra, bound=width)


@case(
    "pil/paste/array",
    operation=PASTE,
    kind="dtype",
    side="class",
    cause="A NumPy array is pasted in place of an image.",
    fix="Convert it with Image.fromarray.",
    mistake="type",
)
def paste_array(size: Size) -> Misuse:
    script = f"""
        patch = np.zeros(({size}, {size}), "uint8")
        {image("L", size, size)}.paste({wrong("patch", "Image.fromarray(patch)")}, (0, 0))
    """
    return Misuse(script, argument="im", value="ndarray", bound="image")


@case(
    "pil/merge/band-count",
    operation=MERGE,
    kind="mode",
    cause="The number of bands does not suit the mode.",
    fix="Pass one image for each band of the mode.",
)
def band_count(count: Literal[4, 2]) -> Misuse:
    return Misuse(
        f'Image.merge("RGB", [{image("L", 1, 1)}] * {wrong(count, 3)})',
        argument="bands",
        value=count,
        bound=either(3, "RGB"),
    )


@case(
    "pil/merge/band-size",
    operation=MERGE,
    kind="size",
    cause="The bands differ in size.",
    fix="Resize the bands to one size.",
)
def band_size(width: Size, extra: Size) -> Misuse:
    script = f'Image.merge("LA", [{image("L", width, 1)}, {image("L", wrong(width + extra, width), 1)}])'
    return Misuse(script, argument="bands", value=width + extra, bound=width)


@case(
    "pil/merge/band-mode",
    operation=MERGE,
    kind="mode",
    cause='A band is not of mode "L".',
    fix='Convert each band with convert("L").',
)
def band_mode(mode: Literal["RGB", "F"], first: bool) -> Misuse:
    bands = [image("L", 1, 1), image(wrong(mode, "L"), 1, 1)][:: -1 if first else 1]
    return Misuse(f'Image.merge("LA", [{", ".join(bands)}])', argument="bands", value=mode, bound="L")


@case(
    "pil/paste/colour-without-size",
    operation=PASTE,
    kind="option",
    cause="A colour is pasted at a corner, so the region has no size.",
    fix="Give a box of four numbers.",
)
def colour_without_size(mode: Literal["L", "RGB"]) -> Misuse:
    script = f"{image(mode, 1, 1)}.paste(0, (0, 0{wrong('', ', 1, 1')}))"
    return Misuse(script, argument="box", value=2, bound=4)


@case(
    "pil/paste/wide-pixels-half-masked",
    operation="PIL.Image.Image.paste",
    kind="mode",
    setting="mask",
    cause="Pixels of more than one byte are pasted through a mask that is half transparent.",
    fix="Blend such images as arrays.",
    legitimate="Mixing the values of the two pixels is right, and so is refusing the mode.",
    pins=[{"mode": "I"}, {"mode": "I;16"}],
)
def half_masked(mode: Literal["F", "I", "I;16"]) -> Misuse:
    script = f"""
        canvas = Image.new("{mode}", (1, 1), 200)
        opacity = {wrong(128, 255)}
        canvas.paste(Image.new("{mode}", (1, 1), 300), (0, 0), Image.new("L", (1, 1), opacity))
    """
    return Misuse(
        script,
        argument="mode",
        value=mode,
        actual="np.array(canvas, float)",
        expected="np.array([[200 + 100 * opacity / 255]])",
        tolerance=2,
    )
