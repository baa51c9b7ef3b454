"""Describing one valid call as plain data. A script that `probe` writes imports this, and raises the answer."""

from __future__ import annotations

import contextlib
import inspect
import json
import sys
from typing import Any, Callable

from .describe import is_a
from .system import Message

MAX_LISTED = 8


def report(function: Any, name: str, values: list[Any], positional: list[Any], call: Callable[[], Any]) -> None:
    """`values` are those of the places that may be broken, `positional` the call's, and `call` makes it again."""
    described = [_describe(value) for value in values]
    before, random_state = [_snapshot(value) for value in values], _random_state()
    result = call()
    first = _snapshot(_first_of(result))
    is_pure = _random_state() == random_state and before == [_snapshot(value) for value in values]
    answer = {
        "operation": _operation(function, name),
        "parameters": _signature(function) or _schema(function, getattr(function, "__name__", name), positional),
        "values": described,
        "result": _describe(_first_of(result)),
        "returns_several": _first_of(result) is not result,
        "is_repeatable": is_pure and first is not None and first == _snapshot(_first_of(call())),
    }
    raise SystemExit(json.dumps(answer))


def _first_of(result: Any) -> Any:
    return result[0] if isinstance(result, (tuple, list)) and result else result


def _describe(value: Any) -> Message:
    if is_a(value, "torch", "Tensor"):
        is_plain = "strided" in str(value.layout) and not (value.is_quantized or getattr(value, "is_nested", False))
        if is_plain:
            dtype = str(value.dtype).replace("torch.", "")
            return {"kind": "tensor", "shape": list(value.shape), "dtype": dtype, "needs_grad": value.requires_grad}
    elif is_a(value, "numpy", "ndarray") and value.dtype.kind in "biufc":
        return {"kind": "array", "shape": list(value.shape), "dtype": value.dtype.name}
    elif is_a(value, "PIL.Image", "Image"):
        return {"kind": "image", "shape": list(value.size), "dtype": value.mode}
    elif isinstance(value, (bytes, bytearray)):
        return {"kind": "buffer", "shape": [len(value)]}
    elif isinstance(value, str) and len(value) <= MAX_LISTED:
        return {"kind": "text", "dtype": value}
    elif type(value) is int:
        return {"kind": "integer", "numbers": [value]}
    elif isinstance(value, (tuple, list)) and 0 < len(value) <= MAX_LISTED and all(type(n) is int for n in value):
        return {"kind": "list" if isinstance(value, list) else "tuple", "numbers": list(value)}
    return {"kind": "other"}


def _snapshot(value: Any) -> str | None:
    kind = _describe(value)["kind"]
    if kind in ("tensor", "array"):
        return repr(value.tolist())
    return repr(value.tobytes()) if kind == "image" else None


def _random_state() -> str:
    torch, numpy, python = (sys.modules.get(name) for name in ("torch", "numpy.random", "random"))
    states = [
        torch and torch.get_rng_state().tolist(),
        numpy and (numpy.get_state()[1].tolist(), numpy.get_state()[2]),
        python and python.getstate(),
    ]
    return repr(states)


def _operation(function: Any, name: str) -> str:
    """The last name of what is called; a layer goes by its class."""
    return name if inspect.isroutine(function) or hasattr(function, "__name__") else type(function).__name__


def _signature(function: Any) -> list[Message]:
    with contextlib.suppress(TypeError, ValueError):
        parameters = inspect.signature(
            function.forward if is_a(function, "torch.nn", "Module") else function
        ).parameters
        named = [each for each in parameters.values() if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        return [_parameter(each.name, each.kind != each.KEYWORD_ONLY, each.default) for each in named]
    return []


def _schema(function: Any, name: str, positional: list[Any]) -> list[Message]:
    """torch's built-in and custom operators have no signature, but they have schemas: the first that fits."""
    torch = sys.modules.get("torch")
    if torch is None:
        return []
    operator = getattr(function, "_qualified_op_name", None) or getattr(function, "_qualname", None)
    own: Any = getattr(function, "_schema", None)
    is_method = is_a(getattr(function, "__self__", None), "torch", "Tensor")
    if not (operator or own or is_method or str(getattr(function, "__module__", "")).startswith("torch")):
        return []
    schemas = (
        [own] if hasattr(own, "arguments") else torch._C._jit_get_schemas_for_operator(operator or f"aten::{name}")
    )
    for schema in schemas:
        arguments = [each for each in schema.arguments if not (is_method and each.name == "self")]
        types = [str(each.type) for each in arguments if not getattr(each, "kwarg_only", False)]
        if len(positional) <= len(types) and all(map(_fits, positional, types)):
            # Python's own name for an operator's `self` is `input`.
            return [
                _parameter(
                    "input" if each.name == "self" else each.name,
                    not getattr(each, "kwarg_only", False),
                    each.default_value,
                )
                for each in arguments
            ]
    return []


def _fits(value: Any, type_name: str) -> bool:
    if is_a(value, "torch", "Tensor"):
        return type_name in ("Tensor", "Optional[Tensor]")
    return type_name != "Tensor" and (not isinstance(value, (tuple, list)) or "List" in type_name)


def _parameter(name: str, is_positional: bool, default: Any) -> Message:
    return {"name": name, "is_positional": is_positional, "default": _describe(default)}
