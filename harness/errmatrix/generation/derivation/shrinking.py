"""Shrinking a seed along with its change, while the behaviour holds."""

from collections.abc import Callable, Sequence
from functools import partial

from errmatrix.common.model import Outcome
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.reading import ValidCall
from errmatrix.generation.calls.shrinking import Keep, Shrinker
from errmatrix.generation.calls.tree import Array
from errmatrix.generation.calls.writing import write
from errmatrix.generation.derivation.trial import Trial, attempt
from errmatrix.generation.rules.rule import Change
from errmatrix.running.execution.client import Task, Worker


def shrink(worker: Worker, trials: Sequence[Trial], may_go_on: Callable[[], bool] = lambda: True) -> list[Trial]:
    """Hypothesis runs one example at a time, so the first passes of all trials run together before it."""
    shrinkers = [_shrinker(worker, trial) for trial in trials]
    worker.complete(each.first_pass() for each in shrinkers)
    for each in shrinkers:
        if may_go_on():
            each.finish(worker)
    return worker.complete(
        _unless_random(each.found or whole, whole) for each, whole in zip(shrinkers, trials, strict=True)
    )


def _shrinker(worker: Worker, trial: Trial) -> Shrinker[Seed, Trial]:
    """A wrong value is often right by chance, so a script that compares keeps a few distinct ones."""
    compares, place = bool(trial.texts.check), trial.place
    keep = Keep(
        place.path,
        least=3 if compares else 2,
        rank=trial.change.axis is not None and isinstance(place.node, Array),
        values=compares,
        indices=trial.seed.trusts_indices,
    )
    return Shrinker(trial.seed.with_node(place.path, place.node), keep, partial(shown_in, worker, trial))


def shown_in(worker: Worker, trial: Trial, seed: Seed) -> Task[Trial | None]:
    """The first change like the trial's that does the same in another seed."""
    place = seed.at(trial.place.path)
    for change in alternatives(trial, seed):
        assert place is not None
        found = yield from attempt(worker, seed, place, change)
        if found and found.is_like(trial):
            return found
    return None


def alternatives(trial: Trial, seed: Seed) -> list[Change]:
    """The trial's rule in another seed. Only a rejection is refined, since a smaller number may be valid."""

    def sort(change: Change) -> tuple[object, ...]:
        return change.axis, change.side, change.wrongness == "open" if trial.is_rejected else change.wrongness

    place = seed.at(trial.place.path)
    changes = trial.change.rule.changes(seed, place) if place else ()
    return [
        each for each in changes if sort(each) == sort(trial.change) and (trial.is_rejected or not each.is_refinement)
    ]


def _unless_random(small: Trial, whole: Trial) -> Task[Trial]:
    """Without an optional argument or a statement, a call may draw random numbers, and differ from any twin."""
    if not small.texts.check or (
        len(small.seed.given) >= len(whole.seed.given) and small.seed.setup == whole.seed.setup
    ):
        return small
    again = yield from ValidCall.of(write(small.seed)[0]).read()
    return whole if isinstance(again, Outcome) or not again.is_repeatable else small
