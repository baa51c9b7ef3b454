"""Grading recorded rows, and averaging their scores."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from msgspec.structs import replace

from errmatrix.common.messages import signature
from errmatrix.common.model import Outcome, Row, Script
from errmatrix.results.grading.grader import Grade, grade


def graded_outcome(row: Row) -> Outcome | None:
    """Return the repro's outcome with the grading script's message, or None unless their signatures match."""
    distinct = row.grading_outcome
    if row.grading and distinct and row.outcome.has_message and signature(distinct) == signature(row.outcome):
        return replace(row.outcome, message=distinct.message, detail=distinct.detail)
    return None


def as_graded(row: Row) -> tuple[Script, Outcome]:
    """Return the script and the outcome that a row is graded on."""
    outcome = graded_outcome(row)
    return (row.grading, outcome) if row.grading and outcome else (row.script, row.outcome)


def grade_row(row: Row) -> Grade:
    if row.grading and (outcome := graded_outcome(row)):
        return grade(outcome, row.grading.facts)
    own = grade(row.outcome, row.script.facts)
    return replace(own, approximate=True) if row.grading and own.checks else own


def with_score(row: Row) -> Row:
    return replace(row, score=grade_row(row).score)


def case_scores(scores: Iterable[tuple[str, float | None]]) -> dict[str, float]:
    """The mean of each case's scored repros, so that a case with many repros weighs no more."""
    by_case = defaultdict(list)
    for case, score in scores:
        if score is not None:
            by_case[case].append(score)
    return {case: fmean(values) for case, values in by_case.items()}


def mean_score(scores: Iterable[float]) -> float | None:
    values = list(scores)
    return round(fmean(values), 1) if values else None
