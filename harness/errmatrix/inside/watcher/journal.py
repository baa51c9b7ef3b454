"""The files in which the program's processes leave what they see. Their number and size stay small.

started           some process was watched
whole             removed by a process that could not write
note-*            a sentence about what could not be seen
failure-*         a failure that ended a process or a thread, as JSON
silent-*          the first silent mistake at one place, as JSON; `count-*` has one byte for each time
batch-*           for each sample of a batch, the extreme values and the lengths of its integer parts
suspect-*         a call of an operation that may crash, or fail in the backward pass
process-PID       the last call, the sample being loaded and the last suspect, then the folders that are not the user's
stack-PID         the stack, written by faulthandler if the process crashes
"""

from __future__ import annotations

import contextlib
import faulthandler
import json
import mmap
import os
import struct
import time
import zlib
from typing import Any, Callable

CALL_BYTES = 128
PAGE_BYTES = 512
_SAMPLE, _SUSPECT = struct.Struct("?q128s"), struct.Struct("q")
# A pool whose every task fails the same way needs no more.
MAX_FAILURES = 20

folder: str | None = None
# Mapped to a file once `prepare_for_crash` has run, so that a write costs only a copy and survives a crash.
page: Any = bytearray(PAGE_BYTES)
# Collects the findings in place of the folder while a repro is tried.
kept: list[dict[str, Any]] | None = None
_stack_file: Any = None
_installed: list[str] | None = None
_failures = 0
_noted: set[tuple[str | None, str]] = set()


def is_open() -> bool:
    return folder is not None or kept is not None


def write(name: str, content: Any) -> None:
    if folder is None:
        return
    scratch = os.path.join(folder, f".{name}.{os.getpid()}")
    try:
        with open(scratch, "w") as file:
            file.write(json.dumps(content))
        os.replace(scratch, os.path.join(folder, name))
    except OSError:
        mark_loss()


def mark_loss() -> None:
    with contextlib.suppress(OSError):
        os.remove(os.path.join(folder or os.devnull, "whole"))


def read(name: str) -> Any:
    with contextlib.suppress(OSError, ValueError), open(os.path.join(folder or os.devnull, name)) as file:
        return json.load(file)


def digest(key: object) -> int:
    return zlib.crc32(ascii(key).encode())


def note(sentence: str) -> None:
    if (folder, sentence) not in _noted:
        _noted.add((folder, sentence))
        write(f"note-{digest(sentence)}", sentence)


def write_finding(name: str, finding: dict[str, Any]) -> None:
    if kept is not None:
        kept.append(finding)
    write(name, {**finding, "time": time.time()})


def write_failure(finding: dict[str, Any]) -> None:
    global _failures
    _failures += 1
    if _failures <= MAX_FAILURES or kept is not None:
        write_finding(f"failure-{os.getpid()}-{time.time_ns()}", finding)


def count(key: object) -> int:
    """Count one silent mistake, and return how many all processes have made at that place."""
    if folder is None:
        return 1
    try:
        with open(os.path.join(folder, f"count-{digest(key)}"), "ab", buffering=0) as file:
            file.write(b".")
            return file.tell()
    except OSError:
        mark_loss()
        raise


def label(operation: str) -> bytes:
    return operation.encode("ascii", "replace")[:CALL_BYTES].ljust(CALL_BYTES)


def mark_sample(dataset: str, sample: int | None) -> None:
    _SAMPLE.pack_into(page, CALL_BYTES, sample is not None, sample or 0, dataset.encode("ascii", "replace"))


def mark_suspect(number: int) -> None:
    _SUSPECT.pack_into(page, PAGE_BYTES - _SUSPECT.size, number)


def marked_suspect(content: bytes) -> int:
    return int(_SUSPECT.unpack_from(content, PAGE_BYTES - _SUSPECT.size)[0])


def marked_sample(content: bytes) -> tuple[str | None, int | None]:
    is_loading, sample, dataset = _SAMPLE.unpack_from(content, CALL_BYTES)
    return (dataset.rstrip(b"\0").decode(), sample) if is_loading else (None, None)


def prepare_for_crash(installed: list[str]) -> None:
    global page, _installed, _stack_file
    if folder is None or _installed is not None:
        return
    _installed = installed
    with contextlib.suppress(OSError, ValueError):
        with open(os.path.join(folder, f"process-{os.getpid()}"), "w+b") as file:
            file.write(label("").ljust(PAGE_BYTES, b"\0") + json.dumps(installed).encode())
            file.flush()
            page = mmap.mmap(file.fileno(), PAGE_BYTES)
        if _stack_file or not faulthandler.is_enabled():  # Otherwise the user enabled it, and keeps its output.
            _stack_file = open(os.path.join(folder, f"stack-{os.getpid()}"), "wb")  # noqa: SIM115
            faulthandler.enable(_stack_file, all_threads=False)


def behind_faulthandler(install_handlers: Callable[[], None]) -> None:
    """Install signal handlers, and keep faulthandler in front of them. It passes each signal on."""
    if _stack_file:
        faulthandler.disable()
    try:
        install_handlers()
    finally:
        if _stack_file:
            faulthandler.enable(_stack_file, all_threads=False)


def after_fork() -> None:
    global page, _installed
    installed, _installed, page = _installed, None, bytearray(PAGE_BYTES)
    if installed is not None:
        prepare_for_crash(installed)


def end_of_process() -> None:
    """Remove this process's crash files and stop our faulthandler, since the process did not crash."""
    global page, _installed, _stack_file
    if _stack_file:
        faulthandler.disable()
        _stack_file.close()
    page, _installed, _stack_file = bytearray(PAGE_BYTES), None, None
    for name in ("process", "stack") if folder else ():
        with contextlib.suppress(OSError):
            os.remove(os.path.join(folder or "", f"{name}-{os.getpid()}"))
