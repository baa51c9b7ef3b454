"""The cases that an error in a log points to."""

import io
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from errmatrix.common.errors import UsageError
from errmatrix.common.messages import normalise
from errmatrix.common.model import EAGER, CaseInfo, Rewritten
from errmatrix.results.matching import evidence
from errmatrix.results.matching.alignment import Letters
from errmatrix.results.matching.evidence import Quote
from errmatrix.results.matching.frames import Site, is_source_code, plain_name, site_before
from errmatrix.results.matching.message_index import MessageIndex, Occurrence, RecordedMessage
from errmatrix.results.matrix.history import spans
from errmatrix.results.matrix.matrix import Matrix, MatrixRow, published_matrix
from errmatrix.running.runtimes import CUDA
from errmatrix.triage.explanation.answers import Answer, answer_from, mistake_key, with_clues
from errmatrix.triage.explanation.assertions import assertions_in
from errmatrix.triage.explanation.logs import read_excerpts
from errmatrix.triage.explanation.numbers import graded_message, in_words, own_numbers
from errmatrix.triage.explanation.wordings import WORDINGS

FIND_THE_CAUSE = (
    "A CUDA kernel failed an assertion, and the traceback may blame a later, innocent call. To find the cause, "
    "run the program under `errmatrix diagnose`, or on the CPU, or with CUDA_LAUNCH_BLOCKING=1. "
    "The line with `Assertion ... failed` goes to standard error; a notebook prints it in its server's log."
)
# The log cannot tell a case from the best if its evidence is this close, unless the case is this much rarer.
CLOSE_EVIDENCE, MUCH_RARER = 1.0, 0.9
# Hundreds of derived cases can share a message. Keep only this many whose operation the log does not show.
MAX_UNSHOWN = 12
_DEVICE_ASSERT = re.compile(r"(?i)device-\s*side\s+assert\s+triggered|cudaErrorAssert")


@dataclass
class Match:
    """A case that fits a log. `evidence` says what matched, `releases` which give it, and `numbers` the user's values.

    `texts` has the script that gives the error; for a GPU error it differs from the one in `row`. `points` come from
    the log alone, `rarity` counts against an unusual case, and `prior` only orders those that are otherwise equal.
    `is_likely` means that the log cannot tell the case from the best match, and `is_variant` that the user passed
    something other than the script does.
    """

    case: CaseInfo
    row: MatrixRow
    evidence: str
    texts: Rewritten
    points: float
    in_traceback: bool
    rarity: float = 0
    prior: float = 0
    releases: list[str] = field(default_factory=list)
    numbers: str | None = None
    is_likely: bool = False
    is_variant: bool = False

    @property
    def total(self) -> float:
        return self.points + self.rarity + self.prior


@dataclass
class Explanation:
    """The matches, best first, and the `answer` that the likely ones share. There may be `advice` with no match."""

    matches: list[Match]
    advice: str | None
    answer: Answer | None = None
    is_recorded: bool = False  # Its words are, though they may point to no case.


@dataclass
class _Error:
    """One error of the log, and the cases that could have given it. It may be recorded, and yet point to none."""

    matches: list[Match]
    site: Site
    is_recorded: bool = False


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
    matcher = _Matcher(matrix) if matrix else _published_matcher()
    name = str(getattr(log, "name", "The input")).replace("<stdin>", "Standard input")
    pastes = read_excerpts(log, name, matcher.is_promising)
    asserted = [site_before(paste.text, found.start()) for paste in pastes if (found := _device_assert(paste))]
    errors = [error for paste in pastes for error in matcher.errors_in(paste, asserted)]
    if not any(re.search(r"assertion(?!s)\w{0,200}?failed", paste.letters) for paste in pastes):
        errors += map(matcher.by_last_frame, asserted)
    answer = _explanation([error for error in errors if error.matches], FIND_THE_CAUSE if asserted else None)
    answer.is_recorded = bool(answer.matches) or any(error.is_recorded for error in errors)
    return answer


@cache
def _published_matcher() -> "_Matcher":
    return _Matcher(published_matrix())


