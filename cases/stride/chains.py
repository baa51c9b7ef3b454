"""Valid input in three steps: a view is taken, the view is written to, and its base is read."""

from errmatrix import Call, Misuse, cases, wrong

# Each view of a tensor of 3 by 4, with the positions in that tensor that it shows.
VIEWS = {
    Call("narrow", "torch.narrow", "y.narrow(1, 1, 2)"): [1, 2, 5, 6, 9, 10],
    Call("select", "torch.select", "y.t().select(0, 1)"): [1, 5, 9],
    Call("diagonal", "torch.diagonal", "y.diagonal(1)"): [1, 6, 11],
    Call("slice", "torch.Tensor.__getitem__", "y[::2, 1::2]"): [1, 3, 9, 11],
    Call("unfold", "torch.Tensor.unfold", "y.view(-1).unfold(0, 2, 5)"): [0, 1, 5, 6, 10, 11],
    Call("as-strided", "torch.as_strided", "y.as_strided((2, 2), (1, 4), 2)"): [2, 3, 6, 7],
}


@cases(
    "stride/{}/write-then-read",
    list(VIEWS),
    kind="alias",
    cause="A view is written to, and then its base is read.",
    is_valid=True,
    legitimate="The base has changed where the view shows it, and nowhere else.",
)
def write_then_read(call: Call) -> Misuse:
    script = f"""
        def write_then_read(y):
            {wrong(call(), "y")}.add_(1)
            return y * 2

        x = torch.zeros(3, 4)
        write_then_read(x)
    """
    expected = [2 * (position in VIEWS[call]) for position in range(12)]
    return Misuse(script, argument="input", legitimate_if=f"result.flatten().tolist() == {expected}")


@cases(
    "stride/{}/write-then-gradient",
    list(VIEWS),
    kind="alias",
    cause="A view is scaled in place, and then the gradient of its base is computed.",
    is_valid=True,
    legitimate="The gradient is scaled where the view shows the base, and nowhere else.",
)
def write_then_gradient(call: Call) -> Misuse:
    script = f"""
        def total(x):
            y = x.clone()
            {wrong(call(), "y")}.mul_(3)
            return y.sum()

        x = torch.ones(3, 4, requires_grad=True)
        torch.autograd.grad(total(x), x)
    """
    expected = [3 if position in VIEWS[call] else 1 for position in range(12)]
    return Misuse(script, argument="input", legitimate_if=f"result[0].flatten().tolist() == {expected}")
