"""`ctc_loss`, which indexes by labels and by two kinds of length."""

from errmatrix import BugReport, Misuse, case, either, wrong
from errmatrix.strategies import FloatType, Negative, OutOfRange, PastEnd, Size, SizeFrom2, bad_index, tensor

CTC = "torch.nn.functional.ctc_loss"


def ctc(scores: str, targets: str, input_length: object = 1, target_length: object = 1, options: str = "") -> str:
    return f"""
        log_probs = {scores}
        targets = {targets}
        F.ctc_loss(log_probs, targets, [{input_length}], [{target_length}]{options})
    """


@case(
    "index/ctc-loss/past-end",
    operation=CTC,
    kind="index",
    side="high",
    cause="A label is not below the number of classes.",
    fix="Give log_probs one class for each label, and one for the blank.",
    mistake="index",
    link="https://github.com/pytorch/pytorch/issues/193794",
)
def past_end(classes: SizeFrom2, how: PastEnd, dtype: FloatType) -> Misuse:
    bad = bad_index(how, classes)
    script = ctc(tensor((1, 1, classes), dtype), f"torch.tensor([[{wrong(bad, 1)}]])")
    return Misuse(script, argument="target", value=bad, bound=classes)


@case(
    "index/ctc-loss/negative",
    operation=CTC,
    kind="index",
    side="low",
    cause="A label within target_lengths is negative, as padding is.",
    fix="Set target_lengths so that it leaves the padding out.",
    mistake="index",
    link="https://github.com/pytorch/pytorch/issues/193794",
)
def negative(classes: SizeFrom2, how: Negative) -> Misuse:
    bad = bad_index(how, classes)
    script = ctc(tensor((1, 1, classes)), f"torch.tensor([[{wrong(bad, 1)}]])")
    return Misuse(script, argument="target", value=bad, bound=either(classes, "non-negative"))


@case(
    "index/ctc-loss/blank-out-of-range",
    operation=CTC,
    kind="index",
    cause="blank is not one of the classes.",
    fix="Keep blank in [0, classes).",
    mistake="index",
)
def blank(classes: SizeFrom2, how: OutOfRange) -> Misuse:
    bad = bad_index(how, classes)
    script = ctc(tensor((1, 1, classes)), "torch.tensor([[1]])", options=f", blank={wrong(bad, 0)}")
    return Misuse(script, argument="blank", value=bad, bound=classes)


@case(
    "index/ctc-loss/input-length-past-end",
    operation=CTC,
    kind="index",
    side="high",
    argument="input_lengths",
    cause="An input length is greater than the number of time steps.",
    fix="Compute input_lengths after the model's downsampling.",
)
def input_length(steps: Size, how: PastEnd) -> Misuse:
    bad = bad_index(how, steps + 1)
    script = ctc(tensor((steps, 1, 2)), "torch.tensor([[1]])", input_length=wrong(bad, steps))
    return Misuse(script, argument="input_lengths", value=bad, bound=steps)


@case(
    "index/ctc-loss/target-length-past-end",
    operation=CTC,
    kind="index",
    side="high",
    argument="target_lengths",
    cause="A target length is greater than the width of targets.",
    fix="Keep target_lengths at or below targets.size(1).",
)
def target_length(width: Size, how: PastEnd) -> Misuse:
    bad = bad_index(how, width + 1)
    script = ctc(tensor((1, 1, 2)), tensor((1, width), "int64", fill="ones"), target_length=wrong(bad, 1))
    return Misuse(script, argument="target_lengths", value=bad, bound=width)


@case(
    "index/ctc-loss/length-negative",
    operation=CTC,
    kind="size",
    cause="An input or target length is negative.",
    fix="Clamp the lengths at 0.",
)
def length_negative(how: Negative, of_target: bool) -> Misuse:
    bad = bad_index(how, 1)
    lengths = (1, wrong(bad, 1)) if of_target else (wrong(bad, 1), 1)
    script = ctc(tensor((1, 1, 2)), "torch.tensor([[1]])", *lengths)
    return Misuse(script, argument="target_lengths" if of_target else "input_lengths", value=bad, bound="non-negative")


@case(
    "index/ctc-loss/input-length-zero",
    operation=CTC,
    kind="size",
    side="zero",
    argument="input_lengths",
    cause="The second sample has neither time steps nor labels, so that its loss is 0.",
    is_valid=True,
    alone=True,
    link=BugReport("pytorch#81459", "wrong-result", open_on="2022-07-14"),
)
def input_length_zero(steps: SizeFrom2) -> Misuse:
    """The step before the first is the last of the sample before, which one thread has always computed by then."""
    script = f"""
        torch.set_num_threads(1)
        log_probs = torch.full(({steps}, 2, 2), -1.0)
        lengths = [{steps}, {wrong(0, 1)}]
        losses = F.ctc_loss(log_probs, torch.tensor([[1], [1]]), lengths, [0, 0], reduction="none")
    """
    return Misuse(script, actual="losses.tolist()", expected="lengths")
