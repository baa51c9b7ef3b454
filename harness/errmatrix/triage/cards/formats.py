"""A triage card as text, as its script alone and as JSON."""

from dataclasses import replace
from textwrap import indent
from typing import Any

import msgspec

from errmatrix.common.messages import describe, with_output
from errmatrix.common.model import AS_IN_PLAIN_FORM, Row
from errmatrix.common.scripts import fix_diff
from errmatrix.common.text import counted, one_line, rounded
from errmatrix.reporting.report.replay_text import STATUS_WORDS, ReplayText
from errmatrix.results.grading.rows import grade_row, graded_outcome
from errmatrix.results.grading.symptoms import observed
from errmatrix.results.matrix.axes import Axis
from errmatrix.results.matrix.history import Period, span
from errmatrix.running.runtimes import CUDA
from errmatrix.triage.cards.card import Card
from errmatrix.triage.cards.fault import graded_script

WIDTH, HISTORY_WIDTH = 200, 500
MAX_SIBLINGS = 8
MAX_UNTESTED = 6


def as_script(card: Card) -> str:
    return card.texts.script.source


def as_text(card: Card) -> str:
    case, source = card.case, card.texts.script.source
    fix = "\n".join(filter(None, [case.fix, *fix_diff(source, card.texts.control)]))
    history = [_history_section(card, axis, periods) for axis, periods in card.history]
    is_accepted = bool(card.newest and card.newest.outcome.verdict == "legitimate")
    is_fine = case.is_valid and is_accepted
    # A fix is still of use to whoever has a release in which the script fails.
    has_failed = any(each.cell.outcome.verdict in ("rejected", "unchecked") for _, own in card.history for each in own)
    sections = [
        "\n".join([f"{case.id} ({case.operation})", *_about(card)]),
        _section(f"Script (repro {card.row.repro})", source),
        *([_section(_title_of_fix(card, is_fine), fix)] if fix and (has_failed or not is_fine) else []),
        *(history or [_section("History", "Not yet measured.")]),
        *_grade_sections(card),
        *([] if is_fine else _sibling_sections(card)),
    ]
    notes = [case.note, is_accepted and not case.is_valid and case.legitimate]
    sections += [_section("Note", note) for note in notes if note]
    if CUDA.device in case.devices and not card.matrix.measured_cuda:
        sections.append(_section("CUDA", "Not measured in these results."))
    if others := [row.repro for row in card.rows if row is not card.row]:
        sections.append(_section("Other repros (--repro ID)", " ".join(others)))
    if upstream := _upstream(card):
        sections.append(_section("Upstream", "\n".join(upstream)))
    return "\n\n".join(sections)


def _about(card: Card) -> list[str]:
    """Say what the script does. A derived cause is true of all the repros, and so says less than one's summary."""
    case, summary = card.case, card.row.script.summary
    if summary and case.tier != "written" and case.legitimate != AS_IN_PLAIN_FORM and case.kind != "layout":
        # Where some release refuses the input, it may well be a mistake.
        is_refused = any(each.cell.outcome.has_message for _, own in card.history for each in own)
        is_valid = case.is_valid and not is_refused
        headline = msgspec.structs.replace(case, cause=summary, description=summary, is_valid=is_valid).headline
        is_listing = case.kind in ("dtype", "mode") and card.row.script.facts.bound
        return [f"{headline} Not every {case.kind} was tried." if is_listing else headline]
    return [case.headline] if summary in case.headline else [case.headline, summary]


def _title_of_fix(card: Card, is_fine: bool) -> str:
    if not card.case.is_valid:
        return "Fix"
    return "For the releases in which it fails" if is_fine else "A variant that works"


def _upstream(card: Card) -> list[str]:
    """Return a line for each link, and for a report that is replayed its history and its siblings."""
    lines, by_link = [], {each.report.link: each for each in card.replays}
    for link in card.case.links:
        replay = by_link.get(link)
        if replay is None:
            lines.append(link)
            continue
        text = ReplayText(card.matrix, replay)
        lines += [f"{link}: {text.facts}", f"    {STATUS_WORDS[replay.status]}."]
        if replay.history:
            is_other = replay.row is not card.row
            lines[-1] += f" {text.history(replay.history)}"
            lines += [f"    That is of {replay.row.case} --repro {replay.row.repro}."] * is_other
        lines += [f"    Still in {each.row.case}. {text.history(each)}" for each in replay.failing_siblings]
    return lines + [f"Tried as a sibling of {link}" for link in card.case.sibling_of]


def _section(title: str, body: str) -> str:
    return f"{title}\n{indent(body.rstrip(), '    ')}"


