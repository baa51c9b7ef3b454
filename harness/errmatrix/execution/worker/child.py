"""A child's life: prove the device, then run scripts until one gives reason for doubt."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import sys
import tempfile
import threading
from typing import NoReturn

from . import gpu, system
from .execute import Execution
from .libraries import import_libraries
from .system import Message, send

# Written to standard error after each script, so that the server knows when it has read all of it.
END_OF_STDERR = b"\0errmatrix: end of script\0"
# After these the library did not reject the input: the process ran into something.
DOUBTFUL_TYPES = {"MemoryError", "OutOfMemoryError", "RecursionError", "SystemExit", "KeyboardInterrupt"}
MAX_LINKED_FILES = 2000
# multiprocessing puts sockets 35 characters below the temporary folder, and their paths end at 104.
MAX_TEMPORARY_PATH = 68


def serve(requests: int, replies: int, settings: Message) -> NoReturn:
    """Replies, a line each: `ready` or `unusable`; then for each job an optional `outcome`, and `done`."""
    try:
        stderr, on_gpu = os.dup(2), settings["device"] == "cuda"
        os.chdir(settings["scratch"])
        if len(settings["scratch"]) <= MAX_TEMPORARY_PATH:
            tempfile.tempdir = os.environ["TMPDIR"] = settings["scratch"]
        # CUDA reserves far more address space than it uses; there the server watches resident memory.
        system.restrict(None if on_gpu else settings["memory_limit"])
        try:
            ready = {"ready": gpu.prove_device() if on_gpu else {}}
        except gpu.NoUsableGpu as error:
            ready = {"unusable": {"reason": str(error)}}
        os.write(stderr, END_OF_STDERR)
        send(replies, ready)
        for line in os.fdopen(requests, "rb"):
            done = _run_job(json.loads(line), replies, settings["scratch"], on_gpu)
            os.write(stderr, END_OF_STDERR)
            send(replies, {"done": done})
    finally:
        os._exit(0)


def _run_job(job: Message, replies: int, scratch: str, on_gpu: bool) -> Message:
    if job.get("path"):
        _link_files(job["cwd"], scratch)
    elif hasattr(sys.modules.get("torch"), "set_warn_always"):
        sys.modules["torch"].set_warn_always(True)
    threads = threading.active_count()
    execution = Execution(job)
    outcome = execution.run()
    if outcome["kind"] == "accepted" and not job.get("control") and not job.get("path"):
        send(replies, {"outcome": outcome})
        outcome.update(execution.inspect_result())
        send(replies, {"outcome": outcome})
    healthy = not on_gpu or gpu.is_healthy()
    clean = healthy and _is_expected(job, outcome)
    if clean and not job.get("alone"):
        execution.release()
        _empty(scratch)
    reusable = clean and threading.active_count() == threads and not system.has_children()
    return {"outcome": outcome, "clean": clean, "reusable": reusable, "healthy": healthy}


def _is_expected(job: Message, outcome: Message) -> bool:
    """A control passed, or a misuse was rejected by the very call that was wrong."""
    if job.get("control"):
        return bool(outcome["kind"] == "accepted")
    first, last = job.get("call") or (0, -1)
    return (
        outcome["kind"] == "raised"
        and outcome["type"] not in DOUBTFUL_TYPES
        and first <= (outcome["line"] or 0) <= last
    )


def _link_files(cwd: str, scratch: str) -> None:
    """Let a user's script read by relative path, while the files that it creates stay in the scratch folder."""
    with contextlib.suppress(OSError):
        for name in os.listdir(cwd)[:MAX_LINKED_FILES]:
            os.symlink(os.path.join(cwd, name), os.path.join(scratch, name))


def _empty(scratch: str) -> None:
    os.makedirs(scratch, exist_ok=True)
    os.chdir(scratch)
    for entry in os.scandir(scratch):
        if entry.is_dir(follow_symlinks=False):
            shutil.rmtree(entry.path, ignore_errors=True)
        else:
            with contextlib.suppress(OSError):
                os.unlink(entry.path)


def main(settings: Message) -> NoReturn:
    """The entry of a spawned child, which has to import the libraries itself."""
    system.die_with_parent()
    requests, replies = system.take_standard_streams()
    import_libraries()
    serve(requests, replies, settings)
