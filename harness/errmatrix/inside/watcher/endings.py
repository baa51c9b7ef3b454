"""Hooks for each way in which an exception ends a thread or a process, or is sent to another process."""

from __future__ import annotations

import atexit
import contextlib
import sys
import threading
from typing import Any

from . import failures, hiding, journal, patching


def watch_interpreter() -> None:
    reported: list[BaseException] = []

    @patching.around(sys, "excepthook")
    def excepthook(original: Any, kind: Any, error: BaseException, traceback: Any) -> None:
        with contextlib.suppress(Exception):
            hiding.tidy(error)
        original(kind, error, error.__traceback__)
        if error is getattr(sys, "last_value", None):  # Programs also call the hook to print what they have caught.
            # By the time of `end`, the program's own exit handlers have removed its temporary files.
            failures.report(error, if_program_fails=True)
            reported.append(error)

    @patching.around(sys, "exit")
    def exit(original: Any, status: Any = None, /) -> None:
        if status not in (None, 0):  # As Hydra does, and a launcher's worker, once they have printed the error.
            failures.report(sys.exc_info()[1], if_program_fails=True)
        original(status)

    @atexit.register
    def end() -> None:
        """Report an uncaught exception and close the journal. `last_value` is set even under a custom excepthook."""
        error = getattr(sys, "last_value", None)
        if not any(each is error for each in reported):
            failures.report(error, if_program_fails=True)
        journal.end_of_process()


def watch_threads() -> None:
    @patching.around(threading, "excepthook")
    def excepthook(original: Any, ended: Any) -> None:
        failures.report(ended.exc_value)
        hiding.tidy(ended.exc_value)
        traceback = getattr(ended.exc_value, "__traceback__", ended.exc_traceback)
        original(type(ended)((ended.exc_type, ended.exc_value, traceback, ended.thread)))


def watch_processes(module: Any) -> None:
    @patching.around(module.BaseProcess, "_bootstrap")
    def bootstrap(original: Any, self: Any, *args: Any, **kwargs: Any) -> Any:
        run = self.run

        def watched() -> None:
            try:
                run()
            except Exception as error:
                failures.report(error)
                raise

        self.run = watched
        try:
            return original(self, *args, **kwargs)
        finally:
            journal.end_of_process()


def watch_pools(module: Any) -> None:
    """Attach the finding to an exception that a process pool sends back, since pickling drops its frames."""
    carrier = getattr(module, "ExceptionWithTraceback", None) or module._ExceptionWithTraceback

    @patching.around(carrier, "__init__")
    def pack(original: Any, self: Any, error: BaseException, traceback: Any) -> None:
        with contextlib.suppress(Exception):
            vars(error)[failures.ATTRIBUTE] = failures.finding_for(error)
        original(self, error, traceback)


def watch_loader_workers(module: Any) -> None:
    """Carry a finding from a DataLoader worker to the parent, which gets only the text and raises a new exception."""

    @patching.around(module.ExceptionWrapper, "__init__")
    def pack(original: Any, self: Any, exc_info: Any = None, *args: Any, **kwargs: Any) -> None:
        error = (exc_info or sys.exc_info())[1]
        with contextlib.suppress(Exception):
            vars(self)[failures.ATTRIBUTE] = failures.finding_for(error)  # type: ignore[arg-type]
        original(self, exc_info, *args, **kwargs)

    @patching.around(module.ExceptionWrapper, "reraise")
    def unpack(original: Any, self: Any) -> None:
        try:
            original(self)
        except Exception as error:
            if failures.ATTRIBUTE in vars(self):
                vars(error)[failures.ATTRIBUTE] = vars(self)[failures.ATTRIBUTE]
            raise
