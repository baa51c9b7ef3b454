"""A stride or a size of zero, which a kernel divides by or reads from."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, wrong

Axis = Literal["({}, 1)", "(1, {})"]
BOXES = "torch.tensor([[0.0, 0, 0, 1, 1]])"
FOUR_DIMENSIONS = "The documentation asks for an input of four dimensions, and does not say that it checks."
ZERO_STRIDE = "A stride is 0, and the size of the output is found by dividing by it."


@case(
    "stride/deform-conv2d/zero-stride",
    operation="torchvision.ops.deform_conv2d",
    kind="size",
    cause=ZERO_STRIDE,
    fix="Use strides of 1 or more.",
    pins=[{"axis": "(1, {})"}],
)
def deformable_zero_stride(axis: Axis) -> Misuse:
    script = f"""
        x = torch.zeros(1, 1, 1, 1)
        torchvision.ops.deform_conv2d(x, torch.zeros(1, 2, 1, 1), x, stride={axis.format(wrong(0, 1))})
    """
    return Misuse(script, argument="stride", value=0, bound="positive")


@case(
    "stride/quantized-conv2d/zero-stride",
    operation="torch.ao.nn.quantized.Conv2d",
    kind="size",
    cause=ZERO_STRIDE,
    fix="Use strides of 1 or more.",
    devices=["cpu"],
    pins=[{"axis": "(1, {})"}],
    link=BugReport("pytorch#169255", "crash"),
)
def quantized_zero_stride(axis: Axis) -> Misuse:
    """On some processors the default engine takes oneDNN's kernel, which checks the stride."""
    script = f"""
        torch.backends.quantized.engine = "fbgemm"
        x = torch.zeros(1, 1, 1, 1)
        nn.quantized.Conv2d(1, 1, 1, {axis.format(wrong(0, 1))})(torch.quantize_per_tensor(x, 1.0, 0, torch.quint8))
    """
    return Misuse(script, argument="stride", value=0, bound="positive")


@cases(
    "stride/{}/zero-bins",
    [Call(f"ps-roi-{name}", f"torchvision.ops.ps_roi_{name}", f"ps_roi_{name}") for name in ("align", "pool")],
    kind="size",
    cause="A side of output_size is 0, and the channels are divided by the number of bins.",
    fix="Use an output_size of 1 or more on each side.",
    pins=[{"axis": "(1, {})"}],
)
def zero_bins(call: Call, axis: Axis) -> Misuse:
    script = f"torchvision.ops.{call()}(torch.zeros(1, 1, 1, 1), {BOXES}, {axis.format(wrong(0, 1))})"
    return Misuse(script, argument="output_size", value=0, bound="positive")


@case(
    "stride/roi-align/empty-feature-map",
    operation="torchvision.ops.roi_align",
    kind="size",
    cause="The feature map has no rows, and a box is sampled from it all the same.",
    fix="Skip a feature map that is empty.",
    legitimate="With nothing to sample, a result of zeros is right.",
)
def empty_feature_map() -> Misuse:
    script = f"torchvision.ops.roi_align(torch.zeros(1, 1, {wrong(0, 1)}, 1), {BOXES}, 1)"
    return Misuse(script, argument="input", value="empty", legitimate_if="not result.any()")


@case(
    "stride/pdist/backward-of-no-rows",
    operation="torch.nn.functional.pdist",
    kind="size",
    cause="The input has no rows. The forward pass allows that, and the backward pass does not expect it.",
    fix="Skip a batch that is empty.",
    legitimate="An empty batch has an empty gradient.",
)
def no_rows() -> Misuse:
    script = f"""
        x = torch.zeros({wrong(0, 2)}, 2, requires_grad=True)
        F.pdist(x).sum().backward()
    """
    return Misuse(script, argument="input", value="empty", legitimate_if="x.grad.shape == x.shape")


@case(
    "stride/native-channel-shuffle/zero-groups",
    operation="torch.native_channel_shuffle",
    kind="size",
    cause="groups is 0, and the channels are divided by it.",
    fix="Use a number of groups that divides the channels.",
    link="https://github.com/pytorch/pytorch/issues/181029",
)
def zero_groups() -> Misuse:
    script = f"torch.native_channel_shuffle(torch.zeros(1, 2, 1, 1), {wrong(0, 2)})"
    return Misuse(script, argument="groups", value=0, bound="positive")


