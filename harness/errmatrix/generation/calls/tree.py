"""The call tree: a callable and its arguments as typed values. `inside/capture.py` reads one from live values."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Literal

import msgspec
from msgspec.structs import replace

from errmatrix.inside.arrays import ADAPTERS, Adapter
from errmatrix.inside.parameters import RECEIVER, Role, role_of

# An array's contents: one repeated number, or a named pattern of distinct values. A `matrix` is well conditioned.
Fill = Literal["counting", "fractions", "matrix"] | int | float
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
            places = (
                sum(
                    min(at, size - 1) * prod(sizes[dim + 1 :])
                    for dim, (at, size) in enumerate(zip(each, sizes, strict=True))
                )
                for each in product(*map(range, shape))
            )
            return replace(self, shape=shape, data=tuple(self.data[each] for each in places), identity=None)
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


@dataclass(frozen=True)
class Place:
    """One value in a call.

    Attributes:
        label: Its unique name in the call, such as `tensors[1]`. The integers of one list share the list's label.
        argument: The argument that is or contains the value. `owner` is the call that takes this argument.
        axis: Its position in a list of numbers.
    """

    path: Path
    label: str
    name: str
    node: Node
    argument: Argument
    owner: Call
    axis: int | None = None

    @property
    def role(self) -> Role:
        return role_of(self.name)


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
    labels: dict[str, Path] = {}

    def visit(node: Node, path: Path, label: str, name: str, argument: Argument, owner: Call) -> Iterator[Place]:
        if isinstance(node, Call):
            yield from arguments(node, path, (label, name))
        if isinstance(node, Container) and not node.numbers:
            for number, item in enumerate(node.items):
                own = f"{label}[{number}]" if len(node.items) > 1 or node.kind != "spread" else label
                yield from visit(item, (*path, number), own, name, argument, owner)
        if isinstance(node, Container) and node.kind == "spread" and len(node.items) == 1 and not node.numbers:
            return
        candidates = (label, *(f"{label} {number}" for number in range(2, len(labels) + 3)))
        is_unseen = isinstance(node, Call | Expression)
        label = label if is_unseen else next(each for each in candidates if labels.setdefault(each, path) == path)
        for axis, item in enumerate(node.items if isinstance(node, Container) and node.numbers else ()):
            yield Place((*path, axis), label, name, item, argument, owner, axis)
        yield Place(path, label, name, node, argument, owner)

    def arguments(owner: Call, path: Path, outer: tuple[str, str] | None) -> Iterator[Place]:
        for number, argument in enumerate(owner.arguments):
            names = argument.name or f"argument {number + (not owner.method)}", argument.name
            # In `weight=quantize(input)`, that input is the weight.
            if outer and not number and role_of(argument.name) == RECEIVER != role_of(outer[1]):
                names = outer
            yield from visit(argument.value, (*path, number), *names, argument, owner)

    return list(arguments(call, (), None))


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


def mapped(node: Node, change: Callable[[Node, str], Node], name: str = "") -> Node:
    """Return the tree with `change(value, parameter_name)` applied to each given value, inner ones first."""
    if isinstance(node, Container):
        node = replace(node, items=tuple(mapped(item, change, name) for item in node.items))
    elif isinstance(node, Call):
        own = (
            replace(each, value=mapped(each.value, change, each.name)) if each.is_given else each
            for each in node.arguments
        )
        node = replace(node, arguments=tuple(own))
    return change(node, name)
