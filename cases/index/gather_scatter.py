"""Operations whose index has the rank of the tensor: `gather`, the scatters and `take_along_dim`."""

from dataclasses import replace
from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, either, wrong
from errmatrix.strategies import (
    BeforeStart,
    DataType,
    Dimension,
    Negative,
    OutOfRange,
    PastEnd,
    Shape,
    Size,
    SizeFrom2,
    bad_index,
    dimension_of,
    rank,
    tensor,
)

from .._tables import only

GATHER = Call("gather", "torch.gather", "x.gather({dim}, index)", argument="index")
ALONG = Call("take-along-dim", "torch.take_along_dim", "torch.take_along_dim(x, index, {dim})", argument="index")
SCATTERS = [
    Call("scatter", "torch.Tensor.scatter", "x.scatter({dim}, index, {src})", argument="index"),
    Call("scatter-add", "torch.Tensor.scatter_add", "x.scatter_add({dim}, index, {src})", argument="index"),
    Call(
        "scatter-reduce",
        "torch.Tensor.scatter_reduce",
        'x.scatter_reduce({dim}, index, {src}, "amax")',
        argument="index",
    ),
]
SCATTER_VALUE = Call("scatter-value", "torch.Tensor.scatter", "x.scatter({dim}, index, 1)", argument="index")
ALL = [GATHER, ALONG, *SCATTERS]
WRAPS_AROUND = "https://github.com/pytorch/pytorch/issues/196106"


def one_index(call: Call, shape: tuple[int, ...], dim: int, bad: int, dtype: str) -> str:
    return f"""
        x = {tensor(shape, dtype)}
        index = torch.tensor({"[" * len(shape)}{wrong(bad, 0)}{"]" * len(shape)})
        {call(dim=dim, src="x + 1")}
    """


@cases(
    "index/{}/past-end",
    [
        GATHER,
        replace(ALONG, link=BugReport("pytorch#196106", "accepted", open_on="2026-09-05")),
        *SCATTERS,
        SCATTER_VALUE,
    ],
    kind="index",
    side="high",
    cause="An index is not below the size of the dimension.",
    fix="Keep every index below x.size(dim).",
    mistake="index",
)
def past_end(call: Call, shape: Shape, drawn: Dimension, how: PastEnd, dtype: DataType) -> Misuse:
    dim = dimension_of(shape, drawn)
    bad = bad_index(how, shape[dim])
    return Misuse(one_index(call, shape, dim, bad, dtype), value=bad, bound=shape[dim], dimension=dim)


@cases(
    "index/{}/expanded-past-end",
    [GATHER, *only(SCATTERS, "scatter-add", "scatter-reduce")],
    kind="index",
    side="high",
    setting="expanded",
    cause="A row index that was expanded over the columns, as graph networks do, is past the end.",
    fix="Keep every index below x.size(0).",
    mistake="index",
)
def expanded_past_end(call: Call, rows: Size, how: PastEnd, width: Literal[4, 16]) -> Misuse:
    """Expanded indices take a fast path: from 16 columns on the CPU, and for rows of 16 bytes on CUDA."""
    bad = bad_index(how, rows)
    script = f"""
        x = torch.zeros({rows}, {width})
        index = torch.tensor([[{wrong(bad, 0)}]]).expand(1, {width})
        {call(dim=0, src="x + 1")}
    """
    return Misuse(script, value=bad, bound=rows, dimension=0)


@cases(
    "index/{}/negative",
    [GATHER, *SCATTERS],
    kind="index",
    side="low",
    cause="An index is negative, and this operation does not count from the end.",
    fix="Mask padding values such as -100. To count from the end, add x.size(dim) to the index.",
    mistake="index",
)
def negative(call: Call, shape: Shape, drawn: Dimension, how: Negative) -> Misuse:
    dim = dimension_of(shape, drawn)
    bad = bad_index(how, shape[dim])
    return Misuse(
        one_index(call, shape, dim, bad, "float32"), value=bad, bound=either(shape[dim], "non-negative"), dimension=dim
    )


@cases(
    "index/{}/before-start",
    [ALONG],
    kind="index",
    side="low",
    cause="An index is beyond the start even when counted from the end.",
    fix="Keep every index in [0, x.size(dim)).",
    mistake="index",
    link=WRAPS_AROUND,
)
def before_start(call: Call, size: Size, how: BeforeStart) -> Misuse:
    bad = bad_index(how, size)
    return Misuse(one_index(call, (size,), 0, bad, "float32"), value=bad, bound=size, dimension=0)


@cases(
    "index/{}/index-dtype",
    ALL,
    kind="dtype",
    cause="The index tensor is not of an integer type that the operation takes.",
    fix="Convert the index with .long().",
    mistake="type",
)
def index_dtype(call: Call, size: Size, dtype: Literal["float32", "int16", "uint8", "bool"]) -> Misuse:
    script = f"""
        x = torch.zeros({size})
        index = torch.tensor([0], dtype=torch.{wrong(dtype, "int64")})
        {call(dim=0, src="x + 1")}
    """
    return Misuse(script, value=dtype, bound="int64")


