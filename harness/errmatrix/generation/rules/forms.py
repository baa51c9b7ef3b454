"""Rules for the rank and the dtype of an array, and for the mode of an image."""

from collections.abc import Hashable, Iterator

from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Place, shape_of
from errmatrix.generation.rules.rule import Change, Rule
from errmatrix.generation.rules.scales import DTYPE, MODE, MODES, RANK


class OtherRank(Rule):
    name = "rank"
    cause = "has another number of dimensions than in the original call"
    fix = "Give {} another number of dimensions."

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        for point in RANK.points(seed, place):
            own = len(shape_of(place.node))
            lower = [each for each in (own - 1, 1, 0) if 0 <= each < own and 0 not in shape_of(place.node)]
            for rank in dict.fromkeys([own + 1, own + 2, *lower]):
                node, side = RANK.settings(place.node, point, rank)[0], "high" if rank > own else "low"
                words, value = RANK.words(node, point, rank), RANK.spellings(node, rank)
                yield Change(self, node, words, "rank", point=point, to=rank, side=side, value=value)


class OtherDtype(Rule):
    name = "dtype"
    cause = "has another dtype than in the original call"
    fix = "Convert {} to another dtype."
    may_gain_support = is_checked_once = True

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        for point in DTYPE.points(seed, place):
            for dtype in (str(each) for each in DTYPE.neighbours(seed, point, "") if each != point.own):
                node = DTYPE.settings(place.node, point, dtype)[0]
                yield Change(self, node, f"is {dtype}", "dtype", mistake="type", point=point, to=dtype, value=(dtype,))


class OtherMode(Rule):
    name = "mode"
    cause = "has, or names, another image mode than in the original call"
    fix = "Give {} another mode."
    may_gain_support = is_harmless = True

    def is_meaningful(self, place: Place, gives_nothing: bool) -> bool:
        return True

    def kept_if_accepted(self, seed: Seed, place: Place, change: Change) -> Hashable:
        """Each mode may have code of its own. torchvision only hands an image on to Pillow."""
        return change.to if not seed.operation.startswith("torchvision.") else None

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        for point in MODE.points(seed, place):
            for mode in (each for each in MODES if each != point.own):
                node = MODE.settings(place.node, point, mode)[0]
                yield Change(self, node, MODE.words(node, point, mode), "mode", point=point, to=mode, value=(mode,))


RULES = (OtherRank(), OtherDtype(), OtherMode())
