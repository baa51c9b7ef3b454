"""The answer of `probe`: a table for one callable, causes for several, its acceptances, and JSON."""

import re
from collections import Counter, defaultdict
from typing import Any

import msgspec

from errmatrix.common.messages import describe, signature
from errmatrix.common.text import counted, listed, one_line, rounded
from errmatrix.generation.probing.findings import Probe, ProbeRow
from errmatrix.results.grading.symptoms import Symptom
from errmatrix.running.runtimes import as_run, runtime_of

MESSAGE_WIDTH = 110
MOST_MESSAGES = 15
Table = tuple[list[str], list[list[str]]]
_NOT_A_NUMBER = re.compile(r"\bnan\b")


def as_json(probe: Probe) -> list[dict[str, Any]]:
    return [
        {
            "operation": each.operation,
            "kind": each.mistake.case.kind,
            "is_finding": each.is_finding,
            "is_missing_check": each.is_missing_check,
            "location": _line_of(each),
            "is_new": each.is_new,
            "is_searched": each.mistake.is_searched,
            "summary": each.row.script.summary,
            "argument": each.mistake.argument,
            "rule": each.mistake.case.rule,
            "axis": each.mistake.axis,
            "mistake": each.mistake.words,
            "case": each.row.case,
            "repro": each.row.repro,
            "source": _source(each),
            "environment": msgspec.to_builtins(each.environment),
            "outcome": each.row.outcome.to_json(),
            "plain_runs": each.row.plain_runs,
            "score": each.row.score,
            "wrong_result": each.is_wrong_result,
        }
        for each in probe.findings
    ]


def as_table(probe: Probe) -> Table:
    """Tabulate the results, except legitimate acceptances. Rules with one message for one argument share a row."""
    several = len({each.environment.name for each in probe.findings}) > 1
    groups = defaultdict(list)
    for each in probe.findings:
        if each.row.outcome.category != "legitimate":
            groups[each.mistake.argument, each.environment.name, each.symptom, signature(each.row.outcome)].append(each)
    rows = [
        [
            first.mistake.argument,
            first.mistake.words + (f" (and {len(more)} more)" if more else ""),
            rounded(first.row.score or 0),
            *([first.environment.name] if several else []),
            _outcome(first),
        ]
        for first, *more in groups.values()
    ]
    return ["Argument", "Mistake", "Grade", *(["Environment"] if several else []), "Outcome"], rows


def as_causes(probe: Probe) -> str:
    """List the findings grouped by cause, each with a script, and then the worst messages. New ones come first."""
    groups = defaultdict(list)
    for each in sorted(probe.findings, key=lambda each: not each.is_new):
        if each.row.outcome.category != "legitimate":
            groups[_cause(each)].append(each)
    faults = [own for own in groups.values() if own[0].is_finding]
    missing = [own for own in groups.values() if own[0].is_missing_check]
    messages = [own for own in groups.values() if not (own[0].is_finding or own[0].is_missing_check)]
    lines = [f"{counted(len(faults), 'finding')}, by cause:"] if faults else ["No finding."]
    for number, own in enumerate(faults, 1):
        script = [f"    {line}" for line in _source(own[0]).splitlines() if line]
        lines += ["", f"{number}. {_outcome(own[0])}", *_details(own), *script]
    if missing:
        lines += ["", f"{counted(len(missing), 'missing check')}, where the library never meant the error:"]
    for own in missing:
        lines += ["", _outcome(own[0]), *_details(own)]
    shown = messages[: max(MOST_MESSAGES, sum(bool(own[0].is_new) for own in messages))]
    lines += ["", f"{len(shown)} of {counted(len(messages), 'message')}, worst first:"] if messages else []
    for own in shown:
        lines += ["", f"Grade {rounded(own[0].row.score or 0)}: {_outcome(own[0])}", *_details(own)]
    return "\n".join(lines)


