"""A call into a library, and what is known to be wrong with it."""

from __future__ import annotations

import inspect
from typing import Any, Callable, NamedTuple

from ..mistakes import Mistake
from ..names import name_of
from .stacks import Step, UsersLine, receiver


class Call(NamedTuple):
    """A call of the `operation` with this dotted name. For a method or a callable object, `args[0]` is the object."""

    operation: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    function: Any = None

    @property
    def name(self) -> str:
        return self.operation.rpartition(".")[2]

    def bound(self, parameters: list[str] | None = None) -> dict[str, Any]:
        return {**dict(zip(parameters or self.parameters(), self.args)), **self.kwargs}

    def signature(self) -> dict[str, inspect.Parameter]:
        try:
            return dict(inspect.signature(self.function).parameters)
        except (TypeError, ValueError):
            return {}

    def parameters(self) -> list[str]:
        kinds = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
        return [name for name, each in self.signature().items() if each.kind in kinds]


class Observation(NamedTuple):
    """What the watcher saw to be wrong with a call. `mistakes` are the candidate classifications, likeliest first.

    `holder` is the argument that has `value` at `position`, and `sized` the tensor and dimension that give `bound`.
    `origin` is the line that made the bad input, and stands in where the stack has no line of the user's.
    `fix` overrides the case's fix, `path` is the data's file, and `row` the sample's place in a collated batch.
    `length` is the length of the sequence, if the indices are positions in one.
    """

    facts: list[str]
    mistakes: tuple[Mistake, ...] = ()
    value: float | None = None
    bound: float | None = None
    position: list[int] | None = None
    bad_values: int | None = None
    holder: Any = None
    sized: tuple[Any, int] | None = None
    in_backward: bool = False
    origin: UsersLine | None = None
    fix: str | None = None
    path: str | None = None
    row: int | None = None
    is_about_channels: bool = False
    length: int | None = None


def with_each_argument(call: Call, change: Callable[[Any], Any]) -> Call:
    """Return a copy of `call` with `change` applied to each argument, and to each item of a list or tuple."""

    def changed(value: Any) -> Any:
        return type(value)(map(changed, value)) if type(value) in (list, tuple) else change(value)

    kwargs = {name: changed(value) for name, value in call.kwargs.items()}
    return Call(call.operation, changed(tuple(call.args)), kwargs, call.function)


def call_in(step: Step) -> Call | None:
    """Rebuild a Python function's call from its frame, or return None. It may have changed its arguments since."""
    code, variables = step.frame.f_code, step.frame.f_locals
    owner = receiver(step)
    holders = [vars(base) for base in type(owner).__mro__] if owner is not None else [step.frame.f_globals]
    candidates = (inspect.unwrap(each[code.co_name]) for each in holders if code.co_name in each)
    function = next((each for each in candidates if getattr(each, "__code__", None) is code), None)
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    if function is None or any(name not in variables for name in names):
        return None
    args = tuple(variables[name] for name in names[: code.co_argcount])
    kwargs = {name: variables[name] for name in names[code.co_argcount :]}
    if code.co_flags & inspect.CO_VARARGS:
        args += tuple(variables.get(code.co_varnames[len(names)], ()))
    if owner is not None and code.co_name in ("forward", "__call__"):
        return Call(name_of(type(owner)), args, kwargs, function)
    return Call(name_of(step.frame.f_globals[code.co_name] if owner is None else function), args, kwargs, function)
