"""Predicates that choose which changes the survey retries: with other flags, with `backward()`, or in pairs."""

from errmatrix.generation.calls.tree import Array, Constant, Place
from errmatrix.generation.rules.numbers import NumberRule
from errmatrix.generation.rules.rule import Change
from errmatrix.generation.rules.sizes import SizeRule


def is_risky(place: Place, change: Change, is_rejected: bool) -> bool:
    """Whether to retry the change with each boolean flag flipped, since another kernel may lack this one's check."""
    is_array = isinstance(place.node, Array)
    if not isinstance(change.rule, NumberRule):
        is_size = isinstance(change.rule, SizeRule) and (change.is_huge or _shortening(change) == 1)
        return is_array and (is_size or change.empties)
    if change.is_huge:
        return is_array and change.side == "high"
    return not is_array if change.side == "zero" else change.is_distinct and (is_array or not is_rejected)


def matters_to_gradients(place: Place, change: Change) -> bool:
    """Whether to retry an accepted change with `backward()` after the call."""
    if not isinstance(change.rule, NumberRule):
        return change.empties or (isinstance(change.rule, SizeRule) and not change.is_huge)
    if change.is_huge:
        return isinstance(place.node, Array) and change.mistake == "index"
    return change.side == "zero" or change.is_distinct


def leads_a_pair(place: Place, change: Change) -> bool:
    """Whether the change, if accepted, gives a valid edge-case call in which to break a second argument."""
    if isinstance(change.rule, NumberRule):
        return _is_lone_number(place) and place.role.kind == "size" and change.is_distinct and change.side == "high"
    return change.empties or (isinstance(change.rule, SizeRule) and _shortening(change) > 1 and place.path == (0,))


def ends_a_pair(place: Place, change: Change) -> bool:
    """Whether to try the change on top of another one that `leads_a_pair`."""
    is_ours = isinstance(change.rule, NumberRule) and _is_lone_number(place) and place.role.kind != "option"
    return is_ours and (change.is_distinct or change.to == 0)


def _is_lone_number(place: Place) -> bool:
    return isinstance(place.node, Constant) and not place.axis


def _shortening(change: Change) -> int:
    return int(change.point.own or 0) - int(change.to or 0) if change.point else 0
