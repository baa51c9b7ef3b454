"""What --torch, --pillow, --python and --package select."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from errmatrix.common.errors import UsageError
from errmatrix.common.progress import SILENT, Progress
from errmatrix.common.subjects import BUNDLED
from errmatrix.common.text import counted
from errmatrix.running.environments import cache
from errmatrix.running.environments.builder import BuildOptions, gigabytes_needed, is_cached, provide
from errmatrix.running.environments.layers import Layer, laid_over, select_layers
from errmatrix.running.environments.releases import Release, select_releases

OLDEST_PYTHON = (3, 8)
PROBE_SECONDS = 60


@dataclass(frozen=True)
class Interpreter:
    """A Python that is ready to run. `managed` means that errmatrix built it; `layers` lie in `layer_folder`."""

    python: Path
    managed: bool = False
    layers: tuple[str, ...] = ()
    layer_folder: Path | None = None


@dataclass(frozen=True)
class Target:
    """A release to build or an interpreter that exists, and the packages to lay over it."""

    source: Release | Path
    layers: tuple[Layer, ...] = ()

    def __str__(self) -> str:
        return " over ".join(map(str, [*self.layers, self.source]))

    @property
    def is_release(self) -> bool:
        """Whether this is a release with no layer from a local path, so that versions identify its code."""
        return isinstance(self.source, Release) and not any(layer.path for layer in self.layers)

    @property
    def may_have_gpu(self) -> bool:
        return isinstance(self.source, Path) or bool(self.layers) or BUNDLED[self.source.library].has_gpu

    @contextmanager
    def provide(self, options: BuildOptions, progress: Progress = SILENT) -> Iterator[Interpreter]:
        with ExitStack() as stack:
            source = self.source
            python = source if isinstance(source, Path) else stack.enter_context(provide(source, options, progress))
            folder = stack.enter_context(laid_over(python, self.layers, options, progress)) if self.layers else None
            yield Interpreter(python, isinstance(source, Release), tuple(layer.name for layer in self.layers), folder)


def select_targets(
    torch: Sequence[str], pillow: Sequence[str], pythons: Sequence[str], packages: Sequence[str]
) -> list[Target]:
    """Return each selected release and interpreter (by default the current one) with each set of layers."""
    releases = select_releases("torch", list(torch)) + select_releases("pillow", list(pillow))
    interpreters = dict.fromkeys(map(find_interpreter, pythons))
    sources: list[Release | Path] = [*releases, *interpreters]
    choices = select_layers(packages)
    return [Target(source, layers) for source in sources or [Path(sys.executable)] for layers in choices]


def find_interpreter(typed: str) -> Path:
    """Find the Python that a path, an environment's folder or a command names. Symlinks stay, to keep the venv."""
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
    releases = {str(each.source): each.source for each in targets if isinstance(each.source, Release)}.values()
    sizes = [gigabytes_needed(release, options.backend) for release in releases if not is_cached(release, options)]
    if len(sizes) < 2:
        return
    if options.discard:
        cost = f"up to {max(sizes):.1f} GB each, discarded after use"
    else:
        cost = f"up to {sum(sizes):.1f} GB in {cache.cache_root()} (--discard removes each after use)"
    progress.say(f"{counted(len(sizes), 'environment')} to build: {cost}")
