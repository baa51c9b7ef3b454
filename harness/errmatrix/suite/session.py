"""What one run of the suite compares, read from environment variables and `[tool.errmatrix]`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from errmatrix.catalogue.selection import CaseSelection
from errmatrix.comparison.changes import parse_fail_on
from errmatrix.comparison.gate import Judge, known_case_ids
from errmatrix.comparison.known import DEFAULT_PATH, read_known
from errmatrix.config import load_config
from errmatrix.environments.targets import select_targets
from errmatrix.errors import EnvironmentFailure, UsageError, did_you_mean
from errmatrix.execution.client import Worker
from errmatrix.execution.settings import WorkerSettings, parse_devices
from errmatrix.model import Results
from errmatrix.results import load_results


def _setting(name: str) -> str | None:
    return os.environ.get(f"ERRMATRIX_{name}") or None


def _path(name: str, default: Path | None) -> Path | None:
    typed = _setting(name)
    return Path(typed) if typed else default


class Session:
    def __init__(self) -> None:
        config = load_config()
        baseline = _path("BASELINE", config.baseline)
        if baseline is None:
            raise UsageError(
                "There is no baseline to compare with. Make one with `errmatrix record`, and name it in "
                "ERRMATRIX_BASELINE or as `baseline` in [tool.errmatrix]."
            )
        self.baselines = load_results([baseline])
        default_known = config.known or DEFAULT_PATH
        known = _path("KNOWN", default_known if default_known.exists() else None)
        self.known = read_known(known, known_case_ids(self.baselines)) if known else []
        fail_on = _setting("FAIL_ON")
        self.judge = Judge(self.known, parse_fail_on([fail_on] if fail_on else config.fail_on))
        self.settings = WorkerSettings(device=parse_devices([_setting("DEVICE") or "cpu"])[0])
        self.target = select_targets(pythons=list(filter(None, [_setting("PYTHON")])))[0]

        recorded = {row.key for results in self.baselines for row in results.results}
        entries = CaseSelection(corpus=_path("CORPUS", config.corpus)).entries()
        self.repros = [
            (entry.info, repro) for entry in entries for repro in entry.repros if (entry.info.id, repro.id) in recorded
        ]
        if not self.repros:
            raise UsageError(f"Nothing to compare: {baseline} has no repro of this corpus. Record it again.")

    @contextmanager
    def start(self) -> Iterator[tuple[Worker, Results]]:
        """The worker, and the baseline that belongs to it."""
        assert isinstance(self.target.source, Path)
        with self.target.worker(self.target.source, self.settings) as worker:
            by_name = {results.environment.name: results for results in self.baselines}
            baseline = self.baselines[0] if len(by_name) == 1 else by_name.get(worker.name)
            if baseline is None:
                raise UsageError(
                    f"No baseline is named {worker.name}.{did_you_mean(worker.name, by_name)} Name one file."
                )
            if baseline.environment.device_type != self.settings.device_type:
                raise UsageError(
                    f"The baseline is for the device {baseline.environment.device}. Set ERRMATRIX_DEVICE to it."
                )
            if missing := sorted(baseline.environment.installed - worker.environment.installed):
                raise EnvironmentFailure(
                    f"{self.target} lacks {' and '.join(missing)}, which the baseline had. Install it."
                )
            yield worker, baseline
