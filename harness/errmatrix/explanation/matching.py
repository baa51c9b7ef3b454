"""The cases that an error in a log points to."""

import io
import re
import string
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from errmatrix.errors import UsageError
from errmatrix.explanation.alignment import Letters
from errmatrix.explanation.assertions import ASSERTIONS
from errmatrix.explanation.frames import FRAMES_REACH, frame_support, recorded_frames
from errmatrix.explanation.logs import Excerpt, read_excerpts
from errmatrix.explanation.message_index import MessageIndex, Occurrence, RecordedMessage, graded_message
from errmatrix.matrix.history import spans
from errmatrix.matrix.matrix import Matrix, MatrixRow, published_matrix
from errmatrix.messages import DTYPE, normalise
from errmatrix.model import CaseInfo, Rewritten
from errmatrix.runtimes import CUDA

FIND_THE_CAUSE = (
    "A CUDA kernel failed an assertion, and the traceback may blame a later, innocent call. To find the cause, "
    "run the same input on the CPU, or set CUDA_LAUNCH_BLOCKING=1 before Python starts. "
    "The line with `Assertion ... failed` goes to standard error; a notebook prints it in its server's log."
)
_NUMBER = re.compile(r"(?<![A-Za-z_\d])-?\d+|(?<=\dx)\d+")
_DEVICE_ASSERT = re.compile(r"devicesideasserttriggered|cudaerrorassert")


@dataclass
class Match:
    """`evidence` says what matched, `releases` which ones say it, and `numbers` what the log's own are.

    `texts` has the script that gives the error, which for a GPU's is not the one in `row`.
    """

    case: CaseInfo
    row: MatrixRow
    evidence: str
    texts: Rewritten
    releases: list[str] = field(default_factory=list)
    numbers: str | None = None
    rank: tuple[float, ...] = ()
    in_traceback: bool = False


@dataclass
class Explanation:
    """Best first. With no match there may still be advice."""

    matches: list[Match]
    advice: str | None = None


def explain(log: str | Path | BinaryIO, matrix: Matrix | None = None) -> Explanation:
    """Match the text of a log, a file or a binary stream against recorded messages. Nothing in it is run."""
    if isinstance(log, str):
        return explain(io.BytesIO(log.encode("utf-8", "replace")), matrix)
    if isinstance(log, Path):
        try:
            with log.open("rb") as stream:
                return explain(stream, matrix)
        except OSError as error:
            raise UsageError(f"Cannot read {log}: {error.strerror}. Give a file, or pipe the text in.") from error
    matrix = matrix or published_matrix()
    index = MessageIndex(matrix)
    name = str(getattr(log, "name", "The input")).replace("<stdin>", "Standard input")
    excerpts = read_excerpts(log, name, index.is_promising)
    pastes = [Letters(excerpt.text, excerpt.start) for excerpt in excerpts]
    matches = [match for paste in pastes for match in _by_message(matrix, index, paste)]
    matches += [match for paste in pastes for match in _by_assertion(matrix, paste)]
    asserted = [
        excerpt for excerpt, paste in zip(excerpts, pastes, strict=True) if _DEVICE_ASSERT.search(paste.letters)
    ]
    has_assertion = any(re.search(r"assertion(?!s)\w{1,200}?failed", paste.letters) for paste in pastes)
    if asserted and not has_assertion:
        matches += [match for excerpt in asserted for match in _by_frames(matrix, excerpt)]
    best: dict[str, Match] = {}
    for match in sorted(matches, key=lambda each: each.rank, reverse=True):
        first = best.setdefault(match.case.id, match)
        first.releases = first.releases or match.releases
    return Explanation(list(best.values()), FIND_THE_CAUSE if asserted else None)


def _by_message(matrix: Matrix, index: MessageIndex, paste: Letters) -> Iterator[Match]:
    for occurrence in _longest(index.occurrences(paste)):
        start = occurrence.alignment.start
        frames = paste.text[max(0, start - FRAMES_REACH) : start]
        quoted = _whole_message(paste.text, start, occurrence.alignment.end)
        candidates = [matrix.cases[case] for case in {entry.row.case for entry in occurrence.entries}]
        families, rules = Counter(case.family for case in candidates), Counter(case.rule for case in candidates)
        for entry in occurrence.entries:
            case = matrix.cases[entry.row.case]
            support = frame_support(case.operation, entry.frames, frames)
            # Any library has a `load` or a `resize`, so for Pillow the name of the call is not enough.
            is_shown = recorded_frames(entry.frames, frames) if case.operation.startswith("PIL.") else support >= 1
            if occurrence.needs_frames and not is_shown:
                continue
            likeness, prior = _likeness(entry, quoted, frames), _prior(matrix, entry, families, rules)
            yield Match(
                case,
                entry.row,
                "the message" if occurrence.exact else "the message, in part",
                matrix.texts_at(entry.row, min(entry.columns)),
                spans(matrix, entry.columns),
                _own_numbers(case, entry, _NUMBER.findall(quoted)),
                rank=(3 if occurrence.exact else 2, round(support, 2), *likeness, *prior),
                in_traceback=support >= 1,
            )


def _likeness(entry: RecordedMessage, quoted: str, frames: str) -> tuple[bool, ...]:
    """Cases that share a message differ in its particulars, and in its exception type."""
    recorded = normalise(entry.message)
    return (
        _signs(recorded) == _signs(quoted),
        entry.type in frames[-100:],
        _dtype_kinds(recorded) == _dtype_kinds(quoted),
        _ends_in_zero(normalise(graded_message(entry)[0])) == _ends_in_zero(quoted),
    )


