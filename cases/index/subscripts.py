"""Reading and writing with square brackets, and `index_put`."""

from dataclasses import replace
from typing import Annotated, Literal

from errmatrix import BugReport, Call, Misuse, case, cases, either, wrong
from errmatrix.strategies import (
    BeforeStart,
    DataType,
    Dimension,
    OutOfRange,
    PastEnd,
    Shape,
    Size,
    SizeFrom2,
    bad_index,
    dimension_of,
    rank,
    shapes,
    tensor,
)

GETITEM, SETITEM = "torch.Tensor.__getitem__", "torch.Tensor.__setitem__"
GET, SET = Call("getitem", GETITEM, "x[{key}]"), Call("setitem", SETITEM, "x[{key}] = 1")
WRONG_DIMENSION = "https://github.com/pytorch/pytorch/issues/38202"
BY_KIND = [
    Call("getitem-int", GETITEM, "x[{before}{index}]", use="int"),
    Call("getitem-list", GETITEM, "x[{before}[{index}]]", use="list"),
    Call("getitem-tensor", GETITEM, "x[{before}torch.tensor([{index}])]", use="tensor"),
    Call("setitem-int", SETITEM, "x[{before}{index}] = 1", use="int"),
    Call("setitem-list", SETITEM, "x[{before}[{index}]] = 1", use="list"),
    Call("setitem-tensor", SETITEM, "x[{before}torch.tensor([{index}])] = 1", use="tensor"),
]
PUTS = [
    Call("index-put", "torch.Tensor.index_put", "x.index_put((index,), {values})"),
    Call("index-put-accumulate", "torch.Tensor.index_put", "x.index_put((index,), {values}, accumulate=True)"),
]


def subscript(call: Call, shape: tuple[int, ...], dim: int, how: str, dtype: str = "float32") -> Misuse:
    bad = bad_index(how, shape[dim])
    script = f"""
        x = {tensor(shape, dtype)}
        {call(before=":, " * dim, index=wrong(bad, 0))}
    """
    return Misuse(script, argument="index", value=bad, bound=shape[dim], dimension=dim)


@cases(
    "index/{}/past-end",
    BY_KIND,
    kind="index",
    side="high",
    cause="An index in square brackets is not below the size of its dimension.",
    fix="Keep the index below the size; the last element is at size - 1.",
    mistake="index",
)
def past_end(call: Call, shape: Shape, how: PastEnd, dtype: DataType) -> Misuse:
    return subscript(call, shape, 0, how, dtype)


@cases(
    "index/{}/before-start",
    [BY_KIND[0], BY_KIND[2], BY_KIND[5]],
    kind="index",
    side="low",
    cause="A negative index in square brackets counts back beyond the start.",
    fix="Keep the index in [-size, size).",
    mistake="index",
)
def before_start(call: Call, shape: Shape, how: BeforeStart) -> Misuse:
    return subscript(call, shape, 0, how)


@cases(
    "index/{}/later-dim-past-end",
    [
        BY_KIND[0],
        replace(
            BY_KIND[2],
            link=BugReport(
                "pytorch#38202", "message", says="out of bounds for dimension 0", release="1.5", open_on="2020-05-10"
            ),
        ),
        BY_KIND[5],
    ],
    kind="index",
    side="high",
    setting="later-dim",
    cause="An index that follows slices, as in x[:, :, i], is past the end of its own dimension.",
    fix="Compare the index with the size of the dimension that it stands in, whichever the message names.",
    mistake="index",
    link=WRONG_DIMENSION,
)
def later_dim(call: Call, shape: Annotated[tuple[int, ...], shapes(3, 3)], how: PastEnd) -> Misuse:
    return subscript(call, shape, 2, how)


