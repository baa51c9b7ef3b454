"""The call tree: a callable and its arguments as typed values. `inside/capture.py` reads one from live values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import product
from math import prod
from typing import Literal, cast

import msgspec
from msgspec.structs import replace

from errmatrix.inside.arrays import ADAPTERS, Adapter
from errmatrix.inside.parameters import RECEIVER, Role, role_of

# An array's contents: one repeated number, or a named pattern of distinct values. A `matrix` is well conditioned,
# and `waves` are in no order.
Fill = Literal["counting", "fractions", "matrix", "waves"] | int | float
Shape = tuple[int, ...]
# The route from a call to a value: the index of the argument or item at each level.
Path = tuple[int, ...]


class _Node(msgspec.Struct, frozen=True, tag=True):
    pass


class Constant(_Node, frozen=True):
    value: bool | int | float | str | None


class Expression(_Node, frozen=True):
    """A value that the tree does not look into, such as a dtype. With no `source` it cannot be written."""

    source: str | None = None
    what: str = ""


class File(_Node, frozen=True):
    """A user's path or stream, of which only the suffix is kept."""

    suffix: str = ""


class Buffer(_Node, frozen=True):
    """A bytes-like argument, which is all zeros unless it has a `source`."""

    kind: str
    length: int
    source: str | None = None


class Image(_Node, frozen=True):
    """A Pillow image: blank, or built by `source`, or read from a truncated file in the format named by `cut_off`."""

    mode: str
    shape: Shape
    source: str | None = None
    cut_off: str | None = None
    identity: int | None = None


class Layout(msgspec.Struct, frozen=True):
    """How an array lies in memory.

    Attributes:
        steps: For each dimension `stepped`, `cut`, `reversed`, `expanded`, or empty for none of these.
        order: The dimensions from the outermost in memory.
        strides: Exact strides, which count in place of `steps` and `order`.
        offset: The storage offset. Without `strides`, only whether it is non-zero matters.
    """

    steps: tuple[str, ...] = ()
    order: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()
    offset: int = 0
    channels_last: bool = False
    read_only: bool = False


class Array(_Node, frozen=True):
    """An array of some library, or nested lists of numbers.

    Attributes:
        library: The name of its adapter, or `python` for lists.
        fill: The pattern of its values, unless flat `data` or a `source` expression gives them.
        mark: The position and the value of one element that overrides those values.
        kept_dimension: A dimension that the shrinker does not resize, since its size is the bound of a mistake.
        identity: Equal for two arguments that are one object.
    """

    library: str
    shape: Shape
    dtype: str
    fill: Fill | None = None
    data: tuple[bool | int | float, ...] | None = None
    source: str | None = None
    mark: tuple[Shape, int | float] | None = None
    layout: Layout | None = None
    device: str = "cpu"
    needs_grad: bool = False
    kept_dimension: int | None = None
    identity: int | None = None

    @property
    def is_lists(self) -> bool:
        return self.library == "python"

    @property
    def adapter(self) -> Adapter:
        """The adapter of the array's library. Nested lists use NumPy's."""
        return ADAPTERS["numpy" if self.is_lists else self.library]

    @property
    def is_floating(self) -> bool:
        return "float" in self.dtype

    @property
    def may_be_indices(self) -> bool:
        return self.dtype in ("int64", "int32")

    @property
    def plain_fill(self) -> int:
        return 0 if self.may_be_indices else 1

    def values(self) -> list[bool | int | float] | None:
        """The flat values without the mark, where they are known exactly."""
        if self.fill == "counting":
            start = 0 if "int" in self.dtype else self.adapter.first_float
            return list(range(start, start + prod(self.shape)))
        if isinstance(self.fill, int | float):
            return [self.fill] * prod(self.shape)
        return None if self.data is None else list(self.data)

    def with_fill(self, fill: Fill) -> Array:
        return replace(self, fill=fill, data=None, source=None)

    def with_shape(self, shape: Shape) -> Array:
        """Return a copy resized to `shape`. Data is cropped or edge-padded, aligning dimensions as in broadcasting."""
        if self.data and prod(shape) <= 4 * len(self.data):
            sizes = ((1,) * len(shape) + self.shape)[-len(shape) :] if shape else ()
            last = [size - 1 for size in sizes]
            nearest = (tuple(map(min, spot, last)) for spot in product(*map(range, shape)))
            data = tuple(self.data[flat_index(spot, sizes)] for spot in nearest)
            return replace(self, shape=shape, data=data, identity=None)
        fill = self.fill if self.fill is not None else "counting" if self.is_floating else self.plain_fill
        return replace(self.with_fill(fill), shape=shape, identity=None)


class Container(_Node, frozen=True):
    """A collection of nodes. A `spread` holds a call's `*args`, a `slice` has three items, and a `dict` has `keys`."""

    kind: Literal["list", "tuple", "spread", "slice", "dict"]
    items: tuple[Node, ...]
    keys: tuple[str, ...] = ()

    @property
    def is_sequence(self) -> bool:
        return self.kind in ("list", "tuple", "spread")

    @property
    def numbers(self) -> tuple[int, ...]:
        """The items as integers, or () unless the container is a sequence of only integers."""
        numbers = tuple(number for item in self.items if (number := integer_of(item)) is not None)
        return numbers if self.is_sequence and len(numbers) == len(self.items) else ()


