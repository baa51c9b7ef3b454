"""`show`: what is known of one case."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from errmatrix.catalogue.corpus import Entry
from errmatrix.catalogue.selection import contains, suggest
from errmatrix.errors import UsageError, did_you_mean
from errmatrix.grading.grader import Grade
from errmatrix.model import CaseInfo, Row
from errmatrix.report.matrix import Axis, Matrix, MatrixRow
from errmatrix.scripts import source_on
from errmatrix.triage.history import Period, periods

MAX_LISTED = 25


@dataclass
class Card:
    """`row` is the repro that is shown; `rows` holds all of the case's."""

    matrix: Matrix
    case: CaseInfo
    row: MatrixRow
    rows: list[MatrixRow]

    @cached_property
    def axes(self) -> list[Axis]:
        return self.matrix.home_axes(self.row)

    @cached_property
    def history(self) -> list[tuple[Axis, list[Period]]]:
        return [(axis, found) for axis in self.axes if (found := periods(self.matrix, self.row, axis))]

    @cached_property
    def column(self) -> int | None:
        """The newest release that ran the repro."""
        return self.history[0][1][-1].columns[-1] if self.history else None

    @property
    def newest(self) -> Row | None:
        return None if self.column is None else self.row.at(self.column)

    @property
    def script(self) -> str:
        return source_on(self.row.script, "cpu" if "cpu" in self.case.devices else "cuda")

    @property
    def grade(self) -> Grade:
        return Grade(None) if self.column is None else self.row.grade_at(self.column)

    @cached_property
    def siblings(self) -> list[tuple[Row, Grade]]:
        """Other operations that are given the same mistake, in the same release."""
        found: dict[str, tuple[Row, Grade]] = {}
        for row in self.matrix.rows if self.column is not None else ():
            other = self.matrix.cases[row.case]
            cell = row.at(self.column or 0)
            if cell and other.id != self.case.id and (other.family, other.rule) == (self.case.family, self.case.rule):
                found.setdefault(other.id, (cell, row.grade_at(self.column or 0)))
        return sorted(
            found.values(), key=lambda item: (self.matrix.cases[item[0].case].cause != self.case.cause, item[0].case)
        )


def find_case(ids: Iterable[str], typed: str) -> str:
    """The one id that holds `typed`. Whole segments count before parts of them."""
    known = sorted(ids)
    for part in (f"/{typed.strip().strip('/')}/", typed):
        found = [case_id for case_id in known if contains(f"/{case_id}/", part)]
        if len(found) == 1:
            return found[0]
        if found:
            more = f"\n  and {len(found) - MAX_LISTED} more" if len(found) > MAX_LISTED else ""
            listing = "\n  ".join(found[:MAX_LISTED])
            raise UsageError(f"{typed!r} fits {len(found)} cases. Give more of the id:\n  {listing}{more}")
    raise UsageError(f"No case has {typed!r} in its id.{suggest(typed, known)} `errmatrix list` shows all.")


def choose_repro(ids: list[str], typed: str, case_id: str) -> str:
    found = [repro for repro in ids if repro.startswith(typed.strip())]
    if len(found) != 1:
        raise UsageError(f"--repro {typed!r} does not name one repro of {case_id}.{did_you_mean(typed, ids, most=5)}")
    return found[0]


def make_card(matrix: Matrix, entry: Entry | None, case_id: str, repro: str | None = None) -> Card:
    """`entry` supplies the repros of a case that the matrix has not measured."""
    rows = [row for row in matrix.rows if row.case == case_id]
    if not rows and entry:
        unmeasured: list[int | None] = [None] * len(matrix.environments)
        rows = [MatrixRow(case_id, each.id, each.script, each.control, [], unmeasured) for each in entry.repros]
    if not rows:
        raise UsageError(f"{case_id} has no repro yet. Run `errmatrix generate`, then give its folder as --corpus.")
    case = matrix.cases[case_id] if entry is None else entry.info
    cards = [Card(matrix, case, row, rows) for row in rows]
    if repro:
        chosen = choose_repro([row.repro for row in rows], repro, case_id)
        return next(card for card in cards if card.row.repro == chosen)
    return min(cards, key=_interest)


def _interest(card: Card) -> int:
    """A repro that crashes today comes first, then one that is accepted, then the first."""
    outcome = card.newest.outcome if card.newest else None
    if outcome is None or outcome.verdict != "unchecked":
        return 2
    return int(outcome.kind == "accepted")
