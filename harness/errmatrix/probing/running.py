"""Running the mistakes that are derived from a user's call, and keeping one of each behaviour."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from msgspec import structs

from errmatrix.attempts.running import check_script
from errmatrix.catalogue.corpus import Entry, write_entry
from errmatrix.derivation.deriving import Derived, derive
from errmatrix.derivation.reading import ValidCall
from errmatrix.derivation.seed import Seed
from errmatrix.errors import UsageError
from errmatrix.execution.client import Worker
from errmatrix.execution.fleet import Fleet
from errmatrix.messages import signature
from errmatrix.model import Environment, Row
from errmatrix.recording.replay import failures_among, replay, unrun_row
from errmatrix.subjects import other_modules

# A huge size should fail to allocate at once, and a huge count should not be waited for.
MEMORY_GB = 1.0
SHORTEST_TIMEOUT = 2.0
# Times what reading the seed took, which runs the script twice.
PATIENCE = 3


@dataclass(frozen=True)
class Finding:
    """One mistake in one environment."""

    derived: Derived
    environment: Environment
    row: Row

    @property
    def behaviour(self) -> tuple[object, ...]:
        """Silence, a crash and a wrong result count apart here."""
        return self.row.outcome.category, self.is_wrong_result, signature(self.row.outcome)

    @property
    def is_wrong_result(self) -> bool:
        return self.derived.has_twin and self.row.outcome.category == "accepted"


@dataclass
class Probe:
    """`findings` are worst first. `tried` counts the mistakes, of which only those that differ are kept."""

    seed: Seed
    findings: list[Finding]
    tried: int


def probe_script(script: Path, fleet: Fleet) -> Probe | None:
    """None if no environment could start. Those that fail, or in which the call does, are in `fleet.failures`."""
    call = ValidCall.read(check_script(script))
    fleet.settings = replace(fleet.settings, memory_gb=MEMORY_GB, search_path=(script.absolute().parent,))
    with fleet.all_at_once(other_modules([call.source]), needs_subject=False) as workers:
        seeds = {worker: seed for worker in workers if (seed := _seed_in(worker, call, fleet))}
        if not seeds:
            return None
        seed = next(iter(seeds.values()))
        mistakes = list({(each.case.id, each.repro.id): each for each in derive(seed)}.values())
        if not mistakes:
            raise UsageError(
                f"The last call of {script}, {seed.operation}, has no argument that a rule can break. The rules take "
                "tensors, arrays, images, modes, buffers, integers and short lists of integers."
            )
        columns = [_run(worker, mistakes, fleet) for worker in seeds]
    findings = [finding for alike in _distinct(mistakes, columns) for finding in alike]
    return Probe(seed, sorted(findings, key=_severity), len(mistakes))


def save_cases(probe: Probe, folder: Path) -> int:
    """Write the findings as a corpus, and return the number of its cases."""
    kept = {(each.derived.case.id, each.derived.repro.id): each.derived for each in probe.findings}
    unchecked = {each.row.key for each in probe.findings if each.row.outcome.verdict == "unchecked"}
    entries = []
    for _, group in groupby(sorted(kept, key=lambda key: key[0]), lambda key: key[0]):
        keys = list(group)
        repros = [structs.replace(kept[key].repro, alone=kept[key].repro.alone or key in unchecked) for key in keys]
        entries.append(Entry(kept[keys[0]].case, tuple(repros)))
    for entry in entries:
        write_entry(folder, entry)
    return len(entries)


def _seed_in(worker: Worker, call: ValidCall, fleet: Fleet) -> Seed | None:
    started = time.monotonic()
    try:
        seed = call.seed_in(worker)
    except UsageError as failure:
        fleet.failures.append(failure)
        return None
    if not (worker.settings.timeout or worker.runtime.on_gpu):
        worker.timeout = max(SHORTEST_TIMEOUT, PATIENCE * (time.monotonic() - started))
    return seed


def _run(worker: Worker, mistakes: Sequence[Derived], fleet: Fleet) -> list[Finding | None]:
    """For each mistake its finding, or None where the outcome says nothing about the library."""
    pending = [unrun_row(each.case.id, each.repro) for each in mistakes]
    rows = {}
    with fleet.progress.task(f"Probing in {worker.environment.name}", len(pending)) as advance:
        for row in replay(worker, pending):
            rows[row.key] = row
            advance(1)
    fleet.failures += failures_among(list(rows.values()), worker.environment.name, "Probe again.")
    findings: list[Finding | None] = []
    for mistake, row in zip(mistakes, (rows[each.key] for each in pending), strict=True):
        counts = row.outcome.kind != "not_run" and mistake.says_something(row.outcome)
        findings.append(Finding(mistake, worker.environment, row) if counts else None)
    return findings


def _distinct(mistakes: Sequence[Derived], columns: Sequence[Sequence[Finding | None]]) -> list[list[Finding]]:
    """The simplest mistake of each argument, rule and behaviour."""
    first: dict[tuple[object, ...], list[Finding]] = {}
    for mistake, across in zip(mistakes, zip(*columns, strict=True), strict=True):
        behaviours = [each and each.behaviour for each in across]
        first.setdefault((mistake.case.id, *behaviours), list(filter(None, across)))
    return list(first.values())


def _severity(finding: Finding) -> tuple[int, float]:
    ranks = {"crashed": 1, "hung": 2, "accepted": 3, "legitimate": 5}
    return 0 if finding.is_wrong_result else ranks.get(finding.row.outcome.category, 4), finding.row.score or 0
