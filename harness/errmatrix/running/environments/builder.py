"""Building one release's environment under a lock. It enters the cache only when complete and verified."""

import json
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
from packaging.version import Version

from errmatrix.common.errors import EnvironmentFailure
from errmatrix.common.files import make_folder, write_atomically, write_failure
from errmatrix.common.processes import run_tool
from errmatrix.common.progress import SILENT, Progress
from errmatrix.common.subjects import BUNDLED
from errmatrix.running.environments import cache
from errmatrix.running.environments.installer import Installer, NotOnIndex
from errmatrix.running.environments.releases import Release, unknown_release

# One flag each: uv reads a comma list only from 0.9.19.
BINARY_ONLY = [f"--only-binary={name}" for name in BUNDLED]
# One build at a time: uv already fills the network and the cores, and the disk check stays true.
_building = threading.Lock()


@dataclass(frozen=True)
class BuildOptions:
    torch_backend: str | None = None
    discard: bool = False

    @property
    def backend(self) -> str | None:
        return self.torch_backend or os.environ.get("UV_TORCH_BACKEND") or None

    def downloads(self, workdir: Path) -> Path:
        """Where uv keeps what it fetches."""
        shared = Path(os.environ.get("UV_CACHE_DIR") or cache.downloads_folder()).absolute()
        return workdir / "downloads" if self.discard else shared


def gigabytes_needed(release: Release, backend: str | None) -> float:
    """Return an upper estimate of a release's disk use. torch's default Linux wheels bring the CUDA libraries."""
    if not BUNDLED[release.library].has_gpu:
        return 0.1
    if backend == "cpu" or sys.platform != "linux":
        return 1.5
    return 3.0 if release.pins and Version(release.version) < Version("1.13") else 7.5


def is_cached(release: Release, options: BuildOptions) -> bool:
    return cache.is_ready(cache.folder_for(release, options.backend))


@contextmanager
def provide(release: Release, options: BuildOptions, progress: Progress = SILENT) -> Iterator[Path]:
    """Yield the release's interpreter. With `discard`, what had to be built is removed afterwards."""
    if not release.pins:
        release = _resolve_unlisted(release, options, progress)
    folder = cache.folder_for(release, options.backend)
    partial = folder.with_name(folder.name + cache.PARTIAL)
    if not cache.is_ready(folder):
        with cache.locked(folder, progress):
            try:
                if not cache.is_ready(folder):
                    with _building:
                        _build(release, partial, options, progress)
                    if options.discard:
                        yield cache.interpreter_in(partial)
                        return
                    cache.remove(folder)
                    partial.rename(folder)
                    write_atomically(folder / cache.MARKER, msgspec.json.encode(release))
            finally:
                cache.remove(partial)
    yield cache.interpreter_in(folder)


def _resolve_unlisted(release: Release, options: BuildOptions, progress: Progress) -> Release:
    """Ask the index for a release that is newer than the table."""
    requirement: str = release.library
    if release.version != "latest":
        requirement += f"=={release.version}" + (".*" if release.version.count(".") < 2 else "")
    progress.say(f"Asking the package index for {release}")
    with tempfile.TemporaryDirectory(prefix="errmatrix-") as name:
        workdir = Path(name)
        installer = Installer(workdir, workdir / "downloads")
        python = installer.find_python(release, progress)

        def compile_pins(*requirements: str) -> dict[str, str]:
            (workdir / "wanted.txt").write_text("\n".join(requirements))
            flags = ["--python", python, "--no-header", "--no-annotate", *_install_flags(release, options)]
            lines = installer.run(release, "pip", "compile", "wanted.txt", *flags).split()
            return {name: pin.split("+")[0] for name, _, pin in (line.partition("==") for line in lines)}

        try:
            # Alone first: asked together, a companion that lags behind would hold the library back.
            version = compile_pins(requirement)[release.library]
        except NotOnIndex:
            if release.version == "latest":
                raise
            raise unknown_release(release.library, release.version) from None
        pins = compile_pins(
            f"{release.library}=={version}", *(f"{n}>=0.5" for n in BUNDLED[release.library].companions)
        )
        found = run_tool(
            [python, "-c", "import sys; print('%d.%d' % sys.version_info[:2])"], workdir, installer.variables
        )
    return Release(release.library, version, None, (found[1].strip(),), pins)


def _install_flags(release: Release, options: BuildOptions) -> list[str]:
    backend = options.backend if BUNDLED[release.library].has_gpu else None
    return [*BINARY_ONLY, *(["--torch-backend", backend] if backend else [])]


def _build(release: Release, folder: Path, options: BuildOptions, progress: Progress) -> None:
    cache.remove(folder)
    make_folder(folder)
    _check_disk(release, folder, options, progress)
    workdir = folder / "build"
    try:
        workdir.mkdir()
        installer = Installer(workdir, options.downloads(workdir))
        (workdir / "pins.txt").write_text("".join(f"{name}=={pin}\n" for name, pin in release.pins_here.items()))
    except OSError as error:
        raise write_failure(folder, error) from error
    packages = [release.library, *BUNDLED[release.library].companions]
    with progress.task(f"Building {release}"):
        python = installer.find_python(release, progress)
        installer.run(release, "venv", "--python", python, "--relocatable", "--allow-existing", str(folder))
        target = ["--python", str(cache.interpreter_in(folder)), "--constraint", "pins.txt"]
        # Without bytecode, every import of torch costs 16 seconds or more.
        flags = ["--compile-bytecode", *_install_flags(release, options)]
        # torch 2.1 imports pkg_resources without declaring setuptools.
        undeclared = release.pins.keys() & {"setuptools"}
        installer.run(release, "pip", "install", *target, *flags, *packages, *undeclared)
        _verify(release, folder, packages, installer)
    shutil.rmtree(workdir, ignore_errors=True)


def _check_disk(release: Release, folder: Path, options: BuildOptions, progress: Progress) -> None:
    needed, free = gigabytes_needed(release, options.backend), shutil.disk_usage(folder).free / 1e9
    if free < needed:
        raise EnvironmentFailure(
            f"Cannot build {release}: it needs up to {needed:g} GB, and the disk of {cache.cache_root()} has "
            f"{free:.1f} GB free. Run `errmatrix envs prune`, use --discard or --torch-backend cpu, "
            "or set ERRMATRIX_CACHE_DIR to a larger disk."
        )
    time = "one to three minutes" if BUNDLED[release.library].has_gpu else "a few seconds"
    progress.say(f"{release} is not cached: building it takes up to {needed:g} GB ({free:.0f} GB free) and {time}")


def _verify(release: Release, folder: Path, packages: list[str], installer: Installer) -> None:
    modules = {package: BUNDLED[package].entry for package in packages}
    code = f"import json; print(json.dumps({{p: __import__(m).__version__ for p, m in {modules}.items()}}))"
    command = [str(cache.interpreter_in(folder)), "-c", code]
    status, output, errors = run_tool(command, installer.workdir, installer.variables)
    if status:
        reason = (errors.strip().splitlines() or [f"exit status {status}"])[-1]
        raise EnvironmentFailure(f"{release} installed but does not import: {reason}. Choose another release.")
    for package, version in json.loads(output.splitlines()[-1]).items():
        if Version(version).release != Version(release.pins_here[package]).release:
            raise EnvironmentFailure(
                f"Building {release} gave {package} {version} instead of {release.pins_here[package]}. "
                "Remove the override from your uv settings."
            )
