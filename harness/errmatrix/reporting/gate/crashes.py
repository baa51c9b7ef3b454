"""Telling a new crash from the luck of a stray access, which may raise, pass or crash in one and the same build."""

from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace

from errmatrix.catalogue.retired import current_case
from errmatrix.common.model import Row
from errmatrix.results.comparison.changes import Change, compare
from errmatrix.results.comparison.kinds import UNCHECKED_KINDS
from errmatrix.results.recording.replay import replay
from errmatrix.results.storage.published import published_record
from errmatrix.running.execution.client import Worker

# Runs with no harness, all of which have to die before silence counts as having become a crash.
PLAIN_RUNS = 5


@cache
def _published_endings() -> dict[str, set[str]]:
    """For each case, all that any release did with any of its repros."""
    endings: dict[str, set[str]] = {}
    for row in published_record().rows:
        for outcome in (each.outcome for each in row.variants):
            endings.setdefault(row.case, set()).update(
                (outcome.verdict, "crashed" if outcome.memory_error else outcome.kind)
            )
    return endings


def was_ever_unchecked(row: Row) -> bool:
    return "unchecked" in _published_endings().get(current_case(row.case), ())


def crashes_after_silence(old: Row, new: Row) -> bool:
    """In a case that no published release crashes on, since there either ending is chance."""
    was_silent = old.outcome.verdict == "unchecked" and old.outcome.kind == "accepted" and not old.outcome.memory_error
    if not was_silent or new.outcome.kind != "crashed" or any(map(_is_death, old.plain_runs)):
        return False
    return "crashed" not in _published_endings().get(current_case(new.case), ())


def _is_death(ending: str) -> bool:
    return ending == "crashed" or ending.startswith("SIG")


def gate_change(old: Row, new: Row) -> Change | None:
    is_new = crashes_after_silence(old, new) and all(map(_is_death, new.plain_runs))
    return Change("new-crash") if is_new and (new.plain_runs or new.case in _published_endings()) else compare(old, new)


def confirmed(worker: Worker, before: Sequence[Row], after: Sequence[Row]) -> list[Row]:
    """Each row that would fail as unchecked runs again, alone, and a crash after silence with no harness too."""
    pairs = list(zip(before, after, strict=True))
    doubted = [new for old, new in pairs if (change := compare(old, new)) and change.kind in UNCHECKED_KINDS]
    again = list(replay(worker, [replace(row, alone=True) for row in doubted if not row.alone]))
    again += replay(worker, [new for old, new in pairs if crashes_after_silence(old, new)], PLAIN_RUNS)
    by_key = {row.key: row for row in again}
    return [by_key.get(row.key, row) for row in after]