@case(
    "stride/quantized-avg-pool2d/five-dimensions-one-empty",
    operation="torch.ao.nn.quantized.functional.avg_pool2d",
    kind="rank",
    side="high",
    cause="The input has five dimensions, of which the second is empty.",
    fix="Give an input of three or four dimensions.",
    devices=["cpu"],
    alone=True,
    note=FOUR_DIMENSIONS,
)
def quantized_pool_of_nothing() -> Misuse:
    script = f"""
        x = torch.quantize_per_tensor(torch.ones({wrong("2, 0, 1, 2, 2", "2, 1, 2, 2")}), 1.0, 0, torch.quint8)
        nn.quantized.functional.avg_pool2d(x, 2)
    """
    return Misuse(script, argument="input", value=5, bound=4)


@case(
    "stride/quantized-avg-pool2d/five-dimensions-none-empty",
    operation="torch.ao.nn.quantized.functional.avg_pool2d",
    kind="rank",
    side="high",
    setting="not-empty",
    cause="The input has five dimensions, and the result leaves out the first.",
    fix="Give an input of three or four dimensions.",
    devices=["cpu"],
    note=FOUR_DIMENSIONS,
)
def quantized_pool_of_five() -> Misuse:
    script = f"""
        x = torch.quantize_per_tensor(torch.ones({wrong("2, 1, 1, 2, 2", "2, 1, 2, 2")}), 1.0, 0, torch.quint8)
        nn.quantized.functional.avg_pool2d(x, 2)
    """
    return Misuse(script, argument="input", value=5, bound=4)


@case(
    "stride/quantized-interpolate/no-rows",
    operation="torch.ao.nn.quantized.functional.interpolate",
    kind="size",
    side="empty",
    cause="A quantized image has no rows, and its nearest pixels are read all the same.",
    fix="Skip an image that is empty.",
    devices=["cpu"],
    alone=True,
    link=BugReport("pytorch#162335", "crash"),
)
def quantized_no_rows() -> Misuse:
    script = f"""
        x = torch.quantize_per_tensor(torch.ones(1, 1, {wrong(0, 1)}, 1), 1.0, 0, torch.quint8)
        nn.quantized.functional.interpolate(x, (3, 6))
    """
    return Misuse(script, argument="input", value=0, bound="positive")


@cases(
    "stride/quantized-{}/no-output-channels",
    [Call(name.lower(), f"torch.ao.nn.quantized.{name}", name) for name in ("Conv2d", "Conv3d", "ConvTranspose3d")],
    kind="size",
    side="zero",
    argument="out_channels",
    cause="A quantized convolution has no output channels, and packing its weight divides by their number.",
    fix="Use 1 or more output channels.",
    legitimate="A layer with an empty weight can be built, as in floating point.",
    devices=["cpu"],
    alone=True,
    link="https://github.com/pytorch/pytorch/issues/171591",
)
def no_output_channels(call: Call) -> Misuse:
    script = f"""
        torch.backends.quantized.engine = "fbgemm"
        nn.quantized.{call()}(1, {wrong(0, 1)}, 3)
    """
    return Misuse(script, argument="out_channels", value=0, bound="positive", legitimate_if="result.out_channels == 0")


@cases(
    "stride/{}/no-filters",
    [
        Call(f"quantized-functional-{name}", f"torch.ao.nn.quantized.functional.{name}", name)
        for name in ("conv1d", "conv2d", "conv3d")
    ],
    kind="size",
    side="empty",
    argument="weight",
    cause="The weight has no filters, and packing it divides by their number.",
    fix="Give a weight with 1 or more output channels.",
    legitimate="A result with no channels is right.",
    devices=["cpu"],
    alone=True,
)
def no_filters(call: Call) -> Misuse:
    spatial = ", 1" * int(call()[-2])
    script = f"""
        torch.backends.quantized.engine = "fbgemm"
        x = torch.quantize_per_tensor(torch.ones(1, 1{spatial}), 1.0, 0, torch.quint8)
        weight = torch.quantize_per_tensor(torch.ones({wrong(0, 1)}, 1{spatial}), 1.0, 0, torch.qint8)
        nn.quantized.functional.{call()}(x, weight, None)
    """
    return Misuse(script, argument="weight", value=0, bound="positive", legitimate_if="result.shape[1] == 0")


@case(
    "stride/vmap/chunks-of-empty-batch",
    operation="torch.vmap",
    kind="size",
    side="empty",
    cause="An empty batch is mapped over in chunks. Without chunk_size, the result is empty.",
    is_valid=True,
)
def chunks_of_nothing(chunk_size: Literal[1, 2]) -> Misuse:
    script = f"sums = torch.vmap(torch.sum, chunk_size={wrong(chunk_size, None)})(torch.ones(0, 2))"
    return Misuse(script, actual="list(sums.shape)", expected=[0])
