"""Whose code each frame of a stack is, and what the stack says: the user's line and the module's path."""

from __future__ import annotations

import linecache
import os
import site
import sys
from functools import lru_cache
from traceback import walk_stack, walk_tb
from types import FrameType, TracebackType
from typing import Any, NamedTuple

HOME = os.path.dirname(os.path.abspath(__file__)) + os.sep
_INSIDE = os.path.dirname(HOME[:-1]) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
LIBRARIES = ("torch", "torchvision", "PIL")


class Step(NamedTuple):
    """A frame, with the line that it was on."""

    frame: FrameType
    line: int

    @property
    def file(self) -> str:
        return self.frame.f_code.co_filename

    @property
    def function(self) -> str:
        return self.frame.f_code.co_name

    @property
    def module(self) -> str:
        return str(self.frame.f_globals.get("__name__"))

    @property
    def in_library(self) -> bool:
        return self.module.partition(".")[0] in LIBRARIES

    @property
    def in_helper(self) -> bool:
        """Whether the frame is in NumPy or the standard library, whose errors count as the calling library's."""
        if self.module.partition(".")[0] == "numpy":
            return True
        return self.file.startswith((_STANDARD_LIBRARY, "<frozen")) and "-packages" not in self.file


class UsersLine(NamedTuple):
    file: str
    line: int
    function: str

    def __str__(self) -> str:
        here = os.getcwd() + os.sep
        return f"{self.file[len(here) :] if self.file.startswith(here) else self.file}:{self.line}"

    def described(self) -> dict[str, Any]:
        file = os.path.abspath(self.file) if os.path.exists(self.file) else self.file
        code = linecache.getline(self.file, self.line).strip()
        return {"file": file, "line": self.line, "function": self.function, "code": code}


def is_own(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(HOME)


def live_stack() -> list[Step]:
    """Return the current stack, outermost first, without the watcher's frames."""
    return callers_of(sys._getframe())


def callers_of(frame: FrameType) -> list[Step]:
    """Return the stack that led to `frame`, outermost first, without the watcher's frames."""
    _, *callers = walk_stack(frame)
    return [Step(each, line) for each, line in reversed(callers) if not is_own(each)]


def unwound_stack(traceback: TracebackType | None) -> list[Step]:
    return [Step(frame, line) for frame, line in walk_tb(traceback) if not is_own(frame)]


@lru_cache(maxsize=1)
def installed_folders() -> list[str]:
    """Return the path prefixes of code that is not the user's: ours, the standard library and installed packages."""
    script = os.path.dirname(os.path.abspath(sys.argv[0])) if getattr(sys, "argv", None) else ""
    folders = [*getattr(site, "getsitepackages", list)(), site.getusersitepackages()]
    for entry in filter(os.path.isdir, sys.path):
        is_project = os.path.abspath(entry) in (os.getcwd(), script) and "-packages" not in entry
        if not is_project and os.access(entry, os.R_OK) and any(n.endswith(".dist-info") for n in os.listdir(entry)):
            folders.append(entry)
    # On Windows, site.getsitepackages() lists the prefix too, and a project may lie in it.
    folders = [folder for folder in folders if folder != sys.prefix]
    folders += [os.path.dirname(sys.modules[name].__file__ or "") for name in LIBRARIES if name in sys.modules]
    return [_INSIDE, _STANDARD_LIBRARY, "<frozen", *(os.path.join(os.path.abspath(each), "") for each in folders)]


@lru_cache(maxsize=4096)
def is_users(file: str) -> bool:
    """Whether a file is the user's own code. A notebook cell is; generated code, such as a traced module's, is not."""
    if file.startswith("<") and not file.startswith(("<ipython", "<stdin", "<python-input")):
        return False
    return not file.startswith(tuple(installed_folders())) and "torchinductor" not in file


def forget_folders() -> None:
    installed_folders.cache_clear()
    is_users.cache_clear()


def users_place(stack: list[Step]) -> UsersLine | None:
    """Return the innermost line of the user's code, or else the innermost outside the watched libraries and helpers."""
    main = getattr(getattr(sys.modules["__main__"], "__spec__", None), "name", "__main__").partition(".")[0]
    inward = [step for step in reversed(stack) if not step.in_library and not step.in_helper]
    inward = [step for step in inward if step.file != "<string>"]  # As `python -c`, by which a worker is spawned.
    inward = [step for step in inward if not step.file.startswith(_INSIDE)]
    own = [step for step in inward if is_users(step.file) or step.module.partition(".")[0] in (main, "__main__")]
    return next((UsersLine(step.file, step.line, step.function) for step in own or inward), None)


def current_place() -> UsersLine | None:
    """Return the user's innermost line on the current stack, quickly enough for a training loop."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if is_users(frame.f_code.co_filename):
            return UsersLine(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)
        frame = frame.f_back
    return users_place(live_stack())


def receiver(step: Step) -> Any:
    """The `self` of a method's frame."""
    return step.frame.f_locals.get("self") if "self" in step.frame.f_code.co_varnames[:1] else None


def module_path(stack: list[Step]) -> tuple[str | None, str | None]:
    """Return the innermost running layer's name within the outermost layer that holds it, and its class name."""
    base = getattr(sys.modules.get("torch.nn"), "Module", ())
    layers = [layer for layer in map(receiver, stack) if issubclass(type(layer), base)]
    if not layers:
        return None, None
    innermost = layers[-1]
    for outer in layers:
        if "_modules" in vars(outer):
            for name, layer in outer.named_modules():
                if layer is innermost and name:
                    return name, type(layer).__name__
    return None, type(innermost).__name__
