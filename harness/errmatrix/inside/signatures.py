"""The names and defaults of a callable's parameters: from its signature, or from the schema of a torch operator."""

from __future__ import annotations

import contextlib
import inspect
import re
import sys
from typing import Any, NamedTuple

from .names import is_a

_SUBSCRIPTS = {"__getitem__": ("index",), "__setitem__": ("index", "value")}
_NUMBERS = ("int", "SymInt", "float", "number", "complex", "bool")
# Keywords that torch's binding takes, and its schemas lack.
_PYTHON_ONLY = ("out", "input", "requires_grad", "check_invariants", "as_tuple")
# The default of an optional parameter whose docstring gives none.
_UNKNOWN = object()


class Parameter(NamedTuple):
    """A parameter of a callable. Unlike that of `inspect`, its name may be a keyword, as `from` is in a schema."""

    name: str
    is_positional: bool = True
    is_rest: bool = False  # As `*args` is.
    default: Any = inspect.Parameter.empty

    @property
    def is_optional(self) -> bool:
        return self.default is not inspect.Parameter.empty


def parameters_of(function: Any, name: str, args: list[Any], kwargs: dict[str, Any]) -> list[Parameter]:
    if name in _SUBSCRIPTS:
        return [Parameter(each) for each in _SUBSCRIPTS[name]]
    signature = _signature(function)
    if any(not each.is_rest or each.name != "args" for each in signature):
        return signature[_supplied_by_the_class(function, signature, args, kwargs) :]
    found = _wrapped(function) or _schema(function, getattr(function, "__name__", name), args, kwargs)
    return found or _documented(function, name, len(args)) or signature


def _documented(function: Any, name: str, given: int) -> list[Parameter]:
    """Read a docstring that begins as `resize(src, dsize[, dst]) -> dst` or `c = dgemm(alpha,a,b,[beta])` does."""
    if is_a(getattr(function, "__self__", None), "torch.Tensor") or str(getattr(function, "__module__", "")).startswith(
        "torch"
    ):
        return []  # Its overloads are in its schemas, and none fitted.
    own = re.escape(str(getattr(function, "__name__", name)).split()[-1])
    for listed in re.findall(rf"(?m)^\s*(?:\d\. |[\w, ]+= ?)?[\w.]*\b{own}\((.*)\)", inspect.getdoc(function) or ""):
        found, is_optional = [], False
        # Without defaults and annotations, whose brackets are not those of optional parameters.
        for part in re.sub(r"(?<=[\w=])\[[^\[\]]*\w\](?!\])|\([^()]*\)", "", re.sub(r"(?<=\w)\[,", ",[", listed)).split(
            ","
        ):
            is_optional = is_optional or "[" in part or "=" in part
            if (word := re.match(r"[\s\[]*(\*?)([A-Za-z_]\w*)", part)) and word[2] != "self":
                found.append(
                    Parameter(word[2], True, bool(word[1]), _UNKNOWN if is_optional else inspect.Parameter.empty)
                )
        if len(found) >= given or any(each.is_rest for each in found):
            return found
    return []


def _supplied_by_the_class(function: Any, signature: list[Parameter], args: list[Any], kwargs: dict[str, Any]) -> int:
    """Count the leading parameters of a base class that the subclass fills in itself, as `nn.LSTM` does `mode`."""
    if not (inspect.isclass(function) and args and _hands_on(function)):
        return 0
    made = function(*args, **kwargs)
    kept = (place for place, each in enumerate(signature) if getattr(made, each.name, made) is args[0])
    return next(kept, 0)


def _hands_on(function: Any) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return all(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in parameters)


def _wrapped(function: Any, *outer: Any) -> list[Parameter]:
    """Return the longest signature in a function's closure. `max_pool2d`, for one, only forwards `*args` there."""
    inner = inspect.getclosurevars(function).nonlocals.values() if inspect.isfunction(function) else ()
    functions = [each for each in inner if inspect.isfunction(each) and each not in outer]
    signatures = (max(_signature(each), _wrapped(each, *outer, each), key=len) for each in functions)
    return max(signatures, key=len, default=[])


