"""The quantities of a value that a rule can set. Trying other settings measures what the library accepts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

from msgspec.structs import replace

from errmatrix.catalogue.source import resized
from errmatrix.common.model import Spelling
from errmatrix.common.text import counted
from errmatrix.generation.calls.arrays import operand
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import (
    Array,
    Buffer,
    Constant,
    Container,
    Image,
    Node,
    Place,
    Shape,
    flat_index,
    integer_of,
    shape_of,
)
from errmatrix.inside.arrays.adapter import commas
from errmatrix.inside.parameters import BOXES, LABEL, is_an_index_or_a_size

DTYPES = ("float32", "float64", "int64", "int32", "uint8", "bool")
MODES = ("L", "RGB", "RGBA", "1", "P", "I", "F", "CMYK", "LA", "I;16")
# Only this many leading items of a list are changed one by one.
MOST_POSITIONS = 8
# How far a limit is looked for beyond the numbers at hand, and the most that are tried.
MARGIN, MOST_TRIED = 2, 48


class Noun(NamedTuple):
    """A phrase such as "a size of". A parameter's own name has no `article`."""

    article: str
    words: str

    def __str__(self) -> str:
        return f"{self.article} {self.words}".strip()


@dataclass(frozen=True)
class Point:
    """One quantity of one value, such as a size. `own` is its setting in the seed, `spot` an element's position."""

    scale: "Scale"
    own: int | str | None
    axis: int | None = None
    spot: Shape = ()


