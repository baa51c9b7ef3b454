"""Recording each environment to its own results file."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from errmatrix import __version__
from errmatrix.catalogue.corpus import Entry
from errmatrix.environments.fleet import Fleet
from errmatrix.environments.releases import Release
from errmatrix.environments.targets import Target
from errmatrix.errors import EnvironmentFailure, UsageError
from errmatrix.execution.client import Worker
from errmatrix.files import make_folder
from errmatrix.grading.rows import with_score
from errmatrix.model import CaseInfo, Environment, Outcome, Repro, Results, Row
from errmatrix.recording.confirm import confirm_unchecked
from errmatrix.recording.replay import as_row, can_run, replay
from errmatrix.results import read_results, results_path, write_results
from errmatrix.text import counted

# On a GPU, and with `resume`, the file is saved after this many repros.
SAVE_EVERY = 128
NOT_REACHED = Outcome("not_run", message="The recording stopped before this repro. Continue it with --resume.")


@dataclass(frozen=True)
class RecordOptions:
    """With `subset`, the rows of other cases in an existing file are kept."""

    out: Path = Path("errmatrix-out")
    name: str | None = None
    subset: bool = False
    resume: bool = False
    confirm: int = 0


def record(entries: Sequence[Entry], fleet: Fleet, options: RecordOptions) -> dict[Path, Results]:
    """Record every environment of the fleet. Those that fail are left in `fleet.failures`."""
    check_name(options.name, fleet)
    make_folder(options.out / "results")
    recorder = _Recorder(entries, fleet, options)
    recorded = [each for each in fleet.each(recorder.record_one, skip=recorder.is_finished) if each]
    if not (recorded or recorder.finished or fleet.failures):
        raise UsageError(
            "None of the selected cases can run in these environments: their library or device is missing. "
            "Add --torch, --pillow or --device, or change -k."
        )
    return {**recorder.finished, **dict(recorded)}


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


class _Recorder:
    def __init__(self, entries: Sequence[Entry], fleet: Fleet, options: RecordOptions) -> None:
        self.entries, self.fleet, self.options = entries, fleet, options
        self.finished: dict[Path, Results] = {}

    def is_finished(self, target: Target, device: str) -> bool:
        """When resuming, a release whose file is complete is not even built."""
        if not (self.options.resume and isinstance(target.source, Release)) or self.options.name:
            return False
        blocking = "-blocking" if device != "cpu" and self.fleet.settings.launch_blocking else ""
        pattern = f"{target.source.library}-{target.source.version}-py*-{device.replace(':', '')}{blocking}.json"
        for path in sorted((self.options.out / "results").glob(pattern)):
            results = read_results(path)
            wanted = {(case.id, repro.id) for case, repro in self._runnable(results.environment)}
            done = {row.key for row in results.results if self._is_done(row)}
            if wanted <= done and (self.options.subset or len(wanted) == len(results.results)):
                # The cases' words and the grader may have changed since.
                self.finished[path] = self._save(path, results, map(with_score, results.results))
                self.fleet.progress.say(f"{results.environment.name} is recorded already")
                return True
        return False

    def record_one(self, worker: Worker) -> tuple[Path, Results] | None:
        environment = replace(worker.environment, name=self._name_for(worker))
        path = results_path(self.options.out, environment.name)
        repros = self._runnable(environment)
        if not repros:
            self.fleet.progress.warn(f"{environment.name} can run none of the selected cases, so it gets no file.")
            return None
        earlier = self._earlier_results(path, environment)
        rows = self._starting_rows(earlier, repros)
        pending = [(case, repro) for case, repro in repros if rows[case.id, repro.id].outcome is NOT_REACHED]
        saves_often = self.options.resume or environment.device_type == "cuda"
        step = SAVE_EVERY if saves_often else len(repros)
        unrun = []
        with self.fleet.progress.task(f"Recording {environment.name}", len(pending)) as advance:
            for start in range(0, len(pending) or 1, step):
                batch = replay(worker, pending[start : start + step], advance)
                rows.update({row.key: row for row in confirm_unchecked(worker, batch, self.options.confirm)})
                unrun += [row for row in batch if row.outcome.kind == "not_run"]
                results = self._save(path, earlier, rows.values())
        if unrun:
            count, first = counted(len(unrun), "repro"), unrun[0]
            problem = f"{count} did not run in {environment.name}, the first from {first.case}: {first.outcome.message}"
            self.fleet.failures.append(EnvironmentFailure(f"{problem} Continue with --resume."))
        self.fleet.progress.say(f"Recorded {counted(len(repros), 'repro')} in {path}")
        return path, results

    def _starting_rows(self, earlier: Results, repros: list[tuple[CaseInfo, Repro]]) -> dict[tuple[str, str], Row]:
        """The rows that stay, and a placeholder for each that is still to run."""
        selected = {entry.info.id for entry in self.entries if entry.repros}
        others = [row for row in earlier.results if self.options.subset and row.case not in selected]
        done = {row.key: row for row in earlier.results if self.options.resume and self._is_done(row)}
        placeholders = (as_row(case, repro, NOT_REACHED) for case, repro in repros)
        return {row.key: row for row in [*others, *(done.get(row.key, row) for row in placeholders)]}

    def _save(self, path: Path, earlier: Results, rows: Iterable[Row]) -> Results:
        ordered = sorted(rows, key=lambda row: row.case)
        described = {**earlier.case_info, **{entry.info.id: entry.info for entry in self.entries}}
        cases = [described[case_id] for case_id in dict.fromkeys(row.case for row in ordered)]
        results = Results(earlier.environment, ordered, cases, __version__)
        write_results(path, results)
        return results

    def _is_done(self, row: Row) -> bool:
        needs_confirming = self.options.confirm and row.outcome.verdict == "unchecked" and not row.confirmed
        return row.outcome.kind != "not_run" and not needs_confirming

    def _runnable(self, environment: Environment) -> list[tuple[CaseInfo, Repro]]:
        return [
            (entry.info, repro)
            for entry in self.entries
            for repro in entry.repros
            if can_run(environment, entry.info, repro.script)
        ]

    def _earlier_results(self, path: Path, environment: Environment) -> Results:
        if not ((self.options.subset or self.options.resume) and path.exists()):
            return Results(environment, [])
        earlier = read_results(path)
        if earlier.environment == environment:
            return earlier
        selected = {entry.info.id for entry in self.entries}
        if not self.options.subset or all(row.case in selected for row in earlier.results):
            return Results(environment, [])
        raise UsageError(
            f"{path} was recorded with other versions or hardware ({earlier.environment.packages}), and a subset "
            "cannot be mixed into it. Record without -k, or choose another --name or --out."
        )

    def _name_for(self, worker: Worker) -> str:
        if not self.options.name:
            return worker.name
        device = f"-{worker.settings.device.replace(':', '')}" if len(self.fleet.devices) > 1 else ""
        blocking = "-blocking" if worker.environment.gpu and worker.environment.gpu.launch_blocking else ""
        return self.options.name + device + blocking
