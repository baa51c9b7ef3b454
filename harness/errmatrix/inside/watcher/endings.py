"""Hooks for each way in which an exception ends a thread or a process, or is sent to another process."""

from __future__ import annotations

import atexit
import contextlib
import sys
import threading
from typing import Any

from . import failures, hiding, journal, patching


def watch_interpreter() -> None:
    def tidying(original: Any) -> Any:
        def excepthook(kind: Any, error: BaseException, traceback: Any) -> None:
            with contextlib.suppress(Exception):
                hiding.tidy(error)
            original(kind, error, error.__traceback__)

        return excepthook

    def reporting(original: Any) -> Any:
        def exit(status: Any = None, /) -> None:
            if status not in (None, 0):  # As Hydra does, and a launcher's worker, once they have printed the error.
                failures.report(sys.exc_info()[1], if_program_fails=True)
            original(status)

        return exit

    patching.wrap(sys, "excepthook", tidying)
    patching.wrap(sys, "exit", reporting)
    atexit.register(_at_exit)


def _at_exit() -> None:
    """Report an uncaught exception and close the journal. `sys.last_value` is set even under a custom excepthook."""
    error = getattr(sys, "last_value", None)
    failures.report(error, if_program_fails=True)
    journal.end_of_process()


def watch_threads() -> None:
    def reporting(original: Any) -> Any:
        def excepthook(ended: Any) -> None:
            failures.report(ended.exc_value)
            hiding.tidy(ended.exc_value)
            traceback = getattr(ended.exc_value, "__traceback__", ended.exc_traceback)
            original(type(ended)((ended.exc_type, ended.exc_value, traceback, ended.thread)))

        return excepthook

    patching.wrap(threading, "excepthook", reporting)


def watch_processes(module: Any) -> None:
    def reporting(original: Any) -> Any:
        def _bootstrap(self: Any, *args: Any, **kwargs: Any) -> Any:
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

        return _bootstrap

    patching.wrap(module.BaseProcess, "_bootstrap", reporting)


def watch_pools(module: Any) -> None:
    """Attach the finding to an exception that a process pool sends back, since pickling drops its frames."""

    def noting(original: Any) -> Any:
        def __init__(self: Any, error: BaseException, traceback: Any) -> None:
            with contextlib.suppress(Exception):
                vars(error)[failures.ATTRIBUTE] = failures.finding_for(error)
            original(self, error, traceback)

        return __init__

    for name in ("ExceptionWithTraceback", "_ExceptionWithTraceback"):
        if hasattr(module, name):
            patching.wrap(getattr(module, name), "__init__", noting)


def watch_loader_workers(module: Any) -> None:
    """Carry a finding from a DataLoader worker to the parent, which gets only the text and raises a new exception."""

    def packing(original: Any) -> Any:
        def __init__(self: Any, exc_info: Any = None, *args: Any, **kwargs: Any) -> None:
            error = (exc_info or sys.exc_info())[1]
            with contextlib.suppress(Exception):
                vars(self)[failures.ATTRIBUTE] = failures.finding_for(error)  # type: ignore[arg-type]
            original(self, exc_info, *args, **kwargs)

        return __init__

    def unpacking(original: Any) -> Any:
        def reraise(self: Any) -> None:
            try:
                original(self)
            except Exception as error:
                if failures.ATTRIBUTE in vars(self):
                    vars(error)[failures.ATTRIBUTE] = vars(self)[failures.ATTRIBUTE]
                raise

        return reraise

    patching.wrap(module.ExceptionWrapper, "__init__", packing)
    patching.wrap(module.ExceptionWrapper, "reraise", unpacking)
