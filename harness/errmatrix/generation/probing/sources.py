"""Where the valid calls of a probe come from: a user's scripts, or the bundled seeds."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from errmatrix.catalogue.selection import CaseSelection, is_selected
from errmatrix.common.errors import UsageError
from errmatrix.common.files import check_script
from errmatrix.common.messages import signature
from errmatrix.common.model import CaseInfo, Outcome
from errmatrix.common.progress import Progress
from errmatrix.common.text import counted, joined, listed
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Place
from errmatrix.generation.calls.writing import with_imports
from errmatrix.generation.derivation.bundled import selected_operations
from errmatrix.generation.derivation.naming import Stem, bundled_stem, slug
from errmatrix.generation.derivation.seed_files import Operation
from errmatrix.generation.derivation.tripwires import Depth
from errmatrix.generation.probing.findings import ProbeRow
from errmatrix.generation.probing.script import UsersCall
from errmatrix.results.storage.published import published_record
from errmatrix.running.execution.client import Worker
from errmatrix.running.execution.fleet import Fleet

FAMILY = "probe"
# The time limit is at least this multiple of the time taken to read a seed, which runs its script several times.
PATIENCE = 3


class Source:
    """A source of valid calls to probe. `texts` are its scripts, and `search_path` the folders they import from."""

    texts: list[str]
    search_path: tuple[Path, ...] = ()

    def seeds_in(self, worker: Worker, fleet: Fleet) -> list[Seed]:
        raise NotImplementedError

    def stem_of(self, seed: Seed, place: Place) -> Stem:
        raise NotImplementedError

    def depth_of(self, key: str) -> Depth:
        return "every"

    def narrow(self, choose: Callable[[list[str]], list[str]], workers: list[Worker], progress: Progress) -> None:
        """Keep only the chosen operations, if those are known before their seeds are read."""

    def marked(self, findings: list[ProbeRow]) -> list[ProbeRow]:
        return findings


def source_for(paths: Sequence[Path], builtin: bool, keywords: Sequence[str], progress: Progress) -> Source:
    if builtin == bool(paths):
        raise UsageError("Give scripts or folders of them, or else --builtin: `errmatrix probe call.py`.")
    return Builtin(keywords) if builtin else Scripts(paths, keywords, progress)


class Scripts(Source):
    """A user's scripts as a source. A failing one is an error if it was named, and a warning if found in a folder."""

    def __init__(self, paths: Sequence[Path], keywords: Sequence[str], progress: Progress) -> None:
        self._named = {check_script(path) for path in paths if not path.is_dir()}
        files = dict.fromkeys(each for path in paths for each in (_scripts_in(path) if path.is_dir() else [path]))
        self._calls, self._names = [], defaultdict[str, set[str]](set)
        for path in (each for each in files if is_selected(each.name.lower(), keywords)):
            try:
                self._calls.append(call := UsersCall.read(path))
            except UsageError as failure:
                if path in self._named:
                    raise
                progress.warn(str(failure))
                continue
            if lines := call.unprobed_lines:
                those = "those on lines" if lines[1:] else "that on line"
                progress.warn(
                    f"{path}: only its last call is probed, and not {those} "
                    f"{joined(list(map(str, lines)))}. `errmatrix harvest --library NAME {path}` takes every call."
                )
        if not self._calls:
            chosen = " whose name has the text of -k" if keywords else ""
            raise UsageError(
                f"{listed(map(str, paths), 3)} has no script{chosen} that ends in a call. "
                "`errmatrix harvest` writes such scripts."
            )
        self.texts = [call.source for call in self._calls]
        self.search_path = tuple(dict.fromkeys(call.path.absolute().parent for call in self._calls))

    def seeds_in(self, worker: Worker, fleet: Fleet) -> list[Seed]:
        started, timeout = time.monotonic(), fleet.settings.timeout or worker.runtime.timeout
        answers = worker.complete(call.seed_in(worker, timeout) for call in self._calls)
        seeds = [each for each in answers if isinstance(each, Seed)]
        for call, answer in zip(self._calls, answers, strict=True):
            if isinstance(answer, Seed):
                self._names[slug(answer.name)].add(answer.operation)
            elif call.path in self._named or (not seeds and answer is answers[0]):
                fleet.failures.append(answer)
            elif seeds:
                fleet.progress.warn(str(answer))
        if worker.settings.timeout and not fleet.settings.timeout:
            worker.timeout = max(worker.settings.timeout, PATIENCE * (time.monotonic() - started) / len(answers))
        return seeds

    def stem_of(self, seed: Seed, place: Place) -> Stem:
        """Return the id prefix: `probe/` and the operation's short name, or its full name if the short one clashes."""
        name = slug(seed.name)
        return Stem(FAMILY, slug(seed.operation) if len(self._names[name]) > 1 else name)


