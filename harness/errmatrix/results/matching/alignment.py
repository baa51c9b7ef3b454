"""Finding a recorded message in a paste.

Both are reduced to their letters, so wraps, lost newlines, quotes and numbers make no difference. A message that is not
there letter for letter is located by rapidfuzz, and then compared word by word.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rapidfuzz.distance import MatchingBlock

from errmatrix.common.messages import template

# How many letters may stand between two words: a translator's extra word, a dtype, or a source path.
WORD_GAP, VALUE_GAP, PATH_GAP = 12, 40, 160
# A line break may end a word, or fall inside one.
_WORDS = re.compile("[A-Za-z]+"), re.compile("[A-Za-z]+(?:\n[A-Za-z]+)?")
# Wrappers that say nothing about the mistake, and would make unrelated errors look alike.
_BOILERPLATE = re.compile(
    r"Caught \w+ in DataLoader worker process\. \w+:|\(Could this error message be improved.*"
    r"|,? please report a bug to PyTorch\.?"
    r"|\[enforce fail at <source>\]|(?:INTERNAL ASSERT FAILED )?at \"?<source>"
    r"|invalid argument <n>:|\(while checking arguments for|<scratch>\S*"
    r"|<[\w.]+ object at <address>>|<class '[\w.]+'>"
)


class Letters:
    """The letters of a text from offset `start` on, each with its place in that text."""

    def __init__(self, text: str, start: int = 0) -> None:
        self.text = text
        self.places = [found.start() for found in re.compile("[A-Za-z]").finditer(text, start)]
        self.letters = "".join(text[place] for place in self.places).lower()


@dataclass(frozen=True)
class Pattern:
    """The words of a message. `gaps[i]` is how many letters its masked values may take before word i."""

    words: tuple[str, ...]
    gaps: tuple[int, ...]

    @classmethod
    def of(cls, message: str) -> "Pattern":
        words, gaps = [], [0]
        masked = _BOILERPLATE.sub("<source>", template(message))
        for token in re.findall(r"<(?:n|shape|dtype|source|address)>|[A-Za-z]+", masked):
            if token.startswith("<"):
                gaps[-1] = max(gaps[-1], {"<source>": PATH_GAP, "<dtype>": VALUE_GAP}.get(token, 6))
            else:
                words.append(token.lower())
                gaps.append(0)
        return cls(tuple(words), tuple(gaps))

    @cached_property
    def letters(self) -> str:
        return "".join(self.words)

    @property
    def size(self) -> int:
        return len(self.letters)

    @cached_property
    def word_pairs(self) -> list[str]:
        return ["".join(pair) for pair in pairwise(self.words)]


@dataclass(frozen=True)
class Alignment:
    """Where a message lies in the pasted text, with the number of letters `matched` and of extra words `inserted`."""

    matched: int
    inserted: int
    start: int
    end: int


def align(pattern: Pattern, paste: Letters) -> Alignment | None:
    """Return the part of the paste that is most like the pattern, or None. Of several exact matches, take the last."""
    needle, letters = pattern.letters, paste.letters
    if (place := letters.rfind(needle)) >= 0:
        return Alignment(len(needle), 0, paste.places[place], paste.places[place + len(needle) - 1] + 1)
    # A quick test, since nearly all of the recorded messages are far from any one paste.
    if not any(pair in letters for pair in pattern.word_pairs):
        return None
    from rapidfuzz import fuzz  # A GPU node writes the page without it.

    nearest = fuzz.partial_ratio_alignment(needle, letters)
    if nearest is None:
        return None
    slack = sum(pattern.gaps) + WORD_GAP
    window = paste.places[max(0, nearest.dest_start - slack) : nearest.dest_end + slack]
    splits = [list(word.finditer(paste.text, window[0], window[-1] + 1)) for word in _WORDS]
    readings = (_stretches(pattern, words, from_end) for words in splits for from_end in (False, True))
    return max(chain.from_iterable(readings), key=lambda each: each.matched, default=None)


def _common_blocks(own: Sequence[str], pasted: Sequence[str], from_end: bool) -> "list[MatchingBlock]":
    """Return the runs of words that both lists share. `from_end` avoids matching a first word in the code above."""
    from rapidfuzz.distance import Indel, MatchingBlock

    if not from_end:
        return Indel.opcodes(own, pasted).as_matching_blocks()[:-1]
    backwards = _common_blocks(own[::-1], pasted[::-1], from_end=False)
    return [MatchingBlock(len(own) - a - size, len(pasted) - b - size, size) for a, b, size in reversed(backwards)]


def _stretches(pattern: Pattern, words: list[re.Match[str]], from_end: bool) -> list[Alignment]:
    """Return the stretches of the paste that have the pattern's words in order, with only short gaps between them."""
    stretches: list[Alignment] = []
    own_end = pasted_end = 0
    for block in _common_blocks(pattern.words, [word[0].lower().replace("\n", "") for word in words], from_end):
        between = words[pasted_end : block.b]
        excess = sum(len(word[0]) for word in between) - sum(pattern.gaps[own_end : block.a + 1])
        own_end, pasted_end = block.a + block.size, block.b + block.size
        matched = sum(map(len, pattern.words[block.a : own_end]))
        found = Alignment(matched, 0, words[block.b].start(), words[pasted_end - 1].end())
        if stretches and excess <= WORD_GAP:
            before = stretches.pop()
            inserted = before.inserted + (len(between) if excess > 0 else 0)
            found = Alignment(before.matched + matched, inserted, before.start, found.end)
        stretches.append(found)
    return stretches
