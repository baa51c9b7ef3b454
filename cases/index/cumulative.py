"""Running sums, products and extremes along a dimension."""

from errmatrix import BugReport, Call, Misuse, cases, wrong
from errmatrix.strategies import Size


@cases(
    "index/{}/backward-over-nothing",
    [
        Call(
            "cumsum",
            "torch.cumsum",
            "x.cumsum(1)",
            link=BugReport("pytorch#31515", "refused", says="exceeds dimension size", release="1.3"),
        ),
        Call(
            "cumprod",
            "torch.cumprod",
            "x.cumprod(1)",
            link=BugReport("pytorch#31782", "refused", says="exceeds dimension size", release="1.4"),
        ),
    ],
    siblings=[
        Call("logcumsumexp", "torch.logcumsumexp", "x.logcumsumexp(1)"),
        Call("cummax", "torch.cummax", "x.cummax(1).values"),
    ],
    kind="size",
    side="empty",
    setting="backward",
    cause="The gradient is taken of a scan along a dimension with no elements.",
    is_valid=True,
)
def backward_over_nothing(call: Call, rows: Size) -> Misuse:
    script = f"""
        x = torch.ones({rows}, {wrong(0, 1)}, requires_grad=True)
        {call()}.sum().backward()
    """
    return Misuse(script, actual="x.grad.shape", expected="x.shape")


@cases(
    "index/{}/dim-of-scalar",
    [Call("cummin", "torch.cummin", "torch.cummin(x, {dim})")],
    siblings=[
        Call("logcumsumexp", "torch.logcumsumexp", "torch.logcumsumexp(x, {dim})"),
        Call("cumprod", "torch.cumprod", "torch.cumprod(x, {dim})"),
    ],
    kind="dimension",
    side="high",
    setting="scalar",
    cause="The tensor is 0-d, and dim is neither 0 nor -1.",
    fix="Use dim=0 for a 0-d tensor.",
    mistake="index",
    link=BugReport("pytorch#71477", "accepted", release="1.10"),
)
def dim_of_scalar(call: Call, dim: Size) -> Misuse:
    script = f"""
        x = torch.tensor(2.0)
        {call(dim=wrong(dim, 0))}
    """
    return Misuse(script, argument="dim", value=dim, bound=0)


@cases(
    "index/{}/dim-of-empty",
    [Call("cummin", "torch.cummin", "torch.cummin(x, {dim})")],
    siblings=[
        Call("logcumsumexp", "torch.logcumsumexp", "torch.logcumsumexp(x, {dim})"),
        Call("cumprod", "torch.cumprod", "torch.cumprod(x, {dim})"),
    ],
    kind="dimension",
    side="high",
    setting="empty",
    cause="The tensor has no elements, and dim is not one of its dimensions.",
    fix="Keep dim below x.dim().",
    mistake="index",
    link=BugReport("pytorch#131273", "accepted", open_on="2024-07-20"),
)
def dim_of_empty(call: Call, excess: Size) -> Misuse:
    script = f"""
        x = torch.zeros(1, 0)
        {call(dim=wrong(1 + excess, 1))}
    """
    return Misuse(script, argument="dim", value=1 + excess, bound=2)
