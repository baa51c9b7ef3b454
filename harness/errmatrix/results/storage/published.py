"""The published record, which ships in the wheel, and the names that stand for its releases."""

import re
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from errmatrix.catalogue.editions import LUCK, newest_edition
from errmatrix.common.errors import UsageError
from errmatrix.common.model import Environment, Results
from errmatrix.results.grading.rows import with_score
from errmatrix.results.storage.packed import read_record
from errmatrix.results.storage.record import Record, version_key
from errmatrix.running.runtimes import CPU

PREFIX = "published:"
FOLDER = Path(__file__).with_name("published_record")
_NAME = re.compile(r"(?P<library>[a-z]+)(?:-v?(?P<version>\d+(?:\.\d+){0,2}))?(?P<runtime>(?:-[a-z]+){0,2})")


@cache
def published_record() -> Record:
    return read_record(FOLDER)


def is_published(typed: Path | str) -> bool:
    return str(typed).strip().lower().startswith(PREFIX)


def published_results(typed: str) -> list[Results]:
    """Load published results by name: `published:torch-2.9` (its newest patch), `published:torch` or `:all`."""
    record = published_record()
    name = typed.strip().lower().removeprefix(PREFIX).strip()
    columns = range(len(record.environments)) if name == "all" else [_column_for(name, record.environments)]
    found = [record.results_of(column) for column in columns]
    return [replace(each, results=list(map(with_score, each.results)), luck=newest_edition(LUCK)) for each in found]


def _column_for(name: str, environments: list[Environment]) -> int:
    parts = _NAME.fullmatch(name)

    def fits(environment: Environment) -> bool:
        if parts is None:
            return environment.name == name
        wanted = version_key(parts["version"]).release if parts["version"] else ()
        is_version = version_key(environment.version).release[: len(wanted)] == wanted
        runtime = parts["runtime"].replace(f"-{CPU.device}", "").replace(f"-{CPU.mode}", "")
        return is_version and (environment.library, _ending(environment)) == (parts["library"], runtime)

    if columns := [column for column, environment in enumerate(environments) if fits(environment)]:
        return columns[-1]
    known: dict[str, list[str]] = {}
    for each in environments:
        known.setdefault(each.library, []).append(each.version + _ending(each))
    libraries = [parts["library"]] if parts and parts["library"] in known else list(known)
    listing = "; ".join(f"{library} {', '.join(known[library])}" for library in libraries)
    raise UsageError(
        f"{PREFIX}{name} is not published. Write one like {PREFIX}{libraries[0]}-{known[libraries[0]][-1]}, or record "
        f"that release yourself. The record has {listing}."
    )


def _ending(environment: Environment) -> str:
    """Return the suffix of an environment's published name, such as `-cuda`, `-meta` or `-cuda-compile`."""
    if environment.is_gpu_host:
        return "-node"
    return "".join(f"-{each}" for each in (environment.device, environment.mode) if each not in (CPU.device, CPU.mode))
