"""Rules for a number: an integer argument, one in a list, an element of an index array, or a scale."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import cast

from errmatrix.common.model import Kind
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Constant, Place, integer_of, shape_of
from errmatrix.generation.rules.rule import Change, Meaning, Rule, Wrongness
from errmatrix.generation.rules.scales import ELEMENT, INTEGER, Point
from errmatrix.inside import parameters
from errmatrix.inside.mistakes import Side
from errmatrix.inside.parameters import DIMENSION, DIVISOR, POSITION, SPACING

# How far `beyond` lies past the largest size, so that a message cannot confuse the two.
GAP = 16


@dataclass(frozen=True)
class _Sizes:
    """The ranges that a number may index into: their `ends`, and a number well `beyond` them all."""

    ends: Sequence[int]
    beyond: int
    own: int
    may_wrap: bool

    @property
    def edges(self) -> list[int]:
        """The first numbers outside each range. A check that is off by one lets only these through."""
        return sorted({end + more for end in self.ends for more in (0, 1) if end + more > self.own})


def _sizes(seed: Seed, place: Place, point: Point) -> _Sizes:
    numbers = [number for each in seed.given if (number := integer_of(each.node)) is not None]
    own = point.own if isinstance(point.own, int) else 0
    if point.scale is ELEMENT:
        ends = sorted({*seed.sizes, *(each for each in numbers if each > 1)})
        return _Sizes(ends, max([*ends, own, *map(prod, seed.shapes)]) + GAP, own, may_wrap=True)
    ends = sorted(set(map(len, seed.shapes))) if place.role == DIMENSION else seed.sizes
    return _Sizes(ends, max([*ends, own]) + GAP, own, place.role in (DIMENSION, POSITION))


@dataclass(frozen=True, eq=False)
class NumberRule(Rule):
    """Sets an integer, or one element of an array of indices, to each of some numbers.

    Attributes:
        side: Whether those numbers are `high`, `low` or `zero`.
        numbers: Returns the numbers to try for a value.
        surveyed: Returns the numbers that the survey tries. The others only serve to shrink a rejection.
        real: The value to try for a float argument that acts as a size, such as a scale factor.
    """

    side: Side
    numbers: Callable[[_Sizes, Place], Sequence[int]]
    surveyed: Callable[[_Sizes, Point], Sequence[int]] | None = None
    real: float | None = None
    is_huge: bool = False

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        is_real = isinstance(place.node, Constant) and type(place.node.value) is float
        if is_real and self.real is not None and place.role.kind == "size" and place.role != parameters.MEASURE:
            yield Change(
                self,
                Constant(self.real),
                f"is {self.real}",
                "size",
                side=self.side,
                wrongness="if-rejected",
                is_huge=self.is_huge,
                meaning=self._meaning(place),
            )
        for point in (*INTEGER.points(seed, place), *ELEMENT.points(seed, place)):
            sizes, is_element = _sizes(seed, place, point), point.scale is ELEMENT
            limit = 2**63 if getattr(place.node, "dtype", "int64") == "int64" else 2**31
            kind = cast(Kind, "index" if is_element else place.role.kind)
            if kind == "option" and place.owner.name.endswith("item__"):
                kind = "index"
            for number in (each for each in dict.fromkeys(self.numbers(sizes, place)) if -limit <= each < limit):
                is_index = bool(sizes.may_wrap and number and place.role != parameters.BOXES)
                if number != point.own:
                    yield replace(
                        self.setting(place, point, number, kind),
                        mistake="index" if is_index else "value",
                        side=self.side,
                        wrongness=self._wrongness(seed, place, number, sizes),
                        is_distinct=abs(number) == sizes.beyond,
                        is_refinement=self.surveyed is not None and number not in self.surveyed(sizes, point),
                        is_huge=self.is_huge,
                        meaning=self._meaning(place),
                        tripwire=self._tripwire(seed, place, is_index),
                    )

    def _wrongness(self, seed: Seed, place: Place, number: int, sizes: _Sizes) -> Wrongness:
        """Return how surely `number` is wrong. `always` needs torch's documentation; a name alone is no evidence."""
        if parameters.has_documented_roles(seed.operation):
            is_bounded = place.name in ("index", "indices") and not any(
                each in place.owner.name for each in ("sparse", "split")
            )
            if isinstance(place.node, Array) and self.is_huge and is_bounded:
                return "always"
            is_empty = any(0 in shape_of(each) for each in seed.outputs)
            is_empty = is_empty or (place.role == SPACING and 0 in seed.sizes)
            if (
                number == -sizes.beyond
                and place.role in (DIMENSION, SPACING)
                and integer_of(place.node) is not None
                and not is_empty
            ):
                return "always"
        if number == -1 or (number == 0 and place.role not in (SPACING, DIVISOR)):
            return "open"
        # A dimension within the rank exists, so a refusal only means that it is not supported yet.
        return "open" if place.role == DIMENSION and 0 <= number < max(sizes.ends, default=0) else "if-rejected"

    def _meaning(self, place: Place) -> Meaning:
        if self.side != "zero" or place.role in (SPACING, DIVISOR):
            return "unknown"
        return "if-empty" if place.role == parameters.EXTENT else "valid"

    def _tripwire(self, seed: Seed, place: Place, is_index: bool) -> Hashable:
        """Return the key under which to keep an accepted index or size, which may crash in a later release, or None."""
        if isinstance(place.node, Array):
            is_kept = self.side == "high" and is_index and bool(place.node.shape) and len(seed.shapes) > 1
        else:
            is_kept = place.role.kind in ("index", "size") and place.argument.is_given
        return (place.label, self.side) if is_kept and not self.is_huge else None


def _negative(sizes: _Sizes, place: Place) -> Sequence[int]:
    before_start = sorted({-end - 1 for end in sizes.ends}, reverse=True)
    return [*(before_start if sizes.may_wrap else [-3]), -sizes.beyond, -1]


def _far(sizes: _Sizes, place: Place) -> Sequence[int]:
    """Return several huge numbers, since a 32-bit kernel reads 2**40 as 0. Float arrays get ones exact in float32."""
    if isinstance(place.node, Array):
        return (10**5, 10**9) if place.node.is_floating else (10**9, 2**31 - 1, 2**40, 2**63 - 1)
    return 2**31 - 1, 2**40, 2**63 - 1


def _far_negative(sizes: _Sizes, place: Place) -> Sequence[int]:
    if isinstance(place.node, Array):
        return () if place.node.is_floating else (-(10**9), -(2**40))
    return -(2**31), -(2**63)


RULES = (
    NumberRule(
        "past-end",
        "is larger than in the original call",
        "",
        "high",
        numbers=lambda sizes, place: [*sizes.edges, sizes.beyond],
        surveyed=lambda sizes, point: [sizes.beyond, *(sizes.ends[-1:] if point.scale is ELEMENT else sizes.edges[:1])],
    ),
    NumberRule("negative", "is negative", "", "low", _negative, lambda sizes, _: [-1, -sizes.beyond], -3.0),
    NumberRule("zero", "is zero", "", "zero", lambda sizes, place: [0], real=0.0),
    NumberRule("far", "is very large", "", "high", _far, real=1e20, is_huge=True),
    NumberRule("far-negative", "is far below zero", "", "low", _far_negative, is_huge=True),
)
