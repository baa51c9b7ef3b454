"""The bundled seeds: for each operation its valid calls, a line each.

A file has a table for each `Depth`. `tensor(2, 3)` counts upward, `fractions` lies between 0 and 1, `matrix` is well
conditioned, and `plain` is all ones, or all zeros for integers; each takes a dtype's name last. `array(4, 5)` and
`image("L", 5, 4)` are NumPy's and Pillow's. A seed may begin with a `torch.backends` setting, which its repros keep.
"""

import re
import tomllib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, get_args

import msgspec
from msgspec.structs import replace

from errmatrix.catalogue.corpus import builtin_folder
from errmatrix.catalogue.links import checked_reports
from errmatrix.catalogue.source import image
from errmatrix.common.bug_reports import BugReport
from errmatrix.common.model import CaseInfo, Outcome, Tier
from errmatrix.generation.calls.arrays import array_text, operand
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.reading import ValidCall
from errmatrix.generation.calls.tree import Array, Fill
from errmatrix.generation.derivation.naming import operation_slug
from errmatrix.generation.derivation.tripwires import Depth
from errmatrix.running.execution.client import Task

SEEDS = builtin_folder() / "seeds"
NOTES = SEEDS / "_notes.toml"
_SHORTHAND = re.compile(r"""(?<![\w.])(tensor|fractions|matrix|plain|array|image)\(((?:\d+|"[\w;]+"|, )*)\)""")
Tables = dict[str, dict[str, list[str]]]


@dataclass(frozen=True)
class Operation:
    """An operation and its valid calls. A seed file's `key` has its dotted `name` and any `use`: `Image.save PNG`."""

    key: str
    name: str
    use: str
    depth: Depth
    calls: tuple[str, ...]

    @property
    def slug(self) -> str:
        return operation_slug(self.name, self.use)

    @property
    def tier(self) -> Tier:
        return "private" if self.depth == "private" else "derived"

    def read(self, call: str) -> Task[Seed | Outcome]:
        """Run one of the calls and return it as a seed, or return the outcome if that fails."""
        answer = yield from ValidCall.of(call).read(self.name)
        return replace(answer, use=self.use) if isinstance(answer, Seed) else answer


def expand(call: str) -> str:
    """Expand a seed file's shorthand, such as `tensor(2, 3)`, `plain(2, "int64")` or `image("L", 4, 3)`, to Python."""

    def source(found: re.Match[str]) -> str:
        shape = tuple(map(int, re.findall(r"(?<![\w\";])\d+", found[2])))
        dtype = "".join(re.findall(r'"(.+)"', found[2]))
        if found[1] == "image":
            return image(dtype, *shape)
        if found[1] == "array":
            return array_text(Array("numpy", shape, dtype or "uint8", "counting"))
        array = Array("torch", shape, dtype or "float32")
        fills: dict[str, Fill] = {"tensor": "counting", "fractions": "fractions", "matrix": "matrix"}
        return operand(array_text(array.with_fill(fills.get(found[1], array.plain_fill))))

    return _SHORTHAND.sub(source, call)


def read_tables(path: Path) -> Tables:
    return tomllib.loads(path.read_text(encoding="utf-8"))


@cache
def bundled_operations() -> list[Operation]:
    """Return the operations in the seed files. One in several files gets all their calls, at the greatest depth."""
    files = [read_tables(path) for path in sorted(SEEDS.glob("[!_]*.toml"))]
    found: dict[str, Operation] = {}
    for depth in get_args(Depth):
        for key, calls in (item for tables in files for item in tables.get(depth, {}).items()):
            name, _, use = key.partition(" ")
            known = found.get(key, Operation(key, name, use, depth, ()))
            found[key] = Operation(key, name, use, known.depth, (*known.calls, *map(expand, calls)))
    return [found[key] for key in sorted(found)]


def annotated(case: CaseInfo) -> CaseInfo:
    """Return a derived case with the note on its findings, and the public reports that it shows."""
    notes = (each["text"] for each in _notes()["note"] if any(fnmatchcase(case.id, glob) for glob in each["cases"]))
    linked = [msgspec.convert(each, BugReport) for each in _notes().get("report", ()) if each["case"] == case.id]
    reports = checked_reports(linked, str(NOTES))
    return replace(case, note=next(notes, None), link=reports[0].link if reports else None, reports=reports)


@cache
def _notes() -> dict[str, list[dict[str, Any]]]:
    return tomllib.loads(NOTES.read_text(encoding="utf-8"))
