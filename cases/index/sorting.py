"""Sorting, and the selections that rest on it."""

from errmatrix import BugReport, Call, Misuse, cases, wrong
from errmatrix.strategies import Size


@cases(
    "index/{}/stable-of-expanded-scalar",
    [Call("sort", "torch.sort", "torch.sort(x, stable=True, dim=1, descending=True).indices")],
    siblings=[Call("argsort", "torch.argsort", "torch.argsort(x, stable=True, dim=1, descending=True)")],
    kind="layout",
    side="expanded",
    cause="A 0-d tensor is expanded, and sorted stably along a dimension whose stride is 0.",
    is_valid=True,
    alone=True,
    link=BugReport("pytorch#91420", "crash"),
)
def stable_of_expanded_scalar(call: Call, length: Size) -> Misuse:
    script = f"""
        x = torch.tensor(1.0).{wrong("expand", "repeat")}(1, {length}, 1)
        order = {call()}
    """
    return Misuse(script, actual="order.flatten().tolist()", expected=list(range(length)))
