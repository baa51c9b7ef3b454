"""The bundled seeds: for each operation its valid calls, a line each."""

import re
import tomllib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import get_args

from errmatrix.catalogue.corpus import builtin_folder
from errmatrix.catalogue.source import image
from errmatrix.common.model import Tier
from errmatrix.generation.calls.arrays import array_text, operand
from errmatrix.generation.calls.tree import Array, Fill
from errmatrix.generation.derivation.naming import operation_slug, slug
from errmatrix.generation.derivation.tripwires import Depth

SEEDS = builtin_folder() / "seeds"
NOTES = SEEDS / "_notes.toml"
_SHORTHAND = re.compile(r"""(?<![\w.])(tensor|fractions|matrix|plain|array|image)\(((?:\d+|"[\w;]+"|, )*)\)""")
Tables = dict[str, dict[str, list[str]]]


@dataclass(frozen=True)
class Operation:
    """An operation and its valid calls. `key` is its dotted name, with an optional use, as in `Image.save PNG`."""

    key: str
    depth: Depth
    calls: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.key.partition(" ")[0]

    @property
    def slug(self) -> str:
        return "-".join([operation_slug(self.name), *map(slug, self.key.split()[1:])])

    @property
    def tier(self) -> Tier:
        return "private" if self.depth == "private" else "derived"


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
            known = found.get(key, Operation(key, depth, ()))
            found[key] = Operation(key, known.depth, (*known.calls, *map(expand, calls)))
    return [found[key] for key in sorted(found)]


def note_for(case_id: str) -> str | None:
    """Return the note on what the library's documentation says about a case's findings, if there is one."""
    return next((note for note, patterns in _notes() if any(fnmatchcase(case_id, each) for each in patterns)), None)


@cache
def _notes() -> list[tuple[str, list[str]]]:
    return [(each["text"], each["cases"]) for each in tomllib.loads(NOTES.read_text(encoding="utf-8"))["note"]]
