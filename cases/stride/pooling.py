"""Pooling and shuffling of pixels and channels, at the edges of their sizes and layouts."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, either, wrong
from errmatrix.strategies import SizeFrom2

FUNCTIONAL = "torch.nn.functional."


@cases(
    "stride/{}/negative-integers-channels-last",
    [Call("max-pool2d", f"{FUNCTIONAL}max_pool2d", "F.max_pool2d(x, 2)")],
    siblings=[Call("max-pool3d", f"{FUNCTIONAL}max_pool3d", "F.max_pool3d(x[:, :, None], (1, 2, 2))")],
    kind="layout",
    side="channels-last",
    cause="The input has its channels last in memory, and a window holds only negative integers.",
    is_valid=True,
    devices=["cpu"],
    link=BugReport("pytorch#109586", "wrong-result", open_on="2023-09-19"),
)
def negative_integers(call: Call, dtype: Literal["int64", "int8"]) -> Misuse:
    script = f"""
        x = -torch.arange(1, 9, dtype=torch.{dtype}).view(1, 2, 2, 2)
        x = x.contiguous({wrong("memory_format=torch.channels_last", "")})
        actual = {call()}.flatten().tolist()
    """
    return Misuse(script, expected=[-1, -5])


@cases(
    "stride/{}/ceil-mode-window-outside",
    [
        Call("max-pool2d", f"{FUNCTIONAL}max_pool2d", "max_pool2d(x", link=BugReport("pytorch#45357", "wrong-result")),
        Call("avg-pool2d", f"{FUNCTIONAL}avg_pool2d", "avg_pool2d(x", link=BugReport("pytorch#36977", "wrong-result")),
    ],
    siblings=[
        Call("max-pool1d", f"{FUNCTIONAL}max_pool1d", "max_pool1d(x[0]"),
        Call("avg-pool3d", f"{FUNCTIONAL}avg_pool3d", "avg_pool3d(x[None]"),
    ],
    kind="size",
    argument="ceil_mode",
    cause="With ceil_mode and no padding, rounding up would start a last window outside the input.",
    is_valid=True,
)
def window_outside(call: Call, width: Literal[2, 6]) -> Misuse:
    script = f"""
        x = torch.arange({width}.0).view(1, 1, 1, {width})
        actual = F.{call()}, 1, stride=2, ceil_mode={wrong(True, False)}).flatten().tolist()
    """
    return Misuse(script, expected=[float(i) for i in range(0, width, 2)])


@case(
    "stride/max-pool2d/dilation-skips-input",
    operation=f"{FUNCTIONAL}max_pool2d",
    kind="size",
    side="high",
    argument="dilation",
    cause="The dilated window steps over the input's only row, and covers nothing but padding.",
    fix="Use a dilation of 1 where the input has one row.",
    note="The documentation says that the padding is negative infinity, which is what such a window gives.",
    link=BugReport("pytorch#114216", "accepted", release="2.1", open_on="2023-11-21"),
)
def dilation_skips_input(width: Literal[8, 224]) -> Misuse:
    script = f"""
        x = torch.ones(1, 1, 1, {width})
        F.max_pool2d(x, 3, stride=6, padding=1, dilation={wrong(2, 1)}, ceil_mode=True)
    """
    return Misuse(script, argument="dilation", value=2, bound=1)


@cases(
    "stride/{}/ceil-mode-short-input",
    [Call("quantized-avg-pool2d", f"{FUNCTIONAL}avg_pool2d", "avg_pool2d")],
    siblings=[Call("quantized-max-pool2d", f"{FUNCTIONAL}max_pool2d", "max_pool2d")],
    kind="size",
    side="low",
    cause="A quantized input is shorter than the window, which ceil_mode allows, and the engine is QNNPACK.",
    is_valid=True,
    devices=["cpu"],
    alone=True,
    link=BugReport("pytorch#77511", "crash", release="1.11"),
)
def quantized_short_input(call: Call) -> Misuse:
    script = f"""
        torch.backends.quantized.engine = "qnnpack"
        x = torch.quantize_per_tensor(torch.ones(2, 4, 1, {wrong(16, 32)}), 1.0, 0, torch.quint8)
        actual = F.{call()}(x, (1, 32), ceil_mode=True).dequantize()
    """
    return Misuse(script, expected="torch.ones(2, 4, 1, 1)", tolerance=0)


@cases(
    "stride/{}/output-size-of-four",
    [
        Call(
            f"nn-adaptiveavgpool{rank}d",
            f"torch.nn.AdaptiveAvgPool{rank}d",
            f"AdaptiveAvgPool{rank}d",
            link=BugReport(report, "message", says="Input dimension should be at least", open_on=date),
        )
        for rank, report, date in [(2, "pytorch#104698", "2023-07-06"), (3, "pytorch#104823", "2023-07-08")]
    ],
    kind="rank",
    side="high",
    argument="output_size",
    cause="output_size has four items, more than there are pooled dimensions.",
    fix="Give one size for each pooled dimension, and none for the batch or the channels.",
)
def output_size_too_long(call: Call, side: SizeFrom2) -> Misuse:
    rank = int(call()[-2])
    script = f"""
        x = torch.ones(1, {side}, {side}, {side})
        nn.{call()}({wrong([1] * 4, [1] * rank)})(x)
    """
    return Misuse(script, argument="output_size", value=4, bound=rank)


@cases(
    "stride/{}/extra-ratio",
    [Call("fractional-max-pool2d", f"{FUNCTIONAL}fractional_max_pool2d", "fractional_max_pool2d")],
    siblings=[Call("fractional-max-pool3d", f"{FUNCTIONAL}fractional_max_pool3d", "fractional_max_pool3d")],
    kind="rank",
    side="high",
    argument="output_ratio",
    cause="output_ratio has one item more than there are pooled dimensions.",
    fix="Give one ratio for each pooled dimension.",
    link=BugReport("pytorch#99148", "accepted", release="2.0"),
)
def extra_ratio(call: Call) -> Misuse:
    rank = int(call()[-2])
    script = f"""
        x = torch.ones{(1, 1) + (4,) * rank}
        F.{call()}(x, 2, output_ratio={wrong((0.5,) * (rank + 1), (0.5,) * rank)})
    """
    return Misuse(script, argument="output_ratio", value=rank + 1, bound=rank)


@cases(
    "stride/{}/channels-last-3d",
    [Call("pixel-shuffle", f"{FUNCTIONAL}pixel_shuffle", "pixel_shuffle")],
    siblings=[
        Call("pixel-unshuffle", f"{FUNCTIONAL}pixel_unshuffle", "pixel_unshuffle"),
        Call("channel-shuffle", f"{FUNCTIONAL}channel_shuffle", "channel_shuffle"),
    ],
    kind="layout",
    side="channels-last",
    cause="The input has five dimensions, and the second is last in memory.",
    is_valid=True,
    link=BugReport("pytorch#133665", "refused", says="Unsupported memory format", release="2.3", open_on="2024-10-15"),
)
def five_dimensions(call: Call) -> Misuse:
    script = f"""
        x = torch.arange(32.0).view(1, 4, 2, 2, 2).permute(0, 4, 1, 2, 3)
        actual = F.{call()}(x{wrong("", ".contiguous()")}, 2)
    """
    return Misuse(script, expected=f"F.{call()}(x.contiguous(), 2)", tolerance=0)


@case(
    "stride/max-unpool2d/output-size-at-bound",
    operation=f"{FUNCTIONAL}max_unpool2d",
    kind="size",
    side="high",
    argument="output_size",
    cause="output_size is a whole stride more than the default, and so just outside the open range that is allowed.",
    fix="Pass the size of the input of the matching pooling layer.",
    note="The message names the range without saying that its ends are excluded.",
    link=BugReport("pytorch#38640", "message", says="must be between", from_program=True, open_on="2020-05-18"),
)
def output_size_at_bound(side: SizeFrom2) -> Misuse:
    bad = 2 * side + 2
    script = f"""
        pooled, positions = F.max_pool2d(torch.ones(1, 1, {2 * side}, {2 * side}), 2, return_indices=True)
        F.max_unpool2d(pooled, positions, 2, output_size=({wrong(bad, bad - 1)}, {2 * side}))
    """
    return Misuse(script, argument="output_size", value=bad, bound=either(bad, bad - 1))
