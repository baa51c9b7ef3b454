"""Matching a finding to its case, and to the releases that give the same outcome."""

import re

from errmatrix.common.messages import said, signature
from errmatrix.common.model import TIERS, CaseInfo, Outcome
from errmatrix.generation.calls.tree import Array, Constant, File, integer_of
from errmatrix.results.matching.evidence import standing, tie_order
from errmatrix.results.matrix.history import spans
from errmatrix.results.matrix.matrix import Matrix, MatrixRow
from errmatrix.running.runtimes import CPU, runtime_of
from errmatrix.triage.diagnosis.findings import Incident

MAX_CASES = 3
_NUMBER = re.compile(r"(?<![\w.])-?\d+")


def match_cases(finding: Incident, matrix: Matrix) -> None:
    """Set the finding's `cases` and `releases`. It gets several cases only if a shared message is all that is known."""
    if finding.fix and not finding.mistakes:  # The data is at fault, and no case says so.
        return
    if finding.assertion or not finding.operation:  # The CPU's cases give other messages.
        return
    outcome = finding.repro_outcome or _own_outcome(finding)
    wanted = signature(outcome) if outcome else None
    operations = {_short(each) for each in [finding.operation, *finding.operations]}
    mistakes = [row for row in matrix.rows if not matrix.cases[row.case].is_valid]
    own = [row for row in mistakes if _short(matrix.cases[row.case].operation) in operations]
    alike = _columns_by_case(own, wanted)
    in_pillow = any(library == "PIL" for library, _ in operations)
    if in_pillow and finding.kind == "failure" and not (alike or finding.mistakes):
        # Pillow reads a file within whichever call first needs its pixels.
        loads = [row for row in mistakes if matrix.cases[row.case].operation.endswith(".load")]
        alike = _columns_by_case(loads, wanted)
    own_cases = {matrix.cases[row.case] for row in own}
    same_mistake = [case for case in own_cases if case.mistake in finding.mistakes and case.tier == "written"]
    if same_mistake:
        best = min(
            same_mistake, key=lambda case: (_distance(case, finding, case.id in alike), _plainness(case, matrix))
        )
        finding.cases = [best]
    elif outcome and outcome.has_message and finding.value is None:
        finding.cases = _nearest_by_message(finding, outcome, matrix, list(alike))
    if finding.cases:
        plain = {column for column, each in enumerate(matrix.environments) if runtime_of(each) == CPU}
        finding.releases = spans(matrix, alike.get(finding.cases[0].id, set()) & plain)


def _nearest_by_message(finding: Incident, outcome: Outcome, matrix: Matrix, alike: list[str]) -> list[CaseInfo]:
    """Choose among the cases that give the finding's message. Return the plainest for each argument and rule."""
    extremes = _extremes([integer_of(each) or 0 for each in finding.values])
    rows = (row for case in alike for row in matrix.rows_by_case[case])
    closest = {row.case for row in rows if _extremes(_numbers(row.script.source)) == extremes}
    possible = [matrix.cases[case] for case in closest or alike if not _is_other_side(matrix, case, outcome)]
    if _is_given_rgb(finding):
        possible = [case for case in possible if case.setting != "channels"]
    distances = {case: _distance(case, finding, True) for case in possible}
    nearest = [case for case in possible if distances[case] == min(distances.values())]
    distinct: dict[tuple[str, str], CaseInfo] = {}
    for case in sorted(nearest, key=lambda each: _plainness(each, matrix)):
        distinct.setdefault((case.argument, case.rule), case)
    return list(distinct.values())[:MAX_CASES]


def _own_outcome(finding: Incident) -> Outcome | None:
    if finding.kind == "silent":
        return Outcome("accepted")
    return None if finding.stopped or not finding.type else Outcome("raised", finding.type, message=finding.message)


def _short(operation: str) -> tuple[str, str]:
    """Return a (library, name) key that is equal for a function, its method, its in-place form and its class."""
    library = operation.partition(".")[0] + (" v2" if ".v2." in operation else "")
    return library, operation.rpartition(".")[2].strip("_").lower()


def _columns_by_case(rows: list[MatrixRow], wanted: tuple[str, ...] | None) -> dict[str, set[int]]:
    """Map each case id to the matrix columns in which one of its repros has the signature `wanted`."""
    found: dict[str, set[int]] = {}
    for row in rows:
        fitting = {number for number, variant in enumerate(row.variants) if signature(variant.outcome) == wanted}
        if fitting:
            found.setdefault(row.case, set()).update(column for column, cell in enumerate(row.cells) if cell in fitting)
    return found


def _numbers(text: str) -> list[int]:
    return [int(number) for number in _NUMBER.findall(text)]


def _extremes(numbers: list[int]) -> tuple[bool, bool]:
    """Return (any is negative, any overflows int32), which often tells apart the cases that share a message."""
    return any(number < 0 for number in numbers), any(number >= 2**31 for number in numbers)


def _is_other_side(matrix: Matrix, case_id: str, outcome: Outcome) -> bool:
    """Whether the case's value is too large where the user's is too small, or the reverse.

    The sign is that the first two numbers of the same message are in the opposite order.
    """
    if matrix.cases[case_id].side not in ("high", "low"):
        return False

    def order(said_by: Outcome) -> list[bool]:
        first, *others = _numbers(said(said_by)) or [0]
        return [first < each for each in others[:1]]

    rows = (row for each in matrix.rows_by_case[case_id] for row in each.rows)
    return all(order(row.outcome) != order(outcome) for row in rows if signature(row.outcome) == signature(outcome))


def _is_given_rgb(finding: Incident) -> bool:
    """Whether the call's first tensor is an image of three channels, so that their number is not the mistake."""
    tensor = next((each for each in finding.values if isinstance(each, Array) and each.library == "torch"), None)
    return tensor is not None and tensor.shape[-3:-2] == (3,)


def _plainness(case: CaseInfo, matrix: Matrix) -> tuple[object, ...]:
    """Return a sort key: no special setting first, and then as `explain` ranks."""
    script = matrix.rows_by_case[case.id][0].script
    return bool(case.setting), len(case.argument), -standing(case, script, "", 0), tie_order(case, script)


def _distance(case: CaseInfo, finding: Incident, behaves_so: bool) -> tuple[object, ...]:
    """Return a sort key that prefers the case with the finding's exact operation, type of index and file format."""
    holder = next((each for each in finding.values if isinstance(each, Array) and each.mark), None)
    sort = "int" if holder is None else "list" if holder.library == "python" else "tensor"
    texts = [
        each.suffix if isinstance(each, File) else each.value
        for each in finding.values
        if isinstance(each, File | Constant)
    ]
    formats = {each.lower().strip(".").replace("jpg", "jpeg") for each in texts if isinstance(each, str) and each}
    return (
        TIERS.index(case.tier),
        finding.mistakes.index(case.mistake) if case.mistake in finding.mistakes else 0,
        not behaves_so,
        case.operation.rpartition(".")[2] != finding.name,
        case.use not in (sort, *formats),
        bool(case.use),
    )
