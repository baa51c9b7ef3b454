"""Recording each environment to its own results file."""

import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from errmatrix.catalogue.corpus import Entry
from errmatrix.common.config import DEFAULT_OUT
from errmatrix.common.errors import UsageError
from errmatrix.common.files import make_folder
from errmatrix.common.model import DEFAULT_TIERS, EAGER, NODE_SLOT, Environment, Results, Row, Scope, Tier
from errmatrix.common.progress import Progress
from errmatrix.common.subjects import BUNDLED, other_modules
from errmatrix.common.text import counted
from errmatrix.results.grading.rows import with_score
from errmatrix.results.recording.expecting import of_nearest_release
from errmatrix.results.recording.ordering import in_order_of_worth
from errmatrix.results.recording.replay import failures_among, replay, rows_for_mode, unrun_row
from errmatrix.results.recording.results_file import ResultsFile
from errmatrix.results.storage.files import read_results
from errmatrix.results.storage.journal import ANY_FILE, FILES_WITHOUT_ORIGIN, Journal, slot_for
from errmatrix.running.environments.builder import is_cached
from errmatrix.running.environments.releases import Release
from errmatrix.running.environments.targets import Target
from errmatrix.running.execution.client import Worker
from errmatrix.running.execution.fleet import Fleet
from errmatrix.running.runtimes import Column, can_run

# On a GPU, and with `resume`, the new rows are saved this often, and when the recording is stopped.
SAVE_SECONDS = 5
# Reading the published record takes longer than it saves on this many repros.
FEW = 300


@dataclass(frozen=True)
class RecordOptions:
    """The options of a recording.

    `keywords` are the -k texts, and `modules` the imports of the cases that they left out. With `flat`, files go into
    `out` itself, named by device and gzipped if large, and a file of another build is refused instead of set aside.
    """

    out: Path = DEFAULT_OUT
    name: str | None = None
    keywords: Sequence[str] = ()
    modules: Sequence[str] = ()
    resume: bool = False
    confirm: int = 0
    flat: bool = False
    tiers: tuple[Tier, ...] = DEFAULT_TIERS
    libraries: tuple[str, ...] = ()

    @property
    def scope(self) -> Scope:
        return Scope(tuple(self.keywords), self.tiers, self.libraries)

    @property
    def folder(self) -> Path:
        return self.out if self.flat else self.out / "results"


def announce(options: RecordOptions) -> None:
    """Note in the journal that a recording has begun. Call it first, so that a failure marks old files as stale."""
    Journal(options.out / "results").begin(_provisional_slot(options))


def _provisional_slot(options: RecordOptions) -> str:
    return slot_for(options.name) if options.name else ANY_FILE


def record_entries(entries: Sequence[Entry], fleet: Fleet, options: RecordOptions) -> dict[Path, Results]:
    """Record every environment of the fleet. Those that fail are left in `fleet.failures`."""
    check_name(options.name, fleet)
    make_folder(options.folder)
    recorder = _Recorder(entries, fleet, options)
    recorder.begin()
    modules = sorted({*options.modules, *modules_in(entries)})
    recorded = [each for each in fleet.each(recorder.record_one, modules=modules, skip=recorder.is_finished) if each]
    if not (recorded or recorder.finished or fleet.failures):
        raise UsageError(
            "None of the selected cases can run in these environments: their library or device is missing, or "
            "they do not suit the mode. Add --torch, --pillow, --package or --device, or change -k or --mode."
        )
    if not fleet.failures:
        recorder.journal.forget(FILES_WITHOUT_ORIGIN)
    return {**recorder.finished, **dict(recorded)}


def modules_in(entries: Sequence[Entry]) -> tuple[str, ...]:
    return other_modules(
        text for entry in entries for each in entry.repros for text in (each.script.source, each.control)
    )


