"""Child processes that never outlive errmatrix."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
_running: set[subprocess.Popen[bytes]] = set()
_interrupted = threading.Event()


class Interrupted(BaseException):
    """Unwinds a helper thread after the main thread was interrupted."""


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def stop_if_interrupted() -> None:
    if _interrupted.is_set():
        raise Interrupted


@contextmanager
def supervised(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """Have `process` terminated when `in_parallel` is interrupted, whichever thread waits for it."""
    _running.add(process)
    try:
        stop_if_interrupted()
        yield
    finally:
        _running.discard(process)


def run_tool(command: Sequence[str], cwd: Path, variables: dict[str, str]) -> tuple[int, str, str]:
    """Run a program to its end, and return its exit status, standard output and standard error."""
    with subprocess.Popen(
        command,
        cwd=cwd,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=die_with_parent if _prctl else None,
    ) as process:
        try:
            with supervised(process):
                output, errors = process.communicate()
        except BaseException:
            process.kill()
            process.wait()
            raise
    stop_if_interrupted()
    return process.returncode, output.decode(errors="replace"), errors.decode(errors="replace")


def die_with_parent() -> None:
    if _prctl:
        _prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def in_parallel(function: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> list[Result]:
    """Map `function` over `items` in threads. An interrupt or a failure terminates the `supervised` processes."""
    if jobs <= 1 or len(items) <= 1:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(jobs)
    try:
        return list(pool.map(function, items))
    except BaseException:
        _interrupted.set()
        for process in list(_running):
            with suppress(OSError):
                process.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        _interrupted.clear()
