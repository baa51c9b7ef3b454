"""The layouts and ranks of what a loss compares."""

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import SizeFrom2, rank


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


@cases(
    "stride/{}/unbatched-with-many-labels",
    [Call("nll-loss", "torch.nn.functional.nll_loss", "F.nll_loss(scores, target)")],
    siblings=[
        Call("cross-entropy", "torch.nn.functional.cross_entropy", "F.cross_entropy(scores, target)"),
        Call("multi-margin-loss", "torch.nn.functional.multi_margin_loss", "F.multi_margin_loss(scores, target)"),
    ],
    kind="size",
    side="high",
    setting="unbatched",
    cause="The scores are those of one sample, and there are as many labels as classes.",
    fix="Give the scores the shape (samples, classes), with one label for each sample.",
    link=BugReport("pytorch#157420", "accepted"),
)
def unbatched_with_many_labels(call: Call, classes: SizeFrom2) -> Misuse:
    script = f"""
        scores = torch.zeros({wrong(classes, f"{classes}, {classes}")})
        target = torch.arange({classes})
        {call()}
    """
    return Misuse(script, argument="target", value=classes, bound=1)


@case(
    "stride/multilabel-margin-loss/scores-in-three-dimensions",
    operation="torch.nn.functional.multilabel_margin_loss",
    kind="rank",
    side="high",
    argument="input",
    cause="The scores and labels have three dimensions.",
    fix="Flatten all but the last dimension into the batch.",
    link=BugReport("pytorch#106011", "message", says="Expected non-empty vector or matrix", open_on="2023-07-26"),
)
def three_dimensions(classes: SizeFrom2) -> Misuse:
    script = f"""
        scores = torch.zeros({wrong("1, 2", "2")}, {classes})
        F.multilabel_margin_loss(scores, scores.long())
    """
    return Misuse(script, argument="input", value=rank(3, (1, 2, classes)), bound=2)
