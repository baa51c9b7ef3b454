"""What the worker needs from the operating system."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import signal
import sys
import tempfile
from typing import Any, Callable, Dict

Message = Dict[str, Any]

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
MADV_COLLAPSE = 25
M_PERTURB = -6
HUGE_PAGE = 2 << 20
UNBUFFERED = 2
# A socket's path ends at 104 bytes. Ours add 26 to the temporary folder, and multiprocessing adds 35.
MAX_TEMPORARY_PATH = 42
# The exit status of a child whose own code raised.
WORKER_FAULT = 125


def send(descriptor: int, message: Message) -> None:
    data = memoryview(json.dumps(message).encode() + b"\n")
    while data:
        data = data[os.write(descriptor, data) :]


def take_standard_streams() -> tuple[int, int]:
    """Move descriptors 0 and 1 out of the reach of scripts and native code, and return the copies."""
    requests, replies = os.dup(0), os.dup(1)
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    os.dup2(null, 1)
    os.close(null)
    return requests, replies


@functools.lru_cache(maxsize=None)
def _libc() -> Any:
    import ctypes

    return ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)


def _call_libc(name: str, *arguments: int) -> None:
    """Call a libc function on Linux, ignoring any failure: everything that uses this is optional."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, OSError, AttributeError):
            import ctypes

            getattr(_libc(), name)(*map(ctypes.c_ulong, arguments))


@functools.lru_cache(maxsize=None)
def errno_cell() -> Any:
    """C's `errno` of the main thread, to be read and set as `.value`. Linux only; elsewhere it stays 0."""
    import ctypes

    if sys.platform != "linux":
        return ctypes.c_int()
    locate = getattr(_libc(), "__errno_location")
    locate.restype = ctypes.c_void_p
    return ctypes.c_int.from_address(locate())


def unbuffer_native_output() -> None:
    """Make C's `stdout` unbuffered, since a crash would lose what is in its buffer."""
    with contextlib.suppress(ImportError, OSError, ValueError):
        import ctypes

        _call_libc("setvbuf", ctypes.c_void_p.in_dll(_libc(), "stdout").value or 0, 0, UNBUFFERED, 0)


def flush_native_output() -> None:
    with contextlib.suppress(ImportError, OSError):
        _libc().fflush(None)


def use_huge_pages() -> None:
    """Move the heap to 2 MB pages. Fork and exit cost by the page, so with torch loaded a child costs a third."""
    with contextlib.suppress(OSError), open("/proc/self/maps") as file:
        for fields in [line.split() for line in file]:
            start, end = (int(address, 16) for address in fields[0].split("-"))
            if fields[1] == "rw-p" and fields[5:] in ([], ["[heap]"]) and end - start >= HUGE_PAGE:
                _call_libc("madvise", start, end - start, MADV_COLLAPSE)


def loaded_libraries() -> list[str]:
    """The paths of the shared libraries in this process. Linux only."""
    return sorted({word for word in _read_proc("self/maps") if word.startswith("/") and ".so" in word})


def die_with_parent() -> None:
    _call_libc("prctl", PR_SET_PDEATHSIG, 9)


def adopt_orphans() -> None:
    """Make processes that left their group, as daemons do, children of this one."""
    _call_libc("prctl", PR_SET_CHILD_SUBREAPER, 1)


def _read_proc(path: str) -> list[str]:
    try:
        with open(f"/proc/{path}") as file:
            return file.read().split()
    except OSError:
        return []


def kill_descendants() -> None:
    def children() -> list[int]:
        me = str(os.getpid())
        pids = [name for name in os.listdir("/proc") if name.isdigit()] if sys.platform == "linux" else []
        return [int(pid) for pid in pids if " ".join(_read_proc(f"{pid}/stat")).rpartition(")")[2].split()[1:2] == [me]]

    while found := children():
        for pid in found:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def has_children() -> bool:
    if not hasattr(os, "WNOHANG"):
        return False
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def seconds_starved(pid: int) -> float:
    """How long a process has been ready to run with no core for it. Linux only; elsewhere 0."""
    fields = _read_proc(f"{pid}/schedstat")
    return int(fields[1]) / 1e9 if fields else 0.0


def memory_of(pid: int) -> tuple[int, int]:
    """Bytes of private writable memory, and resident bytes. Linux only; elsewhere 0."""
    fields = _read_proc(f"{pid}/statm")
    page = os.sysconf("SC_PAGE_SIZE") if fields else 0
    return (int(fields[5]) * page, int(fields[1]) * page) if fields else (0, 0)


def restrict(extra_data: int | None) -> None:
    """Disable core dumps, and limit writable memory to what is in use now plus `extra_data` bytes, if given.

    Address space is left alone: a GPU driver reserves far more of it than it ever uses, even for a CPU `backward()`.
    """
    if sys.platform == "win32":
        return
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    used = memory_of(os.getpid())[0]
    if extra_data and used:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_DATA, (used + extra_data, resource.getrlimit(resource.RLIMIT_DATA)[1]))


def lift_data_limit() -> None:
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (hard, hard))


def make_scratch() -> str:
    """Create a scratch folder with a path short enough for multiprocessing's sockets, even if TMPDIR is too long."""
    for parent in (tempfile.gettempdir(), "/tmp", "/var/tmp"):
        if sys.platform == "win32" or len(os.fsencode(os.path.realpath(parent))) <= MAX_TEMPORARY_PATH:
            with contextlib.suppress(OSError):
                return os.path.realpath(tempfile.mkdtemp(prefix="errmatrix-", dir=parent))
    return os.path.realpath(tempfile.mkdtemp(prefix="errmatrix-"))


def fill_allocations(is_on: bool) -> None:
    """Have glibc fill the memory that it hands out and takes back, so that a read of what was never written shows."""
    if sys.platform == "linux" and hasattr(_libc(), "mallopt"):
        _libc().mallopt(M_PERTURB, 0xBE if is_on else int(os.environ.get("MALLOC_PERTURB_") or 0))


def in_dirty_memory(call: Callable[[], Any]) -> Any:
    fill_allocations(True)
    try:
        return call()
    finally:
        fill_allocations(False)
