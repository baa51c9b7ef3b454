"""Indices that go bad between the forward and the backward pass, as in a buffer that is refilled."""

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import PastEnd, Size, SizeFrom2, bad_index

CALLS = [
    Call("embedding", "torch.nn.functional.embedding", "F.embedding(index, x.view(-1, 1))", argument="input indices"),
    Call(
        "embedding-bag",
        "torch.nn.functional.embedding_bag",
        "F.embedding_bag(index[None], x.view(-1, 1))",
        argument="input indices",
    ),
    Call("gather", "torch.gather", "x.gather(0, index)", argument="index"),
    Call("index-select", "torch.index_select", "x.index_select(0, index)", argument="index"),
    Call("take", "torch.take", "x.take(index)", argument="index"),
    Call("getitem-tensor", "torch.Tensor.__getitem__", "x[index]", argument="index", use="tensor"),
    Call("nll-loss", "torch.nn.functional.nll_loss", "F.nll_loss(x[None], index)", argument="target"),
    Call(
        "multi-margin-loss",
        "torch.nn.functional.multi_margin_loss",
        "F.multi_margin_loss(x[None], index)",
        argument="target",
    ),
]


@cases(
    "index/{}/backward-past-end",
    CALLS,
    kind="index",
    side="high",
    setting="backward",
    cause="The index tensor was overwritten after the forward pass, and the backward pass finds it past the end.",
    fix="Clone an index that lives in a reused buffer.",
    mistake="index",
    note="Writing through .data, or through a shared NumPy array, bypasses autograd's own check for changed inputs.",
)
def backward_past_end(call: Call, size: Size, how: PastEnd) -> Misuse:
    bad = bad_index(how, size)
    script = f"""
        x = torch.zeros({size}, requires_grad=True)
        index = torch.tensor([0])
        loss = {call()}.sum()
        index.data[0] = {wrong(bad, 0)}
        loss.backward()
    """
    return Misuse(script, value=bad, bound=size)


@case(
    "index/ctc-loss/backward-past-end",
    operation="torch.nn.functional.ctc_loss",
    kind="index",
    side="high",
    setting="backward",
    cause="A label past the classes gets through the forward pass, and the backward pass writes at it.",
    fix="Give log_probs one class for each label, and one for the blank.",
    mistake="index",
    link=BugReport("pytorch#193794", "crash", release="2.11.0", open_on="2026-08-17"),
)
def ctc_backward(classes: SizeFrom2, how: PastEnd) -> Misuse:
    bad = bad_index(how, classes)
    script = f"""
        log_probs = torch.zeros(1, 1, {classes}, requires_grad=True)
        loss = F.ctc_loss(log_probs, torch.tensor([[{wrong(bad, 1)}]]), [1], [1])
    """
    return Misuse(script, then="loss.backward()", argument="target", value=bad, bound=classes)
