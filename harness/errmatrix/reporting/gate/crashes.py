"""Telling a new crash from the luck of a stray access, which may raise, pass or crash in one and the same build."""

from collections.abc import Sequence

from msgspec.structs import replace

from errmatrix.common.model import Row
from errmatrix.results.comparison.changes import Change, compare
from errmatrix.results.comparison.kinds import UNCHECKED_KINDS
from errmatrix.results.recording.replay import replay
from errmatrix.results.storage.luck import Luck
from errmatrix.running.execution.client import Worker

# Runs with no harness, all of which have to die before silence counts as having become a crash.
PLAIN_RUNS = 5


def crashes_after_silence(old: Row, new: Row, luck: Luck) -> bool:
    """Whether unchecked acceptance became a crash, in a repro with no known crash that would make it chance."""
    was_silent = old.outcome.verdict == "unchecked" and old.outcome.kind == "accepted" and not old.outcome.memory_error
    return was_silent and new.outcome.kind == "crashed" and not (old.plain_deaths or luck.has_strayed(new))


def gate_change(old: Row, new: Row, luck: Luck) -> Change | None:
    """Like `compare`, but report `new-crash` for a confirmed crash on input that was accepted unchecked."""
    is_new = crashes_after_silence(old, new, luck) and new.plain_deaths == len(new.plain_runs)
    return Change("new-crash") if is_new and (new.plain_runs or new.case in luck.strays) else compare(old, new)


def confirmed(worker: Worker, before: Sequence[Row], after: Sequence[Row], luck: Luck) -> list[Row]:
    """Return `after` with suspect rows run again: newly unchecked ones alone, crashes after silence as plain runs."""
    pairs = list(zip(before, after, strict=True))
    doubted = [new for old, new in pairs if (change := compare(old, new)) and change.kind in UNCHECKED_KINDS]
    again = list(replay(worker, [replace(row, alone=True) for row in doubted if not row.alone], summarises=True))
    silenced = [new for old, new in pairs if crashes_after_silence(old, new, luck)]
    again += replay(worker, silenced, PLAIN_RUNS, summarises=True)
    by_key = {row.key: row for row in again}
    return [by_key.get(row.key, row) for row in after]
