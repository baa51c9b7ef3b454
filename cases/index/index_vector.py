"""Operations that take a vector of indices along one dimension: `index_select` and its writing siblings."""

from dataclasses import replace
from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, either, wrong
from errmatrix.strategies import (
    BeforeStart,
    DataType,
    Dimension,
    IndexType,
    OutOfRange,
    PastEnd,
    Shape,
    Size,
    SizeFrom2,
    bad_index,
    dimension_of,
    indices,
    rank,
    repeated,
    resized,
    tensor,
)

from .._tables import only

SELECT = Call("index-select", "torch.index_select", "x.index_select({dim}, index)")
FILL = Call("index-fill", "torch.Tensor.index_fill", "x.index_fill({dim}, index, 1)")
WITH_SOURCE = [
    Call("index-add", "torch.Tensor.index_add", "x.index_add({dim}, index, {source})"),
    Call("index-copy", "torch.Tensor.index_copy", "x.index_copy({dim}, index, {source})"),
    Call("index-reduce", "torch.Tensor.index_reduce", 'x.index_reduce({dim}, index, {source}, "amax")'),
]
ALL = [SELECT, FILL, *WITH_SOURCE]


def script(call: Call, shape: tuple[int, ...], dim: int, index: str, dtype: str = "float32", count: int = 1) -> str:
    return f"""
        x = {tensor(shape, dtype)}
        index = {index}
        {call(dim=dim, source=tensor(resized(shape, dim, count), dtype, fill="ones"))}
    """


@cases(
    "index/{}/past-end",
    ALL,
    kind="index",
    side="high",
    cause="An index is not below the size of the dimension.",
    fix="Keep every index below x.size(dim).",
    mistake="index",
    # On CUDA, more than 16 indices take another kernel.
    pins=[{"count": 17, "shape": (1, 4)}],
)
def past_end(call: Call, shape: Shape, drawn: Dimension, how: PastEnd, dtype: DataType, count: Literal[1, 2]) -> Misuse:
    dim = dimension_of(shape, drawn)
    bad = bad_index(how, shape[dim])
    source = script(call, shape, dim, indices(repeated(wrong(bad, 0), count)), dtype, count)
    return Misuse(source, argument="index", value=bad, bound=shape[dim], dimension=dim)


@cases(
    "index/{}/before-start",
    ALL,
    kind="index",
    side="low",
    cause="An index is negative, and beyond the start even when counted from the end.",
    fix="Keep every index in [0, x.size(dim)).",
    mistake="index",
)
def before_start(call: Call, shape: Shape, drawn: Dimension, how: BeforeStart, index_type: IndexType) -> Misuse:
    dim = dimension_of(shape, drawn)
    bad = bad_index(how, shape[dim], index_type)
    source = script(call, shape, dim, indices(f"[{wrong(bad, 0)}]", index_type))
    return Misuse(source, argument="index", value=bad, bound=either(shape[dim], "non-negative"), dimension=dim)


@cases(
    "index/{}/negative",
    [SELECT, *WITH_SOURCE],
    kind="index",
    side="low",
    cause="An index is negative, and this operation does not count from the end.",
    fix="Add x.size(dim) to a negative index.",
    mistake="index",
)
def negative(call: Call, size: SizeFrom2) -> Misuse:
    source = script(call, (size,), 0, indices(f"[{wrong(-2, 0)}]"))
    return Misuse(source, argument="index", value=-2, bound=either(size, "non-negative"))


@cases(
    "index/{}/index-dtype",
    ALL,
    kind="dtype",
    cause="The index tensor is not of an integer type that the operation takes.",
    fix="Convert the index with .long().",
    mistake="type",
)
def index_dtype(call: Call, size: Size, dtype: Literal["float32", "int16", "uint8", "bool"]) -> Misuse:
    source = script(call, (size,), 0, f"torch.tensor([0], dtype=torch.{wrong(dtype, 'int64')})")
    return Misuse(source, argument="index", value=dtype, bound="int64")


@cases(
    "index/{}/index-rank",
    ALL,
    kind="rank",
    cause="The index has two dimensions, where a vector is required.",
    fix="Flatten the index.",
)
def index_rank(call: Call, size: Size, count: SizeFrom2) -> Misuse:
    index = f"torch.zeros({wrong(f'{count}, 2', count * 2)}, dtype=torch.int64)"
    source = script(call, (size,), 0, index, count=count * 2)
    return Misuse(source, argument="index", value=rank(2, (count, 2)), bound=rank(1))


@cases(
    "index/{}/bad-dim",
    ALL,
    kind="dimension",
    side="outside",
    cause="dim is not a dimension of the tensor.",
    fix="Keep dim in [-x.dim(), x.dim()).",
    mistake="index",
)
def bad_dim(call: Call, shape: Shape, how: OutOfRange) -> Misuse:
    bad = bad_index(how, len(shape))
    source = f"""
        x = {tensor(shape)}
        index = torch.tensor([0])
        {call(dim=wrong(bad, 0), source="x[:1]")}
    """
    return Misuse(source, argument="dim", value=bad, bound=len(shape))


