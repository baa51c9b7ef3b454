"""The source of an array: its values, and its layout."""

import re
from math import isfinite, prod

from msgspec.structs import replace

from errmatrix.catalogue.source import commas
from errmatrix.generation.calls.tree import Array, Layout, Shape

# An array with a marked element is written out up to this size, and any other of indices up to that one.
MOST_WITH_MARK, MOST_INDICES = 16, 4
_CUTS = {"stepped": "::2", "cut": ":-1", "reversed": "::-1"}


def operand(source: str) -> str:
    """The source, fit to stand before a dot or a subscript."""
    outside_brackets = source
    while (shorter := re.sub(r"[(\[][^()\[\]]*[)\]]", "", outside_brackets)) != outside_brackets:
        outside_brackets = shorter
    return source if re.fullmatch(r"[\w.]*", outside_brackets) else f"({source})"


def number_text(number: float) -> str:
    return repr(number) if isinstance(number, int) or isfinite(number) else f'float("{number}")'


def has_mark_inside(array: Array) -> bool:
    """Whether `array_text` writes the marked element. If not, it takes a statement of its own."""
    is_few = array.data is not None or (prod(array.shape) <= MOST_WITH_MARK and array.values() is not None)
    return array.library == "python" or (is_few and not array.layout)


def array_text(array: Array) -> str:
    text = _laid_out(array, array.layout) if array.layout else _values(array)
    return f"{operand(text)}.requires_grad_()" if array.needs_grad else text


def _values(array: Array) -> str:
    """A contiguous array."""
    shape, count, is_tensor = array.shape, prod(array.shape), array.library == "torch"
    is_short = (array.mark and has_mark_inside(array)) or (array.dtype == "int64" and count <= MOST_INDICES)
    if array.source:
        return array.source
    if array.library == "python" or (count and (array.data or is_short) and array.values()):
        return _written_out(array)
    if not isinstance(array.fill, str) or count < 2 or not re.search("int|float", array.dtype):
        fill = array.fill if isinstance(array.fill, int | float) else array.plain_fill
        name = "zeros" if fill == 0 else "ones" if fill == 1 else "full"
        sizes = commas(shape) if shape and is_tensor and name != "full" else str(shape)
        value = [number_text(float(fill) if array.is_floating else int(fill))] if name == "full" else []
        return _made(array, name, sizes, *value, usual="float32" if is_tensor else "float64")
    if array.fill == "matrix" and len(shape) > 1:
        library = "torch" if is_tensor else "np"
        square = (
            f"{_values(replace(array, fill='fractions', dtype='float32'))} + 4 * {library}.eye({commas(shape[-2:])})"
        )
        return square if array.dtype == "float32" and is_tensor else cast_to(f"({square})", array)
    if array.fill != "counting":
        flat = _made(array, "linspace", "0.1", "0.9", str(count), usual="float32" if is_tensor else "float64")
    elif array.is_floating and is_tensor:
        flat = _made(array, "arange", "1.0", str(count + 1), usual="float32")
    else:
        flat = _made(array, "arange", str(count), usual="int64")
    return flat + (f".{'view' if is_tensor else 'reshape'}({commas(shape)})" if len(shape) > 1 else "")


def cast_to(source: str, array: Array) -> str:
    return f"{source}.to(torch.{array.dtype})" if array.library == "torch" else f'{source}.astype("{array.dtype}")'


def _made(array: Array, function: str, *arguments: str, usual: str) -> str:
    """`usual` is the dtype that the function gives if it is told none."""
    is_tensor = array.library == "torch"
    options = [f'device="{array.device}"'] if array.device != "cpu" else []
    text = f"{'torch' if is_tensor else 'np'}.{function}({{}})"
    # Old releases have these two for few dtypes.
    if function in ("arange", "linspace") and array.dtype != usual:
        return cast_to(text.format(commas([*arguments, *options])), array)
    dtype = [] if array.dtype == usual else [f"dtype=torch.{array.dtype}" if is_tensor else f'dtype="{array.dtype}"']
    return text.format(commas([*arguments, *dtype, *options]))


