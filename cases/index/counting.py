"""Values that serve as positions or counts: `bincount`, `repeat_interleave`, `searchsorted` and the k-th."""

from typing import Annotated, Literal

from errmatrix import Call, Misuse, case, cases, either, wrong
from errmatrix.strategies import (
    DataType,
    Negative,
    OutOfRange,
    PastEnd,
    Shape,
    Size,
    SizeFrom2,
    bad_index,
    magnitudes,
    rank,
    tensor,
)

BINCOUNT, REPEAT, SEARCH = "torch.bincount", "torch.repeat_interleave", "torch.searchsorted"
KTH = [Call("kthvalue", "torch.kthvalue", "x.kthvalue({k}{dim})"), Call("topk", "torch.topk", "x.topk({k}{dim})")]


@case(
    "index/bincount/negative",
    operation=BINCOUNT,
    kind="index",
    side="low",
    cause="A value to count is negative.",
    fix="Filter out padding labels first.",
    mistake="index",
)
def bincount_negative(how: Negative) -> Misuse:
    bad = bad_index(how, 1)
    return Misuse(f"torch.bincount(torch.tensor([{wrong(bad, 0)}]))", argument="input", value=bad, bound="non-negative")


@case(
    "index/bincount/bins-overflow",
    operation=BINCOUNT,
    kind="index",
    cause="A value is so large that the number of bins overflows.",
    fix="Use torch.unique(return_counts=True) for sparse values.",
)
def bincount_overflow(bad: Literal[9223372036854775807, 4611686018427387904]) -> Misuse:
    return Misuse(f"torch.bincount(torch.tensor([{wrong(bad, 0)}]))", argument="input", value=bad, bound="overflow")


@case(
    "index/bincount/index-dtype",
    operation=BINCOUNT,
    kind="dtype",
    cause="The values to count are not integers.",
    fix="Convert them with .long().",
    mistake="type",
)
def bincount_dtype(dtype: Literal["float32", "bool"]) -> Misuse:
    script = f"torch.bincount(torch.zeros(1, dtype=torch.{wrong(dtype, 'int64')}))"
    return Misuse(script, argument="input", value=dtype, bound="integer")


@case(
    "index/bincount/weights-length",
    operation=BINCOUNT,
    kind="size",
    cause="There is not one weight for each value.",
    fix="Give weights the length of the input.",
)
def bincount_weights(length: Size, extra: Size) -> Misuse:
    script = f"torch.bincount({tensor((length + extra,), 'int64')}, torch.ones({wrong(length, length + extra)}))"
    return Misuse(script, argument="weights", value=length, bound=length + extra)


@case(
    "index/repeat-interleave/negative",
    operation=REPEAT,
    kind="size",
    cause="A number of repeats is negative.",
    fix="Clamp the repeats at 0.",
)
def repeats_negative(how: Negative, form: Literal["{}", "torch.tensor([{}, 2])"]) -> Misuse:
    bad = bad_index(how, 1)
    script = f"torch.zeros(2).repeat_interleave({form.format(wrong(bad, 1))})"
    return Misuse(script, argument="repeats", value=bad, bound="non-negative")


@case(
    "index/repeat-interleave/repeats-length",
    operation=REPEAT,
    kind="size",
    cause="There is not one number of repeats for each element.",
    fix="Give repeats the size of the dimension, or one number.",
)
def repeats_length(length: SizeFrom2, extra: Size) -> Misuse:
    repeats = f"torch.ones({wrong(length, length + extra)}, dtype=torch.int64)"
    script = f"torch.zeros({length + extra}).repeat_interleave({repeats})"
    return Misuse(script, argument="repeats", value=length, bound=length + extra)


@case(
    "index/repeat-interleave/output-size",
    operation=REPEAT,
    kind="size",
    cause="output_size is not the sum of the repeats.",
    fix="Pass repeats.sum(), or leave output_size out.",
)
def output_size(given: Size, extra: Size) -> Misuse:
    script = (
        f"torch.zeros(1).repeat_interleave(torch.tensor([{given + extra}]), output_size={wrong(given, given + extra)})"
    )
    return Misuse(script, argument="output_size", value=given, bound=given + extra)


