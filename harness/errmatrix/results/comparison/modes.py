"""How a repro's outcome on another device or in another mode differs from its outcome in eager on the CPU."""

from errmatrix.common.model import Row
from errmatrix.results.comparison.changes import compare
from errmatrix.running.runtimes import CPU, Runtime

# Worst first.
DISAGREEMENTS = {
    "crashes": "it crashes or hangs where eager does not",
    "accepts": "it accepts what eager rejects",
    "wrong-result": "it gives a wrong result where eager gives the right one",
    "refuses": "it refuses what eager accepts",
    "other-type": "it raises a type that an `except` for eager's would miss",
    "loses-fact": "its message lacks a number, a shape, a dtype or a name that eager's gives",
    "differs": "the device gives another verdict, another type of exception or another result",
}


def disagreement(eager: Row, other: Row, runtime: Runtime) -> str | None:
    """Return the `DISAGREEMENTS` key for two rows, or None. A mode's unsupported or legitimate rows give None."""
    one, two = eager.outcome, other.outcome
    if "not_run" in (one.kind, two.kind) or runtime.checks_memory:
        return None
    if runtime.mode == CPU.mode:
        ends = {(each.verdict, each.kind == "raised" and each.type) for each in (one, two)}
        return "differs" if len(ends) == 2 or two.cpu_difference else None
    if two.kind in ("crashed", "hung") and one.kind in ("accepted", "raised"):
        return "crashes"
    if one.kind == "accepted" and two.has_message:
        return "refuses"
    change = compare(eager, other)
    if change is None or change.in_grading:
        return None
    found = {
        "wrong-result": change.kind == "wrong-result",
        "accepts": change.kind == "no-longer-rejected",
        "other-type": change.except_misses,
        "loses-fact": change.lost,
    }
    return next((kind for kind, applies in found.items() if applies), None)
