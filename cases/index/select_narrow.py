"""Parts of one dimension: `select`, `narrow`, `tensor_split` and the `*_scatter` family."""

from typing import Annotated

from errmatrix import Call, Misuse, case, cases, wrong
from errmatrix.strategies import (
    Dimension,
    Negative,
    OutOfRange,
    PastEnd,
    Shape,
    Size,
    SizeFrom2,
    bad_index,
    dimension_of,
    magnitudes,
    tensor,
)

# slice_scatter is always given its step: torch 1.13 reads the default from uninitialised memory.
SELECTS = [
    Call("select", "torch.select", "x.select({dim}, {index})"),
    Call("select-scatter", "torch.select_scatter", "x.select_scatter(x.sum({valid}), {dim}, {index})"),
]
NARROWS = [
    Call("narrow", "torch.narrow", "x.narrow({dim}, {start}, {length})"),
    Call("narrow-copy", "torch.narrow_copy", "x.narrow_copy({dim}, {start}, {length})"),
]


@cases(
    "index/{}/out-of-range",
    SELECTS,
    kind="index",
    side="outside",
    cause="The index is outside the dimension.",
    fix="Keep the index in [-size, size).",
    mistake="index",
)
def select_out_of_range(call: Call, shape: Shape, drawn: Dimension, how: OutOfRange) -> Misuse:
    dim = dimension_of(shape, drawn)
    bad = bad_index(how, shape[dim])
    script = f"""
        x = {tensor(shape)}
        {call(dim=dim, valid=dim, index=wrong(bad, 0))}
    """
    return Misuse(script, argument="index", value=bad, bound=shape[dim], dimension=dim)


@cases(
    "index/{}/bad-dim",
    [*SELECTS, *NARROWS, Call("slice-scatter", "torch.slice_scatter", "x.slice_scatter(x + 1, {dim}, step=1)")],
    kind="dimension",
    side="outside",
    cause="dim is not a dimension of the tensor.",
    fix="Keep dim in [-x.dim(), x.dim()).",
    mistake="index",
)
def bad_dim(call: Call, shape: Shape, how: OutOfRange) -> Misuse:
    bad = bad_index(how, len(shape))
    script = f"""
        x = {tensor(shape)}
        {call(dim=wrong(bad, 0), valid=0, index=0, start=0, length=1)}
    """
    return Misuse(script, argument="dim", value=bad, bound=len(shape))


@cases(
    "index/{}/scalar",
    [SELECTS[0], NARROWS[0]],
    kind="rank",
    side="low",
    cause="The tensor is 0-d, and has no dimension to take a part of.",
    fix="Give it a dimension with .view(1).",
    mistake="index",
)
def scalar(call: Call) -> Misuse:
    script = f"""
        x = torch.zeros({wrong("()", 1)})
        {call(dim=0, index=0, start=0, length=1)}
    """
    return Misuse(script, argument="input", value="0-d")


def narrow(call: Call, size: int, start: object, length: object) -> str:
    return f"""
        x = torch.zeros({size})
        {call(dim=0, start=start, length=length)}
    """


@cases(
    "index/{}/start-out-of-range",
    NARROWS,
    kind="index",
    side="outside",
    argument="start",
    cause="start is outside the dimension.",
    fix="Keep start in [-size, size].",
    mistake="index",
)
def narrow_start(call: Call, size: Size, how: OutOfRange) -> Misuse:
    bad = bad_index(how, size + 1)
    return Misuse(narrow(call, size, wrong(bad, 0), 1), argument="start", value=bad, bound=size)


@cases(
    "index/{}/length-past-end",
    NARROWS,
    kind="index",
    side="high",
    argument="lengths",
    cause="start + length is past the end of the dimension.",
    fix="Keep length at or below size - start.",
    mistake="index",
)
def narrow_length(call: Call, size: SizeFrom2, how: PastEnd) -> Misuse:
    bad = bad_index(how, size)
    return Misuse(narrow(call, size, 1, wrong(bad, 1)), argument="length", value=bad, bound=size)


@cases(
    "index/{}/length-negative",
    NARROWS,
    kind="size",
    cause="length is negative.",
    fix="Give the number of elements to keep, which is 0 or more.",
)
def narrow_negative(call: Call, size: Size, how: Negative) -> Misuse:
    bad = bad_index(how, size)
    return Misuse(narrow(call, size, 0, wrong(bad, 1)), argument="length", value=bad, bound="non-negative")


@cases(
    "index/{}/src-shape",
    [
        Call("select-scatter", "torch.select_scatter", "torch.zeros(1, {size}).select_scatter(src, 0, 0)"),
        Call("slice-scatter", "torch.slice_scatter", "torch.zeros({size}).slice_scatter(src, step=1)"),
        Call("diagonal-scatter", "torch.diagonal_scatter", "torch.zeros({size}, {size}).diagonal_scatter(src)"),
        Call(
            "as-strided-scatter",
            "torch.as_strided_scatter",
            "torch.zeros({size}).as_strided_scatter(src, ({size},), (1,))",
        ),
    ],
    kind="size",
    cause="src does not have the shape of the part that it replaces.",
    fix="Give src exactly the shape of that part.",
)
def src_shape(call: Call, size: Size, extra: Size) -> Misuse:
    script = f"""
        src = torch.ones({wrong(size + extra, size)})
        {call(size=size)}
    """
    return Misuse(script, argument="src", value=size + extra, bound=size)


@case(
    "index/slice-scatter/step-not-positive",
    operation="torch.slice_scatter",
    kind="size",
    cause="step is zero or negative.",
    fix="Use a step of 1 or more.",
)
def slice_scatter_step(step: Size, zero: bool) -> Misuse:
    bad = 0 if zero else -step
    return Misuse(
        f"torch.zeros(1).slice_scatter(torch.ones(1), step={wrong(bad, 1)})",
        argument="step",
        value=bad,
        bound="positive",
    )


@case(
    "index/tensor-split/sections-not-positive",
    operation="torch.tensor_split",
    kind="size",
    cause="The number of sections is zero or negative.",
    fix="Ask for at least one section.",
)
def sections(count: Size, zero: bool) -> Misuse:
    bad = 0 if zero else -count
    return Misuse(f"torch.zeros(1).tensor_split({wrong(bad, 1)})", argument="sections", value=bad, bound="positive")


@case(
    "index/tensor-split/index-dtype",
    operation="torch.tensor_split",
    kind="dtype",
    cause="The tensor of split points is not int64.",
    fix="Convert it with .long().",
    mistake="type",
    devices=["cpu"],
)
def split_dtype(size: Size) -> Misuse:
    script = f"torch.zeros({size}).tensor_split(torch.tensor([{wrong(1.0, 1)}]))"
    return Misuse(script, argument="index", value="float32", bound="int64")


@case(
    "index/split/sizes-sum",
    operation="torch.split",
    kind="size",
    cause="The split sizes do not add up to the size of the dimension.",
    fix="Make the sizes add up to x.size(dim).",
)
def split_sizes(size: Size, how: Annotated[str, magnitudes("past-end", "max")]) -> Misuse:
    bad = bad_index(how, size + 1)
    script = f"torch.zeros({size}).split([{wrong(bad, size)}])"
    return Misuse(script, argument="split_sizes", value=bad, bound=size, dimension=0)
