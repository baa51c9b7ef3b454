"""Why a view is impossible, and which earlier operation made it so."""

from __future__ import annotations

import math
from typing import Any, NamedTuple, Sequence

from ..mistakes import NOT_CONTIGUOUS, Mistake, Side
from ..names import is_a
from .calls import Call, Observation
from .stacks import UsersLine, current_place
from .tags import Tags

# Operations that rearrange strides, each with the layout that it leaves. Any other passes a layout on.
LEAVES: dict[str, Side] = {
    **dict.fromkeys(("permute", "movedim", "moveaxis"), "permuted"),
    **dict.fromkeys(("transpose", "transpose_", "t", "t_", "T", "mT", "H", "mH", "swapaxes"), "transposed"),
    **dict.fromkeys(("swapdims", "adjoint"), "transposed"),
    **dict.fromkeys(("__getitem__", "narrow", "select", "chunk", "split", "tensor_split", "unbind"), "sliced"),
    **dict.fromkeys(("diagonal", "unfold", "as_strided", "split_with_sizes"), "sliced"),
    **dict.fromkeys(("expand", "expand_as", "broadcast_to", "broadcast_tensors", "meshgrid"), "expanded"),
}
# A tensor that is sliced again at every step must not grow a history without end.
MAX_HISTORY = 8


class Layout(NamedTuple):
    """One step in the history of a non-contiguous tensor: an operation, its line, and the shape and strides it left."""

    name: str
    place: UsersLine | None
    shape: Sequence[int]
    strides: Sequence[int]
    earlier: Layout | None
    length: int


layouts: Tags[Layout] = Tags()


def remember(name: str, result: Any, args: tuple[Any, ...]) -> None:
    earlier = None
    for each in args:
        earlier = earlier or layouts.get(each)
    if name not in LEAVES:
        if earlier is not None:
            layouts.put(result, earlier)
            return
        if args and result is args[0]:
            return
    if earlier is not None and earlier.length >= MAX_HISTORY:
        earlier = earlier._replace(earlier=None, length=1)
    length = earlier.length + 1 if earlier else 1
    layouts.put(result, Layout(name, current_place(), result.shape, result.stride(), earlier, length))


def seams(shape: Sequence[int], strides: Sequence[int]) -> list[tuple[int, int]]:
    """Return the pairs of neighbouring dimensions that cannot merge, as they are not contiguous with each other."""
    dims = [dim for dim, size in enumerate(shape) if size != 1]
    return [(a, b) for a, b in zip(dims, dims[1:]) if strides[a] != shape[b] * strides[b]]


def explain_view(call: Call) -> Observation | None:
    if call.name not in ("view", "view_as", "reshape", "reshape_as") or not call.operation.startswith("torch."):
        return None
    tensor, *rest = (*call.args, *call.kwargs.values())
    wanted = rest[0].shape if is_a(rest[0], "torch.Tensor") and call.name.endswith("_as") else rest
    wanted = list(wanted[0] if len(wanted) == 1 and isinstance(wanted[0], (list, tuple)) else wanted)
    if not all(hasattr(size, "__index__") for size in wanted) or wanted.count(-1) > 1 or min(wanted, default=0) < -1:
        return None
    wanted = list(map(int, wanted))
    shape, strides, count = list(tensor.shape), list(tensor.stride()), tensor.numel()
    known = abs(math.prod(wanted))
    has = f"The tensor has shape {shape}, which is {count} elements"
    if -1 not in wanted and known != count:
        return Observation([f"{has}, and {wanted} needs {known}."], (Mistake("size", "mismatch"),))
    if not known:
        return Observation(
            [f"{has}, and beside the 0 in {wanted}, -1 could be any size."],
            (Mistake("size", "empty", setting="inferred"),),
        )
    if count % known:
        return Observation([f"{has}, and {wanted} needs a multiple of {known}."], (Mistake("size", "indivisible"),))
    sizes = [count // known if size == -1 else size for size in wanted]
    cuts = {math.prod(sizes[:at]) for at in range(len(sizes) + 1)}
    crossed = [(a, b) for a, b in seams(shape, strides) if math.prod(shape[:b]) not in cuts]
    if not crossed:
        return None
    a, b = crossed[0]
    facts = [
        f"The tensor has shape {shape} and strides {strides}, and the view asks for {wanted}.",
        f"Dimensions {a} and {b} cannot merge: the stride of {a} is {strides[a]}, "
        f"and would have to be {shape[b]} * {strides[b]} = {shape[b] * strides[b]}.",
    ]
    maker = _maker(layouts.get(tensor), (strides[a], strides[b]))
    if maker:
        name = "A subscript" if maker.name == "__getitem__" else f"`{maker.name}`"
        facts.append(f"{name} at {maker.place} made them so." if maker.place else f"{name} made them so.")
    return Observation(
        facts,
        (Mistake("layout", _side(maker, tensor, strides[a], strides[b])), NOT_CONTIGUOUS),
        origin=maker.place if maker else None,
    )


def _maker(layout: Layout | None, pair: tuple[int, int]) -> Layout | None:
    """Return the step, such as a transpose, since which `view` cannot join the two dimensions with these strides."""

    def has_seam(each: Layout) -> bool:
        return pair in [(each.strides[a], each.strides[b]) for a, b in seams(each.shape, each.strides)]

    while layout and layout.earlier and has_seam(layout.earlier):
        layout = layout.earlier
    return layout


def _side(maker: Layout | None, tensor: Any, outer: int, inner: int) -> Side:
    if maker and maker.name in LEAVES:
        return LEAVES[maker.name]
    if 0 in (outer, inner):
        return "expanded"
    if tensor.dim() == 4 and tensor.permute(0, 2, 3, 1).is_contiguous():
        return "channels-last"
    return "permuted" if outer < inner else "sliced"
