"""Running a user's script or a case's repros in one release, or looking up their recorded outcomes."""

import platform
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from errmatrix.catalogue.corpus import Entry
from errmatrix.common.errors import EnvironmentFailure, UsageError
from errmatrix.common.model import Environment, Outcome
from errmatrix.common.subjects import BUNDLED, BUNDLED_MODULES, modules_of
from errmatrix.results.recording.recorder import modules_in
from errmatrix.results.recording.replay import run_pairs
from errmatrix.results.storage.record import Record
from errmatrix.running.environments.builder import is_cached
from errmatrix.running.environments.releases import Release
from errmatrix.running.environments.targets import Target
from errmatrix.running.execution.client import Worker
from errmatrix.running.execution.fleet import Fleet, start_worker
from errmatrix.running.runtimes import can_run, runtime_for, runtime_of
from errmatrix.triage.attempts.running import run_scripts
from errmatrix.triage.bisection.search import BUILT, CACHED, RECORDED, Observation

# A user's script runs again in each release, to show whether it does the same every time.
LEAST_REPEATS, MOST_REPEATS, REPEAT_SECONDS = 3, 40, 10


@dataclass
class Observer:
    """Provides the `observe` and `cost` callbacks of a `Search`. `fleet` holds the device and the worker settings."""

    source: Entry | Path
    target_for: Callable[[Release], Target]
    fleet: Fleet
    records: Sequence[Record]

    def check(self, target: Target) -> None:
        """Refuse, before anything is built, a case that these environments cannot run."""
        if isinstance(self.source, Path):
            return
        case, device = self.source.info, self.fleet.devices[0]
        if runtime_for(device).device not in case.devices:
            raise UsageError(f"{case.id} does not run on {device}. Use --device {case.devices[0]}.")
        if isinstance(target.source, Release) and not target.layers:
            library = BUNDLED[target.source.library]
            modules = {module for repro in self.source.repros for module in modules_of(repro.script.source)}
            needed = {BUNDLED_MODULES.get(module, module) for module in modules}
            if lacking := sorted(needed - {library.name, *library.companions}):
                way_out = "Use --torch A..B." if lacking[0] in BUNDLED else f"Add --package {lacking[0]}==VERSION."
                raise UsageError(f"{case.id} needs {lacking[0]}, which --{library.name} environments lack. {way_out}")

    def cost(self, release: Release) -> str:
        target = self.target_for(release)
        if self._recorded(target):
            return RECORDED
        if isinstance(target.source, Release) and not target.layers and is_cached(target.source, self.fleet.build):
            return CACHED
        return BUILT

    def observe(self, release: Release) -> Observation:
        target, origin = self.target_for(release), self.cost(release)
        if recorded := self._recorded(target):
            return Observation(release, *recorded, origin)
        modules = () if isinstance(self.source, Path) else modules_in([self.source])
        settings = replace(self.fleet.settings, device=self.fleet.devices[0], mode=self.fleet.modes[0], modules=modules)
        with (
            target.provide(self.fleet.build, self.fleet.progress) as python,
            start_worker(target, python, settings) as worker,
        ):
            started = time.monotonic()
            outcomes = self._run(worker)
            times = min(MOST_REPEATS, max(LEAST_REPEATS, int(REPEAT_SECONDS / (time.monotonic() - started))))
            repeats = run_scripts(worker, [self.source], times)[0].runs if isinstance(self.source, Path) else []
        if unrun := [outcome for outcome in outcomes if outcome.kind == "not_run"]:
            raise EnvironmentFailure(f"The script did not run in {release}. {unrun[0].message}")
        found = Release(release.library, worker.environment.version_of(release.library))
        return Observation(found, worker.environment, outcomes, origin, repeats)

    def _run(self, worker: Worker) -> list[Outcome]:
        if isinstance(self.source, Path):
            return [run_scripts(worker, [self.source])[0].outcome]
        environment = worker.environment
        needed = {name for repro in self.source.repros for name in environment.subjects_of(repro.script.source)}
        if lacking := sorted(needed - environment.installed):
            raise UsageError(
                f"{self.source.info.id} needs {lacking[0]}, which {worker.label} lacks. "
                "Name an environment that has it with --torch, --pillow or --python, or add it with --package."
            )
        if not all(can_run(environment, self.source.info, each.script) for each in self.source.repros):
            raise UsageError(
                f"{self.source.info.id} does not suit --mode {environment.mode}. Choose another case or mode."
            )
        return run_pairs(worker, [(each.script, each.control, True) for each in self.source.repros])

    def _recorded(self, target: Target) -> tuple[Environment, list[Outcome]] | None:
        if isinstance(self.source, Path):
            return None
        for record in reversed(self.records):
            rows = {row.repro: row for row in record.rows if row.case == self.source.info.id}
            wanted = [rows[repro.id] for repro in self.source.repros if repro.id in rows]
            for column, environment in enumerate(record.environments):
                outcomes = [row.variants[cell].outcome for row in wanted if (cell := row.cells[column]) is not None]
                is_whole = len(outcomes) == len(self.source.repros) and all(each.kind != "not_run" for each in outcomes)
                if is_whole and self._stands_for(environment, target):
                    return environment, outcomes
        return None

    def _stands_for(self, environment: Environment, target: Target) -> bool:
        """Whether a recorded environment can replace `target`: same plain release, layers, platform, device, mode."""
        if environment.named_by_user or not isinstance(target.source, Release) or not target.is_release:
            return False
        here = f"{platform.system()}-{platform.machine()}".lower(), self.fleet.columns[0].runtime
        layers = {name: environment.version_of(name) for name in environment.layers}
        return (
            (environment.platform, runtime_of(environment)) == here
            and (environment.library, environment.version) == (target.source.library, target.source.version)
            and layers == {layer.name: layer.version for layer in target.layers}
        )
