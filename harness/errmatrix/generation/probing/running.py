"""Deriving the mistakes of a user's call, and running them in each environment."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

from errmatrix.catalogue.corpus import write_entry
from errmatrix.common.errors import UsageError
from errmatrix.common.files import check_script
from errmatrix.common.model import EAGER, Environment, Row
from errmatrix.common.subjects import other_modules
from errmatrix.generation.derivation.deriving import derive, with_limits
from errmatrix.generation.derivation.describing import Derived, as_entries
from errmatrix.generation.derivation.naming import slug
from errmatrix.generation.derivation.trial import Trial, is_exhausted
from errmatrix.generation.probing.script import UsersCall
from errmatrix.results.grading.symptoms import Symptom, symptom_of
from errmatrix.results.recording.replay import failures_among, replay, rows_for_mode, unrun_row
from errmatrix.running.execution.client import Worker
from errmatrix.running.execution.fleet import Fleet
from errmatrix.running.runtimes import can_run

FAMILY = "probe"
# Times what reading the seed took, which runs the script several times.
PATIENCE = 3
# Hypothesis begins no shrink after this long. A slow script's mistakes then stay as large as its call.
SHRINK_SECONDS = 12


@dataclass(frozen=True)
class Finding:
    """One mistake in one environment."""

    derived: Derived
    environment: Environment
    row: Row

    @property
    def symptom(self) -> Symptom | None:
        return symptom_of(self.row)

    @property
    def is_finding(self) -> bool:
        """Whether it is a fault whatever its message says."""
        return self.symptom is not None

    @property
    def is_wrong_result(self) -> bool:
        return self.symptom == Symptom.WRONG_RESULT


@dataclass
class Probe:
    """`findings` are worst first. `tried` counts the mistakes, of which only those that differ are kept."""

    operation: str
    findings: list[Finding]
    tried: int


def probe_script(script: Path, fleet: Fleet) -> Probe | None:
    """None if no environment could start. Those that fail, or in which the call does, are in `fleet.failures`."""
    call = UsersCall.read(check_script(script))
    limited = with_limits(fleet, search_path=(script.absolute().parent,))
    modules = other_modules([call.source])
    found: dict[str, Derived] = {}
    operation, tried, usable = "", 0, []
    with limited.in_eager().all_at_once(modules, needs_subject=False, in_turn=True) as workers:
        deadline = time.monotonic() + SHRINK_SECONDS
        for worker in workers:
            started = time.monotonic()
            try:
                seed = call.seed_in(worker, fleet.settings.timeout or worker.runtime.timeout)
            except UsageError as failure:
                fleet.failures.append(failure)
                continue
            if worker.settings.timeout and not fleet.settings.timeout:
                worker.timeout = max(worker.settings.timeout, PATIENCE * (time.monotonic() - started))
            with fleet.progress.task(f"Probing in {worker.environment.name}"):
                derivation = derive(worker, [seed], _stem, "every", lambda: time.monotonic() < deadline)
            if not derivation.tried:
                raise UsageError(
                    f"The last call of {script}, {seed.operation}, has no argument that a rule can break. "
                    "The rules take tensors, arrays, images, modes, buffers, integers and lists."
                )
            # What an earlier environment rejects stays wrong in a later one.
            found = {**{each.repro.script.source: each for each in derivation.found}, **found}
            operation, tried = seed.operation, max(tried, derivation.tried)
            usable.append(worker)
        chosen = list(found.values())
        findings = [each for worker in usable if EAGER in fleet.modes for each in _run(worker, chosen, fleet)]
    # The other modes are too slow to try every mistake in, so they get those that differ in eager.
    if usable and (modes := [mode for mode in fleet.modes if mode != EAGER]):
        slow = replace(fleet, modes=modes, settings=replace(fleet.settings, search_path=limited.settings.search_path))
        for own in slow.each(lambda worker, _: _run(worker, chosen, fleet), modules=modules, needs_subject=False):
            findings += own
    return Probe(operation, sorted(findings, key=_severity), tried) if usable else None


def save_cases(probe: Probe, folder: Path) -> int:
    """Write the findings as a corpus, and return the number of its cases."""
    entries = as_entries({each.row.key: each.derived for each in probe.findings}.values())
    for entry in entries:
        write_entry(folder, entry)
    return len(entries)


def _stem(trial: Trial) -> str:
    return f"{FAMILY}/{slug(trial.seed.name)}"


def _run(worker: Worker, found: list[Derived], fleet: Fleet) -> list[Finding]:
    suitable = [
        each
        for each in found
        if worker.runtime.mode == EAGER or can_run(worker.environment, each.case, each.repro.script)
    ]
    pending = {(each.case.id, each.repro.id): each for each in suitable}
    unrun = [unrun_row(each.case.id, each.repro) for each in suitable]
    rows = {row.key: row for row in replay(worker, rows_for_mode(worker, unrun, fleet.progress))}
    fleet.failures += failures_among(list(rows.values()), worker.environment.name, "Probe again.")
    return [
        Finding(each, worker.environment, row)
        for key, each in pending.items()
        if (row := rows.get(key))
        if row.outcome.kind not in ("unsupported", "not_run") and not is_exhausted(row.outcome, each.trial.change)
    ]


def _severity(finding: Finding) -> tuple[int, bool, float]:
    rank = len(Symptom) if finding.symptom is None else finding.symptom
    return rank, finding.row.outcome.legitimate, finding.row.score or 0
