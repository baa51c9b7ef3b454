"""Classifying the change between two rows of one repro, for the gate, the pytest suite and the matrix."""

from difflib import SequenceMatcher

import msgspec

from errmatrix.common.messages import behaviour, said, template
from errmatrix.common.model import Outcome, Row
from errmatrix.common.scripts import outermost_call
from errmatrix.results.comparison.accidents import was_meant
from errmatrix.results.comparison.facts import contradicted_facts, lost_facts
from errmatrix.results.comparison.kinds import REGRESSIONS
from errmatrix.results.comparison.results import has_another_result
from errmatrix.results.grading.checks import states_a_requirement
from errmatrix.results.grading.grader import CHECKS, FACT_CHECKS
from errmatrix.results.grading.rows import grade_row
from errmatrix.results.grading.unmeant import is_accident, is_internal_assertion
from errmatrix.results.storage.luck import Luck

# Two messages that share less than this part of their words are taken for those of two checks.
SAME_CHECK = 0.5
# Points of a grade: a gain that makes another type worth it, and a loss that a trade of facts may cost.
MUCH_BETTER, LITTLE_WORSE = 20, 10


class Change(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a repro's outcome changed. `kind` is the worst kind that applies, and `also` has lesser regressions.

    `in_grading` means that the repro itself is still rejected, and its grading script is not.
    """

    kind: str
    also: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()
    except_misses: str | None = None
    in_grading: bool = False

    @property
    def kinds(self) -> tuple[str, ...]:
        return self.kind, *self.also

    @property
    def is_regression(self) -> bool:
        return self.kind in REGRESSIONS

    @property
    def mark(self) -> str:
        return "▼" if self.is_regression else "▲" if self.kind == "improved" else "◆"


def compare(old: Row, new: Row) -> Change | None:
    """What changed for one repro; None if nothing did, or if either side was not run."""
    change = _compare_outcomes(old, new)
    if not has_another_result(old, new):
        return change
    if change and change.is_regression:
        return msgspec.structs.replace(change, also=(*change.also, "result-changed"))
    return Change("result-changed")


def _compare_outcomes(old: Row, new: Row) -> Change | None:
    before, after = old.outcome.verdict, new.outcome.verdict
    if "not_run" in (before, after):
        return None
    if new.outcome.memory_error and not old.outcome.memory_error and before != "unsupported":
        return Change("memory-error")
    if old.outcome.memory_error and not new.outcome.memory_error and before == after:
        return Change("improved")
    if old.outcome.has_message and new.outcome.has_message:
        return _compare_grading_scripts(old, new) or _compare_rejections(old, new)
    if before == after:
        return _compare_warnings(old.outcome, new.outcome)
    if before == "unsupported":
        # The same error before the wrong call is no change, whether or not the control ran into it.
        is_same = new.outcome.phase == "setup" and said(old.outcome) == said(new.outcome)
        # A control that died may do so by chance.
        is_new_crash = new.outcome.kind in ("crashed", "hung") and old.outcome.type is not None
        return None if is_same else Change("new-crash" if is_new_crash else "now-supported")
    if after == "unsupported":
        return Change("feature-missing" if new.outcome.missing_feature else "control-broken")
    if before == "unchecked":
        return Change("improved")
    if after == "unchecked":
        if new.outcome.kind != "accepted":
            return Change("new-crash")
        if before == "legitimate":
            return Change("wrong-result")
        return Change("unmasked" if old.is_unrelated else "no-longer-rejected")
    if before == "legitimate":
        return Change("valid-refused" if new.script.is_valid or new.script.checks_result else "now-rejected")
    return Change("now-allowed")


def crashes_after_silence(old: Row, new: Row, luck: Luck) -> bool:
    """Whether unchecked acceptance became a crash, in a repro with no known crash that would make it chance."""
    was_silent = old.outcome.verdict == "unchecked" and old.outcome.kind == "accepted" and not old.outcome.has_strayed
    return was_silent and new.outcome.kind == "crashed" and not (old.plain_deaths or luck.has_strayed(new))


def gate_change(old: Row, new: Row, luck: Luck) -> Change | None:
    """Like `compare`, but report `new-crash` for a confirmed crash on input that was accepted unchecked."""
    is_new = crashes_after_silence(old, new, luck) and new.plain_deaths == len(new.plain_runs)
    return Change("new-crash") if is_new and (new.plain_runs or new.case in luck.strays) else compare(old, new)


def _compare_warnings(old: Outcome, new: Outcome) -> Change | None:
    """Report a warning that came or went. One that the other side gave too, for its control as well, did neither."""
    if (old.kind, new.kind) != ("accepted", "accepted") or bool(old.warning) == bool(new.warning):
        return None
    if template(old.warning or new.warning or "") in map(template, new.warnings if old.warning else old.warnings):
        return None
    return Change("lower-grade" if old.warning else "improved")


def _compare_grading_scripts(old: Row, new: Row) -> Change | None:
    """Report a grading script that is no longer rejected: a weakened check may still stop the minimal repro."""
    before, after = old.grading_outcome, new.grading_outcome
    if not (before and after and new.grading and before.has_message and after.verdict == "unchecked"):
        return None
    return Change("no-longer-rejected" if after.kind == "accepted" else "new-crash", in_grading=True)


def _compare_rejections(old: Row, new: Row) -> Change | None:
    if _are_alike(old, new):
        return None
    misses = _except_misses(old.outcome, new.outcome)
    if old.outcome.kind != new.outcome.kind:
        return Change("device-assert" if new.outcome.kind == "device_assert" else "improved", except_misses=misses)
    # An error that the library never meant to raise has no fact to lose, and no caller relies on its type.
    is_meant = new.outcome.kind == "device_assert" or was_meant(old)
    if _is_earlier(old, new) and not is_accident(new.outcome):
        # Another call now refuses the mistake, and neither the facts nor the type of the later one bind it.
        return Change("improved", except_misses=misses)
    gain = _gain(old, new)
    false = contradicted_facts(old, new) if is_meant else ()
    lost = tuple(dict.fromkeys([*lost_facts(old, new), *false])) if is_meant else ()
    applies = {
        "internal-assertion": is_internal_assertion(new.outcome) and not is_internal_assertion(old.outcome),
        "type-unfit": is_meant and grade_row(old).credit("type") and not grade_row(new).credit("type"),
        "fact-lost": false or (lost and _is_no_better(old, new, gain)),
    }
    # Each of the first two says already that the type changed.
    if misses and is_meant and not (applies["internal-assertion"] or applies["type-unfit"]):
        applies["type-changed"] = not (gain >= MUCH_BETTER and _has_its_own_check_now(old, new))
    if regressions := [kind for kind, found in applies.items() if found]:
        return Change(regressions[0], tuple(regressions[1:]), lost if applies["fact-lost"] else (), misses)
    kind = "improved" if gain > 0 else "lower-grade" if gain < 0 else "reworded"
    return Change(kind, lost=lost if gain > 0 else (), except_misses=misses)


def _is_another_check(old: Row, new: Row) -> bool:
    """Whether the two messages have so little in common that they cannot come from one check, reworded."""
    before, after = (template(said(row.outcome)).split() for row in (old, new))
    return SequenceMatcher(None, before, after).ratio() < SAME_CHECK


def _is_no_better(old: Row, new: Row, gain: float) -> bool:
    """Whether a message that lost a fact has nothing in its place.

    A message that names the argument may score a little lower, if it gained another fact or comes from another check.
    """
    gain, before, after = gain + _gain_in_words(old, new), grade_row(old), grade_row(new)
    is_another = states_a_requirement(new.outcome) and _is_another_check(old, new)
    has_traded = any(after.credit(name) == 1 and before.credit(name) in (0, 0.5) for name in FACT_CHECKS)
    if after.credit("argument") == 1 and (is_another or has_traded):
        return gain <= -LITTLE_WORSE
    return gain < 0 if is_another else gain <= 0


def _has_its_own_check_now(old: Row, new: Row) -> bool:
    """Whether an error of a shared helper, which named nothing of the call, has given way to one that does."""

    def names_the_call(row: Row) -> bool:
        return 1 in (grade_row(row).credit("argument"), grade_row(row).credit("operation"))

    return names_the_call(new) and not names_the_call(old) and _is_another_check(old, new)


def _is_earlier(old: Row, new: Row) -> bool:
    """Whether the error now comes before the case's operation: from an earlier statement, or from an inner call."""
    if "setup" in (old.outcome.phase, new.outcome.phase):
        return old.outcome.phase != "setup"
    is_inner_now = new.outcome.inner and not old.outcome.inner and old.outcome.line == new.outcome.line
    return is_inner_now and outermost_call(new.script) in new.script.facts.operation


def _are_alike(old: Row, new: Row) -> bool:
    """Whether two rows behave alike. Grading scripts count too, since a repro's 0s and 1s can hide a wrong number."""
    if old.outcome == new.outcome and old.grading_outcome == new.grading_outcome:
        return True
    is_a_race = old.outcome.kind == new.outcome.kind == "device_assert"
    if (old.outcome.phase or "call") != (new.outcome.phase or "call") and not is_a_race:
        return False
    pairs = [(old.outcome, new.outcome), (old.grading_outcome, new.grading_outcome)]
    return all(behaviour(before) == behaviour(after) for before, after in pairs if before and after)


def _gain(old: Row, new: Row) -> float:
    """Return the change in points over the checks that both sides could judge, so ambiguity moves no grade."""
    return sum(
        before.weight * (after.credit - before.credit)
        for before, after in zip(grade_row(old).checks, grade_row(new).checks, strict=True)
        if before.credit is not None and after.credit is not None
    )


def _gain_in_words(old: Row, new: Row) -> float:
    """Credit a newly stated requirement whose case has no bound to grade, with as much as the operation's name."""
    is_gained = states_a_requirement(new.outcome) and not states_a_requirement(old.outcome)
    return CHECKS["operation"][0] if is_gained and not new.script.facts.bound else 0


def _except_misses(old: Outcome, new: Outcome) -> str | None:
    return None if old.type in (new.type, *(new.bases or ())) else old.type
