"""torchvision's conversions between tensors, arrays and images."""

from dataclasses import replace
from typing import Annotated, Literal

from errmatrix import BugReport, Call, Misuse, case, cases, either, wrong
from errmatrix.strategies import Size, array, image, rank, sizes, tensor

from .._tables import only

FUNCTIONAL = "torchvision.transforms.functional"
TO_PIL = [
    Call("to-pil-image", f"{FUNCTIONAL}.to_pil_image", "TF.to_pil_image({pic})"),
    Call("v2-to-pil-image", "torchvision.transforms.v2.functional.to_pil_image", "v2.functional.to_pil_image({pic})"),
]
TO_TENSOR = Call("to-tensor", f"{FUNCTIONAL}.to_tensor", "TF.to_tensor({pic})")
PIL_TO_TENSOR = Call("pil-to-tensor", f"{FUNCTIONAL}.pil_to_tensor", "TF.pil_to_tensor({pic})")


def convert(call: Call, source: str, fix: str) -> str:
    return f"""
        pic = {source}
        {call(pic="pic" + wrong("", fix))}
    """


@cases(
    "pil/{}/batch-dimension",
    TO_PIL,
    kind="rank",
    side="high",
    cause="The tensor still has its batch dimension.",
    fix="Take one image with batch[0].",
)
def batch_dimension(call: Call, height: Size, width: Size) -> Misuse:
    shape = (1, 3, height, width)
    return Misuse(convert(call, tensor(shape), "[0]"), argument="pic", value=rank(4, shape), bound=rank(3))


@cases(
    "pil/{}/channels-last",
    TO_PIL,
    kind="size",
    cause="The tensor is in NumPy's order, (height, width, channels).",
    fix="Move the channels first with permute(2, 0, 1).",
)
def channels_last(call: Call, height: Annotated[int, sizes(5, 7)], width: Size) -> Misuse:
    return Misuse(convert(call, tensor((height, width, 3)), ".permute(2, 0, 1)"), argument="pic", value=height, bound=4)


@cases(
    "pil/{}/dtype",
    only(TO_PIL, "to-pil-image"),
    kind="dtype",
    cause="No image mode holds this dtype.",
    fix="Convert to uint8, or to floats in [0, 1].",
    mistake="type",
)
def to_pil_dtype(call: Call, dtype: Literal["int64", "bool"], channels: Literal[1, 3]) -> Misuse:
    return Misuse(
        convert(call, tensor((channels, 1, 1), dtype), ".byte()"), argument="pic input", value=dtype, bound="uint8"
    )


@cases(
    "pil/{}/mode-mismatch",
    only(TO_PIL, "to-pil-image"),
    kind="mode",
    cause="mode does not suit the number of channels.",
    fix="Leave mode out, and call convert on the image.",
)
def to_pil_mode(call: Call, channels: Literal[3, 1]) -> Misuse:
    given, suiting = ("L", "RGB") if channels == 3 else ("RGB", "L")
    script = call(pic=f'{tensor((channels, 1, 1), "uint8")}, "{wrong(given, suiting)}"')
    return Misuse(script, argument="mode", value=given, bound=suiting)


@cases(
    "pil/{}/empty",
    only(TO_PIL, "to-pil-image"),
    kind="size",
    side="empty",
    cause="The tensor has no rows, after a crop outside it.",
    fix="Check the crop.",
    legitimate="Pillow has images with no pixels.",
)
def to_pil_empty(call: Call, width: Size, channels: Literal[3, 1]) -> Misuse:
    script = call(pic=f"torch.zeros({channels}, {wrong(0, 1)}, {width})")
    return Misuse(
        script,
        argument="pic",
        value=(channels, 0, width),
        bound="non-empty",
        legitimate_if=f"result.size == ({width}, 0)",
    )


