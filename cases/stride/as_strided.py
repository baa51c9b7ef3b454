"""Sizes, strides and offsets given by hand: `as_strided`, `set_`, `empty_strided` and `resize_`."""

from dataclasses import replace
from typing import Annotated, Literal

from errmatrix import BugReport, Call, Misuse, case, cases, either, wrong
from errmatrix.strategies import ITEM_SIZES, DataType, Negative, Size, SizeFrom2, bad_index, commas, magnitudes, tensor

from .._tables import only

AS_STRIDED = Call("as-strided", "torch.as_strided", "x.as_strided([{size}], [{stride}], {offset})")
IN_PLACE = Call("as-strided-inplace", "torch.Tensor.as_strided_", "x.as_strided_([{size}], [{stride}], {offset})")
COPY = Call("as-strided-copy", "torch.as_strided_copy", "torch.as_strided_copy(x, [{size}], [{stride}], {offset})")
SET = Call("set", "torch.Tensor.set_", "x.set_(x.storage(), {offset}, [{size}], [{stride}])")
VIEWS = [AS_STRIDED, IN_PLACE, COPY]
FACTORIES = [
    Call("empty-strided", "torch.empty_strided", "torch.empty_strided([{size}], [{stride}])"),
    Call(
        "new-empty-strided", "torch.Tensor.new_empty_strided", "torch.zeros(1).new_empty_strided([{size}], [{stride}])"
    ),
]
Beyond = Annotated[str, magnitudes("past-end", "far")]
# In bytes these wrap around to a far address, to 0, and to a negative number.
Overflowing = Literal[2305878193585782784, 4611686018427387904, 9223372036854775807]


def window(
    call: Call, length: int, dtype: str = "float32", *, size: object = 1, stride: object = 1, offset: object = 0
) -> str:
    code = call(size=size, stride=stride, offset=offset).replace("], 0)", "])")
    return code if call in FACTORIES else f"x = {tensor((length,), dtype)}\n{code}"


@cases(
    "stride/{}/size-past-storage",
    VIEWS,
    kind="layout",
    side="past-storage",
    argument="size",
    cause="The view has more elements than the storage holds.",
    fix="Keep offset + sum((size - 1) * stride) below the storage's length.",
)
def size_past_storage(call: Call, length: Size, how: Beyond, dtype: DataType) -> Misuse:
    bad = bad_index(how, length + 1)
    script = window(call, length, dtype, size=wrong(bad, length))
    return Misuse(script, argument="size", value=bad, bound=either(length, length * ITEM_SIZES[dtype]))


@cases(
    "stride/{}/stride-past-storage",
    only(VIEWS, "as-strided"),
    kind="layout",
    side="past-storage",
    argument="stride",
    cause="A stride steps past the end of the storage, as NumPy's strides in bytes do.",
    fix="Give strides in elements, not in bytes.",
)
def stride_past_storage(call: Call, length: SizeFrom2, how: Beyond) -> Misuse:
    bad = bad_index(how, length)
    return Misuse(
        window(call, length, size=2, stride=wrong(bad, 1)),
        argument="stride",
        value=bad,
        bound=either(length, length * 4),
    )


@cases(
    "stride/{}/offset-past-storage",
    only(VIEWS, "as-strided", "as-strided-inplace"),
    kind="layout",
    side="past-storage",
    argument="offset",
    cause="The storage offset is past the end of the storage.",
    fix="Keep the offset below the storage's length.",
)
def offset_past_storage(call: Call, length: Size, how: Beyond) -> Misuse:
    bad = bad_index(how, length)
    return Misuse(
        window(call, length, offset=wrong(bad, 0)),
        argument="storage_offset",
        value=bad,
        bound=either(length, length * 4),
    )


@cases(
    "stride/{}/negative-stride",
    [
        replace(AS_STRIDED, link=BugReport("pytorch#39224", "accepted", release="1.5.0", open_on="2020-05-29")),
        IN_PLACE,
        SET,
        *FACTORIES,
    ],
    kind="layout",
    side="reversed",
    cause="A stride is negative, which torch does not support.",
    fix="Use positive strides, and torch.flip to reverse.",
)
def negative_stride(call: Call, step: Size) -> Misuse:
    script = window(call, step * 2 + 1, size=2, stride=wrong(-step, step), offset=step)
    return Misuse(script, argument="stride", value=-step, bound="non-negative")


@cases(
    "stride/{}/negative-size",
    [AS_STRIDED, IN_PLACE, SET, *FACTORIES],
    kind="size",
    cause="A size is negative; -1 is not inferred here.",
    fix="Spell out every size.",
)
def negative_size(call: Call, length: Size, how: Negative) -> Misuse:
    bad = bad_index(how, length)
    return Misuse(window(call, length, size=wrong(bad, 1)), argument="size dimension", value=bad, bound="non-negative")


@cases(
    "stride/{}/negative-offset",
    [AS_STRIDED, SET],
    kind="layout",
    cause="The storage offset is negative.",
    fix="Count the offset from the start of the storage.",
)
def negative_offset(call: Call, length: Size, how: Negative) -> Misuse:
    bad = bad_index(how, length)
    return Misuse(
        window(call, length, offset=wrong(bad, 0)), argument="storage_offset", value=bad, bound="non-negative"
    )


@cases(
    "stride/{}/offset-overflow",
    [*VIEWS, SET],
    kind="layout",
    cause="The storage offset overflows 64 bits when it is turned into bytes.",
    fix="Keep the offset below the storage's length.",
    link="https://github.com/pytorch/pytorch/pull/147398",
)
def offset_overflow(call: Call, length: Size, bad: Overflowing) -> Misuse:
    script = window(call, length, offset=wrong(bad, 0)) + ".tolist()"
    return Misuse(script, argument="storage_offset", value=bad, bound=either("overflow", length, length * 4))


