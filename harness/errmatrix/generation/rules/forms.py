"""Rules for the rank and the dtype of an array, and for the mode of an image."""

from collections.abc import Iterator
from dataclasses import replace

from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Place, shape_of
from errmatrix.generation.rules.rule import Change, Rule, ValueRule
from errmatrix.generation.rules.scales import DTYPE, MODE, MODES, RANK


def _other_ranks(rule: Rule, seed: Seed, place: Place) -> Iterator[Change]:
    for point in RANK.points(seed, place):
        own = len(shape_of(place.node))
        lower = [each for each in (own - 1, 1, 0) if 0 <= each < own and 0 not in shape_of(place.node)]
        for rank in dict.fromkeys([own + 1, own + 2, *lower]):
            node, side = RANK.settings(place.node, point, rank)[0], "high" if rank > own else "low"
            words, value = RANK.words(node, point, rank), RANK.spellings(node, rank)
            yield Change(rule, node, words, "rank", point=point, to=rank, side=side, value=value)


def _other_dtypes(rule: Rule, seed: Seed, place: Place) -> Iterator[Change]:
    for point in DTYPE.points(seed, place):
        for to in (each for each in DTYPE.neighbours(seed, point, "") if each != point.own):
            node = DTYPE.settings(place.node, point, to)[0]
            words = DTYPE.words(node, point, to)
            yield Change(
                rule, node, words, "dtype", mistake="type", point=point, to=to, value=(to,), is_unusual_input=True
            )


def _other_modes(rule: Rule, seed: Seed, place: Place) -> Iterator[Change]:
    """Try every other mode. Each acceptance is kept, as it may have its own code, unless torchvision just forwards."""
    for point in MODE.points(seed, place):
        for to in (each for each in MODES if each != point.own):
            node, key = (
                MODE.settings(place.node, point, to)[0],
                None if seed.operation.startswith("torchvision.") else to,
            )
            change = Change(rule, node, MODE.words(node, point, to), "mode", point=point, to=to, value=(to,))
            yield replace(change, is_unusual_input=True, meaning="valid", tripwire=key)


RULES = (
    ValueRule(
        "rank",
        "has another number of dimensions than in the original call",
        "Give {} another number of dimensions.",
        _other_ranks,
    ),
    ValueRule("dtype", "has another dtype than in the original call", "Convert {} to another dtype.", _other_dtypes),
    ValueRule(
        "mode", "has, or names, another image mode than in the original call", "Give {} another mode.", _other_modes
    ),
)
