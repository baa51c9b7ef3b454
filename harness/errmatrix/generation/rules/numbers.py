"""Rules for a number: an integer argument, one in a list, an element of an index array, or a scale."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import ClassVar, cast

from errmatrix.common.model import Kind
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Constant, Place, integer_of, shape_of
from errmatrix.generation.rules.rule import Change, Rule, Wrongness
from errmatrix.generation.rules.scales import ELEMENT, INTEGER, Point
from errmatrix.inside import parameters
from errmatrix.inside.parameters import DIMENSION, DIVISOR, POSITION, SPACING

# Keeps a number apart from every size.
GAP = 16


@dataclass(frozen=True)
class _Sizes:
    """What a number may be an index into: the `ends` of those ranges, and a number well `beyond` them all."""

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


class _NumberRule(Rule):
    """`real` is its value for a float that sizes something."""

    side: ClassVar[str]
    real: ClassVar[float | None] = None

    def numbers(self, sizes: _Sizes, place: Place) -> Sequence[int]:
        raise NotImplementedError

    def is_refinement(self, number: int, sizes: _Sizes, point: Point) -> bool:
        return False

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        is_real = isinstance(place.node, Constant) and type(place.node.value) is float
        if is_real and self.real is not None and place.role.kind == "size" and place.role != parameters.MEASURE:
            yield Change(self, Constant(self.real), f"is {self.real}", "size", side=self.side, wrongness="if-rejected")
        for point in (*INTEGER.points(seed, place), *ELEMENT.points(seed, place)):
            sizes, is_element = _sizes(seed, place, point), point.scale is ELEMENT
            limit = 2**63 if getattr(place.node, "dtype", "int64") == "int64" else 2**31
            kind = cast(Kind, "index" if is_element else place.role.kind)
            for number in (each for each in dict.fromkeys(self.numbers(sizes, place)) if -limit <= each < limit):
                if number != point.own:
                    yield Change(
                        self,
                        point.scale.settings(place.node, point, number)[0],
                        point.scale.words(place.node, point, number),
                        "index" if kind == "option" and place.owner.name.endswith("item__") else kind,
                        mistake="index" if sizes.may_wrap and number and place.role != parameters.BOXES else "value",
                        point=point,
                        to=number,
                        axis=point.axis,
                        side=self.side,
                        value=(number,),
                        wrongness=self._wrongness(seed, place, number, sizes),
                        is_distinct=abs(number) == sizes.beyond,
                        is_refinement=self.is_refinement(number, sizes, point),
                    )

    def _wrongness(self, seed: Seed, place: Place, number: int, sizes: _Sizes) -> Wrongness:
        """Only torch's documentation can make a number wrong whatever happens. A name alone is no evidence."""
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
        # Within the rank, a dimension is refused for want of support.
        return "open" if place.role == DIMENSION and 0 <= number < max(sizes.ends, default=0) else "if-rejected"

    def is_risky(self, place: Place, change: Change, is_rejected: bool) -> bool:
        return change.is_distinct and (isinstance(place.node, Array) or not is_rejected)

    def matters_to_gradients(self, place: Place, change: Change) -> bool:
        return change.is_distinct

    def leads_a_pair(self, place: Place, change: Change) -> bool:
        is_size = isinstance(place.node, Constant) and place.role.kind == "size" and not place.axis
        return is_size and change.is_distinct and self.side == "high"

    def ends_a_pair(self, place: Place, change: Change) -> bool:
        is_ours = isinstance(place.node, Constant) and place.role.kind != "option" and not place.axis
        return is_ours and (change.is_distinct or change.to == 0)

    def kept_if_accepted(self, seed: Seed, place: Place, change: Change) -> Hashable:
        """An index or a size that is accepted today can turn into a crash."""
        is_kept: object
        if isinstance(place.node, Array):
            is_kept = self.side == "high" and change.mistake == "index" and place.node.shape and len(seed.shapes) > 1
        else:
            is_kept = change.point and place.role.kind in ("index", "size") and place.argument.is_given
        return (place.label, self.side) if is_kept and not self.is_huge else None


class PastEnd(_NumberRule):
    name = "past-end"
    cause = "is larger than in the original call"
    fix = "Make {} smaller."
    side = "high"

    def numbers(self, sizes: _Sizes, place: Place) -> Sequence[int]:
        return [*sizes.edges, sizes.beyond]

    def is_refinement(self, number: int, sizes: _Sizes, point: Point) -> bool:
        return number not in (sizes.beyond, *(sizes.ends[-1:] if point.scale is ELEMENT else sizes.edges[:1]))


class Negative(_NumberRule):
    name = "negative"
    cause = "is negative"
    fix = "Make {} larger."
    side = "low"
    real = -3.0

    def numbers(self, sizes: _Sizes, place: Place) -> Sequence[int]:
        before_start = sorted({-end - 1 for end in sizes.ends}, reverse=True)
        return [*(before_start if sizes.may_wrap else [-3]), -sizes.beyond, -1]

    def is_refinement(self, number: int, sizes: _Sizes, point: Point) -> bool:
        return number not in (-1, -sizes.beyond)


class Zero(_NumberRule):
    name = "zero"
    cause = "is zero"
    fix = "Give {} another value."
    side = "zero"
    real = 0.0
    has_axes = True

    def numbers(self, sizes: _Sizes, place: Place) -> Sequence[int]:
        return [0]

    def is_meaningful(self, place: Place, gives_nothing: bool) -> bool:
        return place.role not in (SPACING, DIVISOR) and (gives_nothing or place.role != parameters.EXTENT)

    def is_risky(self, place: Place, change: Change, is_rejected: bool) -> bool:
        return not isinstance(place.node, Array)

    def matters_to_gradients(self, place: Place, change: Change) -> bool:
        return True


class Far(_NumberRule):
    name = "far"
    cause = "is very large"
    fix = "Make {} smaller."
    side = "high"
    real: ClassVar[float | None] = 1e20
    is_huge = True

    def numbers(self, sizes: _Sizes, place: Place) -> Sequence[int]:
        """One is not enough: a kernel that truncates to 32 bits takes 2**40 for 0. A float32 holds the first two."""
        if isinstance(place.node, Array):
            return (10**5, 10**9) if place.node.is_floating else (10**9, 2**31 - 1, 2**40, 2**63 - 1)
        return 2**31 - 1, 2**40, 2**63 - 1

    def is_risky(self, place: Place, change: Change, is_rejected: bool) -> bool:
        return isinstance(place.node, Array)

    def matters_to_gradients(self, place: Place, change: Change) -> bool:
        return isinstance(place.node, Array) and change.mistake == "index"


class FarNegative(Far):
    name = "far-negative"
    cause = "is far below zero"
    fix = "Make {} larger."
    side = "low"
    real = None

    def numbers(self, sizes: _Sizes, place: Place) -> Sequence[int]:
        if isinstance(place.node, Array):
            return () if place.node.is_floating else (-(10**9), -(2**40))
        return -(2**31), -(2**63)

    def is_risky(self, place: Place, change: Change, is_rejected: bool) -> bool:
        return False


RULES = (PastEnd(), Negative(), Zero(), Far(), FarNegative())
