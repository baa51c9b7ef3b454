"""matrix.json."""

import json
from typing import Any

import msgspec

from errmatrix.comparison.changes import package_differences
from errmatrix.report import summary
from errmatrix.report.matrix import Matrix, MatrixRow

FORMAT = 1


def render_json(matrix: Matrix) -> str:
    """One item a line. docs/formats.md describes the keys."""
    names = [environment.name for environment in matrix.environments]
    neighbours = sorted({(step.old, step.new) for step in matrix.steps})
    sections: dict[str, list[Any]] = {
        "environments": summary.as_json(matrix),
        "cases": list(matrix.cases.values()),
        "rows": [_row(row) for row in matrix.rows],
        "changes": [
            {
                "case": step.row.case,
                "repro": step.row.repro,
                "old": names[step.old],
                "new": names[step.new],
                **msgspec.to_builtins(step.change),
            }
            for step in matrix.steps
        ],
        "package_changes": [
            {
                "old": names[old],
                "new": names[new],
                "packages": package_differences(matrix.environments[old], matrix.environments[new]),
            }
            for old, new in neighbours
        ],
        "disagreements": [
            {"case": row.case, "repro": row.repro, "gpu": names[gpu], "cpu": names[cpu]}
            for row, gpu, cpu in matrix.disagreements()
        ],
    }
    parts = [f'"format":{FORMAT}', f'"cuda_measured":{json.dumps(matrix.measured_cuda)}']
    for key, items in sections.items():
        lines = ",\n".join(json.dumps(msgspec.to_builtins(item), separators=(",", ":")) for item in items)
        parts.append(f'"{key}":[\n{lines}\n]')
    return "{" + ",\n".join(parts) + "}\n"


def _row(row: MatrixRow) -> dict[str, Any]:
    outcomes = [
        {"outcome": variant.outcome, "score": grade.score}
        for variant, grade in zip(row.variants, row.grades, strict=True)
    ]
    return {"case": row.case, "repro": row.repro, "source": row.script.source, "outcomes": outcomes, "cells": row.cells}
