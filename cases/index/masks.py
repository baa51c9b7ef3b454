"""`masked_select`, `masked_fill` and `masked_scatter`."""

from typing import Literal

from errmatrix import Call, Misuse, case, cases, wrong
from errmatrix.strategies import Size, SizeFrom2, rank

CALLS = [
    Call("masked-select", "torch.masked_select", "x.masked_select(mask)"),
    Call("masked-fill", "torch.Tensor.masked_fill", "x.masked_fill(mask, 1)"),
    Call("masked-scatter", "torch.Tensor.masked_scatter", "x.masked_scatter(mask, x + 1)"),
]


@cases(
    "index/{}/mask-shape",
    CALLS,
    kind="size",
    cause="The mask does not broadcast to the tensor.",
    fix="Give the mask the tensor's size, or 1, in each dimension.",
)
def mask_shape(call: Call, size: SizeFrom2, extra: Size) -> Misuse:
    script = f"""
        x = torch.zeros({size})
        mask = torch.ones({wrong(size + extra, size)}, dtype=torch.bool)
        {call()}
    """
    return Misuse(script, argument="mask", value=size + extra, bound=size, dimension=0)


@cases(
    "index/{}/mask-dtype",
    CALLS,
    kind="dtype",
    cause="The mask is not boolean.",
    fix="Convert the mask with .bool().",
    mistake="type",
)
def mask_dtype(call: Call, dtype: Literal["float32", "int64"]) -> Misuse:
    script = f"""
        x = torch.zeros(1)
        mask = torch.ones(1, dtype=torch.{wrong(dtype, "bool")})
        {call()}
    """
    return Misuse(script, argument="mask", value=dtype, bound="bool")


@case(
    "index/masked-scatter/source-too-short",
    operation="torch.Tensor.masked_scatter",
    kind="size",
    cause="The source has fewer elements than the mask selects.",
    fix="Give the source at least mask.sum() elements.",
)
def source_too_short(length: Size, extra: Size) -> Misuse:
    script = f"""
        x = torch.zeros({length + extra})
        x.masked_scatter(x == 0, torch.ones({wrong(length, length + extra)}))
    """
    return Misuse(script, argument="source src", value=length, bound=length + extra)


@case(
    "index/masked-fill/value-rank",
    operation="torch.Tensor.masked_fill",
    kind="rank",
    cause="The fill value is a tensor with dimensions.",
    fix="Use torch.where or masked_scatter for one value for each element.",
)
def value_rank(rows: SizeFrom2, columns: Size) -> Misuse:
    script = f"""
        x = torch.zeros({rows}, {columns})
        x.masked_fill(x == 0, {wrong("x", "x[0, 0]")})
    """
    return Misuse(script, argument="value", value=rank(2, (rows, columns)), bound=rank(0))
