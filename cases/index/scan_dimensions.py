"""The dimension of a running reduction over a tensor that has no elements."""

from dataclasses import replace

from errmatrix import Call, Misuse, cases, wrong


def scan(name: str) -> Call:
    return Call(name, f"torch.{name}", f"torch.{name}")


@cases(
    "index/{}/dim-past-end-of-empty",
    [replace(scan("cummax"), link="https://github.com/pytorch/pytorch/pull/188361"), scan("cumsum")],
    kind="dimension",
    side="high",
    setting="empty",
    cause="dim is not a dimension of the tensor, which has no elements.",
    fix="Use a dim below the number of dimensions.",
    mistake="index",
)
def dim_of_empty(call: Call) -> Misuse:
    script = f"""
        no_rows = torch.zeros(0, 2)
        {call()}(no_rows, {wrong(7, 1)})
    """
    return Misuse(script, argument="dim", value=7, bound=2)
