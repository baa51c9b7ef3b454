"""`masked_select`, `masked_fill` and `masked_scatter`."""

from dataclasses import replace
from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import Size, SizeFrom2, rank

CALLS = [
    Call("masked-select", "torch.masked_select", "x.masked_select(mask)"),
    Call("masked-fill", "torch.Tensor.masked_fill", "x.masked_fill(mask, 1)"),
    Call("masked-scatter", "torch.Tensor.masked_scatter", "x.masked_scatter(mask, x + 1)"),
]
FLOAT_MASK_REPORTS = {
    "masked-fill": [BugReport("pytorch#85063", "accepted", release="1.13"), BugReport("pytorch#89320", "accepted")],
    "masked-scatter": [BugReport("pytorch#94634", "accepted", release="2.0")],
}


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
    [replace(call, link=FLOAT_MASK_REPORTS.get(call.slug)) for call in CALLS],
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


@case(
    "index/masked-select/out-is-a-column",
    operation="torch.masked_select",
    kind="layout",
    side="sliced",
    argument="out",
    cause="out= is one column of a matrix.",
    is_valid=True,
    link=BugReport("pytorch#31895", "wrong-result", release="1.3"),
)
def out_is_a_column(rows: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.arange(1.0, {rows + 1})
        table = torch.zeros({wrong(f"{rows}, 2)", f"2, {rows}).t()")}
        torch.masked_select(x, x > 0, out=table[:, 1])
    """
    return Misuse(script, actual="table[:, 1].tolist()", expected="x.tolist()")


@case(
    "index/masked-scatter/broadcast-mask-outnumbers-source",
    operation="torch.Tensor.masked_scatter",
    kind="size",
    side="low",
    argument="source",
    setting="broadcast-mask",
    cause="The source suffices for the mask as it is given, but not once the mask is broadcast over the rows.",
    fix="Give the source one element for each place that the broadcast mask selects.",
    devices=["cuda"],
    pins=[{}],
    alone=True,
    link=BugReport("pytorch#95607", "accepted", release="1.13", device="cuda"),
)
def broadcast_mask_outnumbers_source() -> Misuse:
    script = f"""
        x = torch.zeros(5, 3)
        mask = torch.tensor([[True, True, False]])
        x.masked_scatter(mask, torch.ones({wrong(5, 10)}))
    """
    return Misuse(script, argument="source src", value=5, bound=10)


@case(
    "index/masked-scatter/into-transposed",
    operation="torch.Tensor.masked_scatter_",
    kind="layout",
    side="transposed",
    cause="The destination is transposed, and is to be filled in the order of its indices.",
    is_valid=True,
)
def into_transposed(rows: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.zeros(2, {rows}, dtype=torch.int64).t(){wrong("", ".contiguous()")}
        x.masked_scatter_(x == 0, torch.arange({2 * rows}))
    """
    return Misuse(script, actual="x.flatten().tolist()", expected=f"list(range({2 * rows}))")
