"""Passing on what the program writes to standard error, and keeping the assertions of GPU kernels in it.

The driver prints those itself, on descriptor 2, so no hook inside the program sees them.
"""

import os
import select
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from errmatrix.running.runtimes.cuda_output import find_assertion

# One of these exists wherever CUDA can run: on Linux, and in WSL.
GPU_DEVICES = ("/dev/nvidiactl", "/dev/dxg")
# Longer than any line of an assertion, which may be split between two reads.
OVERLAP = 4096
# After the program has ended, a process that it left behind may keep the stream open.
QUIET_SECONDS = 0.1
MOST_READS_AFTERWARDS = 64


@dataclass
class Relay:
    """The descriptors for the program's output (None to inherit ours), and the first GPU assertion it printed."""

    stdout: int | None = None
    stderr: int | None = None
    assertion: str | None = None


@contextmanager
def relayed(*, output_to_stderr: bool) -> Iterator[Relay]:
    """Yield a Relay that forwards and scans stderr. Merged streams stay in order, and a terminal stays one."""
    if sys.platform == "win32" or (os.isatty(2) and not any(map(os.path.exists, GPU_DEVICES))):
        yield Relay(stdout=2 if output_to_stderr else None)
        return
    reading, writing = _terminal() if os.isatty(2) else os.pipe()
    relay = Relay(writing if output_to_stderr or os.path.sameopenfile(1, 2) else None, writing)
    ended = threading.Event()
    thread = threading.Thread(target=_pass_on, args=(reading, relay, ended), daemon=True)
    thread.start()
    try:
        yield relay
    finally:
        os.close(writing)
        ended.set()
        thread.join()
        os.close(reading)


def _terminal() -> tuple[int, int]:
    """Open a raw pseudo-terminal of our terminal's size, and return its reading and writing descriptors."""
    import termios
    import tty

    reading, writing = os.openpty()
    tty.setraw(writing)
    termios.tcsetwinsize(writing, termios.tcgetwinsize(2))
    return reading, writing


def _pass_on(reading: int, relay: Relay, ended: threading.Event) -> None:
    recent, reads_left = b"", MOST_READS_AFTERWARDS
    # Reading a closed pseudo-terminal raises OSError.
    with suppress(OSError), open(2, "wb", closefd=False) as stream:
        while reads_left:
            has_ended = ended.is_set()
            if not select.select([reading], [], [], QUIET_SECONDS)[0]:
                reads_left = 0 if has_ended else reads_left
                continue
            if not (data := os.read(reading, 1 << 16)):
                return
            with suppress(OSError):  # Keep reading even if our stderr is closed, so the program never blocks.
                stream.write(data)
                stream.flush()
            recent, reads_left = recent[-OVERLAP:] + data, reads_left - has_ended
            if not relay.assertion and (found := find_assertion(recent.decode(errors="replace"))):
                relay.assertion = str(found)
