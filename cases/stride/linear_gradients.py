"""The gradient of a linear layer's weight for a batch that has no samples."""

from errmatrix import BugReport, Call, Misuse, cases, wrong


@cases(
    "stride/{}/weight-gradient-of-empty-batch",
    [Call("linear", "torch.nn.functional.linear", "F.linear(batch, weight, torch.zeros(3))")],
    siblings=[
        Call("bilinear", "torch.nn.functional.bilinear", "F.bilinear(batch, batch[:, :1], weight[..., None])"),
        Call("conv1d", "torch.nn.functional.conv1d", "F.conv1d(batch[..., None], weight[..., None])"),
    ],
    kind="size",
    side="empty",
    setting="backward",
    cause="The batch is empty, and the gradient of the weight is computed.",
    is_valid=True,
    link=BugReport("pytorch#34202", "refused", says="ldb", release="1.4"),
)
def empty_batch(call: Call) -> Misuse:
    script = f"""
        weight = torch.ones(3, 2, requires_grad=True)
        batch = torch.zeros({wrong(0, 1)}, 2)
        {call()}.sum().backward()
    """
    return Misuse(script, actual="weight.grad.tolist()", expected=[[0.0, 0.0]] * 3)
