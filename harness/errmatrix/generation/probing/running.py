"""Deriving the mistakes of valid calls, and running them in each environment."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from msgspec import structs

from errmatrix.common.errors import UsageError
from errmatrix.common.model import EAGER, Row
from errmatrix.common.progress import Pace
from errmatrix.common.subjects import other_modules
from errmatrix.common.text import counted
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.derivation.deriving import derive, warn_of_refusals, with_limits
from errmatrix.generation.derivation.describing import Derived, as_entries
from errmatrix.generation.derivation.trial import is_exhausted
from errmatrix.generation.probing.findings import (
    Batch,
    CutOff,
    Journal,
    Probe,
    ProbeRow,
    Variation,
    mistakes_of,
    worst_first,
)
from errmatrix.generation.probing.searching import SearchOptions, searched
from errmatrix.generation.probing.sources import Source
from errmatrix.generation.searching.searching import Counts
from errmatrix.results.recording.replay import failures_among, replay, rows_for_mode, unrun_row
from errmatrix.running.execution.client import Worker
from errmatrix.running.execution.fleet import Fleet
from errmatrix.running.runtimes import can_run

# Operations that are surveyed together, which keeps the children busy. An interruption loses one batch.
BATCH = 10
# Beside a search, the rules get this share of the time. They need about this long for a callable.
RULES_SHARE, SECONDS_FOR_RULES = 0.5, 0.5
# The repros of one crash that are tried in a fresh interpreter, each at the cost of an import.
MOST_PLAIN_RUNS = 3


def probe_calls(
    source: Source, fleet: Fleet, search: SearchOptions | None = None, keep: Callable[[Probe], object] = lambda _: None
) -> Probe:
    """Probe every seed of the source. Environments and scripts that fail are in `fleet.failures`.

    `keep` is called with all that was found so far, whenever the search adds to it.
    """
    limited = with_limits(fleet, search_path=source.search_path)
    modules = other_modules(source.texts)
    with limited.in_eager().all_at_once(modules, needs_subject=False, in_turn=True) as workers:
        started = time.monotonic()
        if search:
            source.narrow(lambda keys: search.sample(keys, len(workers) or 1), workers, fleet.progress)
        seeds = {worker: found for worker in workers if (found := source.seeds_in(worker, fleet))}
        keys = {seed.key for own in seeds.values() for seed in own}
        operations = sorted(keys, key=lambda key: (source.depth_of(key), key))
        reported = {refusal for worker in workers for refusal in worker.refusals}
        batches = [] if search else _run_batches(source, seeds, operations, fleet)
        if search and search.with_rules:
            batches = _run_briefly(source, seeds, operations, fleet, search.seconds * RULES_SHARE, started)
        findings = source.marked([each for batch in batches for each in batch.findings])
        probe = Probe(operations, worst_first(findings), sum(batch.tried for batch in batches))
        if search and seeds:
            _add_searched(probe, source, seeds, fleet, search, started + search.seconds, keep)
        warn_of_refusals(workers, fleet.progress, reported)
    findings = probe.findings
    if operations and not (probe.tried or (probe.searched and probe.searched.draws)):
        raise UsageError(
            f"{operations[0]} has no argument that a rule can break. "
            "The rules take tensors, arrays, images, modes, buffers, integers and lists."
        )
    chosen, findings = mistakes_of(findings), findings if EAGER in fleet.modes else []
    # The other modes are too slow to try every mistake in, so they get those that differ in eager.
    if seeds and (modes := [mode for mode in fleet.modes if mode != EAGER]):
        slow = replace(fleet, modes=modes, settings=replace(fleet.settings, search_path=source.search_path))
        for own in slow.each(lambda worker, _: _run(worker, chosen, fleet), modules=modules, needs_subject=False):
            findings += source.marked(own)
    return replace(probe, findings=worst_first(findings))


def _add_searched(
    probe: Probe,
    source: Source,
    seeds: dict[Worker, list[Seed]],
    fleet: Fleet,
    search: SearchOptions,
    deadline: float,
    keep: Callable[[Probe], object],
) -> None:
    probe.searched = Counts()
    try:
        keep(probe)
        for mistake in searched(source, seeds, search, deadline, probe.searched, fleet.progress):
            rows = [each for worker in seeds for each in _run(worker, [mistake], fleet)]
            probe.findings = worst_first([*probe.findings, *source.marked(rows)])
            keep(probe)
            fleet.progress.say(f"Found in {mistake.case.operation}: {mistake.repro.script.summary}")
    except (KeyboardInterrupt, SystemExit) as cause:
        raise CutOff(probe, cause) from None


def _run_briefly(
    source: Source, seeds: dict[Worker, list[Seed]], operations: list[str], fleet: Fleet, seconds: float, started: float
) -> list[Batch]:
    """Try the rules on one operation after another for `seconds`, unless there are clearly too many for that."""
    batches: list[Batch] = []
    if len(operations) <= max(1, seconds / SECONDS_FOR_RULES):
        with fleet.progress.task(f"Probing {counted(len(operations), 'callable')}", len(operations)) as advance:
            for key in operations:
                if not batches or time.monotonic() < started + seconds:
                    batches.append(_batch(source, _seeds_of([key], seeds), fleet))
                    advance(1)
    if len(batches) < len(operations):
        fleet.progress.warn(
            f"There was time to try the rules on {len(batches)} of {counted(len(operations), 'callable')}. "
            "Leave out --search to try them on all."
        )
    return batches


def _seeds_of(keys: list[str], seeds: dict[Worker, list[Seed]]) -> dict[Worker, list[Seed]]:
    return {worker: [seed for seed in own if seed.key in keys] for worker, own in seeds.items()}


def _run_batches(source: Source, seeds: dict[Worker, list[Seed]], operations: list[str], fleet: Fleet) -> list[Batch]:
    groups = [operations[at : at + BATCH] for at in range(0, len(operations), BATCH)]
    builds = [(worker.identify(), fleet.settings.timeout) for worker in seeds] if groups[1:] else None
    journal, batches = Journal([source.texts, operations, builds]), []
    with fleet.progress.task(f"Probing {counted(len(operations), 'callable')}", len(operations)) as advance:
        done = {number: batch for number in range(len(groups) - 1) if (batch := journal.read(number))}
        if done:
            fleet.progress.say(f"Continuing after the {len(done) * BATCH} that an earlier run probed.")
        for number, keys in enumerate(groups):
            failures = len(fleet.failures)
            pace = Pace(advance, len(keys))
            for worker in seeds:
                worker.pace = pace
            batches.append(done.get(number) or _batch(source, _seeds_of(keys, seeds), fleet))
            if number not in done and groups[number + 1 :] and len(fleet.failures) == failures:
                journal.write(number, batches[-1])
            pace.finish()
    for worker in seeds:
        worker.pace = None
    journal.discard()
    return batches


def _batch(source: Source, seeds: dict[Worker, list[Seed]], fleet: Fleet) -> Batch:
    found: dict[str, Derived] = {}
    tried = 0
    for worker, own in seeds.items():
        by_depth = defaultdict(list)
        for seed in own:
            by_depth[source.depth_of(seed.key)].append(seed)
        derivations = [derive(worker, alike, source.stem_of, depth) for depth, alike in by_depth.items()]
        # What an earlier environment rejects stays wrong in a later one.
        found = {**{each.repro.script.source: each for one in derivations for each in one.found}, **found}
        tried = max(tried, sum(each.tried for each in derivations))
    cases = {repro.script.source: entry.info for entry in as_entries(found.values()) for repro in entry.repros}
    mistakes = [
        Variation(cases[source], each.repro, each.trial.place.label, change.words, change.axis, change.is_huge)
        for source, each in found.items()
        for change in [each.trial.change]
    ]
    return Batch([each for worker in seeds for each in _with_plain_runs(worker, _run(worker, mistakes, fleet))], tried)


def _with_plain_runs(worker: Worker, findings: list[ProbeRow]) -> list[ProbeRow]:
    """Rerun each argument's crashes in a fresh interpreter until one recurs: some are fatal only in the harness."""
    crashes = defaultdict(list)
    for each in findings:
        if each.row.outcome.kind == "crashed":
            crashes[each.operation, each.mistake.case.argument].append(each.row)
    ran: dict[tuple[str, str], Row] = {}
    unshown = list(crashes.values())
    for turn in range(MOST_PLAIN_RUNS):
        # Try the first crash, then work back from the last, whose values lie farthest out of range.
        unshown = [own for own in unshown if own[turn:]]
        ran |= {row.key: row for row in replay(worker, [own[-turn] for own in unshown], confirm=1)}
        unshown = [own for own in unshown if not ran[own[-turn].key].plain_deaths]
    return [
        structs.replace(each, row=structs.replace(each.row, plain_runs=ran.get(each.row.key, each.row).plain_runs))
        for each in findings
    ]


def _run(worker: Worker, mistakes: Sequence[Variation], fleet: Fleet) -> list[ProbeRow]:
    suitable = [
        each
        for each in mistakes
        if worker.runtime.mode == EAGER or can_run(worker.environment, each.case, each.repro.script)
    ]
    unrun = [unrun_row(each.case.id, each.repro) for each in suitable]
    rows = {row.key: row for row in replay(worker, rows_for_mode(worker, unrun, fleet.progress))}
    fleet.failures += failures_among(list(rows.values()), worker.environment.name, "Probe again.")
    return [
        ProbeRow(each, worker.environment, row)
        for each in suitable
        if (row := rows.get((each.case.id, each.repro.id)))
        if row.outcome.kind not in ("unsupported", "not_run") and not is_exhausted(row.outcome, each.is_huge)
    ]
