"""The kind of each change. The gate, the pytest suite and the matrix all ask here."""

import re
from collections.abc import Iterable

import msgspec

from errmatrix.errors import UsageError, did_you_mean
from errmatrix.grading.checks import is_internal_assertion
from errmatrix.grading.grader import FACT_CHECKS, grade
from errmatrix.grading.rows import grade_row, graded_outcome
from errmatrix.messages import behaviour, signature
from errmatrix.model import Environment, Outcome, Row

# Worst first.
REGRESSIONS = {
    "new-crash": "input that was rejected, or accepted legitimately, now crashes or hangs",
    "no-longer-rejected": "input that was rejected is now accepted unchecked",
    "device-assert": "an exception became a device-side assert",
    "internal-assertion": "an exception became an internal assertion",
    "control-broken": "the corrected script stopped working",
    "type-unfit": "an exception type that fits the mistake became one that does not",
    "fact-lost": "the message no longer gives the value, the bound, the argument or the operation",
}
OTHER_CHANGES = {
    "wrong-result": "input that was accepted legitimately now gives a result that fails its check",
    "lower-grade": "the grade fell, though no fact was lost",
    "type-changed": "another exception type, which scores no better",
    "now-rejected": "input that was accepted legitimately is now rejected",
    "now-allowed": "input that was rejected is now accepted legitimately",
    "reworded": "other words with the same grade",
    "now-supported": "the corrected script started working",
    "improved": "unchecked input is now handled, or the grade rose",
}
KINDS = {**REGRESSIONS, **OTHER_CHANGES}
SEVERITY = {kind: rank for rank, kind in enumerate(KINDS)}
# One verdict: an unchecked access flickers between the two, so what holds for either holds for both.
UNCHECKED_KINDS = {"new-crash", "no-longer-rejected"}


class Change(msgspec.Struct, frozen=True, omit_defaults=True):
    """`kind` is the worst that applies, and `also` has the lesser regressions behind it."""

    kind: str
    also: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()
    except_misses: str | None = None

    @property
    def kinds(self) -> tuple[str, ...]:
        return self.kind, *self.also

    @property
    def is_regression(self) -> bool:
        return self.kind in REGRESSIONS


def compare(old: Row, new: Row) -> Change | None:
    """What changed for one repro; None if nothing did, or if either side was not run."""
    before, after = old.outcome.verdict, new.outcome.verdict
    if old.outcome == new.outcome or "not_run" in (before, after):
        return None
    if before == after and before not in ("rejected", "device_assert"):
        return None
    if before == "unsupported":
        return Change("now-supported")
    if after == "unsupported":
        return Change("control-broken")
    if before == "unchecked":
        return Change("improved")
    if after == "unchecked":
        if new.outcome.kind != "accepted":
            return Change("new-crash")
        return Change("wrong-result" if before == "legitimate" else "no-longer-rejected")
    if before == "legitimate":
        return Change("now-rejected")
    if after == "legitimate":
        return Change("now-allowed")
    return _compare_rejections(old, new)


def _compare_rejections(old: Row, new: Row) -> Change | None:
    same_phase = (old.outcome.phase or "call") == (new.outcome.phase or "call")
    if same_phase and behaviour(old.outcome) == behaviour(new.outcome):
        return None
    if same_phase and signature(old.outcome) == signature(new.outcome):
        # Only numbers differ. A message can quote stray memory, which must never turn a build red.
        return Change("reworded")
    misses = _except_misses(old.outcome, new.outcome)
    if old.outcome.kind != new.outcome.kind:
        return Change("device-assert" if new.outcome.kind == "device_assert" else "improved", except_misses=misses)
    before, after = grade_row(old), grade_row(new)
    lost = _lost_facts(old, new)
    found = {
        "internal-assertion": is_internal_assertion(new.outcome) and not is_internal_assertion(old.outcome),
        "type-unfit": before.credit("type") and not after.credit("type"),
        "fact-lost": lost,
    }
    if regressions := [kind for kind, applies in found.items() if applies]:
        return Change(regressions[0], tuple(regressions[1:]), lost, misses)
    # Only the checks that both sides could judge, or a number turning ambiguous would move the grade.
    gain = sum(
        earlier.weight * (later.credit - earlier.credit)
        for earlier, later in zip(before.checks, after.checks, strict=True)
        if earlier.credit is not None and later.credit is not None
    )
    if gain > 0:
        return Change("improved", except_misses=misses)
    if old.outcome.type != new.outcome.type:
        return Change("type-changed", except_misses=misses)
    return Change("lower-grade" if gain < 0 else "reworded")


def _lost_facts(old: Row, new: Row) -> tuple[str, ...]:
    """Certainly there before, and certainly gone now. Kernel names and expressions are not facts."""
    if new.outcome.kind == "device_assert":
        return ()
    before, after = grade_row(old), grade_row(new)
    lost = [name for name in FACT_CHECKS if before.credit(name) == 1 and after.credit(name) == 0]
    if (graded_outcome(old) is None) != (graded_outcome(new) is None):
        # The two grades read different scripts, so the repro's own messages have to show the loss too.
        own_before, own_after = grade(old.outcome, old.script.facts), grade(new.outcome, new.script.facts)
        lost = [name for name in lost if own_before.credit(name) != 0 and own_after.credit(name) == 0]
    return tuple(lost)


def _except_misses(old: Outcome, new: Outcome) -> str | None:
    return None if old.type in (new.type, *(new.bases or ())) else old.type


def package_differences(old: Environment, new: Environment) -> dict[str, tuple[str | None, str | None]]:
    before, after = {**old.packages, "python": old.python}, {**new.packages, "python": new.python}
    return {
        name: (before.get(name), after.get(name)) for name in {**before, **after} if before.get(name) != after.get(name)
    }


def canonical_kind(typed: str) -> str:
    return re.sub(r"[\s_]+", "-", typed.strip().lower())


def parse_fail_on(selectors: Iterable[str]) -> frozenset[str]:
    """Plain kinds replace the default set; `+kind` and `-kind` adjust it."""
    groups = {
        "default": set(REGRESSIONS),
        "regressions": set(REGRESSIONS),
        "all": set(KINDS),
        "any": set(KINDS),
        "none": set(),
    }
    words = [word.strip() for selector in selectors for word in selector.split(",")]
    chosen = set(REGRESSIONS) if all(word.startswith(("+", "-")) for word in words) else set()
    for word in words:
        name = canonical_kind(word.lstrip("+-"))
        if name not in KINDS and name not in groups:
            raise UsageError(
                f"--fail-on {word!r} is not a kind of change.{did_you_mean(name, KINDS)} "
                f"The kinds are {', '.join(KINDS)}; or use default, all or none."
            )
        kinds = groups.get(name, {name})
        chosen = chosen - kinds if word.startswith("-") else chosen | kinds
    return frozenset(chosen)
