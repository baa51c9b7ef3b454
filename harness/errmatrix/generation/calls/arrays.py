"""Writing the Python expression that builds an array with given values and layout."""

import re
from math import isfinite, prod

from msgspec.structs import replace

from errmatrix.generation.calls.tree import Array, Layout, Shape, flat_index
from errmatrix.inside.arrays.adapter import commas

# The most elements written as a literal: for an array with a marked element, and for any other array of indices.
MOST_WITH_MARK, MOST_INDICES = 16, 4
_CUTS = {"stepped": "::2", "cut": ":-1", "reversed": "::-1"}


def operand(source: str) -> str:
    """Return `source`, in parentheses if it needs them before a dot or a subscript."""
    outside_brackets = source
    while (shorter := re.sub(r"[(\[][^()\[\]]*[)\]]", "", outside_brackets)) != outside_brackets:
        outside_brackets = shorter
    return source if re.fullmatch(r"[\w.]*", outside_brackets) else f"({source})"


def number_text(number: float) -> str:
    return repr(number) if isinstance(number, int) or isfinite(number) else f'float("{number}")'


def has_mark_inside(array: Array) -> bool:
    """Whether `array_text` includes the marked element. If not, a separate statement has to assign it."""
    is_few = array.data is not None or (prod(array.shape) <= MOST_WITH_MARK and array.values() is not None)
    return array.is_lists or (is_few and not array.layout)


def array_text(array: Array) -> str:
    text = _laid_out(array, array.layout) if array.layout else _values(array)
    return f"{operand(text)}.requires_grad_()" if array.needs_grad else text


def _values(array: Array) -> str:
    """Return the source of a contiguous array with the values of `array`."""
    shape, count, adapter = array.shape, prod(array.shape), array.adapter
    is_short = (array.mark and has_mark_inside(array)) or (array.dtype == adapter.usual_int and count <= MOST_INDICES)
    if array.source:
        return array.source
    if array.is_lists or (count and (array.data or is_short) and array.values()):
        return _written_out(array)
    if array.fill == "waves" and count > 1:
        return _waves(array)
    if not isinstance(array.fill, str) or count < 2 or not re.search("int|float", array.dtype):
        fill = array.fill if isinstance(array.fill, int | float) else array.plain_fill
        if fill in (0, 1):
            return _made(array, "ones" if fill else "zeros", adapter.sizes(shape))
        return _made(array, "full", str(shape), number_text(float(fill) if array.is_floating else int(fill)))
    if array.fill == "matrix" and len(shape) > 1:
        fractions = _values(replace(array, fill="fractions", dtype="float32"))
        square = f"{fractions} + 4 * {adapter.alias}.eye({commas(shape[-2:])})"
        return square if array.dtype == "float32" == adapter.usual_float else adapter.cast(f"({square})", array.dtype)
    if array.fill != "counting":
        flat = _made(array, "linspace", "0.1", "0.9", str(count))
    elif array.is_floating and adapter.first_float:
        flat = _made(array, "arange", f"{adapter.first_float}.0", str(count + adapter.first_float))
    else:
        flat = _made(array, "arange", str(count), usual=adapter.usual_int)
    return adapter.reshaped(flat, shape) if len(shape) > 1 else flat


def _waves(array: Array) -> str:
    adapter, is_real = array.adapter, bool(re.search("float|complex", array.dtype))
    counting = replace(array, fill="counting", dtype=adapter.usual_float if is_real else adapter.usual_int)
    if array.dtype == "bool":
        return f"{_values(counting)} % 3 > 0"
    waves = f"{adapter.alias}.sin({_values(counting)})" if is_real else f"{_values(counting)} * 37 % 101"
    return waves if array.dtype == counting.dtype else adapter.cast(operand(waves), array.dtype)


