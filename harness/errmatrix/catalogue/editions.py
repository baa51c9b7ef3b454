"""Frozen copies of the bundled corpus, each named by the hash of its text.

A large baseline names an edition in place of holding its scripts. No edition ever changes or leaves the package, so the
baseline outlives any change to the corpus.
"""

import hashlib
import lzma
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from errmatrix.catalogue.corpus import Entry, builtin_folder
from errmatrix.common.files import write_atomically

NEWEST = "newest.txt"


def editions_folder() -> Path:
    return builtin_folder() / "editions"


def newest_edition() -> str:
    return (editions_folder() / NEWEST).read_text().strip()


@cache
def read_edition(name: str) -> dict[str, Entry] | None:
    """Its cases by id, or None if this errmatrix has no edition with that hash."""
    path = editions_folder() / f"{name}.jsonl.xz"
    text = lzma.decompress(path.read_bytes()) if name.isalnum() and path.is_file() else None
    if text is None or _name_of(text) != name:
        return None
    return {entry.info.id: entry for entry in msgspec.json.Decoder(Entry).decode_lines(text)}


def add_edition(entries: Iterable[Entry]) -> str:
    """Freeze these cases, make them the newest edition, and return its name."""
    with_ids = (
        Entry(
            entry.info,
            tuple(replace(each, released_id=each.id, draws="{}", grading_draws=None) for each in entry.repros),
        )
        for entry in entries
    )
    text = msgspec.json.Encoder().encode_lines(with_ids)
    write_atomically(editions_folder() / f"{_name_of(text)}.jsonl.xz", lzma.compress(text, preset=9))
    write_atomically(editions_folder() / NEWEST, f"{_name_of(text)}\n")
    return _name_of(text)


def _name_of(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()[:16]
