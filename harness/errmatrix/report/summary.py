"""A matrix in a few lines, for the terminal and for the top of each file."""

from collections import Counter
from typing import Any

import msgspec

from errmatrix.model import FAMILIES
from errmatrix.report.matrix import Matrix
from errmatrix.text import counted, one_line

CUDA_NOT_MEASURED = "CUDA: not measured. None of these results was recorded on a GPU."
COUNTED = {
    "crashed": "Crashed",
    "hung": "Hung",
    "accepted": "Accepted",
    "device_assert": "Asserts",
    "unsupported": "Unsupported",
}
SHOWN_REGRESSIONS = 8


def as_table(matrix: Matrix) -> tuple[list[str], list[list[str]]]:
    """The table that opens both matrix.md and the terminal's summary, as plain text."""
    kinds = [
        kind
        for kind in COUNTED
        if kind in ("crashed", "accepted") or any(tally.counts[kind] for tally in matrix.tallies)
    ]
    changed, regressed = (
        Counter(step.new for step in matrix.steps),
        Counter(step.new for step in matrix.steps if step.change.is_regression),
    )
    first = {axis.columns[0] for axis in matrix.axes}
    rows = [
        [
            matrix.title(column),
            *("-" if tally.scores[family] is None else f"{tally.scores[family]:.1f}" for family in FAMILIES),
            *(str(tally.counts[kind]) for kind in kinds),
            *(["-", "-"] if column in first else [str(changed[column]), str(regressed[column])]),
        ]
        for column, tally in enumerate(matrix.tallies)
    ]
    return ["Environment", *FAMILIES, *(COUNTED[kind] for kind in kinds), "Changed", "Worse"], rows


def as_json(matrix: Matrix) -> list[dict[str, Any]]:
    """Each environment with its scores and counts."""
    return [
        {
            **msgspec.to_builtins(environment),
            "scores": tally.scores,
            "shared_cases": dict(sorted(tally.shared_cases.items())),
            "own_scores": tally.own_scores,
            "counts": dict(sorted(tally.counts.items())),
        }
        for environment, tally in zip(matrix.environments, matrix.tallies, strict=True)
    ]


def newest_regressions(matrix: Matrix) -> str:
    lines: dict[str, None] = {}
    for step in matrix.regressions:
        releases = f"from {matrix.title(step.old)} to {matrix.labels[step.new]}"
        lines[one_line(f"{step.change.kind}: {step.row.case}, {releases}")] = None
    shown = list(lines)[:SHOWN_REGRESSIONS]
    if len(lines) > len(shown):
        shown.append(f"and {len(lines) - len(shown)} more")
    return "\n  ".join(["Regressions, newest and worst first", *shown])


def extent(matrix: Matrix) -> str:
    size = f"{counted(len(matrix.rows), 'repro')} of {counted(len(matrix.cases), 'case')}; scores run from 0 to 100."
    return size if matrix.measured_cuda else f"{size} {CUDA_NOT_MEASURED}"