class Scale:
    """A sort of quantity, such as a rank. `least` is its minimum."""

    noun: Noun | None = None
    least: int | None = None

    def points(self, seed: Seed, place: Place) -> Iterator[Point]:
        raise NotImplementedError

    def settings(self, node: Node, point: Point, to: int | str) -> list[Node]:
        """Return each sensible way to set the quantity of `node` to `to`. `to` counts as refused only if all are."""
        raise NotImplementedError

    def words(self, node: Node, point: Point, to: int | str) -> str:
        raise NotImplementedError

    def noun_for(self, place: Place) -> Noun | None:
        """Return the words that name the quantity before the argument's name, or None if it is the argument itself."""
        return self.noun

    def neighbours(self, seed: Seed, point: Point, to: int | str) -> Sequence[int | str]:
        """The settings to try in search of the limit."""
        own = point.own if isinstance(point.own, int) else 1
        near = [own, 0, *(each for each in [int(to)] if abs(each - own) < MOST_TRIED)]
        reach = min(max([*seed.sizes, *map(len, seed.shapes), 1]), MOST_TRIED // 4)
        low = min(*near, -reach) - MARGIN if self.least is None else self.least
        high = max(*near, reach if self.least is None else 0) + MARGIN
        if high - low < MOST_TRIED:
            return range(low, high + 1)
        return sorted({each for at in near for each in range(max(low, at - MARGIN), at + MARGIN + 1)})

    def spellings(self, node: Node, to: int | str) -> tuple[Spelling, ...]:
        """Return the ways in which a message may state that the argument `node` has `to` as its size, rank or so."""
        return (to,)


class Integer(Scale):
    """An integer, one in a list, or a size that is left to `None`."""

    def points(self, seed: Seed, place: Place) -> Iterator[Point]:
        is_unset = (
            place.node == Constant(None) and place.node is place.argument.value and is_an_index_or_a_size(place.name)
        )
        if (
            (integer_of(place.node) is not None or is_unset)
            and place.role != LABEL
            and (place.axis or 0) < MOST_POSITIONS
        ):
            yield Point(self, integer_of(place.node), place.axis)

    def settings(self, node: Node, point: Point, to: int | str) -> list[Node]:
        return [Constant(to)]

    def words(self, node: Node, point: Point, to: int | str) -> str:
        return f"is {to}" if point.axis is None else f"has {to} as item {point.axis}"

    def noun_for(self, place: Place) -> Noun | None:
        return None if place.axis is None else Noun("an", "item of")


class Element(Scale):
    """The first and the last element of an array of indices, or each column of the first of some boxes."""

    noun = Noun("a", "value in")

    def points(self, seed: Seed, place: Place) -> Iterator[Point]:
        array = place.node
        if not isinstance(array, Array) or 0 in array.shape or seed.writes_to(place):
            return
        first, last = (0,) * len(array.shape), tuple(size - 1 for size in array.shape)
        spots: dict[Shape, int | None] = dict.fromkeys([last, first] if array.may_be_indices else [])
        if place.role == BOXES and len(array.shape) == 2:
            spots = {(0, column): column for column in range(array.shape[1])}
        elif "sparse_coo" in place.owner.name and array.may_be_indices and len(array.shape) == 2:
            spots = {(row, last[1]): row for row in range(array.shape[0])}  # Its rows are the tensor's axes.
        values = array.values()
        for spot, axis in spots.items():
            yield Point(self, int(values[flat_index(spot, array.shape)]) if values else None, axis, spot)

    def settings(self, node: Node, point: Point, to: int | str) -> list[Node]:
        return [replace(cast(Array, node), mark=(point.spot, int(to)), identity=None)]

    def words(self, node: Node, point: Point, to: int | str) -> str:
        return f"holds {to}" + (f" at [{commas(point.spot)}]" if point.spot else "")


class Extent(Scale):
    """A size of an array, a side of an image, or the length of a list or of a buffer."""

    least = 0

    def points(self, seed: Seed, place: Place) -> Iterator[Point]:
        has_axes = isinstance(place.node, Array | Image)
        for axis, size in enumerate(shape_of(place.node)):
            if size:
                yield Point(self, size, axis if has_axes else None)

    def settings(self, node: Node, point: Point, to: int | str) -> list[Node]:
        size, shape = int(to), resized(shape_of(node), point.axis or 0, int(to))
        if isinstance(node, Array):
            return [node.with_shape(shape)]
        if isinstance(node, Image):
            cropped = node.source and f"{operand(node.source)}.crop({(0, 0, *shape)})"
            return [replace(node, shape=shape, source=cropped, identity=None)]
        if isinstance(node, Buffer):
            change = f"[:{size}]" if size <= node.length else f" + bytes({size - node.length})"
            return [replace(node, length=size, source=node.source and operand(node.source) + change)]
        items = cast(Container, node).items
        more, last = size - len(items), integer_of(items[-1])
        lists = [items[:size], items[len(items) - size :]] if more <= 0 else [(*items, *items[-1:] * more)]
        if more > 0 and last is not None:
            counting = tuple(Constant(last + 1 + each) for each in range(more))
            lists = [(*items, *counting), *lists, (*[Constant(1)] * more, *items), (*items, *[Constant(0)] * more)]
        return [replace(cast(Container, node), items=each) for each in dict.fromkeys(lists)]

    def words(self, node: Node, point: Point, to: int | str) -> str:
        if isinstance(node, Array):
            return f"has size {to} in dimension {point.axis}"
        if isinstance(node, Image):
            return f"has {('width', 'height')[point.axis or 0]} {to}"
        return f"has {counted(int(to), 'byte' if isinstance(node, Buffer) else 'item')}"

    def noun_for(self, place: Place) -> Noun:
        nouns = {Array: Noun("a", "size of"), Image: Noun("a", "side of")}
        return nouns.get(type(place.node), Noun("the", "length of"))

    def spellings(self, node: Node, to: int | str) -> tuple[Spelling, ...]:
        whole = node.shape if isinstance(node, Array | Image) else node.numbers if isinstance(node, Container) else ()
        return (*([whole] if whole else []), to, *([] if to else ["empty"]))


class Rank(Scale):
    noun = Noun("the", "number of dimensions of")
    least = 0

    def points(self, seed: Seed, place: Place) -> Iterator[Point]:
        if isinstance(place.node, Array):
            yield Point(self, len(place.node.shape))

    def settings(self, node: Node, point: Point, to: int | str) -> list[Node]:
        array = cast(Array, node)
        shape, more = array.shape, int(to) - len(array.shape)
        if array.source and 0 not in shape:
            cut = f"{operand(array.source)}[{commas([None] * more or [0] * -more or ['...'])}]"
            return [replace(array, shape=(*[1] * more, *shape[max(0, -more) :]), source=cut, identity=None)]
        shapes = [(*[1] * more, *shape), (*shape, *[1] * more)] if more > 0 else [shape[-more:], shape[: int(to)]]
        return [array.with_shape(each) for each in dict.fromkeys(shapes)]

    def words(self, node: Node, point: Point, to: int | str) -> str:
        return f"has {counted(int(to), 'dimension')}"

    def neighbours(self, seed: Seed, point: Point, to: int | str) -> Sequence[int | str]:
        return range(max(int(to), int(point.own or 0)) + MARGIN)

    def spellings(self, node: Node, to: int | str) -> tuple[Spelling, ...]:
        return f"{to}-d", to, shape_of(node)


class Dtype(Scale):
    noun = Noun("the", "dtype of")

    def points(self, seed: Seed, place: Place) -> Iterator[Point]:
        if isinstance(place.node, Array):
            yield Point(self, place.node.dtype)

    def settings(self, node: Node, point: Point, to: int | str) -> list[Node]:
        old = cast(Array, node)
        array = replace(old, dtype=str(to), needs_grad=old.needs_grad and "float" in str(to), identity=None)
        return [replace(array, source=array.source and array.adapter.cast(operand(array.source), array.dtype))]

    def words(self, node: Node, point: Point, to: int | str) -> str:
        return f"is {to}"

    def neighbours(self, seed: Seed, point: Point, to: int | str) -> Sequence[int | str]:
        lacking = {name for each in seed.given if isinstance(each.node, Array) for name in each.node.adapter.lacks}
        return [each for each in dict.fromkeys([str(point.own), *DTYPES]) if each not in lacking]


class Mode(Scale):
    """The mode of an image, or a text that names one."""

    def points(self, seed: Seed, place: Place) -> Iterator[Point]:
        if isinstance(place.node, Image):
            yield Point(self, place.node.mode)
        elif isinstance(place.node, Constant) and place.node.value in MODES:
            yield Point(self, str(place.node.value))

    def settings(self, node: Node, point: Point, to: int | str) -> list[Node]:
        if not isinstance(node, Image):
            return [Constant(to)]
        converted = node.source and f'{operand(node.source)}.convert("{to}")'
        return [replace(node, mode=str(to), source=converted, identity=None)]

    def words(self, node: Node, point: Point, to: int | str) -> str:
        return f"has mode {to}" if isinstance(node, Image) else f'is "{to}"'

    def noun_for(self, place: Place) -> Noun | None:
        return Noun("the", "mode of") if isinstance(place.node, Image) else None

    def neighbours(self, seed: Seed, point: Point, to: int | str) -> Sequence[int | str]:
        return list(dict.fromkeys([str(point.own), *MODES]))


INTEGER, ELEMENT, EXTENT, RANK, DTYPE, MODE = Integer(), Element(), Extent(), Rank(), Dtype(), Mode()
