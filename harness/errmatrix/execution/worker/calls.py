"""Describing one valid call as plain data. A script that reads a seed imports this, which prints the answer."""

from __future__ import annotations

import ctypes
import json
import sys
from typing import Any, Callable

from .describe import is_a
from .parameters import parameters_of
from .system import Message

MAX_LISTED = 8
M_PERTURB = -6


def report(callee: Callable[[], Any], name: str, receiver: Any, /, *positional: Any, **keywords: Any) -> None:
    """`callee` gives what is called. It is asked again for each call, since it may make a layer with new weights."""
    function = callee()
    given = [receiver, *positional, *keywords.values()]
    values = [[_describe(value), *map(_describe, _items(value))] for value in given]

    def call() -> tuple[Any, bool]:
        """On copies. Also says whether it changed one of them."""
        own, *copies = (_copy(value) for value in given)
        called = getattr(own, name) if own is not receiver else callee()
        result = called(*copies[: len(positional)], **dict(zip(keywords, copies[len(positional) :])))
        return result, any(
            _snapshot(new) != _snapshot(old) for new, old in zip([own, *copies], given) if new is not old
        )

    random_state = _random_state()
    result, changes_arguments = call()
    first = _snapshot(_first_of(result))
    is_random = _random_state() != random_state
    parameters = parameters_of(function, name, list(positional), keywords)
    for parameter in parameters:
        if "default" in parameter:
            default = parameter["default"]
            parameter["default"] = _describe(default)
            if parameter["default"]["kind"] in ("flag", "integer", "real", "list", "tuple", "none"):
                parameter["source"] = repr(default)
    answer = {
        # A layer goes by its class.
        "name": name if hasattr(function, "__name__") else type(function).__name__,
        "parameters": parameters,
        "values": values[: len(positional) + 1],
        "keywords": dict(zip(keywords, values[len(positional) + 1 :])),
        "changes_arguments": changes_arguments,
        "result": _describe(_first_of(result)),
        "returns_several": _first_of(result) is not result,
        "is_random": is_random,
        "is_repeatable": not is_random
        and first is not None
        and first == _snapshot(_first_of(in_dirty_memory(call)[0])),
    }
    sys.stdout.flush()
    sys.stdout.buffer.raw.kept.clear()  # type: ignore[union-attr]  # What the call printed may have filled it.
    print(json.dumps(answer, separators=(",", ":")))


def fill_allocations(is_on: bool) -> None:
    """Have glibc fill the memory that it hands out and takes back, so that a read of what was never written shows."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_PERTURB, 0xBE if is_on else 0)


def in_dirty_memory(call: Callable[[], Any]) -> Any:
    fill_allocations(True)
    try:
        return call()
    finally:
        fill_allocations(False)


def _copy(value: Any) -> Any:
    kind = _describe(value)["kind"]
    return value.clone() if kind == "tensor" else value.copy("K") if kind == "array" else value


def _items(value: Any) -> list[Any]:
    return list(value) if _describe(value)["kind"] == "sequence" and len(value) <= MAX_LISTED else []


def _first_of(result: Any) -> Any:
    return result[0] if isinstance(result, (tuple, list)) and result else result


def _describe(value: Any) -> Message:
    if is_a(value, "torch", "Tensor"):
        is_plain = "strided" in str(value.layout) and not (value.is_quantized or getattr(value, "is_nested", False))
        # A subclass, such as torchvision's bounding boxes, has more to it than a shape.
        if is_plain and type(value).__name__ in ("Tensor", "Parameter"):
            return {"kind": "tensor", "shape": list(value.shape), "dtype": str(value.dtype).replace("torch.", "")}
    elif is_a(value, "numpy", "ndarray") and value.dtype.kind in "biufc":
        return {"kind": "array", "shape": list(value.shape), "dtype": value.dtype.name}
    elif is_a(value, "PIL.Image", "Image"):
        return {"kind": "image", "shape": list(value.size), "dtype": value.mode}
    elif isinstance(value, (bytes, bytearray)):
        return {"kind": "buffer", "shape": [len(value)]}
    elif isinstance(value, str) and len(value) <= MAX_LISTED:
        return {"kind": "text", "dtype": value}
    elif type(value) in (int, bool):
        return {"kind": "integer" if type(value) is int else "flag", "numbers": [int(value)]}
    elif type(value) is float and abs(value) < float("inf"):
        return {"kind": "real"}
    elif value is None:
        return {"kind": "none"}
    elif isinstance(value, (tuple, list)) and value and not hasattr(value, "_fields"):
        if len(value) <= MAX_LISTED and all(type(each) is int for each in value):
            return {"kind": "list" if isinstance(value, list) else "tuple", "numbers": list(value)}
        return {"kind": "sequence", "shape": [len(value)]}
    return {"kind": "other"}


def _snapshot(value: Any) -> str | None:
    kind = _describe(value)["kind"]
    if kind in ("tensor", "array"):
        return repr(value.tolist())
    return repr(value.tobytes()) if kind == "image" else None


def _random_state() -> list[Any]:
    torch, numpy, python = (sys.modules.get(name) for name in ("torch", "numpy.random", "random"))
    return [
        torch and torch.get_rng_state().tolist(),
        numpy and (numpy.get_state()[1].tolist(), numpy.get_state()[2]),
        python and python.getstate(),
    ]
