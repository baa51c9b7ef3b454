"""The findings as data: what the newest releases leave unchecked, by root cause, worst first."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from errmatrix.common.errors import UsageError
from errmatrix.common.files import read_toml
from errmatrix.common.messages import behaviour
from errmatrix.common.model import EAGER, CaseInfo, Row
from errmatrix.results.grading.symptoms import Symptom, symptom_of
from errmatrix.results.grading.unmeant import is_accident
from errmatrix.results.matrix.axes import Axis
from errmatrix.results.matrix.matrix import Matrix, MatrixRow


class RootCause(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Cases that fail for one reason, and what a search of the upstream tracker found.

    Of equally bad cases, one that fits the first pattern is shown. `related` threads are near, and no report of it.
    """

    title: str
    cases: tuple[str, ...]
    reports: tuple[str, ...] = ()
    searched: bool = False
    related: tuple[str, ...] = ()

    @property
    def is_unreported(self) -> bool:
        return self.searched and not self.reports

    def place_of(self, case_id: str) -> int | None:
        """Return the index of the first pattern in `cases` that matches the id, or None."""
        return next((place for place, pattern in enumerate(self.cases) if fnmatchcase(case_id, pattern)), None)


class _Notes(msgspec.Struct, forbid_unknown_fields=True):
    cause: list[RootCause] = []


@dataclass(frozen=True)
class Evidence:
    """A repro's result in the newest release of an axis. `variants` are all the repros of its case."""

    case: CaseInfo
    row: MatrixRow
    axis: Axis
    cell: Row
    variants: Sequence[MatrixRow]

    @property
    def column(self) -> int:
        return self.axis.columns[-1]

    @property
    def score(self) -> float:
        return self.row.grade_at(self.column).score or 0

    @property
    def symptom(self) -> Symptom | None:
        return symptom_of(self.cell)

    @property
    def harm(self) -> int:
        """0 for a wrong result, an invalid write, a crash or a hang; 1 for an invalid read; 2 for the rest."""
        symptom = self.symptom
        if symptom is None or symptom > Symptom.INVALID_READ:
            return 2
        return 1 if symptom == Symptom.INVALID_READ else 0

    @property
    def last_sound(self) -> int | None:
        """The newest column that rejected the script on purpose or got it right, with no variant unchecked."""
        return next((column for column in self._sound_columns if not fails_on_any(self.variants, column)), None)

    @property
    def last_sound_alone(self) -> int | None:
        """The same for this script, whatever its variants do."""
        return next(iter(self._sound_columns), None)

    @property
    def _sound_columns(self) -> list[int]:
        return [each for each in reversed(self.axis.columns) if (cell := self.row.at(each)) and _is_sound(cell)]


def fails_on_any(rows: Iterable[MatrixRow], column: int) -> bool:
    return any(cell.outcome.verdict == "unchecked" for row in rows if (cell := row.at(column)))


def _is_sound(cell: Row) -> bool:
    if symptom_of(cell) is not None:
        return False
    if cell.outcome.verdict == "rejected":
        return not (is_accident(cell.outcome) or cell.is_unrelated or cell.script.is_valid)
    return cell.outcome.verdict == "legitimate" and cell.script.checks_result


@dataclass(frozen=True)
class Finding:
    """A root cause and its `evidence`, which begins with the repro to show."""

    cause: RootCause
    evidence: list[Evidence]

    @property
    def best(self) -> Evidence:
        return self.evidence[0]

    @property
    def cases(self) -> list[str]:
        return list(dict.fromkeys(each.row.case for each in self.evidence))

    @property
    def is_excused(self) -> bool:
        """Whether each of its cases has a note, as where the documentation leaves the check to the caller."""
        return all(each.case.note for each in self.evidence)

    @property
    def reports(self) -> list[str]:
        """The cause's upstream reports, or the cases' own links if the tracker was not searched yet."""
        if self.cause.reports or self.cause.searched:
            return list(self.cause.reports)
        return list(dict.fromkeys(link for each in self.evidence for link in each.case.links))


def read_root_causes(path: Path) -> list[RootCause]:
    try:
        return msgspec.convert(read_toml(path), _Notes).cause
    except msgspec.ValidationError as error:
        raise UsageError(
            f"{path}: {error}. Each [[cause]] takes title, cases, reports, related and searched."
        ) from error


def ranked_findings(matrix: Matrix, causes: Sequence[RootCause] = ()) -> list[Finding]:
    """Return the newest releases' findings by root cause, worst first.

    Internal assertions and leaked C++ exceptions come last. They are left out where the same one of `causes` also
    has a worse symptom, such as a crash.
    """
    found = [each for each in newest_evidence(matrix) if each.symptom is not None]
    worse = _by_root_cause((each for each in found if each.symptom != Symptom.DEFECT), causes)
    defects = _by_root_cause((each for each in found if each.symptom == Symptom.DEFECT), causes)
    covered = {finding.cause for finding in worse} & set(causes)
    return worse + [finding for finding in defects if finding.cause not in covered]


def _by_root_cause(found: Iterable[Evidence], causes: Sequence[RootCause]) -> list[Finding]:
    groups: dict[RootCause, list[Evidence]] = defaultdict(list)
    for evidence in found:
        groups[cause_of(evidence.case, causes)].append(evidence)
    return sorted((_finding(cause, own) for cause, own in groups.items()), key=_rank)


def _finding(cause: RootCause, evidence: list[Evidence]) -> Finding:
    def preference(each: Evidence) -> tuple[int, ...]:
        """Return the sort key that puts the best example first. Cases with a note come last."""
        worst = bool(each.case.note), each.harm, each.symptom == Symptom.WARNING
        plainest = each.symptom or 0, each.last_sound is None, each.case.tier != "written", len(each.row.script.source)
        return *worst, cause.place_of(each.case.id) or 0, *plainest

    return Finding(cause, sorted(evidence, key=preference))


def _rank(finding: Finding) -> tuple[bool, int, bool, int, str]:
    best = finding.best
    return finding.is_excused, best.symptom or 0, best.last_sound is None, -len(finding.cases), finding.cause.title


def newest_evidence(matrix: Matrix) -> Iterable[Evidence]:
    """Yield each public repro's result in the newest release of each of its home axes.

    A mode with an eager column adds only memory errors; its other differences have their own section. A published GPU
    column adds only what its machine's CPU does not do too, since a later release may have fixed that.
    """
    for row in filter(matrix.is_public, matrix.rows):
        for axis in {axis.columns[-1]: axis for axis in matrix.home_axes(row)}.values():
            column = axis.columns[-1]
            cell, twin = row.at(column), matrix.twins.get(column)
            if cell is None:
                continue
            is_beside_eager = twin is not None and matrix.environments[column].mode != EAGER
            on_node = row.at(twin) if twin is not None and matrix.environments[twin].is_gpu_host else None
            is_as_on_cpu = on_node is not None and behaviour(on_node.outcome) == behaviour(cell.outcome)
            if cell.outcome.memory_error or not (is_beside_eager or is_as_on_cpu):
                yield Evidence(matrix.cases[row.case], row, axis, cell, matrix.rows_by_case[row.case])


def cause_of(case: CaseInfo, causes: Sequence[RootCause]) -> RootCause:
    """Return the listed cause that matches a case, or else make one: per written case, or per derived operation."""
    noted = (cause for cause in causes if cause.place_of(case.id) is not None)
    own = RootCause(f"{case.operation}: {case.headline}", (case.id,))
    return next(noted, own if case.tier == "written" else RootCause(f"{case.operation} mishandles some inputs", ()))
