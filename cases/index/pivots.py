"""The pivots of an LU factorisation, which are row numbers counted from 1."""

from errmatrix import Misuse, case, wrong
from errmatrix.strategies import Size, SizeFrom2


@case(
    "index/lu-unpack/pivot-past-end",
    operation="torch.lu_unpack",
    kind="index",
    side="high",
    argument="pivots",
    cause="A pivot is greater than the number of rows.",
    fix="Pass the pivots that lu_factor returned for this matrix.",
    mistake="index",
    link="https://github.com/pytorch/pytorch/issues/121078",
)
def pivot_past_end(size: SizeFrom2, excess: Size) -> Misuse:
    script = f"""
        pivots = torch.full(({size},), {wrong(size + excess, size)}, dtype=torch.int32)
        torch.lu_unpack(torch.eye({size}), pivots)
    """
    return Misuse(script, argument="LU_pivots pivots", value=size + excess, bound=size)


@case(
    "index/ldl-solve/pivot-zero",
    operation="torch.linalg.ldl_solve",
    kind="index",
    cause="A pivot is 0, and rows are counted from 1.",
    fix="Pass the pivots that ldl_factor_ex gave for this matrix.",
    mistake="index",
    note="The documentation asks for the pivots that ldl_factor_ex gave, and does not say that they are checked.",
    alone=True,
)
def pivot_zero() -> Misuse:
    script = f"""
        pivots = torch.tensor([{wrong(0, 1)}, 2], dtype=torch.int32)
        torch.linalg.ldl_solve(torch.eye(2), pivots, torch.ones(2, 1))
    """
    return Misuse(script, argument="pivots", value=0, bound="positive")
