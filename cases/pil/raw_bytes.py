"""Pixels as bytes: `frombytes`, `frombuffer` and `tobytes`."""

from typing import Annotated, Literal

from errmatrix import Call, Misuse, case, cases, either, wrong
from errmatrix.strategies import MODE_BANDS, Side, Size, SizeFrom2, image, image_modes

READERS = [
    Call("frombytes", "PIL.Image.frombytes", 'Image.frombytes("{mode}", ({size}), {data}{raw})'),
    Call("frombuffer", "PIL.Image.frombuffer", 'Image.frombuffer("{mode}", ({size}), {data}{raw})'),
]
# frombuffer maps L and RGBA, and copies RGB.
ByteMode = Annotated[str, image_modes("L", "RGB", "RGBA")]
DATA = "data buffer"


def raw(mode: object, stride: object = 0) -> str:
    return f', "raw", "{mode}", {stride}, 1'


@cases(
    "pil/{}/short",
    READERS,
    kind="buffer",
    cause="There are fewer bytes than the size and the mode need.",
    fix="Pass width * height * bands bytes; for an encoded file, use Image.open.",
)
def short(call: Call, width: SizeFrom2, height: Size, mode: ByteMode) -> Misuse:
    needed = width * height * MODE_BANDS[mode]
    script = call(mode=mode, size=f"{width}, {height}", data=f"bytes({wrong(needed // 2, needed)})", raw="")
    return Misuse(script, argument=DATA, value=needed // 2, bound=either(needed, (width, height)))


@cases(
    "pil/{}/raw-mode",
    READERS,
    kind="mode",
    cause="The raw mode cannot be unpacked into the image's mode.",
    fix="Read in a mode that suits the raw mode, then call convert.",
    link="https://github.com/python-pillow/Pillow/pull/5457",
)
def raw_mode(call: Call, given: Literal["RGB", "XYZ"]) -> Misuse:
    script = call(mode="L", size="1, 1", data="bytes(3)", raw=raw(wrong(given, "L")))
    return Misuse(script, argument="raw_mode", value=given, bound="L")


@cases(
    "pil/{}/stride-too-small",
    READERS,
    kind="layout",
    cause="The stride is shorter than one row of pixels, so the last row runs past the end of the data.",
    fix="Give the stride in bytes, or 0 for packed rows.",
)
def stride_too_small(call: Call, stride: Size, extra: Size, mode: ByteMode) -> Misuse:
    row = (stride + extra) * MODE_BANDS[mode]
    data = f"bytes({wrong(stride * 2, row * 2)})"
    script = call(mode=mode, size=f"{stride + extra}, 2", data=data, raw=raw(mode, wrong(stride, row)))
    return Misuse(script, argument="stride", value=stride, bound=row)


@cases(
    "pil/{}/stride-past-end",
    READERS,
    kind="layout",
    cause="The stride puts the last row past the end of the data.",
    fix="Keep stride * height within the data.",
)
def stride_past_end(call: Call, width: Size, extra: Size, mode: ByteMode, far: bool) -> Misuse:
    row = width * MODE_BANDS[mode]
    bad = 2**31 - 1 if far else row + extra
    script = call(mode=mode, size=f"{width}, 2", data=f"bytes({row * 2})", raw=raw(mode, wrong(bad, row)))
    return Misuse(script, argument="stride", value=bad, bound=either(row * 2, row))


@cases(
    "pil/{}/negative-size",
    READERS,
    kind="size",
    cause="The width or the height is negative.",
    fix="Give (width, height), both 0 or more.",
    pins=[{"side": "height"}],
)
def negative_size(call: Call, amount: Size, side: Side, mode: ByteMode) -> Misuse:
    size = f"{wrong(-amount, 1)}, 1" if side == "width" else f"1, {wrong(-amount, 1)}"
    return Misuse(
        call(mode=mode, size=size, data="bytes(4)", raw=""),
        argument=f"size {side}",
        value=-amount,
        bound="non-negative",
    )


@cases(
    "pil/{}/size-is-shape",
    READERS,
    kind="size",
    cause="An array's shape, with its channels, is passed as the size.",
    fix="Give (width, height).",
)
def size_is_shape(call: Call, width: Size, height: Size) -> Misuse:
    script = call(mode="RGB", size=f"{width}, {height}{wrong(', 3', '')}", data=f"bytes({width * height * 3})", raw="")
    return Misuse(script, argument="size", value=either((width, height, 3), 3), bound=2)


@cases(
    "pil/{}/text-data",
    READERS,
    kind="dtype",
    cause="The data is a string, as undecoded base64 is.",
    fix="Pass bytes.",
    mistake="type",
)
def text_data(call: Call, mode: ByteMode) -> Misuse:
    script = call(mode=mode, size="1, 1", data=wrong('"abcd"', 'b"abcd"'), raw="")
    return Misuse(script, argument=DATA, value="str", bound=either("bytes", "buffer"))


@cases(
    "pil/{}/strided-array",
    READERS,
    kind="layout",
    cause="The data is an array that is not contiguous.",
    fix="Pass array.tobytes().",
)
def strided_array(call: Call, size: SizeFrom2) -> Misuse:
    script = f"""
        pixels = np.zeros(({size}, {size}), "uint8").T
        {call(mode="L", size=f"{size}, {size}", data="pixels" + wrong("", ".tobytes()"), raw="")}
    """
    return Misuse(script, argument=f"{DATA} ndarray", bound="contiguous")


@case(
    "pil/frombytes/unknown-decoder",
    operation="PIL.Image.frombytes",
    kind="option",
    cause="The decoder does not exist; a file format's name is not one.",
    fix='Use "raw", or Image.open for an encoded file.',
)
def unknown_decoder() -> Misuse:
    return Misuse(
        f'Image.frombytes("L", (1, 1), bytes(1), "{wrong("png", "raw")}", "L")', argument="decoder", value="png"
    )


@case(
    "pil/tobytes/raw-mode",
    operation="PIL.Image.Image.tobytes",
    kind="mode",
    cause="The image's mode cannot be packed into the raw mode.",
    fix="Call convert first.",
)
def tobytes_raw_mode(mode: Literal["L", "P", "F"]) -> Misuse:
    script = f'{image(mode, 1, 1)}{wrong("", """.convert("RGB")""")}.tobytes("raw", "BGR")'
    return Misuse(script, argument="raw_mode packer", value="BGR", bound=mode)


@case(
    "pil/tobytes/stride-too-small",
    operation="PIL.Image.Image.tobytes",
    kind="layout",
    cause="The stride is shorter than one row of pixels.",
    fix="Give the stride in bytes, or 0 for packed rows.",
)
def tobytes_stride(stride: Size, extra: Size) -> Misuse:
    script = f'{image("L", stride + extra, 2)}.tobytes("raw", "L", {wrong(stride, 0)})'
    return Misuse(script, argument="stride", value=stride, bound=stride + extra)


@case(
    "pil/frombytes/into-unloaded-image",
    operation="PIL.Image.Image.frombytes",
    kind="buffer",
    setting="unloaded",
    cause="Bytes are loaded into an image that was opened, and whose own pixels have not been read yet.",
    is_valid=True,
)
def into_unloaded() -> Misuse:
    script = f"""
        file = io.BytesIO()
        Image.new("L", (2, 1)).save(file, "PNG")
        picture = Image.open(file){wrong("", ".copy()")}
        picture.frombytes(bytes([1, 2]))
    """
    return Misuse(script, actual="list(picture.tobytes())", expected=[1, 2])


@case(
    "pil/fromarrow/image-shares-buffer",
    operation="PIL.Image.fromarrow",
    kind="buffer",
    setting="shared",
    cause="The image that is exported to Arrow shares the memory of a buffer, and owns none.",
    fix="Export a copy of the image.",
    mistake="state",
    legitimate="Exporting the shared memory is right, and so is refusing the image.",
    alone=True,
)
def arrow_of_shared() -> Misuse:
    script = f"""
        picture = Image.frombuffer("L", (2, 1), bytes([1, 2]), "raw", "L", 0, 1){wrong("", ".copy()")}
        again = Image.fromarrow(picture, "L", (2, 1))
    """
    return Misuse(script, argument="obj image", actual="list(again.tobytes())", expected=[1, 2])
