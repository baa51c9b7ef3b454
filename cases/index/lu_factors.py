"""An LU factorisation whose pivots are missing."""

from errmatrix import BugReport, Call, Misuse, cases, wrong


@cases(
    "index/{}/no-pivots",
    [Call("lu-unpack", "torch.lu_unpack", "torch.lu_unpack(factors, pivots)")],
    siblings=[
        Call("linalg-lu-solve", "torch.linalg.lu_solve", "torch.linalg.lu_solve(factors, pivots, torch.ones(2, 1))"),
        Call("ldl-solve", "torch.linalg.ldl_solve", "torch.linalg.ldl_solve(factors, pivots, torch.ones(2, 1))"),
    ],
    kind="size",
    side="empty",
    argument="pivots",
    cause="There are no pivots, and the matrix needs one for each row.",
    fix="Pass the pivots that the factorisation returned for this matrix.",
    note="The documentation asks for the pivots of a factorisation, and does not say that they are checked.",
    alone=True,
    link=BugReport("pytorch#121584", "crash", open_on="2024-03-11"),
)
def no_pivots(call: Call) -> Misuse:
    script = f"""
        factors = torch.eye(2)
        pivots = torch.tensor({wrong([], [1, 2])}, dtype=torch.int32)
        {call()}
    """
    return Misuse(script, argument="LU_pivots pivots", value="empty", bound=2)
