"""All that the page shows, as named fields. The page's scripts filter and draw; they decide nothing."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import msgspec

from errmatrix.common.messages import PARTICULARS, SOURCE_FILE
from errmatrix.common.subjects import title_of
from errmatrix.common.text import visible
from errmatrix.reporting.report import summary
from errmatrix.reporting.report.coverage import METHOD, Coverage
from errmatrix.reporting.report.packing import pack
from errmatrix.reporting.report.page_findings import HARMS, page_findings, page_operations
from errmatrix.reporting.report.page_replays import page_replays
from errmatrix.reporting.report.page_rows import MEMORY_ERROR, home_axis, page_rows
from errmatrix.reporting.report.ranking import RootCause
from errmatrix.reporting.worklist.entries import newest_results, rank_checks
from errmatrix.reporting.worklist.formats import as_json
from errmatrix.results.comparison.kinds import KINDS
from errmatrix.results.comparison.modes import DISAGREEMENTS
from errmatrix.results.comparison.packages import describe_differences
from errmatrix.results.matrix.axes import Axis
from errmatrix.results.matrix.matrix import Matrix, Step, Tally
from errmatrix.running.runtimes import CPU, runtime_of

NEWEST_REGRESSIONS = 6
TIER_MEANINGS = {
    "written": "Mistakes that someone thought of, each with the facts that a good message would give.",
    "derived": "Valid calls of the documented API, each with one argument changed by a rule. The limit is measured, "
    "and these scores cannot be compared with those of written cases.",
    "private": "ATen operators that have no documented function, such as backward kernels. They enter no headline "
    "and no finding.",
}


def page_data(matrix: Matrix, causes: Sequence[RootCause] = (), coverage: Coverage | None = None) -> dict[str, Any]:
    rows = page_rows(matrix)
    public = [shown for shown, row in zip(rows, matrix.rows, strict=True) if matrix.is_public(row)]
    document = {
        "columns": [_column(matrix, column) for column in range(len(matrix.environments))],
        "axes": [_axis(matrix, axis) for axis in matrix.axes],
        "families": matrix.families,
        "mistakes": matrix.kinds,
        "tiers": [_tier(tier, part) for tier, part in matrix.tiers.items()],
        "publicTiers": [tier for tier in matrix.tiers if any(row.case.tier == tier for row in public)],
        "findings": page_findings(matrix, causes),
        "reports": page_replays(matrix),
        "worklist": _worklist(matrix),
        "isPublished": coverage is not None,
        "operations": page_operations(matrix),
        "coverage": _coverage(coverage) if coverage else None,
        "newestRegressions": _newest_regressions(matrix),
        "kinds": KINDS,
        "harms": HARMS,
        "modeKinds": {MEMORY_ERROR: "the memory checker reports an invalid read or write", **DISAGREEMENTS},
        "outcomes": {kind: label._asdict() for kind, label in summary.OUTCOMES.items()},
        # What differs between a user's message and ours. JavaScript reads these patterns as Python does.
        "particulars": [SOURCE_FILE, "<source>", *(pattern for pattern, _ in PARTICULARS)],
    }
    return {**_visible(document), "rows": pack(rows)}


def _worklist(matrix: Matrix) -> list[dict[str, Any]]:
    return [{**as_json(check), "cases": check.cases[:1]} for check in rank_checks(newest_results(matrix), [matrix])]


def _visible(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _visible(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_visible, value))
    return visible(value) if isinstance(value, str) else value


def _column(matrix: Matrix, column: int) -> dict[str, Any]:
    environment, axis = matrix.environments[column], matrix.main_axes[column]
    place = axis.columns.index(column)
    return {
        "name": environment.name,
        "title": matrix.title(column),
        "axis": matrix.axes.index(axis),
        "tally": _tally(matrix.tallies[column]),
        "isPlain": runtime_of(environment) == CPU,
        "onGpu": runtime_of(environment).on_gpu,
        "isEager": environment.mode == CPU.mode,
        "checksMemory": runtime_of(environment).checks_memory,
        "twin": matrix.twins.get(column),
        "before": axis.columns[place - 1] if place else None,
        "differencesFrom": [describe_differences(other, environment, "→") or "none" for other in matrix.environments],
    }


def _tally(tally: Tally) -> dict[str, Any]:
    return {
        "scores": tally.scores,
        "kinds": tally.kinds,
        "counts": tally.counts,
        "excused": tally.excused.total(),
        "trend": tally.trend,
        "repros": tally.repros,
    }


def _axis(matrix: Matrix, axis: Axis) -> dict[str, Any]:
    """Return an axis's page data. `newest` compares its last two releases, on the repros that both ran."""
    pair, last = axis.columns[-2:], matrix.environments[axis.columns[-1]]
    shared = [row for row in matrix.rows if matrix.is_public(row) and row.at(pair[0]) and row.at(pair[-1])]
    changes = [row.change(pair[0], pair[-1]) for row in shared]
    newest = {"compared": len(changes), "regressions": sum(change.is_regression for change in changes if change)}
    return {
        **msgspec.to_builtins(axis),
        "title": title_of(axis.library),
        "shortLabel": "node" if last.is_gpu_host else last.mode,
        "newest": newest if len(pair) == 2 else None,
        "isBesideEager": all(_is_for_comparison(matrix, column) for column in axis.columns),
    }


def _is_for_comparison(matrix: Matrix, column: int) -> bool:
    """Whether a column has no findings of its own: a mode beside eager, or a node's CPU beside the usual one."""
    environment = matrix.environments[column]
    if environment.is_gpu_host:
        return any(runtime_of(each) == CPU and each.library == environment.library for each in matrix.environments)
    return column in matrix.twins and not _is_eager(matrix, column)


def _is_eager(matrix: Matrix, column: int) -> bool:
    return matrix.environments[column].mode == CPU.mode


def _tier(tier: str, part: Matrix) -> dict[str, Any]:
    return {
        "name": tier,
        "meaning": TIER_MEANINGS[tier],
        "cases": len(part.cases),
        "repros": len(part.rows),
        "tallies": list(map(_tally, part.tallies)),
    }


def _coverage(coverage: Coverage) -> dict[str, Any]:
    return {
        **msgspec.to_builtins(coverage),
        "total": msgspec.to_builtins(coverage.total),
        "headline": coverage.headline,
        "method": METHOD,
    }


def _newest_regressions(matrix: Matrix) -> dict[str, Any]:
    """Return how many cases regressed on their home axis, and the newest of them. The libraries take turns."""
    own = [step for step in matrix.regressions if step.axis.library == home_axis(matrix, step.row).library]
    own = [step for step in own if _is_eager(matrix, step.new) or step.new not in matrix.twins]
    by_case: dict[tuple[str, int], list[Step]] = {}
    for step in own:
        by_case.setdefault((step.row.case, step.new), []).append(step)
    by_library = [[each for each in by_case.values() if each[0].axis is axis] for axis in matrix.axes]
    chosen = [each for turn in zip_longest(*by_library) for each in turn if each][:NEWEST_REGRESSIONS]
    shown = [
        {
            "releases": summary.releases_of(matrix, step, "→"),
            "kind": step.change.kind,
            "row": next(place for place, row in enumerate(matrix.rows) if row is step.row),
            "column": step.new,
            "repros": 1 + len(others),
        }
        for step, *others in sorted(chosen, key=lambda each: each[0].age)
    ]
    return {"cases": len(by_case), "shown": shown}
