"""Detecting errors that are unrelated to a repro's mistake. Histories and verdicts must not count them as checks."""

from collections.abc import Iterable

from msgspec.structs import replace

from errmatrix.common.messages import said
from errmatrix.common.model import CaseInfo, Outcome, Results, Row, Script
from errmatrix.results.grading.checks import speaks_of_something_else
from errmatrix.results.grading.unmeant import is_accident, is_defect, is_pythons_own


def was_meant(row: Row) -> bool:
    """Whether the library raised a row's error on purpose, about its mistake. Only then can a caller rely on it."""
    outcome = row.outcome
    return not (is_pythons_own(outcome) or is_accident(outcome) or is_defect(outcome) or row.is_unrelated)


class Refusals:
    """One release's errors for valid input, by operation. A mistake that gets the same message was not noticed."""

    def __init__(self, cells: Iterable[tuple[CaseInfo, Script, Outcome]]) -> None:
        self._of_valid_input = {
            (case.operation, said(outcome))
            for case, script, outcome in cells
            if outcome.kind == "raised" and _is_valid(case, script) and case.operation
        }

    def is_unrelated(self, case: CaseInfo, script: Script, outcome: Outcome) -> bool:
        if outcome.kind != "raised" or _is_valid(case, script):
            return False
        is_for_any_input = (case.operation, said(outcome)) in self._of_valid_input
        return is_for_any_input or speaks_of_something_else(outcome, script.facts)


def _is_valid(case: CaseInfo, script: Script) -> bool:
    return script.is_valid or (case.is_valid and case.tier == "written")


def with_accidents_marked(results: Results) -> Results:
    cases = results.case_info
    refusals = Refusals((cases[row.case], row.script, row.outcome) for row in results.results)
    rows = [
        replace(row, is_unrelated=True) if refusals.is_unrelated(cases[row.case], row.script, row.outcome) else row
        for row in results.results
    ]
    return replace(results, results=rows)