def _prior(matrix: Matrix, entry: RecordedMessage, families: Counter[str], rules: Counter[str]) -> tuple[int, ...]:
    """With nothing else to go on, the plainest case is the likeliest, and one that still gives the message."""
    case = matrix.cases[entry.row.case]
    return (
        case.operation.endswith("__getitem__"),
        families[case.family],
        case.rule == "past-end",
        not entry.columns.isdisjoint(axis.columns[-1] for axis in matrix.axes),
        bool(case.link),
        "negative" not in case.rule,
        rules[case.rule],
        len(entry.columns),
        -len(case.id),
    )


def _whole_message(text: str, start: int, end: int) -> str:
    """An alignment runs from letter to letter; the numbers at its two ends belong to the message too."""
    before = re.search(r"[^A-Za-z:\n]*\Z", text[max(0, start - 24) : start])
    after = text[end : end + 80].partition("\n")[0]
    return normalise((before[0] if before else "") + text[start:end] + after)


def _longest(occurrences: list[Occurrence]) -> list[Occurrence]:
    """Where several messages fit one place, those that explain nearly as much of it as the best."""

    def is_beaten(one: Occurrence, other: Occurrence) -> bool:
        overlap = one.alignment.start < other.alignment.end and other.alignment.start < one.alignment.end
        longer = other.alignment.matched * 0.8 > one.alignment.matched
        return overlap and (longer or (other.exact > one.exact and other.alignment.matched >= one.alignment.matched))

    return [one for one in occurrences if not any(is_beaten(one, other) for other in occurrences)]


def _signs(message: str) -> list[bool]:
    return [number.startswith("-") for number in _NUMBER.findall(message)]


def _ends_in_zero(message: str) -> bool:
    """A last number of 0, as in `with size 0`, tells an empty or 0-d tensor from a wrong index."""
    return _NUMBER.findall(message)[-1:] == ["0"]


def _dtype_kinds(message: str) -> list[str]:
    return [dtype.rstrip(string.digits) for dtype in re.findall(DTYPE, message)]


def _own_numbers(case: CaseInfo, entry: RecordedMessage, numbers: list[str]) -> str | None:
    """Where the recorded message had the value and the bound, the log has the user's."""
    message, facts = graded_message(entry)
    recorded = [int(number) for number in _NUMBER.findall(normalise(message))]
    numbers = numbers[: len(recorded)]
    if (
        len(numbers) != len(recorded)
        or not set(facts.value).isdisjoint(facts.bound)
        or any(len(each) > 30 for each in numbers)
    ):
        return None
    theirs = dict(zip(recorded, map(int, numbers), strict=True))
    values = [theirs[each] for each in facts.value if isinstance(each, int) and each in theirs]
    limits = [
        theirs[each - less] + less
        for less in (0, 1)
        for each in facts.bound
        if isinstance(each, int) and each > 1 and each - less in theirs
    ]
    name = (
        "index"
        if facts.mistake == "index" and facts.argument[:1] in [(), ("input",)]
        else (*facts.argument, "value")[0]
    )
    unit = re.search(r"number of (rows|classes|columns|elements)", case.cause)
    limit = [
        f"{each} {unit[1]}" if unit else f"the {'size' if facts.mistake == 'index' else 'limit'} is {each}"
        for each in limits
    ]
    return ", but ".join([f"{name} {value}" for value in values[:1]] + limit[:1]) or None


def _first_rows(matrix: Matrix, case_ids: tuple[str, ...]) -> Iterator[tuple[CaseInfo, MatrixRow]]:
    for case_id in case_ids:
        if row := next((row for row in matrix.rows if row.case == case_id), None):
            yield matrix.cases[case_id], row


def _by_assertion(matrix: Matrix, paste: Letters) -> Iterator[Match]:
    for known in ASSERTIONS:
        letters = Letters(known.expression).letters
        # A short expression has to follow the word "Assertion"; a long one speaks for itself.
        if (letters if len(letters) >= 16 else f"assertion{letters}") in paste.letters:
            for place, (case, row) in enumerate(_first_rows(matrix, known.cases)):
                support = min(1, int(frame_support(case.operation, (), paste.text)))
                evidence = f"the CUDA assertion `{known.expression}` of {known.source}"
                yield Match(
                    case,
                    row,
                    evidence,
                    CUDA.rewrite(row.script, row.control),
                    rank=(4, support, -place),
                    in_traceback=bool(support),
                )


def _by_frames(matrix: Matrix, excerpt: Excerpt) -> Iterator[Match]:
    """A device assert with no assertion line: the last frame is all there is to go on."""
    message = re.search(r"(?i)device-side|cudaErrorAssert", excerpt.text[excerpt.start :])
    frames = excerpt.text[: excerpt.start + (message.start() if message else 0)][-300:]
    for place, (case, row) in enumerate(
        _first_rows(matrix, tuple(dict.fromkeys(each for known in ASSERTIONS for each in known.cases)))
    ):
        if frame_support(case.operation, (), frames) >= 1:
            evidence = "the last frame alone, which is reliable only with CUDA_LAUNCH_BLOCKING=1"
            yield Match(case, row, evidence, CUDA.rewrite(row.script, row.control), rank=(1, -place))
