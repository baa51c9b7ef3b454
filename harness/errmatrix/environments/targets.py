"""What --torch, --pillow and --python select, and starting a worker in each."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from errmatrix.environments import cache
from errmatrix.environments.builder import BuildOptions, gigabytes_needed, is_cached, provide
from errmatrix.environments.releases import Release, select_releases
from errmatrix.errors import EnvironmentFailure, UsageError
from errmatrix.execution.client import Worker
from errmatrix.execution.settings import WorkerSettings
from errmatrix.progress import SILENT, Progress
from errmatrix.text import counted

OLDEST_PYTHON = (3, 8)
PROBE_SECONDS = 60


@dataclass(frozen=True)
class Target:
    """A release to build, or an interpreter that exists."""

    source: Release | Path

    def __str__(self) -> str:
        return str(self.source)

    @contextmanager
    def interpreter(self, options: BuildOptions, progress: Progress = SILENT) -> Iterator[Path]:
        if isinstance(self.source, Path):
            yield self.source
        else:
            with provide(self.source, options, progress) as python:
                yield python

    @contextmanager
    def worker(self, python: Path, settings: WorkerSettings, *, needs_library: bool = True) -> Iterator[Worker]:
        with Worker(python, settings, managed=isinstance(self.source, Release), label=str(self)) as worker:
            if needs_library and not worker.environment.installed & {"torch", "pillow"}:
                raise EnvironmentFailure(
                    f"{python} has neither torch nor Pillow. Install them there, name another interpreter "
                    "with --python, or have one built with --torch or --pillow."
                )
            yield worker

    def devices_among(self, devices: Sequence[str]) -> list[str]:
        """Pillow alone has no GPU side, so beside `cpu` a GPU is not asked of it."""
        is_pillow = isinstance(self.source, Release) and self.source.library == "pillow"
        return ["cpu"] if is_pillow and "cpu" in devices else list(devices)


def select_targets(torch: Sequence[str] = (), pillow: Sequence[str] = (), pythons: Sequence[str] = ()) -> list[Target]:
    """The selectors add up. With none, the target is the current interpreter."""
    releases = select_releases("torch", list(torch)) + select_releases("pillow", list(pillow))
    interpreters = dict.fromkeys(map(find_interpreter, pythons))
    sources: list[Release | Path] = [*releases, *interpreters]
    return [Target(source) for source in sources or [Path(sys.executable)]]


def find_interpreter(typed: str) -> Path:
    """A path, a venv or conda folder, or a name on PATH. A symlink is never resolved: that leaves the venv."""
    path = Path(typed).expanduser()
    if typed and path.is_dir():
        inside = [cache.interpreter_in(path), path / "python.exe"]
        path = next((python for python in inside if python.exists()), path)
    elif not path.exists() and (on_path := shutil.which(typed)):
        path = Path(on_path)
    path = Path(os.path.abspath(path))
    way_out = "Give the path of a python executable, such as .venv/bin/python."
    if not path.exists():
        raise UsageError(f"--python {typed} does not exist. {way_out}")
    probe = [str(path), "-S", "-c", "import sys; print('python %d %d' % sys.version_info[:2])"]
    try:
        answer = subprocess.run(probe, stdin=subprocess.DEVNULL, capture_output=True, timeout=PROBE_SECONDS).stdout
    except (OSError, subprocess.TimeoutExpired):
        answer = b""
    version = re.search(rb"^python (\d+) (\d+)\s*$", answer, re.MULTILINE)
    if not version:
        raise UsageError(f"--python {typed} is not a Python interpreter. {way_out}")
    if (int(version[1]), int(version[2])) < OLDEST_PYTHON:
        raise UsageError(f"--python {typed} is Python {int(version[1])}.{int(version[2])}. Use Python 3.8 or later.")
    return path


def announce_cost(targets: Sequence[Target], options: BuildOptions, progress: Progress) -> None:
    releases = [target.source for target in targets if isinstance(target.source, Release)]
    sizes = [gigabytes_needed(release, options.backend) for release in releases if not is_cached(release, options)]
    if len(sizes) < 2:
        return
    if options.discard:
        cost = f"up to {max(sizes):.1f} GB each, discarded after use"
    else:
        cost = f"up to {sum(sizes):.1f} GB in {cache.cache_root()} (--discard removes each after use)"
    progress.say(f"{counted(len(sizes), 'environment')} to build: {cost}")