class Argument(msgspec.Struct, frozen=True):
    """One argument of a call. If it is not given, `value` is its default.

    `name` is the parameter's, or empty if unknown. `choices` are other values that the documentation seems to name.
    """

    name: str
    value: Node
    is_keyword: bool = False
    is_optional: bool = False
    is_given: bool = True
    choices: tuple[Node, ...] = ()


class Call(_Node, frozen=True):
    """A call of a `function`, or of a `method` of its first argument. `name` is what a message would call it."""

    name: str
    arguments: tuple[Argument, ...] = ()
    function: str = ""
    method: str = ""


Node = Constant | Expression | File | Buffer | Image | Array | Container | Call


class Place(msgspec.Struct, frozen=True):
    """One value in a call.

    Attributes:
        name: The name of its parameter, or empty if unknown. `title` is the same, or else such as `argument 2`.
        argument: The argument that is or contains the value. `owner` is the call that takes this argument.
        subscripts: Its position in that argument's containers, except in a list of numbers, where it has an `axis`.
        occurrence: 2 for the second value of the call with this title and these subscripts, and so on.
    """

    path: Path
    name: str
    title: str
    node: Node
    argument: Argument
    owner: Call
    subscripts: tuple[int, ...] = ()
    axis: int | None = None
    occurrence: int = 1

    @property
    def label(self) -> str:
        """Its unique name in the call, such as `tensors[1]` or `size 2`. The integers of one list share the list's."""
        return self._numbered(self.title + "".join(f"[{each}]" for each in self.subscripts))

    @property
    def plain_label(self) -> str:
        """The label without subscripts, so that the items of one list share their cases."""
        return self._numbered(self.title)

    @property
    def role(self) -> Role:
        return role_of(self.name)

    def _numbered(self, label: str) -> str:
        return f"{label} {self.occurrence}" if self.occurrence > 1 else label


def flat_index(spot: Shape, shape: Shape) -> int:
    """Return where the element at `spot` lies among the flat values of an array of `shape`."""
    return sum(at * prod(shape[dim + 1 :]) for dim, at in enumerate(spot))


def integer_of(node: Node) -> int | None:
    return node.value if isinstance(node, Constant) and type(node.value) is int else None


def shape_of(node: Node) -> Shape:
    """The sizes of an array or an image, or the length of a sequence or a buffer. Empty for anything else."""
    if isinstance(node, Array | Image):
        return node.shape
    if isinstance(node, Buffer):
        return (node.length,)
    return (len(node.items),) if isinstance(node, Container) and node.is_sequence else ()


def places_in(call: Call) -> list[Place]:
    """Return a place for every value in a call, including defaults. Inner values come first."""
    seen: Counter[str] = Counter()

    def visit(place: Place) -> Iterator[Place]:
        node = place.node
        if isinstance(node, Call):
            yield from arguments(node, place)
        elif isinstance(node, Container) and not node.numbers:
            if node.kind == "spread" and len(node.items) == 1:  # The only item stands for the whole of `*args`.
                yield from visit(replace(place, path=(*place.path, 0), node=node.items[0]))
                return
            for at, item in enumerate(node.items):
                yield from visit(replace(place, path=(*place.path, at), node=item, subscripts=(*place.subscripts, at)))
        if not isinstance(node, Call | Expression):
            seen[place.label] += 1
            place = replace(place, occurrence=seen[place.label])
        if isinstance(node, Container) and node.numbers:
            for axis, item in enumerate(node.items):
                yield replace(place, path=(*place.path, axis), node=item, axis=axis)
        yield place

    def arguments(owner: Call, outer: Place | None) -> Iterator[Place]:
        path = outer.path if outer else ()
        for at, argument in enumerate(owner.arguments):
            title = argument.name or f"argument {at + (not owner.method)}"
            place = Place((*path, at), argument.name, title, argument.value, argument, owner)
            # In `weight=quantize(input)`, that input is the weight.
            if outer and at == 0 and place.role == RECEIVER and outer.role != RECEIVER:
                place = replace(place, name=outer.name, title=outer.title, subscripts=outer.subscripts)
            yield from visit(place)

    return list(arguments(call, None))


def with_node(root: Node, path: Path, node: Node) -> Node:
    """Return the tree with `node` at `path`. Every argument along the path is marked as given."""
    if not path:
        return node
    at, rest = path[0], path[1:]
    if isinstance(root, Container):
        return replace(root, items=(*root.items[:at], with_node(root.items[at], rest, node), *root.items[at + 1 :]))
    assert isinstance(root, Call)
    argument = replace(root.arguments[at], value=with_node(root.arguments[at].value, rest, node), is_given=True)
    return replace(root, arguments=(*root.arguments[:at], argument, *root.arguments[at + 1 :]))


def mapped(call: Call, change: Callable[[Node, str], Node]) -> Call:
    """Return the call with `change(value, parameter_name)` applied to each given value, inner ones first."""

    def visit(node: Node, name: str) -> Node:
        if isinstance(node, Container):
            node = replace(node, items=tuple(visit(item, name) for item in node.items))
        elif isinstance(node, Call):
            own = (
                replace(each, value=visit(each.value, each.name)) if each.is_given else each for each in node.arguments
            )
            node = replace(node, arguments=tuple(own))
        return change(node, name)

    return cast(Call, visit(call, ""))
