"""Grouping errors by the library check that raised them, and ranking the checks as docs/worklist.md describes."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Literal

from errmatrix.common.errors import UsageError, did_you_mean
from errmatrix.common.messages import said, signature
from errmatrix.common.model import CaseInfo, Outcome, Results, Row, Script
from errmatrix.common.scripts import has_huge_number
from errmatrix.common.subjects import BUNDLED_MODULES, canonical_name, library_of
from errmatrix.reporting.worklist.examples import Examples, Suggestion, family_of_operation
from errmatrix.reporting.worklist.places import SourceLine, place_for
from errmatrix.reporting.worklist.usage import calls_of
from errmatrix.results.comparison.accidents import was_meant
from errmatrix.results.grading.checks import (
    FITTING_TYPES,
    concerns_another_argument,
    has_no_words,
    states_a_requirement,
)
from errmatrix.results.grading.grader import Grade
from errmatrix.results.grading.rows import as_graded, grade_row
from errmatrix.results.grading.spelling import CONCEPTS
from errmatrix.results.grading.unmeant import is_accident, is_defect, is_pythons_own
from errmatrix.results.matrix.matrix import Matrix
from errmatrix.running.runtimes import CPU, runtime_of

Action = Literal["reword", "add-check"]

# A written case is a mistake that people make. The rules derive many more, and most are never made.
WRITTEN_WEIGHT, HUGE_WEIGHT = 25, 0.05
# A message that states its requirement is understood as it is, and gains little.
CLEAR_WEIGHT = 0.25
# Counts run from 1 to tens of thousands, and would otherwise decide alone.
USE_POWER = 0.25
# A check that more families of operations reach is a shared helper.
MOST_OWNERS = 2
_DEMAND = re.compile(r"(?i)\b(?:must|should|expected|only|less than)\b")
_DEPRECATED = re.compile(r"(?s)DeprecationWarning|.*\b(?:is|are) deprecated")


@dataclass(frozen=True)
class Refusal:
    """One repro that a library's check rejects. `before` is its score in the earlier results, if any."""

    case: CaseInfo
    row: Row
    grade: Grade
    before: float | None
    place: SourceLine | None

    @property
    def score(self) -> float:
        return self.grade.score or 0

    @cached_property
    def is_huge(self) -> bool:
        return has_huge_number(self.row.script.source)

    @property
    def weight(self) -> float:
        return (WRITTEN_WEIGHT if self.case.tier == "written" else 1) * (HUGE_WEIGHT if self.is_huge else 1)

    @property
    def reports(self) -> list[str]:
        """The links of people who met this very message."""
        replayed = {each.link: each for each in self.case.reports if each.symptom}
        return [
            link
            for link in (() if self.is_huge else self.case.links)
            if link not in replayed or (replayed[link].says and replayed[link].says in said(self.row.outcome))
        ]

    @property
    def caller(self) -> str | None:
        """The last frame in the operation's own library, as `file:function`. A check of its own belongs there."""
        package = self.case.operation.partition(".")[0]
        return next((each for each in reversed(self.row.outcome.frames) if each.startswith(f"{package}/")), None)

    @property
    def shown(self) -> tuple[Script, Outcome]:
        """The script that was graded, and its outcome."""
        return as_graded(self.row)


