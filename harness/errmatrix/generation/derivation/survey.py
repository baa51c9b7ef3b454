"""Trying every change that the rules give for some seeds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Constant, Image, Place
from errmatrix.generation.derivation.trial import LEGITIMATE, Trial, attempt
from errmatrix.generation.rules import changes_at
from errmatrix.generation.rules.rule import Change
from errmatrix.running.execution.client import Worker

Attempt = tuple[Seed, Place, Change]
# These choose no kernel, or they turn checks off, and then what follows is the caller's doing.
_NOT_DRAWN = ("pin_memory", "requires_grad", "unsafe", "check_invariants")


@dataclass
class Survey:
    """`tried` also counts the changes whose outcome said nothing."""

    trials: list[Trial]
    tried: int


def survey(worker: Worker, seeds: Sequence[Seed], *, with_variants: bool = True) -> Survey:
    """The rules give a seed a few hundred changes at most, so all are tried and none is left to chance.

    Then the riskiest are tried again with each flag turned over, and those that passed with `backward()` behind them.
    """
    first = list(_attempts(seeds))
    trials = _run(worker, first)
    if not with_variants:
        return Survey(trials, len(first))
    richest = {seed.key: seed for seed in reversed(seeds)}
    variants = {key: list(_with_each_flag_turned(seed)) for key, seed in richest.items()}
    flagged = [
        (variant, trial.place, trial.change)
        for trial in trials
        if trial.seed is richest[trial.seed.key]
        if trial.change.rule.is_risky(trial.place, trial.change, trial.is_rejected)
        for variant in variants[trial.seed.key]
    ]
    trials += _run(worker, flagged)
    backward = [
        (replace(trial.seed, backward=True), trial.place, trial.change)
        for trial in trials
        if trial.behaviour == LEGITIMATE and _has_gradient(trial)
        if trial.change.rule.matters_to_gradients(trial.place, trial.change)
    ]
    return Survey([*trials, *_run(worker, backward)], len(first) + len(flagged) + len(backward))


def _attempts(seeds: Sequence[Seed]) -> Iterator[Attempt]:
    """Huge numbers are slow, so those are tried once for each argument, as are the rules that need no more."""
    seen = set()
    for seed in seeds:
        for place in seed.places:
            key = seed.key, place.label, place.axis, type(place.node), getattr(place.node, "dtype", None)
            for change in changes_at(seed, place):
                is_once = change.rule.is_checked_once or (
                    change.rule.is_huge and not isinstance(place.node, Array | Image)
                )
                if not (change.is_refinement or (is_once and key in seen)):
                    yield seed, place, change
            seen.add(key)


def _run(worker: Worker, attempts: Sequence[Attempt]) -> list[Trial]:
    return list(filter(None, worker.complete(attempt(worker, *each) for each in attempts)))


def _with_each_flag_turned(seed: Seed) -> Iterator[Seed]:
    for place in seed.places:
        is_flag = isinstance(place.node, Constant) and type(place.node.value) is bool
        if isinstance(place.node, Constant) and is_flag and place.name not in _NOT_DRAWN:
            # A flag may make the call random, or change what it returns, so nothing is compared.
            yield replace(seed.with_node(place.path, Constant(not place.node.value)), is_repeatable=False)


def _has_gradient(trial: Trial) -> bool:
    seed, first = trial.seed, trial.seed.outputs[0]
    is_float = isinstance(first, Array) and first.library == "torch" and first.is_floating
    return is_float and not any(map(seed.writes_to, (*seed.given, trial.place)))