@case(
    "index/repeat-interleave/sum-overflow",
    operation=REPEAT,
    kind="size",
    cause="The repeats add up to more than int64 holds.",
    fix="Find where the counts overflowed.",
)
def repeats_overflow(last: Literal[3, 2]) -> Misuse:
    huge = 2**63 - 1
    script = f"torch.repeat_interleave(torch.tensor([{wrong(f'{huge}, {huge}', '1, 1')}, {last}]))"
    return Misuse(script, argument="repeats", value=huge, bound="overflow")


@case(
    "index/searchsorted/sorter-out-of-range",
    operation=SEARCH,
    kind="index",
    side="outside",
    argument="sorter",
    cause="An index in sorter is outside the sequence.",
    fix="Use the sequence's argsort as sorter.",
    mistake="index",
)
def sorter_range(size: Size, how: OutOfRange) -> Misuse:
    bad = bad_index(how, size)
    script = f"""
        sorter = torch.full(({size},), {wrong(bad, 0)}, dtype=torch.int64)
        torch.searchsorted(torch.zeros({size}), torch.ones(1), sorter=sorter)
    """
    return Misuse(script, argument="sorter", value=bad, bound=size)


@case(
    "index/searchsorted/sorter-length",
    operation=SEARCH,
    kind="size",
    cause="sorter does not have the shape of the sequence.",
    fix="Use the sequence's argsort as sorter.",
)
def sorter_length(length: Size, extra: Size) -> Misuse:
    sorter = f"torch.arange({wrong(length, length + extra)})"
    script = f"torch.searchsorted(torch.zeros({length + extra}), torch.ones(1), sorter={sorter})"
    return Misuse(script, argument="sorter", value=length, bound=length + extra)


@case(
    "index/searchsorted/batch-shape",
    operation=SEARCH,
    kind="size",
    cause="The sequences and the values differ in their leading dimensions.",
    fix="Give both the same leading sizes, or one 1-d sequence.",
)
def search_batch(rows: Size, extra: Size) -> Misuse:
    script = f"torch.searchsorted(torch.zeros({rows}, 1), torch.ones({wrong(rows + extra, rows)}, 1))"
    return Misuse(script, argument="values value input", value=rows + extra, bound=rows)


@case(
    "index/bucketize/boundaries-rank",
    operation="torch.bucketize",
    kind="rank",
    cause="boundaries is not a vector.",
    fix="Flatten boundaries, or use searchsorted for batches.",
)
def boundaries_rank(rows: Size, columns: Size) -> Misuse:
    script = f"torch.bucketize(torch.ones(1), torch.zeros({wrong(f'{rows}, {columns}', rows * columns)}))"
    return Misuse(script, argument="boundaries", value=rank(2, (rows, columns)), bound=rank(1))


@cases(
    "index/{}/k-past-end",
    KTH,
    kind="size",
    cause="k is greater than the size of the dimension.",
    fix="Use min(k, x.size(dim)).",
    mistake="index",
)
def k_past_end(call: Call, size: Size, how: PastEnd, dtype: DataType) -> Misuse:
    bad = bad_index(how, size + 1)
    script = f"""
        x = {tensor((size,), dtype)}
        {call(k=wrong(bad, 1), dim="")}
    """
    return Misuse(script, argument="k", value=bad, bound=size)


@cases(
    "index/{}/k-negative", KTH, kind="size", cause="k is negative.", fix="Keep k in [1, x.size(dim)].", mistake="index"
)
def k_negative(call: Call, size: Size, how: Negative) -> Misuse:
    bad = bad_index(how, size)
    script = f"""
        x = torch.zeros({size})
        {call(k=wrong(bad, 1), dim="")}
    """
    return Misuse(script, argument="k", value=bad, bound=either("non-negative", size))


@cases(
    "index/{}/bad-dim",
    KTH,
    kind="dimension",
    side="outside",
    cause="dim is not a dimension of the tensor.",
    fix="Keep dim in [-x.dim(), x.dim()).",
    mistake="index",
)
def kth_dim(call: Call, shape: Shape, how: Annotated[str, magnitudes("past-end", "before-start")]) -> Misuse:
    bad = bad_index(how, len(shape))
    script = f"""
        x = {tensor(shape)}
        {call(k=1, dim=f", dim={wrong(bad, 0)}")}
    """
    return Misuse(script, argument="dim", value=bad, bound=len(shape))
