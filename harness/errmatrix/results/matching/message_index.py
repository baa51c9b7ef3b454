"""An index of all recorded messages, and the rules for when one counts as found in a pasted log."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from errmatrix.results.matching.alignment import Alignment, Letters, Pattern, align
from errmatrix.results.matrix.matrix import Matrix, MatrixRow

# In letters. A shorter message must be the whole of the error; a longer one may differ in a part.
SHORT_MESSAGE = 18
LONG_MESSAGE = 45
CUT_OFF_MESSAGE = 15
# So much of a message's start is enough to tell whether a paste can hold it.
SKETCH_CHARACTERS = 250
# In words. A message this short is indexed by word pairs, as any three words in a row may include a value.
FEW_WORDS = 6
_WORD = re.compile("[a-z]+")
_DIGITS = re.compile("[0-9]+")


@dataclass
class RecordedMessage:
    """One repro that gave a message under one exception type, and the variants of its row in which it did."""

    row: MatrixRow
    type: str
    message: str
    variants: list[int] = field(default_factory=list)
    frames: tuple[str, ...] = ()

    @cached_property
    def columns(self) -> set[int]:
        return {column for column, cell in enumerate(self.row.cells) if cell in self.variants}


@dataclass(frozen=True)
class Occurrence:
    entries: list[RecordedMessage]
    alignment: Alignment
    exact: bool


class MessageIndex:
    """Finds recorded messages in a paste. There are thousands, so it aligns only those that share a run of words."""

    def __init__(self, matrix: Matrix) -> None:
        by_message: dict[str, list[tuple[MatrixRow, int, str]]] = {}
        for row in matrix.rows:
            for number, variant in enumerate(row.variants):
                outcome = variant.outcome
                if outcome.kind == "raised" or outcome.detail:
                    message = outcome.detail or outcome.message or ""
                    by_message.setdefault(message, []).append((row, number, message))
        self._said_by: dict[str, list[tuple[MatrixRow, int, str]]] = {}
        for message, speakers in by_message.items():
            self._said_by.setdefault(_DIGITS.sub("", message), []).extend(speakers)
        self._runs = {sketch: _runs_of(sketch) for sketch in self._said_by}

    @cached_property
    def _all_runs(self) -> set[str]:
        return set().union(*self._runs.values())

    def is_promising(self, line: str) -> bool:
        """A quick test for long logs: do a few words in a row occur in any message?"""
        words = _WORD.findall(line.lower())
        runs = ("".join(words[at : at + length]) for at in range(len(words)) for length in (3, 2))
        return not self._all_runs.isdisjoint(runs)

    def occurrences(self, paste: Letters) -> list[Occurrence]:
        """Find the messages in a paste. It is taken for a fragment of a longer one only if it holds none whole."""
        found, fragments = [], []
        for pattern, entries in self._candidates(paste).items():
            alignment = align(pattern, paste)
            if alignment is None or _speaks_numpy(paste.text[alignment.start : alignment.end], pattern):
                continue
            exact = alignment.matched == pattern.size and alignment.inserted <= 1
            if pattern.size < SHORT_MESSAGE:
                if exact and _stands_alone(paste.text, alignment, pattern, entries):
                    found.append(Occurrence(entries, alignment, True))
            elif exact or _is_most_of(pattern, alignment) or _is_cut_off(paste.text, alignment, pattern, entries):
                found.append(Occurrence(entries, alignment, exact))
            elif _is_fragment(paste, pattern):
                fragments.append(Occurrence(entries, alignment, False))
        return found if any(each.exact for each in found) else found + fragments

    def _candidates(self, paste: Letters) -> dict[Pattern, list[RecordedMessage]]:
        pieces = {paste.letters[at : at + 6] for at in range(len(paste.letters))}
        present = {run for run in self._all_runs if (len(run) < 6 or run[:6] in pieces) and run in paste.letters}
        found: dict[Pattern, dict[tuple[int, str], RecordedMessage]] = {}
        for sketch, runs in self._runs.items():
            if present.isdisjoint(runs):
                continue
            pattern = Pattern.of(self._said_by[sketch][0][2])
            for row, number, message in self._said_by[sketch] if pattern.words else ():
                outcome = row.variants[number].outcome
                entry = found.setdefault(pattern, {}).setdefault(
                    (id(row), outcome.type or ""), RecordedMessage(row, outcome.type or "", message)
                )
                entry.variants.append(number)
                entry.frames = (*entry.frames, *outcome.frames)
        return {pattern: list(entries.values()) for pattern, entries in found.items()}


def _runs_of(message: str) -> list[str]:
    words = _WORD.findall(message[:SKETCH_CHARACTERS].lower())
    if len(words) > FEW_WORDS:
        return [a + b + c for a, b, c in zip(words, words[1:], words[2:], strict=False)]
    return [a + b for a, b in pairwise(words)] or words


def _is_most_of(pattern: Pattern, alignment: Alignment) -> bool:
    """Whether enough matches to be another release's wording: a long exact stretch, or most with a few words added."""
    share = 0.6 if alignment.inserted else 0.3
    return alignment.matched >= max(LONG_MESSAGE, pattern.size * share) and alignment.inserted <= 3


def _is_fragment(paste: Letters, pattern: Pattern) -> bool:
    """Whether all that was pasted is some words out of the message, as people type into a search."""
    return len(paste.letters) >= SHORT_MESSAGE and paste.letters in pattern.letters


def _is_cut_off(text: str, alignment: Alignment, pattern: Pattern, entries: list[RecordedMessage]) -> bool:
    """Whether the text after the exception's type is the start of the message cut short, as in an issue's title."""
    if alignment.matched < CUT_OFF_MESSAGE:
        return False
    words = Pattern.of(text[alignment.start : alignment.start + 300].partition("\n")[0].strip()).words
    has_type = text[: alignment.start].rstrip(": ").endswith(tuple(entry.type for entry in entries))
    return has_type and len(words) > 3 and words == pattern.words[: len(words)]


def _speaks_numpy(words: str, pattern: Pattern) -> bool:
    """Whether the text has a NumPy word, such as `axis`, that the pattern lacks. torch copied many NumPy sentences."""
    return any(word not in pattern.words for word in re.findall(r"\b(?:arrays?|axis|newaxis)\b", words))


def _stands_alone(text: str, alignment: Alignment, pattern: Pattern, entries: list[RecordedMessage]) -> bool:
    """Whether a short message is the whole error, under its own type. `list index out of range` has a word too many."""
    before = text[text.rfind("\n", 0, alignment.start) + 1 : alignment.start][-80:]
    named = re.search(r"(\w*(?:Error|Exception))\W*$", before)
    if named and not any(named[1].endswith(entry.type) for entry in entries):
        return False
    starts = bool(named) or not re.search("[A-Za-z]", before)
    ends = bool(pattern.gaps[-1]) or not re.match(r" *[a-z]", text[alignment.end : alignment.end + 8])
    return starts and ends
