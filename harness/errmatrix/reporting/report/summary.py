"""A matrix in a few lines, for the terminal and for the top of each file."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from errmatrix.common.model import Row, Tier
from errmatrix.common.text import counted, listed, one_line, rounded
from errmatrix.results.grading.grader import Grade
from errmatrix.results.matrix.matrix import Matrix, Step, Tally

CUDA_NOT_MEASURED = "CUDA: not measured. None of these results was recorded on a GPU."
STRAY_ACCESS = "on another machine a stray access may end in another signal, or in none"
COUNTED = {
    "crashed": "Crashed",
    "hung": "Hung",
    "accepted": "Accepted",
    "warned": "Warned",
    "device_assert": "Asserts",
    "unsupported": "Unsupported",
}
SHOWN_REGRESSIONS = 8
HOW_TO_READ = (
    "Scores run from 0 to 100; in brackets is the change since the column before, on the repros that both ran."
)


class OutcomeLabel(NamedTuple):
    symbol: str
    meaning: str


OUTCOMES = {
    "raised": OutcomeLabel("", "raised an exception"),
    "accepted": OutcomeLabel("A", "accepted unchecked"),
    "warned": OutcomeLabel("W", "accepted with a warning"),
    "crashed": OutcomeLabel("C", "crashed"),
    "hung": OutcomeLabel("H", "hung"),
    "device_assert": OutcomeLabel("D", "device-side assert"),
    "legitimate": OutcomeLabel("ok", "accepted legitimately"),
    "unsupported": OutcomeLabel("-", "unsupported"),
    "not_run": OutcomeLabel("?", "not run"),
}


def as_tables(matrix: Matrix) -> list[tuple[list[str], list[list[str]]]]:
    """The tables that open both matrix.md and the terminal's summary, as plain text: each tier's, then one by kind."""
    tables = [_as_table(part, tier) for tier, part in matrix.tiers.items()]
    if (derived := matrix.tiers.get("derived")) and derived.kinds:
        rows = [
            [matrix.title(column), *("-" if score is None else f"{score:.1f}" for score in tally.kinds.values())]
            for column, tally in enumerate(derived.tallies)
            if tally.repros
        ]
        tables.append((["Derived, by kind", *derived.kinds], rows))
    return tables


def _as_table(matrix: Matrix, tier: Tier) -> tuple[list[str], list[list[str]]]:
    kinds = [
        kind
        for kind in COUNTED
        if kind in ("crashed", "accepted") or any(tally.counts[kind] for tally in matrix.tallies)
    ]
    has_excused = any(tally.excused for tally in matrix.tallies)
    changed = Counter(step.new for step in matrix.steps)
    regressed = Counter(step.new for step in matrix.steps if step.change.is_regression)
    later = {column for axis in matrix.axes for column in axis.columns[1:]}
    rows = [
        [
            matrix.title(column),
            *(_score(tally, family) for family in matrix.families),
            str(tally.repros),
            *(str(tally.counts[kind]) for kind in kinds),
            *([str(tally.excused.total())] if has_excused else []),
            *([str(changed[column]), str(regressed[column])] if column in later else ["-", "-"]),
        ]
        for column, tally in enumerate(matrix.tallies)
        if tally.repros or tier == "written"
    ]
    return [
        "Environment" if tier == "written" else f"{tier.capitalize()} cases",
        *matrix.families,
        "Repros",
        *(COUNTED[kind] for kind in kinds),
        *(["Noted"] if has_excused else []),
        "Changed",
        "Worse",
    ], rows


def _score(tally: Tally, family: str) -> str:
    score, trend = tally.scores[family], tally.trend[family]
    return "-" if score is None else f"{score:.1f}" + (f" ({trend:+.1f})" if trend else "")


def releases_of(matrix: Matrix, step: Step, between: str = "to") -> str:
    return f"{matrix.title(step.old, step.axis)} {between} {step.axis.label_of(step.new)}"


def describe_plain_runs(cells: Sequence[Row]) -> str | None:
    """Summarise how the cells' runs without the harness ended, which may differ from their outcomes in it."""
    words = {"accepted": "ended normally", "raised": "raised an exception", "not_run": "could not be made"}
    words |= {"SIGFPE": "died of SIGFPE"}
    runs_ended = [each for cell in cells for each in cell.plain_runs]
    endings = Counter(words.get(each, "crashed" if each.startswith("SIG") else each) for each in runs_ended)
    for agreeing, runs in (cell.confirmed for cell in cells if cell.confirmed and not cell.plain_runs):
        endings.update({"raised no exception": agreeing, "raised an exception": runs - agreeing})
    parts = [f"{count} {ending}" for ending, count in endings.most_common() if count]
    caveat = f" ({STRAY_ACCESS})" if endings["crashed"] else ""
    return f"of {counted(endings.total(), 'run')}, {', '.join(parts)}{caveat}" if parts else None


def symbol(cell: Row, grade: Grade) -> str:
    """Return a cell's text in the grid: its outcome's symbol, or for an exception its grade."""
    return OUTCOMES[cell.outcome.category].symbol or rounded(grade.score or 0)


def as_json(matrix: Matrix) -> list[dict[str, Any]]:
    """Each environment with its scores and counts."""
    return [
        {
            **msgspec.to_builtins(environment),
            **_tally_json(matrix.tallies[column]),
            "tiers": {tier: _tally_json(part.tallies[column]) for tier, part in matrix.tiers.items()},
        }
        for column, environment in enumerate(matrix.environments)
    ]


def _tally_json(tally: Tally) -> dict[str, Any]:
    return {
        "scores": tally.scores,
        "kinds": tally.kinds,
        "trend": tally.trend,
        "shared_cases": dict(sorted(tally.scored_cases.items())),
        "own_scores": tally.scores,
        "repros": tally.repros,
        "counts": dict(sorted((tally.counts + tally.excused).items())),
        "excused": dict(sorted(tally.excused.items())),
    }


def newest_regressions(matrix: Matrix) -> str:
    lines: dict[str, None] = {}
    for step in matrix.regressions:
        lines[one_line(f"{step.change.kind}: {step.row.case}, from {releases_of(matrix, step)}")] = None
    shown = list(lines)[:SHOWN_REGRESSIONS]
    if len(lines) > len(shown):
        shown.append(f"and {len(lines) - len(shown)} more")
    return "\n  ".join(["Regressions, newest and worst first", *shown])


def partial_columns(matrix: Matrix) -> list[str]:
    """Return a warning about the columns that lack some repros, whose counts and scores do not compare."""
    unmeasured = Counter(column for row in filter(matrix.is_public, matrix.rows) for column in matrix.unmeasured(row))
    partial = [column for column in sorted(unmeasured) if len(matrix.main_axes[column].columns) > 1]
    titles = listed((f"{matrix.title(column)} lacks {unmeasured[column]}" for column in partial), 4)
    return (
        [f"Not every column ran every repro, so their counts and scores do not compare: {titles}."] if partial else []
    )


def extent(matrix: Matrix) -> str:
    size = f"{counted(len(matrix.rows), 'repro')} of {counted(len(matrix.cases), 'case')}. {HOW_TO_READ}"
    size = " ".join([size, *partial_columns(matrix)])
    return size if matrix.measured_cuda else f"{size} {CUDA_NOT_MEASURED}"
