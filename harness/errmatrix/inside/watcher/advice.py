"""Fixes tailored to the values of the failing call, where those say more than the case's general fix."""

from __future__ import annotations

import sys

from ..names import is_a
from ..parameters import indexing_of, ranges_of
from .calls import Call, Observation

# The greatest values of the types that masks are stored in, and the usual mark for "no label".
_MARKERS = (255, 65535, -1)
_IGNORED_BY_DEFAULT = -100


def for_index(call: Call, mistake: Observation) -> Observation:
    indexing, values = indexing_of(call.operation), mistake.holder
    ignored = next((each.ignored for each in ranges_of(call.operation, call.args, call.kwargs)), None)
    if indexing and indexing.unit == "classes" and ignored not in (None, _IGNORED_BY_DEFAULT):
        return mistake._replace(
            fix=f"The call ignores {ignored} alone. Map {mistake.value} to a class, or to {ignored}."
        )
    if indexing and indexing.unit == "classes" and mistake.value in _MARKERS and mistake.value != mistake.bound:
        takes_it = "ignore_index" in indexing.parameters
        way = f"Pass ignore_index={mistake.value}" if takes_it else "Mask those places"
        fix = f"{mistake.value} usually marks what has no label, or a mask's foreground. {way}, or map it to a class."
        return mistake._replace(fix=fix)
    if indexing and indexing.unit == "rows" and is_a(values, "torch.Tensor") and values.dim() and values.shape[-1] > 2:
        row = values[tuple((mistake.position or [])[:-1])].tolist()
        length = next((at for at in range(len(row)) if row[at] != row[0] + at), len(row))
        # Some models count from 1 or 2, and give padding the first position.
        if 0 <= row[0] <= 2 and length > 2 and row[0] + length > (mistake.bound or 0) > row[0]:
            most = int((mistake.bound or 0) - row[0])
            fact = f"The values count up from {row[0]}, so they are the positions in a sequence of {length}."
            fix = f"Truncate each sequence to {most}, or use a model with more positions."
            return mistake._replace(facts=[*mistake.facts, fact], fix=fix, length=length)
    return mistake


def for_layer(call: Call, module: str | None) -> Observation | None:
    """Explain a linear or convolutional layer whose input has the wrong number of features or channels, else None."""
    given = call.bound(["input", "weight", "bias", "stride", "padding", "dilation", "groups"])
    tensors = [given.get(name) for name in ("input", "weight")]
    if not all(isinstance(each, sys.modules["torch"].Tensor) for each in tensors):
        return None
    gets, weight = given["input"].shape, given["weight"].shape
    if call.name == "linear" and gets and len(weight) == 2:
        noun, parameter, takes, has = "features", "in_features", weight[1], gets[-1]
    elif call.name in ("conv1d", "conv2d", "conv3d") and len(gets) == len(weight):
        noun, parameter, takes, has = "channels", "in_channels", weight[1] * given.get("groups", 1), gets[1]
        if gets[-1] == takes != has:
            fact = f"The input has shape {list(gets)}, and the layer takes its {takes} channels in dimension 1."
            return Observation([fact], fix="The channels are last: move them with movedim(-1, 1).")
    else:
        return None
    name = f"`{module}`" if module else "The layer"
    fact = f"{name} takes {takes} {noun}, and its input, of shape {list(gets)}, has {has}."
    fix = f"{name} needs {has} inputs: make it with {parameter}={has}, unless the input has the wrong shape."
    return Observation([fact], fix=fix) if takes != has else None
