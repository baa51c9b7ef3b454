"""Lengths that index into a batch of sequences."""

from errmatrix import BugReport, Misuse, case, wrong
from errmatrix.strategies import PastEnd, Size, bad_index

PACK = "torch.nn.utils.rnn.pack_padded_sequence"


def pack(steps: int, length: str) -> str:
    return f"torch.nn.utils.rnn.pack_padded_sequence(torch.zeros({steps}, 1), [{length}])"


@case(
    "index/pack-padded-sequence/length-past-end",
    operation=PACK,
    kind="index",
    side="high",
    argument="lengths",
    cause="A length is greater than the number of time steps in the batch.",
    fix="Clamp the lengths after truncating the sequences.",
    link=BugReport("pytorch#146744", "accepted"),
    note="The documentation asks for as many time steps as the longest sequence has, and does not say that it checks.",
)
def length_past_end(steps: Size, extra: Size) -> Misuse:
    return Misuse(pack(steps, wrong(steps + extra, steps)), argument="lengths", value=steps + extra, bound=steps)


@case(
    "index/pack-padded-sequence/length-not-positive",
    operation=PACK,
    kind="size",
    cause="A sequence has a length of zero or less.",
    fix="Drop empty sequences from the batch.",
)
def length_not_positive(amount: Size, zero: bool) -> Misuse:
    bad = 0 if zero else -amount
    return Misuse(pack(1, wrong(bad, 1)), argument="lengths", value=bad, bound="positive")


@case(
    "index/segment-reduce/offset-past-end",
    operation="torch.segment_reduce",
    kind="index",
    side="high",
    argument="offsets",
    cause="An offset lies past the end of the data.",
    fix="End offsets with the length of the data.",
    mistake="index",
)
def segment_offset(size: Size, how: PastEnd) -> Misuse:
    bad = bad_index(how, size + 1)
    script = f'torch.segment_reduce(torch.zeros({size}), "sum", offsets=torch.tensor([0, {wrong(bad, size)}]))'
    return Misuse(script, argument="offsets", value=bad, bound=size)


@case(
    "index/segment-reduce/empty-segment",
    operation="torch.segment_reduce",
    kind="size",
    cause="There is no data, and the one segment is empty.",
    is_valid=True,
    legitimate="The sum of nothing is 0.",
)
def empty_segment() -> Misuse:
    script = f'torch.segment_reduce(torch.zeros({wrong(0, 1)}), "sum", offsets=torch.tensor([0, 0]))'
    return Misuse(script, argument="data", value="empty", legitimate_if="result.tolist() == [0]")
