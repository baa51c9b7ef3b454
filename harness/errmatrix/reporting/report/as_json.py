"""Rendering the matrix as matrix.json."""

import json
from typing import Any

import msgspec

from errmatrix.common.model import Tier
from errmatrix.reporting.report import summary
from errmatrix.results.comparison.packages import package_differences
from errmatrix.results.matrix.matrix import Matrix, MatrixRow

FORMAT = 1


def render_json(matrix: Matrix, rows_of: Tier | None = None) -> str:
    """Render matrix.json, one item a line. `rows_of` limits the cases and rows to a tier, but not the figures."""
    part = matrix.tiers[rows_of] if rows_of else matrix
    names = [environment.name for environment in matrix.environments]
    neighbours = sorted({(step.old, step.new) for step in matrix.steps})
    sections: dict[str, list[Any]] = {
        "environments": summary.as_json(matrix),
        "cases": list(part.cases.values()),
        "rows": [_row(matrix, row) for row in part.rows],
        "changes": [
            {**_key(step.row), "old": names[step.old], "new": names[step.new], **msgspec.to_builtins(step.change)}
            for step in matrix.steps
            if step.change.is_regression or step.row.case in part.cases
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
            {**_key(each.row), "gpu": names[each.column], "cpu": names[each.twin]}
            for each in matrix.disagreements
            if each.kind == "differs"
        ],
        "mode_disagreements": [
            {**_key(each.row), "kind": each.kind, "environment": names[each.column], "eager": names[each.twin]}
            for each in matrix.disagreements
            if each.kind != "differs"
        ],
    }
    parts = [f'"format":{FORMAT}', f'"cuda_measured":{json.dumps(matrix.measured_cuda)}']
    for key, items in sections.items():
        lines = ",\n".join(json.dumps(msgspec.to_builtins(item), separators=(",", ":")) for item in items)
        parts.append(f'"{key}":[\n{lines}\n]')
    return "{" + ",\n".join(parts) + "}\n"


def _key(row: MatrixRow) -> dict[str, str]:
    return {"case": row.case, "repro": row.repro}


def _row(matrix: Matrix, row: MatrixRow) -> dict[str, Any]:
    outcomes = []
    for place, (variant, grade) in enumerate(zip(row.variants, row.grades, strict=True)):
        source = matrix.texts_at(row, row.cells.index(place)).script.source
        own_source = {"source": source} if source != row.script.source else {}
        outcomes.append({"outcome": variant.outcome, "score": grade.score, **own_source})
    return {**_key(row), "source": row.script.source, "outcomes": outcomes, "cells": row.cells}
