"""The answer of `explain`, as text and as JSON."""

from textwrap import fill, indent
from typing import Any

from errmatrix.explanation.matching import Explanation, Match
from errmatrix.scripts import fix_diff
from errmatrix.text import counted

FULL_MATCHES = 3


def explanation_json(found: Explanation) -> dict[str, Any]:
    matches = [
        {
            "case": match.case.id,
            "family": match.case.family,
            "operation": match.case.operation,
            "cause": match.case.cause,
            "fix": match.case.fix,
            "source": match.texts.script.source,
            "evidence": match.evidence,
            "in_traceback": match.in_traceback,
            "releases": match.releases,
            "numbers": match.numbers,
        }
        for match in found.matches
    ]
    return {"matches": matches, "advice": found.advice}


def explanation_text(found: Explanation) -> str:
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


def _match_text(match: Match) -> str:
    facts = [
        ("Cause", match.case.cause),
        ("Yours", match.numbers),
        ("Fix", match.case.fix),
        ("Matched", f"{match.evidence}, and the traceback" if match.in_traceback else match.evidence),
        ("Said by", ", ".join(match.releases)),
    ]
    lines = [f"{label + ':':9}{text}" for label, text in facts if text]
    body = "\n".join([*lines, "", match.texts.script.source, *fix_diff(match.texts.script.source, match.texts.control)])
    return f"{match.case.id} ({match.case.operation})\n{indent(body, '    ')}"