@case(
    "index/getitem-int/after-int-past-end",
    operation=GETITEM,
    kind="index",
    side="high",
    setting="after-int",
    cause="The second of two integer indices is past the end.",
    fix="Keep each index below the size of its own dimension.",
    mistake="index",
)
def after_int(columns: Size, rows: Size, how: PastEnd, second: Literal["{}", "[{}]"]) -> Misuse:
    bad = bad_index(how, columns)
    script = f"torch.zeros({rows}, {columns})[0, {second.format(wrong(bad, 0))}]"
    return Misuse(script, argument="index", value=bad, bound=columns, dimension=1)


@case(
    "index/getitem-int/past-int64",
    operation=GETITEM,
    kind="index",
    cause="An index does not fit in 64 bits.",
    fix="Find where the index overflowed.",
    mistake="index",
)
def past_int64(size: Size, negative: bool) -> Misuse:
    bad = -(2**63) - 1 if negative else 2**63
    return Misuse(f"torch.zeros({size})[{wrong(bad, 0)}]", argument="index", value=bad, bound=either(size, "overflow"))


@cases(
    "index/{}/too-many",
    [GET, SET],
    kind="rank",
    cause="There are more indices than the tensor has dimensions.",
    fix="Use at most x.dim() indices.",
    mistake="index",
)
def too_many(call: Call, shape: Annotated[tuple[int, ...], shapes(2, 3)], key: Literal["0", ":", "[0]"]) -> Misuse:
    script = f"""
        x = {tensor(shape)}
        {call(key=", ".join([key] * len(shape)) + wrong(f", {key}, {key}", ""))}
    """
    return Misuse(script, argument="index", value=len(shape) + 2, bound=rank(len(shape)))


@cases(
    "index/{}/scalar",
    [GET, SET],
    kind="rank",
    side="low",
    cause="A 0-d tensor is indexed, as in loss[0].",
    fix="Use .item() to read it, and x[...] to write it.",
    mistake="index",
)
def scalar(call: Call, key: Literal["0", ":", "[0]"]) -> Misuse:
    script = f"""
        x = torch.zeros(())
        {call(key=wrong(key, "..."))}
    """
    return Misuse(script, argument="index", bound=rank(0))


@cases(
    "index/{}/empty-dim",
    [GET, SET],
    kind="index",
    side="empty",
    cause="The indexed dimension is empty, so no index is valid.",
    fix="Check for an empty tensor before indexing it.",
    mistake="index",
)
def empty_dim(call: Call, key: Literal["0", "torch.tensor([0])"], width: Size) -> Misuse:
    script = f"""
        x = torch.zeros({wrong(0, 1)}, {width})
        {call(key=key)}
    """
    return Misuse(script, argument="index", bound=either("non-empty", "size 0"), dimension=0)


@cases(
    "index/{}/index-dtype",
    [GET, SET],
    kind="dtype",
    cause="The index is neither an integer nor a mask.",
    fix="Convert it with int() or .long().",
    mistake="type",
)
def index_dtype(call: Call, key: Literal["torch.tensor([0.0])", "0.0", "torch.tensor(0.0)"]) -> Misuse:
    script = f"""
        x = torch.zeros(1)
        {call(key=wrong(key, key.replace(".0", "")))}
    """
    return Misuse(script, argument="index", value=either("float32", "floating"), bound="integer")


@cases(
    "index/{}/mask-shape",
    [GET, SET],
    kind="size",
    cause="A boolean mask does not have the size of the dimension that it indexes.",
    fix="Build the mask from the tensor that it indexes.",
    mistake="index",
)
def mask_shape(call: Call, shape: Shape, drawn: Dimension, extra: Size) -> Misuse:
    dim = dimension_of(shape, drawn)
    script = f"""
        x = {tensor(shape)}
        mask = torch.ones({wrong(shape[dim] + extra, shape[dim])}, dtype=torch.bool)
        {call(key=":, " * dim + "mask")}
    """
    return Misuse(script, argument="mask", value=shape[dim] + extra, bound=shape[dim], dimension=dim)


