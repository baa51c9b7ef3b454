"""Reading files in any Unicode encoding, and writing files atomically."""

import errno
import gzip
import hashlib
import os
import re
import secrets
import tempfile
import tomllib
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from errmatrix.common.errors import EnvironmentFailure, ErrmatrixError, UsageError, did_you_mean

# Configuration, known changes and corpus files are a few kilobytes; anything near this is another file.
MAX_TOML_BYTES = 8 * 2**20
# The encodings that editors and PowerShell write. Guessing a legacy code page could silently change a script.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# Clusters limit the size of what a job may send back.
MAX_TRAVELLING_BYTES = 8 * 2**20


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` with `content`, or leave it as it was. A path that ends in `.gz` is gzipped."""
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    data = gzip.compress(data, 6, mtime=0) if path.suffix == ".gz" else data
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with scratch.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                scratch.chmod(target.stat().st_mode)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise write_failure(path, error) from error


def write_for_travel(path: Path, text: str) -> None:
    """Write `text` to `path`, or to `path.gz` if it is too large to copy off a cluster. Delete the other file."""
    plain = path.with_name(path.name.removesuffix(".gz"))
    zipped = path.with_name(f"{plain.name}.gz")
    written, other = (zipped, plain) if len(text.encode(errors="replace")) >= MAX_TRAVELLING_BYTES else (plain, zipped)
    write_atomically(written, text)
    other.unlink(missing_ok=True)


def as_stored(path: Path) -> Path:
    """Return whichever of the plain and the gzipped form of `path` exists, or `path` if neither does."""
    names = (path.name, f"{path.name}.gz", path.name.removesuffix(".gz"))
    return next((each for name in names if os.path.exists(each := path.parent / name)), path)


@contextmanager
def exclusively(path: Path) -> Iterator[None]:
    """Keep other errmatrix processes off `path` while it is read, changed and written back."""
    from filelock import FileLock

    # In the temporary folder, since a lock file outlives its lock and the user's folder may be a repository.
    name = hashlib.sha256(os.fsencode(f"{os.path.expanduser('~')} {os.path.realpath(path)}")).hexdigest()[:16]
    with FileLock(Path(tempfile.gettempdir(), f"errmatrix-{name}.lock")):
        yield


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
    """The content of a file, unpacked if its name ends in `.gz`."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            data: bytes = b"" if os.fstat(file.fileno()).st_size > limit else file.read(limit + 1)
            if max(len(data), os.fstat(file.fileno()).st_size) > limit:
                raise UsageError(f"{path} is over the size limit of {limit // 2**20} MB. Check the path.")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UsageError(f"{path} is not a whole gzip file: {error}. Copy it again.") from error
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return data


def encoding_of(data: bytes) -> str:
    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=ENCODINGS, preemptive_behaviour=False).best()
    return best.encoding if best else "utf_8"


def read_text(path: Path, limit: int = MAX_TOML_BYTES) -> str:
    """The text of a file, without a byte order mark and with its own line endings."""
    data = read_bytes(path, limit)
    try:
        return data.decode(encoding_of(data)).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error


def tidy_toml(text: str) -> str:
    """Return TOML text with Unix newlines, and plain spaces for the no-break ones that pasting leaves around a key."""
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


def check_script(path: Path) -> Path:
    if not path.is_file() or not os.access(path, os.R_OK):
        problem = "is a folder" if path.is_dir() else "cannot be read" if path.exists() else "does not exist"
        raise UsageError(f"The script {path} {problem}. Give the path of a Python file.")
    return path
