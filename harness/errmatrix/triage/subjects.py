"""What `bisect` asks each release: a user's script, or a case's repros."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from errmatrix.catalogue.corpus import Entry
from errmatrix.environments.builder import BuildOptions, is_cached
from errmatrix.environments.releases import Library, Release
from errmatrix.environments.targets import Target
from errmatrix.errors import EnvironmentFailure, UsageError
from errmatrix.execution.settings import WorkerSettings
from errmatrix.model import Environment, Outcome
from errmatrix.progress import SILENT, Progress
from errmatrix.recording.replay import run_pairs
from errmatrix.report.matrix import Matrix
from errmatrix.scripts import packages_of
from errmatrix.triage.attempts import run_scripts
from errmatrix.triage.bisection import BUILT, CACHED, RECORDED, Observation


@dataclass
class Subject:
    """Supplies the `observe` and `cost` of a bisection."""

    source: Entry | Path
    library: Library
    settings: WorkerSettings = field(default_factory=WorkerSettings)
    build: BuildOptions = field(default_factory=BuildOptions)
    records: Sequence[Matrix] = ()
    progress: Progress = SILENT

    def __post_init__(self) -> None:
        self._recorded: dict[str, tuple[Environment, list[Outcome]]] = {}
        if isinstance(self.source, Path):
            return
        case = self.source.info
        if not self.source.repros:
            raise UsageError(f"{case.id} has no repro yet. Run `errmatrix generate`, then give its folder as --corpus.")
        if self.settings.device_type not in case.devices:
            raise UsageError(f"{case.id} does not run on {self.settings.device}. Use --device {case.devices[0]}.")
        if self.library == "pillow" and any(
            packages_of(each.script.source) - {"pillow", "numpy"} for each in self.source.repros
        ):
            raise UsageError(f"{case.id} needs torch, which --pillow environments lack. Use --torch A..B.")
        for matrix in self.records:
            self._read(matrix, self.source)

    def _read(self, matrix: Matrix, entry: Entry) -> None:
        """Only columns that stand for a plain release, on this platform and device."""
        rows = {row.repro: row for row in matrix.rows if row.case == entry.info.id}
        here = f"{platform.system()}-{platform.machine()}".lower()
        for column, environment in enumerate(matrix.environments):
            is_release = environment.name.startswith(f"{self.library}-{environment.version}-py")
            cells = [rows[each.id].at(column) if each.id in rows else None for each in entry.repros]
            outcomes = [cell.outcome for cell in cells if cell and cell.outcome.kind != "not_run"]
            if (
                is_release
                and (environment.platform, environment.device) == (here, self.settings.device_type)
                and len(outcomes) == len(cells)
            ):
                self._recorded[environment.version] = environment, outcomes

    def cost(self, release: Release) -> str:
        return RECORDED if release.version in self._recorded else CACHED if is_cached(release, self.build) else BUILT

    def observe(self, release: Release) -> Observation:
        origin = self.cost(release)
        if origin == RECORDED:
            return Observation(release, *self._recorded[release.version], origin)
        target = Target(release)
        with target.interpreter(self.build, self.progress) as python, target.worker(python, self.settings) as worker:
            if isinstance(self.source, Path):
                outcomes = [run_scripts(worker, [self.source])[0].outcome]
            else:
                outcomes = run_pairs(worker, [(each.script, each.control, True) for each in self.source.repros])
        if any(outcome.kind == "not_run" for outcome in outcomes):
            raise EnvironmentFailure(f"The worker for {release} died while the script ran.")
        return Observation(Release(release.library, worker.environment.version), worker.environment, outcomes, origin)
