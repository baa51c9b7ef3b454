"""Replays: for each public report that a case links, which releases show its symptom."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from errmatrix.common.bug_reports import BugReport, is_same_report, thread_of
from errmatrix.common.messages import as_raised
from errmatrix.common.model import EAGER, CaseInfo, Row
from errmatrix.results.grading.symptoms import Symptom, symptom_of
from errmatrix.results.grading.unmeant import is_accident
from errmatrix.results.matrix.axes import Axis
from errmatrix.results.matrix.matrix import Matrix, MatrixRow
from errmatrix.results.storage.record import library_order

# What one release does with a report's script: it shows the symptom, fails in another way, or is right.
State = Literal["shows", "fails", "right"]
# `changed` fails in another way in the newest release, and `removed` lacks the operation there.
Status = Literal["regressed", "present", "changed", "mended", "removed", "not-reproduced", "not-measured"]


def state_of(report: BugReport, cell: Row) -> State | None:
    """Return how a cell stands to a report, or None if the release could not run the script."""
    outcome, symptom = cell.outcome, symptom_of(cell)
    if outcome.verdict in ("unsupported", "not_run"):
        return None
    is_unchecked = outcome.kind == "accepted" and outcome.verdict == "unchecked"
    has_words = outcome.has_message and report.says in as_raised(outcome)
    shows = {
        "wrong-result": is_unchecked or bool(outcome.cpu_difference),
        "accepted": is_unchecked,
        "crash": symptom in (Symptom.CRASH, Symptom.HANG),
        "assertion": has_words and (bool(report.says) or is_accident(outcome)),
        "refused": has_words,
        "message": has_words,
    }
    if shows[report.symptom or "accepted"]:
        return "shows"
    is_valid = cell.script.is_valid or report.symptom == "refused"
    is_bad_error = outcome.has_message and (is_valid or is_accident(outcome) or cell.is_unrelated)
    return "fails" if symptom is not None or is_bad_error else "right"


@dataclass(frozen=True)
class History:
    """One repro's states along one axis. `states` has the columns that ran it, in version order."""

    row: MatrixRow
    axis: Axis
    states: dict[int, State]

    @property
    def showing(self) -> list[int]:
        return [column for column, state in self.states.items() if state == "shows"]

    @property
    def newest(self) -> int:
        """The newest column that has a result for the repro, even if that is `unsupported`."""
        return next(column for column in reversed(self.axis.columns) if self.row.at(column))

    @property
    def now(self) -> State | None:
        return self.states.get(self.newest)

    @property
    def runs(self) -> list[tuple[State, list[int]]]:
        return [(state, list(columns)) for state, columns in groupby(self.states, self.states.__getitem__)]

    @property
    def status(self) -> Status:
        if not self.showing:
            return "not-reproduced"
        if self.now == "shows":
            was_mended = any(state == "right" for state in list(self.states.values())[self._first_shown :])
            return "regressed" if was_mended else "present"
        return "mended" if self.now == "right" else "changed" if self.now else "removed"

    @property
    def _first_shown(self) -> int:
        return list(self.states).index(self.showing[0])


@dataclass(frozen=True)
class Replay:
    """A report, and the history of the repro that stands for it. `siblings` has a history for each related case.

    With `has_fault`, this repro or another of the report's goes wrong in the newest release.
    """

    report: BugReport
    case: CaseInfo
    row: MatrixRow
    history: History | None
    siblings: list[History]
    has_fault: bool = False

    @property
    def status(self) -> Status:
        return self.history.status if self.history else "not-measured"

    @property
    def is_reproduced(self) -> bool:
        return self.status not in ("not-reproduced", "not-measured")

    @property
    def failing_siblings(self) -> list[History]:
        """The related operations in which the newest release still has a mistake that is mended in its own."""
        is_mended = self.status == "mended"
        return [each for each in self.siblings if is_mended and _still_fails(self.report, each)]

    @property
    def is_closable(self) -> bool:
        """Whether it was seen open, and the newest release is right. Other words for an error need not be better."""
        is_doubtful = self.report.symptom == "message" or self.has_fault or self.failing_siblings
        return bool(self.report.open_on) and self.status == "mended" and not is_doubtful


def _still_fails(report: BugReport, sibling: History) -> bool:
    """Whether a sibling shows the symptom or a worse one. Another refusal may only mean that it is not supported."""
    cell = sibling.row.at(sibling.newest)
    symptom = cell and symptom_of(cell)
    return sibling.now == "shows" or (symptom not in (None, Symptom.VALID_REFUSED) and report.symptom != "message")


def replays(matrix: Matrix) -> list[Replay]:
    """Return a replay of each report that has a symptom, by library and number."""
    linked: defaultdict[str, list[tuple[BugReport, CaseInfo]]] = defaultdict(list)
    for case in matrix.cases.values():
        for report in (each for each in case.reports if each.symptom):
            linked[report.name].append((report, case))
    related = [case for case in matrix.cases.values() if case.sibling_of]
    found = [_replay(matrix, pairs, related) for pairs in linked.values()]
    return sorted(found, key=lambda each: _order(each.report))


def _replay(matrix: Matrix, pairs: Sequence[tuple[BugReport, CaseInfo]], related: Sequence[CaseInfo]) -> Replay:
    report, case = pairs[0]
    histories = [(history, *pair) for pair in pairs for history in _histories(matrix, *pair)]
    if not histories:
        return Replay(report, case, matrix.rows_by_case[case.id][0], None, [])
    history, report, case = max(histories, key=lambda each: _interest(each[0]))
    siblings = (each for each in related if any(is_same_report(link, report.link) for link in each.sibling_of))
    tried = [_histories(matrix, report, each) for each in siblings]
    has_fault = any(each.now in ("shows", "fails") for each, _, _ in histories)
    return Replay(report, case, history.row, history, [max(each, key=_concern) for each in tried if each], has_fault)


def _histories(matrix: Matrix, report: BugReport, case: CaseInfo) -> list[History]:
    found = []
    for row in matrix.rows_by_case[case.id]:
        for axis in matrix.home_axes(row):
            environment = matrix.environments[axis.columns[0]]
            cells = {column: cell for column in axis.columns if (cell := row.at(column))}
            if cells and (environment.device_type, environment.mode) == (report.device, EAGER):
                states = {column: state for column, cell in cells.items() if (state := state_of(report, cell))}
                found.append(History(row, axis, states))
    return found


def _interest(history: History) -> tuple[int, ...]:
    """Return a key that is highest for the repro that shows the symptom latest, and then in the most releases."""
    latest = history.axis.columns.index(history.showing[-1]) if history.showing else -1
    return latest, history.now == "fails", len(history.showing), len(history.states), -len(history.row.script.source)


def _concern(history: History) -> tuple[int, ...]:
    return history.now == "shows", history.now == "fails", *_interest(history)


def _order(report: BugReport) -> tuple[object, ...]:
    _, number = thread_of(report.link) or ("", "0")
    subject = report.subject or ""
    return library_order("torch" if subject == "torchvision" else subject), subject, int(number), report.link
