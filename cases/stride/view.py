"""`view`, which may not copy, on memory that it cannot describe."""

from math import prod
from typing import Annotated, Literal

from errmatrix import Call, Misuse, case, cases, either, require, wrong
from errmatrix.strategies import (
    ITEM_SIZES,
    AnyShape,
    DataType,
    Layout,
    Size,
    SizeFrom2,
    WideShape,
    commas,
    shapes,
    strided,
    tensor,
)

from .._tables import only

VIEW = "torch.Tensor.view"
LINK = "https://github.com/pytorch/pytorch/issues/136327"
RESHAPE = "Use reshape, or contiguous().view; both copy when they must."
RESHAPES = [
    Call("view", VIEW, "x.view({sizes})"),
    Call("reshape", "torch.reshape", "x.reshape({sizes})"),
    Call("unflatten", "torch.unflatten", "x.unflatten(0, [{sizes}])"),
]


def flatten(source: str, shape: tuple[int, ...]) -> Misuse:
    script = f"""
        x = {source}
        x.{wrong("view", "reshape")}(-1)
    """
    return Misuse(script, argument="size", value=shape, bound="contiguous")


@case(
    "stride/view/after-slice",
    operation=VIEW,
    kind="layout",
    side="sliced",
    cause="A slice leaves gaps in memory, which view cannot flatten.",
    fix=RESHAPE,
    link=LINK,
)
def after_slice(shape: WideShape, layout: Literal["sliced", "stepped"], dtype: DataType) -> Misuse:
    return flatten(strided(shape, layout, dtype), shape)


@case(
    "stride/view/after-transpose",
    operation=VIEW,
    kind="layout",
    side="transposed",
    cause="After a transpose the elements are not in memory order.",
    fix=RESHAPE,
)
def after_transpose(shape: WideShape, dtype: DataType) -> Misuse:
    return flatten(strided(shape, "transposed", dtype), shape)


@case(
    "stride/view/after-permute",
    operation=VIEW,
    kind="layout",
    side="permuted",
    cause="After a permute the elements are not in memory order.",
    fix=RESHAPE,
)
def after_permute(shape: Annotated[tuple[int, ...], shapes(3, 3, 2)]) -> Misuse:
    return flatten(f"{tensor(shape)}.permute(2, 0, 1)", (shape[2], shape[0], shape[1]))


@case(
    "stride/view/after-expand",
    operation=VIEW,
    kind="layout",
    side="expanded",
    cause="An expanded dimension has stride 0, and cannot be merged with another.",
    fix=RESHAPE,
)
def after_expand(shape: WideShape) -> Misuse:
    return flatten(strided(shape, "expanded"), shape)


@case(
    "stride/view/channels-last",
    operation=VIEW,
    kind="layout",
    side="channels-last",
    cause="A channels_last tensor is stored in another order than its shape says.",
    fix=RESHAPE,
)
def channels_last(channels: SizeFrom2, width: SizeFrom2) -> Misuse:
    shape = (1, channels, 1, width)
    return flatten(f"{tensor(shape)}.contiguous(memory_format=torch.channels_last)", shape)


@case(
    "stride/view/equal-shapes-one-parent",
    operation=VIEW,
    kind="layout",
    side="sliced",
    setting="one-parent",
    cause="Two tensors of equal shape come from one 5-d parent, and only one has strides that allow the view.",
    fix=RESHAPE,
    link=LINK,
)
def equal_shapes(batch: SizeFrom2, heads: Size, width: Size) -> Misuse:
    script = f"""
        parent = torch.zeros({batch}, {batch}, {heads}, 1, {width})
        first, second = parent[0], parent[:, 0]
        assert first.shape == second.shape
        first.view(-1)
        second{wrong("", ".contiguous()")}.view(-1)
    """
    require(heads * width > 1)
    return Misuse(script, argument="size", value=(batch, heads, 1, width), bound="contiguous")


@case(
    "stride/view-as/non-contiguous",
    operation="torch.Tensor.view_as",
    kind="layout",
    side="scattered",
    cause="The tensor's strides do not allow the other tensor's shape.",
    fix="Use reshape_as.",
)
def view_as(shape: WideShape, layout: Layout) -> Misuse:
    script = f"""
        x = {strided(shape, layout)}
        x.{wrong("view_as", "reshape_as")}(torch.zeros({prod(shape)}))
    """
    return Misuse(script, argument="other size", value=shape, bound="contiguous")


@cases(
    "stride/{}/wrong-count",
    [*RESHAPES, Call("view-as", "torch.Tensor.view_as", "x.view_as(torch.zeros({sizes}))")],
    kind="size",
    side="mismatch",
    cause="The new shape does not have as many elements as the tensor.",
    fix="Make the sizes multiply to x.numel(), or let -1 stand for one of them.",
)
def wrong_count(call: Call, size: Size, extra: Size) -> Misuse:
    script = f"""
        x = torch.zeros({size})
        {call(sizes=wrong(size + extra, size))}
    """
    return Misuse(script, argument="size", value=size + extra, bound=size)


