"""`Image.fromarray`."""

from typing import Annotated, Literal

from errmatrix import BugReport, Misuse, case, either, require, wrong
from errmatrix.strategies import Pixels, Size, SizeFrom2, array, arrays, rank, sizes

FROMARRAY = "PIL.Image.fromarray"
PIXELS = "obj array"


def converted(source: str, fix: str, options: str = "") -> str:
    return f"""
        pixels = {source}
        Image.fromarray(pixels{wrong("", fix)}{options})
    """


@case(
    "pil/fromarray/empty-crop",
    operation=FROMARRAY,
    kind="size",
    side="empty",
    argument="image",
    setting="cropped",
    cause="A crop of an RGB array left no rows or no columns.",
    fix="Check that the box lies inside the array, with its corners in order, before cropping.",
    link=[
        BugReport(
            "Pillow#4517", "message", says="tile cannot extend outside image", release="6.1.0", from_program=True
        ),
        BugReport("Pillow#5105", "message", says="tile cannot extend outside image", from_program=True),
    ],
    legitimate="Pillow has images with no pixels, and later releases return one of the right size.",
)
def empty_crop(height: Size, width: Size, side: Literal["height", "width"]) -> Misuse:
    script = f"""
        pixels = {array((height, width, 3))}
        Image.fromarray(pixels[{":, " if side == "width" else ""}{wrong(1, 0)}:1])
    """
    size = (width, 0) if side == "height" else (0, height)
    value = either(size, (*size[::-1], 3))
    return Misuse(
        script, argument=f"{PIXELS} size", value=value, bound="non-empty", legitimate_if=f"result.size == {size}"
    )


@case(
    "pil/fromarray/colour-dtype",
    operation=FROMARRAY,
    kind="dtype",
    side="mismatch",
    setting="colour",
    cause="A colour array is not uint8; Pillow has no mode for other colour pixels.",
    fix='Scale to 0..255 and convert with astype("uint8").',
    mistake="type",
    link="https://github.com/python-pillow/Pillow/pull/4181",
)
def colour_dtype(
    pixels: Annotated[tuple[tuple[int, ...], str], arrays("float32", "float64", "int64", "uint16", channels=(3, 4))],
) -> Misuse:
    return Misuse(converted(array(*pixels), '.astype("uint8")'), argument=PIXELS, value=pixels[1], bound="uint8")


@case(
    "pil/fromarray/grey-dtype",
    operation=FROMARRAY,
    kind="dtype",
    side="mismatch",
    setting="grey",
    cause="A grey array has a dtype that no mode holds, such as NumPy's default int64.",
    fix='Convert with astype("uint8"), "int32" or "float32".',
    mistake="type",
)
def grey_dtype(
    pixels: Annotated[tuple[tuple[int, ...], str], arrays("int64", "float16", "complex64", channels=(0,))],
) -> Misuse:
    return Misuse(
        converted(array(*pixels), '.real.astype("uint8")' if "complex" in pixels[1] else '.astype("uint8")'),
        argument=PIXELS,
        value=pixels[1],
        bound=either("uint8", "int32", "float32"),
    )


@case(
    "pil/fromarray/channels-first",
    operation=FROMARRAY,
    kind="size",
    side="channels-first",
    cause="The array is in torch's order, (channels, height, width).",
    fix="Move the channels last with transpose(1, 2, 0).",
)
def channels_first(width: Annotated[int, sizes(5, 7)], height: Size) -> Misuse:
    shape = (3, height, width)
    return Misuse(
        converted(array(shape), ".transpose(1, 2, 0)"),
        argument=PIXELS,
        value=shape,
        bound=either("channels", "channel", "bands"),
    )


@case(
    "pil/fromarray/channel-count",
    operation=FROMARRAY,
    kind="size",
    side="mismatch",
    setting="channels",
    cause="The array has one channel, or more than four.",
    fix="Drop a single channel's axis, or choose at most four channels.",
    legitimate="One channel can fairly be read as a grey image.",
)
def channel_count(height: Size, width: Size, channels: Literal[1, 5]) -> Misuse:
    shape = (height, width, channels)
    script = converted(array(shape), "[..., 0]")
    is_grey = f"{channels == 1} and result.mode == 'L' and result.size == {width, height}"
    return Misuse(
        script, argument=PIXELS, value=shape, bound=either("channels", "channel", "bands"), legitimate_if=is_grey
    )


@case(
    "pil/fromarray/batch-dimension",
    operation=FROMARRAY,
    kind="rank",
    side="high",
    cause="The array still has its batch dimension.",
    fix="Take one image with array[0].",
)
def batch_dimension(pixels: Pixels, batch: Size) -> Misuse:
    shape = (batch, *pixels[0])
    require(len(shape) == 4)
    return Misuse(converted(array(shape), "[0]"), argument=PIXELS, value=rank(4, shape), bound="3-d")


@case(
    "pil/fromarray/scalar",
    operation=FROMARRAY,
    kind="rank",
    side="low",
    cause="The array is 0-d.",
    fix="Pass an array of shape (height, width).",
)
def scalar() -> Misuse:
    return Misuse(converted('np.zeros((), "uint8")', ".reshape(1, 1)"), argument=PIXELS, value=rank(0, ()), bound="2-d")


