"""Dropping flaky repros, which would fail a build by chance."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from errmatrix.common.messages import behaviour
from errmatrix.common.model import CaseInfo, Outcome
from errmatrix.generation.calls.tree import Container
from errmatrix.generation.derivation.describing import Derived
from errmatrix.generation.derivation.trial import Trial, is_exhausted, time_limit
from errmatrix.results.recording.replay import replay, unrun_row
from errmatrix.running.execution.client import Job, Worker
from errmatrix.running.runtimes import can_run
from errmatrix.running.runtimes.base import in_worker

# Extra isolated runs of an unrejected repro: an access out of bounds can be silent in one run and fatal in the next.
REPEATS = 3
# A hang has to outlast this many time limits.
PATIENCE = 5
_FILL_ALLOCATIONS = f"{in_worker('system')}.fill_allocations(True)"


def confirmed(worker: Worker, found: Sequence[Derived], *, is_replayed: bool = False) -> list[Derived]:
    """Return the repros that behave the same when rerun where they were derived. Findings are rerun alone too.

    Pass `is_replayed` if the caller will replay each repro and use that outcome. Hangs are then not rerun here.
    """
    hangs = [each for each in found if each.trial.outcome.kind == "hung"]
    if not is_replayed:
        jobs = [Job(each.repro.script, alone=True, timeout=PATIENCE * time_limit(worker)) for each in hangs]
        hangs = [each for each, outcome in zip(hangs, worker.run(jobs), strict=True) if outcome.kind == "hung"]
    kept = [each for each in found if each.trial.outcome.kind != "hung"]
    if not is_replayed:
        kept = _agreeing(kept, _run(worker, kept, alone=False))
    for turn in range(REPEATS):
        is_doubted = turn == 0 or not is_replayed
        doubted = [each for each in kept if each.trial.is_finding or (each.repro.alone and is_doubted)]
        kept = _agreeing(kept, _run(worker, doubted, alone=True))
    rejected = [each for each in kept if each.trial.is_rejected and _may_read_past_an_argument(each.trial)]
    return [*hangs, *_agreeing(kept, _run(worker, rejected, alone=True, in_dirty_memory=True))]


def _agreeing(found: Sequence[Derived], reruns: dict[Derived, Outcome]) -> list[Derived]:
    """Return the repros that were not rerun, or that did the same again."""
    return [each for each in found if each not in reruns or _agrees(each.trial, reruns[each])]


def _agrees(trial: Trial, outcome: Outcome) -> bool:
    if trial.is_rejected:
        return behaviour(outcome) == behaviour(trial.outcome)
    return outcome.kind != "unsupported" and dataclasses.replace(trial, outcome=outcome).behaviour == trial.behaviour


def is_too_short(case: CaseInfo) -> bool:
    """Whether a kernel that does not check the case's argument may read what lies behind it."""
    return case.kind in ("size", "buffer") and case.side in ("low", "empty")


def _may_read_past_an_argument(trial: Trial) -> bool:
    """Whether the refusal may come from stray memory, read past a short list or through an unchecked index."""
    is_list = isinstance(trial.place.node, Container) and trial.change.side == "low" and not trial.change.is_huge
    return is_list or trial.seed.trusts_indices


def steady(worker: Worker, found: Sequence[Derived]) -> list[Derived]:
    """Return the repros that are not flaky in another release. New hangs are dropped: each recording would wait."""
    runnable = [each for each in found if can_run(worker.environment, each.case, each.repro.script)]
    first = _run(worker, runnable, alone=False)
    failed = {each for each in runnable if _cannot_be_recorded(each.trial, first[each])}
    for _ in range(REPEATS):
        doubted = [each for each in runnable if each not in failed and _may_vary(each, first[each])]
        again = _run(worker, doubted, alone=True)
        failed |= {each for each in doubted if behaviour(again[each]) != behaviour(first[each])}
    return [each for each in found if each not in failed]


def _cannot_be_recorded(trial: Trial, outcome: Outcome) -> bool:
    if trial.change.is_huge and is_exhausted(outcome, is_huge=True):
        return True
    # A check can raise where an old release returns another type, and that release could then not be recorded.
    return bool(outcome.check_error) or (outcome.kind == "hung" and not trial.is_finding)


def _may_vary(found: Derived, outcome: Outcome) -> bool:
    """Whether the outcome may depend on stray memory: a crash, an unsafe acceptance, or a finding's rejection."""
    if outcome.has_message:
        return found.trial.is_finding
    return outcome.kind == "crashed" or (
        outcome.kind == "accepted" and not (found.repro.is_harmless and outcome.legitimate)
    )


def _run(
    worker: Worker, found: Sequence[Derived], *, alone: bool, in_dirty_memory: bool = False
) -> dict[Derived, Outcome]:
    """Rerun the repros. `in_dirty_memory` fills new allocations with junk first, and changes no line number."""
    rows = {}
    for each in found:
        row = replace(unrun_row(each.case.id, each.repro), grading=None, alone=alone or each.repro.alone)
        if in_dirty_memory:
            row = replace(row, script=replace(row.script, source=f"{_FILL_ALLOCATIONS}; {row.script.source}"))
        rows[each] = row
    outcomes = {row.key: row.outcome for row in replay(worker, rows.values())}
    return {each: outcomes[row.key] for each, row in rows.items()}