@dataclass
class Check:
    """One entry: a check to reword, or a mistake that passes its operation and so needs a check of its own."""

    library: str
    refusals: list[Refusal]
    action: Action
    is_shared: bool
    examples: Examples

    def lacks_of(self, refusal: Refusal) -> dict[str, str]:
        """What a maintainer could mend, each with its evidence. A helper cannot know its caller's names."""
        credit, outcome = refusal.grade.credit, refusal.row.outcome
        is_lacking = {
            "type": is_accident(outcome) or is_pythons_own(outcome),
            "value": credit("value") != 1 and credit("given") == 0,
            "argument": not self.is_shared and credit("argument") == 0 and credit("operation") != 1,
            **{name: credit(name) == 0 for name in ("bound", "timing", "internals", "truth")},
        }
        checks = (each for each in refusal.grade.checks if is_lacking.get(each.name) and each.credit not in (None, 1))
        return {each.name: each.evidence for each in checks}

    @cached_property
    def mendable(self) -> list[Refusal]:
        """The refusals that lack something. If most do not, those few are our misreading, and there are none."""
        lacking = [each for each in self.refusals if self._is_worth_a_change(each)]
        is_most = 2 * sum(each.weight for each in lacking) > sum(each.weight for each in self.refusals)
        return lacking if is_most else []

    def _is_worth_a_change(self, refusal: Refusal) -> bool:
        """A missing name or a leaked one is mended along with a missing fact, and is no reason by itself."""
        lacks = set(self.lacks_of(refusal))
        # Whoever reads that -3 is invalid can guess that it has to be positive.
        if self.action == "reword" and any(each in CONCEPTS for each in refusal.row.script.facts.bound):
            lacks.discard("bound")
        is_bare = is_defect(refusal.row.outcome) or has_no_words(refusal.row.outcome)
        return bool(lacks - {"argument", "internals"} or (lacks and (is_bare or self.action == "add-check")))

    @cached_property
    def reports(self) -> list[str]:
        return list(dict.fromkeys(link for each in self.mendable for link in each.reports))

    @property
    def priority(self) -> float:
        """The points lost, weighted by tier and usage, summed over families of operations. It only gives an order."""
        lost: defaultdict[str, float] = defaultdict(float)
        for each in self.mendable:
            family, use = family_of_operation(each.case.operation), (1 + calls_of(each.case.operation)) ** USE_POWER
            lost[family] = max(lost[family], each.weight * use * (100 - each.score))
        is_clear = _DEMAND.search(said(self.example.row.outcome)) and {"value", "argument"} >= set(self.lacks)
        return sum(lost.values()) * (CLEAR_WEIGHT if is_clear else 1)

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
        """A repro that someone reported, or else the smallest of the most used operation."""

        def preference(each: Refusal) -> tuple[bool, float, int, int]:
            return not each.reports, -each.weight, -calls_of(each.case.operation), len(each.shown[0].source)

        return min(self.mendable or self.refusals, key=preference)

    @property
    def place(self) -> SourceLine | None:
        return self.example.place

    @property
    def lacks(self) -> dict[str, str]:
        return self.lacks_of(self.example)

    @property
    def suggested_type(self) -> str | None:
        """The present type, which callers catch, unless it is an accident."""
        script, outcome = self.example.shown
        return FITTING_TYPES[script.facts.mistake][0][0] if "type" in self.lacks else outcome.type

    @cached_property
    def suggestion(self) -> Suggestion | None:
        example = self.example
        return self.examples.better_than(example.case, example.row, example.grade, self.lacks)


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
    recordings: Sequence[Results],
    matrices: Sequence[Matrix],
    since: Sequence[Results] = (),
    places: Mapping[str, SourceLine] | None = None,
) -> list[Check]:
    """Rank the checks that lack something or whose grade has moved. Suggestions come from `matrices`."""
    earlier = {row.key: row for each in since for row in each.results}
    by_check: defaultdict[tuple[str, SourceLine | None, object], list[Refusal]] = defaultdict(list)
    seen = set()
    for results in recordings:
        cases = results.case_info
        is_all_private = all(case.tier == "private" for case in cases.values())
        for row in results.results:
            case = cases[row.case]
            is_wanted = not (case.is_valid or row.script.is_valid) and (case.tier != "private" or is_all_private)
            is_excused = case.note or any(_DEPRECATED.match(each) for each in row.outcome.warnings)
            if row.outcome.has_message and is_wanted and row.key not in seen and not is_excused:
                seen.add(row.key)
                place = (places or {}).get(row.repro) or place_for(row, results.environment)
                library = place.library if place else _library_of(row, results)
                # One Python line may call native code with many checks, or be a helper that raises for many.
                key = library, place, None if place and place.is_native else signature(row.outcome)
                before = grade_row(earlier[row.key]).score if row.key in earlier else None
                by_check[key].append(Refusal(case, row, grade_row(row), before, place))
    examples = Examples(matrices)
    checks, strays = [], defaultdict(list)
    by_case: dict[str, object] = {}
    for (library, *_), refusals in by_check.items():
        is_shared = len({family_of_operation(each.case.operation) for each in refusals}) > MOST_OWNERS
        own, others = _split(library, refusals, is_shared)
        checks += [Check(library, own, "reword", is_shared, examples)] if own else []
        for each in others:
            script, case = each.row.script, each.case
            at_entry = family_of_operation(case.operation), script.facts.argument[:1], case.kind
            # All repros of a case go into one entry, wherever each of them fails.
            mistake = by_case.setdefault(case.id, (each.caller, each.place) if each.caller else at_entry)
            strays[library_of(case.operation, script.source), mistake].append(each)
    checks += [Check(library, own, "add-check", False, examples) for (library, _), own in strays.items()]
    return sorted(
        (each for each in checks if each.mendable or each.gain),
        key=lambda each: (-len(each.reports), -each.priority, each.cases[0]),
    )


def _split(library: str, refusals: list[Refusal], is_shared: bool) -> tuple[list[Refusal], list[Refusal]]:
    """Return the refusals that a check is there for, and those that only ran into it."""
    kinds = Counter(kind for kind, _ in {(each.case.kind, each.case.operation) for each in refusals})

    def is_stray(each: Refusal) -> bool:
        script, outcome = each.shown
        is_rare = is_shared and 2 * kinds[each.case.kind] < max(kinds.values())
        # A native helper whose words have no fact of the mistake, nor any requirement, is there for something else.
        is_native = is_shared and each.place and each.place.is_native
        is_blind = is_native and not (each.grade.credit("given") or states_a_requirement(outcome))
        is_elsewhere = bool(is_rare or is_blind) or library_of(each.case.operation, script.source) != library
        says_nothing = each.grade.credit("argument") != 1 and each.grade.credit("operation") != 1
        is_about_another = concerns_another_argument(outcome, script.facts)
        return not was_meant(each.row) or is_about_another or (is_elsewhere and says_nothing)

    return [each for each in refusals if not is_stray(each)], list(filter(is_stray, refusals))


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