def _history_section(card: Card, axis: Axis, found: list[Period]) -> str:
    width = max(len(span(axis, period.columns)) for period in found)
    lines = []
    for period in found:
        if period.untested_before:
            lines.append(f"{'?':{width}}  untested: {_few(period.untested_before)}")
        gaps = f" [{counted(len(period.untested_within), 'release')} within untested]" if period.untested_within else ""
        said = _observed(card, period.cell)
        # What stray memory gives differs from run to run, and what a valid call returns from release to release.
        if not period.cell.outcome.has_message and any(_observed(card, each) != said for each in period.cells):
            opening = "accepted" if period.cell.outcome.verdict == "legitimate" else period.cell.outcome.verdict
            said = f"{opening}, in varying ways. In {axis.label_of(period.columns[-1])}: {said}"
        lines.append(f"{span(axis, period.columns):{width}}  {one_line(said, HISTORY_WIDTH)}{gaps}")
    if (script := card.script_in(found[-1])) != card.texts.script.source:
        lines += ["", "There the script is:", indent(script, "    ")]
    return _section(f"History: {axis.label}", "\n".join(lines))


def _observed(card: Card, cell: Row) -> str:
    """Say what a release did. Accepting input that nobody knows to be valid is not called legitimate."""
    is_known = cell.script.is_valid or cell.script.checks_result or card.case.tier == "written"
    return observed(cell) if is_known else with_output(msgspec.structs.replace(cell.outcome, legitimate=False))


def _few(versions: list[str]) -> str:
    if len(versions) <= MAX_UNTESTED:
        return ", ".join(versions)
    return f"{versions[0]} to {versions[-1]} ({len(versions)} releases)"


def _grade_sections(card: Card) -> list[str]:
    if card.newest is None or card.grade.score is None:
        return []
    title = f"Grade in {card.title}: {rounded(card.grade.score)} of 100"
    if card.grade.approximate:
        title += " (approximate)"
    if not card.grade.checks:
        return [_section(title, f"No error was raised: {one_line(observed(card.newest), WIDTH)}")]
    graded = graded_outcome(card.newest)
    lines = []
    if graded and (script := graded_script(card)):
        lines += ["The grade is of this script, whose numbers can be told apart:", indent(script, "    ")]
        lines.append(f"With distinct numbers: {one_line(describe(graded), WIDTH)}")
    marks = {1.0: "ok", 0.0: "MISSING"}
    lines += [
        f"{marks.get(check.credit, 'part'):8}{check.name:10}{check.evidence}"
        for check in card.grade.checks
        if check.credit is not None
    ]
    return [_section(title, "\n".join(lines))]


def _sibling_sections(card: Card) -> list[str]:
    if not card.siblings:
        return []
    shown = [(cell, grade_row(cell)) for cell in card.siblings[:MAX_SIBLINGS]]
    width = max(len(cell.case) for cell, _ in shown)
    lines = [
        f"{cell.case:{width}}  {'-' if grade.score is None else rounded(grade.score):>3}  "
        f"{one_line(describe(graded_outcome(cell) or cell.outcome), 100)}"
        for cell, grade in shown
    ]
    if any(graded_outcome(cell) for cell, _ in shown):
        lines.insert(0, "Each message has the numbers of its own case's script.")
    if len(card.siblings) > len(shown):
        lines.append(f"and {len(card.siblings) - len(shown)} more, which --json lists")
    what = "input" if card.case.is_valid else "mistake"
    return [_section(f"The same {what} in other operations, in {card.title}", "\n".join(lines))]


def as_json(card: Card) -> dict[str, Any]:
    history = [
        {
            "axis": axis.label,
            "environments": [card.matrix.environments[column].name for column in period.columns],
            "outcome": period.cell.outcome.to_json(),
            "source": card.script_in(period),
            "untested_before": period.untested_before,
            "untested_within": period.untested_within,
        }
        for axis, found in card.history
        for period in found
    ]
    return {
        **card.case.to_json(),
        "summary": card.row.script.summary or None,
        "case": card.case.id,
        "repro": card.row.repro,
        "device": card.runtime.device,
        "source": card.texts.script.source,
        "control": card.texts.control,
        "graded_source": graded_script(card),
        "repros": [{"id": row.repro, "source": replace(card, row=row).texts.script.source} for row in card.rows],
        "history": history,
        "replays": [
            {
                "link": each.report.link,
                "status": each.status,
                "case": each.row.case,
                "repro": each.row.repro,
                "shown_in": [card.matrix.environments[column].name for column in each.history.showing]
                if each.history
                else [],
                "failing_siblings": [sibling.row.case for sibling in each.failing_siblings],
            }
            for each in card.replays
        ],
        "grade": msgspec.to_builtins(card.grade),
        "siblings": [
            {"case": cell.case, "outcome": cell.outcome.to_json(), "score": grade_row(cell).score}
            for cell in card.siblings
        ],
    }
