"""Finding a better message that the same library really gives for the same mistake. No word here is ours."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from errmatrix.common.messages import as_raised
from errmatrix.common.model import CaseInfo, Row
from errmatrix.common.scripts import has_huge_number
from errmatrix.common.subjects import library_of
from errmatrix.reporting.worklist.usage import usage_key
from errmatrix.results.comparison.accidents import was_meant
from errmatrix.results.grading.grader import Grade
from errmatrix.results.grading.rows import as_graded
from errmatrix.results.matrix.matrix import Matrix, MatrixRow
from errmatrix.running.runtimes import CPU

LEAST_GAIN, LEAST_SCORE = 10, 70
# What tells the forms of one operation apart.
_FORM = re.compile(r"\dd|_$|(?<=\.)(?:lazy|quantized)|transposed?|withindices")


@dataclass(frozen=True)
class Suggestion:
    """A recorded message, with the case and the release, device or mode in which the library gives it."""

    message: str
    operation: str
    case: str
    repro: str
    where: str


def family_of_operation(operation: str) -> str:
    """A key that an operation shares with its method, its layer, and its in-place and its 1-D to 3-D forms."""
    return _FORM.sub("", usage_key(operation))


class Examples:
    """The messages of some matrices, by mistake."""

    def __init__(self, matrices: Sequence[Matrix]) -> None:
        self._matrices = matrices

    @cached_property
    def _by_mistake(self) -> dict[object, list[tuple[Matrix, MatrixRow]]]:
        found = defaultdict(list)
        for matrix in self._matrices:
            for row in matrix.rows:
                case = matrix.cases[row.case]
                is_usual = case.tier != "private" and not has_huge_number(row.script.source)
                if is_usual and not (case.is_valid or row.script.is_valid):
                    found[_mistake_of(case, row.script.source)].append((matrix, row))
        return found

    def better_than(self, case: CaseInfo, row: Row, grade: Grade, lacks: Collection[str]) -> Suggestion | None:
        """Return the best message that has what this one `lacks`. One for the very same script comes first."""

        def candidates() -> Iterator[tuple[tuple[bool, float, int], Suggestion]]:
            for matrix, other in self._by_mistake.get(_mistake_of(case, row.script.source), ()):
                is_same = other.repro == row.repro
                for column in _columns(matrix, other, is_same):
                    cell, found = other.at(column), other.grade_at(column)
                    if cell and cell.outcome.kind == "raised" and was_meant(cell) and _is_better(found, grade, lacks):
                        said = as_raised(as_graded(cell)[1]), matrix.cases[other.case].operation
                        yield (is_same, found.score or 0, column), Suggestion(*said, *cell.key, matrix.title(column))

        return max(candidates(), key=lambda each: each[0], default=(None, None))[1]


def _columns(matrix: Matrix, row: MatrixRow, is_same: bool) -> list[int]:
    """Another script counts with what it says today. A compiler only wraps the library's words in its own."""
    newest = {axis.columns[-1] for axis in matrix.axes}
    return [
        column
        for column, each in enumerate(matrix.environments)
        if each.mode in (CPU.mode, "meta") and row.cells[column] is not None and (is_same or column in newest)
    ]


def _is_better(found: Grade, own: Grade, lacks: Collection[str]) -> bool:
    is_sound = found.credit("internals") == found.credit("truth") == 1
    is_enough = (found.score or 0) >= max((own.score or 0) + LEAST_GAIN, LEAST_SCORE)
    return is_sound and is_enough and any(found.credit(name) == 1 for name in lacks)


def _mistake_of(case: CaseInfo, source: str) -> object:
    """An index or a dimension is out of range in one way everywhere. Other mistakes are alike only in one family."""
    if case.kind is None:
        return case.id
    is_universal = case.kind in ("index", "dimension") and case.side in ("high", "low", "outside")
    family = None if is_universal and case.tier == "written" else family_of_operation(case.operation)
    return library_of(case.operation, source), family, case.mistake, case.rule
