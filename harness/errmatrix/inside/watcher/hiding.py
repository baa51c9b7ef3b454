"""Keeping the watcher's frames out of what the program prints: its tracebacks, and the places of its warnings."""

from __future__ import annotations

import contextlib
import sys
import warnings
from types import FrameType, TracebackType
from typing import Any, Callable, Iterator

from . import patching, stacks

_DISPATCHER = "handle_torch_function"


def visible_frames(frames: list[FrameType]) -> list[FrameType]:
    """Return those of `frames`, outermost first, that would also be on the stack without the watcher.

    A Python function of torch reaches the watcher through the dispatcher, and is then called a second time.
    """
    kept: list[FrameType] = []
    previous = None
    for frame in frames:
        if frame.f_code.co_name == _DISPATCHER and previous is not None and _was_for_us(frame):
            if kept and kept[-1] is previous:
                kept.pop()
        elif not stacks.is_own(frame):
            kept.append(frame)
        previous = frame
    return kept


def _was_for_us(dispatcher: FrameType) -> bool:
    return type(dispatcher.f_locals.get("mode")).__module__.startswith(str(__package__))


def tidy(error: BaseException | None) -> None:
    """Take the watcher out of an exception's traceback, and of those that it is chained to."""
    seen: set[int] = set()
    pending = [error]
    while pending:
        error = pending.pop()
        if error is None or id(error) in seen:
            continue
        seen.add(id(error))
        pending += [error.__cause__, error.__context__]
        entries = list(_entries(error.__traceback__))
        visible = set(map(id, visible_frames([entry.tb_frame for entry in entries])))
        rest = None
        for entry in reversed(entries):
            if id(entry.tb_frame) in visible:
                entry.tb_next, rest = rest, entry
        BaseException.with_traceback(error, rest)


def _entries(traceback: TracebackType | None) -> Iterator[TracebackType]:
    while traceback is not None:
        yield traceback
        traceback = traceback.tb_next


def watch_traceback(module: Any) -> None:
    @patching.around(module.TracebackException, "__init__")
    def describe(original: Any, self: Any, exc_type: Any, exc_value: Any, exc_traceback: Any, **kwargs: Any) -> None:
        if isinstance(exc_value, BaseException) and exc_value.__traceback__ is exc_traceback:
            with contextlib.suppress(Exception):
                tidy(exc_value)
                exc_traceback = exc_value.__traceback__
        original(self, exc_type, exc_value, exc_traceback, **kwargs)


def moving_warnings(show: Callable[[Any], None]) -> Callable[[Any], None]:
    """Wrap `show` to point a warning at the line that a plain run names. The watcher's frames shift `stacklevel`."""

    def _showwarnmsg(warning: Any) -> None:
        frames = []
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and frame.f_code is not _showwarnmsg.__code__:
            frames.append(frame)
            frame = frame.f_back
        places = [(each.f_code.co_filename, each.f_lineno) for each in frames]
        if frame is not None or (warning.filename, warning.lineno) not in places:
            return show(warning)
        level = places.index((warning.filename, warning.lineno))
        visible = visible_frames(frames[::-1])[::-1]
        if level >= len(visible) or visible[level] is frames[level]:
            return show(warning)
        registry = frames[level].f_globals.get("__warningregistry__", {})
        text = str(warning.message)
        for key in [key for key in registry if key[:2] == (text, warning.category)]:
            del registry[key]
        names = visible[level].f_globals
        return warnings.warn_explicit(
            warning.message,
            warning.category,
            visible[level].f_code.co_filename,
            visible[level].f_lineno,
            names.get("__name__", "<string>"),
            names.setdefault("__warningregistry__", {}),
        )

    return _showwarnmsg
