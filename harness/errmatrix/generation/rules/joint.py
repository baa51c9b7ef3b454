"""Rules that change several arguments alike, so that they still match and pass the call's consistency check."""

import dataclasses
from collections.abc import Callable, Iterator
from functools import partial

from msgspec.structs import replace

from errmatrix.common.model import Kind, Spelling
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Constant, Image, Node, Path, Place, Shape, integer_of, shape_of
from errmatrix.generation.rules.rule import Change, Rule, Unusual
from errmatrix.inside.parameters import EXTENT

_RANKS: dict[str, Callable[[Shape], Shape]] = {
    "none": lambda shape: (),
    "low": lambda shape: shape[1:],
    "high": lambda shape: (1, *shape),
}


def _together(rule: Rule, place: Place, nodes: dict[Path, Node], kind: Kind, value: list[Spelling]) -> Iterator[Change]:
    """Yield one change that sets all of `nodes`, but only if `place` is the first of them."""
    if next(iter(nodes), None) == place.path:
        shapes = [each.shape for each in nodes.values() if isinstance(each, Array | Image)]
        own = nodes.pop(place.path)
        words = f"has shape {list(shapes[0])}" + (", and the others are changed to match" if nodes else "")
        yield Change(
            rule, own, words, kind, value=tuple(dict.fromkeys([*shapes, *value])), companions=tuple(nodes.items())
        )


def _empty_together(rule: Rule, seed: Seed, place: Place) -> Iterator[Change]:
    """Yield changes that set one size to 0 wherever it occurs, including a layer's number of channels."""
    shape = shape_of(place.node) if isinstance(place.node, Array | Image) else ()
    for size in (each for each in dict.fromkeys(shape) if each > 1):
        nodes = _reshaped(seed, partial(_with_zero_for, size))
        counts = (each for each in seed.given if each.role == EXTENT and each.axis is None)
        nodes |= {each.path: Constant(0) for each in counts if integer_of(each.node) == size}
        for change in (
            _together(rule, place, nodes, "size", [0, "empty"]) if len(nodes) > 1 or shape.count(size) > 1 else ()
        ):
            yield dataclasses.replace(change, axis=shape.index(size), empties=True, meaning="if-empty", tripwire=rule)


def _rank_together(rule: Rule, seed: Seed, place: Place) -> Iterator[Change]:
    has_image = any(isinstance(each.node, Image) for each in seed.given)
    for side, reshape in _RANKS.items() if isinstance(place.node, Array) and not has_image else ():
        if len(nodes := _reshaped(seed, reshape)) > 1:
            ranks = sorted({len(shape_of(each)) for each in nodes.values()})
            for change in _together(rule, place, nodes, "rank", [*ranks, *(f"{each}-d" for each in ranks)]):
                yield dataclasses.replace(change, side=side)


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


RULES = (
    Unusual(
        "empty-together",
        "is empty, along with whatever shares that size",
        "",
        _empty_together,
    ),
    Unusual(
        "rank-together",
        "and the other arrays have another number of dimensions than in the original call",
        "",
        _rank_together,
    ),
)