def _signature(function: Any) -> list[Parameter]:
    with contextlib.suppress(TypeError, ValueError):
        called = function.forward if is_a(function, "torch.nn.Module") else function
        parameters = inspect.signature(called).parameters.values()
        if inspect.isclass(function) and _hands_on(function):
            return _signature(function.__mro__[1]) if function.__mro__[1:] else []
        return [
            Parameter(each.name, each.kind != each.KEYWORD_ONLY, each.kind == each.VAR_POSITIONAL, each.default)
            for each in parameters
            if each.kind != each.VAR_KEYWORD
        ]
    return []


def _schema(function: Any, name: str, args: list[Any], kwargs: dict[str, Any]) -> list[Parameter]:
    """Return the parameters of the first overload of a torch operator that fits the call, or [] if none does."""
    torch = sys.modules.get("torch")
    operator = getattr(function, "_qualified_op_name", None) or getattr(function, "_qualname", None)
    own: Any = getattr(function, "_schema", None)
    is_method = is_a(getattr(function, "__self__", None), "torch.Tensor")
    if not torch or not (operator or own or is_method or str(getattr(function, "__module__", "")).startswith("torch")):
        return []
    if not hasattr(torch._C.Argument, "has_default_value"):  # In torch 1.4 a schema does not say what is optional.
        return []
    schemas = (
        [own] if hasattr(own, "arguments") else torch._C._jit_get_schemas_for_operator(operator or f"aten::{name}")
    )
    takes_out = not is_method and any(_is_out(each) for schema in schemas for each in schema.arguments)
    for schema in schemas:
        arguments = [each for each in schema.arguments if not _is_out(each) and not (is_method and each.name == "self")]
        by_place = [each for each in arguments if not getattr(each, "kwarg_only", False)]
        # `x.view(2, 3)` stands for `x.view([2, 3])`.
        is_spread = len(by_place) == 1 and "List" in str(by_place[0].type) and type(next(iter(args), 0)) is int
        left = {each.name for each in by_place[len(args) :] if not each.has_default_value()}
        fits = is_spread or (len(args) <= len(by_place) and all(map(_fits, args, by_place)))
        if fits and left <= set(kwargs) <= {*_PYTHON_ONLY, *(each.name for each in arguments)}:
            found = [_parameter(each, is_spread and each in by_place) for each in arguments]
            extra = ["out"] * takes_out + ["check_invariants"] * ("check_invariants" in (function.__doc__ or ""))
            return found + [Parameter(each, is_positional=False, default=None) for each in extra]
    return []


def _is_out(argument: Any) -> bool:
    """Whether a schema's argument is an output. Python passes all outputs through the one keyword `out`."""
    return bool(argument.name == "out" or getattr(argument, "is_out", False))


def _fits(value: Any, argument: Any) -> bool:
    kind = str(argument.type)
    if value is None:
        return kind.startswith("Optional")
    kind = kind[len("Optional[") : -1] if kind.startswith("Optional") else kind
    if is_a(value, "torch.Tensor"):
        return kind == "Tensor"
    if isinstance(value, (tuple, list)):
        return kind.startswith("List") and ("Tensor" in kind) == any(is_a(each, "torch.Tensor") for each in value)
    if isinstance(value, (int, float)):
        is_exact = type(value) is bool or kind != "bool"
        return is_exact and (kind in _NUMBERS or (kind in ("List[int]", "List[SymInt]") and bool(argument.N)))
    return kind != "Tensor" and isinstance(value, str) == (kind == "str")


def _parameter(argument: Any, is_rest: bool) -> Parameter:
    """Convert a schema's argument to a parameter as Python has it: `self` becomes `input`, and a default [] None."""
    default = None if argument.default_value == [] else argument.default_value
    # These are enumerations, which a schema calls integers.
    if argument.name in ("dtype", "layout", "memory_format"):
        default = None
    name = "input" if argument.name == "self" else argument.name
    parameter = Parameter(name, not getattr(argument, "kwarg_only", False), is_rest)
    return parameter._replace(default=default) if argument.has_default_value() else parameter
