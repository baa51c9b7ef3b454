"""`harvest`, step by step: run the program, read its journal, choose the seeds, and write them."""

import fnmatch
import json
import re
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import msgspec

from errmatrix.common.errors import ErrmatrixError, UsageError, did_you_mean
from errmatrix.common.files import make_folder, write_atomically
from errmatrix.common.processes import core_count
from errmatrix.common.progress import SILENT, Progress
from errmatrix.common.subjects import other_modules
from errmatrix.common.text import counted
from errmatrix.generation.derivation.deriving import MEMORY_GB
from errmatrix.generation.harvesting.choosing import Harvested, HarvestedSeed, Reason, choose
from errmatrix.running.execution.client import ORDERLY_WINDOW, Worker
from errmatrix.running.execution.permissions import NO_MORE, Permissions
from errmatrix.running.execution.settings import WorkerSettings
from errmatrix.running.programs.launching import command_for, journal_folder, loss_in, require_watched, run_program
from errmatrix.running.programs.relay import Relay

NEVER_CALLED = Reason("the program never called it")
EXCLUDED = Reason("--exclude leaves it out")
REAL_DATA = "# It keeps real data of the program, since it fails on made-up values.\n"
_MODULES = """
import importlib.metadata as m, json, pkgutil
given = getattr(m, "packages_distributions", dict)()
print(json.dumps({**{each.name: [] for each in pkgutil.iter_modules()}, **given}))
"""


@dataclass
class Harvest:
    """The result of `harvest`. `reasons` says why each public callable without a seed has none.

    `with_arrays` has the callables that were passed arrays. `search_path` has the folders outside Python's default path
    from which the program imported the library.
    """

    exit_code: int
    seeds: list[HarvestedSeed] = field(default_factory=list)
    reasons: dict[str, Reason] = field(default_factory=dict)
    with_arrays: set[str] = field(default_factory=set)
    search_path: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[ErrmatrixError] = field(default_factory=list)

    @property
    def skipped(self) -> dict[str, str]:
        """The `reasons` as text."""
        return {operation: str(reason) for operation, reason in self.reasons.items()}


class _Line(Harvested):
    operation: str = ""
    imported: str = ""
    parent: str = ""
    public: list[str] = msgspec.field(default_factory=list)


def harvest_program(
    python: Path,
    libraries: Sequence[str],
    script: str | None,
    module: str | None,
    arguments: Sequence[str],
    out: Path,
    permissions: Permissions = NO_MORE,
    *,
    exclude: Sequence[str] = (),
    output_to_stderr: bool = False,
    progress: Progress = SILENT,
) -> Harvest:
    command, installed = command_for(python, script, module, arguments), _modules_of(python)
    names = [_module_for(name.strip(), installed) for typed in libraries for name in typed.split(",")]
    make_folder(out)
    with journal_folder("harvester", json.dumps(names)) as journal:
        found = Harvest(run_program(command, journal, Relay(stdout=2 if output_to_stderr else None)))
        require_watched(python, journal, found.exit_code)
        lines = [line for path in sorted(journal.glob("calls-*")) for line in _lines_of(path)]
        found.notes = sorted(json.loads(path.read_bytes()) for path in journal.glob("note-*"))
        found.failures += filter(None, [loss_in(journal)])
    parents = {line.imported: Path(line.parent) for line in lines if line.imported}
    for top in dict.fromkeys(name.partition(".")[0] for name in names):
        if top not in parents and top not in installed and not found.failures:
            nearest = did_you_mean(top, installed) or " Give the name that `import` takes, and --python."
            found.failures.append(UsageError(f"--library {top}: {python} has no such module.{nearest}"))
        elif top not in parents:
            found.notes.append(f"The program never imported {top}, or that import failed.")
    found.search_path = list({parent: 0 for top, parent in parents.items() if top not in installed})
    by_operation: dict[str, list[_Line]] = defaultdict(list)
    for line in sorted((each for each in lines if each.operation), key=lambda each: each.operation):
        by_operation[line.operation].append(line)
    named = {*by_operation, *(name for line in lines for name in line.public)}
    for pattern in (each for each in exclude if not fnmatch.filter(named, each)):
        found.notes.append(f"--exclude {pattern} fits no callable. It takes a whole dotted name, as in 'mylib.io.*'.")
    excluded = {name for each in exclude for name in fnmatch.filter(by_operation, each)}
    by_operation = {name: own for name, own in by_operation.items() if name not in excluded}
    found.with_arrays = {line.operation for line in lines if line.has_arrays}
    if by_operation:
        _choose(found, by_operation, python, tuple(dict.fromkeys(parents.values())), permissions, progress)
    found.reasons |= {name: NEVER_CALLED for line in lines for name in line.public if name not in by_operation}
    found.reasons |= dict.fromkeys(sorted(excluded), EXCLUDED)
    found.seeds = [_written(seed, out) for seed in found.seeds]
    return found


