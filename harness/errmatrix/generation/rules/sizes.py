"""Rules for a size of an array, a side of an image, and the length of a list or of a buffer."""

from collections.abc import Hashable, Iterator
from math import prod
from typing import ClassVar

from msgspec.structs import replace

from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Buffer, Constant, Container, Image, Place, integer_of
from errmatrix.generation.rules.rule import Change, Rule, Wrongness
from errmatrix.generation.rules.scales import EXTENT
from errmatrix.inside import parameters

# A kernel that trusts a size has to run well past a buffer before the system notices.
FAR_ELEMENTS = 2**20
# One more than a 16-bit field of a file's header can hold.
FAR_SIDE = 2**16


class SizeRule(Rule):
    side: ClassVar[str]

    def size(self, seed: Seed, place: Place, own: int) -> int | None:
        raise NotImplementedError

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        for point in EXTENT.points(seed, place):
            own = int(point.own or 0)
            if (size := self.size(seed, place, own)) is not None:
                node = EXTENT.settings(place.node, point, size)[0]
                yield Change(
                    self,
                    node,
                    EXTENT.words(node, point, size),
                    "buffer" if isinstance(node, Buffer) else "size",
                    point=point,
                    to=size,
                    axis=point.axis,
                    side="" if isinstance(node, Array) else self.side,
                    value=EXTENT.spellings(node, size),
                    wrongness=self._wrongness(seed, place, own, size),
                )

    def _wrongness(self, seed: Seed, place: Place, own: int, size: int) -> Wrongness:
        """A size is certainly wrong where another of the call has to equal it. A size of 1 may come to be broadcast."""
        if isinstance(place.node, Array):
            others = [
                *(each for shape in seed.shapes for each in shape),
                *(integer_of(each.node) for each in seed.given),
            ]
            is_wrong = min(own, size) > 1 and others.count(own) > 1 and not self.is_huge
        elif isinstance(place.node, Image):
            is_wrong = size > 0 and len(seed.shapes) > 1
        else:
            is_wrong = 0 < size < own if isinstance(place.node, Buffer) else min(own, size) > 1
        return "if-rejected" if is_wrong else "open"

    def is_risky(self, place: Place, change: Change, is_rejected: bool) -> bool:
        return isinstance(place.node, Array)

    def matters_to_gradients(self, place: Place, change: Change) -> bool:
        return not self.is_huge


class TooLong(SizeRule):
    name = "too-long"
    cause = "is longer than in the original call"
    fix = "Make {} shorter."
    side = "high"

    def size(self, seed: Seed, place: Place, own: int) -> int | None:
        return own + 1

    def is_risky(self, place: Place, change: Change, is_rejected: bool) -> bool:
        return False


class TooShort(SizeRule):
    name = "too-short"
    cause = "is shorter than in the original call"
    fix = "Make {} longer."
    side = "low"
    may_read_past = True

    def size(self, seed: Seed, place: Place, own: int) -> int | None:
        return own - 1 or None


class Empty(SizeRule):
    name = "empty"
    cause = "is empty"
    fix = "Do not leave {} empty."
    side = "low"
    empties = is_harmless = may_gain_support = has_axes = may_read_past = True

    def size(self, seed: Seed, place: Place, own: int) -> int | None:
        return 0

    def kept_if_accepted(self, seed: Seed, place: Place, change: Change) -> Hashable:
        return (self, place.label) if isinstance(place.node, Array | Image) else None


class FarLonger(SizeRule):
    name = "far"
    cause = "is very large"
    fix = "Make {} smaller."
    side = "high"
    is_huge = True

    def size(self, seed: Seed, place: Place, own: int) -> int | None:
        if isinstance(place.node, Array) and len(seed.shapes) > 1 and 0 not in place.node.shape:
            return int(10 ** (len(str(FAR_ELEMENTS * own // prod(place.node.shape))) - 1))
        return FAR_SIDE if isinstance(place.node, Image) else None


class Missing(Rule):
    name = "missing"
    cause = "is None"
    fix = "Give {} a value."

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        is_sizes = isinstance(place.node, Container) and place.node.numbers and place.argument.is_given
        if is_sizes and place.role in (parameters.EXTENT, parameters.SPACING):
            yield Change(self, Constant(None), "is None", "size", mistake="type")


class Repeated(Rule):
    name = "repeated"
    cause = "has one dimension twice"
    fix = "Give each dimension in {} once."

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        node = place.node
        if isinstance(node, Container) and len(node.numbers) > 1 and place.role == parameters.DIMENSION:
            twice = replace(node, items=(node.items[0], node.items[0], *node.items[2:]))
            yield Change(
                self, twice, f"has {node.numbers[0]} twice", "dimension", bound=("unique",), wrongness="if-rejected"
            )


RULES = (TooLong(), TooShort(), Empty(), FarLonger(), Missing(), Repeated())
