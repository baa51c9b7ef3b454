"""Following a batch's tensors through the operations that rearrange them, to find the row that a value came from.

Each step is kept as the call that it was. When a value turns out bad, the steps are replayed on the numbers of
the batch's elements.
"""

from __future__ import annotations

import math
import sys
from typing import Any, NamedTuple

from .tags import Tags

# These move elements, and change none.
MOVES = {
    "view", "view_as", "reshape", "reshape_as", "flatten", "unflatten", "squeeze", "unsqueeze", "permute", "movedim",
    "transpose", "swapaxes", "t", "T", "mT", "expand", "expand_as", "broadcast_to", "repeat", "repeat_interleave",
    "tile", "__getitem__", "narrow", "select", "index_select", "gather", "masked_select", "flip", "roll", "pad", "cat",
    "concat", "concatenate", "stack", "hstack", "vstack", "split", "chunk", "tensor_split", "unbind",
}  # fmt: skip
# These leave each element in its place, with its value.
COPIES = {
    "to", "cuda", "cpu", "long", "int", "float", "type", "type_as", "contiguous", "clone", "detach", "data",
    "pin_memory", "as_tensor", "tensor",
}  # fmt: skip
# These leave each element in its place.
COMPUTES = {
    "add", "sub", "mul", "div", "floor_divide", "remainder", "neg", "abs", "round", "clamp", "masked_fill", "where",
    "__rsub__", "__floordiv__", "__mod__", "__radd__", "__rmul__",
}  # fmt: skip
# These overwrite elements of their first argument, if they are given a tensor to take values from.
WRITES = {"__setitem__", "copy_", "index_put_", "index_copy_", "scatter_", "masked_scatter_", "put_"}
FOLLOWED = MOVES | COPIES | COMPUTES | WRITES
_JOINS = ("cat", "concat", "concatenate", "stack", "hstack", "vstack")
# For these, the batch's tensor need not be the first argument.
TAKE_SEVERAL = {*_JOINS, "where"}
# A tensor that gathers every batch of an epoch must not keep their steps.
MAX_STEPS = 64
_SPAN = 1 << 40


class Source(NamedTuple):
    """The step that made a tensor. With no `name` it is a tensor of `batch` itself, or unrelated if that is None.

    `part` is its place among the step's results, or among the batch's tensors.
    """

    shape: Any
    batch: Any = None
    name: str | None = None
    function: Any = None
    inputs: Any = None
    rest: Any = ()
    kwargs: Any = None
    part: int | None = None
    steps: int = 1
    is_changed: bool = False
    # A list shared by all tensors derived from one batch tensor, which may share memory. A write appends its name.
    writes: Any = ()


sources: Tags[Source] = Tags()


def follow(name: str, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> None:
    first = args[0]
    if name in WRITES:
        source = sources.get(first)
        written = (*args, *kwargs.values())[2 if name == "__setitem__" else -1]
        if source and not source.writes and getattr(written, "shape", None):
            source.writes.append(name)
        return
    joins = name in _JOINS
    if name in COMPUTES:
        first = next((each for each in args if id(each) in sources.by_id), None)
    parents = [sources.get(each) for each in (first if joins else (first,))]
    known = [parent for parent in parents if parent is not None]
    if not known or result is first or any(parent.batch is not known[0].batch for parent in known):
        return
    steps = 1 + sum(parent.steps for parent in known)
    if steps > MAX_STEPS:
        return
    inputs = [parent or Source(each.shape) for parent, each in zip(parents, first)] if joins else known[0]
    is_changed = name in COMPUTES or any(parent.is_changed for parent in known)
    if name not in MOVES:
        args, kwargs = (), {}
    elif name.endswith("_as"):
        args = (None, Source(args[1].shape))
    elif name == "pad":
        args, kwargs = args[:2], {key: value for key, value in kwargs.items() if key != "value"}
    step = Source(
        (), known[0].batch, name, function, inputs, args[1:], kwargs, None, steps, is_changed, known[0].writes
    )
    for part, each in enumerate(result) if isinstance(result, (tuple, list)) else [(None, result)]:
        sources.put(each, step._replace(shape=each.shape, part=part))


def place_of(tensor: Any, position: list[int]) -> tuple[Source, tuple[int, ...]] | None:
    """Return the batch's tensor that an element came from, and its position there."""
    source = sources.get(tensor)
    roots: list[Source] = []
    if source is None or source.shape != tensor.shape:
        return None
    try:
        root, number = divmod(int(_numbers(source, roots)[tuple(position)]), _SPAN)
    except Exception:  # A step that the numbers cannot take, or a shape that was changed in place.
        return None
    if not root:
        return None
    shape = roots[root - 1].shape
    return roots[root - 1], tuple(number // math.prod(shape[dim + 1 :]) % size for dim, size in enumerate(shape))


def _numbers(source: Source, roots: list[Source]) -> Any:
    """For each element: `_SPAN` times its tensor's place in `roots` from 1, plus its own place. 0 for a foreign one."""
    torch = sys.modules["torch"]
    if source.writes:
        raise ValueError(f"{source.writes[0]} may have moved its rows")
    if source.name is None:
        if source.batch is None:
            return torch.zeros(source.shape, dtype=torch.int64, device="cpu")
        roots.append(source)
        return torch.arange(math.prod(source.shape), device="cpu").reshape(source.shape) + len(roots) * _SPAN
    if source.name not in MOVES:
        return _numbers(source.inputs, roots).expand(source.shape).contiguous()
    moved = source.function(*_replayed([source.inputs, *source.rest], roots), **source.kwargs)
    moved = moved if source.part is None else moved[source.part]
    if moved.shape != source.shape:
        raise ValueError(f"{source.name} gave another shape this time")
    return moved.contiguous()


def _replayed(value: Any, roots: list[Source]) -> Any:
    if isinstance(value, Source):
        return _numbers(value, roots)
    if type(value) in (list, tuple):
        return type(value)(_replayed(each, roots) for each in value)
    return value.cpu() if isinstance(value, sys.modules["torch"].Tensor) else value
