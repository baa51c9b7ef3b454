"""Reading files as people save them, and writing files so that none is ever half written."""

import codecs
import errno
import os
import re
import secrets
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from errmatrix.errors import EnvironmentFailure, ErrmatrixError, UsageError, did_you_mean

# Configuration, known changes and corpus files are a few kilobytes; anything near this is another file.
MAX_TOML_BYTES = 8 * 2**20


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` with `content`, or leave it as it was."""
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with scratch.open("wb") as file:
                file.write(content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                scratch.chmod(target.stat().st_mode)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise write_failure(path, error) from error


def make_folder(path: Path) -> None:
    """Create an output folder early, so that a wrong path fails before the long work."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise write_failure(path, error) from error


def write_failure(path: Path, error: OSError) -> ErrmatrixError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return EnvironmentFailure(
            f"Cannot write {path}: the disk is full ({error.strerror}). "
            "Free some space; `errmatrix envs prune` removes cached environments."
        )
    return UsageError(f"Cannot write {path}: {error.strerror}. Choose a path that you can write to.")


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = b"" if os.fstat(file.fileno()).st_size > limit else file.read(limit + 1)
            if max(len(data), os.fstat(file.fileno()).st_size) > limit:
                raise UsageError(f"{path} is over the size limit of {limit // 2**20} MB. Check the path.")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return data


def detect_encoding(head: bytes) -> str:
    """UTF-8, unless a byte order mark or the NULs of PowerShell's UTF-16 say otherwise."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = head[0:400:2], head[1:400:2]
    for encoding, high, low in (("utf-16-le", odd, even), ("utf-16-be", even, odd)):
        if high.count(0) > len(high) * 0.6 and low.count(0) <= len(low) * 0.1:
            return encoding
    return "utf-8-sig"


def read_text(path: Path, limit: int = MAX_TOML_BYTES) -> str:
    """The text of a file, without a byte order mark and with its own line endings."""
    data = read_bytes(path, limit)
    try:
        return data.decode(detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error


def tidy_toml(text: str) -> str:
    """With Unix newlines, and without the no-break spaces that a paste from a page leaves around a key."""
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return re.sub(r"(?m)^[ \t\xa0]*(?:[\w-]+[ \t\xa0]*=[ \t\xa0]*)?", lambda key: key[0].replace("\xa0", " "), text)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(tidy_toml(read_text(path)))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}. Mend it there.") from error


def reject_unknown_keys(table: Mapping[str, Any], known: Collection[str], where: str) -> None:
    for key in table:
        if key not in known:
            raise UsageError(f"{where}: unknown key {key!r}.{did_you_mean(key, known)}")
