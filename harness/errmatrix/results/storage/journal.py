"""A journal of the recordings into an output folder, so that a stale results file cannot pass for a new one.

An unfinished recording has a note in the `results` folder, which is copied along with the files. When it finishes, the
note moves to `.errmatrix` beside that folder. The results files themselves are never touched.
"""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from errmatrix.common.files import write_atomically
from errmatrix.common.model import Results, Shard

# A recording that has not got as far as knowing its environments could have meant any file.
ANY_FILE = "any"
# Files of errmatrix 0.1 do not say which slot they are in.
FILES_WITHOUT_ORIGIN = "without-origin"
UNFINISHED = ".unfinished"


class Entry(msgspec.Struct, frozen=True):
    """The note of one recording. `wrote` is the environment's name, set once its file is complete."""

    started_ns: int
    wrote: str | None = None


def slot_for(*parts: object) -> str:
    """Return a slot, the key of a recording. It is a hash, since `parts` hold local paths and files get committed."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def slot_of_check(shard: Shard | None, *choices: object) -> str:
    """Return the slot of a `check --out` run, from its shard and the options that chose its builds."""
    return f"{_checks_of(shard)}{slot_for(*choices)}"


def _checks_of(shard: Shard | None) -> str:
    return f"check-{shard.number}-of-{shard.count}-" if shard else "check-whole-"


class Journal:
    """The notes on started and finished recordings into the folder `results`."""

    def __init__(self, results: Path) -> None:
        self._results, self._finished = results, results.parent / ".errmatrix"

    def begin(self, slot: str) -> None:
        if self._results.is_dir():  # Otherwise there is no earlier file.
            write_atomically(self._results / f"{slot}{UNFINISHED}", msgspec.json.encode(Entry(time.time_ns())))

    def finish(self, slot: str, name: str) -> None:
        if entry := self._read(slot):
            if not self._finished.is_dir():
                write_atomically(self._finished / ".gitignore", "*\n")
            write_atomically(self._finished / slot, msgspec.json.encode(Entry(entry.started_ns, name)))
            (self._results / f"{slot}{UNFINISHED}").unlink(missing_ok=True)

    def forget(self, slot: str) -> None:
        for path in filter(os.path.exists, self._paths(slot)):
            path.unlink(missing_ok=True)

    def later_entries(self, results: Results) -> list[Entry]:
        """The recordings that began after this file was written, and were to take its place."""
        origin = results.origin
        slots = [ANY_FILE, slot_for(results.environment.name), origin.slot if origin else FILES_WITHOUT_ORIGIN]
        slots += [path.stem for path in self._results.glob(f"{_checks_of(results.shard)}*{UNFINISHED}")]
        entries = filter(None, (self._read(slot) for slot in slots if slot.replace("-", "").isalnum()))
        return [entry for entry in entries if origin is None or entry.started_ns > origin.time_ns]

    def _paths(self, slot: str) -> list[Path]:
        finished = [self._finished / slot] if self._results.name == "results" else []
        return [self._results / f"{slot}{UNFINISHED}", *finished]

    def _read(self, slot: str) -> Entry | None:
        for path in self._paths(slot):
            with suppress(OSError, msgspec.DecodeError):
                return msgspec.json.decode(path.read_bytes(), type=Entry)
        return None
