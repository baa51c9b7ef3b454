"""Seeing the calls of Python functions, through the interpreter's trace function."""

from __future__ import annotations

import contextlib
import dis
import inspect
import math
import sys
import threading
from types import CodeType, FrameType
from typing import Any

from ..names import is_a
from ..watcher import journal
from .calls import Calls
from .natives import Natives
from .public import LIBRARY, OTHER, PROGRAM, Entry, Library
from .stacks import is_readable
from .values import is_array

_RETURNS = {code for name, code in dis.opmap.items() if name in ("RETURN_VALUE", "RETURN_CONST")}
# A test that has made this many calls in other code runs on untraced, at its own speed.
CALLS_OF_A_TEST = 100_000
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class Tracer:
    def __init__(self, library: Library) -> None:
        self.library, self.calls = library, Calls(library)
        self._natives = Natives(library, self.calls, self._side)
        self._has_trace = True
        self._sides: dict[str, str] = {}
        self._open: dict[int, Any] = {}
        self._trace: Any = None
        # Under pytest, how many more calls the running test may make before tracing pauses.
        self._allowance = [math.inf]

    def start(self) -> None:
        """Start tracing. If another tool holds the trace function, use the profile one."""
        self._sides.clear()
        self._natives.monitor()
        if not is_readable():
            journal.note("Native functions were not seen, since errmatrix does not know this interpreter's frames.")
        if sys.gettrace() not in (None, self._trace):
            if not self._natives.is_monitoring:
                journal.note("Native functions were not seen, since another tool traced the program. Try --no-cov.")
            self._has_trace = False
            threading.setprofile(self._profile)
            sys.setprofile(self._profile)
            return
        self._trace = trace = self._trace or self._make_trace()
        threading.settrace(trace)
        sys.settrace(trace)
        frame: Any = sys._getframe()
        while frame := frame.f_back:
            if self._side(frame) == PROGRAM:
                frame.f_trace = self._natives.watch(frame)

    def begin_test(self) -> None:
        if self._allowance[0] < 0 and self._has_trace and sys.gettrace() is None:
            sys.settrace(self._trace)
        self._allowance[0] = CALLS_OF_A_TEST

    def stop(self) -> None:
        if self._has_trace and self._allowance[0] >= 0 and sys.gettrace() is not self._trace:
            journal.note("Another tool, such as coverage, took the trace function: later calls were not seen.")
        sys.settrace(None)
        sys.setprofile(None)

    def _make_trace(self) -> Any:
        """Build the trace function. It runs on every Python call, so its usual case is kept to one look-up."""
        sides, enter, allowance = self._sides, self._enter, self._allowance

        def pause(frame: Any) -> None:
            """Stop tracing the main thread, and tell each watched frame, which gets no more events, to finish up."""
            if threading.current_thread() is threading.main_thread():
                sys.settrace(None)
                while frame := frame.f_back:
                    if frame.f_trace:
                        frame.f_trace(frame, "pause", None)

        def trace(frame: FrameType, event: str, argument: Any) -> Any:
            side = sides.get(frame.f_code.co_filename)
            if side is not OTHER:
                caller = frame.f_back
                if side is not LIBRARY or (caller and sides.get(caller.f_code.co_filename) is not LIBRARY):
                    return enter(frame)
            allowance[0] -= 1
            if allowance[0] < 0:
                pause(frame)
            return None

        return trace

    def _profile(self, frame: FrameType, event: str, argument: Any) -> None:
        if event == "call" and self._side(frame) == LIBRARY and (leave := self._enter(frame)):
            self._open[id(frame)] = leave
        elif event == "return" and id(frame) in self._open:
            self._open.pop(id(frame))(frame, event, argument)

    def _side(self, frame: FrameType) -> str:
        file = frame.f_code.co_filename
        if file not in self._sides:
            self._sides[file] = self.library.side_of(file)
        return self._sides[file]

    def _enter(self, frame: FrameType) -> Any:
        try:
            side = self._side(frame)
            if side == PROGRAM:
                return self._natives.watch(frame)
            return self._begin(frame) if side == LIBRARY and self._is_outermost(frame) else None
        except Exception:
            return None

    def _is_outermost(self, frame: Any) -> bool:
        """Whether the program, not the library, called this frame, ignoring other code between them, such as torch."""
        while frame := frame.f_back:
            if (side := self._side(frame)) != OTHER:
                return side == PROGRAM
        return True

    def _begin(self, frame: FrameType) -> Any:
        code = frame.f_code
        if code.co_flags & _SUSPENDS or not code.co_flags & inspect.CO_OPTIMIZED:
            return None
        self.library.refresh()
        entries = self.library.entries.get(code)
        variables = dict(frame.f_locals) if entries else {}
        entry = next((each for each in entries or () if _is_running(each.function, variables)), None)
        if entry is None:
            return None
        args, kwargs = _arguments(entry.function, code, variables)
        name, method = self._callee(entry, args)
        finish = self.calls.begin(name, method, args, kwargs) if name else None
        if not (name and finish):
            return None
        frame.f_trace_lines = False

        def leave(frame: FrameType, event: str, result: Any) -> Any:
            if event == "pause":
                finish(None)
            elif event == "return":
                with contextlib.suppress(Exception):
                    if result is not None or code.co_code[frame.f_lasti] in _RETURNS:
                        finish(result)
                    else:
                        self.calls.failed(name, method)
            return frame.f_trace

        return leave

    def _callee(self, entry: Entry, args: list[Any]) -> tuple[str | None, str]:
        """Return the callee's public name, and its method if `args[0]` is its object. Pops a classmethod's class."""
        if not entry.method:
            return self.library.operation_of(entry.owner), ""
        member = vars(entry.owner)[entry.method]
        if isinstance(member, (staticmethod, classmethod)):
            name = self.library.operation_of(args.pop(0) if isinstance(member, classmethod) else entry.owner)
            return name and f"{name}.{entry.method}", ""
        if is_array(args[0]):
            return None if entry.method == "__init__" else self.library.operation_of(entry.owner), entry.method
        is_layer = entry.method == "forward" and is_a(args[0], "torch.nn.Module")
        return self.library.operation_of(type(args[0])), "__call__" if is_layer else entry.method


def _is_running(function: Any, variables: dict[str, Any]) -> bool:
    """Whether a frame's `variables` match `function`'s closure, which tells apart functions that share a wrapper."""
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):
            if cell.cell_contents is not variables.get(name):
                return False
    return True


def _arguments(function: Any, code: CodeType, variables: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """Rebuild a call as a person writes it: required arguments by position, and changed defaults by keyword."""
    names = code.co_varnames
    positional, rest = names[: code.co_argcount], code.co_argcount + code.co_kwonlyargcount
    defaults = {**dict(zip(positional[::-1], (function.__defaults__ or ())[::-1])), **(function.__kwdefaults__ or {})}
    more = list(variables[names[rest]]) if code.co_flags & inspect.CO_VARARGS else []
    by_place = [
        name for at, name in enumerate(positional) if more or name not in defaults or at < code.co_posonlyargcount
    ]
    kwargs = {
        name: variables[name]
        for name in names[:rest]
        if name not in by_place and not (name in defaults and variables[name] is defaults[name])
    }
    if code.co_flags & inspect.CO_VARKEYWORDS:
        kwargs.update(variables[names[rest + bool(code.co_flags & inspect.CO_VARARGS)]])
    return [*(variables[name] for name in by_place), *more], kwargs
