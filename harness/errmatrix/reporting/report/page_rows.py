"""The page's rows: each repro with its outcomes, its grades, and what changed between any two of them."""

from collections import defaultdict
from functools import lru_cache
from itertools import permutations
from typing import Any

import msgspec

from errmatrix.catalogue.retired import former_ids
from errmatrix.common.messages import describe
from errmatrix.common.model import CaseInfo, Outcome, Rewritten, Row
from errmatrix.common.scripts import fix_diff
from errmatrix.common.text import one_line, word_diff
from errmatrix.reporting.report import summary
from errmatrix.results.comparison.changes import gate_change
from errmatrix.results.comparison.kinds import SEVERITY
from errmatrix.results.grading.grader import Grade
from errmatrix.results.grading.rows import graded_outcome
from errmatrix.results.matching.evidence import case_standings
from errmatrix.results.matrix.axes import Axis
from errmatrix.results.matrix.matrix import Matrix, MatrixRow
from errmatrix.results.storage.luck import newest_luck
from errmatrix.running.runtimes import runtime_of

MEMORY_ERROR = "memory-error"
# What shells, Python's fault handler and people call each signal. A search for these words finds it.
SIGNAL_NAMES = {
    "SIGSEGV": "Fatal Python error: Segmentation fault (core dumped); segfault",
    "SIGABRT": "Fatal Python error: Aborted (core dumped)",
    "SIGFPE": "Fatal Python error: Floating point exception (core dumped)",
    "SIGBUS": "Fatal Python error: Bus error (core dumped)",
    "SIGILL": "Fatal Python error: Illegal instruction (core dumped)",
}


class _Part(msgspec.Struct, frozen=True, cache_hash=True, rename="camel"):
    """The base of the page's structs. They are hashable, so that `pack` stores equal ones once."""


class PageCase(_Part, frozen=True):
    """A case as the page shows it. `rarity` is its place in the order of `explain`, which a search follows."""

    id: str
    family: str
    tier: str
    operation: str
    cause: str
    fix: str
    links: tuple[str, ...]
    legitimate: str | None
    note: str | None
    kind: str | None
    is_valid: bool
    formerly: tuple[str, ...]
    rarity: int


class Extra(_Part, frozen=True):
    title: str
    text: str
    is_open: bool


class PageOutcome(_Part, frozen=True):
    """An outcome as the page shows it. `raw` is the exact message, or None if it equals `summary`."""

    kind: str
    summary: str
    raw: str | None
    phase: str | None
    other_names: str | None
    extras: tuple[Extra, ...]


class Texts(_Part, frozen=True):
    script: str
    fix: tuple[str, ...]
    grading: str | None


class PageCell(_Part, frozen=True):
    """One cell of the page.

    `distinct` is the outcome of the same mistake made with numbers that can be told apart, and `grades_distinct` says
    that the grade is of that outcome.
    """

    outcome: PageOutcome
    texts: Texts
    symbol: str
    grade: Grade
    distinct: str | None
    grades_distinct: bool
    plain_runs: str | None
    is_excused: bool


class DiffRun(_Part, frozen=True):
    """A run of a word diff: a number of `words` in the old summary, the new one or both, as `part` says."""

    part: str
    words: int


class PageChange(_Part, frozen=True):
    kind: str
    severity: int
    is_regression: bool
    mark: str
    lost: tuple[str, ...]
    except_misses: str | None
    in_grading: bool
    diff: tuple[DiffRun, ...]


class ModeDifference(_Part, frozen=True):
    column: int
    kind: str


class PageRow(_Part, frozen=True):
    """One repro on the page. `cells` has each column's variant number, and `changes[old][new]` compares variants.

    `library` is the subject of the repro's home axis.
    """

    case: PageCase
    repro: str
    summary: str
    library: str
    variants: tuple[PageCell, ...]
    cells: tuple[int | None, ...]
    unmeasured: tuple[int, ...]
    unsteady: tuple[int, ...]
    changes: tuple[tuple[PageChange | None, ...], ...]
    differences: tuple[ModeDifference, ...]


def page_rows(matrix: Matrix) -> list[PageRow]:
    standings = case_standings(matrix)
    ranked = sorted(matrix.cases.values(), key=lambda case: (-standings.get(case.id, 0), len(case.id), case.id))
    cases = {case.id: _case(case, rank) for rank, case in enumerate(ranked)}
    differences = _mode_differences(matrix)
    return [
        PageRow(
            case=cases[row.case],
            repro=row.repro,
            summary=row.script.summary,
            library=home_axis(matrix, row).library,
            variants=tuple(_cell(matrix, row, row.cells.index(variant)) for variant in range(len(row.rows))),
            cells=tuple(row.cells),
            unmeasured=tuple(matrix.unmeasured(row)),
            unsteady=row.unsteady,
            changes=_changes(row),
            differences=tuple(differences[row.case, row.repro]),
        )
        for row in matrix.rows
    ]


