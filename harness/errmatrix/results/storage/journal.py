"""What the latest recordings into an output folder set out to do, so that no earlier file can pass in their place.

It lies in `.errmatrix`, beside the `results` folder. The results files themselves are never touched.
"""

import hashlib
import time
from pathlib import Path

import msgspec

from errmatrix.common.files import write_atomically
from errmatrix.common.model import Results, Shard

# A recording that has not got as far as knowing its environments could have meant any file.
ANY_FILE = "any"
# Files of errmatrix 0.1 do not say which slot they are in.
FILES_WITHOUT_ORIGIN = "without-origin"


class Entry(msgspec.Struct, frozen=True):
    """`wrote` is the name of the environment, once its file is whole."""

    started_ns: int
    wrote: str | None = None


def slot_for(*parts: object) -> str:
    """A digest, since the parts hold paths of this machine and results files get committed."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def slot_of_check(shard: Shard | None, *choices: object) -> str:
    """The slot of a `check --out`, by its shard and by all that chose its builds."""
    return f"{_checks_of(shard)}{slot_for(*choices)}"


def _checks_of(shard: Shard | None) -> str:
    return f"check-{shard.number}-of-{shard.count}-" if shard else "check-whole-"


class Journal:
    def __init__(self, out: Path) -> None:
        self._out, self._folder = out, out / ".errmatrix"

    def begin(self, slot: str) -> None:
        if (self._out / "results").is_dir():  # Otherwise there is no earlier file.
            self._write(slot, Entry(time.time_ns()))

    def finish(self, slot: str, name: str) -> None:
        if entry := self._read(slot):
            self._write(slot, Entry(entry.started_ns, name))

    def forget(self, slot: str) -> None:
        if self._folder.is_dir():
            (self._folder / slot).unlink(missing_ok=True)

    def later_entries(self, results: Results) -> list[Entry]:
        """The recordings that began after this file was written, and were to take its place."""
        origin = results.origin
        slots = [ANY_FILE, slot_for(results.environment.name), origin.slot if origin else FILES_WITHOUT_ORIGIN]
        slots += [path.name for path in self._folder.glob(f"{_checks_of(results.shard)}*")]
        entries = filter(None, (self._read(slot) for slot in slots if slot.replace("-", "").isalnum()))
        return [entry for entry in entries if origin is None or entry.started_ns > origin.time_ns]

    def _read(self, slot: str) -> Entry | None:
        try:
            return msgspec.json.decode((self._folder / slot).read_bytes(), type=Entry)
        except (OSError, msgspec.DecodeError):
            return None

    def _write(self, slot: str, entry: Entry) -> None:
        if not self._folder.is_dir():
            write_atomically(self._folder / ".gitignore", "*\n")
        write_atomically(self._folder / slot, msgspec.json.encode(entry))
