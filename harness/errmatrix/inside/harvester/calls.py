"""Choosing among the calls that a program makes, and writing them to the journal, a line of JSON each."""

from __future__ import annotations

import contextlib
import os
import sys
from collections import Counter, defaultdict
from json import dumps
from os import close, write
from os import open as open_file
from typing import Any, Callable

from ..capture import Node, node
from ..names import is_a
from ..watcher import journal
from .public import SPECIAL_METHODS, Library
from .values import Made, Unwritable, Values, is_array, traits_of

# Per operation and process: how many calls are kept whatever their traits, the most that are kept, and how many
# calls in a row may add nothing new before the operation is no longer read.
FIRST, MOST, PATIENCE = 3, 24, 300
MAX_OBJECTS = 10_000
# While one of these is true torch is recording the program, and would record our reading too.
_TORCH_IS_RECORDING = ("_get_tracing_state", "_len_torch_function_stack", "_len_torch_dispatch_stack")

Finish = Callable[[Any], None]


def append(entry: dict[str, Any]) -> None:
    """Append a line to this process's journal. The file is reopened each time: a program may fork, or close it."""
    line = ("\n" + dumps(entry)).encode()
    try:
        file = open_file(f"{journal.folder}/calls-{os.getpid()}", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        try:
            if write(file, line) < len(line):
                journal.mark_loss()
        finally:
            close(file)
    except OSError:
        journal.mark_loss()


class Calls:
    def __init__(self, library: Library) -> None:
        self.library = library
        self._made: Made = {}
        self._makers: set[str] = set()
        self._traits: dict[str, set[tuple[str, str]]] = defaultdict(set)
        self._kept: Counter[str] = Counter()
        self._idle: Counter[str] = Counter()
        self._said: set[tuple[str, str, bool]] = set()

    def begin(self, name: str, method: str, args: list[Any], kwargs: dict[str, Any]) -> Finish | None:
        """Read a call before it runs. Return a callback for its result, or None if the call is not wanted.

        `name` is that of the function or the class. With a `method`, the first argument is its object.
        """
        operation, key = _operation(name, method), f"{name}.{method}"
        self._idle[key] += 1
        if self._idle[key] > PATIENCE or _is_recording():
            return None
        given = [*enumerate(args[method == "__init__" :]), *kwargs.items()]
        traits = {(sort, f"{place}: {trait}") for place, value in given for sort, trait in traits_of(value)}
        if method not in ("", "__init__"):
            maker = self._made.get((id(args[0]), type(args[0])), ({}, ()))[0]
            traits.update((sort, f"made with {trait}") for sort, trait in maker.get("traits", ()))
        has_arrays = any(sort == "elements" for sort, _ in traits)
        is_new = self._kept[key] < FIRST or (self._kept[key] < MOST and not traits <= self._traits[key])
        if not (is_new or key in self._makers):
            return None
        values, made = Values(self.library, self._made), args[0] if method == "__init__" else None
        try:
            call: Node = {**_tree(values, name, method, args, kwargs), "traits": sorted(traits)}
        except Exception as error:
            what = f"{error}" if isinstance(error, Unwritable) else "value"
            return lambda _: self._skip(operation, what, has_arrays)
        # No argument is held while the call runs, since some count their references.
        identity, modules = (id(made), type(made)), values.modules

        def finish(result: Any) -> None:
            is_object = not is_array(result) and self.library.name_of(type(result)) and not is_a(result, "enum.Enum")
            if method == "__init__" or (is_object and not method):
                self._makers.add(key)
                self._remember(identity if method else (id(result), type(result)), call, modules)
            if is_new:
                self._idle[key] = 0
                self._kept[key] += 1
                self._traits[key] |= traits
                facts: Node = {"traits": call["traits"], "modules": sorted(modules), "has_arrays": has_arrays}
                append({"operation": operation, "call": call, **facts})

        return finish

    def failed(self, name: str, method: str) -> None:
        self._skip(_operation(name, method), "", False)

    def _remember(self, identity: tuple[int, type], call: Node, modules: set[str]) -> None:
        if len(self._made) > MAX_OBJECTS:
            del self._made[next(iter(self._made))]
        self._made[identity] = call, modules

    def _skip(self, operation: str, unwritable: str, has_arrays: bool) -> None:
        if (operation, unwritable, has_arrays) not in self._said:
            self._said.add((operation, unwritable, has_arrays))
            append({"operation": operation, "unwritable": unwritable, "has_arrays": has_arrays})


def _operation(name: str, method: str) -> str:
    return name if method in ("", *SPECIAL_METHODS) else f"{name}.{method}"


def _tree(values: Values, name: str, method: str, args: list[Any], kwargs: dict[str, Any]) -> Node:
    arguments: list[Node] = [{"name": "", "value": values.read(each)} for each in args[method == "__init__" :]]
    arguments += [{"name": key, "value": values.read(each, key), "is_keyword": True} for key, each in kwargs.items()]
    if method not in ("", "__init__"):
        return node("Call", name=method, method=method, arguments=arguments)
    module, _, last = name.rpartition(".")
    # A static method's name has its class in it.
    values.imported(name if module in sys.modules else module)
    return node("Call", name=last, function=name, arguments=arguments)


def _is_recording() -> bool:
    native = getattr(sys.modules.get("torch"), "_C", None)
    with contextlib.suppress(AttributeError):
        if native._dynamo.eval_frame.get_eval_frame_callback():  # type: ignore[union-attr]
            return True
    return native is not None and any(getattr(native, name, bool)() for name in _TORCH_IS_RECORDING)
