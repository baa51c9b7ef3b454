"""Rules that change several arguments alike. They still fit one another, so the call gets past the check of that."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial

from msgspec.structs import replace

from errmatrix.common.model import Kind, Spelling
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Constant, Image, Node, Path, Place, Shape, integer_of, shape_of
from errmatrix.generation.rules.rule import Change, Rule
from errmatrix.inside.parameters import EXTENT

_RANKS: dict[str, Callable[[Shape], Shape]] = {
    "none": lambda shape: (),
    "low": lambda shape: shape[1:],
    "high": lambda shape: (1, *shape),
}


class _JointRule(Rule):
    is_joint = True

    def _together(
        self,
        place: Place,
        nodes: dict[Path, Node],
        kind: Kind,
        value: list[Spelling],
        axis: int | None = None,
        side: str = "",
    ) -> Iterator[Change]:
        """The change belongs to the first array or image among `nodes`."""
        if next(iter(nodes), None) == place.path:
            shapes = [each.shape for each in nodes.values() if isinstance(each, Array | Image)]
            own = nodes.pop(place.path)
            words = f"has shape {list(shapes[0])}" + (", and the others are changed to match" if nodes else "")
            spellings = tuple(dict.fromkeys([*shapes, *value]))
            yield Change(self, own, words, kind, axis=axis, side=side, value=spellings, companions=tuple(nodes.items()))


class EmptyTogether(_JointRule):
    """One size becomes 0 wherever it stands, in a layer's number of channels too."""

    name = "empty-together"
    cause = "is empty, along with whatever shares that size"
    fix = "Do not leave {} and what matches it empty."
    empties = is_harmless = may_gain_support = True

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        shape = shape_of(place.node) if isinstance(place.node, Array | Image) else ()
        for size in (each for each in dict.fromkeys(shape) if each > 1):
            nodes = _reshaped(seed, partial(_with_zero_for, size))
            counts = (each for each in seed.given if each.role == EXTENT and each.axis is None)
            nodes |= {each.path: Constant(0) for each in counts if integer_of(each.node) == size}
            if len(nodes) > 1 or shape.count(size) > 1:
                yield from self._together(place, nodes, "size", [0, "empty"], axis=shape.index(size))

    def is_risky(self, place: Place, change: Change, is_rejected: bool) -> bool:
        return isinstance(place.node, Array)

    def matters_to_gradients(self, place: Place, change: Change) -> bool:
        return True

    def kept_if_accepted(self, seed: Seed, place: Place, change: Change) -> Hashable:
        return self


class RankTogether(_JointRule):
    name = "rank-together"
    cause = "and the other arrays have another number of dimensions than in the original call"
    fix = "Give {} and the other arrays another number of dimensions."

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        has_image = any(isinstance(each.node, Image) for each in seed.given)
        for side, change in _RANKS.items() if isinstance(place.node, Array) and not has_image else ():
            if len(nodes := _reshaped(seed, change)) > 1:
                ranks = sorted({len(shape_of(each)) for each in nodes.values()})
                yield from self._together(place, nodes, "rank", [*ranks, *(f"{each}-d" for each in ranks)], side=side)


def _with_zero_for(size: int, shape: Shape) -> Shape:
    return tuple(0 if each == size else each for each in shape)


def _reshaped(seed: Seed, change: Callable[[Shape], Shape]) -> dict[Path, Node]:
    found: dict[Path, Node] = {}
    for place in seed.given:
        node = place.node
        if isinstance(node, Array | Image) and (shape := change(node.shape)) != node.shape:
            found[place.path] = (
                node.with_shape(shape) if isinstance(node, Array) else replace(node, shape=shape, source=None)
            )
    return found


RULES = (EmptyTogether(), RankTogether())
