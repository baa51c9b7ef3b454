"""A library's public callables by name, and whose code a frame runs."""

from __future__ import annotations

import inspect
import os
import re
import sys
import warnings
from collections import defaultdict
from types import CodeType, FunctionType
from typing import Any, Iterator, NamedTuple

from ..arrays import ADAPTERS

LIBRARY, PROGRAM, OTHER = "library", "program", "other"
_TESTS = re.compile(r"(?:^|[/\\.])(?:[Tt]ests?|test_\w+|\w+_test|conftest)(?:[/\\.]|$)")
_INSTALLED = re.compile(r"[/\\](?:site|dist)-packages[/\\]")
_NOT_OURS = (os.path.dirname(os.__file__), os.path.dirname(os.path.dirname(__file__)))
# The special methods that are recorded along with a class's public methods.
SPECIAL_METHODS = ("__init__", "__call__")


class Entry(NamedTuple):
    """A library's Python function and its public entry point: `owner` itself, or the `method` of the class `owner`."""

    function: Any
    owner: Any
    method: str = ""


class Library:
    """The callables that the modules in `names` define or export, each under its shortest public name."""

    def __init__(self, names: list[str]) -> None:
        self.names, self.tops = names, {name.partition(".")[0] for name in names}
        self._prefixes = tuple(f"{name}." for name in names)
        self.homes: list[str] = []
        # What importing the top-level packages loads, so that a script need not import it.
        self.loaded_at_once: set[str] = set()
        self.entries: dict[CodeType, list[Entry]] = {}
        self._objects: dict[int, Any] = {}
        self._exported: dict[int, list[str]] = defaultdict(list)
        self._lazy: dict[str, list[str]] = defaultdict(list)
        self._names: dict[int, str | None] = {}
        self._scanned: set[str] = set()
        self._waiting: list[Any] = []
        self._module_count = 0

    def add(self, module: Any) -> None:
        self.homes += [os.path.join(each, "") for each in getattr(module, "__path__", ())] or [module.__file__]
        self.loaded_at_once.update(name for name in list(sys.modules) if name.partition(".")[0] == module.__name__)

    def side_of(self, file: str) -> str:
        """Classify a file as LIBRARY, PROGRAM or OTHER. Tests and doctests are PROGRAM, even inside the package."""
        for home in self.homes:
            if file.startswith(home):
                return PROGRAM if _TESTS.search(file[len(home) :]) else LIBRARY
        if installed := _INSTALLED.search(file):
            return PROGRAM if _TESTS.search(file[installed.end() :]) else OTHER
        return OTHER if file.startswith((*_NOT_OURS, "<frozen", "<string")) else PROGRAM

    def refresh(self) -> None:
        """Scan newly imported library modules. One that is still loading lacks some names, so it is scanned later."""
        if len(sys.modules) == self._module_count and all(map(_is_loading, self._waiting)):
            return
        self._module_count, self._waiting = len(sys.modules), []
        for name, module in list(sys.modules.items()):
            is_new = name not in self._scanned and name.partition(".")[0] in self.tops and not _TESTS.search(name)
            if is_new and hasattr(module, "__dict__"):
                if _is_loading(module):
                    self._waiting.append(module)
                else:
                    self._scanned.add(name)
                    self._scan(name, dict(vars(module)))

    def name_of(self, value: Any) -> str | None:
        """The public name of a function or a class anywhere in the library's top-level packages."""
        self.refresh()
        if id(value) not in self._objects:
            return None
        if id(value) not in self._names:
            own = str(getattr(value, "__name__", ""))
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                lazy = [f"{each}.{own}" for each in self._lazy[own] if getattr(sys.modules[each], own, None) is value]
            self._names[id(value)] = min(
                [*self._exported[id(value)], *lazy],
                key=lambda name: (not name.endswith(f".{own}"), name.count("."), len(name), name),
                default=None,
            )
        return self._names[id(value)]

    def operation_of(self, value: Any) -> str | None:
        """Return the public name of `value` if it belongs to one of the requested modules, else None."""
        name = self.name_of(value)
        if name is None or name.partition(".")[0] in self.names:
            return name
        home = getattr(inspect.unwrap(value), "__globals__", {}).get("__name__") or getattr(value, "__module__", "")
        return name if f"{name}.".startswith(self._prefixes) or f"{home}.".startswith(self._prefixes) else None

    def operations(self) -> list[str]:
        self.refresh()
        found = (self.operation_of(each) for each in list(self._objects.values()) if not inspect.isclass(each))
        return sorted(filter(None, found))

    def _scan(self, module: str, variables: dict[str, Any]) -> None:
        # A package often has a function in place of the module of that name, and then no path leads into the module.
        parent, _, own = module.rpartition(".")
        is_public = "._" not in module and not callable(vars(sys.modules.get(parent, sys)).get(own))
        listed = variables.get("__all__") or None  # Some packages fill an empty one as they please.
        for name in listed if is_public and listed else ():
            if name not in variables:
                self._lazy[name].append(module)
        for name, value in variables.items():
            if not (callable(value) and self._is_own(value)):
                continue
            if listed is None:  # What a plain module imports is not its export, unless it comes from a native module.
                home = str(getattr(value, "__module__", None) or module)
                is_offered = "__path__" in variables or home == module or home not in sys.modules or "._" in home
            if is_public and not name.startswith("_") and (is_offered if listed is None else name in listed):
                self._exported[id(value)].append(f"{module}.{name}")
                self._names.pop(id(value), None)
            if id(value) not in self._objects:
                self._objects[id(value)] = value
                for entry in _entries(value):
                    self.entries.setdefault(entry.function.__code__, []).append(entry)

    def _is_own(self, value: Any) -> bool:
        # A mock answers to any attribute, and so counts its every use.
        is_routine = issubclass(type(value), type) or str(type(value).__module__).partition(".")[0] != "unittest"
        top = str(getattr(value, "__module__", None) or "").partition(".")[0] if is_routine else "unittest"
        return top in self.tops or top not in sys.modules or top.startswith("_")


def _is_loading(module: Any) -> bool:
    return bool(getattr(vars(module).get("__spec__"), "_initializing", False))


def python_function(value: Any) -> Any:
    """Return the Python function that calling `value` enters first, or None. Unwraps a native wrapper, like a cache."""
    value = getattr(value, "__func__", value)
    if any(type(value).__name__ == each.compiled for each in ADAPTERS.values()):
        return None
    function = value if isinstance(value, FunctionType) else getattr(value, "__wrapped__", None)
    return function if isinstance(function, FunctionType) else None


def _entries(value: Any) -> Iterator[Entry]:
    if not inspect.isclass(value):
        if python_function(value):
            yield Entry(python_function(value), value)
        return
    for name, member in list(vars(value).items()):
        is_method = isinstance(member, (FunctionType, staticmethod, classmethod))
        if is_method and (not name.startswith("_") or name in SPECIAL_METHODS) and python_function(member):
            yield Entry(python_function(member), value, name)
