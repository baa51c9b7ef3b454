"""Indexing a tensor as if it were flat: `take`, `put_` and `unravel_index`."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, either, wrong
from errmatrix.strategies import BeforeStart, DataType, Negative, PastEnd, Size, bad_index, tensor

CALLS = [Call("take", "torch.take", "x.take(index)"), Call("put", "torch.Tensor.put_", "x.put_(index, x.new_ones(1))")]


def one_index(call: Call, size: int, bad: int, dtype: str) -> Misuse:
    script = f"""
        x = {tensor((size,), dtype)}
        index = torch.tensor([{wrong(bad, 0)}])
        {call()}
    """
    return Misuse(script, argument="index", value=bad, bound=size)


@cases(
    "index/{}/past-end",
    CALLS,
    kind="index",
    side="high",
    cause="An index is past the last element.",
    fix="Keep every index below x.numel().",
    mistake="index",
)
def past_end(call: Call, size: Size, how: PastEnd, dtype: DataType) -> Misuse:
    return one_index(call, size, bad_index(how, size), dtype)


@cases(
    "index/{}/before-start",
    CALLS,
    kind="index",
    side="low",
    cause="An index is beyond the first element even when counted from the end.",
    fix="Keep every index in [-x.numel(), x.numel()).",
    mistake="index",
)
def before_start(call: Call, size: Size, how: BeforeStart, dtype: DataType) -> Misuse:
    return one_index(call, size, bad_index(how, size), dtype)


@cases(
    "index/{}/index-dtype",
    CALLS,
    kind="dtype",
    cause="The index tensor is not of an integer type.",
    fix="Convert the index with .long().",
    mistake="type",
)
def index_dtype(call: Call, dtype: Literal["float32", "uint8", "bool"]) -> Misuse:
    script = f"""
        x = torch.zeros(1)
        index = torch.tensor([0], dtype=torch.{wrong(dtype, "int64")})
        {call()}
    """
    return Misuse(script, argument="index", value=dtype, bound="int64")


@cases(
    "index/{}/empty-tensor",
    CALLS,
    kind="index",
    side="empty",
    cause="The tensor is empty, so no index is valid.",
    fix="Check x.numel() before indexing.",
    mistake="index",
)
def empty_tensor(call: Call, width: Size) -> Misuse:
    script = f"""
        x = torch.zeros({wrong(0, 1)}, {width})
        index = torch.tensor([0])
        {call()}
    """
    return Misuse(script, argument="index input", bound="non-empty")


@case(
    "index/put/source-length",
    operation="torch.Tensor.put_",
    kind="size",
    cause="The source does not have one element for each index.",
    fix="Give the source as many elements as the index.",
)
def source_length(count: Size, extra: Size) -> Misuse:
    script = f"torch.zeros(1).put_({tensor((count + extra,), 'int64')}, torch.ones({wrong(count, count + extra)}))"
    return Misuse(script, argument="source src", value=count, bound=count + extra)


UNRAVEL = "torch.unravel_index"
RANGE_IS_DOCUMENTED = "The documentation requires indices in [0, prod(shape) - 1], and does not say that it checks."


@case(
    "index/unravel-index/past-end",
    operation=UNRAVEL,
    kind="index",
    side="high",
    cause="A flat index is not below the number of elements of the shape.",
    fix="Keep every index below prod(shape).",
    link=BugReport("pytorch#136736", "accepted", release="2.3.0", open_on="2024-09-26"),
    mistake="index",
    note=RANGE_IS_DOCUMENTED,
)
def unravel_past_end(rows: Size, columns: Size, how: PastEnd) -> Misuse:
    bad = bad_index(how, rows * columns)
    script = f"torch.unravel_index(torch.tensor([{wrong(bad, 0)}]), ({rows}, {columns}))"
    return Misuse(script, argument="index", value=bad, bound=either(rows * columns, (rows, columns)))


@case(
    "index/unravel-index/negative",
    operation=UNRAVEL,
    kind="index",
    side="low",
    cause="A flat index is negative.",
    fix="Keep every index in [0, prod(shape)).",
    mistake="index",
    note=RANGE_IS_DOCUMENTED,
    legitimate="Counting from the end is a fair reading of a negative index that is within the size.",
)
def unravel_negative(size: Size, how: Negative) -> Misuse:
    bad = bad_index(how, size)
    script = f"torch.unravel_index(torch.tensor([{wrong(bad, 0)}]), ({size},))"
    return Misuse(
        script, argument="index", value=bad, bound="non-negative", legitimate_if=f"result[0].item() == {size + bad}"
    )


@case(
    "index/unravel-index/empty-shape",
    operation=UNRAVEL,
    kind="size",
    cause="The shape has no elements, so no flat index is valid.",
    fix="Check for an empty shape first.",
    link="https://github.com/pytorch/pytorch/pull/191092",
)
def unravel_empty(size: Size) -> Misuse:
    script = f"torch.unravel_index(torch.tensor([0]), ({size}, {wrong(0, 1)}))"
    return Misuse(script, argument="shape", value=(size, 0), bound="non-empty")