def home_axis(matrix: Matrix, row: MatrixRow) -> Axis:
    return min(matrix.home_axes(row), key=lambda axis: axis.columns[-1] in matrix.twins)


def _case(case: CaseInfo, rank: int) -> PageCase:
    own: dict[str, Any] = {"cause": case.headline, "formerly": former_ids(case.id), "links": tuple(case.links)}
    own["rarity"] = rank
    return PageCase(**{name: own[name] if name in own else getattr(case, name) for name in PageCase.__struct_fields__})


def _mode_differences(matrix: Matrix) -> defaultdict[tuple[str, str], list[ModeDifference]]:
    """Return each repro's disagreements with eager and its memory errors, keyed by (case, repro)."""
    found = defaultdict(list)
    for each in matrix.disagreements:
        found[each.row.case, each.row.repro].append(ModeDifference(each.column, each.kind))
    checked = [column for column, each in enumerate(matrix.environments) if runtime_of(each).checks_memory]
    for row in matrix.rows:
        for column in checked:
            if (cell := row.at(column)) and cell.outcome.memory_error:
                found[cell.key].append(ModeDifference(column, MEMORY_ERROR))
    return found


def _cell(matrix: Matrix, row: MatrixRow, column: int) -> PageCell:
    cell, grade = row.at(column), row.grade_at(column)
    assert cell is not None
    graded = graded_outcome(cell)
    distinct = graded or cell.grading_outcome
    return PageCell(
        outcome=_outcome(cell.outcome),
        texts=_texts(matrix.texts_at(row, column)),
        symbol=summary.symbol(cell, grade),
        grade=grade,
        distinct=_summary(distinct) if distinct else None,
        grades_distinct=graded is not None,
        plain_runs=summary.describe_plain_runs([cell]),
        is_excused=matrix.is_excused(cell),
    )


@lru_cache(maxsize=64)
def _texts(texts: Rewritten) -> Texts:
    source = texts.script.source
    return Texts(source, tuple(fix_diff(source, texts.control)), texts.grading.source if texts.grading else None)


@lru_cache(maxsize=4096)
def _summary(outcome: Outcome) -> str:
    return one_line(describe(outcome))


@lru_cache(maxsize=4096)
def _outcome(outcome: Outcome) -> PageOutcome:
    extras = [
        ("Memory error", outcome.memory_error, True),
        ("Graph break", outcome.graph_break, False),
        ("Assertion", outcome.assertion, True),
        ("Printed by the kernel", outcome.detail, True),
        ("Caused by", outcome.cause, False),
        ("Warnings", "\n".join(outcome.warnings), outcome.kind == "accepted"),
        ("Printed by the script", outcome.stdout, outcome.kind == "accepted"),
        ("Standard error", outcome.stderr, False),
        ("Standard output of native code", None if outcome.detail else outcome.native_stdout, False),
    ]
    raw = None if outcome.message is None else ": ".join(filter(None, [outcome.type, outcome.message]))
    return PageOutcome(
        kind=outcome.category,
        summary=_summary(outcome),
        raw=None if raw == _summary(outcome) else raw,
        phase=outcome.phase,
        other_names=SIGNAL_NAMES.get(outcome.signal or "") if outcome.kind == "crashed" else None,
        extras=tuple(Extra(title, text, is_open) for title, text, is_open in extras if text),
    )


def _changes(row: MatrixRow) -> tuple[tuple[PageChange | None, ...], ...]:
    """Return the change between every two variants. Variants with equal outcomes are compared once."""
    distinct: dict[object, int] = {}
    keys = ((cell.outcome, cell.grading_outcome, cell.is_unrelated, cell.plain_runs) for cell in row.rows)
    alike = [distinct.setdefault(key, place) for place, key in enumerate(keys)]
    found = {(old, new): _change(row.rows[old], row.rows[new]) for old, new in permutations(distinct.values(), 2)}
    return tuple(tuple(found.get((old, new)) for new in alike) for old in alike)


def _change(old: Row, new: Row) -> PageChange | None:
    change = gate_change(old, new, newest_luck())
    if change is None:
        return None
    return PageChange(
        kind=change.kind,
        severity=SEVERITY[change.kind],
        is_regression=change.is_regression,
        mark=change.mark,
        lost=change.lost,
        except_misses=change.except_misses,
        in_grading=change.in_grading,
        # Words that an exception and a crash happen to share mean nothing.
        diff=_diff(_summary(old.outcome), _summary(new.outcome)) if old.outcome.kind == new.outcome.kind else (),
    )


@lru_cache(maxsize=16384)
def _diff(old: str, new: str) -> tuple[DiffRun, ...]:
    return tuple(DiffRun(part, len(words.split())) for part, words in word_diff(old, new))
