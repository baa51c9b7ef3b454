"""Rendering the matrix as matrix.md."""

from itertools import pairwise

from errmatrix.common.model import EAGER
from errmatrix.common.text import counted, markdown_table, markdown_text
from errmatrix.reporting.report.summary import (
    CUDA_NOT_MEASURED,
    OUTCOMES,
    as_tables,
    partial_columns,
    releases_of,
    symbol,
)
from errmatrix.results.comparison.kinds import SEVERITY
from errmatrix.results.comparison.modes import DISAGREEMENTS
from errmatrix.results.comparison.packages import describe_differences
from errmatrix.results.grading.symptoms import observed
from errmatrix.results.matrix.axes import Axis
from errmatrix.results.matrix.matrix import Disagreement, Matrix, MatrixRow, Step
from errmatrix.running.runtimes import runtime_of

NOT_YET_MEASURED = "·"
LEGEND = (
    "A number is the grade of an exception, from 0 to 100. "
    + "".join(f"{label.symbol}: {label.meaning}. " for label in OUTCOMES.values() if label.symbol)
    + f"{NOT_YET_MEASURED}: not yet measured. Blank: does not apply. "
    "Against the column before: ▼ regression, ▲ improvement, ◆ another change. "
    "A derived repro is listed if some release left it unchecked; the page has all."
)
MESSAGE_WIDTH = 160


def render_markdown(matrix: Matrix) -> str:
    parts = [
        "# Error matrix",
        f"{len(matrix.rows)} repros of {len(matrix.cases)} cases. A family's score is the mean grade, from 0 to 100, "
        "of the cases that the release can run. In brackets is the change since the release before, on the repros that "
        "both ran. The other columns count repros. Noted are the unchecked ones whose case has a note, such as that "
        "the documentation leaves the check to the caller; they are in no other count.",
        *map(markdown_text, partial_columns(matrix)),
        *(
            markdown_table(list(map(markdown_text, header)), [[markdown_text(row[0]), *row[1:]] for row in rows])
            for header, rows in as_tables(matrix)
        ),
    ]
    parts += [] if matrix.measured_cuda else [CUDA_NOT_MEASURED]
    parts += _regressions(matrix) + _disagreements(matrix)
    for axis in matrix.axes:
        parts += [f"## {markdown_text(axis.label)}", LEGEND, _grid(matrix, axis)]
    return "\n\n".join(parts) + "\n"


def said_at(row: MatrixRow, column: int) -> str:
    cell = row.at(column)
    return markdown_text(observed(cell), MESSAGE_WIDTH) if cell else ""


def _regressions(matrix: Matrix) -> list[str]:
    parts = []
    for axis in matrix.axes:
        for old, new in reversed(list(pairwise(axis.columns))):
            steps = [
                step for step in matrix.steps if step.axis is axis and step.new == new and step.change.is_regression
            ]
            if steps:
                differing = describe_differences(matrix.environments[old], matrix.environments[new], "to")
                rows = [_regression(step) for step in sorted(steps, key=lambda step: SEVERITY[step.change.kind])]
                parts += [
                    f"### {markdown_text(releases_of(matrix, steps[0]))}",
                    f"Packages that differ: {markdown_text(differing or 'none')}.",
                    markdown_table(["Case", "Repro", "Change", "Before", "After"], rows),
                ]
    return ["## Regressions", *(parts or ["None between neighbouring releases."])]


def _regression(step: Step) -> list[str]:
    names = [markdown_text(step.row.case), markdown_text(step.row.repro), step.change.kind]
    return [*names, said_at(step.row, step.old), said_at(step.row, step.new)]


def _disagreements(matrix: Matrix) -> list[str]:
    modes = {matrix.environments[column].mode for column in matrix.twins}
    on_device = [_disagreement(matrix, each) for each in matrix.disagreements if each.kind == "differs"]
    table = markdown_table(["Case", "Repro", "Environment", "CPU", "CUDA"], on_device)
    parts = ["## Where CPU and CUDA disagree", table if on_device else "Nowhere."] if EAGER in modes else []
    return parts + mode_disagreements(matrix)


def mode_disagreements(matrix: Matrix, most: int | None = None) -> list[str]:
    """Render where modes disagree with eager. `most` limits each kind to so many cases of the newest releases."""
    if not any(runtime_of(matrix.environments[column]).needs_torch for column in matrix.twins):
        return []
    parts = []
    for kind, meaning in DISAGREEMENTS.items():
        found = [each for each in matrix.disagreements if each.kind == kind != "differs"]
        shown = found
        if most:
            newest = {axis.columns[-1] for axis in matrix.axes}
            found = [each for each in found if each.column in newest and matrix.is_public(each.row)]
            shown = list({(each.row.case, each.column): each for each in found}.values())
            shown = sorted(shown, key=lambda each: matrix.cases[each.row.case].tier != "written")[:most]
        if found:
            rows = [_disagreement(matrix, each) for each in shown]
            rest = " matrix.md has them all." if len(shown) < len(found) else ""
            parts += [
                f"### {meaning.capitalize()}",
                f"{counted(len(found), 'repro')}.{rest}",
                markdown_table(["Case", "Repro", "Environment", "Eager", "In that mode"], rows),
            ]
    return ["## Where a mode disagrees with eager", *(parts or ["Nowhere."])]


def _disagreement(matrix: Matrix, found: Disagreement) -> list[str]:
    names = [found.row.case, found.row.repro, matrix.title(found.column)]
    return [*map(markdown_text, names), said_at(found.row, found.twin), said_at(found.row, found.column)]


def _grid(matrix: Matrix, axis: Axis) -> str:
    rows = []
    for row in matrix.rows:
        is_listed = matrix.cases[row.case].tier == "written" or any(
            each.outcome.verdict == "unchecked" for each in row.variants
        )
        if is_listed and any(row.cells[column] is not None for column in axis.columns):
            marks = ["", *(change.mark if (change := row.change(*pair)) else "" for pair in pairwise(axis.columns))]
            cells = [_symbol(matrix, row, column) + mark for column, mark in zip(axis.columns, marks, strict=True)]
            rows.append([markdown_text(row.case), markdown_text(row.repro), *cells])
    return markdown_table(["Case", "Repro", *map(markdown_text, axis.labels)], rows)


def _symbol(matrix: Matrix, row: MatrixRow, column: int) -> str:
    if cell := row.at(column):
        return symbol(cell, row.grade_at(column))
    return NOT_YET_MEASURED if column in matrix.unmeasured(row) else ""
