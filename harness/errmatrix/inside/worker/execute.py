"""Running one script as `__main__` in the current process."""

from __future__ import annotations

import ast
import atexit
import contextlib
import importlib.machinery
import io
import json
import linecache
import os
import random
import re
import sys
import threading
import types
import warnings
from typing import Any

from .describe import MAX_TEXT, clip, describe_exception, summarise
from .libraries import reseed
from .system import Message

REPRO_FILENAME = "repro.py"
MAX_WARNINGS = 10
# Keeps the harness's own `__main__` alive while a script stands in for it.
_HARNESS_MAIN = sys.modules["__main__"]


class _BoundedOutput(io.RawIOBase):
    def __init__(self) -> None:
        self.kept = bytearray()

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, data: Any) -> int:
        self.kept += bytes(data[: max(0, MAX_TEXT - len(self.kept))])
        return len(data)


def answer_with(answer: Any) -> None:
    """Make JSON the whole output of one of the controller's own scripts, however long it is."""
    sys.stdout.flush()
    kept = sys.stdout.buffer.raw.kept  # type: ignore[union-attr]
    kept[:] = json.dumps(answer, separators=(",", ":")).encode()


class Execution:
    """One job: a repro given as `source`, or a user's script given as `path`."""

    def __init__(self, job: Message, settings: Message) -> None:
        self.job, self.settings = job, settings
        self.filename = job.get("path") or REPRO_FILENAME
        self.module = types.ModuleType("__main__")
        self.result: Any = None
        self.warnings: list[str] = []

    def run(self) -> Message:
        source = self.job["source"]
        if source:
            linecache.cache[self.filename] = (len(source), None, source.splitlines(True), self.filename)
        output = _BoundedOutput()
        stdout = io.TextIOWrapper(io.BufferedWriter(output), encoding="utf-8", errors="backslashreplace")
        with warnings.catch_warnings(), contextlib.redirect_stdout(stdout):
            warnings.showwarning = self._keep_warning
            outcome = self._run_file() if self.job.get("path") else self._run_repro()
        for stream in (stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        return {**outcome, "warnings": self.warnings, "stdout": output.kept.decode(errors="replace") or None}

    def inspect_result(self) -> Message:
        """Read what an accepted repro returned, and whether its case calls that legitimate."""
        found: Message = {}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                summary = re.sub(r" at 0x[0-9a-fA-F]+", "", summarise(self.result))
                found["returned"] = None if self.result is None else summary
            except Exception as error:
                found["returned"] = f"a value that raises {type(error).__name__} when read"
            if self.job.get("legitimate_if"):
                try:
                    names = {**vars(self.module), "result": self.result}
                    found["legitimate"] = bool(eval(self.job["legitimate_if"], names))
                except Exception as error:
                    found["check_error"] = clip(f"{type(error).__name__}: {error}", 600)
        return found

    def release(self) -> None:
        """Free the script's objects now, so that a damaged heap is blamed on this script."""
        self.result = None
        vars(self.module).clear()
        sys.modules["__main__"] = _HARNESS_MAIN

    def _describe(self, error: BaseException) -> Message:
        described = describe_exception(error, self.filename, self.settings["traced"])
        return {**described, "inner": False} if self.job.get("path") else described

    def _keep_warning(self, message: Any, category: type, *_: Any, **__: Any) -> None:
        text = clip(f"{category.__name__}: {message}", 600)
        if text not in self.warnings and len(self.warnings) < MAX_WARNINGS:
            self.warnings.append(text)

    def _run_repro(self) -> Message:
        warnings.simplefilter("always")
        # Old releases of torchvision draw from this generator, and not from torch's, which their repros seed.
        random.seed(0)
        return self._attempt(lambda: self.run_statements(self.job["source"]))

    def run_statements(self, source: str) -> None:
        for statement in ast.parse(source, self.filename).body:
            if isinstance(statement, ast.Expr):
                code = compile(ast.Expression(statement.value), self.filename, "eval", dont_inherit=True)
                value = eval(code, vars(self.module))
                if source.splitlines()[statement.lineno - 1] != self.settings["synchronisation"]:
                    self.result = value
                continue
            code = compile(ast.Module([statement], []), self.filename, "exec", dont_inherit=True)
            exec(code, vars(self.module))
            if isinstance(statement, (ast.Assign, ast.AugAssign)):
                target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
                changed = next((node.id for node in ast.walk(target) if isinstance(node, ast.Name)), None)
                changed = getattr(getattr(target, "value", None), "id", changed)
                self.result = vars(self.module).get(changed or "")

    def _run_file(self) -> Message:
        sys.path.insert(0, os.path.dirname(os.path.realpath(self.filename)))
        self.module.__file__ = self.filename
        self.module.__loader__ = importlib.machinery.SourceFileLoader("__main__", self.filename)
        atexit._clear()
        reseed()

        def run() -> None:
            with open(self.filename, "rb") as file:
                code = compile(self.job["source"] or file.read(), self.filename, "exec", dont_inherit=True)
            exec(code, vars(self.module))

        in_threads: list[Message] = []

        def keep(failure: Any) -> None:
            if isinstance(failure.exc_value, Exception):
                in_threads.append(self._describe(failure.exc_value))

        threading.excepthook = keep
        outcome = self._attempt(run)
        for thread in threading.enumerate():
            if thread is not threading.current_thread() and not thread.daemon and "Executor" not in thread.name:
                thread.join()
        atexit._run_exitfuncs()
        return in_threads[0] if in_threads and outcome["kind"] == "accepted" else outcome

    def _attempt(self, run: Any) -> Message:
        sys.modules["__main__"] = self.module
        sys.argv = [self.filename]
        pid = os.getpid()
        try:
            run()
            outcome: Message = {"kind": "accepted"}
        except SystemExit as stop:
            status = 0 if stop.code is None else stop.code if isinstance(stop.code, int) else 1
            outcome = self._describe(stop) if status else {"kind": "accepted"}
            outcome["exit_code"] = int(status)
        except BaseException as error:
            outcome = self._describe(error)
        if os.getpid() != pid:  # The script forked, and this is its copy.
            os._exit(outcome.get("exit_code", 0 if outcome["kind"] == "accepted" else 1))
        return outcome
