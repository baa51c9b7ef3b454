"""Detecting errors that are unrelated to a repro's mistake. Histories and verdicts must not count them as checks."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from errmatrix.common.messages import said
from errmatrix.common.model import CaseInfo, Outcome, Results, Row, Script
from errmatrix.results.grading.checks import is_accident, is_defect, speaks_of_something_else

# What CPython's own operations say when a library's code runs into them unchecked.
_PYTHONS_OWN = re.compile(
    r"(?:too many|not enough) values to unpack|cannot unpack non-iterable"
    r"|^(?:list|tuple|string|bytes|bytearray|array|range object|pop) (?:assignment )?index out of range"
    r"|^function takes (?:exactly|at least|at most) \d|\(\) (?:takes|missing) \d+ (?:\w+ )*argument"
    r"|^(?:unsupported|bad) operand type|^'\S+' not supported between instances|^can(?:'t multiply| only concatenate)"
    r"|^'[\w.]+' object (?:is not \w+|has no attribute|does not support item)|^object of type '[\w.]+' has no len"
    r"|^(?:max|min)\(\) (?:arg|iterable argument) is (?:an )?empty|^negative shift count|^math domain error"
    r"|^range\(\) arg 3|^slice step cannot be zero|^cannot convert float (?:NaN|infinity) to integer"
)
# Python raises these, and a library seldom does. `error` is what `struct`, `re` and `zlib` call theirs.
_PYTHONS_TYPES = ("ZeroDivisionError", "UnboundLocalError", "NameError", "KeyError", "StopIteration", "error")


def was_meant(row: Row) -> bool:
    """Whether the library raised a row's error on purpose, about its mistake. Only then can a caller rely on it."""
    outcome = row.outcome
    is_pythons = outcome.type in _PYTHONS_TYPES or bool(_PYTHONS_OWN.search(said(outcome)))
    return not (is_pythons or is_accident(outcome) or is_defect(outcome) or row.is_unrelated)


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