def runnable_rows(entries: Sequence[Entry], environment: Environment, progress: Progress) -> list[Row]:
    """Return a not-yet-run row for each repro that the environment can run, and warn of missing packages."""
    rows = []
    wanting: dict[str, set[str]] = {}
    for entry in entries:
        for repro in entry.repros:
            if can_run(environment, entry.info, repro.script):
                rows.append(unrun_row(entry.info.id, repro))
            for name in environment.subjects_of(repro.script.source) - environment.installed - BUNDLED.keys():
                wanting.setdefault(name, set()).add(entry.info.id)
    for name, cases in wanting.items():
        progress.warn(
            f"{environment.name} lacks {name}, so it leaves out {counted(len(cases), 'case')}. Add --package."
        )
    return rows


def check_name(name: str | None, fleet: Fleet) -> None:
    if name is None:
        return
    if not re.fullmatch(r"\w[\w.+@=-]{0,149}", name) or name == "matrix":
        raise UsageError(
            f"--name {name!r} cannot name a results file. Use letters, digits, dots and dashes, as in my-build."
        )
    if len(fleet.targets) > 1:
        raise UsageError(
            f"--name names one environment, but {len(fleet.targets)} are selected. Record them one by one."
        )


def full_name(name: str, fleet: Fleet, column: Column) -> str:
    """Return --name with the suffixes that tell the fleet's devices and modes apart."""
    parts = [name, column.device.replace(":", "")] if len(fleet.devices) > 1 else [name]
    parts += ["blocking"] if _is_blocking(fleet, column) else []
    return "-".join(parts if column.mode == EAGER else [*parts, column.mode])


def named(environment: Environment, name: str | None, fleet: Fleet, column: Column) -> Environment:
    return replace(environment, name=full_name(name, fleet, column), named_by_user=True) if name else environment


def _is_blocking(fleet: Fleet, column: Column) -> bool:
    return fleet.settings.launch_blocking and column.runtime.on_gpu


