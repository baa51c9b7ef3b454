"""Where in a library's source a repro is refused."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from errmatrix.common.files import write_atomically
from errmatrix.common.messages import signature
from errmatrix.common.model import Environment, Outcome, Row
from errmatrix.common.subjects import BUNDLED_MODULES, other_modules
from errmatrix.results.storage.published import published_record

if TYPE_CHECKING:
    from errmatrix.running.execution.client import Worker
    from errmatrix.running.execution.fleet import Fleet

PUBLISHED = Path(__file__).with_name("places.json")
_NATIVE = re.compile(r"Exception raised from (.*?) at \S*?\b((?:aten|c10|torch|torchvision|third_party)/\S*):(\d+)")
# torchvision's own checks begin with their function, file and line.
_STATED = re.compile(r"(\S+), \S*?\b(torchvision/csrc/\S+):(\d+), ")
_SOURCES = {
    "torch": "https://github.com/pytorch/pytorch/blob/v{}/",
    "torchvision": "https://github.com/pytorch/vision/blob/v{}/",
    "pillow": "https://github.com/python-pillow/Pillow/blob/{}/src/",
    "numpy": "https://github.com/numpy/numpy/blob/v{}/",
}
# An installed header's path, and its path in the repository.
_HEADERS = {"torch/include/ATen/": "aten/src/ATen/", "torch/include/": ""}


class SourceLine(msgspec.Struct, frozen=True, array_like=True):
    """A line in one `version` of a library. `file` is relative to torch's repository, or starts at the package."""

    library: str
    version: str
    file: str
    line: int
    function: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def is_native(self) -> bool:
        return not self.file.endswith(".py")

    @property
    def url(self) -> str | None:
        """The line's GitHub URL, or None for an unknown library, an unreleased build or a generated file."""
        is_generated = re.match(
            r"third_party/|.*/generated/|aten/src/ATen/(?:Register|Operators|ops/|core/TensorBody)", self.file
        )
        if self.library not in _SOURCES or is_generated or not re.fullmatch(r"[\d.]+", self.version):
            return None
        return f"{_SOURCES[self.library].format(self.version)}{self.file}#L{self.line}"


def place_of(outcome: Outcome, environment: Environment) -> SourceLine | None:
    """Return where an error was raised: torch's C++ line, or the Python line if it has none or is the user's."""
    file, line, function = outcome.raised_at.rsplit(":", 2) if outcome.raised_at else ("", "", "")
    top, text = re.split(r"[/.]", file)[0], outcome.message or ""
    library = BUNDLED_MODULES.get(top) or environment.modules.get(top, top)
    if top not in environment.modules and (native := _STATED.match(text) or _NATIVE.search(text)):
        function, file, line = native.groups()
        for installed, own in _HEADERS.items():
            file = own + file.partition(installed)[2] if installed in file else file
        library = "torchvision" if file.startswith("torchvision/") else "torch"
    return SourceLine(library, environment.version_of(library), file, int(line), function) if file else None


def native_places(worker: "Worker", rows: Sequence[Row]) -> dict[str, SourceLine]:
    """Return where each repro's error is raised, in a worker that was started with `shows_native_places`."""
    from errmatrix.running.execution.client import Job

    jobs = [Job((worker.runtime.rewrite(row.script, row.control) or row).script, alone=row.alone) for row in rows]
    places = (place_of(each, worker.environment) if each.kind == "raised" else None for each in worker.run(jobs))
    return {row.repro: place for row, place in zip(rows, places, strict=True) if place}


def measure_places(fleet: "Fleet", rows: Sequence[Row]) -> dict[str, SourceLine]:
    """Return where each repro's error is raised, by running it again with torch's C++ stack traces on."""
    refused = [row for row in rows if row.outcome.kind == "raised"]
    showing = replace(fleet, settings=replace(fleet.settings, shows_native_places=True))
    modules = other_modules(row.script.source for row in refused)
    found = showing.each(lambda worker, _: native_places(worker, refused), modules=modules)
    return {repro: place for own in found for repro, place in own.items()}


def write_places(places: dict[str, SourceLine]) -> None:
    """Write places.json, with one line for each source line and the repros that it rejects."""
    repros: dict[SourceLine, list[str]] = {}
    for repro, place in sorted(places.items(), key=lambda each: (str(each[1]), each[0])):
        repros.setdefault(place, []).append(repro)
    lines = (msgspec.json.encode(each).decode() for each in repros.items())
    write_atomically(PUBLISHED, "[\n" + ",\n".join(lines) + "\n]\n")


@cache
def published_places() -> dict[str, SourceLine]:
    """Return the source line that rejects each repro in the newest published releases."""
    found = msgspec.json.decode(PUBLISHED.read_bytes(), type=list[tuple[SourceLine, list[str]]])
    return {repro: place for place, repros in found for repro in repros}


@cache
def _published_signatures() -> dict[str, tuple[str, ...]]:
    record, places = published_record(), published_places()
    return {
        row.repro: signature(row.variants[cell].outcome)
        for row in record.rows
        if (place := places.get(row.repro))
        for environment, cell in zip(record.environments, row.cells, strict=True)
        if cell is not None and environment.mode == "eager" and environment.version_of(place.library) == place.version
    }


def place_for(row: Row, environment: Environment) -> SourceLine | None:
    """Return a row's source line. Recordings lack C++ lines, so the published one is used if the signatures match."""
    own, published = place_of(row.outcome, environment), published_places().get(row.repro)
    if (
        published
        and (published.is_native or not own)
        and _published_signatures().get(row.repro) == signature(row.outcome)
    ):
        return published
    return own