@cases(
    "index/{}/int32-index",
    [
        replace(GATHER, link="https://github.com/pytorch/pytorch/issues/37996"),
        ALONG,
        *only(SCATTERS, "scatter", "scatter-add"),
    ],
    kind="dtype",
    cause="The index is int32, and this release takes only int64.",
    fix="Convert the index with .long().",
    mistake="type",
    legitimate="Later releases take int32 indices; the result must equal that for int64.",
)
def int32_index(call: Call, size: SizeFrom2) -> Misuse:
    code = call(dim=0, src="x + 1")
    script = f"""
        x = torch.arange({size}.0)
        index = torch.tensor([1], dtype=torch.{wrong("int32", "int64")})
        {code}
    """
    same = f"torch.equal(result, {code.replace('index', 'index.long()')})"
    return Misuse(script, value="int32", bound="int64", legitimate_if=same)


@cases(
    "index/{}/index-rank",
    ALL,
    kind="rank",
    cause="The index has fewer dimensions than the tensor.",
    fix="Give the index as many dimensions as the tensor, with unsqueeze.",
)
def index_rank(call: Call, rows: Size, columns: Size, depth: Size) -> Misuse:
    script = f"""
        x = torch.zeros({rows}, {columns}, {depth})
        index = torch.tensor({wrong("[[0]]", "[[[0]]]")})
        {call(dim=0, src="x + 1")}
    """
    return Misuse(script, value=rank(2, (1, 1)), bound=rank(3, (rows, columns, depth)))


@cases(
    "index/{}/index-too-wide",
    ALL,
    kind="size",
    cause="The index is larger than the tensor in a dimension that is not indexed.",
    fix="Keep the index within the tensor's size in every other dimension.",
)
def index_too_wide(call: Call, width: SizeFrom2, extra: Size) -> Misuse:
    script = f"""
        x = torch.zeros(1, {width})
        index = torch.zeros(1, {wrong(width + extra, width)}, dtype=torch.int64)
        {call(dim=0, src="index.float()")}
    """
    return Misuse(script, value=width + extra, bound=width)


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
    script = f"""
        x = {tensor(shape)}
        index = x.long()
        {call(dim=wrong(bad, 0), src="x + 1")}
    """
    return Misuse(script, argument="dim", value=bad, bound=len(shape))


@cases(
    "index/{}/empty-dim",
    only(ALL, "gather", "take-along-dim", "scatter"),
    kind="index",
    side="empty",
    cause="The indexed dimension is empty, so no index is valid.",
    fix="Check for an empty tensor before indexing it.",
    mistake="index",
)
def empty_dim(call: Call, dtype: DataType) -> Misuse:
    script = f"""
        x = {tensor((wrong(0, 1),), dtype)}
        index = torch.tensor([0])
        {call(dim=0, src=tensor((1,), dtype, fill="ones"))}
    """
    return Misuse(script, bound=either("non-empty", "size 0"), dimension=0)


@cases(
    "index/{}/src-too-short",
    SCATTERS,
    kind="size",
    cause="src has fewer elements than the index asks for.",
    fix="Make src at least as large as the index in every dimension.",
)
def src_too_short(call: Call, length: Size, extra: Size) -> Misuse:
    script = f"""
        x = torch.zeros(1)
        index = {tensor((length + extra,), "int64")}
        {call(dim=0, src=f"torch.ones({wrong(length, length + extra)})")}
    """
    return Misuse(script, argument="src", value=length, bound=length + extra)


@cases(
    "index/{}/src-dtype",
    only(SCATTERS, "scatter", "scatter-add"),
    kind="dtype",
    cause="src has another dtype than the tensor.",
    fix="Convert src with .to(x.dtype).",
    mistake="type",
)
def src_dtype(call: Call, dtype: Literal["float64", "int64"]) -> Misuse:
    script = f"""
        x = torch.zeros(1)
        index = torch.tensor([0])
        {call(dim=0, src=f"torch.ones(1, dtype=torch.{wrong(dtype, 'float32')})")}
    """
    return Misuse(script, argument="src", value=dtype, bound="float32")


@case(
    "index/take-along-dim/flat-past-end",
    operation="torch.take_along_dim",
    kind="index",
    side="high",
    setting="flat",
    cause="With no dim the tensor counts as flat, and an index is past its last element.",
    fix="Keep every index below x.numel().",
    mistake="index",
)
def flat_past_end(size: Size, how: PastEnd) -> Misuse:
    bad = bad_index(how, size)
    script = f"torch.take_along_dim(torch.zeros({size}), torch.tensor([{wrong(bad, 0)}]))"
    return Misuse(script, argument="index", value=bad, bound=size)
