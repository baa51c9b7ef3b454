"""Trying every change that the rules give for some seeds."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Constant, Image, Place
from errmatrix.generation.derivation.follow_ups import ends_a_pair, is_risky, leads_a_pair, matters_to_gradients
from errmatrix.generation.derivation.more_seeds import (
    for_other_kernels,
    with_each_array_left_out,
    with_each_flag_turned,
    with_each_option,
)
from errmatrix.generation.derivation.trial import LEGITIMATE, Trial, attempt
from errmatrix.generation.rules import changes_at
from errmatrix.generation.rules.rule import Change, Twin
from errmatrix.running.execution.client import Worker

Attempt = tuple[Seed, Place, Change]


def survey(worker: Worker, seeds: Sequence[Seed], *, with_variants: bool) -> tuple[list[Trial], int]:
    """Try every change of every seed. A seed has a few hundred at most, so none is left to chance.

    Return the trials, and the number of changes tried, which includes those discarded as uninformative.
    `with_variants` adds each documented option, risky changes with each flag flipped, calls without an optional array,
    twins in other kernels, pairs of changes, and accepted changes followed by `backward()`.
    """
    first = list(_attempts([*seeds, *(with_each_option(worker, seeds) if with_variants else ())]))
    trials = _run(worker, first)
    if not with_variants:
        return trials, len(first)
    richest = {seed.key: seed for seed in reversed(seeds)}
    variants = {key: list(with_each_flag_turned(seed)) for key, seed in richest.items()}
    of_richest = [trial for trial in trials if trial.seed is richest[trial.seed.key]]
    flagged = [
        (variant, trial.place, trial.change)
        for trial in of_richest
        if is_risky(trial.place, trial.change, trial.is_rejected)
        for variant in variants[trial.seed.key]
    ]
    flagged += _attempts(
        [each for seed in richest.values() for each in with_each_array_left_out(seed)], only_given=True
    )
    flagged += _in_other_kernels(richest.values())
    flagged += _pairs(of_richest)
    trials += _run(worker, flagged)
    backward = [
        (replace(trial.seed, backward=True), trial.place, trial.change)
        for trial in trials
        if trial.behaviour == LEGITIMATE and _has_gradient(trial)
        if matters_to_gradients(trial.place, trial.change)
    ]
    return [*trials, *_run(worker, backward)], len(first) + len(flagged) + len(backward)


def _attempts(seeds: Sequence[Seed], *, only_given: bool = False) -> Iterator[Attempt]:
    """Yield the changes to try. Dtypes and huge numbers, which are slow, are tried once per argument, not per seed."""
    seen = set()
    for seed in seeds:
        for place in seed.given if only_given else seed.places:
            key = seed.key, place.label, place.axis, type(place.node), getattr(place.node, "dtype", None)
            for change in changes_at(seed, place):
                is_once = change.is_checked_once or (change.is_huge and not isinstance(place.node, Array | Image))
                if not (change.is_refinement or (is_once and key in seen)):
                    yield seed, place, change
            seen.add(key)


def _run(worker: Worker, attempts: Sequence[Attempt]) -> list[Trial]:
    return list(filter(None, worker.complete(attempt(worker, *each) for each in attempts)))


def _in_other_kernels(seeds: Iterable[Seed]) -> Iterator[Attempt]:
    for seed in (variant for each in seeds if each.is_repeatable for variant in for_other_kernels(each)):
        for place in seed.given:
            for change in changes_at(seed, place):
                if isinstance(change.rule, Twin) and change.rule.keeps_the_values:
                    yield seed, place, change


def _pairs(trials: Sequence[Trial]) -> Iterator[Attempt]:
    """Yield second changes to try on each call that stayed valid after a first change."""
    fatal = {each.seed.key for each in trials if each.outcome.kind == "crashed" and not each.change.is_huge}
    for trial in trials:
        first = trial.change
        if trial.behaviour == LEGITIMATE and leads_a_pair(trial.place, first) and trial.seed.key not in fatal:
            seed = replace(first.applied(trial.seed, trial.place), is_repeatable=False, leaves=(), is_variant=True)
            for place in (each for each in seed.places if isinstance(each.node, Constant)):
                changes = changes_at(seed, place) if place.label != trial.place.label else ()
                yield from ((seed, place, each) for each in changes if ends_a_pair(place, each))


def _has_gradient(trial: Trial) -> bool:
    seed, first = trial.seed, trial.seed.outputs[0]
    is_float = isinstance(first, Array) and first.adapter.has_gradients and first.is_floating
    return is_float and not (seed.writes_to_an_argument or seed.writes_to(trial.place))
