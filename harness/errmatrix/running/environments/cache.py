"""Where built environments live, and how they are listed and removed."""

import hashlib
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from platformdirs import user_cache_path

from errmatrix.common.files import make_folder
from errmatrix.common.processes import stop_if_interrupted
from errmatrix.common.progress import Progress
from errmatrix.common.subjects import BUNDLED
from errmatrix.running.environments.releases import Release

if TYPE_CHECKING:
    from filelock import BaseFileLock

# It holds the `Release`, and is written last: a folder without it is no environment.
MARKER = "errmatrix.json"
PARTIAL = ".partial"


class CachedEnvironment(msgspec.Struct):
    name: str
    library: str
    version: str
    python: str
    bytes: int


def cache_root() -> Path:
    return Path(os.environ.get("ERRMATRIX_CACHE_DIR") or user_cache_path("errmatrix")).absolute()


def downloads_folder() -> Path:
    return cache_root() / "downloads"


def digests_folder() -> Path:
    return cache_root() / "digests"


def folder_for(release: Release, backend: str | None) -> Path:
    """Return a release's cache folder. Its name hashes the pins, so changed pins never reuse an older build."""
    digest = hashlib.sha256(msgspec.json.encode(release.pins_here, order="sorted")).hexdigest()[:8]
    flavour = f"-{backend}" if backend and BUNDLED[release.library].has_gpu else ""
    return cache_root() / "envs" / f"{release.library}-{release.version}{flavour}-{digest}"


def interpreter_in(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def is_ready(folder: Path) -> bool:
    return (folder / MARKER).is_file() and interpreter_in(folder).exists()


def _lock_for(folder: Path) -> "BaseFileLock":
    from filelock import FileLock  # Slow to import, and a cached environment needs no lock.

    make_folder(cache_root() / "locks")
    return FileLock(cache_root() / "locks" / f"{folder.name.removesuffix(PARTIAL)}.lock")


@contextmanager
def locked(folder: Path, progress: Progress) -> Iterator[None]:
    lock = _lock_for(folder)
    told = False
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.5)
        except TimeoutError:
            stop_if_interrupted()
            if not told:
                progress.say(f"Waiting for another errmatrix that is building {folder.name}")
            told = True
    try:
        yield
    finally:
        lock.release()


def _folders() -> list[Path]:
    return sorted(folder for folder in (cache_root() / "envs").glob("*-*") if folder.is_dir())


def _release_in(folder: Path) -> Release | None:
    """Return the release that a folder's marker records, or None for an unfinished or broken build."""
    try:
        return msgspec.json.decode((folder / MARKER).read_bytes(), type=Release) if is_ready(folder) else None
    except (OSError, msgspec.DecodeError):
        return None


def cached_environments() -> list[CachedEnvironment]:
    return [
        CachedEnvironment(folder.name, release.library, release.version, str(interpreter_in(folder)), _size(folder))
        for folder in _folders()
        if (release := _release_in(folder))
    ]


def _size(folder: Path) -> int:
    return sum(os.lstat(os.path.join(root, name)).st_size for root, _, names in os.walk(folder) for name in names)


def remove(folder: Path) -> None:
    (folder / MARKER).unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)


def prune(releases: list[Release] | None, progress: Progress) -> list[str]:
    """Remove the environments of `releases` (all for None), broken builds and the download cache."""
    chosen = {(each.library, each.version) for each in releases or ()}
    removed, building = [], False
    for folder in _folders():
        try:
            with _lock_for(folder).acquire(timeout=0):
                built = _release_in(folder)
                if releases is None or built is None or (built.library, built.version) in chosen:
                    remove(folder)
                    removed.append(folder.name)
        except TimeoutError:
            progress.warn(f"Kept {folder.name} and the download cache: another errmatrix is building it.")
            building = True
    if not building:
        shutil.rmtree(downloads_folder(), ignore_errors=True)
    shutil.rmtree(digests_folder(), ignore_errors=True)
    return removed
