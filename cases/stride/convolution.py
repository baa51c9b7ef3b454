"""Convolutions, transposed, deformable and quantized ones too, and their gradients."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import SizeFrom2

FUNCTIONAL = "torch.nn.functional."
NNPACK_FAILED = "NNPACK SpatialConvolution_updateOutput failed"


@case(
    "stride/conv2d/one-pixel-channels-last",
    operation=f"{FUNCTIONAL}conv2d",
    kind="layout",
    side="channels-last",
    cause="Images of one pixel have channels-last strides, and are padded widely for a tall kernel.",
    is_valid=True,
    alone=True,
    note="The fault is in a oneDNN kernel, so it depends on the processor.",
    link=BugReport("pytorch#195394", "crash", open_on="2026-08-31"),
)
def one_pixel() -> Misuse:
    script = f"""
        x = torch.ones(2, 64, 1, 1).as_strided((2, 64, 1, 1), {wrong((64, 1, 64, 64), (64, 1, 1, 1))})
        y = F.conv2d(x, torch.ones(1, 64, 125, 1), torch.ones(1), stride=2, padding=63)
    """
    return Misuse(script, actual="y.sum().item()", expected=256.0)


@cases(
    "stride/{}/padding-as-wide-as-kernel",
    [Call("conv1d", f"{FUNCTIONAL}conv1d", "F.conv1d(x, torch.ones(1, 1, 1), padding=1)")],
    siblings=[Call("conv2d", f"{FUNCTIONAL}conv2d", "F.conv2d(x[:, None], torch.ones(1, 1, 1, 1), padding=(0, 1))")],
    kind="size",
    side="high",
    argument="padding",
    cause="The padding is as wide as the kernel, and without oneDNN a batch of 16 goes to NNPACK.",
    is_valid=True,
    devices=["cpu"],
    alone=True,
    link=BugReport("pytorch#90142", "refused", says=NNPACK_FAILED),
)
def wide_padding(call: Call) -> Misuse:
    script = f"""
        torch.backends.mkldnn.enabled = False
        x = torch.ones({wrong(16, 15)}, 1, 1)
        actual = {call()}[0].flatten()
    """
    return Misuse(script, expected="torch.tensor([0.0, 1.0, 0.0])", tolerance=1e-4)


@cases(
    "stride/{}/output-size-with-dilation",
    [Call("nn-convtranspose2d", "torch.nn.ConvTranspose2d", "ConvTranspose2d")],
    siblings=[Call("nn-convtranspose1d", "torch.nn.ConvTranspose1d", "ConvTranspose1d")],
    kind="size",
    argument="output_size",
    cause="A dilated transposed convolution is asked for the size that it gives by default.",
    is_valid=True,
    link=BugReport("pytorch#14272", "refused", says="requested an output size", release="0.4"),
)
def dilated_output_size(call: Call, side: SizeFrom2) -> Misuse:
    rank = int(call()[-2])
    size = [2 * side + 3] * rank
    script = f"""
        layer = nn.{call()}(1, 1, 3, stride=2, dilation=2)
        y = layer(torch.ones{(1, 1) + (side,) * rank}{wrong(f", output_size={size}", "")})
    """
    return Misuse(script, actual="list(y.shape[2:])", expected=size)


@case(
    "stride/grad-conv2d-input/dilated",
    operation="torch.nn.grad.conv2d_input",
    kind="size",
    argument="dilation",
    cause="The input's gradient is computed by hand for a dilated convolution.",
    is_valid=True,
    link=BugReport("pytorch#13008", "refused", says="requested an input grad size"),
)
def dilated_input_gradient(side: Literal[3, 5]) -> Misuse:
    script = f"""
        dilation = {wrong(2, 1)}
        x = torch.ones(1, 1, {side}, {side}, requires_grad=True)
        weight = torch.arange(4.0).view(1, 1, 2, 2)
        y = F.conv2d(x, weight, dilation=dilation)
        y.sum().backward()
        actual = nn.grad.conv2d_input(x.shape, weight, torch.ones_like(y), dilation=dilation)
    """
    return Misuse(script, expected="x.grad", tolerance=1e-4)


@cases(
    "stride/{}/grouped",
    [Call("grad-conv2d-weight", "torch.nn.grad.conv2d_weight", "conv2d")],
    siblings=[Call("grad-conv3d-weight", "torch.nn.grad.conv3d_weight", "conv3d")],
    kind="size",
    argument="groups",
    cause="The weight's gradient is computed by hand for a convolution with groups.",
    is_valid=True,
    link=BugReport("pytorch#51430", "wrong-result", release="1.7"),
)
def grouped_weight_gradient(call: Call) -> Misuse:
    pixel = ", 1" * int(call()[4])
    script = f"""
        groups = {wrong(2, 1)}
        x = torch.arange(8.0).view(2, 4{pixel})
        weight = torch.ones(4, 4 // groups{pixel}, requires_grad=True)
        F.{call()}(x, weight, groups=groups).backward(x + 1)
        actual = nn.grad.{call()}_weight(x, weight.shape, x + 1, groups=groups)
    """
    return Misuse(script, actual="actual.flatten().tolist()", expected="weight.grad.flatten().tolist()")


@case(
    "stride/quantized-conv2d/padding-same",
    operation="torch.ao.nn.quantized.Conv2d",
    kind="option",
    argument="padding",
    cause='The padding is "same", which the quantized convolutions do not support.',
    fix="Give the padding as a number.",
    devices=["cpu"],
    link=BugReport("pytorch#76304", "message", says="but instead found type 'tuple", open_on="2022-05-09"),
)
def quantized_same_padding() -> Misuse:
    script = f"""nn.quantized.Conv2d(1, 1, 3, padding={wrong('"same"', 1)})"""
    return Misuse(script, argument="padding", value="same")


@cases(
    "stride/{}/gradient-channels-last",
    [
        Call(
            f"conv-transpose{rank}d",
            f"{FUNCTIONAL}conv_transpose{rank}d",
            f"conv_transpose{rank}d",
            link=BugReport(report, "refused", says="needs to be contiguous", release="1.4", from_program=True),
        )
        for rank, report in [(1, "pytorch#44949"), (2, "pytorch#35957")]
    ],
    siblings=[Call("conv-transpose3d", f"{FUNCTIONAL}conv_transpose3d", "conv_transpose3d")],
    kind="layout",
    side="channels-last",
    setting="backward",
    cause="The next layer takes channels last, as layer normalization does, so the gradient comes back in that layout.",
    is_valid=True,
)
def transposed_gradient(call: Call) -> Misuse:
    rank = int(call()[-2])
    script = f"""
        x = torch.ones({2, 4, *[3] * rank}, requires_grad=True)
        y = F.{call()}(x, torch.ones({4, 4, *[1] * rank}, requires_grad=True))
        gradient = torch.ones{2, *[3] * rank, 4}.permute{0, rank + 1, *range(1, rank + 1)}
        y.backward(gradient{wrong("", ".contiguous()")})
    """
    return Misuse(script, actual="x.grad", expected="torch.full_like(x, 4.0)", tolerance=1e-4)


@case(
    "stride/fuse-conv-bn-eval/transposed-with-groups",
    operation="torch.nn.utils.fuse_conv_bn_eval",
    kind="size",
    argument="groups",
    cause="Batch normalization is folded into a transposed convolution that has groups.",
    is_valid=True,
    link=BugReport("pytorch#180995", "refused", says="must match the size of tensor", open_on="2026-09-06"),
)
def fuse_grouped() -> Misuse:
    script = f"""
        conv = nn.ConvTranspose2d(4, 4, 1, groups={wrong(2, 1)}, bias=False).eval()
        nn.init.ones_(conv.weight)
        norm = nn.BatchNorm2d(4).eval()
        x = torch.arange(4.0).view(1, 4, 1, 1)
        fused = nn.utils.fuse_conv_bn_eval(conv, norm, transpose=True)
    """
    return Misuse(script, actual="fused(x).detach()", expected="norm(conv(x)).detach()", tolerance=1e-4)


@cases(
    "stride/{}/one-output-per-group",
    [Call("conv-transpose2d", f"{FUNCTIONAL}conv_transpose2d", "conv_transpose2d(x, weight")],
    siblings=[
        Call("conv-transpose1d", f"{FUNCTIONAL}conv_transpose1d", "conv_transpose1d(x[:, :, 0], weight[:, :, 0]")
    ],
    kind="size",
    argument="groups",
    cause="A dilated transposed convolution turns each group of many channels into a single one.",
    is_valid=True,
    link=BugReport(
        "pytorch#108676", "refused", says="could not construct a memory descriptor", release="2.0", open_on="2023-09-08"
    ),
)
def one_output_per_group(call: Call) -> Misuse:
    script = f"""
        x = torch.ones(9, 42, 1, 5)
        weight = torch.ones(42, {wrong(1, 21)}, 1, 1)
        actual = F.{call()}, groups=2, dilation=3)
    """
    return Misuse(script, expected="torch.full_like(actual, 21.0)", tolerance=1e-4)
