"""Reading many pipes at once, so that no writer ever blocks."""

from __future__ import annotations

import contextlib
import os
import queue
import selectors
import threading
from typing import Callable

# Called with each chunk, and with b"" at the end of the pipe.
Reader = Callable[[bytes], None]
CHUNK = 1 << 16


class SelectedPipes:
    """Reads pipes with a selector, for the fork server, which must have no threads."""

    def __init__(self) -> None:
        # epoll and kqueue objects would be shared with the children.
        self.selector = selectors.PollSelector() if hasattr(selectors, "PollSelector") else selectors.SelectSelector()

    def watch(self, descriptor: int, reader: Reader) -> None:
        self.selector.register(descriptor, selectors.EVENT_READ, reader)

    def descriptors(self) -> list[int]:
        return [key.fd for key in self.selector.get_map().values()]

    def read(self, timeout: float) -> None:
        for key, _ in self.selector.select(timeout):
            data = os.read(key.fd, CHUNK)
            if not data:
                self.selector.unregister(key.fd)
                os.close(key.fd)
            key.data(data)


class ThreadedPipes:
    """Reads each pipe in a thread, for systems without fork, where pipes cannot be selected either."""

    def __init__(self) -> None:
        self.chunks: queue.Queue[tuple[Reader, bytes]] = queue.Queue(maxsize=64)

    def watch(self, descriptor: int, reader: Reader) -> None:
        threading.Thread(target=self._pump, args=(descriptor, reader), daemon=True).start()

    def _pump(self, descriptor: int, reader: Reader) -> None:
        with contextlib.suppress(OSError):
            for data in iter(lambda: os.read(descriptor, CHUNK), b""):
                self.chunks.put((reader, data))
        os.close(descriptor)
        self.chunks.put((reader, b""))

    def read(self, timeout: float) -> None:
        with contextlib.suppress(queue.Empty):
            reader, data = self.chunks.get(timeout=timeout)
            reader(data)