def _made(array: Array, function: str, *arguments: str, usual: str = "") -> str:
    """Return the source of a call such as `torch.zeros(...)`. `usual` is its default dtype, if not the usual float."""
    adapter, is_usual = array.adapter, array.dtype == (usual or array.adapter.usual_float)
    device = [f'device="{array.device}"'] if array.device != "cpu" else []
    # Old releases support few dtypes in `arange` and `linspace`, so cast afterwards.
    is_cast = function in ("arange", "linspace") and not is_usual
    dtype = [] if is_usual or is_cast else [f"dtype={adapter.dtype(array.dtype)}"]
    text = f"{adapter.alias}.{function}({commas([*arguments, *dtype, *device])})"
    return adapter.cast(text, array.dtype) if is_cast else text


def _written_out(array: Array) -> str:
    kind = bool if array.dtype == "bool" else int if "int" in array.dtype else float
    if array.is_lists and prod(array.shape) > MOST_WITH_MARK and array.data is None:
        text = number_text(kind(array.mark[1] if array.mark else array.fill))  # type: ignore[arg-type]
        for size in reversed(array.shape):
            text = f"[{text}] * {size}"
        return text
    values = array.values() or []
    if array.mark:
        values[flat_index(array.mark[0], array.shape)] = array.mark[1]

    def nested(shape: Shape, start: int) -> str:
        rows = (nested(shape[1:], start + row * prod(shape[1:])) for row in range(shape[0] if shape else 0))
        return f"[{', '.join(rows)}]" if shape else number_text(kind(values[start]))

    if array.is_lists:
        return nested(array.shape, 0)
    usual = {bool: "bool", int: array.adapter.usual_int, float: array.adapter.usual_float}[kind]
    return _made(array, array.adapter.literal, nested(array.shape, 0), usual=usual)


def _laid_out(array: Array, layout: Layout) -> str:
    """Return the source of `array` in `layout`. A fill is built in the shape needed; other values are rearranged."""
    shape, adapter = array.shape, array.adapter
    dense = replace(array, layout=None, mark=None)
    is_fill = isinstance(array.fill, int | float) or (
        array.fill in ("counting", "fractions", "waves") and not array.may_be_indices
    )

    def made(sizes: Shape) -> str:
        return operand(_values(dense if sizes == shape else dense.with_shape(sizes)))

    if layout.read_only:
        return adapter.expanded(_values(dense), shape)
    if layout.strides:
        span = layout.offset + 1 + sum((size - 1) * step for size, step in zip(shape, layout.strides, strict=True))
        memory = made((max(span, 0),) if is_fill else shape)
        return adapter.strided(memory, shape, layout.strides, layout.offset, array.dtype)
    if layout.channels_last:
        return adapter.channels_last(made(shape), len(shape))
    steps, order = layout.steps or ("",) * len(shape), layout.order or tuple(range(len(shape)))
    permutation = [order.index(dim) for dim in range(len(shape))]
    is_moved = permutation != sorted(permutation)
    if layout.offset and not is_moved and not any(steps):
        stacked = f"{adapter.alias}.stack([{_values(dense.with_fill(0))}, {_values(dense)}])"
        return f"{made((2, *shape)) if is_fill else stacked}[1]"
    if not is_fill and is_moved:
        return adapter.permuted(adapter.contiguous(adapter.permuted(made(shape), permutation)), permutation)
    if not is_fill and "stepped" in steps:
        return adapter.doubled(made(shape)) + _subscript(steps)
    stored = [
        1 if step == "expanded" else size * (1 + (step == "stepped")) + (step == "cut")
        for step, size in zip(steps, shape, strict=True)
    ]
    if dense.source and "expanded" in steps:
        text = f"{made(shape)}.narrow({steps.index('expanded')}, 0, 1).clone()"
    else:
        text = made(tuple(stored[dim] for dim in order))
    text += _subscript(tuple(steps[dim] for dim in order))
    text = adapter.permuted(text, permutation) if is_moved else text
    return adapter.expanded(text, shape) if "expanded" in steps else text


def _subscript(steps: tuple[str, ...]) -> str:
    cuts = [_CUTS.get(step, ":") for step in steps]
    while cuts[-1:] == [":"]:
        cuts.pop()
    if len(cuts) == len(steps) > 2 and set(cuts[:-1]) == {":"}:
        cuts = ["...", cuts[-1]]
    return f"[{', '.join(cuts)}]" if cuts else ""
