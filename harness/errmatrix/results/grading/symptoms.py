"""Naming the symptom, such as a crash or a wrong result, that makes an outcome a finding."""

from enum import IntEnum

from errmatrix.common.messages import with_output
from errmatrix.common.model import ANY_RESULT, Row
from errmatrix.results.grading.unmeant import is_defect


class Symptom(IntEnum):
    """The symptoms of findings, most urgent first."""

    WRONG_RESULT = 0
    INVALID_WRITE = 1
    CRASH = 2
    HANG = 3
    INVALID_READ = 4
    SILENCE = 5
    WARNING = 6
    VALID_REFUSED = 7
    DEFECT = 8


def symptom_of(cell: Row) -> Symptom | None:
    outcome = cell.outcome
    if outcome.memory_error and not outcome.memory_error.startswith("Invalid read"):
        return Symptom.INVALID_WRITE
    if outcome.kind in ("crashed", "hung"):
        return Symptom.CRASH if outcome.kind == "crashed" else Symptom.HANG
    if outcome.kind == "raised" and cell.script.is_valid and cell.script.checks_result:
        return Symptom.VALID_REFUSED
    if outcome.verdict != "unchecked":
        return Symptom.INVALID_READ if outcome.memory_error else Symptom.DEFECT if is_defect(outcome) else None
    if _dies_afterwards(cell):
        return Symptom.CRASH
    if outcome.memory_error:
        return Symptom.INVALID_READ
    if outcome.category == "warned":
        return Symptom.WARNING
    return Symptom.WRONG_RESULT if cell.script.checks_result else Symptom.SILENCE


def _dies_afterwards(cell: Row) -> bool:
    """Whether an accepted script later crashes: in most plain runs, or on reading its result (`ANY_RESULT` fails)."""
    outcome = cell.outcome
    was_never_judged = cell.script.legitimate_if == ANY_RESULT and not (outcome.legitimate or outcome.memory_error)
    return 2 * cell.plain_deaths > len(cell.plain_runs) or (was_never_judged and bool(outcome.returned))


def observed(cell: Row) -> str:
    return with_output(cell.outcome)
