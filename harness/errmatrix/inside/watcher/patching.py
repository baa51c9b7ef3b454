"""Replacing attributes of a library once the program has imported it, and putting them back."""

from __future__ import annotations

import contextlib
import functools
import sys
from typing import Any, Callable

from . import journal

# pytest leaves the frames of this module out of a traceback.
__tracebackhide__ = True
_MISSING = object()
_undoings: list[Callable[[], object]] = []
# Our wrappers, by the id of the function that each wraps.
wrappers: dict[int, Any] = {}


def at_stop(undo: Callable[[], object]) -> None:
    _undoings.append(undo)


def undo_all() -> None:
    while _undoings:
        with contextlib.suppress(Exception):
            _undoings.pop()()
    wrappers.clear()


def replace(owner: Any, name: str, value: Any) -> None:
    before = vars(owner).get(name, _MISSING)
    setattr(owner, name, value)

    def undo() -> None:
        if vars(owner).get(name) is not value:  # The program has put its own there since.
            return
        if before is _MISSING:
            delattr(owner, name)
        else:
            setattr(owner, name, before)

    at_stop(undo)


def wrap(owner: Any, name: str, make: Callable[[Any], Any]) -> None:
    """Replace a function by `make(function)`, if this release has it."""
    original = getattr(owner, name, None)
    if original is not None:
        wrappers[id(original)] = functools.wraps(original)(make(original))
        replace(owner, name, wrappers[id(original)])


def around(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Return a decorator that calls a hook in place of a function, with that function as its first argument.

    It costs one frame more than `wrap`.
    """

    def install(hook: Callable[..., Any]) -> None:
        wrap(owner, name, lambda original: lambda *args, **kwargs: hook(original, *args, **kwargs))

    return install


class ImportHooks:
    """Calls a function as soon as its module has been imported."""

    def __init__(self, hooks: dict[str, Callable[[Any], None]]) -> None:
        self.waiting = dict(hooks)
        self._loading: set[str] = set()

    def install(self) -> None:
        for name in list(self.waiting):
            if name in sys.modules:
                self._run(name)
        sys.meta_path.insert(0, self)
        at_stop(lambda: sys.meta_path.remove(self))
        at_stop(self.waiting.clear)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        # A package may import a native module under its own name, and take over its contents.
        if name not in self.waiting or name in self._loading:
            return None
        later = [finder for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        loader: Any = spec and spec.loader
        if hasattr(loader, "exec_module") and hasattr(loader, "__dict__") and not isinstance(loader, type):
            execute = loader.exec_module

            def exec_module(module: Any) -> None:
                self._loading.add(name)
                try:
                    execute(module)
                finally:
                    self._loading.discard(name)
                if module.__name__ == name:
                    vars(loader).pop("exec_module", None)
                    self._run(name)

            loader.exec_module = exec_module
        return spec

    def _run(self, name: str) -> None:
        hook = self.waiting.pop(name, None)
        try:
            if hook:
                hook(sys.modules[name])
        except Exception as error:
            journal.note(f"errmatrix could not watch {name}: {type(error).__name__}: {error}")
