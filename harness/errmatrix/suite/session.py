"""One run of the suite: the one-step gate, with its settings from environment variables and `[tool.errmatrix]`."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from errmatrix.catalogue.selection import parse_libraries, parse_tiers
from errmatrix.common.config import load_config
from errmatrix.common.errors import UsageError
from errmatrix.common.model import EAGER, Results, Row
from errmatrix.reporting.gate.checking import Terms, like_baseline, load_baselines
from errmatrix.reporting.gate.judge import Judge
from errmatrix.reporting.gate.known import KnownChange
from errmatrix.reporting.gate.known_file import DEFAULT_PATH
from errmatrix.reporting.gate.pairing import baseline_for
from errmatrix.reporting.gate.replaying import modules_of_baselines, replay_baseline, stored_entries, with_corpus
from errmatrix.reporting.gate.report import CheckReport
from errmatrix.results.comparison.accidents import with_accidents_marked
from errmatrix.results.comparison.kinds import parse_fail_on
from errmatrix.results.recording.recorder import named
from errmatrix.running.execution.client import Worker
from errmatrix.running.execution.permissions import Permissions
from errmatrix.running.execution.selection import EnvironmentSelection

Key = tuple[str, str]


def _setting(name: str) -> list[str]:
    """Its value, as a list of none or one."""
    return list(filter(None, [os.environ.get(f"ERRMATRIX_{name}")]))


class Session:
    """`keys` names the tests: each repro of any baseline."""

    def __init__(self) -> None:
        config = load_config()
        baseline = next(iter(_setting("BASELINE")), config.baseline)
        if baseline is None:
            raise UsageError(
                "There is no baseline to compare with. Make one with `errmatrix check baseline.json --update`, and "
                "name it in ERRMATRIX_BASELINE or as `baseline` in [tool.errmatrix]."
            )
        entries = stored_entries(next(map(Path, _setting("CORPUS")), config.corpus))
        default_known = config.known or DEFAULT_PATH
        terms = Terms(
            known=next(map(Path, _setting("KNOWN")), default_known if default_known.exists() else None),
            fail_on=parse_fail_on(_setting("FAIL_ON") or config.fail_on),
            without=_setting("WITHOUT") or config.without,
            tiers=parse_tiers(_setting("TIER") or config.tier),
            libraries=parse_libraries(_setting("LIBRARY") or config.library),
        )
        asked = map(terms.asked_of, load_baselines(baseline))
        self.baselines = [with_accidents_marked(with_corpus(each, entries)) for each in asked]
        self.judge = terms.judge(self.baselines)
        environments = EnvironmentSelection(
            python=_setting("PYTHON"),
            package=_setting("PACKAGE") or config.package,
            device=_setting("DEVICE"),
            mode=_setting("MODE") or ([] if len(self.baselines) == 1 else [EAGER]),
            permissions=Permissions(
                (*config.allow_write, *map(Path, _setting("ALLOW_WRITE"))),
                config.allow_network or _setting("ALLOW_NETWORK") in (["1"], ["true"]),
                config.pass_env,
            ),
        )
        self.fleet = like_baseline(environments, self.baselines).fleet()
        if len(self.fleet.targets) > 1:
            raise UsageError(
                "The suite checks one build, and several versions are selected. Set ERRMATRIX_PACKAGE to one."
            )
        self.fleet.devices, self.fleet.modes = self.fleet.devices[:1], self.fleet.modes[:1]
        self.keys = list(dict.fromkeys(row.key for results in self.baselines for row in results.results))
        if not self.keys:
            raise UsageError(f"Nothing to compare: {baseline} has no repro. Write it again with --update.")

    @contextmanager
    def start(self) -> Iterator["Build"]:
        with self.fleet.all_at_once(modules_of_baselines(self.baselines)) as workers:
            if self.fleet.failures:
                raise self.fleet.failures[0]
            [worker] = workers
            name = next(iter(_setting("NAME")), None)
            worker.environment = named(worker.identify(), name, self.fleet, worker.settings.column)
            yield Build(worker, baseline_for(self.baselines, worker.environment), self.judge)


class Build:
    """The running build, and the baseline that belongs to it."""

    def __init__(self, worker: Worker, baseline: Results, judge: Judge) -> None:
        self.worker, self.baseline, self.judge = worker, baseline, judge
        self.rows = {row.key: row for row in baseline.results}
        self._cases = baseline.case_info
        self._by_case = defaultdict(list)
        for row in baseline.results:
            self._by_case[row.case].append(row)
        self._answers: dict[Key, Row] = {}

    def check(self, key: Key) -> CheckReport:
        """The gate's report on one repro."""
        old = replace(self.baseline, results=[self.rows[key]], cases=[self._cases[key[0]]])
        new = replay_baseline(self.worker, self.worker.environment, old, self.judge)
        self._answers.update({row.key: row for row in new.results})
        return self.judge.report([(old, new)])

    def stale_entries(self, case: str) -> list[KnownChange]:
        """Known only once every repro of the case has run in this process."""
        old = self._by_case[case]
        if any(row.key not in self._answers for row in old):
            return []
        new = Results(self.worker.environment, [self._answers[row.key] for row in old])
        return self.judge.report([(replace(self.baseline, results=old, cases=[self._cases[case]]), new)]).stale
