"""Lengths of CTC loss that are so far below zero that the kernel reads outside its tables."""

from errmatrix import BugReport, Call, Misuse, cases, wrong

FAR_BELOW = -(10**12)


@cases(
    "index/{}/input-length-far-negative",
    [Call("ctc-loss", "torch.nn.functional.ctc_loss", "F.ctc_loss")],
    siblings=[Call("ctc-loss-layer", "torch.nn.CTCLoss", "nn.CTCLoss()")],
    kind="size",
    side="low",
    argument="input_lengths",
    cause="An input length is far below zero.",
    fix="Give lengths from 0 to the number of frames.",
    alone=True,
    link=BugReport("pytorch#51732", "crash", open_on="2021-02-04"),
)
def far_negative_length(call: Call) -> Misuse:
    script = f"""
        scores = torch.zeros(2, 1, 2)
        frames = torch.tensor([{wrong(FAR_BELOW, 2)}])
        {call()}(scores, torch.tensor([[1]]), frames, torch.tensor([1]))
    """
    return Misuse(script, argument="input_lengths", value=FAR_BELOW, bound="non-negative")