@cases(
    "stride/{}/not-divisible",
    RESHAPES,
    kind="size",
    side="indivisible",
    cause="The sizes beside -1 do not divide the number of elements.",
    fix="Work the feature size out from the tensor's real shape.",
)
def not_divisible(call: Call, size: Size, width: SizeFrom2) -> Misuse:
    require(size % width)
    script = f"""
        x = torch.zeros({size})
        {call(sizes=f"-1, {wrong(width, size)}")}
    """
    return Misuse(script, argument="size", value=width, bound=size)


@cases(
    "stride/{}/two-inferred",
    only(RESHAPES, "view", "reshape"),
    kind="size",
    cause="More than one size is -1.",
    fix="Spell out all sizes but one.",
)
def two_inferred(call: Call, shape: AnyShape) -> Misuse:
    script = f"""
        x = {tensor(shape)}
        {call(sizes=f"-1, {wrong(-1, 1)}")}
    """
    return Misuse(script, argument="size", value=either((-1, -1), -1), bound="one")


@cases(
    "stride/{}/negative-size",
    RESHAPES,
    kind="size",
    cause="A size is below -1.",
    fix="Use -1 to infer a size, and no other negative number.",
)
def negative_size(call: Call, size: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.zeros({size})
        {call(sizes=wrong(-size, -1))}
    """
    return Misuse(script, argument="size", value=-size, bound=either("non-negative", -1))


@cases(
    "stride/{}/empty-inferred",
    only(RESHAPES, "view", "reshape"),
    kind="size",
    side="empty",
    setting="inferred",
    cause="An empty batch is reshaped with -1 beside a 0, which any size would satisfy.",
    fix="Find what left the batch empty. If that is expected, use flatten(1), or spell the size out.",
)
def empty_inferred(call: Call, width: Size) -> Misuse:
    script = f"""
        x = torch.zeros(0, {width})
        {call(sizes=f"0, {wrong(-1, width)}")}
    """
    return Misuse(script, argument="size", value=(0, -1), bound=either("ambiguous", "empty"))


@cases(
    "stride/{}/count-overflow",
    only(RESHAPES, "view", "reshape"),
    kind="buffer",
    cause="The new sizes multiply to the number of elements only after overflowing 64 bits.",
    fix="Find where the sizes went wrong.",
)
def count_overflow(call: Call, count: Literal[4, 0]) -> Misuse:
    sizes = (4, 2**62 + count // 4)
    script = f"""
        x = torch.zeros({count})
        {call(sizes=wrong(commas(sizes), f"4, {count // 4}"))}
    """
    return Misuse(script, argument="size", value=sizes, bound=either("overflow", count))


Wider = Literal["float32", "int16", "float64"]


@case(
    "stride/view-dtype/size-not-multiple",
    operation=VIEW,
    kind="size",
    cause="The last dimension does not hold a whole number of elements of the new dtype.",
    fix="Pad or trim the last dimension to a multiple of the element size.",
)
def dtype_size(length: Size, dtype: Wider) -> Misuse:
    step = ITEM_SIZES[dtype]
    require(length % step)
    script = f"torch.zeros({wrong(length, length * step)}, dtype=torch.uint8).view(torch.{dtype})"
    return Misuse(script, argument="size dtype", value=length, bound=step)


@case(
    "stride/view-dtype/misaligned",
    operation=VIEW,
    kind="layout",
    cause="The slice starts at an offset that is not a multiple of the new element size.",
    fix="Clone the slice first.",
)
def dtype_offset(offset: Size, dtype: Wider) -> Misuse:
    step = ITEM_SIZES[dtype]
    require(offset % step)
    script = f"""
        raw = {tensor((offset + step,), "uint8")}[{offset}:]
        raw{wrong("", ".clone()")}.view(torch.{dtype})
    """
    return Misuse(script, argument="storage_offset offset", value=offset, bound=step)


@case(
    "stride/view-dtype/last-stride",
    operation=VIEW,
    kind="layout",
    cause="The last dimension is not contiguous, so its bytes cannot be regrouped.",
    fix="Call contiguous() first.",
)
def dtype_stride(step: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.zeros({step * 2})[::{step}]
        x{wrong("", ".contiguous()")}.view(torch.uint8)
    """
    return Misuse(script, argument="stride", value=step, bound=either("contiguous", 1))


@case(
    "stride/view-dtype/scalar",
    operation=VIEW,
    kind="rank",
    side="low",
    cause="A 0-d tensor has no last dimension to resize for a dtype of another size.",
    fix="Give it a dimension with .view(1).",
)
def dtype_scalar(dtype: Literal["uint8", "int16"]) -> Misuse:
    return Misuse(
        f"torch.zeros({wrong('()', 1)}).view(torch.{dtype})",
        argument="input dtype",
        value=either("0-d", 0),
        bound="dim",
    )
