"""Recording calls of native functions, whose arguments the interpreter's trace function does not report.

While a line of the program makes such a call, the variable that its callee starts from, as `np` in `np.add(a, b)`,
holds a proxy. The proxy returns our wrappers only to that frame, and is removed after that line.
"""

from __future__ import annotations

import ast
import contextlib
import inspect
import linecache
import sys
from collections import Counter, defaultdict
from types import FrameType, ModuleType
from typing import Any, Callable, Dict, List, Tuple

from .calls import Calls
from .public import Library, python_function

Dotted = Tuple[str, ...]
Sites = Dict[int, List[Dotted]]
# How many times a line is watched per callee, and how many times it may call no native function before it is dropped.
VISITS, MISSES = 12, 50
_NATIVE_METHODS = ("method_descriptor", "cython_function_or_method", "fused_cython_function")
# These look at the frame's variables.
_INTROSPECTING = {"super", "locals", "globals", "vars", "eval", "exec"}
# These count references, and before Python 3.13 reading a frame's variables adds a reference to each.
_COUNTING = {"getrefcount", "get_referrers", "resize"}


class Natives:
    def __init__(self, library: Library, calls: Calls) -> None:
        self.library, self.calls, self.is_on = library, calls, True
        self._sites: dict[str, Sites] = {}
        self._visits: Counter[tuple[str, int, str]] = Counter()

    def watch(self, frame: FrameType) -> Any:
        """The trace function for a frame of the program."""
        file = frame.f_code.co_filename
        if file not in self._sites or file.startswith("<"):
            self._sites[file] = _sites_in("".join(linecache.getlines(file))) if self.is_on else {}
        sites = self._sites[file]
        undoings: list[Callable[[], None]] = []
        was_read = False

        def step(frame: FrameType, event: str, _: Any) -> Any:
            nonlocal was_read
            try:
                if was_read:  # The copy that reading made must not keep a deleted value alive.
                    _ = frame.f_locals
                while undoings:
                    undoings.pop()()
                if event == "line" and frame.f_lineno in sites:
                    was_read = was_read or any(_is_local(frame, each[0]) for each in sites[frame.f_lineno])
                    undoings.extend(self._swap(frame, sites))
            except Exception:
                pass
            return frame.f_trace

        return step if sites and _COUNTING.isdisjoint(frame.f_code.co_names) else None

    def _swap(self, frame: FrameType, sites: Sites) -> list[Callable[[], None]]:
        line, code = frame.f_lineno, frame.f_code
        found: dict[str, dict[Dotted, Any]] = defaultdict(dict)
        for root, *path in sites[line]:
            scope = frame.f_locals if _is_local(frame, root) else frame.f_globals
            name, method, target = self._resolve(scope.get(root), path)
            if name and root not in (*code.co_cellvars, *code.co_freevars):
                self._visits[code.co_filename, line, name + method] += 1
                if self._visits[code.co_filename, line, name + method] <= VISITS:
                    found[root][tuple(path)] = self._stand_in(name, method, target)
        self._visits[code.co_filename, line, ""] += not found
        # A parametrised test may get a native function in a later round.
        patience = MISSES * (100 if any(_is_local(frame, each[0]) for each in sites[line]) else 1)
        if self._visits[code.co_filename, line, ""] > patience:
            del sites[line]
        return [_bind(frame, root, own) for root, own in found.items()]

    def _resolve(self, value: Any, path: list[str]) -> tuple[str | None, str, Any]:
        """Follow `path` from `value` without running program code. Return (public name if native, method, callable)."""
        for at, name in enumerate(path, 1):
            owner, value = value, vars(value).get(name) if type(value) is ModuleType else None
            if value is None and type(owner) is not ModuleType:
                value = inspect.getattr_static(owner, name, None)
                is_native = type(value).__name__ in _NATIVE_METHODS
                if is_native and at == len(path) and not inspect.isclass(owner) and not name.startswith("_"):
                    return self.library.operation_of(type(owner)), name, getattr(owner, name)
        found = self.library.operation_of(value) if callable(value) else None
        is_python = found and python_function(value.__init__ if inspect.isclass(value) else value)
        return None if is_python or _is_exception(value) else found, "", value

    def _stand_in(self, name: str, method: str, target: Any) -> Any:
        def call(*args: Any, **kwargs: Any) -> Any:
            finish = None
            with contextlib.suppress(Exception):
                finish = self.calls.begin(name, method, [*([target.__self__] if method else []), *args], kwargs)
            try:
                result = target(*args, **kwargs)
            except Exception:
                self.calls.failed(name, method)
                raise
            with contextlib.suppress(Exception):
                finish and finish(result)
            return result

        return call


def _is_local(frame: FrameType, name: str) -> bool:
    is_function = frame.f_code.co_flags & inspect.CO_OPTIMIZED
    return name in (frame.f_code.co_varnames if is_function else frame.f_locals)


def _is_exception(value: Any) -> bool:
    return inspect.isclass(value) and issubclass(value, BaseException)


def _bind(frame: FrameType, root: str, stand_ins: dict[Dotted, Any]) -> Callable[[], None]:
    """Replace the variable `root` with a proxy, and return a function that restores it."""
    is_local = _is_local(frame, root)
    scope = frame.f_locals if is_local else frame.f_globals
    real = scope[root]
    scope[root] = placed = _Placeholder(real, id(frame), stand_ins)

    def undo() -> None:
        scope = frame.f_locals if is_local else frame.f_globals
        if scope.get(root) is placed:
            scope[root] = real

    return undo


class _Placeholder:
    """A proxy for `real`. In the frame with id `frame` it calls the wrappers in `stand_ins`, elsewhere `real`'s own."""

    def __init__(self, real: Any, frame: int, stand_ins: dict[Dotted, Any]) -> None:
        self.parts = real, frame, stand_ins

    def __getattribute__(self, name: str) -> Any:
        real, frame, stand_ins = object.__getattribute__(self, "parts")
        inner = {path[1:]: each for path, each in stand_ins.items() if path[:1] == (name,)}
        value = getattr(real, name)
        return _Placeholder(value, frame, inner) if inner and id(sys._getframe(1)) == frame else value

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        real, frame, stand_ins = object.__getattribute__(self, "parts")
        return (stand_ins.get((), real) if id(sys._getframe(1)) == frame else real)(*args, **kwargs)


def _sites_in(source: str) -> Sites:
    """Map each line to the dotted names that it calls, unless it also uses the name, or a prefix of it, as a value."""
    called: dict[int, set[Dotted]] = defaultdict(set)
    used: dict[int, set[Dotted]] = defaultdict(set)

    def visit(tree: ast.AST, is_called: bool = False) -> None:
        path: list[str] = []
        inner = tree
        while isinstance(inner, ast.Attribute):
            path, inner = [inner.attr, *path], inner.value
        if isinstance(inner, ast.Name):
            is_read = isinstance(getattr(tree, "ctx", None), ast.Load)
            if is_read or path:
                (called if is_called else used)[inner.lineno].add((inner.id, *(path if is_read else path[:-1])))
            return
        if isinstance(tree, ast.AugAssign) and isinstance(tree.target, ast.Name):
            used[tree.lineno].add((tree.target.id,))
        for child in ast.iter_child_nodes(tree):
            visit(child, isinstance(tree, ast.Call) and child is tree.func)

    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        visit(ast.parse(source))
    sites = {
        line: [each for each in names if not any(each[: len(other)] == other for other in used[line])]
        for line, names in called.items()
        if not any(each[0] in _INTROSPECTING for each in names)
    }
    return {line: names for line, names in sites.items() if names}
