"""A repro's history along one axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from errmatrix.common.messages import behaviour, describe
from errmatrix.common.model import Outcome, Row
from errmatrix.results.matrix.axes import Axis
from errmatrix.results.matrix.matrix import Matrix, MatrixRow
from errmatrix.results.storage.record import version_key
from errmatrix.running.environments.releases import listed_releases


@dataclass(frozen=True)
class Period:
    """Neighbouring columns with one behaviour."""

    columns: list[int]
    cells: list[Row]
    untested_within: list[str]
    untested_before: list[str]

    @property
    def cell(self) -> Row:
        return self.cells[-1]


def periods(matrix: Matrix, row: MatrixRow, axis: Axis) -> list[Period]:
    cells = [(column, cell) for column in axis.columns if (cell := row.at(column)) and cell.outcome.kind != "not_run"]
    tested = {matrix.environments[column].version_of(axis.library) for column, _ in cells}

    def untested(first: int, last: int) -> list[str]:
        low, high = (version_key(matrix.environments[column].version_of(axis.library)) for column in (first, last))
        releases = listed_releases(axis.library)
        return [
            each.version for each in releases if low < version_key(each.version) < high and each.version not in tested
        ]

    found: list[Period] = []
    for _, group in groupby(cells, lambda item: _shown(item[1].outcome)):
        members = list(group)
        columns = [column for column, _ in members]
        before = untested(found[-1].columns[-1], columns[0]) if found else []
        found.append(Period(columns, [cell for _, cell in members], untested(columns[0], columns[-1]), before))
    return found


def _shown(outcome: Outcome) -> object:
    """Return the key by which neighbouring releases are merged into one line of a history."""
    return describe(outcome) if outcome.kind == "unsupported" else (behaviour(outcome), bool(outcome.warning))


def span(axis: Axis, columns: Sequence[int]) -> str:
    first, last = axis.label_of(columns[0]), axis.label_of(columns[-1])
    return first if len(columns) == 1 else f"{first} to {last}"


def spans(matrix: Matrix, columns: set[int]) -> list[str]:
    """Describe columns as version ranges, such as `torch 1.13.1 to 2.16.0`, one for each unbroken run."""
    found = []
    for axis in matrix.axes:
        own = {column for column in columns if matrix.main_axes[column] is axis}
        for run in (list(run) for inside, run in groupby(axis.columns, own.__contains__) if inside):
            found.append(matrix.title(run[0]) + (f" to {axis.label_of(run[-1])}" if len(run) > 1 else ""))
    return found
