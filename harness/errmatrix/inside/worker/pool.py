"""The pool of children. A child is reused while its scripts end as expected, and retired once one does not.

A doubtful script may damage memory unseen. It shares a child only with others like it, and the controller runs it again
alone unless it does just what it did before.
"""

from __future__ import annotations

import os
import re
import signal
import time
from collections import deque

from . import system
from .confinement import DENIED, NATIVE_REFUSAL, statement_of
from .handle import ChildHandle
from .pipes import SelectedPipes, ThreadedPipes
from .system import Message, send

POLL_SECONDS = 0.05
# A context takes 0.3 to 0.7 GB; the rest is room for kernels and for other users of the GPU.
GPU_BYTES_PER_CHILD = 3 << 29
# Starting can fail by chance on a busy GPU. After this many failures in a row the pool gives up.
MAX_FAILED_STARTS = 3
# A GPU slot that was given up is tried again after this long, and the pause doubles each time that fails.
FIRST_PAUSE_SECONDS = 2.0
# Retired children still hold memory while the system takes them down.
MAX_DYING = 4
# Moving the server to huge pages takes about as long as it saves on this many forks.
FORKS_WORTH_HUGE_PAGES = 40
WINDOWS_CRASHES = {0xC0000005: "SIGSEGV", 0xC0000094: "SIGFPE", 0xC0000374: "SIGABRT", 0xC0000409: "SIGABRT"}


class CannotStart(Exception):
    pass


