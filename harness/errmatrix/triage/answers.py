"""The answers of `try`, `bisect` and `explain`, as text and as JSON."""

from collections.abc import Sequence
from itertools import groupby
from textwrap import fill, indent
from typing import TYPE_CHECKING, Any

import msgspec

from errmatrix.messages import describe
from errmatrix.model import Environment, Outcome
from errmatrix.scripts import fix_diff
from errmatrix.text import counted, one_line

if TYPE_CHECKING:
    from errmatrix.triage.attempts import Attempt
    from errmatrix.triage.bisection import Bisection, Observation
    from errmatrix.triage.explain import Explanation, Match

WIDTH = 240
FULL_MATCHES = 3


def attempts_json(attempts: Sequence["Attempt"]) -> list[dict[str, Any]]:
    return [
        {
            "script": str(attempt.script),
            "environment": msgspec.to_builtins(attempt.environment),
            "outcome": attempt.outcome.to_json(),
            "runs": [{"outcome": outcome.to_json(), "count": count} for outcome, count in attempt.tally],
        }
        for attempt in attempts
    ]


def attempts_table(attempts: Sequence["Attempt"]) -> list[list[str]]:
    """One row for each run of neighbouring environments in which a script did the same."""

    def key(attempt: "Attempt") -> tuple[str, str, str, str]:
        counts = (
            f"{count} of {len(attempt.runs)}: " * (len(attempt.runs) > 1) + _with_output(outcome)
            for outcome, count in attempt.tally
        )
        return str(attempt.script), attempt.environment.library, attempt.environment.device, "\n".join(counts)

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


def _environments(environments: list[Environment]) -> str:
    first, last = environments[0], environments[-1]
    if first.version == "unknown":
        return ", ".join(f"Python {each.python}" for each in environments)
    versions = (
        ", ".join(each.version for each in environments)
        if len(environments) <= 3
        else f"{first.version} to {last.version} ({len(environments)})"
    )
    return f"{first.library} {versions}" + ("" if first.device == "cpu" else f" on {first.device}")


def bisection_json(found: "Bisection", repro: str | None) -> dict[str, Any]:
    def step(observation: "Observation") -> dict[str, Any]:
        return {
            "version": observation.release.version,
            "origin": observation.origin,
            "outcome": found.outcome(observation).to_json(),
        }

    return {
        "last_old": None if found.agree else found.old.release.version,
        "first_new": None if found.agree else found.new.release.version,
        "ends_agree": found.agree,
        "repro": repro,
        "old": found.outcome(found.old).to_json(),
        "new": found.outcome(found.new).to_json(),
        "packages": found.packages,
        "link": found.link,
        "steps": list(map(step, found.seen)),
        "third": list(map(step, found.third)),
        "skipped": found.skipped,
    }


def bisection_text(found: "Bisection", repro: str | None) -> str:
    def line(label: str, observation: "Observation") -> str:
        return f"{label}: {observation.release}\n    {one_line(describe(found.outcome(observation)), WIDTH)}"

    lines = [f"Followed repro {repro}."] if repro else []
    lines += (
        [f"Skipped, as they do not install: {', '.join(found.skipped)}. The change may lie in one of them."]
        if found.skipped
        else []
    )
    if found.agree:
        lines += [
            f"The two ends agree, so there is nothing to bisect. {found.old.release} and {found.new.release} both give:"
        ]
        return "\n".join([*lines, f"    {one_line(describe(found.outcome(found.new)), WIDTH)}"])
    lines += [line("A third behaviour", each) for each in found.third]
    packages = ", ".join(f"{name} {old} -> {new}" for name, (old, new) in found.packages.items())
    return "\n".join(
        [
            *lines,
            line("Last old", found.old),
            line("First new", found.new),
            f"Packages that differ: {packages}",
            str(found.link),
        ]
    )


def explanation_json(found: "Explanation") -> dict[str, Any]:
    matches = [
        {
            "case": match.case.id,
            "family": match.case.family,
            "operation": match.case.operation,
            "cause": match.case.cause,
            "fix": match.case.fix,
            "source": match.row.script.source,
            "evidence": match.evidence,
            "in_traceback": match.in_traceback,
            "releases": match.releases,
            "numbers": match.numbers,
        }
        for match in found.matches
    ]
    return {"matches": matches, "advice": found.advice}


def explanation_text(found: "Explanation") -> str:
    by_operation: dict[str, list[Match]] = {}
    for match in found.matches:
        by_operation.setdefault(match.case.operation, []).append(match)
    likeliest = [matches[0] for matches in by_operation.values()]
    shown = ([match for match in likeliest if match.in_traceback] or likeliest)[:FULL_MATCHES]
    parts = list(map(_match_text, shown))
    lines = []
    for operation, matches in by_operation.items():
        if ids := [match.case.id for match in matches if match not in shown]:
            lines.append(f"    {operation}: {ids[0]}" + (f" and {len(ids) - 1} more" if len(ids) > 1 else ""))
    if lines:
        others = counted(len(found.matches) - len(shown), "more case")
        parts.append("\n".join([f"{others} can give this error (`errmatrix show CASE`)", *lines]))
    if not found.matches:
        parts.append("no match\n    Nothing here is an index, stride or image error that errmatrix has recorded.")
    if found.advice:
        parts.append("Finding a device assert\n" + indent(fill(found.advice, 100), "    "))
    return "\n\n".join(parts)


def _match_text(match: "Match") -> str:
    facts = [
        ("Cause", match.case.cause),
        ("Yours", match.numbers),
        ("Fix", match.case.fix),
        ("Matched", match.evidence + ", and the traceback" * match.in_traceback),
        ("Said by", ", ".join(match.releases)),
    ]
    lines = [f"{label + ':':9}{text}" for label, text in facts if text]
    body = "\n".join([*lines, "", match.row.script.source, *fix_diff(match.row.script.source, match.row.control)])
    return f"{match.case.id} ({match.case.operation})\n{indent(body, '    ')}"
