"""The worklist as text, as Markdown and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from textwrap import indent
from typing import Any

from errmatrix.common.messages import as_raised
from errmatrix.common.subjects import title_of
from errmatrix.common.text import counted, listed, markdown_block, markdown_link, markdown_text, one_line, rounded
from errmatrix.reporting.worklist.entries import Check
from errmatrix.reporting.worklist.usage import usage

MESSAGE_WIDTH = 300
MOST_NAMED, MOST_REPORTS, MOST_CHANGED = 10, 3, 20


def as_json(check: Check) -> dict[str, Any]:
    place, (script, outcome) = check.place, check.example.shown
    return {
        "library": check.library,
        "action": check.action,
        "reports": check.reports,
        "location": str(place) if place else None,
        "function": place and place.function,
        "version": place and place.version,
        "url": place and place.url,
        "type": outcome.type,
        "message": as_raised(outcome),
        "operations": check.operations,
        "cases": check.cases,
        "repro": check.example.row.repro,
        "source": script.source,
        "score": check.score,
        "gain": check.gain,
        "lacks": list(check.lacks),
        "evidence": list(check.lacks.values()),
        "suggested_type": check.suggested_type,
        "suggestion": check.suggestion and check.suggestion.message,
        "suggestion_from": check.suggestion and asdict(check.suggestion),
        "advice": _advice(check),
    }


def _heading(check: Check) -> str:
    _, outcome = check.example.shown
    return one_line(f"{outcome.type}: {as_raised(outcome)}", MESSAGE_WIDTH)


def _advice(check: Check) -> str:
    script, outcome = check.example.shown
    if check.action == "reword":
        advice = "Reword this shared helper's message." if check.is_shared else "Reword this message."
    else:
        argument = "".join(f" of {name}" for name in script.facts.argument[:1])
        file, _, function = (check.example.caller or "").partition(":")
        entry = f"where {check.example.case.operation or check.example.case.id} begins"
        advice = f"Add a check{argument} {f'in {function} of {file}' if file else entry}."
    return advice if check.suggested_type == outcome.type else f"{advice} Let it raise {check.suggested_type}."


def _facts(check: Check) -> dict[str, str]:
    place, example, better = check.place, check.example, check.suggestion
    where = f"{place} in {place.function}, {title_of(place.library)} {place.version}" if place else None
    facts = {
        "Action": _advice(check),
        "Mistake": example.case.headline,
        "Raised in": where or f"{title_of(check.library)}; the line is not known",
        "Grade": rounded(check.score) + (f" ({check.gain:+.0f})" if check.gain and round(check.gain) else ""),
        "Lacks": "; ".join(f"{name} ({evidence})" for name, evidence in check.lacks.items()) or "nothing",
        "Compare": better and f"{better.operation} says in {better.where}, for {better.case}: {better.message}",
        "Reached by": listed(check.operations, MOST_NAMED),
        "Case": f"{example.case.id} (repro {example.row.repro})",
    }
    return {label: text for label, text in facts.items() if text}


def _links(check: Check) -> list[tuple[str, str]]:
    source = [("Source", check.place.url)] if check.place and check.place.url else []
    return [*source, *(("Report", link) for link in check.reports[:MOST_REPORTS])]


def as_text(checks: Sequence[Check], top: int) -> str:
    parts = []
    for number, check in enumerate(checks[:top], 1):
        facts = [*_facts(check).items(), *_links(check)]
        lines = (f"   {label + ':':12}{one_line(text)}" for label, text in facts)
        parts.append(
            "\n".join([f"{number}. {_heading(check)}", *lines, "", indent(check.example.shown[0].source, " " * 7)])
        )
    changed = sorted((each for each in checks if each.gain), key=lambda each: -abs(each.gain or 0))
    if changed:
        lines = (f"   {each.gain:+5.1f}, to {rounded(each.score)}: {_heading(each)}" for each in changed[:MOST_CHANGED])
        parts.append("\n".join([f"The grade of {counted(len(changed), 'check')} has changed:", *lines, ""]))
    ending = f"{min(top, len(checks))} of {counted(len(checks), 'check')}, the most worth mending first."
    return "\n".join(
        [*parts, f"{ending} --json names every operation." if checks else "No error in these results lacks anything."]
    )


def as_markdown(checks: Sequence[Check], top: int) -> str:
    parts = [
        "# Worklist",
        f"{min(top, len(checks))} of {counted(len(checks), 'check')}, ranked by the public reports of their messages, "
        f"then by how often {markdown_text(', '.join(usage().sources))} call their operations.",
    ]
    for number, check in enumerate(checks[:top], 1):
        lines = [f"- {label}: {markdown_text(text)}" for label, text in _facts(check).items()]
        lines += [f"- {label}: {markdown_link(link)}" for label, link in _links(check)]
        script = markdown_block(check.example.shown[0].source, "python")
        parts += [f"## {number}. {markdown_text(_heading(check))}", "\n".join(lines), script]
    return "\n\n".join(parts) + "\n"