def _modules_of(python: Path) -> dict[str, list[str]]:
    """The top-level modules that a script in another folder can import, each with its distributions."""
    done = subprocess.run([python, "-c", f"import sys; del sys.path[0]{_MODULES}"], capture_output=True, check=False)
    with suppress(ValueError, IndexError):
        return dict(json.loads(done.stdout.splitlines()[-1]))
    return {}


def _module_for(typed: str, installed: dict[str, list[str]]) -> str:
    """Return the module that a `--library` value names. It may be a distribution's name, such as scikit-image."""
    provided = [module for module, names in installed.items() if typed.lower() in map(str.lower, names)]
    name = typed if typed in installed else min(provided, key=lambda each: (each[0] == "_", len(each)), default=typed)
    if not re.fullmatch(r"[^\W\d]\w*(?:\.\w+)*", name):
        raise UsageError(f"--library {typed!r} is not a module's name. Give what `import` takes, as in numpy.linalg.")
    return name


def _lines_of(path: Path) -> list[_Line]:
    """Read a journal file, skipping lines that were cut short by a killed process or a full disk."""
    lines = []
    for text in path.read_bytes().splitlines():
        with suppress(msgspec.DecodeError):
            lines.append(msgspec.json.decode(text, type=_Line))
    return lines


def _choose(
    found: Harvest,
    calls: dict[str, list[_Line]],
    python: Path,
    parents: tuple[Path, ...],
    permissions: Permissions,
    progress: Progress,
) -> None:
    imports = (f"import {module}" for own in calls.values() for each in own for module in each.modules)
    elsewhere = tuple(each for each in parents if each.name not in ("site-packages", "dist-packages"))
    settings = WorkerSettings(
        memory_gb=MEMORY_GB,
        children=core_count(),
        modules=other_modules(imports),
        search_path=elsewhere,
        permissions=permissions,
    )
    with (
        progress.task(f"Confirming the calls of {counted(len(calls), 'callable')}", len(calls)) as advance,
        Worker(python, settings) as worker,
    ):
        chosen = {}
        for place, answer in worker.as_completed(map(choose, calls.values()), ORDERLY_WINDOW):
            chosen[place] = answer
            advance(1)
    for place, operation in enumerate(calls):
        if isinstance(answer := chosen[place], Reason):
            found.reasons[operation] = answer
        else:
            found.seeds += answer


def _written(seed: HarvestedSeed, out: Path) -> HarvestedSeed:
    """Write a seed to `out` and return it with its file name. A differing file is kept, since it may have edits."""
    text = (REAL_DATA * seed.has_real_data + seed.source).encode()
    paths = (out / f"{seed.operation}{f'-{number}' if number > 1 else ''}.py" for number in count(1))
    path = next(each for each in paths if not each.exists() or (each.is_file() and each.read_bytes() == text))
    write_atomically(path, text)
    return replace(seed, script=path.name)
