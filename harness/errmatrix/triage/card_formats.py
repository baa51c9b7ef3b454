"""A triage card as text, as JSON, as a regression test and as a bug report."""

import re
from textwrap import indent
from typing import Any

import msgspec

from errmatrix.grading.checks import FITTING_TYPES
from errmatrix.grading.rows import graded_outcome
from errmatrix.messages import describe
from errmatrix.scripts import fix_diff, source_on
from errmatrix.text import counted, markdown_block, markdown_table, markdown_text, one_line
from errmatrix.triage.card import Card
from errmatrix.triage.history import span

WIDTH = 200
MAX_SIBLINGS = 8
MAX_UNTESTED = 6


def script(card: Card) -> str:
    return source_on(card.row.script, "cpu" if "cpu" in card.case.devices else "cuda")


def as_text(card: Card) -> str:
    case = card.case
    sections = [
        f"{case.id} ({case.operation})\n{case.cause}",
        _section(f"Script (repro {card.row.repro})", script(card)),
        _section("Fix", "\n".join([case.fix, *fix_diff(card.row.script.source, card.row.control)])),
        *(
            _section(f"History: {axis.label}", "\n".join(_history_lines(card, number)))
            for number, (axis, _) in enumerate(card.history)
        ),
        *([] if card.history else [_section("History", "Not measured in these results.")]),
        *_grade_sections(card),
        *_sibling_sections(card),
    ]
    notes = [case.note, case.legitimate and f"Accepting can be legitimate: {case.legitimate}"]
    sections += [_section("Note", note) for note in notes if note]
    if "cuda" in case.devices and not card.matrix.measured_cuda:
        sections.append(_section("CUDA", "Not measured in these results."))
    if others := [row.repro for row in card.rows if row is not card.row]:
        sections.append(_section("Other repros (--repro ID)", " ".join(others)))
    return "\n\n".join([*sections, _section("Upstream", case.link or "No report is linked to this case.")])


def _section(title: str, body: str) -> str:
    return f"{title}\n{indent(body.rstrip(), '    ')}"


def _history_lines(card: Card, number: int) -> list[str]:
    found = card.history[number][1]
    width = max(len(span(card.matrix, period.columns)) for period in found)
    lines = []
    for period in found:
        if period.untested_before:
            lines.append(f"{'?':{width}}  untested: {_few(period.untested_before)}")
        gaps = f" [{counted(len(period.untested_within), 'release')} within untested]" if period.untested_within else ""
        lines.append(
            f"{span(card.matrix, period.columns):{width}}  {one_line(describe(period.cell.outcome), WIDTH)}{gaps}"
        )
    return lines


def _few(versions: list[str]) -> str:
    return (
        ", ".join(versions)
        if len(versions) <= MAX_UNTESTED
        else f"{versions[0]} to {versions[-1]} ({len(versions)} releases)"
    )


def _grade_sections(card: Card) -> list[str]:
    if card.column is None or card.newest is None or card.grade.score is None:
        return []
    title = (
        f"Grade in {card.matrix.title(card.column)}: {card.grade.score:.0f} of 100"
        + " (approximate)" * card.grade.approximate
    )
    if not card.grade.checks:
        return [_section(title, f"Unchecked input: {one_line(describe(card.newest.outcome), WIDTH)}")]
    graded = graded_outcome(card.newest)
    lines = [f"With distinct numbers: {one_line(describe(graded), WIDTH)}"] if graded else []
    marks = {1: "ok", 0.5: "half", 0: "MISSING"}
    lines += [
        f"{marks[check.credit]:8}{check.name:10}{check.evidence}"
        for check in card.grade.checks
        if check.credit is not None
    ]
    return [_section(title, "\n".join(lines))]


def _sibling_sections(card: Card) -> list[str]:
    if card.column is None or not card.siblings:
        return []
    shown = card.siblings[:MAX_SIBLINGS]
    width = max(len(cell.case) for cell, _ in shown)
    lines = [
        f"{cell.case:{width}}  {'-' if grade.score is None else round(grade.score):>3}  "
        f"{one_line(describe(graded_outcome(cell) or cell.outcome), 100)}"
        for cell, grade in shown
    ]
    if len(card.siblings) > len(shown):
        lines.append(f"and {len(card.siblings) - len(shown)} more, which --json lists")
    return [_section(f"The same mistake in other operations, in {card.matrix.title(card.column)}", "\n".join(lines))]


