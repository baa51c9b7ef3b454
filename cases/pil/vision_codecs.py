"""torchvision's own decoders and encoders."""

from typing import Literal

from errmatrix import Call, Misuse, cases, either, wrong
from errmatrix.strategies import Size, rank, tensor

from .._tables import only

DECODERS = [
    Call(f"decode-{name}", f"torchvision.io.decode_{name}", f"torchvision.io.decode_{name}({{data}})")
    for name in ("image", "png", "jpeg")
]
ENCODERS = [
    Call(f"encode-{name}", f"torchvision.io.encode_{name}", f"torchvision.io.encode_{name}({{pixels}})")
    for name in ("png", "jpeg")
]


def decode(call: Call, data: str) -> str:
    encoder = "jpeg" if call.slug == "decode-jpeg" else "png"
    return f"""
        data = torchvision.io.encode_{encoder}(torch.arange(4096).byte().view(1, 64, 64))
        {call(data=wrong(data, "data"))}
    """


@cases(
    "pil/{}/unidentified",
    DECODERS,
    kind="buffer",
    cause="The bytes do not start as a file of a supported format does.",
    fix="Check the file's real format, whatever its extension says.",
    mistake="data",
)
def unidentified(call: Call, length: Literal[16, 1]) -> Misuse:
    return Misuse(decode(call, tensor((length,), "uint8")), argument="input data", bound=either("png", "jpeg"))


@cases(
    "pil/{}/truncated",
    only(DECODERS, "decode-png", "decode-jpeg"),
    kind="buffer",
    side="damaged",
    cause="The data ends before its pixels do.",
    fix="Fetch the file again.",
    mistake="data",
)
def truncated(call: Call, keep: Literal["len(data) // 2", "20"]) -> Misuse:
    return Misuse(
        decode(call, f"data[: {keep}].clone()".replace(": 20", ":20")), argument="input data", bound="truncated"
    )


@cases(
    "pil/{}/empty",
    only(DECODERS, "decode-image", "decode-png"),
    kind="buffer",
    cause="The data is empty, as a failed download is.",
    fix="Check the file's size first.",
    mistake="data",
)
def empty(call: Call) -> Misuse:
    return Misuse(decode(call, "data[:0]"), argument="input data", bound="non-empty")


@cases(
    "pil/{}/data-dtype",
    only(DECODERS, "decode-image"),
    kind="dtype",
    cause="The encoded bytes are not in a uint8 tensor.",
    fix="Build the tensor with dtype=torch.uint8.",
    mistake="type",
)
def data_dtype(call: Call) -> Misuse:
    return Misuse(decode(call, "data.long()"), argument="input data", value="int64", bound="uint8")


@cases(
    "pil/{}/strided-data",
    only(DECODERS, "decode-png", "decode-jpeg"),
    kind="layout",
    cause="The encoded bytes are a column of a larger tensor, and not contiguous.",
    fix="Call contiguous() first.",
    legitimate="Decoding a contiguous copy is right.",
)
def strided_data(call: Call) -> Misuse:
    script = decode(call, "torch.stack([data, data], 1)[:, 0]")
    return Misuse(
        script, argument="input data", bound="contiguous", legitimate_if=f"torch.equal(result, {call(data='data')})"
    )


@cases(
    "pil/{}/dtype",
    ENCODERS,
    kind="dtype",
    cause="The image is not uint8.",
    fix="Scale to 0..255 and convert with .byte().",
    mistake="type",
)
def encode_dtype(call: Call, dtype: Literal["float32", "int64"]) -> Misuse:
    script = call(pixels=tensor((1, 1, 1), dtype) + wrong("", ".byte()"))
    return Misuse(script, argument="input", value=dtype, bound="uint8")


@cases(
    "pil/{}/channel-count",
    ENCODERS,
    kind="size",
    side="mismatch",
    setting="channels",
    cause="The image does not have 1 or 3 channels first.",
    fix="Move the channels first, and drop alpha.",
)
def encode_channels(call: Call, extra: Size) -> Misuse:
    script = call(pixels=f"torch.zeros({wrong(4 + extra, 3)}, 1, 1, dtype=torch.uint8)")
    return Misuse(script, argument="input channels", value=4 + extra, bound=3)


@cases(
    "pil/{}/rank", ENCODERS, kind="rank", cause="The image has no channel dimension.", fix="Add one with image[None]."
)
def encode_rank(call: Call, height: Size, width: Size) -> Misuse:
    script = call(pixels=tensor((height, width), "uint8") + wrong("", "[None]"))
    return Misuse(script, argument="input", value=rank(2, (height, width)), bound=rank(3))


@cases(
    "pil/{}/empty",
    ENCODERS,
    kind="size",
    side="empty",
    cause="The image has no pixels.",
    fix="Check the crop that made the image.",
)
def encode_empty(call: Call, width: Size) -> Misuse:
    script = call(pixels=f"torch.zeros(1, {wrong(0, 1)}, {width}, dtype=torch.uint8)")
    return Misuse(script, argument="input", value=either((1, 0, width), "empty"), bound="non-empty")


@cases(
    "pil/{}/too-wide",
    ENCODERS,
    kind="size",
    side="high",
    cause="The image is wider than the codec allows.",
    fix="Shrink the image, or encode it in tiles.",
    alone=True,
)
def encode_too_wide(call: Call) -> Misuse:
    limit = 65500 if call.slug == "encode-jpeg" else 1000000
    script = call(pixels=f"torch.zeros(1, 1, {wrong(limit + 1, limit)}, dtype=torch.uint8)")
    return Misuse(script, argument="input width", value=limit + 1, bound=limit)
