"""`max_unpool`, which scatters to positions that pooling recorded."""

from errmatrix import Call, Misuse, case, cases, either, wrong
from errmatrix.strategies import FloatType, Negative, PastEnd, Size, bad_index, tensor

from .._tables import only

RANKS = {f"max-unpool{rank}d": rank for rank in (1, 2, 3)}
CALLS = [
    Call(slug, f"torch.nn.functional.max_unpool{rank}d", f"F.max_unpool{rank}d(x, positions, {{kernel}})")
    for slug, rank in RANKS.items()
]


def unpool(call: Call, kernel: int, how: str, dtype: str) -> Misuse:
    rank = RANKS[call.slug]
    bad = bad_index(how, kernel**rank)
    script = f"""
        x = {tensor((1,) * (rank + 2), dtype, fill="ones")}
        positions = torch.tensor([{wrong(bad, 0)}]).view(x.shape)
        {call(kernel=kernel)}
    """
    return Misuse(script, argument="index", value=bad, bound=either(kernel**rank, (kernel,) * rank))


@cases(
    "index/{}/past-end",
    CALLS,
    kind="index",
    side="high",
    cause="A position lies outside the output, which is smaller than the pooled input was.",
    fix="Pass the pooled input's size as output_size.",
    mistake="index",
)
def past_end(call: Call, kernel: Size, how: PastEnd, dtype: FloatType) -> Misuse:
    return unpool(call, kernel, how, dtype)


@cases(
    "index/{}/negative",
    only(CALLS, "max-unpool2d", "max-unpool3d"),
    kind="index",
    side="low",
    cause="A position is negative.",
    fix="Use the indices that max_pool returned, unchanged.",
    mistake="index",
)
def negative(call: Call, kernel: Size, how: Negative) -> Misuse:
    return unpool(call, kernel, how, "float32")


@case(
    "index/max-unpool2d/index-shape",
    operation="torch.nn.functional.max_unpool2d",
    kind="size",
    cause="The positions do not have the shape of the input.",
    fix="Use the indices of the matching pooling layer.",
)
def index_shape(width: Size, extra: Size) -> Misuse:
    script = f"""
        positions = torch.zeros(1, 1, 1, {wrong(width, width + extra)}, dtype=torch.int64)
        F.max_unpool2d(torch.ones(1, 1, 1, {width + extra}), positions, 1)
    """
    return Misuse(script, argument="index", value=width, bound=width + extra)


@cases(
    "index/{}/backward-past-end",
    [
        Call("max-pool2d", "torch.nn.functional.max_pool2d", "F.max_pool2d(x, 1, return_indices=True)"),
        Call("adaptive-max-pool2d", "torch.nn.functional.adaptive_max_pool2d", "F.adaptive_max_pool2d(x, 1, True)"),
    ],
    kind="index",
    side="high",
    setting="backward",
    cause="The positions that pooling returned were overwritten, and the backward pass writes at them.",
    fix="Clone the positions before changing them.",
    mistake="index",
    note="Writing through .data, or through a shared NumPy array, bypasses autograd's own check for changed inputs.",
)
def backward_past_end(call: Call, width: Size, how: PastEnd) -> Misuse:
    bad = bad_index(how, width)
    script = f"""
        x = torch.zeros(1, 1, 1, {width}, requires_grad=True)
        pooled, positions = {call()}
        positions.data.fill_({wrong(bad, 0)})
        pooled.sum().backward()
    """
    return Misuse(script, argument="index", value=bad, bound=width)


@case(
    "index/max-unpool2d/output-size-negative",
    operation="torch.nn.functional.max_unpool2d",
    kind="size",
    cause="The padding is so large that the size of the output is negative.",
    fix="Use the kernel size, stride and padding of the matching pooling layer.",
)
def output_negative(padding: Size) -> Misuse:
    script = f"""
        x = torch.zeros(1, 1, 1, 1)
        F.max_unpool2d(x, x.long(), 1, padding={wrong(padding, 0)})
    """
    return Misuse(script, argument="padding output_size", value=either(padding, 1 - 2 * padding), bound="non-negative")
