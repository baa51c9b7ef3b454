"""What is known of one case."""

from dataclasses import dataclass
from functools import cached_property

from errmatrix.catalogue.corpus import Entry
from errmatrix.catalogue.lookup import choose_repro
from errmatrix.common.errors import UsageError
from errmatrix.common.model import CaseInfo, Environment, Rewritten, Row
from errmatrix.reporting.worklist.examples import family_of_operation
from errmatrix.results.grading.grader import Grade
from errmatrix.results.matrix.axes import Axis
from errmatrix.results.matrix.history import Period, periods
from errmatrix.results.matrix.matrix import Matrix, MatrixRow
from errmatrix.results.matrix.replays import Replay, replays
from errmatrix.running.runtimes import CPU, Runtime, runtime_for, runtime_of


@dataclass
class Card:
    """What `show` knows of a case. `row` is the repro shown, one of `rows`; `device` limits history to that device."""

    matrix: Matrix
    case: CaseInfo
    row: MatrixRow
    rows: list[MatrixRow]
    device: str | None

    @cached_property
    def history(self) -> list[tuple[Axis, list[Period]]]:
        axes = self.matrix.home_axes(self.row)
        chosen = [axis for axis in axes if self.device in (None, self.matrix.environments[axis.columns[0]].device_type)]
        return [(axis, found) for axis in chosen if (found := periods(self.matrix, self.row, axis))]

    @cached_property
    def column(self) -> int | None:
        """The matrix column of the newest release that ran the repro."""
        return self.history[0][1][-1].columns[-1] if self.history else None

    @property
    def environment(self) -> Environment | None:
        return None if self.column is None else self.matrix.environments[self.column]

    @property
    def title(self) -> str:
        """The display name of the environment in `column`, or "" if the repro was never run."""
        return "" if self.column is None else self.matrix.title(self.column, self.history[0][0])

    @property
    def newest(self) -> Row | None:
        return None if self.column is None else self.row.at(self.column)

    @property
    def runtime(self) -> Runtime:
        if self.environment:
            return runtime_of(self.environment)
        return runtime_for(self.device or (CPU.device if CPU.device in self.case.devices else self.case.devices[0]))

    @cached_property
    def texts(self) -> Rewritten:
        """The script and its control as they ran in `column`, or as they would run if never measured."""
        if self.column is not None:
            return self.matrix.texts_at(self.row, self.column)
        return self.runtime.rewrite(self.row.script, self.row.control) or Rewritten(self.row.script, self.row.control)

    def script_in(self, period: Period) -> str:
        return self.matrix.texts_at(self.row, period.columns[-1]).script.source

    @property
    def grade(self) -> Grade:
        return Grade(None) if self.column is None else self.row.grade_at(self.column)

    @cached_property
    def replays(self) -> list[Replay]:
        """The public reports that the case replays."""
        found = replays(self.matrix) if self.case.reports else []
        return [each for each in found if self.case.is_linked_to(each.report.link)]

    @cached_property
    def siblings(self) -> list[Row]:
        """Other operations that are given the same mistake, in the same release."""
        if self.column is None:
            return []
        found: dict[str, Row] = {}
        for row in self.matrix.rows:
            case = self.matrix.cases[row.case]
            is_other = (case.operation, case.use) != (self.case.operation, self.case.use)
            is_alike = is_other and _mistake_of(case) == _mistake_of(self.case)
            if is_alike and (cell := row.at(self.column)):
                found.setdefault(row.case, cell)
        family = family_of_operation(self.case.operation)

        def nearness(row: Row) -> tuple[bool, bool, str]:
            case = self.matrix.cases[row.case]
            return family_of_operation(case.operation) != family, case.cause != self.case.cause, row.case

        # Operations have little in common beyond an argument's name, unless someone wrote both cases.
        related = [each for each in found.values() if self.case.tier == "written" or not nearness(each)[0]]
        return sorted(related, key=nearness)


def _mistake_of(case: CaseInfo) -> tuple[object, ...]:
    return case.family, case.argument, case.rule, case.tier, case.is_valid


def make_card(
    matrix: Matrix, entry: Entry | None, case_id: str, repro: str | None = None, device: str | None = None
) -> Card:
    """Build the card for `repro`, or for the case's worst repro. `entry` adds the repros that the matrix lacks."""
    rows = list(matrix.rows_by_case.get(case_id, ()))
    measured = {row.repro for row in rows}
    no_cells: list[int | None] = [None] * len(matrix.environments)
    for each in entry.repros if entry else ():
        if each.id not in measured:
            rows.append(MatrixRow(case_id, each.id, each.script, each.control, [], no_cells))
    if not rows:
        raise UsageError(f"{case_id} has no repro yet. Run `errmatrix generate`, then give its folder as --corpus.")
    case = matrix.cases[case_id] if entry is None else entry.info
    if device and device not in case.devices:
        raise UsageError(f"{case_id} does not run on {device}. Use --device {case.devices[0]}.")
    cards = [Card(matrix, case, row, rows, device) for row in rows]
    if repro:
        chosen = choose_repro([row.repro for row in rows], repro, case_id)
        return next(card for card in cards if card.row.repro == chosen)
    replayed = [each.row for each in cards[0].replays if each.is_reproduced]
    # Unless a repro is unchecked today, the one that shows a report comes first.
    return min(cards, key=lambda card: (_interest(card), card.row not in replayed))


def _interest(card: Card) -> int:
    """Return a sort key: repros that crash or hang today first, then wrongly accepted, other measured, unmeasured."""
    if card.newest is None:
        return 3
    outcome = card.newest.outcome
    if outcome.verdict != "unchecked":
        return 2
    return 1 if outcome.kind == "accepted" else 0
