"""The pivots of an LU factorisation, which are row numbers counted from 1."""

from errmatrix import Misuse, case, wrong
from errmatrix.strategies import Size, SizeFrom2


@case(
    "index/lu-unpack/pivot-past-end",
    operation="torch.lu_unpack",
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
