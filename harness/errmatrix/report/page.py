"""index.html: one file that holds its data, its style and its script."""

import json
from itertools import permutations
from pathlib import Path
from typing import Any

import msgspec
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from errmatrix.comparison.changes import KINDS, REGRESSIONS, compare
from errmatrix.grading.grader import CHECKS, Grade
from errmatrix.grading.rows import graded_outcome
from errmatrix.messages import said
from errmatrix.model import Row
from errmatrix.report import summary
from errmatrix.report.matrix import Matrix, MatrixRow
from errmatrix.scripts import fix_diff, source_on
from errmatrix.text import visible

ASSETS = Path(__file__).with_name("assets")
SCRIPTS = ["data.js", "dom.js", "state.js", "overview.js", "grid.js", "detail.js", "main.js"]


class _Pool:
    """Stores each distinct value once; rows refer to it by its place. The page's data.js undoes this."""

    def __init__(self) -> None:
        self.places: dict[Any, int] = {None: 0}

    def __call__(self, value: Any) -> int:
        return self.places.setdefault(visible(value) if isinstance(value, str) else value, len(self.places))


def render_page(matrix: Matrix) -> str:
    script = '"use strict";\n' + "\n".join((ASSETS / name).read_text(encoding="utf-8") for name in SCRIPTS)
    data = json.dumps(page_data(matrix), separators=(",", ":"))
    templates = Environment(
        loader=FileSystemLoader(ASSETS), autoescape=True, undefined=StrictUndefined, keep_trailing_newline=True
    )
    return templates.get_template("index.html").render(
        style=(ASSETS / "style.css").read_text(encoding="utf-8"),
        script=script,
        # With no `<` left, no text can end the element that holds it.
        data=data.replace("<", "\\u003c"),
        matrix=matrix,
        cuda_note=None if matrix.measured_cuda else summary.CUDA_NOT_MEASURED,
    )


def page_data(matrix: Matrix) -> dict[str, Any]:
    pool = _Pool()
    cases = {case_id: number for number, case_id in enumerate(matrix.cases)}
    disagreeing = {id(row) for row, _, _ in matrix.disagreements()}
    gpu_columns = [column for column, each in enumerate(matrix.environments) if each.device_type != "cpu"]
    rows = [
        [
            cases[row.case],
            row.repro,
            _lines(pool, row.script.source),
            [pool(line) for line in fix_diff(row.script.source, row.control)],
            _lines(pool, row.grading.source) if row.grading else None,
            _lines(pool, source_on(row.script, "cuda"))
            if any(row.cells[column] is not None for column in gpu_columns)
            else None,
            [_variant(pool, cell, grade) for cell, grade in zip(row.rows, row.grades, strict=True)],
            [-1 if cell is None else cell for cell in row.cells],
            _changes(pool, row),
            int(id(row) in disagreeing),
        ]
        for row in matrix.rows
    ]
    described = [
        [pool(text) for text in (each.id, each.operation, each.cause, each.fix, each.link, each.legitimate, each.note)]
        for each in matrix.cases.values()
    ]
    columns = [
        {**environment, "label": matrix.labels[column], "title": matrix.title(column), "twin": matrix.twins.get(column)}
        for column, environment in enumerate(summary.as_json(matrix))
    ]
    return {
        "columns": columns,
        "axes": msgspec.to_builtins(matrix.axes),
        "cases": described,
        "rows": rows,
        "pool": list(pool.places),
        "checks": [[name, weight] for name, (weight, _) in CHECKS.items()],
        "kinds": KINDS,
        "regressions": list(REGRESSIONS),
    }


def _lines(pool: _Pool, source: str) -> list[int]:
    return [pool(line) for line in source.splitlines()]


def _variant(pool: _Pool, cell: Row, grade: Grade) -> int:
    outcome, graded = cell.outcome, graded_outcome(cell)
    texts = (
        outcome.category,
        outcome.type,
        outcome.message,
        said(outcome) or None,
        outcome.signal,
        outcome.assertion,
        outcome.returned,
        outcome.stderr,
        "\n".join(outcome.warnings) or None,
        outcome.cause,
        outcome.phase,
        graded.message if graded else None,
    )
    checks = tuple(pool((check.credit, pool(check.evidence))) for check in grade.checks)
    return pool((grade.score, int(grade.approximate), pool(checks), pool(cell.confirmed), *map(pool, texts)))


def _changes(pool: _Pool, row: MatrixRow) -> list[int]:
    """Old variant, new variant and change for every pair, so that the page can compare any two releases."""
    found = []
    for old, new in permutations(range(len(row.rows)), 2):
        if change := compare(row.rows[old], row.rows[new]):
            found += [old, new, pool((change.kind, change.lost, change.except_misses))]
    return found
