"""The matrix: a record with its grades, axes and changes. All of it is computed when it is first asked for."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import groupby, pairwise
from pathlib import Path

import msgspec
from msgspec.structs import asdict

from errmatrix.common.model import KINDS, CaseInfo, Environment, Results, Rewritten, Row, Tier, in_tier_order
from errmatrix.common.subjects import BUILTIN_FAMILIES, BUNDLED, BUNDLED_MODULES, in_family_order, modules_of, title_of
from errmatrix.results.comparison.accidents import Refusals
from errmatrix.results.comparison.changes import Change, gate_change
from errmatrix.results.comparison.kinds import SEVERITY
from errmatrix.results.comparison.modes import DISAGREEMENTS, disagreement
from errmatrix.results.grading.grader import Grade
from errmatrix.results.grading.rows import case_scores, grade_row, mean_score
from errmatrix.results.matrix.axes import Axis, find_axes
from errmatrix.results.storage.loading import load_results
from errmatrix.results.storage.luck import newest_luck
from errmatrix.results.storage.published import published_record
from errmatrix.results.storage.record import Record, RecordRow, build_record
from errmatrix.running.runtimes import CPU, GPU_HOST, as_run, can_run, column_title, runtime_for, runtime_of

# The kinds that a family's score is of. A derived id is in `stride` or `index` whatever its rule changes.
_OWN_KINDS = {"index": ("index", "dimension"), "stride": ("layout", "alias")}


class MatrixRow(RecordRow, dict=True):
    """One repro in all columns. `is_unrelated(row, variant)` tells if an error is unrelated to the mistake.

    `unsteady` has the columns in which its operation fails at random, and against which nothing is compared.
    """

    unsteady: tuple[int, ...] = ()
    is_unrelated: Callable[["MatrixRow", int], bool] | None = None

    @cached_property
    def rows(self) -> list[Row]:
        """One `Row` for each variant, with unrelated errors marked."""
        rows = list(map(self.as_row, self.variants))
        # Unrelated errors matter only for comparing variants, so a single variant is not marked.
        for variant in range(len(rows)) if rows[1:] else ():
            if self.is_unrelated and self.is_unrelated(self, variant):
                rows[variant] = msgspec.structs.replace(rows[variant], is_unrelated=True)
        return rows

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
        """What `check` says of the two columns."""
        old, new = self.at(old_column), self.at(new_column)
        if old_column in self.unsteady or not (old and new) or old is new:
            return None
        return gate_change(old, new, newest_luck())


@dataclass(frozen=True)
class Step:
    """A change between two neighbouring columns of an axis."""

    row: MatrixRow
    axis: Axis
    old: int
    new: int
    change: Change

    @property
    def age(self) -> int:
        """How many releases ago the change happened: 0 for the newest on its axis."""
        return len(self.axis.columns) - 1 - self.axis.columns.index(self.new)


@dataclass(frozen=True)
class Disagreement:
    """A repro that behaves differently in `column` and in `twin`, its reference. `kind` is in `DISAGREEMENTS`."""

    row: MatrixRow
    column: int
    twin: int
    kind: str


@dataclass(frozen=True)
class Tally:
    """The scores and counts of one column.

    Attributes:
        scores: For each family, the mean of the column's own cases, of which there are `scored_cases`.
        trend: How that mean moved since the release before, over the repros that both scored.
        counts: The outcomes by category, of `repros` in all.
        excused: The unchecked ones whose case has a note, which are not in `counts`.
        kinds: For each kind of mistake, the mean of its cases.
    """

    scores: dict[str, float | None]
    scored_cases: dict[str, int]
    trend: dict[str, float | None]
    counts: Counter[str]
    excused: Counter[str]
    kinds: dict[str, float | None]

    @property
    def repros(self) -> int:
        return self.counts.total() + self.excused.total()


class Matrix(msgspec.Struct, dict=True):
    environments: list[Environment]
    cases: dict[str, CaseInfo]
    rows: list[MatrixRow]

    @classmethod
    def of(cls, record: Record) -> "Matrix":
        valid: dict[str | None, list[RecordRow]] = {}
        for row in record.rows:
            if (case := record.cases[row.case]).is_valid:
                valid.setdefault(case.operation, []).append(row)

        @cache
        def refusals(column: int, operation: str | None) -> Refusals:
            cells = ((row, row.cells[column]) for row in valid.get(operation, ()))
            return Refusals(
                (record.cases[row.case], row.script, row.variants[cell].outcome)
                for row, cell in cells
                if cell is not None
            )

        def is_unrelated(row: MatrixRow, variant: int) -> bool:
            case, outcome = record.cases[row.case], row.variants[variant].outcome
            return refusals(row.cells.index(variant), case.operation).is_unrelated(case, row.script, outcome)

        shaky = [newest_luck().unsteady_in(each) for each in record.environments]
        operations = frozenset[str]().union(*shaky)

        def unsteady(row: RecordRow) -> tuple[int, ...]:
            own = operations.intersection(row.script.facts.operation)
            return tuple(column for column, each in enumerate(shaky) if own & each) if own else ()

        rows = [MatrixRow(**asdict(row), unsteady=unsteady(row), is_unrelated=is_unrelated) for row in record.rows]
        return cls(record.environments, record.cases, rows)

    def of_kinds(self, kinds: Collection[str]) -> "Matrix":
        cases = {case.id: case for case in self.cases.values() if case.kind in kinds}
        return Matrix(self.environments, cases, [row for row in self.rows if row.case in cases])

    @cached_property
    def rows_by_case(self) -> dict[str, list[MatrixRow]]:
        return {case: list(rows) for case, rows in groupby(self.rows, lambda row: row.case)}

    @cached_property
    def families(self) -> list[str]:
        return in_family_order(case.family for case in self.cases.values())

    @cached_property
    def kinds(self) -> list[str]:
        present = {case.kind for case in self.cases.values()}
        return [kind for kind in KINDS if kind in present]

    @cached_property
    def tiers(self) -> dict[Tier, "Matrix"]:
        """Each tier's own matrix, on the same axes. Tiers are scored apart."""
        found = {}
        for tier in in_tier_order({case.tier for case in self.cases.values()}):
            cases = {case.id: case for case in self.cases.values() if case.tier == tier}
            part = found[tier] = Matrix(self.environments, cases, [row for row in self.rows if row.case in cases])
            part.axes = self.axes
        return found

    @cached_property
    def axes(self) -> list[Axis]:
        return find_axes(
            self.environments, any(modules_of(row.script.source) <= BUNDLED_MODULES.keys() for row in self.rows)
        )

    @cached_property
    def main_axes(self) -> list[Axis]:
        """For each column, the axis that gives its score and its title. A user's package is preferred."""
        by_preference = sorted(self.axes, key=lambda axis: (len(axis.columns) < 2, axis.library in BUNDLED))
        return [
            next(axis for axis in by_preference if column in axis.columns) for column in range(len(self.environments))
        ]

    @cached_property
    def steps(self) -> list[Step]:
        """Every change between neighbouring columns. A pair that is adjacent on several axes counts once."""
        if len(self.tiers) > 1:
            return [step for part in self.tiers.values() for step in part.steps]
        neighbours: dict[tuple[int, int], list[Axis]] = {}
        for axis in self.axes:
            for pair in pairwise(axis.columns):
                neighbours.setdefault(pair, []).append(axis)
        return [
            Step(row, next((axis for axis in self.home_axes(row) if axis in axes), axes[0]), old, new, change)
            for row in self.rows
            for (old, new), axes in neighbours.items()
            if (change := row.change(old, new))
        ]

    @cached_property
    def regressions(self) -> list[Step]:
        """The regressions, newest and worst first. One on a repro's home axis is not repeated from other axes."""
        found = [
            (step, step.axis in self.home_axes(step.row))
            for step in self.steps
            if step.change.is_regression and self.is_public(step.row)
        ]
        at_home = {(step.row.case, step.row.repro, step.change.kind) for step, is_home in found if is_home}
        kept = [
            step
            for step, is_home in found
            if is_home or (step.row.case, step.row.repro, step.change.kind) not in at_home
        ]
        return sorted(kept, key=lambda step: (step.age, SEVERITY[step.change.kind]))

    @cached_property
    def tallies(self) -> list[Tally]:
        """Each column's tally, with the scores of the first tier (usually `written`) and no `private` counts."""
        if len(self.tiers) < 2:
            return list(map(self._tally, range(len(self.environments))))
        public = (part.tallies for tier, part in self.tiers.items() if tier != "private")
        return [
            replace(
                parts[0],
                counts=sum((each.counts for each in parts), Counter()),
                excused=sum((each.excused for each in parts), Counter()),
            )
            for parts in zip(*public, strict=True)
        ]

    def _tally(self, column: int) -> Tally:
        # A memory checker runs the repros that are accepted, so its mean would be near 0 for any release.
        rows = [] if runtime_of(self.environments[column]).checks_memory else self.rows
        scored = [(row, score) for row in rows if (score := row.grade_at(column).score) is not None]
        own = case_scores((row.case, score) for row, score in scored)
        axis = self.main_axes[column].columns
        gains = case_scores(
            (row.case, score - earlier if score != earlier and row.change(before, column) else 0)
            for before in axis[: axis.index(column)][-1:]
            for row, score in scored
            if (earlier := row.grade_at(before).score) is not None
        )
        kinds: dict[str, float | None] = {
            kind: mean_score(score for case, score in own.items() if self.cases[case].kind == kind)
            for kind in self.kinds
        }
        families = Counter(filter(None, map(self._scored_family, own)))
        cells = [cell for row in self.rows if (cell := row.at(column))]
        counts = Counter(cell.outcome.category for cell in cells if not self.is_excused(cell))
        excused = Counter(cell.outcome.category for cell in cells if self.is_excused(cell))
        return Tally(self._by_family(own), families, self._by_family(gains), counts, excused, kinds)

    @cached_property
    def twins(self) -> dict[int, int]:
        """A map to each column's reference: the same packages in eager, on the CPU or, for a mode, on its device.

        Of several, a GPU's own host is chosen, and then the build that is most like the column's.
        """
        found = {}
        for column, each in enumerate(self.environments):
            wanted = (CPU, GPU_HOST) if each.mode == CPU.mode else (runtime_for(each.device),)
            candidates = [
                (other.is_gpu_host, _likeness(each, other), twin)
                for twin, other in enumerate(self.environments)
                if runtime_of(other) in wanted and other.packages == each.packages
            ]
            if candidates and runtime_of(each) not in (CPU, GPU_HOST):
                found[column] = max(candidates)[-1]
        return found

    def is_excused(self, cell: Row) -> bool:
        """Whether a cell is unchecked and its case has a note that excuses that."""
        return cell.outcome.verdict == "unchecked" and bool(self.cases[cell.case].note)

    def is_public(self, row: MatrixRow) -> bool:
        """Whether a row counts in headline figures. The private tier does only if it is the only tier."""
        return self.cases[row.case].tier != "private" or len(self.tiers) == 1

    def home_axes(self, row: MatrixRow) -> list[Axis]:
        """Return the axes for a repro's history: those of the user's packages it imports, else Pillow's, else any."""
        recorded = [axis for axis in self.axes if any(row.cells[column] is not None for column in axis.columns)]
        recorded = [axis for axis in recorded if not self.environments[axis.columns[0]].is_gpu_host] or recorded
        imported = [
            axis
            for axis in recorded
            if axis.library in self.environments[axis.columns[-1]].subjects_of(row.script.source)
        ]
        own = [axis for axis in imported if axis.library not in BUNDLED]
        on_host = [axis for axis in imported if axis.library in BUNDLED and not BUNDLED[axis.library].has_gpu]
        return own or on_host or [axis for axis in recorded if axis.library in BUNDLED] or recorded

    def unmeasured(self, row: MatrixRow) -> list[int]:
        """The columns that could run a repro and have no cell for it, except a memory checker's, which skips most."""
        case = self.cases[row.case]
        return [
            column
            for column, each in enumerate(self.environments)
            if row.cells[column] is None and can_run(each, case, row.script) and not runtime_of(each).checks_memory
        ]

    def texts_at(self, row: MatrixRow, column: int) -> Rewritten:
        """The script, the control and the grading script as they ran in a column."""
        cell = row.at(column)
        assert cell is not None
        return as_run(cell, runtime_of(self.environments[column]))

    @cached_property
    def disagreements(self) -> list[Disagreement]:
        """Every disagreement between a column and its reference in `twins`, worst first."""
        runtimes = list(map(runtime_of, self.environments))
        found = [
            Disagreement(row, column, twin, kind)
            for column, twin in self.twins.items()
            for row in self.rows
            if (own := row.at(column)) and (eager := row.at(twin))
            if (kind := disagreement(eager, own, runtimes[column]))
        ]
        return sorted(found, key=lambda each: list(DISAGREEMENTS).index(each.kind))

    @property
    def measured_cuda(self) -> bool:
        return any(runtime_of(environment).on_gpu for environment in self.environments)

    def title(self, column: int, axis: Axis | None = None) -> str:
        axis = axis or self.main_axes[column]
        environment, label = self.environments[column], axis.label_of(column)
        if label == environment.name:
            return label
        title = f"{title_of(axis.library)} {label}"
        # A version alone would name two columns where a layer lies over several releases.
        others = [name for name in dict.fromkeys([*environment.layers, environment.library]) if name != axis.library]
        if others:
            title += " with " + " and ".join(f"{title_of(name)} {environment.version_of(name)}" for name in others)
        return title if runtime_of(environment) == CPU else f"{title} on {column_title(environment)}"

    def _by_family(self, scores: dict[str, float]) -> dict[str, float | None]:
        """Return each family's mean score. Built-in families are always present, as the JSON formats promise."""
        return {
            family: mean_score(score for case, score in scores.items() if self._scored_family(case) == family)
            for family in in_family_order([*BUILTIN_FAMILIES, *self.families])
        }

    def _scored_family(self, case_id: str) -> str | None:
        case = self.cases[case_id]
        is_own = case.tier == "written" or case.kind in (None, *_OWN_KINDS.get(case.family, KINDS))
        return case.family if is_own else None


def _likeness(one: Environment, other: Environment) -> tuple[bool, bool, int, bool]:
    """Return a key that is greatest for two environments with the same platform, Python and digests of their code.

    Baselines hold no digests, so the name that the user gave both decides last.
    """
    differences = len(one.builds.items() ^ other.builds.items())
    return one.platform == other.platform, one.python == other.python, -differences, one.name.startswith(other.name)


def build_matrix(results: Iterable[Results]) -> Matrix:
    return Matrix.of(build_record(results))


@cache
def published_matrix() -> Matrix:
    return Matrix.of(published_record())


def load_matrix(results: Sequence[Path | str]) -> Matrix:
    """The matrix of these results, or the published one if none is given."""
    return build_matrix(load_results(results)) if results else published_matrix()
