"""Recording calls of native functions, which the trace function does not report. The program is only looked at."""

from __future__ import annotations

import contextlib
import inspect
import sys
from collections import Counter
from types import CodeType, FrameType, ModuleType
from typing import Any, Callable, NamedTuple

from . import stacks
from .calls import Calls, Finish
from .public import PROGRAM, Library, python_function

# How many times a call is read for one callee, and how many times it may be of no native function before it is dropped.
VISITS, MISSES = 12, 2000
_METHODS = ("method_descriptor", "cython_function_or_method", "fused_cython_function", "builtin_function_or_method")
# These count references, and up to Python 3.11 tracing a function adds one to each of its variables.
_COUNTING = {"getrefcount", "get_referrers"}
# The ids that `sys.monitoring` keeps for no debugger, coverage tool, profiler or optimiser.
_FREE_TOOLS = (3, 4)


class _Pending(NamedTuple):
    """A call that is under way. It has returned if its frame goes on at `then`."""

    name: str
    method: str
    finish: Finish
    then: int
    slot: int


class Natives:
    """Sees a program's calls of compiled functions: by tracing up to Python 3.11, then through `sys.monitoring`."""

    def __init__(self, library: Library, calls: Calls, side_of: Callable[[FrameType], str]) -> None:
        self.library, self.calls, self._side_of = library, calls, side_of
        self.is_monitoring = False
        self._visits: Counter[tuple[CodeType, int, str]] = Counter()

    def watch(self, frame: FrameType) -> Any:
        code = frame.f_code
        sites = stacks.sites_in(code) if sys.version_info < (3, 12) and stacks.is_readable() else {}
        lines = {site.line for site in sites.values()}
        pending: list[_Pending] = []

        def step(frame: FrameType, event: str, _: Any) -> Any:
            with contextlib.suppress(Exception):
                if pending and (event in ("exception", "pause") or frame.f_lasti == pending[0].then):
                    self._end(pending.pop(), stacks.top_of_stack(frame, 1) if event in ("line", "opcode") else None)
                if event == "line":
                    frame.f_trace_opcodes = bool(pending) or frame.f_lineno in lines
                elif event == "opcode" and (site := sites.get(frame.f_lasti)):
                    if self._is_spent(code, frame.f_lasti):
                        del sites[frame.f_lasti]
                        lines.intersection_update(each.line for each in sites.values())
                    else:
                        pending[:] = filter(None, [self._begin(code, frame.f_lasti, stacks.traced_call(frame, site))])
            return frame.f_trace

        if not sites or not _COUNTING.isdisjoint(code.co_names):
            return None
        frame.f_trace_opcodes = frame.f_lineno in lines
        return step

    def monitor(self) -> None:
        """From Python 3.12, begin to hear of the program's calls, whoever holds the trace function."""
        monitoring: Any = getattr(sys, "monitoring", None)
        tool = next((each for each in _FREE_TOOLS if monitoring and not monitoring.get_tool(each)), None)
        if self.is_monitoring or tool is None or not stacks.is_readable():
            return
        events = monitoring.events
        pending: dict[FrameType, _Pending] = {}

        def called(code: CodeType, offset: int, function: Any, first: Any) -> Any:
            frame = sys._getframe(1)
            with contextlib.suppress(Exception):
                site = self._side_of(frame) == PROGRAM and stacks.sites_in(code).get(offset)
                if not site or self._is_spent(code, offset):
                    return monitoring.DISABLE
                is_missing = first is monitoring.MISSING
                if not self._callee(function, [] if is_missing else [first])[0]:
                    self._visits[code, offset, ""] += 1
                elif (call := stacks.monitored_call(frame, site, function, first, is_missing)) and (
                    begun := self._begin(code, offset, call)
                ):
                    pending[frame] = begun
                    monitoring.set_local_events(tool, code, events.INSTRUCTION)
            return None

        def stepped(code: CodeType, offset: int) -> None:
            frame = sys._getframe(1)
            with contextlib.suppress(Exception):
                if begun := pending.pop(frame, None):
                    self._end(begun, [stacks.monitored_result(frame, begun.slot)] if offset == begun.then else None)
                if not any(each.f_code is code for each in pending):
                    monitoring.set_local_events(tool, code, 0)

        def raised(*_: Any) -> None:
            if begun := pending.pop(sys._getframe(1), None):
                self._end(begun, None)

        monitoring.use_tool_id(tool, "errmatrix")
        for event, callback in {events.CALL: called, events.INSTRUCTION: stepped, events.C_RAISE: raised}.items():
            monitoring.register_callback(tool, event, callback)
        monitoring.set_events(tool, events.CALL | events.C_RAISE | events.C_RETURN)
        self.is_monitoring = True

    def _is_spent(self, code: CodeType, offset: int) -> bool:
        return self._visits[code, offset, ""] > MISSES

    def _begin(self, code: CodeType, offset: int, call: stacks.Call) -> _Pending | None:
        name, method, own = self._callee(call.function, call.args)
        self._visits[code, offset, name + method] += 1
        if name and self._visits[code, offset, name + method] > VISITS:
            self._visits[code, offset, ""] += 1
        elif name and (finish := self.calls.begin(name, method, [*own, *call.args], call.kwargs)):
            return _Pending(name, method, finish, stacks.sites_in(code)[offset].then, call.slot)
        return None

    def _end(self, call: _Pending, returned: list[Any] | None) -> None:
        with contextlib.suppress(Exception):
            call.finish(returned[0]) if returned else self.calls.failed(call.name, call.method)

    def _callee(self, function: Any, args: list[Any]) -> tuple[str, str, list[Any]]:
        """Return a native callable's public name ("" if it has none), and for a method its name and its object."""
        if name := self.library.operation_of(function):
            is_python = python_function(function.__init__ if inspect.isclass(function) else function)
            is_exception = inspect.isclass(function) and issubclass(function, BaseException)
            return "" if is_python or is_exception else name, "", []
        inner = function.__func__ if inspect.ismethod(function) else function
        if type(inner).__name__ not in _METHODS or inner.__name__.startswith("_"):
            return "", "", []
        owner, method = getattr(function, "__self__", None), inner.__name__
        if inspect.isclass(owner):
            name = self.library.operation_of(owner)
            return f"{name}.{method}" if name else "", "", []
        if owner is not None and not isinstance(owner, ModuleType):
            return self.library.operation_of(type(owner)) or "", method, [owner]
        if args and inspect.getattr_static(type(args[0]), method, None) is function:
            return self.library.operation_of(type(args[0])) or "", method, []
        # A static method knows its class by name alone.
        home = getattr(sys.modules.get(getattr(inner, "__module__", "")), "__dict__", {})
        name = (
            self.library.operation_of(home.get(inner.__qualname__.partition(".")[0]))
            if "." in inner.__qualname__
            else None
        )
        return f"{name}.{method}" if name else "", "", []
