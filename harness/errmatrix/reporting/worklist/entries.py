"""Grouping errors by the library check that raised them, and ranking the checks as docs/worklist.md describes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from errmatrix.common.errors import UsageError, did_you_mean
from errmatrix.common.messages import signature
from errmatrix.common.model import CaseInfo, Outcome, Results, Row, Script
from errmatrix.common.subjects import BUNDLED_MODULES, canonical_name
from errmatrix.reporting.worklist.places import SourceLine, place_for
from errmatrix.reporting.worklist.suggestion import suggest
from errmatrix.reporting.worklist.usage import calls_of
from errmatrix.results.grading.grader import Grade
from errmatrix.results.grading.rows import as_graded, grade_row
from errmatrix.results.matrix.matrix import Matrix
from errmatrix.running.runtimes import CPU, runtime_of

# A written case is a mistake that people make. The rules derive many more, and most are never made.
WRITTEN_WEIGHT = 10
# Counts run from 1 to tens of thousands, and would otherwise decide alone.
USE_POWER = 0.25


@dataclass(frozen=True)
class Refusal:
    """One repro that a library's check rejects. `before` is its score in the earlier results, if any."""

    case: CaseInfo
    row: Row
    grade: Grade
    before: float | None

    @property
    def score(self) -> float:
        return self.grade.score or 0

    @property
    def weight(self) -> int:
        return WRITTEN_WEIGHT if self.case.tier == "written" else 1

    @property
    def shown(self) -> tuple[Script, Outcome]:
        """The script that was graded, and its outcome."""
        return as_graded(self.row)


@dataclass
class Check:
    library: str
    place: SourceLine | None
    refusals: list[Refusal]

    @property
    def priority(self) -> float:
        """The sum over cases of the points lost, weighted by tier and usage. It is only meaningful for ordering."""
        repros = Counter(each.case.id for each in self.refusals)
        return sum(
            each.weight * (1 + calls_of(each.case.operation)) ** USE_POWER * (100 - each.score) / repros[each.case.id]
            for each in self.refusals
        )

    @cached_property
    def score(self) -> float:
        return round(fmean([each.score for each in self.refusals], [each.weight for each in self.refusals]), 1)

    @cached_property
    def gain(self) -> float | None:
        """The mean change in score, over the repros that the earlier results scored too."""
        gains = [each.score - each.before for each in self.refusals if each.before is not None]
        return round(fmean(gains), 1) if gains else None

    @cached_property
    def operations(self) -> list[str]:
        """The operations that reach this check, the most used first."""
        names = {each.case.operation or each.case.id for each in self.refusals}
        return sorted(names, key=lambda name: (-calls_of(name), len(name), name))

    @property
    def cases(self) -> list[str]:
        return list(dict.fromkeys(each.case.id for each in (self.example, *self.refusals)))

    @cached_property
    def example(self) -> Refusal:
        """The smallest repro of the most used operation, among those that score no better than the check."""

        def preference(each: Refusal) -> tuple[bool, int, int, int]:
            is_better = each.score > self.score + 0.05
            return is_better, -each.weight, -calls_of(each.case.operation), len(each.shown[0].source)

        return min(self.refusals, key=preference)

    @property
    def lacks(self) -> dict[str, str]:
        """The grader's checks that the example fails, each with its evidence."""
        return {each.name: each.evidence for each in self.example.grade.checks if each.credit not in (None, 1)}

    @cached_property
    def suggestion(self) -> Outcome:
        return suggest(self.example.case, self.example.shown[0])


def newest_results(matrix: Matrix) -> list[Results]:
    """Return the results of each axis's newest release, and only those in eager on the CPU if there are any."""
    columns = list(dict.fromkeys(axis.columns[-1] for axis in matrix.axes))
    plain = [each for each in columns if runtime_of(matrix.environments[each]) == CPU]
    cases = list(matrix.cases.values())
    return [
        Results(matrix.environments[column], [cell for row in matrix.rows if (cell := row.at(column))], cases)
        for column in plain or columns
    ]


def rank_checks(
    recordings: Sequence[Results], since: Sequence[Results] = (), places: Mapping[str, SourceLine] | None = None
) -> list[Check]:
    """Rank the checks that raised errors, skipping valid input and private operators. `places` is by repro id."""
    earlier = {row.key: row for each in since for row in each.results}
    checks: dict[object, Check] = {}
    seen = set()
    for results in recordings:
        cases = results.case_info
        is_all_private = all(case.tier == "private" for case in cases.values())
        for row in results.results:
            case = cases[row.case]
            is_wanted = not (case.is_valid or row.script.is_valid) and (case.tier != "private" or is_all_private)
            if row.outcome.has_message and is_wanted and row.key not in seen:
                seen.add(row.key)
                place = (places or {}).get(row.repro) or place_for(row, results.environment)
                library = place.library if place else _library_of(row, results)
                # One Python line may call native code with many checks, or be a helper that raises for many.
                key = library, place, None if place and place.is_native else signature(row.outcome)
                before = grade_row(earlier[row.key]).score if row.key in earlier else None
                checks.setdefault(key, Check(library, place, [])).refusals.append(
                    Refusal(case, row, grade_row(row), before)
                )
    return sorted(checks.values(), key=lambda each: (-each.priority, each.cases[0]))


def _library_of(row: Row, results: Results) -> str:
    environment = results.environment
    own = environment.subjects_of(row.script.source)
    files = [each.partition("/")[0].partition(".")[0] for each in reversed(row.outcome.frames)]
    by_frames = (BUNDLED_MODULES.get(each) or environment.modules.get(each) for each in files)
    by_imports = (each for each in (*environment.others, "torchvision", "torch", "pillow", "numpy") if each in own)
    return next(filter(None, (*by_frames, *by_imports)), environment.library)


def of_library(checks: list[Check], typed: str, recordings: Sequence[Results]) -> list[Check]:
    """Return the checks of one library, named by its distribution or its module."""
    modules = BUNDLED_MODULES | {key: name for each in recordings for key, name in each.environment.modules.items()}
    names = {canonical_name(module): name for module, name in modules.items()} | {"pytorch": "torch"}
    library, known = names.get(canonical_name(typed), canonical_name(typed)), {each.library for each in checks}
    if library not in known:
        raise UsageError(
            f"--library {typed}: these results have no error of it.{did_you_mean(library, known)} "
            f"They have {', '.join(sorted(known)) or 'none at all'}."
        )
    return [each for each in checks if each.library == library]
