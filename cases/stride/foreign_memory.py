"""Tensors over memory from elsewhere: NumPy arrays, DLPack and buffers."""

from dataclasses import replace
from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, either, require, wrong
from errmatrix.strategies import ITEM_SIZES, OutOfRange, PastEnd, Size, SizeFrom2, bad_index

FROM_NUMPY = Call("from-numpy", "torch.from_numpy", "torch.from_numpy({array})")
FROM_DLPACK = Call("from-dlpack", "torch.from_dlpack", "torch.from_dlpack({array})")
COPYING = [
    Call("as-tensor", "torch.as_tensor", "torch.as_tensor({array})"),
    Call("tensor", "torch.tensor", "torch.tensor({array})"),
]
FROMBUFFER = "torch.frombuffer"


def imported(call: Call, source: str, fix: str = ".copy()") -> str:
    return f"""
        array = {source}
        {call(array="array" + wrong("", fix))}
    """


@cases(
    "stride/{}/negative-stride",
    [
        replace(FROM_NUMPY, link="https://github.com/pytorch/pytorch/pull/33254"),
        replace(FROM_DLPACK, link=BugReport("pytorch#188023", "crash", release="2.12", from_program=True)),
        *COPYING,
    ],
    kind="layout",
    side="reversed",
    cause="The array is reversed, as image[..., ::-1] is, and torch has no negative strides.",
    fix="Pass array.copy().",
    devices=["cpu"],
)
def negative_stride(call: Call, size: SizeFrom2, step: Size) -> Misuse:
    script = imported(call, f"np.arange({size * step}.0)[::{-step}]")
    return Misuse(script, argument="array ndarray stride", value=either(-step * 8, -step), bound="non-negative")


@case(
    "stride/from-numpy/reversed-singleton",
    operation="torch.from_numpy",
    kind="layout",
    side="reversed",
    setting="singleton",
    cause="A reversed axis of size 1 keeps its negative stride, even through ascontiguousarray.",
    fix="Pass array.copy().",
    devices=["cpu"],
    legitimate="The stride of an axis of size 1 is never used.",
)
def reversed_singleton(size: Size) -> Misuse:
    script = imported(FROM_NUMPY, f"np.ascontiguousarray(np.zeros(({size}, 1))[:, ::-1])")
    return Misuse(
        script,
        argument="array ndarray stride",
        value=either(-8, -1),
        bound="non-negative",
        legitimate_if="result.tolist() == array.tolist()",
    )


@cases(
    "stride/{}/misaligned-stride",
    [FROM_NUMPY, FROM_DLPACK],
    kind="layout",
    cause="The array is a field of a record, and its stride is not a multiple of its element size.",
    fix="Pass array.copy().",
    devices=["cpu"],
)
def misaligned_stride(call: Call, padding: Size) -> Misuse:
    require(padding % 4)
    script = imported(call, f'np.zeros(2, [("value", "f4"), ("tag", "S{padding}")])["value"]')
    return Misuse(script, argument="array ndarray stride", value=4 + padding, bound=either("multiple", 4))


@cases(
    "stride/{}/byte-order",
    [FROM_NUMPY, FROM_DLPACK],
    kind="dtype",
    cause="The array's bytes are in the other order than this machine's, as in FITS and netCDF files.",
    fix='Convert it with array.astype(array.dtype.newbyteorder("=")).',
    devices=["cpu"],
)
def byte_order(call: Call, code: Literal["f4", "i2"]) -> Misuse:
    script = imported(call, f'np.ones(1, ">{code}")', f'.astype("={code}")')
    return Misuse(script, argument="array ndarray", value=either(f">{code}", "big-endian"), bound="native")


@case(
    "stride/from-numpy/dtype",
    operation="torch.from_numpy",
    kind="dtype",
    cause="The array's dtype has no twin in this release of torch.",
    fix="Convert it with astype.",
    mistake="type",
    devices=["cpu"],
    legitimate="Later releases have unsigned dtypes.",
)
def numpy_dtype(dtype: Literal["object", "uint16"]) -> Misuse:
    script = imported(FROM_NUMPY, f'np.ones(1, "{dtype}")', '.astype("int64")')
    return Misuse(
        script,
        argument="array ndarray",
        value=either(dtype, f"{dtype}_"),
        bound="int64",
        legitimate_if="result.tolist() == [1]",
    )


