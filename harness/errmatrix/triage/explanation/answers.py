"""The one answer: what the cases that a log cannot tell apart have in common."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from errmatrix.common.model import CaseInfo
from errmatrix.triage.explanation.frames import plain_name

MAX_CAUSES = 3
# Of the cases that remain, so many have to be of one kind for that to be the answer.
MOST = 0.7


class Kind(NamedTuple):
    """One mistake that cases come to in several ways. `rules` matches their rules.

    `also` matches rules that are of this kind only where they share a message with one of `rules`. A kind
    `is_all_that_shows` if no message tells its cases' causes apart.
    """

    rules: str
    cause: str
    fix: str
    also: str = ""
    operations: str = ".*"
    is_all_that_shows: bool = False


_OUT_OF_RANGE = (
    r"(?:(?:later-dim|after-int|expanded|flat|pixel|index|indices|target)-)?(?:past-end|negative)"
    r"|before-start|out-of-range"
)
# The first that fits counts.
KINDS = [
    Kind(
        r"after-(?:slice|transpose|permute|expand)|channels-last|equal-shapes-one-parent|non-contiguous",
        "The tensor's strides do not allow this shape: an earlier operation left it non-contiguous.",
        "Use reshape, or contiguous().view; both copy when they must.",
    ),
    Kind(
        r"bad-dim|(?:[a-z]+-)?dim[s\d]?-(?:past-end|negative)(?<!later-dim-past-end)",
        "A dim is asked for that the tensor does not have: it has fewer dimensions than the code expects.",
        "Print the tensor's shape. A squeeze, or a batch of one, has often dropped a dimension.",
        also=r".*[ -]rank|start-out-of-range",
    ),
    Kind(
        _OUT_OF_RANGE,
        "A label is not below the number of classes, or is negative and not the ignored one.",
        "Number the classes from 0, give the last layer one output for each, and set ignore_index for padding.",
        operations=r".*(?:_loss|cross_entropy)",
    ),
    Kind(
        _OUT_OF_RANGE,
        "An id is not below the number of rows in the embedding table, or is negative.",
        "Keep every id in [0, rows). Look at added tokens, padding, and inputs longer than a table of positions.",
        also=r".*-past-end|empty-table",
        operations=r"(?i).*embedding.*",
    ),
    Kind(
        _OUT_OF_RANGE,
        "A pixel's coordinate lies outside the image.",
        "Keep x below the width and y below the height. Pillow takes (x, y), where an array takes [y, x].",
        operations=r"PIL\..*(?:pixel|load)",
    ),
    Kind(
        _OUT_OF_RANGE,
        "An index is out of range: it is not below the size of what it indexes, or it is too far below zero.",
        "Compare its largest and smallest value with that size.",
        also=r".*-past-end|empty-dim|empty-table",
    ),
    Kind(
        r"empty-dim|empty-table|empty-tensor",
        "The indexed dimension is empty, so no index is valid.",
        "Find what left the tensor empty, and handle that before indexing.",
        also="no-offsets",
    ),
    Kind(
        r"\S+ empty(?:-together)? size",
        "An input has no elements: an earlier filter, crop or batch left nothing.",
        "Find what left it empty, and handle that case before this call.",
        also="empty",
    ),
    Kind(
        r"index-on-[cg]pu",
        "The index is on another device than the data that it indexes.",
        "Move one of them with .to(device), and the model along with its input.",
        is_all_that_shows=True,
    ),
    Kind(
        r"out-is-input|shifted-source|source-is-destination|transposed-source",
        "What is read overlaps in memory with what is written.",
        "Clone the source first.",
    ),
    Kind(
        r"wrong-count|not-divisible",
        "The new shape does not have as many elements as the tensor.",
        "Take the sizes from the tensor's own shape.",
    ),
    Kind(
        r"negative-stride|reversed-channels|reversed-singleton",
        "The array is reversed, as image[..., ::-1] is, and torch has no negative strides.",
        "Pass array.copy().",
    ),
    Kind(
        r"(?:size|offset|stride)-past-storage",
        "The view's sizes, strides and offset reach beyond its storage.",
        "Work them out from the tensor's own shape and strides.",
    ),
    Kind(
        r"empty-crop|empty-image",
        "The image has no pixels, usually after a crop that lies outside it or has its corners swapped.",
        "Check the box against the image's size before cropping.",
        also="empty",
    ),
    Kind(
        r"array|tensor|already-tensor|not-an-array",
        "The input is not of the class that the function takes: a PIL image, a NumPy array or a tensor.",
        "Convert it first, and look at where ToTensor or ToPILImage stands among the transforms.",
    ),
    Kind(
        r"truncated|corrupt-stream|mapped-file-truncated",
        "The image's data is cut short or damaged.",
        "Fetch the file again, or leave it out.",
    ),
]


@dataclass(frozen=True)
class Answer:
    """One cause and its fix, or the `causes` that remain. The log does not tell several `operations` apart."""

    operations: list[str]
    causes: list[str]
    fix: str | None
    numbers: str | None
    is_certain: bool
    cases: list[str]

    @property
    def operation(self) -> str | None:
        return self.operations[0] if len(self.operations) == 1 else None


def answer_from(cases: list[CaseInfo], numbers: str | None, *, is_called: bool, is_variant: bool) -> Answer:
    """`cases` are best first. Unless one `is_called`, the log shows that the operation was none of theirs."""
    best = cases[0]
    # `flat-past-end` is `past-end` in one setting, and says nothing that the plain case does not.
    cases = [case for case in cases if case.operation != best.operation or not case.rule.endswith(f"-{best.rule}")]
    kind, cases = _shared_kind(cases)
    by_name: dict[str, str] = {}
    for case in cases:
        by_name.setdefault(plain_name(case.operation).lower(), case.operation)
    causes, fixes = list(dict.fromkeys(case.headline for case in cases)), {case.fix for case in cases}
    fix = (cases[0].fix or None) if len(fixes) == 1 or len(causes) == 1 else None
    is_vague = is_variant or bool(kind and kind.is_all_that_shows)
    if kind and (len(causes) > 1 or not is_called or is_vague or cases[0].tier != "written"):
        causes, fix = [kind.cause], kind.fix
    elif len({case.rule for case in cases}) == 1:  # One mistake, worded for each operation.
        causes, fix = causes[:1], cases[0].fix or None
    is_certain = is_called and len(by_name) == len({case.cause for case in cases}) == 1
    is_certain = is_certain and not is_vague
    operations, ids = (list(by_name.values()), [case.id for case in cases]) if is_called else ([], [])
    return Answer(operations, causes[:MAX_CAUSES], fix, numbers, is_certain, ids)


def _shared_kind(cases: list[CaseInfo]) -> tuple[Kind | None, list[CaseInfo]]:
    for kind in KINDS:
        alike = [case for case in cases if re.fullmatch(f"{kind.rules}|{kind.also}", case.rule)]
        is_shared = cases[0] in alike and len(alike) >= MOST * len(cases)
        is_shared = is_shared and all(re.fullmatch(kind.operations, case.operation) for case in alike)
        if is_shared and any(re.fullmatch(kind.rules, case.rule) for case in alike):
            return kind, alike
    return None, cases
