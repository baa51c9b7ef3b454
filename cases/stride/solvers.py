"""Linear systems and factorisations, on batches and shapes that they have misread."""

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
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


@cases(
    "stride/{}/singular",
    [
        Call("linalg-ldl-factor", "torch.linalg.ldl_factor", "torch.linalg.ldl_factor(matrix)"),
        Call(
            "linalg-ldl-factor-ex",
            "torch.linalg.ldl_factor_ex",
            "torch.linalg.ldl_factor_ex(matrix, check_errors=True)",
        ),
    ],
    cause="The matrix is singular, so its factorisation has a pivot of zero.",
    fix="Call ldl_factor_ex without check_errors, and read its info.",
    mistake="data",
    link=[
        BugReport("pytorch#83624", "assertion", release="1.12"),
        BugReport("pytorch#121683", "assertion", release="2.1"),
    ],
)
def singular(call: Call, size: SizeFrom2) -> Misuse:
    script = f"""
        matrix = torch.{wrong("zeros", "eye")}({size}, {size})
        {call()}
    """
    return Misuse(script, argument="A input")


@case(
    "stride/orgqr/tau-every-other",
    operation="torch.orgqr",
    kind="layout",
    side="sliced",
    argument="tau",
    cause="The scales of the reflectors are every other element of a longer vector.",
    is_valid=True,
)
def stepped_scales() -> Misuse:
    script = f"""
        reflectors = torch.tensor([[1.0, 0.0], [0.5, 1.0]])
        tau = torch.tensor([1.6, 0.0, 2.0, 0.0])[::2]{wrong("", ".contiguous()")}
        actual = torch.orgqr(reflectors, tau)
    """
    return Misuse(script, expected="torch.tensor([[-0.6, 0.8], [-0.8, -0.6]])", tolerance=1e-5)