def _scripts_in(folder: Path) -> list[Path]:
    return sorted(each for each in folder.rglob("*.py") if each.is_file() and not each.name.startswith((".", "_")))


class Builtin(Source):
    def __init__(self, keywords: Sequence[str]) -> None:
        self._operations = {each.key: each for each in selected_operations(CaseSelection(keywords=keywords))}
        if not self._operations:
            raise UsageError(f"-k {listed(keywords, 3)} fits no bundled seed. `errmatrix list` shows the cases' ids.")
        self._texts = {call: with_imports((), call)[0] for each in self._operations.values() for call in each.calls}
        self.texts = list(self._texts.values())

    def narrow(self, choose: Callable[[list[str]], list[str]], workers: list[Worker], progress: Progress) -> None:
        runnable = {operation.key for worker in workers for operation, _ in self._runnable(worker)}
        keys = choose(sorted(runnable))
        if len(keys) < len(runnable):
            progress.say(f"There is time for {len(keys)} of {len(runnable)} callables. --seed decides which.")
        self._operations = {key: self._operations[key] for key in keys}

    def _runnable(self, worker: Worker) -> list[tuple[Operation, str]]:
        environment = worker.environment
        calls = [(each, call) for each in self._operations.values() for call in each.calls]
        return [pair for pair in calls if environment.subjects_of(self._texts[pair[1]]) <= environment.installed]

    def seeds_in(self, worker: Worker, fleet: Fleet) -> list[Seed]:
        environment, runnable = worker.environment, self._runnable(worker)
        answers = worker.complete(operation.read(call) for operation, call in runnable)
        failing = [each.key for (each, _), answer in zip(runnable, answers, strict=True) if isinstance(answer, Outcome)]
        if failing:
            fleet.progress.warn(f"{counted(len(failing), 'seed')} failed in {environment.name}: {listed(failing, 5)}.")
        if len(failing) == len(answers):
            way_out = "Name a build that has its library with --python."
            fleet.failures.append(UsageError(f"No chosen seed runs in {environment.name}. {way_out}"))
        return [each for each in answers if isinstance(each, Seed)]

    def stem_of(self, seed: Seed, place: Place) -> Stem:
        return bundled_stem(seed, place)

    def depth_of(self, key: str) -> Depth:
        return self._operations[key].depth

    def marked(self, findings: list[ProbeRow]) -> list[ProbeRow]:
        def is_new(each: ProbeRow) -> bool:
            return not each.row.outcome.legitimate and _sort(each.mistake.case, each.row.outcome) not in self._published

        return [replace(each, is_new=is_new(each)) for each in findings]

    @cached_property
    def _published(self) -> set[tuple[str, ...]]:
        record = published_record()
        return {_sort(record.cases[row.case], each.outcome) for row in record.rows for each in row.variants}


def _sort(case: CaseInfo, outcome: Outcome) -> tuple[str, ...]:
    """Return the key for `is_new`: operation and signature, plus the argument if there is no message."""
    return case.operation, "" if outcome.has_message else case.argument, *signature(outcome)