def _written_out(array: Array) -> str:
    kind = bool if array.dtype == "bool" else int if "int" in array.dtype else float
    if array.library == "python" and prod(array.shape) > MOST_WITH_MARK and array.data is None:
        text = number_text(kind(array.mark[1] if array.mark else array.fill))  # type: ignore[arg-type]
        for size in reversed(array.shape):
            text = f"[{text}] * {size}"
        return text
    values = array.values() or []
    if array.mark:
        values[sum(at * prod(array.shape[dim + 1 :]) for dim, at in enumerate(array.mark[0]))] = array.mark[1]

    def nested(shape: Shape, start: int) -> str:
        rows = (nested(shape[1:], start + row * prod(shape[1:])) for row in range(shape[0] if shape else 0))
        return f"[{', '.join(rows)}]" if shape else number_text(kind(values[start]))

    if array.library == "python":
        return nested(array.shape, 0)
    usual = {bool: "bool", int: "int64", float: "float32" if array.library == "torch" else "float64"}[kind]
    return _made(array, "tensor" if array.library == "torch" else "array", nested(array.shape, 0), usual=usual)


def _laid_out(array: Array, layout: Layout) -> str:
    """Values that are only a fill are made in the shape that the layout needs. Any others are moved there."""
    shape, is_tensor = array.shape, array.library == "torch"
    dense = replace(array, layout=None, mark=None)
    is_fill = isinstance(array.fill, int | float) or (
        array.fill in ("counting", "fractions") and not array.may_be_indices
    )

    def made(sizes: Shape) -> str:
        return operand(_values(dense if sizes == shape else dense.with_shape(sizes)))

    if layout.strides:
        span = layout.offset + 1 + sum((size - 1) * step for size, step in zip(shape, layout.strides, strict=True))
        memory = made((max(span, 0),) if is_fill else shape)
        if not is_tensor:  # Unlike `broadcast_to`, this can be written to, so a refusal is about the strides.
            size = int(re.sub(r"\D", "", array.dtype) or 8) // 8
            return f"np.lib.stride_tricks.as_strided({memory}, {shape}, {tuple(size * at for at in layout.strides)})"
        return f"{memory}.as_strided({commas([shape, layout.strides, *([layout.offset] if layout.offset else [])])})"
    if layout.channels_last and not is_tensor:
        return f"np.moveaxis(np.moveaxis({made(shape)}, 1, -1).copy(), -1, 1)"
    if layout.channels_last:
        return f"{made(shape)}.contiguous(memory_format=torch.channels_last{'_3d' if len(shape) == 5 else ''})"
    steps, order = layout.steps or ("",) * len(shape), layout.order or tuple(range(len(shape)))
    permutation = [order.index(dim) for dim in range(len(shape))]
    moved = [place for place, dim in enumerate(permutation) if place != dim]
    swap = f".transpose({commas(moved)})" if len(moved) == 2 and is_tensor else ""
    swap = swap or (f".{'permute' if is_tensor else 'transpose'}({commas(permutation)})" if moved else "")
    if layout.offset and not moved and not any(steps):
        before = _values(dense.with_fill(0))
        return (
            f"{made((2, *shape))}[1]"
            if is_fill
            else f"{'torch' if is_tensor else 'np'}.stack([{before}, {_values(dense)}])[1]"
        )
    if not is_fill and moved:
        return f"{made(shape)}{swap}{'.contiguous()' if is_tensor else '.copy()'}{swap}"
    if not is_fill and "stepped" in steps:
        return f"{made(shape)}.{'repeat_interleave' if is_tensor else 'repeat'}(2, -1){_subscript(steps)}"
    stored = [
        1 if step == "expanded" else size * (1 + (step == "stepped")) + (step == "cut")
        for step, size in zip(steps, shape, strict=True)
    ]
    if dense.source and "expanded" in steps:
        text = f"{made(shape)}.narrow({steps.index('expanded')}, 0, 1).clone()"
    else:
        text = made(tuple(stored[dim] for dim in order))
    text += _subscript(tuple(steps[dim] for dim in order)) + swap
    if "expanded" not in steps:
        return text
    return f"{text}.expand({commas(shape)})" if is_tensor else f"np.broadcast_to({text}, {shape})"


def _subscript(steps: tuple[str, ...]) -> str:
    cuts = [_CUTS.get(step, ":") for step in steps]
    while cuts[-1:] == [":"]:
        cuts.pop()
    if len(cuts) == len(steps) > 2 and set(cuts[:-1]) == {":"}:
        cuts = ["...", cuts[-1]]
    return f"[{', '.join(cuts)}]" if cuts else ""
