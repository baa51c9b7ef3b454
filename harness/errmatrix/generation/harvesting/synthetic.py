"""Replacing the data in a harvested call with small, made-up values."""

import re
from collections.abc import Iterator
from functools import partial
from math import prod

from msgspec.structs import replace

from errmatrix.generation.calls.tree import (
    Array,
    Buffer,
    Call,
    Constant,
    Fill,
    Image,
    Node,
    integer_of,
    mapped,
    places_in,
)
from errmatrix.inside.arrays.adapter import commas
from errmatrix.inside.capture import MAX_COMPARED, MAX_ITEMS

# The minimum sizes to try in turn. Numbers below the first are channels, ranks or coordinates, and are not changed.
LEAST_SIZES = (5, 9, 17, 33, 65)
# The words of an option, a mode or an equation.
_OPTION = re.compile(
    r"[A-Za-z_-]{0,23}(?:[\d;]{1,3}[A-Za-z]{0,2})?|[A-Za-z., ]{1,40}->[A-Za-z. ]*|\W{0,3}|[<>=|]?[a-z]\d{1,2}"
)


def is_option(text: str) -> bool:
    return bool(_OPTION.fullmatch(text))


def candidates(call: Call) -> Iterator[tuple[Call, bool]]:
    """Yield the versions of a call to try, best first, each with whether it keeps real data."""
    tried = set()
    for least in (*LEAST_SIZES, None):
        small = _with_smaller_numbers(call, least) if least else call
        fills: tuple[Fill, ...] = ("fractions", "matrix")
        for each in (mapped(small, partial(_made_up, fill)) for fill in fills):
            if each not in tried and all(prod(shape) <= MAX_COMPARED for shape in _shapes(each)):
                tried.add(each)
                yield each, False
    real = mapped(call, lambda node, _: node if _is_whole(node) else _made_up("fractions", node, ""))
    if real not in tried and all(prod(shape) <= MAX_COMPARED for shape in _shapes(real)):
        yield real, True


def _shapes(call: Call) -> list[tuple[int, ...]]:
    return [place.node.shape for place in places_in(call) if isinstance(place.node, Array | Image)]


def _is_whole(node: Node) -> bool:
    return not isinstance(node, Array) or (bool(node.data) and len(node.data or ()) == prod(node.shape))


def _with_smaller_numbers(call: Call, least: int) -> Call:
    """Shrink sizes and the integers that may refer to them, keeping order and parity so that indices stay in range."""
    nodes = [place.node for place in places_in(call)]
    sizes = {size for shape in _shapes(call) for size in shape}
    tops = (int(max(each.data)) for each in nodes if isinstance(each, Array) and "int" in each.dtype and each.data)
    numbers = {*sizes, *(each for each in (*map(integer_of, nodes), *tops) if each and each <= max(sizes, default=0))}
    smaller, last = {}, LEAST_SIZES[0] - 1
    for number in sorted(each for each in numbers if each > last):
        new = max(last + 1, least if number in sizes else 0)
        smaller[number] = last = min(number, new + (new - number) % 2)

    def changed(node: Node, _: str) -> Node:
        if isinstance(node, Array | Image):
            node = replace(node, shape=tuple(smaller.get(size, size) for size in node.shape))
        if isinstance(node, Array) and "int" in node.dtype and node.data:
            top = smaller.get(int(max(node.data)), max(node.data))
            return replace(node, data=tuple(min(each, top) for each in node.data))
        return Constant(smaller[number]) if (number := integer_of(node) or 0) in smaller else node

    return mapped(call, changed)


def _made_up(fill: Fill, node: Node, _: str) -> Node:
    if isinstance(node, Buffer):
        return replace(node, source=None)
    if not isinstance(node, Array):
        return node
    if node.is_lists:
        counting = tuple(range(1, prod(node.shape) + 1)) if node.is_floating else None
        is_short = 0 < prod(node.shape) <= MAX_ITEMS
        return replace(node, data=counting or _cycle(node)) if is_short else node.with_fill(1)
    if node.is_floating or "complex" in node.dtype:
        return node.with_fill(fill)
    cycle = _cycle(node)
    if cycle == tuple(range(len(cycle))):
        return node.with_fill("counting")
    if len(cycle) <= MAX_ITEMS or len(set(cycle)) == 1:
        return replace(node, data=cycle) if len(set(cycle)) > 1 else node.with_fill(cycle[0])
    adapter, low = node.adapter, min(cycle)
    flat = f"{adapter.alias}.arange({len(cycle)}) % {max(cycle) - low + 1}" + (f" + {low}" if low else "")
    return replace(node, data=None, source=adapter.cast(f"({flat}).reshape({commas(node.shape)})", node.dtype))


def _cycle(array: Array) -> tuple[int, ...]:
    """Return integers for every element of the array, cycling through the range of its real values."""
    low, high = (int(pick(array.data or (0, 1))) for pick in (min, max))
    low = max(low, 0) if high >= 0 else low
    return tuple(low + at % (high - low + 1) for at in range(prod(array.shape)))