class Pool:
    """A set of children: `width` run scripts at once, and `spares` more start early to replace those that retire."""

    def __init__(self, pipes: SelectedPipes | ThreadedPipes, settings: Message, replies: int) -> None:
        self.pipes, self.settings, self.replies = pipes, settings, replies
        self.on_gpu = settings["gpu"]
        self.width = 1 if self.on_gpu else settings["children"]
        # A fork is cheap enough to keep one more child waiting; an import is not. A GPU's spares follow its memory.
        self.spares = 1 if isinstance(pipes, SelectedPipes) and not self.on_gpu else 0
        self.gpu: Message | None = None
        self.children: list[ChildHandle] = []
        self.dying: list[ChildHandle] = []
        self.started = self.failed_starts = 0
        self.on_huge_pages = False
        self.shared: deque[Message] = deque()
        self.doubtful: deque[Message] = deque()
        self.alone: deque[Message] = deque()
        self._last_inspection = self._next_try = 0.0
        self._most_places, self._pause = 1, FIRST_PAUSE_SECONDS

    def prove_gpu(self) -> None:
        """Have one child run a kernel, then allow as many children as the GPU has room for.

        If the driver does not start under Landlock and does without, the audit hook alone confines the children.
        """
        try:
            gpu = self._first_gpu_child()
        except CannotStart:
            if self.settings["confinement"] != "landlock" or self.settings["is_restricted"]:
                raise
            self.settings["confinement"] = "hook"
            gpu = self._first_gpu_child()
        self._most_places = max(1, min(2 * self.settings["children"], gpu["free_bytes"] // GPU_BYTES_PER_CHILD))
        self._set_places(self._most_places)

    def _first_gpu_child(self) -> Message:
        self.failed_starts = MAX_FAILED_STARTS - 1
        self._start_child()
        while self.gpu is None:
            self._listen()
        return self.gpu

    def _set_places(self, places: int) -> None:
        self.width = max(1, min(self.settings["children"], places - 1))
        self.spares = places - self.width

    def add(self, jobs: list[Message]) -> None:
        for job in jobs:
            (self.alone if job["alone"] else self.doubtful if job.get("doubtful") else self.shared).append(job)
        if not self.on_huge_pages and self.started + len(self.alone) > FORKS_WORTH_HUGE_PAGES:
            system.use_huge_pages()
            self.on_huge_pages = True

    def step(self) -> None:
        """Give jobs to idle children, start new ones as needed, then wait for a child or for the controller."""
        self._hand_out()
        self._start_children()
        self._listen()

    def close(self) -> None:
        for child in self.children:
            child.kill()

    def _hand_out(self) -> None:
        idle = [child for child in self.children if child.ready and not child.job]
        # Used children first, so that a fresh one is left for a script that has to run alone.
        for child in sorted(idle, key=lambda each: not each.jobs_given):
            if sum(1 for each in self.children if each.job) >= self.width:
                break
            if self.alone and not child.jobs_given:
                child.give(self.alone.popleft())
            elif self.shared and not child.may_be_damaged:
                child.give(self.shared.popleft())
            elif self.doubtful:
                child.give(self.doubtful.popleft())
            elif self._fresh() < min(len(self.alone) + len(self.shared), self.width) and self._is_full():
                self._retire(child)

    def _is_full(self) -> bool:
        return len(self.children) >= self.width + self.spares

    def _start_children(self) -> None:
        places = self.width + self.spares
        is_due = places < self._most_places and time.monotonic() > self._next_try
        if is_due and any(child.ready for child in self.children):
            self._next_try = time.monotonic() + self._pause
            places, self._pause = places + 1, 2 * self._pause
            self._set_places(places)
        # A context costs seconds, so on a GPU every place is kept filled; a dying child still holds its memory.
        wanted = places if self.on_gpu else len(self.alone) + len(self.shared) + len(self.doubtful) + self.spares
        room = places if self.on_gpu else places + MAX_DYING
        while self._fresh() < wanted and not self._is_full() and len(self.children + self.dying) < room:
            self._start_child()

    def _fresh(self) -> int:
        return sum(1 for child in self.children if not child.jobs_given)

    def _start_child(self) -> None:
        self.started += 1
        settings = {**self.settings, "scratch": os.path.join(self.settings["scratch"], str(self.started))}
        private = [each for child in self.children + self.dying for each in child.private_descriptors]
        self.children.append(ChildHandle(self.pipes, settings, [self.replies, *private]))

    def _retire(self, child: ChildHandle) -> None:
        self.children.remove(child)
        self.dying.append(child)
        child.kill()

    def _listen(self) -> None:
        expecting_death = any(child.is_dying for child in self.children + self.dying)
        self.pipes.read(0.001 if expecting_death else POLL_SECONDS)
        # Replies come far more often than a child's memory and output need looking at.
        inspects = time.monotonic() > self._last_inspection + POLL_SECONDS
        if inspects:
            self._last_inspection = time.monotonic()
        for child in list(self.children):
            if not child.ready:
                self._check_start(child)
            elif child.job:
                self._check_job(child, child.job, inspects)
            elif child.is_dead():
                self._retire(child)
        for child in [each for each in self.dying if each.is_dead()]:
            self.dying.remove(child)
            child.clean_up()

    def _check_start(self, child: ChildHandle) -> None:
        if not (child.has_answered() or child.is_dead() or child.is_overdue()):
            return
        heard, streams = child.take_answer()
        if "ready" in heard:
            child.ready, self.failed_starts = True, 0
            self._pause = FIRST_PAUSE_SECONDS
            self.gpu = self.gpu or heard["ready"] or None
            return
        self._retire(child)
        self.failed_starts += 1
        if self.on_gpu and self.width + self.spares > 1:  # The GPU has less room than it seemed to.
            self.failed_starts, self._next_try = 0, time.monotonic() + self._pause
            self._set_places(self.width + self.spares - 1)
        if self.failed_starts >= MAX_FAILED_STARTS:
            died = f"a child process did not start (status {child.status}): {streams['stderr'].strip()[-400:]}"
            raise CannotStart(heard.get("unusable", {}).get("reason", died))
        time.sleep(POLL_SECONDS)

    def _check_job(self, child: ChildHandle, job: Message, inspects: bool) -> None:
        if inspects:
            child.stdout.bound()
            child.allow_for_compiling()
        if child.has_answered():
            ending: Message = {}
        elif child.is_dead():
            ending = _death(child.status or 0, job)
        elif child.is_overdue():
            ending = {"kind": "hung"}
        elif inspects and system.memory_of(child.pid)[1] > self.settings["resident_limit"]:
            ending = {"kind": "crashed", "signal": "SIGKILL"}
        else:
            return
        heard, streams = child.take_answer()
        done = heard.get("done", {})
        refusal = self._refusal(job, heard, streams["stderr"])
        if job["alone"] or refusal or not done.get("reusable"):
            self._retire(child)
        if refusal:
            outcome = {"kind": "not_run", "message": refusal, "is_refused": True}
            send(self.replies, {"id": job["id"], "pid": child.pid, "healthy": True, "outcome": outcome})
            return
        conclusive = self.settings["conclusive"] and re.search(self.settings["conclusive"], streams["stderr"])
        if not done.get("clean") and child.jobs_given > 1 and not conclusive:
            self.alone.append({**job, "alone": True})
            return
        outcome = done.get("outcome") or ending
        if not done and "outcome" in heard:  # The script itself ended well; reading its result did not.
            hung = ending["kind"] == "hung"
            returned = f"a value that {'hangs' if hung else 'crashes'} the process when read"
            unread = {"returned": returned, "hung_when_read": hung, "crashed_when_read": not hung}
            outcome = heard["outcome"] if "returned" in heard["outcome"] else {**unread, **heard["outcome"]}
        if not done and heard.get("is_on_cpu"):  # What the CPU's script wrote as it died is not the GPU's doing.
            streams = {}
        reply = {"id": job["id"], "pid": child.pid, "healthy": done.get("healthy", True)}
        send(self.replies, {**reply, "outcome": {**outcome, **streams}})

    def _refusal(self, job: Message, heard: Message, stderr: str) -> str | None:
        """Return why confinement stopped the script, or None. For a subprocess of the script, only stderr shows it."""
        is_printed = self.settings["confinement"] == "landlock" and DENIED in stderr and not job.get("plain")
        printed = NATIVE_REFUSAL.format(statement_of(job)) if is_printed else None
        return heard.get("refused") or heard.get("denied") or printed


def _death(status: int, job: Message) -> Message:
    if status == system.WORKER_FAULT:
        return {"kind": "not_run", "message": "the script left the worker unable to say how it ended"}
    if status == 0 and job.get("path"):
        return {"kind": "accepted", "exit_code": 0}
    if status >= 0 and status not in WINDOWS_CRASHES:
        return {"kind": "crashed", "exit_code": status}
    names = {-number.value: number.name for number in signal.Signals}
    return {"kind": "crashed", "signal": WINDOWS_CRASHES.get(status) or names.get(status, f"SIG{-status}")}