@cases(
    "index/{}/empty-dim",
    [SELECT, FILL, *only(WITH_SOURCE, "index-add", "index-copy")],
    kind="index",
    side="empty",
    cause="The indexed dimension is empty, so no index is valid.",
    fix="Check for an empty tensor before indexing it.",
    mistake="index",
)
def empty_dim(call: Call, shape: Shape, drawn: Dimension) -> Misuse:
    dim = dimension_of(shape, drawn)
    sizes = ", ".join(wrong(0, 1) if place == dim else str(size) for place, size in enumerate(shape))
    source = f"""
        x = torch.zeros({sizes})
        index = torch.tensor([0])
        {call(dim=dim, source=tensor(resized(shape, dim, 1), fill="ones"))}
    """
    return Misuse(source, argument="index", bound=either("non-empty", "size 0"), dimension=dim)


@cases(
    "index/{}/source-length",
    WITH_SOURCE,
    kind="size",
    cause="The source does not have one slice for each index.",
    fix="Make source.size(dim) equal to the number of indices.",
)
def source_length(call: Call, count: Size, extra: Size, longer: bool) -> Misuse:
    wanted, given = (count, count + extra) if longer else (count + extra, count)
    source = f"""
        x = torch.zeros(1)
        index = {tensor((wanted,), "int64")}
        {call(dim=0, source=f"torch.ones({wrong(given, wanted)})")}
    """
    return Misuse(source, argument="source", value=given, bound=wanted)


@cases(
    "index/{}/source-shape",
    WITH_SOURCE,
    kind="size",
    cause="The source differs from the tensor in a dimension that is not indexed.",
    fix="Give the source the tensor's size in every other dimension.",
)
def source_shape(call: Call, width: SizeFrom2, extra: Size, wider: bool) -> Misuse:
    wanted, given = (width, width + extra) if wider else (width + extra, width)
    source = f"""
        x = torch.zeros(1, {wanted})
        index = torch.tensor([0])
        {call(dim=0, source=f"torch.ones(1, {wrong(given, wanted)})")}
    """
    return Misuse(source, argument="source", value=given, bound=wanted)


@cases(
    "index/{}/source-dtype",
    only(WITH_SOURCE, "index-add", "index-copy"),
    kind="dtype",
    cause="The source has another dtype than the tensor.",
    fix="Convert the source with .to(x.dtype).",
    mistake="type",
)
def source_dtype(call: Call, dtype: Literal["float64", "int64"]) -> Misuse:
    source = f"""
        x = torch.zeros(1)
        index = torch.tensor([0])
        {call(dim=0, source=f"torch.ones(1, dtype=torch.{wrong(dtype, 'float32')})")}
    """
    return Misuse(source, argument="source", value=dtype, bound="float32")


@case(
    "index/index-select/scalar-many",
    operation="torch.index_select",
    kind="size",
    cause="A 0-d tensor is given several indices, though its result can hold only one value.",
    fix="Give the tensor a dimension with .view(1).",
    link="https://github.com/pytorch/pytorch/issues/90998",
    # Enough values to overrun the allocation of a 0-d result.
    pins=[{"count": 37}],
)
def scalar_many(count: SizeFrom2, dtype: DataType) -> Misuse:
    source = f"""
        x = {tensor((), dtype)}
        {wrong("x", "x.view(1)")}.index_select(0, {tensor((count,), "int64")})
    """
    return Misuse(source, argument="index", value=count, bound=either(1, "scalar"))


@cases(
    "index/{}/scalar-past-end",
    only(ALL, "index-select", "index-fill", "index-add", "index-copy"),
    kind="index",
    side="high",
    argument="index",
    setting="scalar",
    cause="A 0-d tensor is indexed at anything but 0.",
    fix="Index a 0-d tensor with 0 only.",
    mistake="index",
)
def scalar_past_end(call: Call, how: PastEnd, dtype: DataType) -> Misuse:
    bad = bad_index(how, 1)
    source = f"""
        x = {tensor((), dtype)}
        index = torch.tensor([{wrong(bad, 0)}])
        {call(dim=0, source=tensor((), dtype, fill="ones"))}
    """
    return Misuse(source, argument="index", value=bad, bound=either(1, "0-d"))


@cases(
    "index/{}/scalar-source-rank",
    [replace(WITH_SOURCE[0], link=BugReport("pytorch#114864", "crash")), *WITH_SOURCE[1:]],
    kind="rank",
    cause="The tensor is 0-d, and the source has several dimensions.",
    fix="Give the source as many dimensions as the tensor.",
    link="https://github.com/pytorch/pytorch/issues/114864",
)
def scalar_source_rank(call: Call, width: Size) -> Misuse:
    source = f"""
        x = torch.zeros(())
        index = torch.tensor([0])
        {call(dim=0, source=f"torch.ones({wrong(f'1, 1, {width}', '()')})")}
    """
    return Misuse(source, argument="source", value=rank(3, (1, 1, width)), bound=rank(0, ()))
