"""Losses on valid input: scores that are permuted, labels that are strided or ignored, and shapes that broadcast."""

from errmatrix import BugReport, Call, Misuse, cases, wrong
from errmatrix.strategies import SizeFrom2


@cases(
    "stride/{}/backward-classes-last",
    [Call("nll-loss", "torch.nn.functional.nll_loss", 'F.nll_loss(scores, target, reduction="sum")')],
    siblings=[
        Call(
            "nll-loss-unreduced",
            "torch.nn.functional.nll_loss",
            'F.nll_loss(scores, target, reduction="none").sum()',
            use="unreduced",
        )
    ],
    kind="layout",
    side="permuted",
    setting="backward",
    cause="The scores of each pixel are last in memory, and are permuted into the second dimension.",
    is_valid=True,
    link=BugReport("pytorch#175084", "refused", says="grad_input must be contiguous"),
)
def backward_classes_last(call: Call, classes: SizeFrom2) -> Misuse:
    script = f"""
        pixels = torch.zeros(1, 2, 2, {classes}, requires_grad=True)
        scores = pixels.permute(0, 3, 1, 2){wrong("", ".contiguous()")}
        target = torch.zeros(1, 2, 2, dtype=torch.int64)
        {call()}.backward()
    """
    return Misuse(script, actual="pixels.grad[0, 1, 1].tolist()", expected=[-1.0] + [0.0] * (classes - 1))
