"""Running the user's code once more, in a copy of the process that can change nothing of theirs."""

from __future__ import annotations

import contextlib
import ctypes
import json
import mmap
import os
import select
import signal
import stat
import sys
import warnings
from typing import Any, Callable

from .. import landlock
from . import journal, patching

SECONDS = 10
_MOST_BYTES = 1 << 15
_REFUSED_EVENTS = (
    "socket.",
    "subprocess.",
    "os.system",
    "os.exec",
    "os.posix_spawn",
    "os.kill",
    "os.chmod",
    "os.utime",
)


def in_a_copy(work: Callable[[], Any]) -> Any:
    """Run `work` in a fork that can write no file, and return its result as JSON data.

    Returns None if it fails or takes too long, or if this system has no Landlock.
    """
    if not landlock.version():
        return None
    answers, pipe = os.pipe()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        pid = os.fork()
    if not pid:
        try:
            _cut_off(pipe)
            os.write(pipe, json.dumps(work()).encode()[:_MOST_BYTES])
        finally:
            os._exit(0)
    os.close(pipe)
    try:
        return json.loads(os.read(answers, _MOST_BYTES)) if select.select([answers], [], [], SECONDS)[0] else None
    except ValueError:
        return None
    finally:
        os.close(answers)
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _cut_off(pipe: int) -> None:
    """Let go of all that a fork shares: the positions in open files, connections, shared memory, and the disk."""
    patching.undo_all()
    journal.folder = None
    for number in (signal.SIGSEGV, signal.SIGBUS):
        signal.signal(number, signal.SIG_DFL)
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in set(map(int, os.listdir("/proc/self/fd"))) - {pipe, null}:
        with contextlib.suppress(OSError):
            os.fstat(descriptor)
            os.dup2(_for_reading(descriptor) or null, descriptor)
    with open("/proc/self/maps") as file:
        shared = [line.split()[0].split("-") for line in file if line.split()[1] == "rw-s"]
    for start, end in ((int(start, 16), int(end, 16)) for start, end in shared):
        if ctypes.CDLL(None).mprotect(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.PROT_READ):
            raise OSError
    landlock.restrict([], allows_network=False, shares_memory=False)

    def refuse(event: str, _: Any) -> None:
        if event.startswith(_REFUSED_EVENTS):
            raise PermissionError(event)

    sys.addaudithook(refuse)
    if "torch" in sys.modules:  # Its threads did not come along.
        sys.modules["torch"].set_num_threads(1)


def _for_reading(descriptor: int) -> int | None:
    """Open a regular file anew, at the same position."""
    with contextlib.suppress(OSError):
        if descriptor > 2 and stat.S_ISREG(os.fstat(descriptor).st_mode):
            own = os.open(f"/proc/self/fd/{descriptor}", os.O_RDONLY)
            os.lseek(own, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
            return own
    return None
