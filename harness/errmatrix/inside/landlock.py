"""Linux's Landlock, which keeps a process and all that it starts from writing outside a few places.

As a program, `python landlock.py SETTINGS COMMAND...` restricts itself and becomes the command. valgrind is started in
that way, since it does not pass these system calls on.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import glob
import json
import os
import struct
import sys
from typing import Any, Iterable

# The same numbers on every architecture but Alpha and MIPS.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
ASK_VERSION, PATH_BENEATH, PR_SET_NO_NEW_PRIVS = 1, 1, 38
WRITE_FILE, REFER, TRUNCATE = 1 << 1, 1 << 13, 1 << 14
# Removing a file or a folder, and making each sort of file.
CHANGE_FOLDER = sum(1 << bit for bit in range(4, 13))
# Binding and connecting: TCP from Linux 6.7 on, and UDP in the newest kernels.
TCP, UDP = 0b0011, 0b1100
# Before version 3 (Linux 6.2), `truncate` on any file is allowed.
WITH_REFER, WITH_TRUNCATE = 2, 3
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
GPU_DEVICES = ("/dev/nvidia*", "/dev/dxg", "/dev/dri")
SHARED_MEMORY = "/dev/shm"


@functools.lru_cache(maxsize=None)
def _libc() -> Any:
    return ctypes.CDLL(None, use_errno=True)


def _call(name: str, *arguments: int | bytes | None) -> int:
    wide = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = getattr(_libc(), name)(*wide)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result


@functools.lru_cache(maxsize=None)
def version() -> int:
    """The version of Landlock that the kernel offers, or 0 if it has none."""
    with contextlib.suppress(OSError):
        return _call("syscall", CREATE_RULESET, None, 0, ASK_VERSION) if sys.platform == "linux" else 0
    return 0


@functools.lru_cache(maxsize=None)
def _system_files() -> list[str]:
    """Return the writable devices, and /proc if there is a GPU: NVIDIA's driver cannot start without naming threads."""
    gpus = [path for pattern in GPU_DEVICES for path in glob.glob(pattern)]
    return [*DEVICES, *gpus, *(["/proc"] if gpus else [])]


def restrict(writable: Iterable[str], allows_network: bool, shares_memory: bool = True) -> None:
    """Limit this process's writes to the `writable` files and folders, shared memory and harmless devices."""
    on_files = WRITE_FILE | (TRUNCATE if version() >= WITH_TRUNCATE else 0)
    on_folders = on_files | CHANGE_FOLDER | (REFER if version() >= WITH_REFER else 0)
    ruleset = _ruleset(on_folders, [] if allows_network else [TCP | UDP, TCP])
    try:
        for path in (*writable, *[SHARED_MEMORY] * shares_memory):
            _allow(ruleset, path, on_folders if os.path.isdir(path) else on_files)
        for path in _system_files():
            _allow(ruleset, path, on_files)
        _call("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        _call("syscall", RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def _ruleset(on_files: int, on_network: list[int]) -> int:
    """Create a ruleset for the rights `on_files` and the first of `on_network` that the kernel supports."""
    for rights in on_network:
        with contextlib.suppress(OSError):
            return _call("syscall", CREATE_RULESET, struct.pack("=QQ", on_files, rights), 16, 0)
    return _call("syscall", CREATE_RULESET, struct.pack("=Q", on_files), 8, 0)


def _allow(ruleset: int, path: str, rights: int) -> None:
    with contextlib.suppress(FileNotFoundError, PermissionError):
        descriptor = os.open(path, os.O_PATH)
        try:
            _call("syscall", ADD_RULE, ruleset, PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
        finally:
            os.close(descriptor)


if __name__ == "__main__":
    restrict(**json.loads(sys.argv[1]))
    os.execvp(sys.argv[2], sys.argv[2:])
