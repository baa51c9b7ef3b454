"""matrix.md."""

from itertools import pairwise

from errmatrix.comparison.changes import SEVERITY, package_differences
from errmatrix.messages import describe
from errmatrix.report.matrix import Axis, Matrix, MatrixRow, Step
from errmatrix.report.summary import CUDA_NOT_MEASURED, as_table
from errmatrix.text import markdown_table, markdown_text

SYMBOLS = {
    "accepted": "A",
    "crashed": "C",
    "hung": "H",
    "device_assert": "D",
    "legitimate": "ok",
    "unsupported": "-",
    "not_run": "?",
}
LEGEND = (
    "A number is the grade of an exception, from 0 to 100. A: accepted unchecked. C: crashed. H: hung. "
    "D: device-side assert. ok: accepted legitimately. -: unsupported. ?: not run. Blank: not recorded. "
    "Against the column before: ▼ regression, ▲ improvement, ◆ another change."
)
MESSAGE_WIDTH = 160


def render_markdown(matrix: Matrix) -> str:
    header, rows = as_table(matrix)
    parts = [
        "# Error matrix",
        f"{len(matrix.rows)} repros of {len(matrix.cases)} cases. A family's score is the mean grade, from 0 to 100, "
        "of the cases that every release of that library can run. The other columns count repros.",
        markdown_table(header, [[markdown_text(row[0]), *row[1:]] for row in rows]),
    ]
    parts += [] if matrix.measured_cuda else [CUDA_NOT_MEASURED]
    parts += _regressions(matrix) + _disagreements(matrix)
    for axis in matrix.axes:
        parts += [f"## {markdown_text(axis.label)}", LEGEND, _grid(matrix, axis)]
    return "\n\n".join(parts) + "\n"


def said_at(row: MatrixRow, column: int) -> str:
    cell = row.at(column)
    return markdown_text(describe(cell.outcome), MESSAGE_WIDTH) if cell else ""


def _regressions(matrix: Matrix) -> list[str]:
    parts = []
    for axis in matrix.axes:
        for old, new in reversed(list(pairwise(axis.columns))):
            steps = [step for step in matrix.steps if step.new == new and step.change.is_regression]
            if steps:
                packages = package_differences(matrix.environments[old], matrix.environments[new])
                differing = ", ".join(f"{name} {before} to {after}" for name, (before, after) in packages.items())
                rows = [_regression(step) for step in sorted(steps, key=lambda step: SEVERITY[step.change.kind])]
                parts += [
                    f"### {markdown_text(matrix.title(old))} to {markdown_text(matrix.labels[new])}",
                    f"Packages that differ: {markdown_text(differing or 'none')}.",
                    markdown_table(["Case", "Repro", "Change", "Before", "After"], rows),
                ]
    return ["## Regressions", *(parts or ["None between neighbouring releases."])]


def _regression(step: Step) -> list[str]:
    names = [markdown_text(step.row.case), markdown_text(step.row.repro), step.change.kind]
    return [*names, said_at(step.row, step.old), said_at(step.row, step.new)]


def _disagreements(matrix: Matrix) -> list[str]:
    rows = [
        [
            markdown_text(row.case),
            markdown_text(row.repro),
            markdown_text(matrix.title(gpu)),
            said_at(row, cpu),
            said_at(row, gpu),
        ]
        for row, gpu, cpu in matrix.disagreements()
    ]
    table = markdown_table(["Case", "Repro", "Environment", "CPU", "CUDA"], rows)
    return ["## Where CPU and CUDA disagree", table if rows else "Nowhere."] if matrix.twins else []


def _grid(matrix: Matrix, axis: Axis) -> str:
    marks = {
        (id(step.row), step.new): "▼" if step.change.is_regression else "▲" if step.change.kind == "improved" else "◆"
        for step in matrix.steps
    }
    rows = [
        [
            markdown_text(row.case),
            markdown_text(row.repro),
            *(_symbol(row, column) + marks.get((id(row), column), "") for column in axis.columns),
        ]
        for row in matrix.rows
        if any(row.cells[column] is not None for column in axis.columns)
    ]
    return markdown_table(["Case", "Repro", *(markdown_text(matrix.labels[column]) for column in axis.columns)], rows)


def _symbol(row: MatrixRow, column: int) -> str:
    cell = row.at(column)
    if cell is None:
        return ""
    return SYMBOLS.get(cell.outcome.category) or f"{row.grade_at(column).score:.0f}"
