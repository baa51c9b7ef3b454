"""`expand` and `permute`, which change strides and never memory."""

from typing import Literal

from errmatrix import Call, Misuse, case, cases, either, wrong
from errmatrix.strategies import Size, SizeFrom2, rank

from .._tables import only

EXPAND = "torch.Tensor.expand"
CALLS = [
    Call("expand", EXPAND, "x.expand({sizes})"),
    Call("expand-as", "torch.Tensor.expand_as", "x.expand_as(torch.zeros({sizes}))"),
    Call("broadcast-to", "torch.broadcast_to", "x.broadcast_to([{sizes}])"),
]


@cases(
    "stride/{}/not-singleton",
    CALLS,
    kind="size",
    cause="Only a dimension of size 1 can be expanded.",
    fix="Use repeat to tile a longer dimension.",
)
def not_singleton(call: Call, size: SizeFrom2, extra: Size) -> Misuse:
    script = f"""
        x = torch.zeros({size})
        {call(sizes=wrong(size + extra, size))}
    """
    return Misuse(script, argument="size", value=size + extra, bound=size, dimension=0)


@cases(
    "stride/{}/too-few-sizes",
    only(CALLS, "expand", "expand-as"),
    kind="rank",
    cause="The new shape has fewer dimensions than the tensor.",
    fix="Give a size for each dimension, or squeeze first.",
)
def too_few_sizes(call: Call, rows: Size, columns: Size) -> Misuse:
    script = f"""
        x = torch.zeros(1, {rows}, {columns})
        {call(sizes=f"{wrong('', '1, ')}{rows}, {columns}")}
    """
    return Misuse(script, argument="size", value=rank(2), bound=rank(3))


@case(
    "stride/expand/negative-size",
    operation=EXPAND,
    kind="size",
    cause="A size is below -1.",
    fix="Use -1 to keep a size, and no other negative number.",
)
def negative_size(size: SizeFrom2, place: Literal["{}", "{}, 1"]) -> Misuse:
    script = f"torch.zeros(1).expand({place.format(wrong(-size, size))})"
    return Misuse(script, argument="size", value=-size, bound=either("non-negative", -1))


@case(
    "stride/expand/inferred-new-dim",
    operation=EXPAND,
    kind="size",
    cause="-1 stands for a new dimension, which has no size to keep.",
    fix="Spell out the size of a new dimension.",
)
def inferred_new_dim(size: Size) -> Misuse:
    return Misuse(f"torch.zeros({size}).expand({wrong(-1, 1)}, {size})", argument="size", value=-1, dimension=0)


@case(
    "stride/expand/count-overflow",
    operation=EXPAND,
    kind="buffer",
    cause="The expanded sizes multiply to more than int64 holds.",
    fix="Find where the sizes went wrong.",
)
def count_overflow(size: Literal[4294967296, 4611686018427387904]) -> Misuse:
    return Misuse(f"torch.zeros(1).expand({size}, {wrong(size, 1)})", argument="size", value=size, bound="overflow")


@case(
    "stride/permute/dims-length",
    operation="torch.permute",
    kind="rank",
    cause="There is not one entry in dims for each dimension, as when a batch dimension is forgotten.",
    fix="List every dimension once.",
)
def dims_length(height: Size, width: Size) -> Misuse:
    script = f"torch.zeros(1, 1, {height}, {width}).permute({wrong('1, 2, 0', '0, 2, 3, 1')})"
    return Misuse(script, argument="dim", value=3, bound=rank(4))


@case(
    "stride/permute/repeated-dim",
    operation="torch.permute",
    kind="dimension",
    cause="A dimension is listed twice.",
    fix="List every dimension once.",
)
def repeated_dim(again: Literal[2, -1]) -> Misuse:
    return Misuse(
        f"torch.zeros(1, 1, 1).permute(2, 0, {wrong(again, 1)})", argument="dim", value=either(again, 2), bound="unique"
    )


@cases(
    "stride/{}/input-rank",
    [
        Call("t", "torch.t", "x.t()"),
        Call("contiguous", "torch.Tensor.contiguous", "x.contiguous(memory_format=torch.channels_last)"),
    ],
    kind="rank",
    cause="The tensor does not have the number of dimensions that this reordering is defined for.",
    fix="Use permute, or add or remove the batch dimension.",
)
def input_rank(call: Call, height: Size, width: Size) -> Misuse:
    needed = 2 if call.slug == "t" else 4
    script = f"""
        x = torch.zeros({wrong("1, ", "1, " * (needed - 2))}{height}, {width})
        {call()}
    """
    return Misuse(script, argument="input", value=rank(3, (1, height, width)), bound=rank(needed))