@cases(
    "stride/{}/stride-overflow",
    [AS_STRIDED, SET, *FACTORIES],
    kind="layout",
    cause="A stride overflows 64 bits when it is turned into bytes.",
    fix="Find where the stride went wrong.",
)
def stride_overflow(call: Call, bad: Overflowing) -> Misuse:
    script = window(call, 2, size=2, stride=wrong(bad, 1)) + ".fill_(1)"
    return Misuse(script, argument="stride", value=bad, bound="overflow")


@cases(
    "stride/{}/length-mismatch",
    [
        replace(
            AS_STRIDED,
            link=[
                "https://github.com/pytorch/pytorch/pull/39301",
                BugReport("pytorch#49491", "assertion", release="1.4.0"),
            ],
        ),
        IN_PLACE,
        SET,
        *FACTORIES,
    ],
    kind="size",
    cause="There is not one stride for each size.",
    fix="Give as many strides as sizes.",
)
def length_mismatch(call: Call, strides: Literal[2, 4]) -> Misuse:
    script = window(call, 1, size="1, 1, 1", stride=wrong(commas([1] * strides), "1, 1, 1"))
    return Misuse(script, argument="stride", value=strides, bound=3)


@case(
    "stride/set/size-past-storage",
    operation="torch.Tensor.set_",
    kind="layout",
    side="past-storage",
    argument="size",
    cause="The view has more elements than a storage that cannot grow holds.",
    fix="Keep the view within the storage, or copy the data into a tensor that owns its memory.",
    devices=["cpu"],
)
def set_past_storage(length: Size, extra: Size) -> Misuse:
    script = f"""
        storage = torch.from_numpy(np.zeros({length}, "float32")).storage()
        torch.zeros(0).set_(storage, 0, [{wrong(length + extra, length)}], [1])
    """
    return Misuse(script, argument="size", value=length + extra, bound=either(length, length * 4))


RESIZE = "torch.Tensor.resize_"


@case(
    "stride/resize/negative-size",
    operation=RESIZE,
    kind="size",
    cause="A size is negative; -1 is not inferred here.",
    fix="Spell out every size, or use view.",
)
def resize_negative(length: Size, how: Negative, twice: bool) -> Misuse:
    bad = bad_index(how, length)
    script = f"torch.zeros({length}).resize_({wrong(commas([bad] * (1 + twice)), length)})"
    return Misuse(script, argument="size dimension", value=bad, bound="non-negative")


@case(
    "stride/resize/size-overflow",
    operation=RESIZE,
    kind="size",
    cause="The new size overflows 64 bits when it is turned into bytes.",
    fix="Find where the size went wrong.",
)
def resize_overflow(sizes: Literal["4611686018427387904", "4294967296, 4294967296"]) -> Misuse:
    return Misuse(
        f"torch.zeros(1).resize_({wrong(sizes, 2)})",
        argument="size",
        value=int(sizes.partition(",")[0]),
        bound="overflow",
    )


@case(
    "stride/resize/borrowed-storage",
    operation=RESIZE,
    kind="alias",
    cause="The tensor shares a NumPy array's memory, which torch cannot grow.",
    fix="Clone the tensor first.",
    mistake="state",
    devices=["cpu"],
)
def resize_borrowed(length: Size, extra: Size) -> Misuse:
    script = f"""
        x = torch.from_numpy(np.zeros({length}))
        x{wrong("", ".clone()")}.resize_({length + extra})
    """
    return Misuse(script, argument="size storage", value=length + extra, bound=either(length, length * 8))


@case(
    "stride/as-strided-scatter/offset-past-storage",
    operation="torch.as_strided_scatter",
    kind="layout",
    side="past-storage",
    argument="offset",
    cause="The part to replace starts past the end of the storage.",
    fix="Keep the offset below the storage's length.",
)
def scatter_past_storage(length: Size, how: Beyond) -> Misuse:
    bad = bad_index(how, length)
    script = f"torch.zeros({length}).as_strided_scatter(torch.ones(1), [1], [1], {wrong(bad, 0)})"
    return Misuse(script, argument="storage_offset", value=bad, bound=either(length, length * 4))


@case(
    "stride/as-strided-scatter/offset-overflow",
    operation="torch.as_strided_scatter",
    kind="layout",
    cause="The storage offset overflows 64 bits when it is turned into bytes.",
    fix="Keep the offset below the storage's length.",
    link="https://github.com/pytorch/pytorch/issues/150388",
)
def scatter_overflow(length: Size, bad: Overflowing) -> Misuse:
    script = f"torch.zeros({length}).as_strided_scatter(torch.ones(1), [1], [1], {wrong(bad, 0)})"
    return Misuse(script, argument="storage_offset", value=bad, bound=either("overflow", length, length * 4))


@cases(
    "stride/{}/no-strides",
    [replace(AS_STRIDED, link=BugReport("pytorch#39281", "crash", release="1.5.0")), IN_PLACE, FACTORIES[0]],
    kind="layout",
    cause="There are sizes, and no strides at all.",
    fix="Give as many strides as sizes.",
    link="https://github.com/pytorch/pytorch/issues/39281",
)
def no_strides(call: Call, length: Size) -> Misuse:
    return Misuse(window(call, length, stride=wrong("", 1)), argument="stride", bound="same")
