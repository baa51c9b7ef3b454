"""The derived cases of a corpus: one file for each tier, with one line of JSON for each case.

There are thousands, and a TOML file for each would take seconds to read.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from errmatrix.catalogue.corpus import FORMAT, Entry, bundled_corpus, check_scripts
from errmatrix.common.errors import UsageError
from errmatrix.common.files import read_text, write_atomically
from errmatrix.common.model import CaseInfo, Repro, Tier

# About ten times the bundled file.
MAX_BYTES = 64 * 2**20


class _Line(msgspec.Struct):
    format: int
    case: CaseInfo
    repro: tuple[Repro, ...]


def derived_path(folder: Path, tier: Tier) -> Path:
    return folder / f"{tier}.jsonl"


def read_derived(folder: Path, tier: Tier) -> dict[str, Entry]:
    """Return a tier's entries by case id. The dictionary is cached and shared, so copy it to change it."""
    path = derived_path(folder, tier)
    status = path.stat() if path.is_file() else None
    return _read(path, folder == bundled_corpus(), (status.st_mtime_ns, status.st_size)) if status else {}


def bundled_derived() -> dict[str, Entry]:
    return {**read_derived(bundled_corpus(), "private"), **read_derived(bundled_corpus(), "derived")}


@lru_cache(maxsize=4)
def _read(path: Path, is_bundled: bool, _version: object) -> dict[str, Entry]:
    try:
        lines = msgspec.json.Decoder(_Line).decode_lines(
            path.read_bytes() if is_bundled else read_text(path, MAX_BYTES)
        )
        for repro in () if is_bundled else (repro for line in lines for repro in line.repro):
            check_scripts(repro)
    except (ValueError, SyntaxError, RecursionError) as error:
        raise UsageError(
            f"{path} is not a corpus file: {error}. Delete the file and run `errmatrix generate`."
        ) from error
    if (newest := max((line.format for line in lines), default=FORMAT)) > FORMAT:
        raise UsageError(f"{path} has format {newest}, newer than format {FORMAT}. Upgrade errmatrix.")
    return {line.case.id: Entry(line.case, line.repro) for line in lines}


def drop_repros(folder: Path, tier: Tier, is_dropped: Callable[[str, Repro], bool]) -> None:
    """Remove each repro for which `is_dropped(case_id, repro)` holds, and any case left without repros."""
    kept = (
        Entry(entry.info, tuple(each for each in entry.repros if not is_dropped(case, each)))
        for case, entry in read_derived(folder, tier).items()
    )
    write_derived(folder, tier, (entry for entry in kept if entry.repros))


def write_derived(folder: Path, tier: Tier, entries: Iterable[Entry]) -> None:
    """Write a tier's file. Repro ids are stored, since computing their hashes would dominate reading it."""
    lines = [
        _Line(FORMAT, entry.info, tuple(replace(each, released_id=each.id) for each in entry.repros))
        for entry in sorted(entries, key=lambda each: each.info.id)
    ]
    if lines or derived_path(folder, tier).exists():
        write_atomically(derived_path(folder, tier), msgspec.json.Encoder().encode_lines(lines))
