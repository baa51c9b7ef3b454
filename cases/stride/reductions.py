"""Reductions whose result has depended on the size or the layout of what they reduce."""

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import SizeFrom2


@cases(
    "stride/{}/dim-repeated-in-tuple",
    [Call("mean", "torch.mean", "x.mean({dims})")],
    siblings=[
        Call("logsumexp", "torch.logsumexp", "x.logsumexp({dims})"),
        Call("count-nonzero", "torch.count_nonzero", "x.count_nonzero({dims})"),
    ],
    kind="dimension",
    cause="One dimension is named twice.",
    fix="Name each dimension once.",
    link=BugReport("pytorch#44273", "accepted"),
)
def repeated_dimension(call: Call, size: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.ones({size}, {size})
        {call(dims=f"(0, {wrong(0, 1)})")}
    """
    return Misuse(script, argument="dim", value=0)


@cases(
    "stride/{}/scalar-keepdim",
    [Call("aminmax", "torch.aminmax", "x.aminmax(dim=0, keepdim=True).min")],
    siblings=[Call("nanmedian", "torch.nanmedian", "x.nanmedian(dim=0, keepdim=True).values")],
    kind="rank",
    cause="A 0-d tensor is reduced with keepdim=True.",
    is_valid=True,
    link=BugReport("pytorch#64008", "wrong-result"),
)
def scalar_keepdim(call: Call) -> Misuse:
    script = f"""
        x = torch.tensor({wrong("2.0", "[2.0]")})
        reduced = {call()}
    """
    return Misuse(script, actual="reduced.shape", expected="x.shape")


@case(
    "stride/sum/no-dimensions",
    operation="torch.sum",
    kind="dimension",
    side="empty",
    cause="The tuple of dimensions to reduce is empty, so that there is nothing to add up.",
    is_valid=True,
    note="An empty tuple has long meant every dimension. The maintainers track this as a difference from NumPy, "
    "whose repair would break existing code.",
    link=[
        BugReport("pytorch#60845", "wrong-result", release="1.9"),
        BugReport("pytorch#105798", "wrong-result", release="2.0"),
    ],
)
def no_dimensions(size: SizeFrom2) -> Misuse:
    script = f"""
        x, dims = torch.ones({size}, 1), {wrong("()", "(1,)")}
        total = x.sum(dims, keepdim=True)
    """
    return Misuse(script, actual="total.tolist()", expected="x.tolist()")
