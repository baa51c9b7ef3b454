"""The published matrix as it ships in the wheel, and a repro's history in any matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path

import msgspec

from errmatrix.environments.releases import listed_releases
from errmatrix.files import write_atomically
from errmatrix.messages import behaviour
from errmatrix.model import Row
from errmatrix.report.matrix import Axis, Matrix, MatrixRow, build_matrix, version_key
from errmatrix.results import load_results

HISTORY = Path(__file__).with_name("history.json")


@cache
def published_history() -> Matrix:
    return msgspec.json.decode(HISTORY.read_bytes(), type=Matrix)


def load_matrix(results: Sequence[Path]) -> Matrix:
    """The matrix of these results, or the published one if none is given."""
    return build_matrix(load_results(results)) if results else published_history()


def encode_history(matrix: Matrix) -> bytes:
    """One row a line, so that a refresh reads well in a diff."""
    return msgspec.json.encode(matrix).replace(b'{"case":', b'\n{"case":') + b"\n"


def write_history(matrix: Matrix) -> None:
    write_atomically(HISTORY, encode_history(matrix))


@dataclass(frozen=True)
class Period:
    """Neighbouring columns with one behaviour. `cell` is the last one's."""

    columns: list[int]
    cell: Row
    untested_within: list[str]
    untested_before: list[str]


def periods(matrix: Matrix, row: MatrixRow, axis: Axis) -> list[Period]:
    cells = [(column, cell) for column in axis.columns if (cell := row.at(column)) and cell.outcome.kind != "not_run"]
    tested = {matrix.environments[column].version for column, _ in cells}

    def untested(first: int, last: int) -> list[str]:
        low, high = (version_key(matrix.environments[column].version) for column in (first, last))
        releases = listed_releases("torch" if axis.library == "torch" else "pillow")
        return [
            each.version for each in releases if low < version_key(each.version) < high and each.version not in tested
        ]

    found: list[Period] = []
    for _, group in groupby(cells, lambda item: behaviour(item[1].outcome)):
        members = list(group)
        columns = [column for column, _ in members]
        before = untested(found[-1].columns[-1], columns[0]) if found else []
        found.append(Period(columns, members[-1][1], untested(columns[0], columns[-1]), before))
    return found


def span(matrix: Matrix, columns: Sequence[int]) -> str:
    first, last = matrix.labels[columns[0]], matrix.labels[columns[-1]]
    return first if len(columns) == 1 else f"{first} to {last}"


def spans(matrix: Matrix, columns: set[int]) -> list[str]:
    """Such as `torch 1.13.1 to 2.16.0`, one for each unbroken run."""
    runs = (list(run) for axis in matrix.axes for inside, run in groupby(axis.columns, columns.__contains__) if inside)
    return [matrix.title(run[0]) + (f" to {matrix.labels[run[-1]]}" if len(run) > 1 else "") for run in runs]
