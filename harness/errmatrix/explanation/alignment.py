"""Finding a recorded message in a paste.

Both are reduced to their letters, so wraps, lost newlines, quotes and numbers make no difference.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from errmatrix.messages import template

# How many letters may stand between two words: a translator's extra word, a dtype, or a source path.
WORD_GAP, VALUE_GAP, PATH_GAP = 12, 40, 160
SEED_WORDS = 3
MAX_OCCURRENCES = 3
# Wrappers that say nothing about the mistake, and would make unrelated errors look alike.
_BOILERPLATE = re.compile(
    r"Caught \w+ in DataLoader worker process\. \w+:|\(Could this error message be improved.*"
    r"|,? please report a bug to PyTorch\.?"
    r"|\[enforce fail at <source>\]|(?:INTERNAL ASSERT FAILED )?at \"?<source>"
    r"|invalid argument <n>:|\(while checking arguments for|<scratch>\S*"
    r"|<[\w.]+ object at <address>>|<class '[\w.]+'>"
)


class Letters:
    """The letters of a text, each with its place in that text."""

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
        for token in re.findall(
            r"<(?:n|shape|dtype|source|address)>|[A-Za-z]+", _BOILERPLATE.sub("<source>", template(message))
        ):
            if token.startswith("<"):
                gaps[-1] = max(gaps[-1], {"<source>": PATH_GAP, "<dtype>": VALUE_GAP}.get(token, 6))
            else:
                words.append(token.lower())
                gaps.append(0)
        return cls(tuple(words), tuple(gaps))

    @cached_property
    def size(self) -> int:
        return sum(map(len, self.words))

    @cached_property
    def seeds(self) -> list[str]:
        length = SEED_WORDS if len(self.words) > 2 * SEED_WORDS else 2
        return ["".join(self.words[at : at + length]) for at in range(max(1, len(self.words) - length + 1))]


@dataclass(frozen=True)
class Alignment:
    """`start` and `end` are places in the text. `inserted` counts words that the message does not have."""

    matched: int
    inserted: int
    start: int
    end: int


def align(pattern: Pattern, paste: Letters) -> Alignment | None:
    """The best placing of the pattern's words, in order, around a few of them that occur together."""
    best: Alignment | None = None
    tried = 0
    for word, seed in enumerate(pattern.seeds):
        place = paste.letters.rfind(seed) if seed else -1
        for _ in range(MAX_OCCURRENCES):
            if place < 0:
                break
            found = _extend(pattern, paste, word, place)
            if best is None or (found.matched, -found.inserted) > (best.matched, -best.inserted):
                best = found
            place, tried = paste.letters.rfind(seed, 0, place), tried + 1
        if best and ((best.matched == pattern.size and not best.inserted) or tried >= 3 * MAX_OCCURRENCES):
            break
    return best


def _extend(pattern: Pattern, paste: Letters, first: int, place: int) -> Alignment:
    letters = paste.letters
    matched = inserted = 0
    start = end = place
    for number in range(first, len(pattern.words)):
        word, free = pattern.words[number], pattern.gaps[number]
        found = letters.find(word, end, end + len(word) + free + WORD_GAP)
        if found >= 0 and (found == end or _is_whole_word(paste, found, len(word))):
            inserted += _words_between(paste, end, found) if found - end > free else 0
            matched, end = matched + len(word), found + len(word)
    for number in reversed(range(first)):
        word, free = pattern.words[number], pattern.gaps[number + 1]
        found = letters.rfind(word, max(0, start - len(word) - free - WORD_GAP), start)
        if found >= 0 and (found + len(word) == start or _is_whole_word(paste, found, len(word))):
            inserted += _words_between(paste, found + len(word), start) if start - found - len(word) > free else 0
            matched, start = matched + len(word), found
    return Alignment(matched, inserted, paste.places[start], paste.places[end - 1] + 1)


def _is_whole_word(paste: Letters, place: int, length: int) -> bool:
    """A long word is convincing anywhere; a short one could be part of another."""
    before, after = paste.places[place] - 1, paste.places[place + length - 1] + 1
    return length > 4 or not (paste.text[before : before + 1].isalpha() or paste.text[after : after + 1].isalpha())


def _words_between(paste: Letters, start: int, end: int) -> int:
    return len(re.findall("[A-Za-z]+", paste.text[paste.places[start] : paste.places[end - 1] + 1]))
