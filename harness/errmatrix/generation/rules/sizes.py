"""Rules for a size of an array, a side of an image, and the length of a list or of a buffer."""

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import prod

from msgspec.structs import replace

from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Buffer, Constant, Container, Image, Place, integer_of
from errmatrix.generation.rules.rule import Change, Rule, ValueRule, Wrongness
from errmatrix.generation.rules.scales import EXTENT
from errmatrix.inside import parameters
from errmatrix.inside.mistakes import Side

# A kernel that trusts a size has to run well past a buffer before the system notices.
FAR_ELEMENTS = 2**20
# One more than a 16-bit field of a file's header can hold.
FAR_SIDE = 2**16


@dataclass(frozen=True, eq=False)
class SizeRule(Rule):
    """A rule that changes each size of a value in turn. `size` computes the new one, on the given `side`."""

    side: Side
    size: Callable[[Seed, Place, int], int | None]
    is_huge: bool = False

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        for point in EXTENT.points(seed, place):
            own = int(point.own or 0)
            if (size := self.size(seed, place, own)) is not None:
                yield dataclasses.replace(
                    self.setting(place, point, size, "buffer" if isinstance(place.node, Buffer) else "size"),
                    side="" if isinstance(place.node, Array) else self.side,
                    wrongness=self._wrongness(seed, place, own, size),
                    is_huge=self.is_huge,
                    empties=not size,
                    meaning="unknown" if size else "if-empty",
                    tripwire=(self, place.label) if not size and isinstance(place.node, Array | Image) else None,
                )

    def _wrongness(self, seed: Seed, place: Place, own: int, size: int) -> Wrongness:
        """Return `if-rejected` if the size must match another, else `open`. A size of 1 may come to be broadcast."""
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


def _far_longer(seed: Seed, place: Place, own: int) -> int | None:
    if isinstance(place.node, Array) and len(seed.shapes) > 1 and 0 not in place.node.shape:
        return int(10 ** (len(str(FAR_ELEMENTS * own // prod(place.node.shape))) - 1))
    return FAR_SIDE if isinstance(place.node, Image) else None


def _missing(rule: Rule, seed: Seed, place: Place) -> Iterator[Change]:
    is_sizes = isinstance(place.node, Container) and place.node.numbers and place.argument.is_given
    if is_sizes and place.role in (parameters.EXTENT, parameters.SPACING):
        yield Change(rule, Constant(None), "is None", "size", mistake="type")


def _repeated(rule: Rule, seed: Seed, place: Place) -> Iterator[Change]:
    node = place.node
    if isinstance(node, Container) and len(node.numbers) > 1 and place.role == parameters.DIMENSION:
        twice = replace(node, items=(node.items[0], node.items[0], *node.items[2:]))
        yield Change(
            rule, twice, f"has {node.numbers[0]} twice", "dimension", bound=("unique",), wrongness="if-rejected"
        )


RULES = (
    SizeRule("too-long", "is longer than in the original call", "", "high", lambda s, p, own: own + 1),
    SizeRule("too-short", "is shorter than in the original call", "", "low", lambda s, p, own: own - 1 or None),
    SizeRule("empty", "is empty", "", "low", lambda s, p, own: 0),
    SizeRule("far", "is very large", "", "high", _far_longer, is_huge=True),
    ValueRule("missing", "is None", "", _missing),
    ValueRule("repeated", "has one dimension twice", "Give each dimension in {} once.", _repeated),
)
