"""The backward pass of a normalisation whose input and gradient differ in memory format."""

from errmatrix import BugReport, Call, Misuse, cases, wrong

LAST = "memory_format=torch.channels_last"


@cases(
    "stride/{}/half-channels-last-contiguous-gradient",
    [Call("batch-norm", "torch.nn.BatchNorm2d", "nn.BatchNorm2d(2)")],
    siblings=[
        Call("instance-norm", "torch.nn.InstanceNorm2d", "nn.InstanceNorm2d(2, affine=True)"),
        Call("group-norm", "torch.nn.GroupNorm", "nn.GroupNorm(1, 2)"),
    ],
    kind="layout",
    side="channels-last",
    setting="backward",
    cause="The float16 input is channels-last, its gradient is contiguous, and a channel's gradients sum past 65504.",
    is_valid=True,
    link=BugReport("pytorch#147303", "wrong-result", release="2.6.0"),
)
def half_channels_last(call: Call) -> Misuse:
    """A gradient that is the same everywhere moves no normalised value, so the input's gradient is zero."""
    script = f"""
        batch = (torch.arange(4 * 256 * 256) % 7).view(2, 2, 256, 256).half()
        batch = batch.contiguous({wrong(LAST, "")}).requires_grad_()
        {call()}(batch).backward(torch.ones(batch.shape).half())
    """
    return Misuse(script, actual="batch.grad.float()", expected="torch.zeros(batch.shape)", tolerance=0.01)


@cases(
    "stride/{}/one-pixel-channels-last-gradient",
    [Call("group-norm", "torch.nn.functional.group_norm", "F.group_norm(maps, 2)")],
    siblings=[Call("batch-norm", "torch.nn.functional.batch_norm", "F.batch_norm(maps, None, None, training=True)")],
    kind="layout",
    side="channels-last",
    setting="backward",
    cause="The maps have one pixel, so their strides fit both memory formats, and the gradient is channels-last.",
    is_valid=True,
    link=BugReport("pytorch#115940", "refused", says="Expected memory formats of X and dY are same"),
)
def one_pixel(call: Call) -> Misuse:
    script = f"""
        source = torch.arange(12.0, requires_grad=True)
        maps = source.view(1, 3, 4, 1).permute(1, 2, 0, 3)
        upstream = torch.ones(3, 4, 1, 1){wrong(f".to({LAST})", "")}
        {call()}.backward(upstream)
    """
    return Misuse(script, actual="source.grad", expected="torch.zeros(12)", tolerance=0.001)
