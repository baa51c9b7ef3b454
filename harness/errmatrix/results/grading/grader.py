"""The grade of one outcome. docs/grading.md explains the checks and their weights."""

from functools import lru_cache

import msgspec

from errmatrix.common.model import Facts, Outcome
from errmatrix.results.grading import checks

CHECKS: dict[str, tuple[int, checks.Judging]] = {
    "type": (4, checks.exception_type),
    "timing": (10, checks.timing),
    "value": (13, checks.value),
    "given": (9, checks.given),
    "bound": (14, checks.bound),
    "argument": (15, checks.argument),
    "operation": (8, checks.operation),
    "remedy": (2, checks.remedy),
    "internals": (17, checks.internals),
    "truth": (8, checks.truth),
}
# Below any exception of a fitting type, since the program goes on with the mistake.
WARNING_SCORE = 20.0
FACT_CHECKS = ("value", "bound", "argument", "operation")


class Check(msgspec.Struct, frozen=True):
    """One check's result. `credit` runs from 0 to 1, or is None if the check cannot be judged and does not count.

    `words` is the part of the message that a failed check objects to.
    """

    name: str
    weight: int
    credit: float | None
    evidence: str
    words: str = ""


class Grade(msgspec.Struct, frozen=True):
    """A score from 0 to 100 and its checks. It is `approximate` if the grading script's message was unusable."""

    score: float | None
    checks: tuple[Check, ...] = ()
    approximate: bool = False

    def credit(self, name: str) -> float | None:
        return next((check.credit for check in self.checks if check.name == name), None)


@lru_cache(maxsize=16384)
def grade(outcome: Outcome, facts: Facts) -> Grade:
    """Score what a library said, or might say, about a mistake with these facts.

    Unchecked input scores 0, or a little more with a warning. `unsupported`, `not_run` and a legitimate acceptance
    score None.
    """
    if outcome.verdict == "unchecked":
        return Grade(WARNING_SCORE if outcome.category == "warned" else 0.0)
    if outcome.verdict not in ("rejected", "device_assert"):
        return Grade(None)
    made = tuple(Check(name, weight, *check(outcome, facts)) for name, (weight, check) in CHECKS.items())
    judged = [(check.weight, check.credit) for check in made if check.credit is not None]
    earned = sum(weight * credit for weight, credit in judged)
    return Grade(round(100 * earned / sum(weight for weight, _ in judged), 1), made)
