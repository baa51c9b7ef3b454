"""--package: laying a version of a package over an environment, which itself stays as it is."""

import json
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from itertools import product
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from errmatrix.common.errors import EnvironmentFailure, UsageError
from errmatrix.common.progress import Progress
from errmatrix.common.subjects import BUNDLED, canonical_name
from errmatrix.running.environments.builder import BuildOptions
from errmatrix.running.environments.index import versions_on_index
from errmatrix.running.environments.installer import Installer

_SELECTOR = re.compile(r"([A-Za-z0-9][\w.-]*)\s*(?:==(.*))?")
_WAY_OUT = "Write NAME==1.0,2.0 or NAME==1.0..2.0, or give the path of a project or a wheel."
_COMPILE = ("pip", "compile", "wanted.txt", "--no-header", "--no-annotate")


@dataclass(frozen=True)
class Layer:
    """A package to lay over an environment: a `version` from the index (None for the newest) or a local `path`."""

    name: str
    version: str | None = None
    path: Path | None = None

    def __str__(self) -> str:
        return f"{self.name} from {self.path}" if self.path else f"{self.name} {self.version or 'latest'}"

    @property
    def requirement(self) -> str:
        if self.path:
            return f"{self.name} @ {self.path.as_uri()}"
        return f"{self.name}=={self.version}" if self.version else self.name


def select_layers(selectors: Sequence[str]) -> list[tuple[Layer, ...]]:
    """Return every combination of one version of each selected package. No selectors give `[()]`."""
    by_name: dict[str, dict[Layer, None]] = {}
    for selector in selectors:
        for layer in parse_selector(selector):
            by_name.setdefault(layer.name, {})[layer] = None
    return list(product(*by_name.values()))


def parse_selector(typed: str) -> list[Layer]:
    """Parse one --package value into layers. A range expands to every release in it."""
    selector, path = _SELECTOR.fullmatch(typed.strip()), Path(typed.strip()).expanduser()
    # A bare name is a name even beside a folder of that name, as for pip.
    if selector is None or path.name.endswith((".whl", ".tar.gz", ".zip")):
        if typed.strip() and path.exists():
            return [Layer(_name_of(path.absolute()), path=path.absolute())]
        raise UsageError(
            f"--package {typed!r} is neither a package with its versions nor a path that exists. {_WAY_OUT}"
        )
    name = canonical_name(selector[1])
    if selector[2] is None:
        return [Layer(name)]
    parts = re.split(r"[,\s]+", re.sub(r"\s*\.\.\s*", "..", selector[2].strip(" ,")))
    return [layer for part in parts for layer in _layers_for(name, part, typed)]


def _layers_for(name: str, part: str, typed: str) -> list[Layer]:
    if part == "latest":
        return [Layer(name)]
    try:
        ends = [Version(end) for end in part.split("..", 1)]
    except InvalidVersion:
        raise UsageError(f"--package {typed}: {part!r} is not a version. {_WAY_OUT}") from None
    if len(ends) == 1:
        return [Layer(name, str(ends[0]))]
    if ends[0] >= ends[1]:
        raise UsageError(f"--package {typed}: {ends[0]} is not older than {ends[1]}. Use OLD..NEW.")
    known = versions_on_index(name)
    found = [Layer(name, str(version)) for version in known if ends[0] <= version <= ends[1]]
    if not found:
        raise UsageError(f"--package {typed}: {name} has no release there. Its releases are {known[0]} to {known[-1]}.")
    return found


def _name_of(path: Path) -> str:
    if path.suffix == ".whl":  # Use the file name, since the wheel may be for another Python.
        return canonical_name(path.name.partition("-")[0])
    if path.is_dir() and not any((path / file).is_file() for file in ("pyproject.toml", "setup.py")):
        raise UsageError(f"--package {path} has no pyproject.toml and no setup.py. {_WAY_OUT}")
    with tempfile.TemporaryDirectory(prefix="errmatrix-") as name:
        workdir = Path(name)
        (workdir / "wanted.txt").write_text(path.as_uri())
        installer = Installer(workdir, BuildOptions().downloads(workdir))
        return canonical_name(installer.run(path, *_COMPILE, "--no-deps", "--python", sys.executable).split()[0])


@contextmanager
def laid_over(python: Path, layers: Sequence[Layer], options: BuildOptions, progress: Progress) -> Iterator[Path]:
    """Install the layers and the dependencies that `python` lacks. Yield their folder, to go first on its path."""
    what = " and ".join(map(str, layers))
    with tempfile.TemporaryDirectory(prefix="errmatrix-", ignore_cleanup_errors=True) as name:
        workdir = Path(name).resolve()
        with progress.task(f"Installing {what}"):
            installer = Installer(workdir, options.downloads(workdir))
            target = ["--python", str(python)]
            listing = json.loads(installer.run(what, "pip", "list", "--format=json", *target))
            installed = {canonical_name(each["name"]): each["version"] for each in listing}
            for layer in layers:
                installed.pop(layer.name, None)
            held = {name: version for name, version in installed.items() if name in BUNDLED}
            _write_requests(workdir, layers, installed, held)
            # uv takes the pins in its output file as preferences, so what is installed and fits is chosen again.
            flags = ["--output-file=pins.txt", "--override=left-out.txt", "--constraint=held.txt"]
            pins = installer.run(what, *_COMPILE, *flags, *target).splitlines()
            present = {f"{name}=={version}" for name, version in installed.items()}
            (workdir / "missing.txt").write_text("\n".join(pin for pin in pins if pin not in present))
            # uv would reuse its build of a folder whose code has changed since.
            fresh = [f"--refresh-package={layer.name}" for layer in layers if layer.path]
            flags = ["--no-deps", "--requirement=missing.txt", "--target=layer", "--compile-bytecode", *fresh]
            installer.run(what, "pip", "install", *flags, *target)
            _check_held(workdir / "layer", held, what)
        yield workdir / "layer"


def _write_requests(workdir: Path, layers: Sequence[Layer], installed: dict[str, str], held: dict[str, str]) -> None:
    """Write uv's input files. `held` subjects keep their versions, or are left out if the index may lack them."""
    left_out = [name for name, version in held.items() if BUNDLED[name].has_gpu or not re.fullmatch(r"[\d.]+", version)]
    files = {
        "wanted.txt": [layer.requirement for layer in layers],
        "pins.txt": [f"{name}=={version}" for name, version in installed.items()],
        "held.txt": [f"{name}=={version}" for name, version in held.items() if name not in left_out],
        "left-out.txt": [f"{name} ; sys_platform == 'never'" for name in left_out],
    }
    for file, lines in files.items():
        (workdir / file).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def _check_held(folder: Path, held: dict[str, str], what: str) -> None:
    for distribution in metadata.distributions(path=[str(folder)]):
        for requirement in map(Requirement, distribution.requires or ()):
            version = held.get(canonical_name(requirement.name))
            # A source build of 2.17 counts as 2.17.
            if version and not requirement.marker and Version(version).base_version not in requirement.specifier:
                raise EnvironmentFailure(
                    f"Cannot install {what}: {distribution.name} {distribution.version} needs {requirement}, and the "
                    f"environment has {requirement.name} {version}. Choose another version or another environment."
                )
