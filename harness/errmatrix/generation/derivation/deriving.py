"""From seeds to repros: survey, choose, shrink, describe and confirm."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from errmatrix.common.model import Tier
from errmatrix.common.progress import Progress
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Place
from errmatrix.generation.derivation.confirming import confirmed
from errmatrix.generation.derivation.describing import Derived, as_derived
from errmatrix.generation.derivation.more_seeds import batched_and_doubled
from errmatrix.generation.derivation.naming import Stem
from errmatrix.generation.derivation.shrinking import shown_in, shrink
from errmatrix.generation.derivation.survey import survey
from errmatrix.generation.derivation.trial import Trial
from errmatrix.generation.derivation.tripwires import Depth, choose
from errmatrix.inside.parameters import POSITION
from errmatrix.running.execution.client import Task, Worker
from errmatrix.running.execution.fleet import Fleet
from errmatrix.running.runtimes import runtime_for

# A huge size should fail to allocate at once, and small calls take milliseconds.
MEMORY_GB = 1.0
TIMEOUT = 2.0
MOST_REFUSALS = 5


@dataclass
class Derivation:
    found: list[Derived]
    tried: int


def with_limits(fleet: Fleet, search_path: tuple[Path, ...] = ()) -> Fleet:
    """Return a copy of `fleet` with the memory and time limits for deriving. The copy shares its `failures` list."""
    on_gpu = any(runtime_for(device).on_gpu for device in fleet.devices)
    timeout = fleet.settings.timeout or (None if on_gpu else TIMEOUT)
    return replace(
        fleet, settings=replace(fleet.settings, memory_gb=MEMORY_GB, timeout=timeout, search_path=search_path)
    )


def warn_of_refusals(workers: Iterable[Worker], progress: Progress, reported: Collection[str]) -> None:
    """Warn about the first few changed calls that confinement blocked. They are not findings."""
    refusals = [each for worker in workers for each in worker.refusals if each not in reported]
    for refusal in refusals[:MOST_REFUSALS]:
        progress.warn(f"A changed call was left out: {refusal}")
    if refusals[MOST_REFUSALS:]:
        progress.warn(f"So were {len(refusals) - MOST_REFUSALS} more.")


def derive(
    worker: Worker,
    seeds: Sequence[Seed],
    stem_of: Callable[[Seed, Place], Stem],
    depth: Depth,
    is_wanted: Callable[[Trial], bool] = lambda trial: True,
) -> Derivation:
    """Derive confirmed repros from seeds of any operations. `stem_of` gives the first two parts of a case's id."""
    surveyed, tried = survey(worker, seeds, with_variants=depth != "brief")
    by_operation = defaultdict(list)
    for trial in surveyed:
        by_operation[trial.seed.key].append(trial)
    chosen = [each for trials in by_operation.values() for each in _with_trust_noted(choose(trials, depth), trials)]
    chosen = list(filter(is_wanted, chosen))
    # Hangs are not shrunk, since every attempt would wait for the time limit.
    hangs, chosen = ([each for each in chosen if (each.outcome.kind == "hung") == is_hang] for is_hang in (True, False))
    small = shrink(worker, chosen)
    tier: Tier = "private" if depth == "private" else "derived"

    # The variants include the unshrunk call, since a stray access may crash only now and then once it is shrunk.
    findings = [pair for pair in zip(small, chosen, strict=True) if pair[1].is_finding and not pair[1].is_rejected]
    variants = worker.complete(_variants_of(worker, *pair) for pair in findings)
    distinct: dict[tuple[str, str], Trial] = {}
    for trial in (*hangs, *small, *(each for own in variants for each in own[: None if depth == "full" else 1])):
        distinct.setdefault((trial.seed.key, trial.texts.source), trial)
    described = worker.complete(
        as_derived(worker, each, stem_of(each.seed, each.place), tier) for each in distinct.values()
    )
    once = {(each.case.id, each.repro.script.source): each for each in described if each}
    return Derivation(confirmed(worker, list(once.values()), is_replayed=depth == "every"), tried)


def _variants_of(worker: Worker, small: Trial, whole: Trial) -> Task[list[Trial]]:
    """Repeat a finding at other sizes, ranks and dtypes, so that its history does not rest on one script."""
    found = [whole]
    for seed in batched_and_doubled(small.seed):
        if seed != small.seed and (variant := (yield from shown_in(worker, small, seed))):
            found.append(variant)
    return found


def _with_trust_noted(chosen: Sequence[Trial], trials: Sequence[Trial]) -> list[Trial]:
    """Set `trusts_indices` on the chosen seeds if a bad index or size crashed, a far index passed, or it is sparse."""

    def shows_trust(trial: Trial) -> bool:
        node, change = trial.place.node, trial.change
        if not isinstance(node, Array) or change.empties:
            return False
        is_index = node.may_be_indices and (trial.place.role == POSITION or "sparse" in trial.place.owner.name)
        is_far_index = is_index and change.mistake == "index" and (change.is_distinct or change.is_huge)
        is_fatal = trial.outcome.kind == "crashed" and change.kind in ("index", "size")
        return is_fatal or (is_far_index and not trial.is_rejected) or "sparse" in trial.place.owner.name

    trusts = any(map(shows_trust, trials))
    return [replace(each, seed=structs.replace(each.seed, trusts_indices=trusts)) for each in chosen]
