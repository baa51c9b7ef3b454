"""Batch, group and instance normalization."""

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import SizeFrom2


@cases(
    "stride/{}/one-value-per-channel",
    [Call("nn-instancenorm2d", "torch.nn.InstanceNorm2d", "nn.InstanceNorm2d(3)")],
    kind="size",
    side="low",
    cause="Each channel of each sample has one value, so normalizing it gives zero whatever it was.",
    fix="Normalize before the image has shrunk to one pixel.",
    link=BugReport("pytorch#45687", "accepted"),
)
def one_value(call: Call, batch: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.ones({batch}, 3, 1, {wrong(1, 2)})
        {call()}(x)
    """
    return Misuse(script, argument="input", value=(batch, 3, 1, 1), bound=1)


@case(
    "stride/nn-groupnorm/one-value-per-group",
    operation="torch.nn.GroupNorm",
    kind="size",
    side="low",
    cause="Each group of the only sample has one value, so normalizing it gives zero whatever it was.",
    fix="Use fewer groups than channels.",
    link=BugReport("pytorch#19250", "accepted", release="1.0"),
)
def one_value_per_group(channels: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.arange({channels}.0).view(1, {channels}, 1)
        nn.GroupNorm({wrong(channels, 1)}, {channels})(x)
    """
    return Misuse(script, argument="input num_groups", value=channels, bound=1)


@case(
    "stride/batch-norm/running-mean-sliced",
    operation="torch.nn.functional.batch_norm",
    kind="layout",
    side="sliced",
    argument="running_mean",
    cause="The running mean is a column of a larger tensor, and training updates it in place.",
    is_valid=True,
    pins=[{}],
    link=BugReport("pytorch#33867", "wrong-result", device="cuda", open_on="2020-03-02"),
)
def sliced_running_mean() -> Misuse:
    script = f"""
        x = torch.arange(8.0).view(2, 2, 2)
        mean = torch.zeros(2, {wrong(2, 1)})[:, 0]
        F.batch_norm(x, mean, torch.ones(2), torch.ones(2), torch.zeros(2), training=True, momentum=1.0)
    """
    return Misuse(script, actual="mean", expected="torch.tensor([2.5, 4.5])", tolerance=1e-4)
