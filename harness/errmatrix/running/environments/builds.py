"""Telling two builds of one version apart, by a digest of their code."""

import hashlib
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from errmatrix.common.errors import ErrmatrixError
from errmatrix.common.files import write_atomically
from errmatrix.running.environments.cache import digests_folder

_CODE = re.compile(r"\.(?:py|pyd|dll|dylib|so(?:\.[\d.]+)?)$")
# Bytecode follows its source, and torch's 9,000 headers run nothing.
PASSED_OVER = ("__pycache__", "include")
CHUNK = 1 << 20
WORTH_REMEMBERING = 100 << 20


def build_of(homes: Sequence[Path]) -> str:
    """Return a digest of the Python files and native libraries in `homes`, whatever their path or install time.

    Reading torch takes a second or two, so a large package's digest is kept until a file's size or times change.
    """
    files = [file for home in homes for file in _code_files(str(home), home.name)]
    if sum(stat.st_size for _, _, stat in files) < WORTH_REMEMBERING:
        return _digest(files)
    listing = repr([(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path, _, stat in files])
    remembered = digests_folder() / _hashed(listing, 24)
    with suppress(OSError):
        return remembered.read_text()
    digest = _digest(files)
    with suppress(ErrmatrixError):  # A cache that cannot be written costs only time.
        write_atomically(remembered, digest)
    return digest


def _digest(files: Sequence[tuple[str, str, os.stat_result]]) -> str:
    return _hashed(repr([(name, stat.st_size, _checksum(path)) for path, name, stat in files]))


def _hashed(text: str, length: int = 12) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def _code_files(path: str, name: str) -> Iterator[tuple[str, str, os.stat_result]]:
    """Yield the path, the name within the package and the `stat` of each Python file and native library."""
    with suppress(OSError):
        if _CODE.search(name) and os.path.isfile(path):
            yield path, name, os.stat(path)
            return
        for entry in sorted(os.scandir(path), key=lambda each: each.name):
            if entry.is_dir():
                if entry.name not in PASSED_OVER:
                    yield from _code_files(entry.path, f"{name}/{entry.name}")
            elif _CODE.search(entry.name) and entry.is_file():
                yield entry.path, f"{name}/{entry.name}", entry.stat()


def _checksum(path: str) -> int:
    checksum = 0
    with suppress(OSError), open(path, "rb") as file:
        while chunk := file.read(CHUNK):
            checksum = zlib.crc32(chunk, checksum)
    return checksum


def system_libraries(loaded: Iterable[str], own_folders: Iterable[str]) -> dict[str, str]:
    """Return a digest of the name and size of each library loaded from outside the environment, such as libjpeg.

    A GPU's driver is left out, since it is recorded by its version and may change under a resumed recording.
    """
    folders = [os.path.realpath(each) for each in own_folders if each not in ("/", "/usr")]
    paths = (Path(each) for each in loaded if not any(Path(each).is_relative_to(folder) for folder in folders))
    return {
        f"{path.name.partition('.')[0]}.so": _hashed(f"{path.name} {path.stat().st_size}")
        for path in paths
        if path.is_file() and not path.name.startswith(("libcuda.", "libnvidia")) and "-packages" not in str(path)
    }
