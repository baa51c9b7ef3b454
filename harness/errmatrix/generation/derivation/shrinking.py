"""Shrinking a seed along with its change, while the behaviour holds."""

from collections.abc import Sequence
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


def shrink(worker: Worker, trials: Sequence[Trial]) -> list[Trial]:
    small = worker.complete(shrinker_of(worker, trial).shrunk() for trial in trials)
    return worker.complete(_unless_random(each or whole, whole) for each, whole in zip(small, trials, strict=True))


def shrinker_of(worker: Worker, trial: Trial) -> Shrinker[Seed, Trial]:
    """Build a trial's shrinker. A script that compares results keeps distinct values, or it could match by chance."""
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
    """Apply the trial's rule to another seed, and return the first trial that behaves the same, or None."""
    place = seed.at(trial.place.path)
    for change in alternatives(trial, seed):
        assert place is not None
        found = yield from attempt(worker, seed, place, change)
        if found and found.is_like(trial):
            return found
    return None


def alternatives(trial: Trial, seed: Seed) -> list[Change]:
    """Return the changes that the trial's rule makes in `seed` on the same axis and side.

    Refinements are included only if the trial was rejected, since a smaller number may be valid.
    """

    def sort(change: Change) -> tuple[object, ...]:
        return change.axis, change.side, change.wrongness == "open" if trial.is_rejected else change.wrongness

    place = seed.at(trial.place.path)
    changes = trial.change.rule.changes(seed, place) if place else ()
    return [
        each for each in changes if sort(each) == sort(trial.change) and (trial.is_rejected or not each.is_refinement)
    ]


def _unless_random(small: Trial, whole: Trial) -> Task[Trial]:
    """Return `small`, or `whole` if dropping an argument or a statement made a compared call random."""
    if not small.texts.check or (
        len(small.seed.given) >= len(whole.seed.given) and small.seed.setup == whole.seed.setup
    ):
        return small
    again = yield from ValidCall.of(write(small.seed)[0]).read()
    return whole if isinstance(again, Outcome) or not again.is_repeatable else small
