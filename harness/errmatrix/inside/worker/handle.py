"""The server's handle on one child process, which starts it, reads its output, times it and ends it."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time

from . import child, system
from .capture import StandardError, StandardOutput
from .compiling import QUESTION
from .pipes import SelectedPipes, ThreadedPipes
from .system import Message

LAUNCHER = os.path.join(os.path.dirname(__file__), "launch.py")
# A spawned child imports torch, and a CUDA child makes a context, perhaps beside fifteen others.
START_SECONDS = 300
# A child that has been busy this long is asked, again and again, whether it is compiling.
ASKING_SECONDS = 0.1
BRIEF_SECONDS = 0.01
# Tracing an endless loop never ends.
MOST_COMPILING_SECONDS = 900
# How long the last output of a dead child may take to arrive, if something else holds its pipes.
DRAIN_SECONDS = 0.5


class ChildHandle:
    def __init__(self, pipes: SelectedPipes | ThreadedPipes, settings: Message, private: list[int]) -> None:
        self.scratch, self._timeout = settings["scratch"], settings["timeout"]
        self.job: Message | None = None
        self.jobs_given = 0
        self.heard: Message = {}
        self.ready = False
        self.may_be_damaged = False
        self.status: int | None = None
        self._open_pipes = 2
        self._partial = b""
        self._stderr = StandardError()
        self.stdout = StandardOutput(f"{self.scratch}.out")
        settings = {**settings, "output": self.stdout.path}
        self._died_at = self._started_at = self._asked_at = self._deadline = 0.0
        self._starved: float | None = None
        self._process: subprocess.Popen[bytes] | None = None
        os.mkdir(self.scratch)
        (requests, self._requests), (replies_in, replies), (stderr_in, stderr) = (os.pipe(), os.pipe(), os.pipe())
        if isinstance(pipes, SelectedPipes):
            inherited = [*private, *pipes.descriptors(), *self.private_descriptors, replies_in, stderr_in]
            self.pid = self._fork(requests, replies, stderr, inherited, settings)
        else:
            command = [sys.executable, LAUNCHER, "child", json.dumps(settings)]
            self._process = subprocess.Popen(
                command, stdin=requests, stdout=replies, stderr=stderr, start_new_session=True
            )
            self.pid = self._process.pid
        for descriptor in (requests, replies, stderr):
            os.close(descriptor)
        pipes.watch(replies_in, self._hear_reply)
        pipes.watch(stderr_in, self._hear_stderr)
        self._start_clock(START_SECONDS)

    @staticmethod
    def _fork(requests: int, replies: int, stderr: int, inherited: list[int], settings: Message) -> int:
        pid = os.fork()
        if pid:
            return pid
        try:
            os.setsid()
            system.die_with_parent()
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            os.dup2(stderr, 2)
            for descriptor in (*inherited, stderr):
                os.close(descriptor)
            child.serve(requests, replies, settings)
        finally:
            os._exit(1)

    @property
    def private_descriptors(self) -> list[int]:
        """The server's descriptors for this child, which later children must not inherit."""
        return [self._requests, self.stdout.descriptor]

    def give(self, job: Message) -> None:
        self.job = job
        self.jobs_given += 1
        self.may_be_damaged |= bool(job.get("doubtful"))
        self._start_clock(job.get("timeout") or self._timeout)
        with contextlib.suppress(OSError):  # A dead child is noticed by `is_dead`.
            system.send(self._requests, job)

    def has_answered(self) -> bool:
        return self._stderr.ended and not {"ready", "unusable", "done"}.isdisjoint(self.heard)

    def take_answer(self) -> tuple[Message, Message]:
        """Return and clear what the child has sent since its last answer: its replies, and its two standard streams."""
        heard, self.heard, self.job = self.heard, {}, None
        return heard, {"stderr": self._stderr.take(), "native_stdout": self.stdout.take()}

    def allow_for_compiling(self) -> None:
        """Stop the clock for as long as the child answers that it is compiling, up to a limit."""
        now = time.monotonic()
        if now < self._asked_at + ASKING_SECONDS or not QUESTION:
            return
        if self.heard.pop("compiling", False) and now < self._started_at + MOST_COMPILING_SECONDS:
            self._deadline += now - self._asked_at
        self._asked_at = now
        with contextlib.suppress(OSError):
            os.kill(self.pid, QUESTION)

    def is_overdue(self) -> bool:
        """Whether the deadline has passed. Time spent waiting for a core does not count, so load is no hang."""
        now = time.monotonic()
        if self._starved is None:  # Most scripts are over before it is worth looking up.
            self._starved = system.seconds_starved(self.pid) if now > self._started_at + BRIEF_SECONDS else None
            return False
        return now > self._deadline and now > self._deadline + system.seconds_starved(self.pid) - self._starved

    def is_dead(self) -> bool:
        """Whether the process has ended, and its remaining output has been read or waited for long enough."""
        if self.status is None:
            self._poll()
            if self.status is None:
                return False
            self._died_at = time.monotonic()
            self.kill()
        return not self._open_pipes or time.monotonic() > self._died_at + DRAIN_SECONDS

    @property
    def is_dying(self) -> bool:
        return self._open_pipes < 2

    def kill(self) -> None:
        """End the child and whatever it started."""
        with contextlib.suppress(OSError):
            if sys.platform != "win32":
                os.killpg(self.pid, signal.SIGKILL)
        if self.status is None:
            with contextlib.suppress(OSError):
                os.kill(self.pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    def clean_up(self) -> None:
        os.close(self._requests)
        self.stdout.close()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def _poll(self) -> None:
        if self._process is not None:
            self.status = self._process.poll()
            return
        pid, status = os.waitpid(self.pid, os.WNOHANG)
        if pid:
            self.status = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)

    def _start_clock(self, seconds: float) -> None:
        self._started_at = self._asked_at = time.monotonic()
        self._deadline = self._started_at + seconds
        self._starved = None

    def _hear_reply(self, data: bytes) -> None:
        if not data:
            self._open_pipes -= 1
        *lines, rest = (self._partial + data).split(b"\n")
        self._partial = rest[-(1 << 20) :]
        for line in lines:
            with contextlib.suppress(ValueError, TypeError):  # A script can write to any descriptor.
                self.heard.update(json.loads(line))

    def _hear_stderr(self, data: bytes) -> None:
        if not data:
            self._open_pipes -= 1
        self._stderr.hear(data)
