"""The answer of `try`, as a table and as JSON."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import msgspec

from errmatrix.attempts.running import Attempt
from errmatrix.messages import describe
from errmatrix.model import Environment, Outcome
from errmatrix.runtimes import CPU
from errmatrix.text import one_line

WIDTH = 240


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
    """One row for each run of neighbouring environments in which a script did the same."""

    def key(attempt: Attempt) -> tuple[str, str, str, str]:
        counts = (
            (f"{count} of {len(attempt.runs)}: " if len(attempt.runs) > 1 else "") + _with_output(outcome)
            for outcome, count in attempt.tally
        )
        return str(attempt.script), _heading(attempt.environment), attempt.environment.device, "\n".join(counts)

    rows, previous = [], None
    for (script, _, _, outcome), group in groupby(attempts, key):
        rows.append(
            ["" if script == previous else script, _environments([each.environment for each in group]), outcome]
        )
        previous = script
    return rows


def _with_output(outcome: Outcome) -> str:
    printed = f", printing {one_line(outcome.stdout, 80)}" if outcome.kind == "accepted" and outcome.stdout else ""
    return one_line(describe(outcome), WIDTH) + printed


def _subject(environment: Environment) -> str:
    return (*environment.layers, environment.library)[0]


def _heading(environment: Environment) -> str:
    """With {} in place of the versions."""
    subject = _subject(environment)
    beneath = [name for name in dict.fromkeys([*environment.layers, environment.library]) if name != subject]
    heading = f"{subject} {{}}" + "".join(f", {name} {environment.version_of(name)}" for name in beneath)
    return heading if environment.device == CPU.device else f"{heading} on {environment.device}"


def _environments(environments: list[Environment]) -> str:
    versions = [each.version_of(_subject(each)) for each in environments]
    shown = ", ".join(versions) if len(versions) <= 3 else f"{versions[0]} to {versions[-1]} ({len(versions)})"
    return _heading(environments[0]).replace("{}", shown)