@case(
    "stride/from-dlpack/consumed-capsule",
    operation="torch.from_dlpack",
    kind="buffer",
    cause="A DLPack capsule is used a second time.",
    fix="Export a new capsule for each consumer.",
    mistake="state",
)
def consumed_capsule() -> Misuse:
    script = f"""
        from torch.utils.dlpack import from_dlpack, to_dlpack
        capsule = to_dlpack(torch.zeros(1))
        from_dlpack(capsule)
        from_dlpack({wrong("capsule", "to_dlpack(torch.zeros(1))")})
    """
    return Misuse(script, argument="capsule ext_tensor", bound="once")


def frombuffer(length: object, dtype: str = "uint8", options: str = "") -> str:
    return f"torch.frombuffer(bytearray({length}), dtype=torch.{dtype}{options})"


@case(
    "stride/frombuffer/short",
    operation=FROMBUFFER,
    kind="buffer",
    cause="The buffer holds fewer than count elements.",
    fix="Keep offset + count * element size within the buffer.",
    devices=["cpu"],
)
def short(length: Size, how: PastEnd, dtype: Literal["uint8", "float32"]) -> Misuse:
    bad, step = bad_index(how, length + 1), ITEM_SIZES[dtype]
    script = frombuffer(length * step, dtype, f", count={wrong(bad, length)}")
    return Misuse(script, argument="count", value=either(bad, bad * step), bound=either(length, length * step))


@case(
    "stride/frombuffer/count-overflow",
    operation=FROMBUFFER,
    kind="buffer",
    cause="count overflows 64 bits when it is turned into bytes.",
    fix="Keep count within the buffer.",
    devices=["cpu"],
    note="The documentation requires a buffer that holds count elements, and does not say that it checks.",
)
def count_overflow(length: Size) -> Misuse:
    bad = 2**62 + 1
    script = frombuffer(length * 4, "float32", f", count={wrong(bad, length)}")
    return Misuse(script, argument="count", value=bad, bound=either("overflow", length, length * 4))


@case(
    "stride/frombuffer/offset-out-of-range",
    operation=FROMBUFFER,
    kind="buffer",
    cause="offset is outside the buffer.",
    fix="Keep offset in [0, len(buffer)).",
    mistake="index",
    devices=["cpu"],
)
def offset_out_of_range(length: Size, how: OutOfRange) -> Misuse:
    bad = bad_index(how, length)
    return Misuse(frombuffer(length, options=f", offset={wrong(bad, 0)}"), argument="offset", value=bad, bound=length)


@case(
    "stride/frombuffer/length-not-multiple",
    operation=FROMBUFFER,
    kind="buffer",
    cause="The buffer does not hold a whole number of elements.",
    fix="Pass count, or trim the buffer.",
    devices=["cpu"],
)
def not_multiple(length: Size, dtype: Literal["float32", "int16"]) -> Misuse:
    step = ITEM_SIZES[dtype]
    require(length % step)
    return Misuse(frombuffer(wrong(length, length * step), dtype), argument="buffer", value=length, bound=step)


@case(
    "stride/frombuffer/misaligned",
    operation=FROMBUFFER,
    kind="layout",
    cause="offset is not a multiple of the element size, so the elements are not aligned in memory.",
    fix="Copy the bytes from that offset into a buffer of their own.",
    devices=["cpu"],
    legitimate="The documentation asks for no alignment, and processors that allow it read the right values.",
)
def misaligned(offset: Size) -> Misuse:
    require(offset % 4)
    script = frombuffer(offset + 4, "float32", f", count=1, offset={wrong(offset, 0)}")
    return Misuse(
        script, argument="offset", value=offset, bound=either("multiple", 4), legitimate_if="result.tolist() == [0]"
    )


@case(
    "stride/frombuffer/empty",
    operation=FROMBUFFER,
    kind="buffer",
    cause="The buffer is empty.",
    fix="Use torch.empty(0) for no data.",
    devices=["cpu"],
    legitimate="An empty tensor is right for an empty buffer.",
)
def empty() -> Misuse:
    return Misuse(frombuffer(wrong(0, 1)), argument="buffer", bound="non-empty", legitimate_if="result.shape == (0,)")