def _device_assert(paste: Letters) -> re.Match[str] | None:
    return _DEVICE_ASSERT.search(paste.text, paste.places[0] if paste.places else 0)


def _explanation(errors: list[_Error], advice: str | None) -> Explanation:
    if not errors:
        return Explanation([], advice)
    for error in errors:
        error.matches.sort(key=lambda match: (-match.total, evidence.tie_order(match.case, match.row.script)))
    errors.sort(key=lambda error: -error.matches[0].total)
    by_case: dict[str, Match] = {}
    for match in (match for error in errors for match in error.matches):
        first = by_case.setdefault(match.case.id, match)
        first.releases = first.releases or match.releases
    best, site = errors[0].matches[0], errors[0].site
    likely = [
        match
        for match in errors[0].matches
        if match is by_case[match.case.id]
        and match.points >= best.points - CLOSE_EVIDENCE
        and match.rarity >= best.rarity - MUCH_RARER
    ]
    for match in likely:
        match.is_likely = True
    # A message that many operations give may also come from one that was never recorded.
    speakers = {plain_name(match.case.operation) for match in errors[0].matches}
    is_called = best.in_traceback or len(speakers) <= 2 or not site.has_frames
    answer = answer_from(
        [_in_written_terms(match) for match in likely], _agreed(likely), is_called=is_called, is_variant=best.is_variant
    )
    return Explanation(list(by_case.values()), advice, with_clues(answer, likely[0].case, likely[0].row.script, site))


def _in_written_terms(match: Match) -> CaseInfo:
    """Return the match's case. A generated out-of-range index or dimension is relabelled as the written cases are."""
    case = match.case
    is_out_of_range = match.row.script.facts.mistake == "index" and case.kind in ("index", "dimension")
    return replace(case, side="outside", argument="") if is_out_of_range and case.tier != "written" else case


def _agreed(matches: list[Match]) -> str | None:
    said = [match.numbers for match in matches if match.numbers]
    return said[0] if len({tuple(evidence.NUMBER.findall(each)) for each in said}) == 1 else None


