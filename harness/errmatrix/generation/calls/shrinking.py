"""Shrinking a call greedily for as long as a test still holds. The rules and `diagnose` use it.

Each way to simplify a call is a choice among edits, simplest first. Making no edit is the last resort.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from msgspec.structs import replace

from errmatrix.generation.calls.program import Program
from errmatrix.generation.calls.tree import (
    Array,
    Buffer,
    Call,
    Constant,
    Container,
    Fill,
    Image,
    Layout,
    Node,
    Path,
    integer_of,
    mapped,
    shape_of,
)
from errmatrix.inside.parameters import DIMENSION, role_of
from errmatrix.running.execution.client import Task

Shrunk = TypeVar("Shrunk", bound=Program)
Found = TypeVar("Found")
Edit = Callable[[Shrunk], Shrunk]
Picks = tuple[int, ...]

SMALL_SIZES = (1, 2, 3, 4, 8, 32)


@dataclass(frozen=True)
class Keep:
    """What shrinking has to leave as it is.

    Attributes:
        path: The value that is being changed, whose argument stays given.
        numbers: The numbers that make the mistake. They stay, and so do sizes equal to them.
        least: If set, sizes stay distinct and at least this large, and only leading dimensions are removed.
        rank: No dimension is removed.
        values: Arrays keep distinct values.
        indices: Index arrays keep their values, and so every size stays that they may refer to.
    """

    path: Path | None = None
    numbers: tuple[float, ...] = ()
    least: int | None = None
    rank: bool = False
    values: bool = False
    indices: bool = False

    def lies_in(self, path: Path) -> bool:
        """Whether the value at `path` is or contains the one that is being changed."""
        return self.path is not None and self.path[: len(path)] == path


class Shrinker(Generic[Shrunk, Found]):
    """Shrinks one program. `test` returns its result for a candidate, or None to reject the candidate.

    A candidate is a pick from each list of edits. `unshrunk` are the picks that make no edit.
    """

    def __init__(self, program: Shrunk, keep: Keep, test: Callable[[Shrunk], Task[Found | None]]) -> None:
        self._program, self._test = program, test
        self._choices = [each for each in _choices(program, keep) if each]
        self.unshrunk: Picks = tuple(map(len, self._choices))
        self._tried: dict[Shrunk, Found | None] = {}

    def shrunk(self) -> Task[Found | None]:
        """Try the simplest program, and then one choice at a time. Many of these tasks can run concurrently."""
        if (simplest := (yield from self.tried((0,) * len(self._choices)))) is not None:
            return simplest
        best, found = self.unshrunk, (yield from self.tried(self.unshrunk))
        for place in range(len(best) if found is not None else 0):
            for picks in [(*best[:place], pick, *best[place + 1 :]) for pick in range(best[place])]:
                if (smaller := (yield from self.tried(picks))) is not None:
                    best, found = picks, smaller
                    break
        return found

    def tried(self, picks: Picks) -> Task[Found | None]:
        program = self._program
        for edits, pick in zip(self._choices, picks, strict=True):
            program = edits[pick](program) if pick < len(edits) else program
        if program not in self._tried:
            self._tried[program] = yield from self._test(program)
        return self._tried[program]


def _choices(program: Shrunk, keep: Keep) -> Iterator[Sequence[Edit[Shrunk]]]:
    """Yield a list of alternative edits for each simplification. Item removals come late, since they change paths."""
    if program.backward:
        yield [lambda each: replace(each, backward=False)]
    for place in reversed(program.given):
        if place.node is place.argument.value and place.argument.is_optional and not keep.lies_in(place.path):
            yield [partial(without_argument, place.path)]
    for place in program.given:
        for simpler in _simpler_values(place.node, place.name, keep):
            yield [partial(_changed_at, place.path, change) for change in simpler]
    yield from _smaller_sizes(program, keep)
    for place in reversed(program.given):
        node = place.node
        if isinstance(node, Container) and node.is_sequence and not (node.numbers or keep.lies_in(place.path)):
            for at in reversed(range(len(node.items))):
                yield [partial(_changed_at, place.path, partial(_without_item, at))]
    # Keep `torch.backends` statements: they select a kernel, which may matter on another processor.
    for statement in (each for each in reversed(program.setup) if not each.startswith("torch.backends.")):
        yield [partial(_without_statement, statement)]


def _simpler_values(node: Node, name: str, keep: Keep) -> Iterator[list[Callable[..., Node]]]:
    """Yield a list of alternative edits for each property of a value that can be simpler, such as its dtype."""
    is_free = keep.least is None  # Otherwise the call is a seed, which has to keep its numbers and dtypes.
    if isinstance(node, Array) and not (keep.indices and node.may_be_indices):
        fills: list[Fill] = [] if keep.values or is_free else [node.plain_fill]
        fills += ["counting"] if node.fill is None and node.is_floating else []
        yield [partial(Array.with_fill, fill=fill) for fill in fills if fill != node.fill]
    if isinstance(node, Array) and is_free:
        usual = "float32" if node.is_floating else "int64" if "int" in node.dtype else node.dtype
        for field, plain in {"layout": None, "needs_grad": False, "dtype": usual}.items():
            if getattr(node, field) != plain and (node.adapter.has_gradients or field == "layout"):
                yield [partial(replace, **{field: plain})]
        if node.mark and any(node.mark[0]):
            yield [lambda array: replace(array, mark=((0,) * len(array.shape), array.mark[1]))]
    if isinstance(node, Constant) and is_free and node.value not in keep.numbers:
        if type(node.value) is int and role_of(name) == DIMENSION:
            yield [partial(replace, value=dim) for dim in range(min(abs(node.value), 4))]
        elif type(node.value) is float:
            yield [partial(replace, value=1.0)]
    if isinstance(node, Container) and node.kind == "spread" and len(node.numbers) > 1 and is_free:
        yield [partial(replace, items=(Constant(-1),))]


def _smaller_sizes(program: Shrunk, keep: Keep) -> Iterator[list[Edit[Shrunk]]]:
    """Yield the lists of edits that reduce sizes. Equal sizes shrink together, since they usually have to agree."""
    if keep.indices:
        return
    if keep.least is not None:
        for _ in range(0 if keep.rank else program.highest_rank - keep.least + 1):
            yield [_with_lower_rank]
        for smaller, size in enumerate((each for each in program.sizes if each >= keep.least), keep.least):
            yield [partial(resized_throughout, size, smaller, ())] if smaller < size else []
        return
    sizes = {size for place in program.given if not isinstance(place.node, Container) for size in shape_of(place.node)}
    sizes |= {integer_of(place.node) or 0 for place in program.given if place.role != DIMENSION}
    for size in sorted(each for each in sizes if each > 0):
        yield [
            partial(resized_throughout, size, each, keep.numbers) for each in (None, *SMALL_SIZES) if (each or 0) < size
        ]


def _changed_at(path: Path, change: Callable[[Node], Node], program: Shrunk) -> Shrunk:
    node: Node = program.call
    for at in path:
        if isinstance(node, Call) and node.arguments[at].is_given:
            node = node.arguments[at].value
        elif isinstance(node, Container) and at < len(node.items):
            node = node.items[at]
        else:  # An earlier edit has removed it.
            return program
    return program.with_node(path, change(node))


def without_argument(path: Path, program: Shrunk) -> Shrunk:
    def left_out(call: Node) -> Node:
        assert isinstance(call, Call)
        arguments = (
            replace(each, is_given=False) if at == path[-1] else each for at, each in enumerate(call.arguments)
        )
        return replace(call, arguments=tuple(arguments))

    return _changed_at(path[:-1], left_out, program)


def _without_item(at: int, node: Node) -> Node:
    """Remove item `at` of a sequence. Any other node is returned as is: an earlier edit may have shifted the path."""
    if isinstance(node, Container) and node.is_sequence and (node.items[1:] or node.kind == "spread"):
        return replace(node, items=(*node.items[:at], *node.items[at + 1 :]))
    return node


def _without_statement(statement: str, program: Shrunk) -> Shrunk:
    return replace(program, setup=tuple(each for each in program.setup if each is not statement))


def _with_lower_rank(program: Shrunk) -> Shrunk:
    """Drop the first dimension of the program's highest-rank arrays."""

    def lowered(array: Array) -> Array:
        is_highest = len(array.shape) == program.highest_rank
        return _reshaped(array, dict(enumerate(array.shape[1:], 1))) if is_highest else array

    return program.with_arrays(lowered)


