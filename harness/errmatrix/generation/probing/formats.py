"""The answer of `probe`, as a table and as JSON."""

from collections import Counter
from typing import Any

import msgspec

from errmatrix.common.messages import describe, signature
from errmatrix.common.text import counted, one_line, rounded
from errmatrix.generation.probing.running import Finding, Probe
from errmatrix.results.grading.symptoms import Symptom
from errmatrix.running.runtimes import as_run, runtime_of

MESSAGE_WIDTH = 110


def as_json(probe: Probe) -> list[dict[str, Any]]:
    return [
        {
            "operation": probe.operation,
            "kind": each.derived.case.kind,
            "is_finding": each.is_finding,
            "summary": each.row.script.summary,
            "argument": each.derived.trial.place.label,
            "rule": each.derived.trial.change.rule.name,
            "axis": each.derived.trial.change.axis,
            "mistake": each.derived.trial.change.words,
            "case": each.row.case,
            "source": as_run(each.row, runtime_of(each.environment)).script.source,
            "environment": msgspec.to_builtins(each.environment),
            "outcome": each.row.outcome.to_json(),
            "score": each.row.score,
            "wrong_result": each.is_wrong_result,
        }
        for each in probe.findings
    ]


def as_table(probe: Probe) -> tuple[list[str], list[list[str]]]:
    """Without the acceptances that accuse nobody. Rules that draw one message from one argument share a row."""
    several = len({each.environment.name for each in probe.findings}) > 1
    rows: dict[tuple[object, ...], list[str]] = {}
    alike: Counter[tuple[object, ...]] = Counter()
    for each in probe.findings:
        if each.row.outcome.category != "legitimate":
            key: tuple[object, ...] = each.derived.trial.place.label, each.environment.name, _outcome_kind(each)
            environment = [each.environment.name] if several else []
            cells = [each.derived.trial.place.label, each.derived.trial.change.words, rounded(each.row.score or 0)]
            rows.setdefault(key, [*cells, *environment, _outcome(each)])
            alike[key] += 1
    for key, row in rows.items():
        row[1] += f" (and {alike[key] - 1} more)" if alike[key] > 1 else ""
    return ["Argument", "Mistake", "Grade", *(["Environment"] if several else []), "Outcome"], list(rows.values())


def summary(probe: Probe) -> str:
    kinds = Counter("wrong" if each.is_wrong_result else each.row.outcome.category for each in probe.findings)
    words = {
        "wrong": "wrong in their result",
        "crashed": "crashed",
        "hung": "hung",
        "accepted": "accepted unchecked",
        "warned": "accepted with a warning",
        "device_assert": "failed a device assert",
        "raised": "rejected",
        "legitimate": "accepted, which may be right",
    }
    counts = ", ".join(f"{kinds[kind]} {text}" for kind, text in words.items() if kinds[kind])
    tried = counted(probe.tried, "mistake")
    return f"{probe.operation}: tried {tried}. Of those that differ: {counts}. --json has each with its script."


def _outcome_kind(finding: Finding) -> tuple[object, ...]:
    return finding.row.outcome.category, finding.is_wrong_result, signature(finding.row.outcome)


def _outcome(finding: Finding) -> str:
    if finding.is_wrong_result:
        return "wrong result: it differs from that of the same values in plain form"
    opening = "valid input refused: " if finding.symptom == Symptom.VALID_REFUSED else ""
    return one_line(opening + describe(finding.row.outcome), MESSAGE_WIDTH)