@cases(
    "index/{}/index-broadcast",
    [GET, SET],
    kind="size",
    cause="Two index tensors have lengths that do not broadcast.",
    fix="Give them equal lengths, or use rows[:, None] for every combination.",
    mistake="index",
)
def index_broadcast(call: Call, count: SizeFrom2, extra: Size) -> Misuse:
    script = f"""
        x = torch.zeros(1, 1)
        rows = {tensor((count,), "int64")}
        columns = {tensor((count + extra,), "int64")}
        {call(key=wrong("rows", "rows[:, None]") + ", columns")}
    """
    return Misuse(script, argument="index indexing", value=count + extra, bound=count)


@case(
    "index/setitem/value-shape",
    operation=SETITEM,
    kind="size",
    cause="The assigned values do not broadcast to the selected elements.",
    fix="Assign as many values as the index selects, or one.",
)
def value_shape(count: SizeFrom2, extra: Size, key: Literal[":", "x == 0", "x.long()"]) -> Misuse:
    script = f"""
        x = torch.zeros({count})
        x[{key}] = torch.ones({wrong(count + extra, count)})
    """
    return Misuse(script, argument="value source", value=count + extra, bound=count)


@case(
    "index/setitem/value-dtype",
    operation=SETITEM,
    kind="dtype",
    cause="Values of another dtype are assigned through an index tensor or a mask.",
    fix="Convert the values with .to(x.dtype).",
    mistake="type",
    legitimate="Assignment to a slice converts, so converting here too is right.",
)
def value_dtype(dtype: Literal["float64", "int64"], key: Literal["[0, 1]", "x == 0"]) -> Misuse:
    script = f"""
        x = torch.zeros(2)
        x[{key}] = torch.ones(2, dtype=torch.{wrong(dtype, "float32")})
    """
    return Misuse(script, argument="value source", value=dtype, bound="float32", legitimate_if="x.tolist() == [1, 1]")


@case(
    "index/slice/step-not-positive",
    operation=GETITEM,
    kind="size",
    cause="A slice has a step of zero or less; torch has no negative strides.",
    fix="Use torch.flip to reverse a dimension.",
)
def slice_step(size: Size, step: Size, zero: bool) -> Misuse:
    bad = 0 if zero else -step
    return Misuse(f"torch.zeros({size})[::{wrong(bad, 1)}]", argument="step", value=bad, bound="positive")


@case(
    "index/slice/step-overflow",
    operation=GETITEM,
    kind="size",
    cause="A slice's step is so large that the size or the stride of the result overflows.",
    fix="Keep the step at or below the size of the dimension.",
    legitimate="As in Python, any step past the end selects the first element.",
)
def slice_overflow(size: SizeFrom2, step: Literal[9223372036854775807, 4611686018427387904]) -> Misuse:
    script = f"torch.zeros({size})[::{wrong(step, size)}]"
    return Misuse(
        script,
        argument="step",
        value=step,
        bound="overflow",
        legitimate_if="result.shape == (1,) and result.item() == 0",
    )


@cases(
    "index/{}/out-of-range",
    PUTS,
    kind="index",
    side="outside",
    cause="An index is outside the dimension.",
    fix="Keep every index in [-size, size).",
    mistake="index",
)
def put_out_of_range(call: Call, size: Size, how: OutOfRange, dtype: DataType) -> Misuse:
    bad = bad_index(how, size)
    script = f"""
        x = {tensor((size,), dtype)}
        index = torch.tensor([{wrong(bad, 0)}])
        {call(values="x.new_ones(1)")}
    """
    return Misuse(script, argument="index", value=bad, bound=size, dimension=0)


@cases(
    "index/{}/value-shape",
    PUTS,
    kind="size",
    cause="The values do not broadcast to the selected elements.",
    fix="Give as many values as there are indices, or one.",
)
def put_value_shape(call: Call, count: SizeFrom2, extra: Size) -> Misuse:
    script = f"""
        x = torch.zeros(1)
        index = {tensor((count + extra,), "int64")}
        {call(values=f"torch.ones({wrong(count, count + extra)})")}
    """
    return Misuse(script, argument="value", value=count, bound=count + extra)
