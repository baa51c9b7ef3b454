"""The answer of `try`, as a table and as JSON."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import msgspec

from errmatrix.common.messages import describe, normalise
from errmatrix.common.model import Environment, Outcome
from errmatrix.common.text import counted, one_line
from errmatrix.running.runtimes import CPU
from errmatrix.triage.attempts.running import Attempt

WIDTH = 240
MAX_WARNINGS = 3
# How torch prints a warning that does not pass through Python, and what it adds to one that does.
_NATIVE_WARNING = re.compile(r"\[W[^\]]*\] (.*)")
_TRIGGERED = re.compile(r"\(Triggered internally at [^)]*\)")


def attempts_json(attempts: Sequence[Attempt]) -> list[dict[str, Any]]:
    return [
        {
            "script": str(attempt.script),
            "environment": msgspec.to_builtins(attempt.environment),
            "outcome": attempt.outcome.to_json(),
            "runs": [{"outcome": outcome.to_json(), "count": count} for outcome, count in attempt.tally],
        }
        for attempt in attempts
    ]


def attempts_table(attempts: Sequence[Attempt]) -> list[list[str]]:
    """Return table rows, merging neighbouring environments in which a script had the same outcomes."""

    def key(attempt: Attempt) -> tuple[str, str, str]:
        counts = (
            (f"{count} of {len(attempt.runs)}: " if len(attempt.runs) > 1 else "") + _with_output(outcome)
            for outcome, count in attempt.tally
        )
        return str(attempt.script), _label(attempt.environment, versions=""), "\n".join(counts)

    rows, previous = [], None
    for (script, _, outcome), group in groupby(attempts, key):
        environments = _environments([each.environment for each in group])
        rows.append(["" if script == previous else script, environments, outcome])
        previous = script
    return rows


def _with_output(outcome: Outcome) -> str:
    printed = f", printing {one_line(outcome.stdout, 80)}" if outcome.kind == "accepted" and outcome.stdout else ""
    return "\n".join([one_line(describe(outcome), WIDTH) + printed, *(f"  {aside}" for aside in _asides(outcome))])


def _asides(outcome: Outcome) -> list[str]:
    """Return lines for an outcome's warnings and, after a crash or hang, its last stderr line, such as a heap error."""
    written = [line for line in (outcome.stderr or "").splitlines() if line.strip()]
    warnings = [*outcome.warnings, *(found[1] for line in written if (found := _NATIVE_WARNING.match(line)))]
    distinct = list(dict.fromkeys(one_line(normalise(_TRIGGERED.sub("", each)), WIDTH) for each in warnings))
    asides = [f"warned: {warning}" for warning in distinct[:MAX_WARNINGS]]
    if len(distinct) > MAX_WARNINGS:
        asides.append(f"and {counted(len(distinct) - MAX_WARNINGS, 'more warning')}, which --json has")
    if outcome.kind in ("crashed", "hung") and written and not _NATIVE_WARNING.match(written[-1]):
        asides.append(f"last words: {one_line(normalise(written[-1]), WIDTH)}")
    return asides


def _subject(environment: Environment) -> str:
    return (*environment.layers, environment.library)[0]


def _label(environment: Environment, versions: str) -> str:
    """Return an environment's label, with `versions` in place of its subject's version."""
    subject = _subject(environment)
    beneath = [name for name in dict.fromkeys([*environment.layers, environment.library]) if name != subject]
    label = f"{subject} {versions}" + "".join(f", {name} {environment.version_of(name)}" for name in beneath)
    label += "" if environment.device == CPU.device else f" on {environment.device}"
    return label if environment.mode == CPU.mode else f"{label}, {environment.mode}"


def _environments(environments: list[Environment]) -> str:
    versions = [each.version_of(_subject(each)) for each in environments]
    shown = ", ".join(versions) if len(versions) <= 3 else f"{versions[0]} to {versions[-1]} ({len(versions)})"
    return _label(environments[0], shown)
