"""Linear systems and factorisations, on batches and shapes that they have misread."""

from errmatrix import BugReport, Call, Misuse, cases, wrong
from errmatrix.strategies import SizeFrom2


@cases(
    "stride/{}/backward-one-by-one",
    [Call("linalg-solve", "torch.linalg.solve", "torch.linalg.solve(matrices, vectors)")],
    siblings=[Call("linalg-solve-ex", "torch.linalg.solve_ex", "torch.linalg.solve_ex(matrices, vectors).result")],
    kind="size",
    setting="backward",
    cause="The gradient is taken of a batch of 1 by 1 systems, each with a vector on the right.",
    is_valid=True,
    link=BugReport("pytorch#89761", "refused", says="returned an invalid gradient", release="1.13"),
)
def backward_one_by_one(call: Call, batch: SizeFrom2) -> Misuse:
    script = f"""
        size = {wrong(1, 2)}
        matrices = torch.eye(size).repeat({batch}, 1, 1).requires_grad_()
        vectors = torch.ones({batch}, size)
        {call()}.sum().backward()
    """
    return Misuse(script, actual="matrices.grad", expected="-torch.ones_like(matrices)", tolerance=1e-6)