class _Recorder:
    def __init__(self, entries: Sequence[Entry], fleet: Fleet, options: RecordOptions) -> None:
        self.entries, self.fleet, self.options = entries, fleet, options
        self.journal = Journal(options.out / "results")
        self.finished: dict[Path, Results] = {}

    def begin(self) -> None:
        if self.options.flat:
            return
        self.journal.forget(_provisional_slot(self.options))
        for target in self.fleet.targets:
            for column in self.fleet.columns_for(target):
                self.journal.begin(self._slot(target, column))
        if not self.options.name:
            self.journal.begin(FILES_WITHOUT_ORIGIN)

    def is_finished(self, target: Target, column: Column) -> bool:
        """Whether --resume can skip building a release, as its file is complete. A cached one is always started."""
        release = target.source
        if not (self.options.resume and isinstance(release, Release)) or target.layers or self.options.name:
            return False
        if is_cached(release, self.fleet.build):
            return False
        for path in sorted(self.options.folder.glob(f"*{release.version}*.json")):
            results = read_results(path)
            environment, slot = results.environment, self._slot(target, column)
            if results.origin:
                is_its_file = results.origin.slot == slot
            else:
                is_blocking = bool(environment.gpu and environment.gpu.launch_blocking)
                described = environment.library, environment.version, environment.name, is_blocking
                wanted = release.library, release.version, environment.default_name(column.device)
                is_its_file = described == (*wanted, _is_blocking(self.fleet, column)) and column.mode == EAGER
            if is_its_file and (rows := self._complete_rows(results)):
                # The cases' words and the grader may have changed since.
                self.finished[path] = self._file(path, environment, target, column).save(map(with_score, rows))
                self.journal.finish(slot, environment.name)
                self.fleet.progress.say(f"{environment.name} is recorded already")
                return True
        return False

    def record_one(self, worker: Worker, target: Target) -> tuple[Path, Results] | None:
        progress, column = self.fleet.progress, worker.settings.column
        environment = named(worker.identify(), self.options.name, self.fleet, column)
        if worker.gave_up_landlock:
            progress.warn("The GPU's driver does not start under Landlock, so the audit hook alone confines scripts.")
        rows = {row.key: row for row in runnable_rows(self.entries, environment, progress)}
        if not rows:
            progress.warn(f"{environment.name} can run none of the selected cases, so it gets no file.")
            return None
        rows = {row.key: row for row in rows_for_mode(worker, list(rows.values()), progress)}
        stem = environment.device if self.options.flat else environment.name
        file = self._file(self.options.folder / f"{stem}.json", environment, target, column)
        earlier = file.start(progress, resume=self.options.resume, may_set_aside=not self.options.flat)
        rows.update({row.key: with_score(row) for row in earlier if row.key in rows and self._is_done(row)})
        results = self._fill(worker, file, rows)
        self.fleet.failures += failures_among(list(rows.values()), environment.name, "Continue with --resume.")
        self.journal.finish(file.slot, environment.name)
        progress.say(f"Recorded {counted(len(rows), 'repro')} in {file.path}")
        return file.path, results

    def _fill(self, worker: Worker, file: ResultsFile, rows: dict[tuple[str, str], Row]) -> Results:
        """Run the rows that have no outcome yet, and save the file."""
        cases = {entry.info.id: entry.info for entry in self.entries}
        pending = (row for row in rows.values() if row.outcome.kind == "not_run")
        ordered = in_order_of_worth(pending, cases, on_gpu=worker.runtime.on_gpu)
        saves_as_it_goes = self.options.resume or worker.runtime.saves_as_it_goes
        unsaved: list[Row] = []
        saved_at, has_news = time.monotonic(), False
        try:
            with self.fleet.progress.task(f"Recording {file.environment.name}", len(ordered)) as advance:
                expected = of_nearest_release(file.environment) if len(ordered) > FEW else None
                confirm = self.options.confirm
                for row in replay(
                    worker, ordered, confirm, in_order=saves_as_it_goes, summarises=True, expected=expected
                ):
                    rows[row.key], has_news = row, True
                    unsaved.append(row)
                    advance(1)
                    if saves_as_it_goes and time.monotonic() > saved_at + SAVE_SECONDS:
                        file.save_progress(rows.values(), unsaved)
                        saved_at, unsaved = time.monotonic(), []
        except BaseException:
            if saves_as_it_goes and has_news:
                file.save(rows.values())
            raise
        return file.save(rows.values())

    def _complete_rows(self, results: Results) -> list[Row]:
        """Return the file's rows for the selected cases if they are all done, and else an empty list."""
        wanted = {row.key for row in runnable_rows(self.entries, results.environment, Progress())}
        done = [row for row in results.results if row.key in wanted and self._is_done(row) and not row.other_build]
        return (
            done
            if len(done) == len(wanted) and (self.options.scope.is_partial or len(done) == len(results.results))
            else []
        )

    def _is_done(self, row: Row) -> bool:
        needs_confirming = self.options.confirm and row.outcome.verdict == "unchecked" and not row.confirmed
        return row.outcome.kind != "not_run" and not needs_confirming

    def _file(self, path: Path, environment: Environment, target: Target, column: Column) -> ResultsFile:
        trusted = target.is_release and not self.options.name
        slot = self._slot(target, column)
        return ResultsFile(
            path, environment, self.entries, self.options.scope, slot, trusted=trusted, travels=self.options.flat
        )

    def _slot(self, target: Target, column: Column) -> str:
        if self.options.flat:
            return NODE_SLOT
        if self.options.name:
            return slot_for(full_name(self.options.name, self.fleet, column))
        search_path = None if isinstance(target.source, Release) else os.environ.get("PYTHONPATH")
        mode = [] if column.mode == EAGER else [column.mode]
        return slot_for(str(target), search_path, column.device, _is_blocking(self.fleet, column), *mode)
