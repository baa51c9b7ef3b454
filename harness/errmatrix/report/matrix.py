"""The matrix: repros by environments, with each distinct outcome of a repro stored once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import msgspec
from packaging.version import InvalidVersion, Version

from errmatrix.comparison.changes import SEVERITY, Change, compare
from errmatrix.grading.grader import Grade
from errmatrix.grading.rows import case_scores, grade_row, mean_score
from errmatrix.model import FAMILIES, CaseInfo, Environment, Outcome, Results, Row, Script


class Variant(msgspec.Struct, frozen=True, omit_defaults=True):
    outcome: Outcome
    grading_outcome: Outcome | None = None
    confirmed: tuple[int, int] | None = None


class MatrixRow(msgspec.Struct, dict=True, omit_defaults=True):
    """`cells` has, for each environment, an index into `variants`, or None where it was not recorded."""

    case: str
    repro: str
    script: Script
    control: str
    variants: list[Variant]
    cells: list[int | None]
    grading: Script | None = None

    @cached_property
    def rows(self) -> list[Row]:
        return [
            Row(
                self.case,
                self.repro,
                each.outcome,
                None,
                self.script,
                self.control,
                self.grading,
                each.grading_outcome,
                each.confirmed,
            )
            for each in self.variants
        ]

    @cached_property
    def grades(self) -> list[Grade]:
        return [grade_row(row) for row in self.rows]

    def at(self, column: int) -> Row | None:
        variant = self.cells[column]
        return None if variant is None else self.rows[variant]

    def grade_at(self, column: int) -> Grade:
        variant = self.cells[column]
        return Grade(None) if variant is None else self.grades[variant]

    def change(self, old_column: int, new_column: int) -> Change | None:
        old, new = self.at(old_column), self.at(new_column)
        return compare(old, new) if old and new and old is not new else None


@dataclass(frozen=True)
class Axis:
    """The columns of one library on one device, in version order. Only these are neighbours."""

    label: str
    library: str
    device: str
    columns: list[int]


@dataclass(frozen=True)
class Step:
    """A change between two neighbouring columns."""

    row: MatrixRow
    old: int
    new: int
    change: Change


@dataclass(frozen=True)
class Tally:
    """One column. `scores` covers the cases that its whole axis shares, `own_scores` all of its own."""

    scores: dict[str, float | None]
    shared_cases: dict[str, int]
    own_scores: dict[str, float | None]
    counts: Counter[str]


class Matrix(msgspec.Struct, dict=True):
    environments: list[Environment]
    cases: dict[str, CaseInfo]
    rows: list[MatrixRow]

    @cached_property
    def axes(self) -> list[Axis]:
        groups = defaultdict(list)
        for column, environment in enumerate(self.environments):
            groups[_axis_key(environment)].append(column)
        several_platforms = len({environment.platform for environment in self.environments}) > 1
        axes = []
        for (_, library, device, platform), columns in groups.items():
            place = f" ({platform})" if several_platforms and platform else ""
            axes.append(
                Axis(f"{'Pillow' if library == 'pillow' else library} on {device}{place}", library, device, columns)
            )
        return axes

    @cached_property
    def labels(self) -> list[str]:
        """A column's version, or its name if the user chose one or two columns share a version."""
        labels = [
            each.version if each.name.startswith(f"{each.library}-{each.version}-py") else each.name
            for each in self.environments
        ]
        for axis in self.axes:
            uses = Counter(labels[column] for column in axis.columns)
            for column in axis.columns:
                labels[column] = labels[column] if uses[labels[column]] == 1 else self.environments[column].name
        return labels

    @cached_property
    def steps(self) -> list[Step]:
        neighbours = [pair for axis in self.axes for pair in pairwise(axis.columns)]
        return [
            Step(row, old, new, change)
            for row in self.rows
            for old, new in neighbours
            if (change := row.change(old, new))
        ]

    @cached_property
    def regressions(self) -> list[Step]:
        """Each on its repro's home axis only, newest and worst first."""
        age = {column: len(axis.columns) - place for axis in self.axes for place, column in enumerate(axis.columns)}
        found = [
            step
            for step in self.steps
            if step.change.is_regression and any(step.new in axis.columns for axis in self.home_axes(step.row))
        ]
        return sorted(found, key=lambda step: (age[step.new], SEVERITY[step.change.kind]))

    @cached_property
    def tallies(self) -> list[Tally]:
        by_column = {}
        for axis in self.axes:
            scores = {
                column: case_scores((row.case, row.grade_at(column).score) for row in self.rows)
                for column in axis.columns
            }
            shared = set.intersection(*(set(each) for each in scores.values()))
            for column, own in scores.items():
                outcomes = (cell.outcome for row in self.rows if (cell := row.at(column)))
                by_column[column] = Tally(
                    _by_family({case: score for case, score in own.items() if case in shared}),
                    Counter(case.partition("/")[0] for case in shared),
                    _by_family(own),
                    Counter(outcome.category for outcome in outcomes),
                )
        return [by_column[column] for column in range(len(self.environments))]

    @cached_property
    def twins(self) -> dict[int, int]:
        """For each GPU column, the CPU column with the same packages."""
        cpu = [(column, each.packages) for column, each in enumerate(self.environments) if each.device_type == "cpu"]
        return {
            column: twin
            for column, each in enumerate(self.environments)
            for twin, packages in cpu
            if each.device_type != "cpu" and packages == each.packages
        }

    def home_axes(self, row: MatrixRow) -> list[Axis]:
        """The axes that tell a repro's story: Pillow's if it was recorded there, and otherwise torch's."""
        recorded = [axis for axis in self.axes if any(row.cells[column] is not None for column in axis.columns)]
        return [axis for axis in recorded if axis.library == "pillow"] or recorded

    def disagreements(self) -> Iterator[tuple[MatrixRow, int, int]]:
        """Repros whose verdict or exception type differs between a GPU column and its CPU twin."""
        for row in self.rows:
            for gpu, cpu in self.twins.items():
                sides = [cell.outcome for cell in (row.at(gpu), row.at(cpu)) if cell and cell.outcome.kind != "not_run"]
                if len({(each.verdict, each.type if each.kind == "raised" else None) for each in sides}) == 2:
                    yield row, gpu, cpu

    @property
    def measured_cuda(self) -> bool:
        return any(environment.device_type == "cuda" for environment in self.environments)

    def title(self, column: int) -> str:
        environment, label = self.environments[column], self.labels[column]
        if label == environment.name:
            return label
        device = "" if environment.device_type == "cpu" else f" on {_axis_key(environment)[2]}"
        return f"{'Pillow' if environment.library == 'pillow' else 'torch'} {label}{device}"