class _Matcher:
    def __init__(self, matrix: Matrix) -> None:
        self.matrix, self.index = matrix, MessageIndex(matrix)
        written = [case for case in matrix.cases.values() if case.tier == "written"]
        self.newest = {axis.columns[-1] for axis in matrix.axes}
        self.eager = {column for column, each in enumerate(matrix.environments) if each.mode == EAGER}
        self.assertions = assertions_in(matrix)
        self.ways = Counter(case.operation for case in written)

    def is_promising(self, line: str) -> bool:
        is_known = any(re.search(wording.pattern, line) for wording in WORDINGS)
        return is_known or "Assertion" in line or "device-side" in line or self.index.is_promising(line)

    def errors_in(self, paste: Letters, asserted: list[Site]) -> Iterator[_Error]:
        """Yield each error in the paste with its matches. CUDA assertions take their site from `asserted`."""
        for group in _by_place(self.index.occurrences(paste)):
            start = min(each.alignment.start for each in group)
            if is_source_code(paste.text, start):
                continue
            site = site_before(paste.text, start)
            matches = [match for occurrence in group for match in self._by_message(occurrence, paste.text, site)]
            rules = Counter(mistake_key(match.case) for match in matches if match.case.tier == "written")
            for match in matches:
                match.prior += evidence.COMMON_RULE * math.log1p(rules[mistake_key(match.case)])
            yield _Error(_without_copies(matches), site, is_recorded=any(each.exact for each in group))
        yield from self._by_wording(paste, asserted)
        yield from self._by_assertion(paste, asserted)

    def _place_of(self, entry: RecordedMessage) -> tuple[object, ...]:
        case = self.matrix.cases[entry.row.case]
        return evidence.tie_order(case, self.matrix.rows_by_case[case.id][0].script)

    def _by_message(self, occurrence: Occurrence, log: str, site: Site) -> Iterator[Match]:
        start, end = occurrence.alignment.start, occurrence.alignment.end
        line = log[max(0, start - 80) : start].rstrip().rpartition("\n")[2] + " " + log[start:end]
        quote = Quote(_whole_message(log, start, end), line, site)
        said = "the message" if occurrence.exact else "the message, in part"
        entries = sorted(occurrence.entries, key=self._place_of)
        cases = [self.matrix.cases[entry.row.case] for entry in entries]
        speakers = {plain_name(case.operation) for case in cases if case.tier == "written"}
        unshown = 0
        saying = set[int]().union(*(entry.columns for entry in occurrence.entries))
        releases = spans(self.matrix, saying & self.eager or saying)
        for entry, case in zip(entries, cases, strict=True):
            shown = evidence.operation_points(case, quote)
            if case.tier == "derived" and not shown:
                unshown += 1
                if unshown > MAX_UNSHOWN:
                    continue
            # An old release lacked support. That is no mistake.
            if case.is_valid and not entry.row.script.checks_result:
                continue
            if case.tier == "private" and not evidence.names_operator(log, case.operation):
                continue
            if not evidence.is_enough(case, entry, quote, shown, len(speakers)):
                continue
            points: float = evidence.WHOLE_MESSAGE if occurrence.exact else evidence.PART_OF_MESSAGE
            points += evidence.message_points(entry, graded_message(entry)[0], quote)
            columns = frozenset(entry.columns & self.eager or entry.columns)
            script, texts = entry.row.script, self.matrix.texts_at(entry.row, min(columns))
            points += evidence.call_points(case, script, site, shown)
            match = Match(case, entry.row, said, texts, points, in_traceback=shown > 0)
            match.rarity = evidence.rarity_points(case, script, quote)
            match.rarity += evidence.NO_LONGER_SAID if entry.columns.isdisjoint(self.newest) else 0
            match.rarity += evidence.ONLY_IN_ANOTHER_MODE if entry.columns.isdisjoint(self.eager) else 0
            match.prior = evidence.prior_points(case, script, self.ways[case.operation])
            match.releases = releases
            match.numbers = own_numbers(case, entry, quote.text) if occurrence.exact else None
            match.is_variant = evidence.names_another_class(entry, quote)
            yield match

    def _by_wording(self, paste: Letters, asserted: list[Site]) -> Iterator[_Error]:
        for wording in WORDINGS:
            # A wrap may fall between any two words.
            pattern = wording.pattern.replace(" ", r"\s+").replace(r"\d\s+x", r"\d x")
            found = re.search(pattern, paste.text, re.DOTALL)
            if not found:
                continue
            is_assertion = "Assertion" in paste.text[max(0, found.start() - 20) : found.start()]
            site = _trusted(asserted) if is_assertion else site_before(paste.text, found.start())
            quote = Quote(found[0], paste.text[found.start() : found.end() + 200], site)
            matches = list(self._known(wording.cases, f"the wording of {wording.speaker}", evidence.WORDING, quote))
            numbers = {name: int(number) for name, number in found.groupdict().items() if number}
            for match in matches:
                match.numbers = in_words(numbers.get("value"), numbers.get("bound"))
            yield _Error([match for match in matches if match.in_traceback or not wording.needs_operation], site)

    def _by_assertion(self, paste: Letters, asserted: list[Site]) -> Iterator[_Error]:
        for known in self.assertions:
            letters = Letters(known.expression).letters
            # A short expression has to follow the word "Assertion"; a long one speaks for itself.
            wanted = letters if len(letters) >= 16 else f"assertion{letters}" if letters else "assertionfailed"
            if wanted in paste.letters and Letters(known.kernel).letters in paste.letters:
                named = f"`{known.expression}`" if letters else f"in `{known.kernel}`"
                said = f"the CUDA assertion {named}" + (f" of {known.source}" if known.source else ", as recorded")
                site = _trusted(asserted)
                matches = list(self._known(known.cases, said, evidence.ASSERTION, Quote("", "", site), on_gpu=True))
                for match in matches:
                    match.releases = spans(self.matrix, set(known.columns))
                    # Any operation may fail a kernel that has no expression of its own.
                    match.is_variant = not letters and not match.in_traceback
                yield _Error(matches, site)

    def by_last_frame(self, site: Site) -> _Error:
        """Match a device assert by its last frame alone, for a log that has no assertion line."""
        cases = tuple(dict.fromkeys(case for known in self.assertions for case in known.cases))
        said = "the last frame alone, which is reliable only with CUDA_LAUNCH_BLOCKING=1"
        matches = self._known(cases, said, evidence.LAST_FRAME_ALONE, Quote("", "", site), on_gpu=True)
        shown = [match for match in matches if match.points >= evidence.IN_OUTER_FRAME]
        return _Error([match for match in shown if "item__" not in match.case.operation], site)

    def _known(
        self, ids: tuple[str, ...], said: str, points: float, quote: Quote, *, on_gpu: bool = False
    ) -> Iterator[Match]:
        """Yield a match for each case in `ids`, which come from a table that lists the commonest first."""
        for place, case_id in enumerate(ids):
            if found := self._first_row(case_id):
                case, row = found
                texts = CUDA.rewrite(row.script, row.control) if on_gpu else Rewritten(row.script, row.control)
                shown = evidence.operation_points(case, quote)
                from_log = points + evidence.call_points(case, row.script, quote.site, shown)
                yield Match(case, row, said, texts, from_log, in_traceback=shown > 0, prior=-place / 100)

    def _first_row(self, case_id: str) -> tuple[CaseInfo, MatrixRow] | None:
        """Return a case and its first row, from the matrix or else the corpus: a GPU case may be in no results."""
        if rows := self.matrix.rows_by_case.get(case_id):
            return self.matrix.cases[case_id], rows[0]
        from errmatrix.catalogue.corpus import bundled_corpus, read_entry

        entry = read_entry(bundled_corpus(), case_id)
        if entry is None or not entry.repros:
            return None
        repro = entry.repros[0]
        no_cells: list[int | None] = [None] * len(self.matrix.environments)
        return entry.info, MatrixRow(case_id, repro.id, repro.script, repro.control, [], no_cells)