def acceptances(probe: Probe) -> Table:
    """Tabulate the accepted inputs to review, NaN results first. Those that matched their plain form are left out."""
    accepted = [each for each in probe.findings if each.row.outcome.legitimate and not each.row.script.checks_result]
    rows = [
        [
            f"{each.row.case}@{each.row.repro}",
            f"{each.mistake.argument} {each.mistake.words}",
            one_line(each.row.outcome.returned or "None", MESSAGE_WIDTH),
            one_line(each.row.script.source.splitlines()[each.row.script.line - 1], MESSAGE_WIDTH),
        ]
        for each in sorted(accepted, key=lambda each: (not _gives_nan(each), each.row.case))
    ]
    return ["Case", "Input", "Came back", "Call"], rows


def summary(probe: Probe) -> str:
    kinds = Counter("wrong" if each.is_wrong_result else each.row.outcome.category for each in probe.findings)
    words = {
        "wrong": ("wrong result", "wrong results"),
        "crashed": ("crash", "crashes"),
        "hung": ("hang", "hangs"),
        "accepted": ("accepted though wrong",) * 2,
        "warned": ("accepted with a warning",) * 2,
        "device_assert": ("device assert", "device asserts"),
        "raised": ("error", "errors"),
        "legitimate": ("accepted",) * 2,
    }
    counts = ", ".join(counted(kinds[kind], *nouns) for kind, nouns in words.items() if kinds[kind])
    if nans := sum(_gives_nan(each) and each.row.outcome.legitimate for each in probe.findings):
        counts += f" ({nans} with NaN in the result)"
    subject = counted(len(probe.operations), "callable") if probe.operations[1:] else probe.operations[0]
    lines = [f"{subject}: tried {counted(probe.tried, 'mistake')}, and kept {counts or 'none'}."]
    if probe.searched:
        defects = len({each.row.key for each in probe.findings if each.mistake.is_searched})
        draws = f"{counted(probe.searched.draws, 'call')}, of which {probe.searched.valid:,} were valid"
        lines.append(f"The search drew {draws}, and found {counted(defects, 'defect')}.")
    if any(each.is_new is not None for each in probe.findings):
        lines.append(f"The published record lacks {sum(bool(each.is_new) for each in probe.findings)} of them.")
    return "\n".join(lines)


def _gives_nan(finding: ProbeRow) -> bool:
    return bool(_NOT_A_NUMBER.search(finding.row.outcome.returned or ""))


def _cause(finding: ProbeRow) -> tuple[object, ...]:
    """Return a key that groups results: by message and raising function, or else by symptom, operation and argument."""
    outcome = finding.row.outcome
    if outcome.has_message:
        return (
            finding.is_finding,
            signature(outcome),
            outcome.frames[-1:],
            finding.is_missing_check and _line_of(finding),
        )
    return finding.symptom, finding.operation, finding.mistake.case.argument


def _details(own: list[ProbeRow]) -> list[str]:
    first, others = own[0], [each.operation for each in own if each.operation != own[0].operation]
    more = f" ({counted(len(own), 'repro')})" if own[1:] else ""
    lines = [f"  {first.operation}: {first.mistake.argument} {first.mistake.words}{more}"]
    lines += [f"  Also in {listed(others, 4)}"] if others else []
    return lines + [f"  Raised in {frame}" for frame in first.row.outcome.frames[-1:]]


def _line_of(finding: ProbeRow) -> str | None:
    raised_at = finding.row.outcome.raised_at
    return raised_at and raised_at.rpartition(":")[0]


def _source(finding: ProbeRow) -> str:
    return as_run(finding.row, runtime_of(finding.environment)).script.source


def _outcome(finding: ProbeRow) -> str:
    opening = "NEW: " if finding.is_new else ""
    if finding.is_wrong_result:
        return f"{opening}wrong result: it differs from that of the same values in plain form"
    opening += "valid input refused: " if finding.symptom == Symptom.VALID_REFUSED else ""
    opening += f"missing check at {_line_of(finding)}: " if finding.is_missing_check else ""
    is_luck = finding.row.plain_runs and not finding.row.plain_deaths
    closing = ", but not in a fresh interpreter: try --mode memcheck" if is_luck else ""
    return opening + one_line(describe(finding.row.outcome), MESSAGE_WIDTH) + closing
