"""`view_as_complex` and `view_as_real`."""

from typing import Literal

from errmatrix import BugReport, Misuse, case, either, require, wrong
from errmatrix.strategies import Size, SizeFrom2, tensor

COMPLEX, REAL = "torch.view_as_complex", "torch.view_as_real"


@case(
    "stride/view-as-complex/last-size",
    operation=COMPLEX,
    kind="size",
    cause="The last dimension does not hold exactly a real and an imaginary part.",
    fix="Reshape to (..., 2).",
)
def last_size(size: Size) -> Misuse:
    require(size != 2)
    return Misuse(f"torch.view_as_complex(torch.zeros({wrong(size, 2)}))", argument="input", value=size, bound=2)


@case(
    "stride/view-as-complex/last-stride",
    operation=COMPLEX,
    kind="layout",
    cause="The real and imaginary parts are not neighbours in memory.",
    fix="Call contiguous() first.",
)
def last_stride(size: SizeFrom2) -> Misuse:
    script = f"""
        pairs = torch.zeros(2, {size}).t()
        torch.view_as_complex(pairs{wrong("", ".contiguous()")})
    """
    return Misuse(script, argument="stride", value=size, bound=either("contiguous", 1))


@case(
    "stride/view-as-complex/odd-stride",
    operation=COMPLEX,
    kind="layout",
    cause="The rows are an odd number of elements apart.",
    fix="Call contiguous() first.",
)
def odd_stride(width: SizeFrom2) -> Misuse:
    require(width % 2)
    script = f"""
        pairs = torch.zeros(2, {width})[:, :2]
        torch.view_as_complex(pairs{wrong("", ".contiguous()")})
    """
    return Misuse(script, argument="stride", value=width, bound="multiple")


@case(
    "stride/view-as-complex/odd-offset",
    operation=COMPLEX,
    kind="layout",
    cause="The slice starts at an odd element of its storage.",
    fix="Clone the slice first.",
)
def odd_offset(offset: Size) -> Misuse:
    require(offset % 2)
    script = f"""
        pair = torch.zeros({offset + 2})[{offset}:]
        torch.view_as_complex(pair{wrong("", ".clone()")})
    """
    return Misuse(script, argument="storage_offset offset", value=offset, bound="multiple")


@case(
    "stride/view-as-complex/dtype",
    operation=COMPLEX,
    kind="dtype",
    cause="The tensor is not of a floating type that has a complex twin.",
    fix="Convert it with .float().",
    mistake="type",
)
def complex_dtype(dtype: Literal["int64", "uint8"]) -> Misuse:
    script = f"torch.view_as_complex({tensor((2,), dtype)}{wrong('', '.float()')})"
    return Misuse(script, argument="input", value=dtype, bound="floating")


@case(
    "stride/view-as-real/dtype",
    operation=REAL,
    kind="dtype",
    cause="The tensor is real already.",
    fix="Check is_complex() first.",
    mistake="type",
)
def real_dtype(dtype: Literal["float32", "int64"]) -> Misuse:
    script = f"torch.view_as_real(torch.zeros(1, dtype=torch.{wrong(dtype, 'complex64')}))"
    return Misuse(script, argument="input", value=dtype, bound="complex")


@case(
    "stride/view-as-real/conjugate",
    operation=REAL,
    kind="layout",
    cause="A lazily conjugated tensor does not hold its imaginary parts with their signs.",
    fix="Call resolve_conj() first.",
    mistake="state",
)
def conjugate() -> Misuse:
    script = f"torch.view_as_real(torch.tensor([1j]).conj(){wrong('', '.resolve_conj()')})"
    return Misuse(script, argument="input", value=either("conjugated", "conjugate"))


@case(
    "stride/view-as-real/transposed-in-place-gradient",
    operation=REAL,
    kind="layout",
    side="transposed",
    setting="backward",
    cause="The real view is transposed in place and then written to, so autograd has to replay both views.",
    is_valid=True,
    link=BugReport("pytorch#49825", "wrong-result", open_on="2021-03-09"),
)
def transposed_in_place() -> Misuse:
    script = f"""
        x = torch.zeros(2, 2, dtype=torch.complex64, requires_grad=True)
        pairs = torch.view_as_real(x.clone()).{wrong("transpose_", "transpose")}(0, 1)
        pairs.add_(1)
        pairs[0, 1, 0].backward()
    """
    return Misuse(script, actual="x.grad.real.tolist()", expected=[[0.0, 0.0], [1.0, 0.0]])
