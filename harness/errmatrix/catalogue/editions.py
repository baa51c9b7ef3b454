"""Editions: frozen copies of bundled data, named by the hash of their text. None is ever changed or removed.

A large baseline names an edition of the corpus in place of holding its scripts, and so outlives the corpus. The
editions of one sort share an archive, in which each costs only what it adds.
"""

import hashlib
import io
import tarfile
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


@cache
def newest_edition(sort: str = CORPUS) -> str:
    return (editions_folder() / f"{sort}.txt").read_text().split()[-1]


def freeze(sort: str, text: bytes) -> str:
    """Store a text as the newest edition of `sort` (`CORPUS` or `LUCK`), and return the edition's name."""
    name, listing, packed = _name_of(text), editions_folder() / f"{sort}.txt", io.BytesIO()
    earlier = [each for each in listing.read_text().split() if each != name]
    with tarfile.open(fileobj=packed, mode="w:xz", preset=9) as archive:
        for each, content in (*((each, thaw(sort, each) or b"") for each in earlier), (name, text)):
            member = tarfile.TarInfo(each)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    write_atomically(editions_folder() / f"{sort}.tar.xz", packed.getvalue())
    write_atomically(listing, "".join(f"{each}\n" for each in (*earlier, name)))
    newest_edition.cache_clear()
    return name


def thaw(sort: str, name: str) -> bytes | None:
    """Return the text that has this hash, or None if this errmatrix lacks it."""
    with tarfile.open(editions_folder() / f"{sort}.tar.xz") as archive:
        file = next((archive.extractfile(each) for each in archive if each.name == name), None)
        text = file.read() if file else b""
    return text if _name_of(text) == name else None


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