def resized_throughout(size: int, smaller: int | None, kept: tuple[float, ...], program: Shrunk) -> Shrunk:
    """Replace `size` with `smaller` throughout the call. If that is None, remove the dimensions and items instead."""

    def changed(node: Node, name: str) -> Node:
        is_size = size not in kept and role_of(name) != DIMENSION
        if isinstance(node, Array) and size in node.shape and not node.source:
            sizes = {
                dim: smaller if each == size and dim != node.kept_dimension else each
                for dim, each in enumerate(node.shape)
            }
            # Keep at least one dimension, since a 0-d array would be a different example.
            return _reshaped(
                node, {dim: each for dim, each in sizes.items() if each is not None} or {len(sizes) - 1: 1}
            )
        if isinstance(node, Image) and not node.source and size not in kept:
            return replace(node, shape=tuple(smaller or 1 if each == size else each for each in node.shape))
        if isinstance(node, Buffer) and node.length == size and not node.source:
            return replace(node, length=smaller or 1)
        if isinstance(node, Container) and is_size and size in node.numbers and smaller is None:
            return replace(node, items=tuple(each for each in node.items if integer_of(each) != size) or (Constant(1),))
        return Constant(smaller) if is_size and smaller and integer_of(node) == size else node

    return replace(program, call=mapped(program.call, changed))


def _reshaped(array: Array, sizes: dict[int, int]) -> Array:
    """Resize an array along with its layout and mark. `sizes` maps each dimension that stays to its new size."""
    dims, layout = list(sizes), array.layout
    if layout:
        order = tuple(dims.index(dim) for dim in layout.order if dim in sizes)
        steps, strides = (tuple(each[dim] for dim in dims if each) for each in (layout.steps, layout.strides))
        layout = Layout(steps, order, strides, layout.offset, read_only=layout.read_only)  # type: ignore[arg-type]
    mark = array.mark and (tuple(min(array.mark[0][dim], sizes[dim] - 1) for dim in dims), array.mark[1])
    kept = dims.index(array.kept_dimension) if array.kept_dimension in sizes else None
    resized = array.with_shape(tuple(sizes.values()))
    return replace(resized, layout=layout, mark=mark, kept_dimension=kept, identity=array.identity)