@cases(
    "pil/{}/float-range",
    only(TO_PIL, "to-pil-image"),
    kind="option",
    side="distorted",
    cause="A float image holds values outside [0, 1], which wrap around when they are scaled to 8 bits.",
    fix="Undo the normalisation, or clamp to [0, 1].",
    note="torchvision's documentation expects float images in [0, 1], and does not say that it checks.",
    legitimate="Saturating at white is right.",
    link=[
        BugReport("vision#8235", "accepted", from_program=True, open_on="2024-01-29"),
        BugReport("vision#1175", "accepted"),
        BugReport("vision#8782", "accepted", release="0.20", from_program=True),
    ],
)
def float_range(call: Call) -> Misuse:
    script = convert(call, "torch.full((3, 1, 1), 1.5)", ".clamp(0, 1)")
    return Misuse(
        script, argument="pic", value="1.5", bound="[0, 1]", legitimate_if="result.getpixel((0, 0)) == (255, 255, 255)"
    )


@cases(
    "pil/{}/uint16-wraps",
    [
        replace(TO_TENSOR, link=[BugReport("vision#8359", "wrong-result"), "vision#8188"]),
        replace(
            PIL_TO_TENSOR,
            link=BugReport(
                "vision#8188", "refused", says="can't convert np.ndarray of type numpy.uint16", open_on="2023-12-23"
            ),
        ),
    ],
    kind="dtype",
    side="distorted",
    cause="A 16-bit image holds a value above 32767, and this release has no unsigned tensor for it.",
    fix='Convert the image to mode "I" first.',
    mistake="type",
    legitimate="A tensor that keeps the value, or scales it to [0, 1], is right.",
)
def uint16_wraps(call: Call) -> Misuse:
    script = convert(call, 'Image.fromarray(np.full((1, 1), 50000, "uint16"))', '.convert("I")')
    kept = "result.item() == 50000 or abs(result.item() - 50000 / 65535) < 1e-4"
    return Misuse(script, argument="pic", value=either("uint16", "I;16"), bound="int32", legitimate_if=kept)


@cases(
    "pil/{}/already-tensor",
    [TO_TENSOR, PIL_TO_TENSOR],
    kind="dtype",
    side="class",
    cause="The input is a tensor already.",
    fix="Convert once, after the transforms that need an image.",
    mistake="type",
)
def already_tensor(call: Call) -> Misuse:
    return Misuse(
        call(pic=wrong("torch.zeros(1, 1, 1)", image("L", 1, 1))), argument="pic", value="Tensor", bound="PIL"
    )


@cases(
    "pil/{}/batch-dimension",
    [TO_TENSOR],
    kind="rank",
    side="high",
    cause="The array holds a batch or a video.",
    fix="Convert one image at a time.",
)
def array_batch(call: Call, height: Size, width: Size) -> Misuse:
    shape = (1, height, width, 3)
    return Misuse(convert(call, array(shape), "[0]"), argument="pic", value=rank(4, shape), bound=rank(3))


@cases(
    "pil/{}/reversed-channels",
    [TO_TENSOR],
    kind="layout",
    side="reversed",
    setting="channels",
    cause="BGR was turned into RGB with [..., ::-1], which leaves a negative stride.",
    fix="Pass array.copy().",
)
def reversed_channels(call: Call, height: Size, width: Size) -> Misuse:
    script = convert(call, f"{array((height, width, 3))}[..., ::-1]", ".copy()")
    return Misuse(script, argument="pic array", value=-1, bound="non-negative")


@case(
    "pil/normalize/channel-count",
    operation=f"{FUNCTIONAL}.normalize",
    kind="size",
    side="mismatch",
    setting="channels",
    cause="A grey or RGBA image meets the mean and deviation of three channels.",
    fix='Call convert("RGB") when opening the image.',
)
def normalize_channels(mode: Literal["L", "RGBA"]) -> Misuse:
    script = f"""
        pic = TF.to_tensor({image(wrong(mode, "RGB"), 2, 2)})
        TF.normalize(pic, [0.5] * 3, [0.5] * 3)
    """
    return Misuse(script, argument="mean", value=either(len(mode), (len(mode), 2, 2)), bound=3)
