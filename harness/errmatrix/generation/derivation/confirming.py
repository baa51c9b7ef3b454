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

    def agrees(each: Derived, outcome: Outcome) -> bool:
        trial = each.trial
        if trial.is_rejected:
            return behaviour(outcome) == behaviour(trial.outcome)
        again = Trial(trial.seed, trial.place, trial.change, trial.texts, outcome)
        return outcome.kind != "unsupported" and again.behaviour == trial.behaviour

    hangs = [each for each in found if each.trial.outcome.kind == "hung"]
    if not is_replayed:
        jobs = [Job(each.repro.script, alone=True, timeout=PATIENCE * time_limit(worker)) for each in hangs]
        hangs = [each for each, outcome in zip(hangs, worker.run(jobs), strict=True) if outcome.kind == "hung"]
    kept = [each for each in found if each.trial.outcome.kind != "hung"]
    for turn in range(is_replayed, 1 + REPEATS):
        is_doubted = turn < 2 or not is_replayed
        doubted = [each for each in kept if not turn or (each.repro.alone and is_doubted) or each.trial.is_finding]
        outcomes = _run(worker, doubted, alone=bool(turn))
        failed = {id(each) for each, outcome in zip(doubted, outcomes, strict=True) if not agrees(each, outcome)}
        kept = [each for each in kept if id(each) not in failed]
    rejected = [each for each in kept if each.trial.is_rejected and _may_read_past_an_argument(each.trial)]
    outcomes = _run(worker, [_in_dirty_memory(each) for each in rejected], alone=True)
    failed = {id(each) for each, outcome in zip(rejected, outcomes, strict=True) if not agrees(each, outcome)}
    return [*hangs, *(each for each in kept if id(each) not in failed)]


def is_too_short(case: CaseInfo) -> bool:
    """Whether a kernel that does not check the case's argument may read what lies behind it."""
    return case.kind in ("size", "buffer") and case.side in ("low", "empty")


def _may_read_past_an_argument(trial: Trial) -> bool:
    """Whether the refusal may come from stray memory, read past a short list or through an unchecked index."""
    is_list = isinstance(trial.place.node, Container) and trial.change.side == "low" and not trial.change.is_huge
    return is_list or trial.seed.trusts_indices


def _in_dirty_memory(found: Derived) -> Derived:
    """Return the repro changed to fill new allocations with junk first. Its line numbers do not change."""
    script = replace(found.repro.script, source=f"{_FILL_ALLOCATIONS}; {found.repro.script.source}")
    return dataclasses.replace(found, repro=replace(found.repro, script=script))


def steady(worker: Worker, found: Sequence[Derived]) -> list[Derived]:
    """Return the repros that are not flaky in another release. New hangs are dropped: each recording would wait."""
    runnable = [each for each in found if can_run(worker.environment, each.case, each.repro.script)]
    first = dict(zip(map(id, runnable), _run(worker, runnable, alone=False), strict=True))
    huge = (each for each in runnable if each.trial.change.is_huge)
    failed = {id(each) for each in huge if is_exhausted(first[id(each)], is_huge=True)}
    failed |= {id(each) for each in runnable if first[id(each)].kind == "hung" and not each.trial.is_finding}
    # A check can raise where an old release returns another type, and that release could then not be recorded.
    failed |= {id(each) for each in runnable if first[id(each)].check_error}
    for _ in range(REPEATS):
        doubted = [each for each in runnable if id(each) not in failed and _may_vary(each, first[id(each)])]
        for each, outcome in zip(doubted, _run(worker, doubted, alone=True), strict=True):
            if behaviour(outcome) != behaviour(first[id(each)]):
                failed.add(id(each))
    return [each for each in found if id(each) not in failed]


def _may_vary(found: Derived, outcome: Outcome) -> bool:
    """Whether the outcome may depend on stray memory: a crash, an unsafe acceptance, or a finding's rejection."""
    if outcome.has_message:
        return found.trial.is_finding
    return outcome.kind == "crashed" or (
        outcome.kind == "accepted" and not (found.repro.is_harmless and outcome.legitimate)
    )


def _run(worker: Worker, found: Sequence[Derived], *, alone: bool) -> list[Outcome]:
    rows = [
        replace(unrun_row(each.case.id, each.repro), grading=None, alone=alone or each.repro.alone) for each in found
    ]
    outcomes = {row.key: row.outcome for row in replay(worker, rows)}
    return [outcomes[row.key] for row in rows]
