"""Rendering one root cause for findings.md, in full with its script or briefly in one line."""

from errmatrix.common.text import counted, markdown_block, markdown_code, markdown_link, markdown_text
from errmatrix.reporting.report.markdown import said_at
from errmatrix.reporting.report.ranking import Evidence, Finding
from errmatrix.reporting.report.summary import describe_plain_runs
from errmatrix.results.grading.symptoms import observed
from errmatrix.results.matrix.matrix import Matrix

OUTCOME_WIDTH = 220
BRIEF_WIDTH = 130


def full_entry(matrix: Matrix, number: int, finding: Finding) -> str:
    best = finding.best
    runs = describe_plain_runs([each.cell for each in finding.evidence])
    repros = {each.cell.key for each in finding.evidence}
    rerun = {each.cell.key for each in finding.evidence if each.cell.confirmed}
    sound = best.last_sound
    lines = [
        f"{_release(matrix, best, best.column)}: {_outcome(best, OUTCOME_WIDTH)}.",
        _history(matrix, best) + ("." if sound is None else _what_it_said(best, sound)),
        f"{counted(len(repros), 'repro')}. "
        + (f"With {len(rerun)} run as plain `python repro.py`: {runs}." if runs else "None was run without errmatrix."),
        f"{_cases(finding)} {_upstream(finding)}",
        *_notes(finding),
    ]
    parts = [
        f"### {number}. {markdown_text(finding.cause.title)}",
        markdown_block(matrix.texts_at(best.row, best.column).script.source, "python"),
        "\n".join(f"- {line}" for line in lines),
    ]
    return "\n\n".join(parts)


def brief_entry(matrix: Matrix, finding: Finding) -> str:
    best = finding.best
    script = matrix.texts_at(best.row, best.column).script
    lines = script.source.splitlines()
    # What follows the wrong call may be what crashes.
    statements = [each.strip() for each in lines[script.line - 1 :] if not each.startswith("print(")] or lines[-1:]
    sentences = [
        f"**{markdown_text(finding.cause.title.rstrip('.'))}.**",
        f"{markdown_code('; '.join(statements), BRIEF_WIDTH)} in {_release(matrix, best, best.column)}:",
        f"{_outcome(best, BRIEF_WIDTH).rstrip('.')}.",
        *([] if best.last_sound is None else [f"{_history(matrix, best)}."]),
        *_notes(finding),
        _cases(finding),
        _upstream(finding),
    ]
    return " ".join(sentences)


def _outcome(evidence: Evidence, width: int) -> str:
    """Describe an outcome in Markdown. Text with brackets is set as code, to avoid a backslash before each."""
    text = observed(evidence.cell)
    return markdown_code(text, width) if "[" in text else markdown_text(text, width)


def _release(matrix: Matrix, evidence: Evidence, column: int) -> str:
    return markdown_text(matrix.title(column, evidence.axis))


def _history(matrix: Matrix, evidence: Evidence) -> str:
    """Say which release last handled the shown script and its case's other repros. Other cases do not count."""
    if (sound := evidence.last_sound) is not None:
        verb = "rejected by" if _was_rejected(evidence, sound) else "right in"
        later = evidence.axis.columns[evidence.axis.columns.index(sound) :]
        measured = "" if all(evidence.row.at(column) for column in later) else ", of the releases that ran it"
        own = evidence.last_sound_alone
        if own is not None and own != sound:
            earlier = _release(matrix, evidence, sound)
            verb = "rejected by" if _was_rejected(evidence, own) else "right in"
            return f"This script was last {verb} {_release(matrix, evidence, own)}; a variant fails after {earlier}"
        return f"Last {verb} {_release(matrix, evidence, sound)}{measured}"
    cells = {column: cell for column in evidence.axis.columns if (cell := evidence.row.at(column))}
    ran = [column for column, cell in cells.items() if cell.outcome.verdict not in ("unsupported", "not_run")]
    if len(ran) == 1:
        return "No earlier release ran this script"
    is_passed = any(cell.outcome.verdict in ("rejected", "legitimate") for cell in cells.values())
    aside = "; those that pass it do so by accident, or fail on a variant" if is_passed else ""
    return (
        f"Handled by none of the {len(ran)} releases that ran it, from {_release(matrix, evidence, ran[0])} on{aside}"
    )


def _what_it_said(evidence: Evidence, sound: int) -> str:
    return f": {said_at(evidence.row, sound)}" if _was_rejected(evidence, sound) else "."


def _was_rejected(evidence: Evidence, column: int) -> bool:
    cell = evidence.row.at(column)
    return cell is not None and cell.outcome.has_message


def _cases(finding: Finding) -> str:
    others = len(finding.cases) - 1
    more = f", and {counted(others, 'more case')}" if others else ""
    return f"Case {markdown_text(finding.best.row.case)} (repro {markdown_text(finding.best.row.repro)}){more}."


def _upstream(finding: Finding) -> str:
    cause = finding.cause
    reports = ", ".join(map(markdown_link, finding.reports))
    related = f"; related: {', '.join(map(markdown_link, cause.related))}" if cause.related else ""
    return f"Upstream: {reports or ('no report found' if cause.searched else 'not searched')}{related}."


def _notes(finding: Finding) -> list[str]:
    """Return the note of the case whose script is shown. Other cases' notes do not apply to that script."""
    note = finding.best.case.note
    return [f"Note: {markdown_text(note)}"] if note else []
