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

# A number fills an array with itself. The others give distinct values, and a `matrix` is well conditioned.
Fill = Literal["counting", "fractions", "matrix"] | int | float
Shape = tuple[int, ...]
# The place of each child on the way down from a call: of an argument, or of an item.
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
    """Bytes, which are all zero unless there is a `source`."""

    kind: str
    length: int
    source: str | None = None


class Image(_Node, frozen=True):
    """A Pillow image, which is blank unless it has a `source`, or is read from a `cut_off` file of that format."""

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
        offset: Where it starts in its memory. Without `strides`, any but 0 stands for somewhere inside.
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
        fill: What it holds, unless that is its flat `data`, or the value of its `source`.
        mark: The position and the value of one element that differs from that.
        kept_dimension: One whose size the shrinker leaves, since it is the bound of a mistake.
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
        """Lists hold the numbers that NumPy would make of them."""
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
        """Data is cut, or its edge is repeated. Sizes are matched from the last, as in broadcasting."""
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
    """A `spread` is the arguments of a `*parameter`. A `slice` has three items, and a `dict` has `keys`."""

    kind: Literal["list", "tuple", "spread", "slice", "dict"]
    items: tuple[Node, ...]
    keys: tuple[str, ...] = ()

    @property
    def is_sequence(self) -> bool:
        return self.kind in ("list", "tuple", "spread")

    @property
    def numbers(self) -> tuple[int, ...]:
        """The items, if it is a sequence of integers alone."""
        numbers = tuple(number for item in self.items if (number := integer_of(item)) is not None)
        return numbers if self.is_sequence and len(numbers) == len(self.items) else ()


class Argument(msgspec.Struct, frozen=True):
    """`name` is the parameter's, or empty if that is not known. One that is not given has its default as `value`.

    `choices` are the other values of an option that its documentation seems to name.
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
        label: Tells it from every other of the call, as `tensors[1]` does. The numbers of one list share theirs.
        argument: The argument that it is, or lies in. `owner` is the call of that argument.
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
    """Every value of a call, those that it leaves to their defaults too. Inner values come first."""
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
    """The tree with another value at `path`. Each argument on the way there is then given."""
    if not path:
        return node
    at, rest = path[0], path[1:]
    if isinstance(root, Container):
        return replace(root, items=(*root.items[:at], with_node(root.items[at], rest, node), *root.items[at + 1 :]))
    assert isinstance(root, Call)
    argument = replace(root.arguments[at], value=with_node(root.arguments[at].value, rest, node), is_given=True)
    return replace(root, arguments=(*root.arguments[:at], argument, *root.arguments[at + 1 :]))


def mapped(node: Node, change: Callable[[Node, str], Node], name: str = "") -> Node:
    """The tree with each given value passed through `change`, inner ones first, along with its parameter's name."""
    if isinstance(node, Container):
        node = replace(node, items=tuple(mapped(item, change, name) for item in node.items))
    elif isinstance(node, Call):
        own = (
            replace(each, value=mapped(each.value, change, each.name)) if each.is_given else each
            for each in node.arguments
        )
        node = replace(node, arguments=tuple(own))
    return change(node, name)
