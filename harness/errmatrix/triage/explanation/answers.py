"""Building one answer from what the cases that a log cannot tell apart have in common."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

from errmatrix.common.model import CaseInfo, Script
from errmatrix.inside.mistakes import EMPTY_CROP, EMPTY_IMAGE, EMPTY_INPUT, NOTHING_TO_INDEX, Kind, Mistake, Side
from errmatrix.results.matching.frames import Site, plain_name

MAX_CAUSES = 3
# The share of the remaining cases that a summary has to cover to become the answer.
MOST = 0.7
SQUEEZED = "The squeeze() in the traceback drops every dimension of size 1, and so that of a batch of one too."
NAME_THE_DIMENSION = "Name the dimension to drop, as in squeeze(1)."
_BARE_SQUEEZE = re.compile(r"\.squeeze_?\(\)|\btorch\.squeeze\([\w.]+\)")


class Summary(NamedTuple):
    """One cause and fix for several cases. `covers` tests whether the summary applies to a mistake.

    `also` accepts further mistakes, which count only if they share a message with a covered one. `is_all_that_shows`
    means that no message tells the causes of its cases apart.
    """

    covers: Callable[[Mistake], bool]
    cause: str
    fix: str
    also: Callable[[Mistake], bool] = lambda mistake: False
    operations: str = ".*"
    is_all_that_shows: bool = False


def is_index_out_of_range(mistake: Mistake) -> bool:
    """Whether the mistake is one index outside one size. For other mistakes the bound may be a rank, length or sum."""
    is_usual = not mistake.argument and mistake.setting != "backward"
    return mistake.kind == "index" and mistake.side in ("high", "low", "outside") and is_usual


def _any_of(kind: Kind, *sides: Side) -> Callable[[Mistake], bool]:
    return lambda mistake: mistake.kind == kind and mistake.side in sides


# The first summary that fits is used.
SUMMARIES = [
    Summary(
        _any_of("layout", "sliced", "transposed", "permuted", "expanded", "channels-last", "scattered"),
        "The tensor's strides do not allow this shape: an earlier operation left it non-contiguous.",
        "Use reshape, or contiguous().view; both copy when they must.",
    ),
    Summary(
        _any_of("dimension", "outside"),
        "A dim is asked for that the tensor does not have: it has fewer dimensions than the code expects.",
        "Print the tensor's shape. A squeeze, or a batch of one, has often dropped a dimension.",
        also=lambda mistake: mistake.kind == "rank" or mistake.argument == "start",
    ),
    Summary(
        is_index_out_of_range,
        "A label is not below the number of classes, or is negative and not the ignored one.",
        "Number the classes from 0, give the last layer one output for each, and set ignore_index for padding.",
        operations=r".*(?:_loss|cross_entropy)",
    ),
    Summary(
        is_index_out_of_range,
        "An id is not below the number of rows in the embedding table, or is negative.",
        "Keep every id in [0, rows). Look at added tokens, padding, and inputs longer than a table of positions.",
        also=_any_of("index", "high", "empty"),
        operations=r"(?i).*embedding.*",
    ),
    Summary(
        is_index_out_of_range,
        "A pixel's coordinate lies outside the image.",
        "Keep x below the width and y below the height. Pillow takes (x, y), where an array takes [y, x].",
        operations=r"PIL\..*(?:pixel|load)",
    ),
    Summary(
        is_index_out_of_range,
        "An index is out of range: it is not below the size of what it indexes, or it is too far below zero.",
        "Compare its largest and smallest value with that size.",
        also=_any_of("index", "high", "empty"),
    ),
    Summary(
        lambda mistake: mistake == NOTHING_TO_INDEX,
        "The indexed dimension is empty, so no index is valid.",
        "Find what left the tensor empty, and handle that before indexing.",
        also=_any_of("index", "empty"),
    ),
    Summary(
        lambda mistake: mistake.side == "empty" and mistake.kind == "size" and mistake.argument not in ("", "image"),
        "An input has no elements: an earlier filter, crop or batch left nothing.",
        "Find what left it empty, and handle that case before this call.",
        also=lambda mistake: mistake == EMPTY_INPUT,
    ),
    Summary(
        _any_of("option", "device"),
        "The index is on another device than the data that it indexes.",
        "Move one of them with .to(device), and the model along with its input.",
        is_all_that_shows=True,
    ),
    Summary(
        _any_of("alias", "overlapping"),
        "What is read overlaps in memory with what is written.",
        "Clone the source first.",
    ),
    Summary(
        lambda mistake: mistake in (Mistake("size", "mismatch"), Mistake("size", "indivisible")),
        "The new shape does not have as many elements as the tensor.",
        "Take the sizes from the tensor's own shape.",
    ),
    Summary(
        _any_of("layout", "reversed"),
        "The array is reversed, as image[..., ::-1] is, and torch has no negative strides.",
        "Pass array.copy().",
    ),
    Summary(
        _any_of("layout", "past-storage"),
        "The view's sizes, strides and offset reach beyond its storage.",
        "Work them out from the tensor's own shape and strides.",
    ),
    Summary(
        lambda mistake: mistake in (EMPTY_CROP, EMPTY_IMAGE),
        "The image has no pixels, usually after a crop that lies outside it or has its corners swapped.",
        "Check the box against the image's size before cropping.",
        also=lambda mistake: mistake == EMPTY_INPUT,
    ),
    Summary(
        _any_of("dtype", "class"),
        "The input is not of the class that the function takes: a PIL image, a NumPy array or a tensor.",
        "Convert it first, and look at where ToTensor or ToPILImage stands among the transforms.",
    ),
    Summary(
        _any_of("buffer", "damaged"),
        "The image's data is cut short or damaged.",
        "Fetch the file again, or leave it out.",
    ),
]


@dataclass(frozen=True)
class Answer:
    """The conclusion of `explain`: a cause and its fix, or several `causes` or `operations` that all fit the log."""

    operations: list[str]
    causes: list[str]
    fix: str | None
    numbers: str | None
    is_certain: bool
    cases: list[str]
    other_fixes: tuple[str, ...] = ()  # Those of the later causes.

    @property
    def operation(self) -> str | None:
        return self.operations[0] if len(self.operations) == 1 else None


def answer_from(cases: list[CaseInfo], numbers: str | None, *, is_called: bool, is_variant: bool) -> Answer:
    """Combine `cases`, best first, into one answer. `is_called` is false if the log shows none of their operations."""
    best = cases[0]
    # The same mistake in a particular setting says nothing that the plain case does not.
    cases = [case for case in cases if case.operation != best.operation or not _is_variant_of(best, case)]
    summary, cases = _shared_summary(cases)
    by_name: dict[str, str] = {}
    for case in cases:
        by_name.setdefault(plain_name(case.operation).lower(), case.operation)
    fixes = {case.headline: case.fix for case in reversed(cases)}
    causes, fix = list(dict.fromkeys(case.headline for case in cases)), cases[0].fix or None
    is_vague = is_variant or bool(summary and summary.is_all_that_shows)
    if summary and (len(causes) > 1 or not is_called or is_vague or cases[0].tier != "written"):
        causes, fix = [summary.cause], summary.fix
    elif len(set(map(mistake_key, cases))) == 1:  # One mistake, worded for each operation.
        causes, fix = causes[:1], cases[0].fix or None
    is_certain = is_called and not is_vague and len(by_name) == len({case.cause for case in cases}) == 1
    operations, ids = (list(by_name.values()), [case.id for case in cases]) if is_called else ([], [])
    others = tuple(fixes[each] for each in causes[1:MAX_CAUSES])
    return Answer(operations, causes[:MAX_CAUSES], fix, numbers, is_certain, ids, others)


def with_clues(answer: Answer, case: CaseInfo, script: Script, site: Site) -> Answer:
    """Where a tensor has too few dimensions and the traceback has a bare `squeeze()`, put that cause first."""
    is_flat = case.kind == "dimension" or (case.kind == "rank" and case.side != "high") or "0-d" in script.facts.value
    if not (is_flat and _BARE_SQUEEZE.search(site.above)):
        return answer
    others = (answer.fix or "", *answer.other_fixes)
    return replace(answer, causes=[SQUEEZED, *answer.causes][:MAX_CAUSES], fix=NAME_THE_DIMENSION, other_fixes=others)


def mistake_key(case: CaseInfo) -> Hashable:
    """Return a key that is equal for cases with the same mistake. A case with no `side` is told apart by its rule."""
    return case.mistake if case.side else (case.mistake, case.rule)


def _is_variant_of(plain: CaseInfo, case: CaseInfo) -> bool:
    is_plain = plain.side and not (plain.setting or plain.argument)
    return bool(is_plain and (case.setting or case.argument)) and case.mistake[:2] == plain.mistake[:2]


def _shared_summary(cases: list[CaseInfo]) -> tuple[Summary | None, list[CaseInfo]]:
    for summary in SUMMARIES:
        alike = [case for case in cases if summary.covers(case.mistake) or summary.also(case.mistake)]
        is_shared = cases[0] in alike and len(alike) >= MOST * len(cases)
        is_shared = is_shared and all(re.fullmatch(summary.operations, case.operation) for case in alike)
        if is_shared and any(summary.covers(case.mistake) for case in alike):
            return summary, alike
    return None, cases
