"""Finding what a corpus lacks of a release's behaviours, so that deriving only adds and fixed defects keep a repro."""

from collections.abc import Sequence

from errmatrix.catalogue.corpus import Entry
from errmatrix.common.messages import signature
from errmatrix.common.model import CaseInfo, Outcome, Repro
from errmatrix.generation.derivation.describing import Derived
from errmatrix.generation.derivation.trial import LEGITIMATE, Trial
from errmatrix.results.grading.unmeant import is_defect
from errmatrix.results.recording.replay import replay, unrun_row
from errmatrix.running.execution.client import Worker
from errmatrix.running.runtimes import can_run


class Shown:
    """The behaviours that existing cases already show in one environment, by operation, argument and rule."""

    def __init__(self, worker: Worker, entries: Sequence[Entry]) -> None:
        pairs = [(entry.info, repro) for entry in entries for repro in entry.repros]
        self._rules: dict[tuple[str, ...], set[str]] = {}
        for (case, _), outcome in zip(pairs, _outcomes(worker, pairs), strict=True):
            if outcome:
                self._rules.setdefault((case.operation, case.argument, *signature(outcome)), set()).add(case.rule)

    def lacks(self, trial: Trial) -> bool:
        return trial.change.rule.name not in self._rules_like(trial)

    def lacks_finding(self, trial: Trial) -> bool:
        """Whether the trial is a finding that no case shows yet, under any rule. One repro per old defect is enough."""
        return trial.is_finding and not self._rules_like(trial)

    def _rules_like(self, trial: Trial) -> set[str]:
        verdict = "legitimate" if trial.behaviour == LEGITIMATE else "unchecked"
        behaviour = signature(trial.outcome) if trial.is_rejected else (verdict,)
        return self._rules.get((trial.seed.operation, trial.place.plain_label, *behaviour), set())


def mended(newest: Worker, found: Sequence[Derived]) -> list[Derived]:
    """Return each case's first repro that the newest release has fixed, by refusing it or giving the right result."""
    kept: dict[str, Derived] = {}
    for each, outcome in zip(found, _outcomes(newest, [(each.case, each.repro) for each in found]), strict=True):
        script = each.repro.script
        is_refused = outcome and outcome.has_message and not (is_defect(outcome) or each.case.is_valid)
        if is_refused or (outcome and outcome.legitimate and script.checks_result):
            kept.setdefault(each.case.id, each)
    return list(kept.values())


def _outcomes(worker: Worker, pairs: Sequence[tuple[CaseInfo, Repro]]) -> list[Outcome | None]:
    rows = [unrun_row(case.id, repro) for case, repro in pairs if can_run(worker.environment, case, repro.script)]
    outcomes = {row.key: row.outcome for row in replay(worker, rows)}
    return [outcomes.get((case.id, repro.id)) for case, repro in pairs]
