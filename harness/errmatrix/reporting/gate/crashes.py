"""Telling a new crash from the luck of a stray access, which may raise, pass or crash in one and the same build."""

from collections.abc import Sequence

from msgspec.structs import replace

from errmatrix.common.model import Row
from errmatrix.results.comparison.changes import compare, crashes_after_silence
from errmatrix.results.comparison.kinds import UNCHECKED_KINDS
from errmatrix.results.recording.replay import replay
from errmatrix.results.storage.luck import Luck
from errmatrix.running.execution.client import Worker

# Runs with no harness, all of which have to die before silence counts as having become a crash.
PLAIN_RUNS = 5


def confirmed(worker: Worker, before: Sequence[Row], after: Sequence[Row], luck: Luck) -> list[Row]:
    """Return `after` with suspect rows run again: newly unchecked ones alone, crashes after silence as plain runs."""
    pairs = list(zip(before, after, strict=True))
    doubted = [new for old, new in pairs if (change := compare(old, new)) and change.kind in UNCHECKED_KINDS]
    again = list(replay(worker, [replace(row, alone=True) for row in doubted if not row.alone], summarises=True))
    silenced = [new for old, new in pairs if crashes_after_silence(old, new, luck)]
    again += replay(worker, silenced, PLAIN_RUNS, summarises=True)
    by_key = {row.key: row for row in again}
    return [by_key.get(row.key, row) for row in after]
