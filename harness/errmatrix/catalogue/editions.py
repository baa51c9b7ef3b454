"""Editions: frozen copies of bundled data, named by the hash of their text. None is ever changed or removed.

A large baseline names an edition of the corpus in place of holding its scripts, and so outlives the corpus. The file
of a later edition begins with a line `@NAME`, and has a number in place of each line that it shares with that edition.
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

CORPUS, LUCK = "corpus", "luck"


def editions_folder() -> Path:
    return builtin_folder() / "editions"


def newest_edition(sort: str = CORPUS) -> str:
    return (editions_folder() / f"{sort}.txt").read_text().split()[-1]


def freeze(sort: str, text: bytes) -> str:
    """Store a text as the newest edition of `sort` (`CORPUS` or `LUCK`), and return the edition's name."""
    name, listing = _name_of(text), editions_folder() / f"{sort}.txt"
    earlier = listing.read_text().split() if listing.exists() else []
    if name not in earlier:
        stored = _as_difference(text, sort, earlier[-1]) if earlier and sort == CORPUS else text
        write_atomically(editions_folder() / f"{sort}-{name}.xz", lzma.compress(stored, preset=9))
    write_atomically(listing, "".join(f"{each}\n" for each in (*(each for each in earlier if each != name), name)))
    return name


def thaw(sort: str, name: str) -> bytes | None:
    """Return the text that has this hash, or None if this errmatrix lacks it."""
    path = editions_folder() / f"{sort}-{name}.xz"
    text = lzma.decompress(path.read_bytes()) if name.isalnum() and path.is_file() else b""
    if text.startswith(b"@"):
        base, *lines = text[1:].split(b"\n")
        shared = (thaw(sort, base.decode()) or b"").split(b"\n")
        text = b"\n".join(shared[int(each)] if each.isdigit() and int(each) < len(shared) else each for each in lines)
    return text if _name_of(text) == name else None


def _as_difference(text: bytes, sort: str, base: str) -> bytes:
    numbers = {line: b"%d" % number for number, line in enumerate((thaw(sort, base) or b"").split(b"\n"))}
    return b"\n".join([f"@{base}".encode(), *(numbers.get(line, line) for line in text.split(b"\n"))])


@cache
def read_edition(name: str) -> dict[str, Entry] | None:
    """Return an edition's cases by id, or None if this errmatrix lacks it."""
    text = thaw(CORPUS, name)
    return None if text is None else {each.info.id: each for each in msgspec.json.Decoder(Entry).decode_lines(text)}


def add_edition(entries: Iterable[Entry]) -> str:
    """Freeze these cases, without their draws, as the newest edition of the corpus. Returns its name."""
    plain = (
        Entry(
            entry.info,
            tuple(replace(each, released_id=each.id, draws="{}", grading_draws=None) for each in entry.repros),
        )
        for entry in entries
    )
    return freeze(CORPUS, msgspec.json.Encoder().encode_lines(plain))


def _name_of(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()[:16]
