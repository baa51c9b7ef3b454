"""What native code writes to a child's descriptors 1 and 2, kept within bounds."""

from __future__ import annotations

import contextlib
import os

from .describe import clip

# Kept from each end of standard error. CUDA's assertion lines are long, and come by the thousand.
KEPT = 1 << 15
# Written to standard error after each script, so that the server knows when it has read all of it.
END_OF_STDERR = b"\0errmatrix: end of script\0"


class StandardError:
    """Collects a child's standard error from a pipe, and keeps its start and its end."""

    def __init__(self) -> None:
        self.ended = False
        self._head, self._tail = bytearray(), b""

    def hear(self, data: bytes) -> None:
        recent = (self._head[-64:] + self._tail[-64:])[-64:] + data
        self.ended = self.ended or END_OF_STDERR in recent
        room = max(0, KEPT - len(self._head))
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-KEPT:]

    def take(self) -> str:
        gap = b"\n[cut]\n" if len(self._tail) >= KEPT else b""
        text = (bytes(self._head) + gap + self._tail).replace(END_OF_STDERR, b"").decode(errors="replace")
        self._head, self._tail, self.ended = bytearray(), b"", False
        return clip(text, 3 * KEPT)


class StandardOutput:
    """Collects a child's standard output in a file, since on Windows a spawned child cannot get a fourth pipe."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.descriptor = os.open(path, os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0))

    def bound(self) -> None:
        """Truncate the file if it is too large. Called while a script runs, so that a flood does not fill the disk."""
        if os.fstat(self.descriptor).st_size > 2 * KEPT:
            os.ftruncate(self.descriptor, KEPT)

    def take(self) -> str:
        if not os.fstat(self.descriptor).st_size:
            return ""
        os.lseek(self.descriptor, 0, os.SEEK_SET)
        data = os.read(self.descriptor, KEPT)
        os.ftruncate(self.descriptor, 0)
        whole_lines = data[: data.rfind(b"\n") + 1] if len(data) == KEPT else b""
        return (whole_lines or data).decode(errors="replace")

    def close(self) -> None:
        os.close(self.descriptor)
        with contextlib.suppress(OSError):
            os.unlink(self.path)


def redirect_output(path: str) -> None:
    """Redirect descriptor 1 to the file at `path`. Called in the child."""
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.close(descriptor)