def build_matrix(results: Iterable[Results]) -> Matrix:
    """The same matrix whatever the order of the files."""
    ordered = sorted(
        results,
        key=lambda each: (_axis_key(each.environment), version_key(each.environment.version), each.environment.name),
    )
    cases: dict[str, CaseInfo] = {}
    rows: dict[tuple[str, str], MatrixRow] = {}
    for column, each in enumerate(ordered):
        cases.update({case_id: info for case_id, info in each.case_info.items() if info.cause or case_id not in cases})
        for cell in each.results:
            row = rows.get(cell.key) or MatrixRow(
                cell.case, cell.repro, cell.script, cell.control, [], [None] * len(ordered)
            )
            rows[cell.key] = row
            row.grading = row.grading or cell.grading
            variant = Variant(cell.outcome, cell.grading_outcome, cell.confirmed)
            if variant not in row.variants:
                row.variants.append(variant)
            row.cells[column] = row.variants.index(variant)
    return Matrix(
        [each.environment for each in ordered],
        dict(sorted(cases.items())),
        sorted(rows.values(), key=lambda row: row.case),
    )


def version_key(version: str) -> Version:
    try:
        return Version(version)
    except InvalidVersion:
        return Version("99999")  # A build with no usable number is most likely the newest.


def _axis_key(environment: Environment) -> tuple[bool, str, str, str]:
    blocking = " (blocking)" if environment.gpu and environment.gpu.launch_blocking else ""
    return (
        environment.library != "torch",
        environment.library,
        environment.device_type.upper() + blocking,
        environment.platform or "",
    )


def _by_family(scores: dict[str, float]) -> dict[str, float | None]:
    return {
        family: mean_score(score for case, score in scores.items() if case.startswith(f"{family}/"))
        for family in FAMILIES
    }
