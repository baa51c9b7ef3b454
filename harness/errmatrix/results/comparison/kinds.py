"""The kinds of change, and choosing those that fail a build."""

import re
from collections.abc import Iterable

from errmatrix.common.errors import UsageError, did_you_mean

# Worst first.
REGRESSIONS = {
    "new-crash": "the input now crashes or hangs",
    "memory-error": "the memory checker now reports an invalid read or write",
    "no-longer-rejected": "input that was rejected is now accepted unchecked",
    "wrong-result": "input that was accepted legitimately now gives a result that fails its check",
    "valid-refused": "valid input that gave its result is now refused",
    "result-changed": "a valid call that is known to repeat now returns something else",
    "must-reject": "input that the known-changes file lists under must-reject is accepted",
    "device-assert": "an exception became a device-side assert",
    "internal-assertion": "an exception became an internal assertion",
    "control-broken": "the corrected script stopped working",
    "type-unfit": "an exception type that fits the mistake became one that does not",
    "fact-lost": "the message has lost a number, shape, dtype, mode or name and is no better, or now has one wrong",
    "type-changed": "the error has another type, which an `except` of the old one misses",
}
OTHER_CHANGES = {
    "feature-missing": "the corrected script needs a feature that this build was made without",
    "lower-grade": "the grade fell, though no exact fact was lost",
    "now-rejected": "input that was accepted, with no known meaning, is now rejected",
    "now-allowed": "input that was rejected is now accepted legitimately",
    "unmasked": "input that was refused only by accident is now unchecked",
    "reworded": "other words, or a harmless change of type, with the same grade",
    "now-supported": "the corrected script started working",
    "improved": "unchecked input is now handled, the mistake is rejected earlier, or the grade rose",
}
KINDS = {**REGRESSIONS, **OTHER_CHANGES}
SEVERITY = {kind: rank for rank, kind in enumerate(KINDS)}
# One verdict: an unchecked access flickers between silence and a crash, so what holds for one holds for all.
UNCHECKED_KINDS = {"new-crash", "no-longer-rejected", "wrong-result"}
GROUPS = {"default": REGRESSIONS, "regressions": REGRESSIONS, "all": KINDS, "any": KINDS, "none": {}}


def canonical_kind(typed: str) -> str:
    return re.sub(r"[\s_]+", "-", typed.strip().lower())


def parse_fail_on(selectors: Iterable[str]) -> frozenset[str]:
    """Parse --fail-on. Plain kinds replace the default set; with any `+kind` or `-kind`, they all adjust it."""
    words = [word.strip() for selector in selectors for word in selector.split(",")]
    adjusts = any(word.startswith(("+", "-")) for word in words) and "none" not in map(canonical_kind, words)
    chosen = set(REGRESSIONS) if adjusts or not words else set()
    for word in words:
        name = canonical_kind(word.lstrip("+-"))
        if name not in KINDS and name not in GROUPS:
            raise UsageError(
                f"--fail-on {word!r} is not a kind of change.{did_you_mean(name, KINDS)} "
                f"The kinds are {', '.join(KINDS)}; or use default, all or none."
            )
        kinds = set(GROUPS.get(name, [name]))
        chosen = chosen - kinds if word.startswith("-") else chosen | kinds
    return frozenset(chosen)
