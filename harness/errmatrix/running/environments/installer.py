"""Running uv, and turning its failures into advice."""

import os
import re
import sys
import threading
from pathlib import Path

from errmatrix.common.errors import EnvironmentFailure
from errmatrix.common.processes import run_tool
from errmatrix.common.progress import Progress
from errmatrix.running.environments.index import settings_from_pip
from errmatrix.running.environments.releases import Release

# These would redirect or rewrite an install that has to match the table exactly.
IGNORED_VARIABLES = (
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "PYTHONPATH",
    "PYTHONHOME",
    "UV_PYTHON",
    "UV_SYSTEM_PYTHON",
    "UV_CONSTRAINT",
    "UV_OVERRIDE",
    "UV_EXCLUDE_NEWER_PACKAGE",
    "UV_TORCH_BACKEND",
)
# What `latest` means. These outrank a user's uv.toml, whose index settings still count.
NEWEST_RELEASES = {"UV_RESOLUTION": "highest", "UV_PRERELEASE": "if-necessary", "UV_EXCLUDE_NEWER": "false"}
ADVICE = {
    r"no space left|disk quota|os error (28|112)": (
        "the disk is full",
        "Free some space with `errmatrix envs prune`, use --discard, or set ERRMATRIX_CACHE_DIR.",
    ),
    r"failed to (fetch|download)|dns error|error sending request|network (was|connectivity)|timed out": (
        "the package index cannot be reached",
        "Check the network and your index settings, or measure an existing interpreter with --python.",
    ),
}
# find_uv_bin uses sysconfig, whose first call is not thread-safe on Python 3.11.
_finding_uv = threading.Lock()


class NotOnIndex(EnvironmentFailure):
    """The package index was reached, but has no version that meets the requirements."""


class Installer:
    """Runs uv with the user's index settings, but outside the user's project, whose pins it would obey."""

    def __init__(self, workdir: Path, downloads: Path) -> None:
        self.workdir = workdir
        self.variables = {name: value for name, value in os.environ.items() if name not in IGNORED_VARIABLES}
        self.variables.update(NEWEST_RELEASES, UV_CACHE_DIR=str(downloads), NO_COLOR="1", UV_NO_PROGRESS="1")
        # uv looks for a project in the parent folders too; this file ends the search.
        (workdir / "uv.toml").touch()
        self.variables.update(settings_from_pip())

    def attempt(self, *arguments: str) -> tuple[int, str, str]:
        try:
            from uv import find_uv_bin

            with _finding_uv:
                program = find_uv_bin()
        except (ImportError, FileNotFoundError) as error:
            raise EnvironmentFailure(
                "Building an environment needs uv. Run `pip install uv`, or use --python."
            ) from error
        return run_tool([program, *arguments], self.workdir, self.variables)

    def run(self, release: object, *arguments: str) -> str:
        """Run uv and return its output. On failure, raise an error with advice that names `release`."""
        status, output, errors = self.attempt(*arguments)
        if status == 0:
            return output
        lines = [line.strip() for line in errors.splitlines() if line.strip()]
        first = next((at for at, line in enumerate(lines) if line.startswith(("error", "×"))), 0)
        detail = re.sub(r"//[^/@\s]+@", "//", " ".join(lines[first:]))[:600]
        for pattern, (cause, way_out) in ADVICE.items():
            if re.search(pattern, " ".join(lines), re.IGNORECASE):
                raise EnvironmentFailure(f"Cannot build {release}: {cause}. {way_out}\nuv said: {detail}")
        failure = NotOnIndex if "No solution found" in errors else EnvironmentFailure
        raise failure(
            f"Cannot build {release}: it does not install on this platform from your index. "
            f"Choose another release, or install it yourself and use --python.\nuv said: {detail}"
        )

    def find_python(self, release: Release, progress: Progress) -> str:
        """Return the release's preferred Python, downloading it if needed, or else another that it supports."""
        preferred, *others = release.pythons
        if found := self._installed_python(preferred):
            return found
        if not release.pins and (found := next(filter(None, map(self._installed_python, others)), None)):
            return found
        if self.variables.get("UV_PYTHON_DOWNLOADS") != "never":
            progress.say(f"Downloading Python {preferred} for {release}")
            self.attempt("python", "install", "--no-bin", preferred)
        if found := next(filter(None, map(self._installed_python, release.pythons)), None):
            return found
        raise EnvironmentFailure(
            f"Cannot build {release}: it needs Python {' or '.join(release.pythons)}, which is not installed "
            f"and could not be downloaded. Put python{preferred} on PATH or install it with pyenv."
        )

    def _installed_python(self, version: str) -> str | None:
        if version == f"{sys.version_info.major}.{sys.version_info.minor}":
            return sys.executable
        # pyenv's shims hide every version but the selected one from uv.
        pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
        if installed := sorted(pyenv.glob(f"versions/{version}.*[0-9]/bin/python")):
            return str(installed[-1])
        status, output, _ = self.attempt("python", "find", "--system", "--no-project", version)
        return output.strip() if status == 0 else None
