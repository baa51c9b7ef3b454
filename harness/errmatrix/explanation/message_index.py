"""Every recorded message, and how sure one can be of having found it in a paste."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from errmatrix.explanation.alignment import Alignment, Letters, Pattern, align
from errmatrix.grading.rows import graded_outcome
from errmatrix.matrix.matrix import Matrix, MatrixRow
from errmatrix.model import Facts

# In letters. A shorter message must be the whole of the error; a longer one may differ in a part.
SHORT_MESSAGE = 18
LONG_MESSAGE = 45
CUT_OFF_MESSAGE = 15
# Python, or all of torch, says these about any code. They count only with the operation in the traceback.
_COMMONPLACE = re.compile(
    # Python and NumPy
    r"object (?:has no attribute '(?!__array)|cannot be|is not|of type)|values to unpack|null byte|closed file"
    r"|bytes-like|integer argument|an integer is required|signed (?:byte )?integer is|int too (?:large|big)"
    r"|codec can't|format requires|must be (?:a )?sequence|argument \d must be|cannot fit 'int'|function takes"
    r"|^(?:list |tuple |string )?index out of range$|[Dd]ivision|divide by|bytes must be in|slice step cannot"
    r"|ndarray is not"
    # torch's broadcasting, dispatch, argument parsing and allocator
    r"|size of tensor a|broadcast shape|expanded size of the tensor|not implemented for|Could not run|same device"
    r"|[Ee]xpected (?:object of )?(?:scalar type|backend|dtype)\b(?! int)|invalid combination"
    r"|[Oo]verflow when unpacking|cannot be converted to type|to be true, but got false|\ballocate|bad_alloc"
)


@dataclass
class RecordedMessage:
    """One repro that gave a message under one exception type, and the columns in which it did."""

    row: MatrixRow
    type: str
    message: str
    facts: Facts
    columns: set[int] = field(default_factory=set)
    frames: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Occurrence:
    """`needs_frames`: the words alone do not show that this operation said them."""

    entries: list[RecordedMessage]
    alignment: Alignment
    exact: bool
    needs_frames: bool


class MessageIndex:
    def __init__(self, matrix: Matrix) -> None:
        entries: dict[Pattern, dict[tuple[int, str], RecordedMessage]] = defaultdict(dict)
        patterns: dict[str, Pattern] = {}
        for row in matrix.rows:
            for variant, cell in enumerate(row.rows):
                message = cell.outcome.detail or cell.outcome.assertion or cell.outcome.message
                if not cell.outcome.has_message or not message:
                    continue
                if cell.outcome.kind == "device_assert" and not cell.outcome.assertion:
                    continue
                pattern = patterns.get(message) or patterns.setdefault(message, Pattern.of(message))
                kind = cell.outcome.type or ""
                entry = entries[pattern].setdefault(
                    (id(row), kind), RecordedMessage(row, kind, message, row.script.facts)
                )
                entry.columns.update(column for column, each in enumerate(row.cells) if each == variant)
                entry.frames.update(cell.outcome.frames)
        self.entries = {pattern: list(found.values()) for pattern, found in entries.items() if pattern.words}

    @cached_property
    def _word_runs(self) -> set[tuple[str, ...]]:
        return {pattern.words[at : at + 3] for pattern in self.entries for at in range(max(1, len(pattern.words) - 2))}

    def is_promising(self, line: str) -> bool:
        """A quick test for long logs: do three words in a row occur in any message?"""
        words = tuple(re.findall("[a-z]+", line.lower()))
        runs = (words[at : at + length] for at in range(len(words)) for length in (3, 2))
        return "Assertion" in line or "device-side" in line or not self._word_runs.isdisjoint(runs)

    def occurrences(self, paste: Letters) -> list[Occurrence]:
        found = []
        for pattern, entries in self.entries.items():
            alignment = align(pattern, paste)
            if alignment is None or _speaks_numpy(paste.text[alignment.start : alignment.end], pattern):
                continue
            exact = alignment.matched == pattern.size and alignment.inserted <= 1
            commonplace = bool(_COMMONPLACE.search(entries[0].message))
            if pattern.size < SHORT_MESSAGE:
                if exact and _stands_alone(paste.text, alignment, pattern, entries):
                    found.append(Occurrence(entries, alignment, True, commonplace or len(pattern.words) < 3))
            elif exact or _is_most_of(pattern, alignment) or _is_cut_off(paste.text, alignment, pattern, entries):
                found.append(Occurrence(entries, alignment, exact, commonplace))
        return found


def _is_most_of(pattern: Pattern, alignment: Alignment) -> bool:
    """Another release's wording: a long stretch word for word, or most of it with a few words added."""
    share = 0.6 if alignment.inserted else 0.3
    return alignment.matched >= max(LONG_MESSAGE, pattern.size * share) and alignment.inserted <= 3


def _is_cut_off(text: str, alignment: Alignment, pattern: Pattern, entries: list[RecordedMessage]) -> bool:
    """All that follows the exception's type is the start of the message, as in the title of a report."""
    pasted = text[alignment.start : alignment.start + 300].partition("\n")[0].strip()
    if alignment.matched < CUT_OFF_MESSAGE or _COMMONPLACE.search(pasted):
        return False
    words = Pattern.of(pasted).words
    has_type = text[: alignment.start].rstrip(": ").endswith(tuple(entry.type for entry in entries))
    return has_type and len(words) > 3 and words == pattern.words[: len(words)]


def graded_message(entry: RecordedMessage) -> tuple[str, Facts]:
    """The message of the repro's grading script and its facts, where they were recorded."""
    cell = entry.row.at(min(entry.columns))
    graded = graded_outcome(cell) if cell else None
    if graded and graded.message and entry.row.grading:
        return graded.message, entry.row.grading.facts
    return entry.message, entry.facts


def _speaks_numpy(words: str, pattern: Pattern) -> bool:
    """torch took many of its sentences from NumPy, and these words are the difference."""
    return any(word not in pattern.words for word in re.findall(r"\b(?:arrays?|axis|newaxis)\b", words))


def _stands_alone(text: str, alignment: Alignment, pattern: Pattern, entries: list[RecordedMessage]) -> bool:
    """`index out of range` is not to be found in `list index out of range`, nor under another type."""
    before = text[text.rfind("\n", 0, alignment.start) + 1 : alignment.start][-80:]
    named = re.search(r"(\w*(?:Error|Exception))\W*$", before)
    if named and not any(named[1].endswith(entry.type) for entry in entries):
        return False
    starts = bool(named) or not re.search("[A-Za-z]", before)
    return starts and (
        bool(pattern.gaps[-1]) or not re.match(r"[a-z]| +[a-z]", text[alignment.end : alignment.end + 8])
    )
