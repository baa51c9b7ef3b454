"""The page's findings and operations. Both name rows and columns by their numbers."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from errmatrix.reporting.report.page_rows import home_axis
from errmatrix.reporting.report.ranking import Finding, RootCause, ranked_findings
from errmatrix.reporting.report.summary import describe_plain_runs
from errmatrix.results.grading.rows import case_scores, mean_score
from errmatrix.results.grading.symptoms import Symptom, observed
from errmatrix.results.matrix.matrix import Matrix, MatrixRow

EXCUSED = "excused"
# Worst first: each symptom's name in an address, and its words.
SYMPTOMS = {
    Symptom.WRONG_RESULT: ("wrong-result", "wrong result"),
    Symptom.INVALID_WRITE: ("invalid-write", "invalid write"),
    Symptom.CRASH: ("crash", "crash"),
    Symptom.HANG: ("hang", "hang"),
    Symptom.INVALID_READ: ("invalid-read", "invalid read"),
    Symptom.SILENCE: ("silent", "accepted in silence"),
    Symptom.WARNING: ("warned", "accepted with a warning"),
    Symptom.VALID_REFUSED: ("refused", "valid input refused"),
    Symptom.DEFECT: ("defect", "internal error"),
}
HARMS = {**dict(SYMPTOMS.values()), EXCUSED: "left to the caller"}


def page_findings(matrix: Matrix, causes: Sequence[RootCause]) -> list[dict[str, Any]]:
    """Return the page's findings. Their titles are made unique, so that a URL can name one."""
    numbers = {(row.case, row.repro): number for number, row in enumerate(matrix.rows)}
    uses: Counter[str] = Counter()
    described = []
    for finding in sorted(ranked_findings(matrix, causes), key=lambda each: each.is_excused):
        title = finding.cause.title
        uses[title] += 1
        described.append(
            {
                "title": title if uses[title] == 1 else f"{title} ({uses[title]})",
                "evidence": [{"row": numbers[each.cell.key], "column": each.column} for each in finding.evidence],
                "harms": _harms(matrix, finding),
                "observed": observed(finding.best.cell),
                "lastSound": finding.best.last_sound,
                "plainRuns": describe_plain_runs([each.cell for each in finding.evidence]),
                "note": finding.best.case.note,
                "upstream": _upstream(finding),
                "reports": finding.reports,
                "related": finding.cause.related,
            }
        )
    return described


def _upstream(finding: Finding) -> str:
    if finding.reports:
        return "reported"
    return "unreported" if finding.cause.searched else "unsearched"


def _harms(matrix: Matrix, finding: Finding) -> list[dict[str, Any]]:
    """Return the harm of each release's top-ranked repro. A memory error counts for the release's eager column."""
    found: dict[int, str] = {}
    for each in finding.evidence:
        assert each.symptom is not None
        column = matrix.twins.get(each.column, each.column) if each.cell.outcome.memory_error else each.column
        found.setdefault(column, EXCUSED if each.case.note else SYMPTOMS[each.symptom][0])
    return [{"column": column, "harm": harm} for column, harm in found.items()]


def page_operations(matrix: Matrix) -> list[dict[str, Any]]:
    rows = defaultdict(list)
    for row in matrix.rows:
        rows[matrix.cases[row.case].operation].append(row)
    return [_operation(matrix, name, own) for name, own in sorted(rows.items()) if name]


def _operation(matrix: Matrix, name: str, rows: list[MatrixRow]) -> dict[str, Any]:
    """Return an operation's figures in the newest column that ran any of its repros, on its first repro's axis."""
    columns = reversed(home_axis(matrix, rows[0]).columns)
    column = next(column for column in columns if any(row.at(column) for row in rows))
    tiers = []
    for tier in matrix.tiers:
        own = [row for row in rows if matrix.cases[row.case].tier == tier]
        if own:
            scores = case_scores((row.case, row.grade_at(column).score) for row in own)
            tiers.append({"name": tier, "score": mean_score(scores.values())})
    cells = (cell for row in rows if (cell := row.at(column)))
    counts = Counter(EXCUSED if matrix.is_excused(cell) else cell.outcome.category for cell in cells)
    return {"name": name, "column": column, "repros": counts.total(), "counts": counts, "tiers": tiers}
