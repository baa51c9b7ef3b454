"""Telling a new crash from the luck of a stray access, which may raise, pass or crash in one and the same build."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace

from errmatrix.catalogue.retired import current_case
from errmatrix.common.messages import quotes_stray_memory
from errmatrix.common.model import Environment, Row, deaths_among
from errmatrix.results.comparison.changes import Change, compare
from errmatrix.results.comparison.kinds import UNCHECKED_KINDS
from errmatrix.results.recording.replay import replay
from errmatrix.results.storage.published import published_record
from errmatrix.running.execution.client import Worker

# Runs with no harness, all of which have to die before silence counts as having become a crash.
PLAIN_RUNS = 5


@cache
def _published_endings() -> dict[tuple[str, str | None], set[str]]:
    """All that any release did with each repro, and under None with any repro of each case."""
    endings: defaultdict[tuple[str, str | None], set[str]] = defaultdict(set)
    for row in published_record().rows:
        for variant in row.variants:
            outcome = variant.outcome
            has_strayed = outcome.memory_error or deaths_among(variant.plain_runs)
            for repro in (row.repro, None):
                endings[row.case, repro] |= {outcome.verdict, "crashed" if has_strayed else outcome.kind}
    return dict(endings)


def _endings_of(row: Row) -> set[str]:
    """Those of its case, for a repro that is not published."""
    endings = _published_endings()
    return endings.get(row.key) or endings.get((current_case(row.case), None), set())


def was_ever_unchecked(row: Row) -> bool:
    return "unchecked" in _published_endings().get((current_case(row.case), None), ())


def crashes_after_silence(old: Row, new: Row) -> bool:
    """In a repro that no published release crashes on, since there either ending is chance."""
    was_silent = old.outcome.verdict == "unchecked" and old.outcome.kind == "accepted" and not old.outcome.memory_error
    if not was_silent or new.outcome.kind != "crashed" or old.plain_deaths:
        return False
    return "crashed" not in _endings_of(new)


@cache
def _unsteady_operations(library: str, version: str) -> set[str]:
    """Those of a published release that read stray memory even in a valid call."""
    record = published_record()
    columns = [at for at, each in enumerate(record.environments) if (each.library, each.version) == (library, version)]
    return {
        row.script.facts.operation[0]
        for row in record.rows
        for cell in (row.cells[column] for column in columns)
        if cell is not None and row.script.facts.operation and row.variants[cell].outcome.kind == "unsupported"
        if quotes_stray_memory(row.variants[cell].outcome, row.control)
    }


def is_unsteady(row: Row, environment: Environment) -> bool:
    """Whether this release answers at random in the row's operation, so that what it said is no baseline."""
    return not _unsteady_operations(environment.library, environment.version).isdisjoint(row.script.facts.operation)


def gate_change(old: Row, new: Row) -> Change | None:
    is_new = crashes_after_silence(old, new) and new.plain_deaths == len(new.plain_runs)
    return Change("new-crash") if is_new and (new.plain_runs or _endings_of(new)) else compare(old, new)


def confirmed(worker: Worker, before: Sequence[Row], after: Sequence[Row]) -> list[Row]:
    """Each row that would fail as unchecked runs again, alone, and a crash after silence with no harness too."""
    pairs = list(zip(before, after, strict=True))
    doubted = [new for old, new in pairs if (change := compare(old, new)) and change.kind in UNCHECKED_KINDS]
    again = list(replay(worker, [replace(row, alone=True) for row in doubted if not row.alone]))
    again += replay(worker, [new for old, new in pairs if crashes_after_silence(old, new)], PLAIN_RUNS)
    by_key = {row.key: row for row in again}
    return [by_key.get(row.key, row) for row in after]
