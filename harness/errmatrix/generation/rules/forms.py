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
            yield replace(rule.setting(place, point, rank, "rank"), side="high" if rank > own else "low")


def _other_dtypes(rule: Rule, seed: Seed, place: Place) -> Iterator[Change]:
    for point in DTYPE.points(seed, place):
        for dtype in DTYPE.neighbours(seed, point, ""):
            if dtype != point.own:
                yield replace(rule.setting(place, point, dtype, "dtype"), mistake="type", is_unusual_input=True)


def _other_modes(rule: Rule, seed: Seed, place: Place) -> Iterator[Change]:
    """Try every other mode. Each acceptance is kept, as it may have its own code, unless torchvision just forwards."""
    is_kept = not seed.operation.startswith("torchvision.")
    for point in MODE.points(seed, place):
        for mode in MODES:
            if mode != point.own:
                change = rule.setting(place, point, mode, "mode")
                yield replace(change, is_unusual_input=True, meaning="valid", tripwire=mode if is_kept else None)


RULES = (
    ValueRule(
        "rank",
        "has another number of dimensions than in the original call",
        "",
        _other_ranks,
    ),
    ValueRule("dtype", "has another dtype than in the original call", "", _other_dtypes),
    ValueRule("mode", "has, or names, another image mode than in the original call", "", _other_modes),
)