def as_json(card: Card) -> dict[str, Any]:
    history = [
        {
            "axis": axis.label,
            "environments": [card.matrix.environments[column].name for column in period.columns],
            "outcome": period.cell.outcome.to_json(),
            "untested_before": period.untested_before,
            "untested_within": period.untested_within,
        }
        for axis, found in card.history
        for period in found
    ]
    return {
        **msgspec.structs.asdict(card.case),
        "case": card.case.id,
        "family": card.case.family,
        "repro": card.row.repro,
        "source": card.row.script.source,
        "control": card.row.control,
        "repros": [{"id": row.repro, "source": row.script.source} for row in card.rows],
        "history": history,
        "grade": msgspec.to_builtins(card.grade),
        "siblings": [
            {"case": cell.case, "outcome": cell.outcome.to_json(), "score": grade.score}
            for cell, grade in card.siblings
        ],
    }


def as_pytest(card: Card) -> str:
    """A test that passes when the wrong call is rejected with a fitting type."""
    lines, line = script(card).splitlines(), card.row.script.line or 1
    imports = [each for each in lines[: line - 1] if each.startswith(("import ", "from "))]
    setup = [each for each in lines[: line - 1] if each and each not in imports]
    best, broader = FITTING_TYPES[card.row.script.facts.mistake]
    recorded = card.newest.outcome if card.newest and card.newest.outcome.kind == "raised" else None
    fitting = [name for name in best + broader if recorded and name in (recorded.type, *(recorded.bases or ()))]
    expected = (
        fitting[0]
        if fitting
        else f"({', '.join(dict.fromkeys([*best, 'RuntimeError']))})".replace("(RuntimeError)", "RuntimeError")
    )
    name = re.sub(r"\W", "_", card.case.id.partition("/")[2])
    body = [f"# {one_line(card.case.cause)}", *setup]
    call = indent("\n".join(lines[line - 1 :]), "    ")
    if check := card.row.script.legitimate_if:
        last = lines[-1] if re.search(r"^[^(]*\s=\s", lines[-1]) else f"result = {lines[-1]}"
        call = indent("\n".join([*lines[line - 1 : -1], last]), "    ")
        body += [
            f"try:\n{call}\nexcept {expected}:\n    return",
            f"# {one_line(card.case.legitimate or '')}",
            f"assert {check}",
        ]
    else:
        body.append(f"with pytest.raises({expected}):\n{call}")
    return "\n".join(["import pytest", *imports, "", "", f"def test_{name}():", indent("\n".join(body), "    ")]) + "\n"


def as_bug_report(card: Card) -> str:
    case, newest = card.case, card.newest
    parts = [f"## {markdown_text(case.operation)}: {markdown_text(case.cause)}", markdown_block(script(card), "python")]
    if newest and card.column is not None:
        environment = card.matrix.environments[card.column]
        packages = [f"{name} {version}" for name, version in environment.packages.items() if version]
        versions = ", ".join(
            [*packages, f"Python {environment.python}", environment.platform or "", environment.device]
        )
        missing = [
            f"- {check.name}: {markdown_text(check.evidence)}" for check in card.grade.checks if check.credit == 0
        ]
        expected = "An exception from this call that names the argument, its value and the limit."
        parts += ["### What happens", markdown_block(describe(newest.outcome)), "### What is expected", expected]
        parts += ["\n".join(missing)] if missing else []
        parts += ["### Versions", markdown_text(versions)]
    for axis, found in card.history:
        rows = [
            [markdown_text(span(card.matrix, each.columns)), markdown_text(describe(each.cell.outcome), WIDTH)]
            for each in found
        ]
        parts.append(markdown_table([markdown_text(axis.label), "Outcome"], rows))
    parts += [
        "### Workaround",
        markdown_text(case.fix),
        markdown_block("\n".join(fix_diff(card.row.script.source, card.row.control)), "diff"),
    ]
    parts += [markdown_text(case.note)] if case.note else []
    parts += (
        [f"Related: {markdown_text(case.link) if re.search(r'[^A-Za-z0-9/:._-]', case.link) else case.link}"]
        if case.link
        else []
    )
    return "\n\n".join(parts) + "\n"
