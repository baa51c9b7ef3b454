"""The user's own index and bound, read from the places where a recorded message had the case's."""

import re

from errmatrix.common.messages import normalise
from errmatrix.common.model import CaseInfo, Facts
from errmatrix.inside.parameters import indexing_of
from errmatrix.results.grading.rows import graded_outcome
from errmatrix.results.matching.evidence import NUMBER
from errmatrix.results.matching.message_index import RecordedMessage
from errmatrix.triage.explanation.answers import is_index_out_of_range


def graded_message(entry: RecordedMessage) -> tuple[str, Facts]:
    """The message of the repro's grading script and its facts, where they were recorded."""
    row = entry.row
    graded = graded_outcome(row.as_row(row.variants[entry.variants[0]]))
    if graded and graded.message and row.grading:
        return graded.message, row.grading.facts
    return entry.message, row.script.facts


def own_numbers(case: CaseInfo, entry: RecordedMessage, quoted: str) -> str | None:
    """Describe the user's index and bound from `quoted`. Return None if they are ambiguous or the index is in range."""
    message, facts = graded_message(entry)
    if case.tier != "written" or not is_index_out_of_range(case.mistake):
        return None
    if message[:1].isalpha():  # A number before the message belongs to the log, such as a line number.
        quoted = re.sub(r"^[^A-Za-z]*", "", quoted)
    recorded, theirs = ([int(number) for number in NUMBER.findall(text)] for text in (normalise(message), quoted))
    if len(theirs) < len(recorded) or not set(facts.value).isdisjoint(facts.bound):
        return None

    def in_place_of(wanted: list[int]) -> int | None:
        found = {theirs[at] for at, number in enumerate(recorded) if number in wanted}
        return found.pop() if len(found) == 1 else None

    value = in_place_of([each for each in facts.value if isinstance(each, int)])
    sizes = [each for each in facts.bound[:1] if isinstance(each, int) and each > 2]
    last = in_place_of([size - 1 for size in sizes])
    bound = in_place_of(sizes) if last is None else last + 1
    if value is None or (bound is not None and 0 <= value < bound):
        return None
    return in_words(value, bound, case.operation)


def in_words(value: int | None, bound: int | None, operation: str = "") -> str | None:
    indexing = indexing_of(operation)
    name, unit = (indexing.noun, indexing.unit) if indexing else ("index", None)
    if value is None:
        return None if bound is None else f"the size is {bound}; the log does not give the index"
    if bound is None:
        return f"{name} {value}"
    return f"{name} {value}, but " + (f"there are {bound} {unit}" if unit else f"the size is {bound}")