@case(
    "pil/fromarray/not-an-array",
    operation=FROMARRAY,
    kind="dtype",
    side="class",
    cause="The object has no array interface: it is a list, or None from a failed read.",
    fix="Convert it with np.asarray, and check what the reader returned.",
    mistake="type",
)
def not_an_array(given: Literal["[[0]]", "None"]) -> Misuse:
    script = f"Image.fromarray({wrong(given, array((1, 1)))})"
    return Misuse(
        script,
        argument="obj",
        value="list" if given != "None" else "NoneType",
        bound=either("array", "__array_interface__"),
    )


@case(
    "pil/fromarray/tensor",
    operation=FROMARRAY,
    kind="dtype",
    side="class",
    setting="tensor",
    cause="A torch tensor is passed in place of a NumPy array.",
    fix="Convert it with .numpy().",
    mistake="type",
)
def from_tensor(height: Size, width: Size) -> Misuse:
    script = converted(f"torch.zeros({height}, {width}, dtype=torch.uint8)", ".numpy()")
    return Misuse(script, argument="obj", value="Tensor", bound=either("array", "__array_interface__"))


@case(
    "pil/fromarray/cuda-tensor",
    operation=FROMARRAY,
    kind="option",
    cause="A tensor on the GPU is handed to Pillow.",
    fix="Convert it with .cpu().numpy().",
    mistake="type",
    devices=["cuda"],
    pins=[{"size": 1}],
)
def cuda_tensor(size: Size) -> Misuse:
    script = converted(f'torch.zeros({size}, {size}, dtype=torch.uint8, device="cuda")', ".cpu().numpy()")
    return Misuse(
        script, argument="obj", value=either("cuda", "Tensor"), bound=either("array", "cpu", "__array_interface__")
    )


@case(
    "pil/fromarray/mode-reinterprets",
    operation=FROMARRAY,
    kind="mode",
    side="distorted",
    cause="mode does not convert: the bytes of wider elements are read as if they were 8-bit pixels.",
    fix='Convert with astype("uint8"), and leave mode out.',
    mistake="type",
    link=[
        BugReport("Pillow#2856", "accepted", release="4.2.1"),
        BugReport("Pillow#3781", "accepted", from_program=True),
    ],
    note="The documentation says that mode changes how the data is read, and does not convert it.",
)
def mode_reinterprets(
    width: SizeFrom2, dtype: Literal["float64", "int64", "float32"], mode: Literal["L", "RGB"]
) -> Misuse:
    shape = (1, width, 3) if mode == "RGB" else (1, width)
    script = converted(f'np.full({shape}, 200, "{dtype}")', '.astype("uint8")', f', "{mode}"')
    return Misuse(script, argument="mode", value=dtype, bound=either("uint8", mode))


@case(
    "pil/fromarray/mode-rank",
    operation=FROMARRAY,
    kind="rank",
    cause="The mode has one band, and the array has a channel dimension.",
    fix='Leave mode out, and call convert("L") on the image.',
    link="https://github.com/python-pillow/Pillow/pull/566",
)
def mode_rank(height: Size, width: Size, mode: Literal["L", "P"]) -> Misuse:
    script = converted(array((height, width, 3)), "[..., 0]", f', "{mode}"')
    return Misuse(script, argument="mode", value=rank(3, (height, width, 3)), bound=rank(2, mode))


@case(
    "pil/fromarray/mode-needs-more-bands",
    operation=FROMARRAY,
    kind="mode",
    cause="The mode has more bands than the array has channels.",
    fix="Leave mode out, and call convert on the image.",
)
def mode_bands(height: Size, width: Size, mode: Literal["RGB", "RGBA"]) -> Misuse:
    shape = (height, width) if mode == "RGB" else (height, width, 3)
    script = f"Image.fromarray({array(shape)}{wrong(f', {mode!r}', '')})".replace("'", '"')
    return Misuse(script, argument="mode", value=shape, bound=either(mode, len(mode)))


@case(
    "pil/fromarray/strided-interface",
    operation=FROMARRAY,
    kind="layout",
    cause="An object describes strided memory in its array interface, and offers no tobytes() to copy it.",
    fix="Pass np.ascontiguousarray(obj).",
)
def strided_interface(size: SizeFrom2) -> Misuse:
    script = f"""
        from types import SimpleNamespace
        pixels = {array((size, size))}.T
        wrapper = SimpleNamespace(__array_interface__=pixels.__array_interface__)
        Image.fromarray({wrong("wrapper", "np.ascontiguousarray(wrapper)")})
    """
    return Misuse(script, argument="obj strides", bound=either("contiguous", "tobytes"))


@case(
    "pil/fromarray/read-only-write",
    operation="PIL.Image.Image.load",
    kind="alias",
    cause="An image that shares an array's memory is written through its pixel access object.",
    fix="Copy the image first.",
    mistake="state",
    legitimate="Copying on the first write, as putpixel does, is right.",
)
def read_only(width: Size) -> Misuse:
    script = f"""
        image = Image.fromarray({array((1, width))}){wrong("", ".copy()")}
        image.load()[0, 0] = 1
    """
    return Misuse(script, bound=either("readonly", "read-only"), legitimate_if="image.getpixel((0, 0)) == 1")
