"""Keeping a script's writes in its scratch folder, and the script off the network.

Landlock stops native code too. The audit hook stops Python code on every system, and can say which callable tried.
"""

from __future__ import annotations

import contextlib
import errno
import os
import re
import sys
from types import FrameType
from typing import Any, Callable

from .. import landlock
from .describe import clip
from .system import Message, errno_cell, send

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# By audit event: the place of each path that it changes, and of the folder's descriptor that the path is relative to.
_CHANGES_ENTRY: dict[str, list[tuple[int, int | None]]] = {
    "os.remove": [(0, 1)],
    "os.rmdir": [(0, 1)],
    "os.rename": [(0, 2), (1, 3)],
    "os.link": [(0, 2), (1, 3)],
    "os.symlink": [(1, 2)],
    "shutil.rmtree": [(0, None)],
}
# These follow a symbolic link, and change what it leads to.
_CHANGES_TARGET = {
    f"os.{name}" for name in ("truncate", "chmod", "chown", "chflags", "utime", "setxattr", "removexattr")
}
_USES_ADDRESS = {"socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg"}
_LOOKS_UP_HOST = {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr", "socket.getnameinfo"}
_WATCHED = frozenset({"open", "os.mkdir", *_CHANGES_ENTRY, *_CHANGES_TARGET, *_USES_ADDRESS, *_LOOKS_UP_HOST})
_STREAMS = re.compile(r"/dev/(?:std(?:out|err)|fd/\d+)|(?i:nul)")
DENIED = os.strerror(errno.EACCES)
NATIVE_REFUSAL = (
    "{} was denied a write or a connection, as scripts may write only in their scratch folder and may not use the "
    "network. Add --allow-write DIR or --allow-network to allow it."
)


class Confinement:
    """Confines this process from now on. Each refusal is sent to the server at once, since a crash may follow."""

    def __init__(self, settings: Message, replies: int) -> None:
        self._replies, self._allows_network = replies, settings["allows_network"]
        self._job: Message = {}
        writable = [settings["scratch"], settings["output"], *settings["writable"]]
        self._writable = [os.path.realpath(each) for each in (*writable, landlock.SHARED_MEMORY, *landlock.DEVICES)]
        self._has_landlock = settings["confinement"] == "landlock"
        if self._has_landlock and not settings["is_restricted"]:
            landlock.restrict(writable, self._allows_network)
        sys.dont_write_bytecode = True
        check = self._check

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in _WATCHED:
                check(event, arguments)

        sys.addaudithook(hook)

    def run(self, job: Message, script: Callable[[], Message]) -> Message:
        """Run a script, and tell the server if Landlock refused its native code, which may show only in `errno`."""
        self._job = job
        last_error = errno_cell()
        last_error.value = 0
        outcome = script()
        is_denied = last_error.value == errno.EACCES and (outcome["kind"] == "raised" or self._names_a_path(job))
        said = f"{outcome.get('message')} {outcome.get('cause')}"
        if self._has_landlock and (is_denied or DENIED in said) and not self._is_denied_anyway(said):
            send(self._replies, {"denied": NATIVE_REFUSAL.format(statement_of(job, outcome.get("line")))})
        return outcome

    def _names_a_path(self, job: Message) -> bool:
        return bool(job.get("path") or re.search(r"""["'][^"'\n]*/""", job["source"]))

    def _is_denied_anyway(self, message: str) -> bool:
        """Whether the error is about a file that its own permissions protect."""
        named = re.search(rf"{DENIED}: '(.*?)'", message)
        return bool(named and os.path.exists(named[1]) and (self._allows(named[1]) or not os.access(named[1], os.R_OK)))

    def _allows(self, path: str) -> bool:
        """Whether `path` is in a writable place. Its last component is not followed if it is a link."""
        folder, name = os.path.split(os.path.abspath(path))
        real = os.path.join(os.path.realpath(folder), name)
        return any(real == each or real.startswith(each.rstrip(os.sep) + os.sep) for each in self._writable)

    def _check(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if arguments[2] & _WRITING:
                self._check_path(arguments[0], follows=True)
        elif event == "os.mkdir":
            self._check_path(arguments[0], arguments[2], unless=os.path.lexists)
        elif event in _CHANGES_TARGET:
            self._check_path(arguments[0], follows=True)
        elif event in _CHANGES_ENTRY:
            for place, folder in _CHANGES_ENTRY[event]:
                self._check_path(arguments[place], folder and arguments[folder])
        elif not self._allows_network:
            address = arguments[1] if event in _USES_ADDRESS else arguments[0]
            is_local = event in _USES_ADDRESS and isinstance(address, (str, bytes))
            if address and not (is_local and (address[:1] in ("\0", b"\0") or self._allows(os.fsdecode(address)))):
                self._refuse(f"to reach {address!r}, and scripts may not use the network", "--allow-network")

    def _check_path(
        self,
        given: Any,
        folder: int | None = None,
        *,
        follows: bool = False,
        unless: Callable[[str], bool] | None = None,
    ) -> None:
        """Refuse a write outside the writable places. A call that can only fail is left to raise its own error."""
        if isinstance(given, int):  # A descriptor, which was checked when it was opened.
            return
        with contextlib.suppress(TypeError, ValueError):
            path = os.fsdecode(given)
            if folder is not None and folder >= 0:
                path = os.path.join(f"/dev/fd/{folder}", path)
            if not path or _STREAMS.fullmatch(path) or (unless and unless(path)):
                return
            parent, name = os.path.split(path.rstrip(os.sep) or path)
            real = os.path.realpath(path) if follows else os.path.join(os.path.realpath(parent), name)
            if os.path.isdir(os.path.dirname(real)) and not self._allows(real):
                what = f"to change {real}, and scripts may write only in their scratch folder"
                self._refuse(what, f"--allow-write {os.path.dirname(real)}")

    def _refuse(self, what: str, option: str) -> None:
        message = clip(f"{self._caller()} tried {what}. Add {option} to allow it.", 1000)
        send(self._replies, {"refused": message})
        raise PermissionError(errno.EACCES, message)

    def _caller(self) -> str:
        """Name the function that the script called, or else quote the script's statement, for a refusal's message."""
        frame: FrameType | None = sys._getframe()
        called = None
        while frame and frame.f_globals.get("__name__") != "__main__":
            called = frame if frame.f_globals.get("__name__") != __name__ else None
            frame = frame.f_back
        if called:
            name = getattr(called.f_code, "co_qualname", called.f_code.co_name)
            return f"{called.f_globals.get('__name__')}.{name}"
        return statement_of(self._job, frame.f_lineno if frame else None)


def statement_of(job: Message, line: int | None = None) -> str:
    """Return the words for a job's statement in a message: the quoted source, or a line number in a user's script."""
    lines = job.get("source", "").splitlines()
    if job.get("path") or not lines:
        return f"Line {line} of the script" if line else "The script"
    line = line or (job.get("call") or [len(lines)])[0]
    return f"`{clip(lines[min(line, len(lines)) - 1].strip(), 200)}`"
