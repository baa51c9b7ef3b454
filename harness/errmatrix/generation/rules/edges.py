"""Rules for input at the edge of what is valid: one element across, a blank mask, the limits of a type, NaN."""

from collections.abc import Iterator
from math import inf, nan

from msgspec.structs import replace

from errmatrix.catalogue.source import resized
from errmatrix.common.model import Kind
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Constant, Container, Image, Place
from errmatrix.generation.rules.rule import Change, Rule
from errmatrix.generation.rules.sizes import SizeRule
from errmatrix.inside.parameters import BOXES

# Scaled to fit a few pixels, the short side of such an image rounds to 0.
THIN_SIDE = 40


class SizeOne(SizeRule):
    name = "size-one"
    cause = "has a size of 1"
    fix = "Make {} longer."
    side = "low"
    may_read_past = True

    def size(self, seed: Seed, place: Place, own: int) -> int | None:
        return 1 if own > 2 and isinstance(place.node, Array | Image) else None

    def is_risky(self, place: Place, change: Change, is_rejected: bool) -> bool:
        return False

    def leads_a_pair(self, place: Place, change: Change) -> bool:
        return place.path == (0,)


class Thin(Rule):
    name = "thin"
    cause = "is one pixel across and many along"
    fix = "Give {} a less extreme shape."
    may_gain_support = is_joint = True

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        for axis in (0, 1) if isinstance(place.node, Image) and not place.node.source else ():
            shape = resized((THIN_SIDE, THIN_SIDE), axis, 1)
            node = replace(place.node, shape=shape, identity=None)
            yield Change(self, node, f"has size {shape}", "size", axis=axis, value=(shape,))

    def kept_if_accepted(self, seed: Seed, place: Place, change: Change) -> Rule | None:
        """Where the call scales it, which it does if it is given a size."""
        return self if any(each.name == "size" for each in seed.given) else None


class Blank(Rule):
    name = "blank"
    cause = "is a mask with nothing set"
    fix = "Set an element of {}."
    may_gain_support = True

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        mask = place.node
        if isinstance(mask, Array) and mask.dtype == "bool" and mask.fill != 0 and not seed.writes_to(place):
            yield Change(self, mask.with_fill(0), "is all False", "size", value=("empty",))

    def is_meaningful(self, place: Place, gives_nothing: bool) -> bool:
        return True

    def kept_if_accepted(self, seed: Seed, place: Place, change: Change) -> Rule:
        return self


class Extreme(Rule):
    """The other arrays hold -1, by which the least integer cannot be divided."""

    name = "extreme"
    cause = "holds the least or the greatest value of an integer type"
    fix = "Keep the values of {} away from the limits of their type."
    is_huge = is_joint = may_gain_support = True

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        data = {each.path: each.node for each in seed.given if isinstance(each.node, Array) and each.node.is_floating}
        for value in (-(2**31), 2**31 - 1) if place.path in data else ():
            nodes = {
                path: replace(array.with_fill(value if path == place.path else -1), dtype="int32", needs_grad=False)
                for path, array in data.items()
            }
            own, side = nodes.pop(place.path), "low" if value < 0 else "high"
            words = f"is int32 and holds {value}" + (", and the other arrays hold -1" if nodes else "")
            yield Change(self, own, words, "dtype", side=side, value=(value,), companions=tuple(nodes.items()))


class NotFinite(Rule):
    """A kernel may cast a float to an index or a size, and NaN passes any check of the form `if x < 0`."""

    name = "not-finite"
    cause = "is or holds NaN or an infinity"
    fix = "Keep {} finite."
    is_huge = is_joint = may_gain_support = True

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        node = place.node
        for number, words in ((nan, "nan"), (inf, "inf")):
            if isinstance(node, Constant) and type(node.value) is float and place.role.kind == "size":
                yield Change(self, Constant(number), f"is {words}", "size", side=words, value=(words,))
            elif isinstance(node, Array) and node.is_floating and 0 not in node.shape and place.name != "out":
                kind: Kind = "index" if place.role == BOXES else "option"
                marked = replace(node, mark=(tuple(size - 1 for size in node.shape), number), identity=None)
                yield Change(self, marked, f"holds {words}", kind, side=words, value=(words,))
                filled = replace(node.with_fill(number), identity=None)
                yield Change(self, filled, f"is all {words}", kind, side=f"all {words}", value=(words,))


class AllFar(Rule):
    """Items that are each checked may still overflow in their sum or their product."""

    name = "all-far"
    cause = "has only numbers that are very far from zero"
    fix = "Bring the numbers in {} nearer to zero."
    is_huge = is_joint = True

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        node = place.node
        if isinstance(node, Container) and len(node.numbers) > 1 and place.role.kind == "size":
            for number in (2**31 - 1, 2**32, 2**62, 2**63 - 1, -(2**63) + 1):
                far = replace(node, items=(Constant(number),) * len(node.items))
                side = "high" if number > 0 else "low"
                yield Change(self, far, f"is {number} throughout", "size", side=side, value=(number,))


RULES = (SizeOne(), Thin(), Blank(), Extreme(), NotFinite(), AllFar())
