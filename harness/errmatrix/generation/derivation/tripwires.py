"""Choosing which of an operation's trials become repros."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Literal

from errmatrix.generation.calls.tree import Array, Constant
from errmatrix.generation.derivation.trial import LEGITIMATE, Trial
from errmatrix.generation.rules.rule import Change, Unusual
from errmatrix.inside.parameters import is_an_index_or_a_size

# `full` keeps every tripwire. `brief` is for a call whose kernel a full seed has, or that works element by element:
# it keeps the findings, and one rejection for each index or size argument. `private` keeps one for any argument.
# `every` keeps one for each rule too, acceptances included, which is affordable for a single call.
Depth = Literal["every", "full", "brief", "private"]
# The most axes of a tensor kept for one message. A check with the same words for more axes is a loop over them.
MOST_AXES = 2


def choose(trials: Sequence[Trial], depth: Depth) -> list[Trial]:
    """Return the trials to keep as repros: at `full` depth, one for each argument, axis or side, and behaviour."""
    own = [trial for trial in trials if not _is_someone_elses(trial)]
    # Prefer changes that are not `open`, since only for those does a lost rejection fail a build.
    own.sort(key=lambda each: (_is_unusual(each), each.change.is_huge, each.change.wrongness == "open"))
    # Changing several arguments has to show something that no single one does.
    known = {each.behaviour for each in own if not (_is_unusual(each) or each.change.is_huge)}
    own = [each for each in own if not _is_unusual(each) or each.behaviour not in known - {LEGITIMATE}]
    # A variant of a seed is kept only for a finding that the original seeds do not show.
    shown = {(each.place.label, each.behaviour) for each in own if not each.seed.is_variant}
    own = [
        each
        for each in own
        if not each.seed.is_variant or (each.is_finding and (each.place.label, each.behaviour) not in shown)
    ]
    if depth == "every":
        return _first_of_each(
            ((each.place.label, each.change.rule, None if each.is_finding else each.change.axis, each.behaviour), each)
            for each in sorted(own, key=lambda each: not each.is_finding)
        )
    findings = _first_of_each(
        ((each.place.label, _way_to_fail(each), each.behaviour), each) for each in own if each.is_finding
    )
    rejections = [trial for trial in own if trial.is_rejected and not trial.is_finding]
    if depth == "full":
        return [*findings, *_rejections(rejections), *_acceptances(own)]
    each_argument = _first_of_each((trial.place.label, trial) for trial in rejections if not trial.change.is_huge)
    ours = [trial for trial in each_argument if depth == "private" or is_an_index_or_a_size(trial.place.name)]
    return [*findings, *(ours or each_argument[:1])]


def _first_of_each(keyed: Iterable[tuple[Hashable, Trial]]) -> list[Trial]:
    first: dict[Hashable, Trial] = {}
    for key, trial in keyed:
        first.setdefault(key, trial)
    return list(first.values())


def _is_unusual(trial: Trial) -> bool:
    return isinstance(trial.change.rule, Unusual)


def _has_axes(change: Change) -> bool:
    """Whether the library probably checks each axis separately for this change, as it does for a zero."""
    return change.to == 0 and change.kind != "rank"


def _way_to_fail(trial: Trial) -> Hashable:
    """Return a key that groups one argument's findings, so that one near and one far failure are kept, not all."""
    change = trial.change
    if trial.texts.check:
        return change.rule if change.is_optional else "twin" if trial.is_twin else "alias"
    return "twin" if trial.is_twin else "far" if change.is_huge else change.side or "shape"


def _is_someone_elses(trial: Trial) -> bool:
    """Whether the rejection came from Python's argument parsing, or from a call that only builds an input."""
    outcome = trial.outcome
    if not trial.is_rejected:
        return False
    is_none = Constant(None) in (trial.place.node, trial.change.node)
    is_guess = is_none and outcome.type in ("TypeError", "AttributeError")
    is_parsing = trial.change.is_huge and outcome.type == "OverflowError"
    return is_guess or is_parsing or (outcome.inner and trial.place.owner.name != trial.seed.name)


def _rejections(trials: Sequence[Trial]) -> list[Trial]:
    """Choose the rejections to keep. Open or unusual changes, huge numbers and backward passes need a new message."""
    kept: dict[Hashable, Trial] = {}
    said: defaultdict[Hashable, Counter[str]] = defaultdict(Counter)
    for trial in trials:
        change, place = trial.change, trial.place
        label = "" if change.is_checked_once and "int" not in getattr(place.node, "dtype", "") else place.label
        earlier = said[trial.behaviour]
        if change.is_huge or _is_unusual(trial) or trial.seed.backward or not label:
            is_wanted = not earlier and (not change.is_huge or is_an_index_or_a_size(place.name))
            key: Hashable = "huge" if change.is_huge else trial.behaviour
        else:
            has_room = earlier[label] < MOST_AXES or not isinstance(place.node, Array)
            is_wanted = not earlier[label] or ((change.wrongness != "open" or _has_axes(change)) and has_room)
            key = label, change.axis, change.side, trial.behaviour
        if is_wanted and key not in kept:
            kept[key] = trial
            earlier[label] += 1
    return list(kept.values())


def _acceptances(trials: Sequence[Trial]) -> list[Trial]:
    """Keep one accepted trial for each sort of change, since a later release may give a wrong result or crash on it.

    Indices are left out for an argument where some index crashed: one just past the end would crash now and then.
    """
    fatal = {each.place.label for each in trials if each.outcome.kind == "crashed" and each.change.mistake == "index"}
    return _first_of_each(
        (key, each)
        for each in trials
        if not (each.is_rejected or each.is_finding or each.seed.backward)
        if not (each.change.mistake == "index" and each.place.label in fatal)
        if (key := each.change.tripwire)
    )