def _without_copies(matches: list[Match]) -> list[Match]:
    """Drop derived cases whose operation also has a matching written case, which says the same more precisely."""
    written = {plain_name(match.case.operation) for match in matches if match.case.tier == "written"}
    return [each for each in matches if each.case.tier != "derived" or plain_name(each.case.operation) not in written]


def _trusted(asserted: list[Site]) -> Site:
    """Return the first device assert's site, marked frameless: kernels fail late, so its line rules no call out."""
    site = asserted[0] if asserted else Site([], "", has_frames=False)
    return Site(site.library, site.own_line, has_frames=False)


def _whole_message(text: str, start: int, end: int) -> str:
    """Return the normalised message at `start:end`, widened to the numbers at its ends, which an alignment omits."""
    before = re.search(r"[^A-Za-z:\n]*\Z", text[max(0, start - 24) : start])
    after = re.match(r"[^\n]*?(?:<class '[\w.]+|(?=[A-Za-z]{3}|\n|\Z)(?:[<>|]?\w*\d)?)", text[end : end + 80])
    return normalise((before[0] if before else "") + text[start:end] + (after[0] if after else ""))


def _by_place(occurrences: list[Occurrence]) -> list[list[Occurrence]]:
    """Group overlapping occurrences, dropping any that explains much less of the text than another one there."""

    def overlap(one: Occurrence, other: Occurrence) -> bool:
        return one.alignment.start < other.alignment.end and other.alignment.start < one.alignment.end

    def is_beaten(one: Occurrence, other: Occurrence) -> bool:
        longer = other.alignment.matched * 0.8 > one.alignment.matched
        is_better = longer or (other.exact > one.exact and other.alignment.matched >= one.alignment.matched)
        return overlap(one, other) and is_better

    groups: list[list[Occurrence]] = []
    for one in sorted(occurrences, key=lambda each: each.alignment.start):
        if not any(is_beaten(one, other) for other in occurrences):
            if groups and overlap(groups[-1][0], one):
                groups[-1].append(one)
            else:
                groups.append([one])
    return groups
