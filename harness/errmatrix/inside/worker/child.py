"""A child's main loop: check that the device works, then run scripts until one may have damaged the process."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from typing import NoReturn

from ..names import find
from . import compiling, gpu, references, system
from .capture import END_OF_STDERR, redirect_output
from .confinement import Confinement
from .execute import REPRO_FILENAME, Execution
from .libraries import BrokenLibrary, import_libraries, prepare
from .repeating import steady_summary
from .system import Message, send

# After these the library did not reject the input: the process ran into something.
DOUBTFUL_TYPES = {"MemoryError", "OutOfMemoryError", "RecursionError", "SystemExit", "KeyboardInterrupt"}
# A control that raises one of these asked a release for a name or a kernel that it lacks: no stray write does that.
LACKING_TYPES = {"AttributeError", "ImportError", "ModuleNotFoundError", "NotImplementedError"}
MAX_LINKED_FILES = 2000


def serve(requests: int, replies: int, settings: Message) -> NoReturn:
    """Run the child's loop. Reply lines are `ready` or `unusable`, then per job any `outcome`s and one `done`."""
    status = system.WORKER_FAULT
    try:
        stderr = os.dup(2)
        redirect_output(settings["output"])
        os.chdir(settings["scratch"])
        tempfile.tempdir = os.environ["TMPDIR"] = settings["scratch"]
        system.restrict(settings["data_limit"])
        confinement = Confinement(settings, replies)
        try:
            ready = {"ready": gpu.prove_device(settings["gpu_limit"]) if settings["gpu"] else {}}
            if settings["gpu"]:
                prepare(settings)
        except (gpu.NoUsableGpu, BrokenLibrary) as error:
            ready = {"unusable": {"reason": str(error)}}
        os.write(stderr, END_OF_STDERR)
        send(replies, ready)
        for line in os.fdopen(requests, "rb"):
            job = json.loads(line)
            done = _run_plainly(job) if job.get("plain") else _run_job(job, replies, settings, confinement)
            system.flush_native_output()
            os.write(stderr, END_OF_STDERR)
            send(replies, {"done": done})
        status = 0
    finally:
        os._exit(status)


def _run_job(job: Message, replies: int, settings: Message, confinement: Confinement) -> Message:
    if job.get("path"):
        _link_files(job["cwd"], settings["scratch"])
    elif hasattr(sys.modules.get("torch"), "set_warn_always"):
        sys.modules["torch"].set_warn_always(True)
    if job.get("path") or settings["mode"] == "compile" or "compile" in job["source"]:
        compiling.answer_questions(replies)
    threads = threading.active_count()
    execution = Execution(job, settings)
    quantized = find("torch.backends.quantized") if "quantized.engine" in job["source"] else None
    engine = quantized and quantized.engine
    outcome = {**confinement.run(job, execution.run), "graph_break": compiling.take_graph_break()}
    if outcome["kind"] == "accepted" and not job.get("control") and not job.get("path"):
        send(replies, {"outcome": outcome})
        outcome.update(execution.inspect_result())
        send(replies, {"outcome": outcome})
        if job.get("on_cpu") and (not settings["gpu"] or gpu.is_healthy()):
            send(replies, {"is_on_cpu": True})
            outcome["cpu_difference"] = references.difference_from_cpu(execution.result, job["on_cpu"])
            send(replies, {"outcome": outcome})
    if outcome["kind"] == "accepted" and job.get("summarises") and (job["control"] or outcome.get("legitimate")):
        send(replies, {"outcome": outcome})
        outcome["summary"] = steady_summary(execution, job["known_summary"])
    healthy = not settings["gpu"] or gpu.is_healthy()
    clean = healthy and (job.get("doubtful") or _is_expected(job, outcome))
    if clean and not job.get("alone"):
        execution.release()
        if quantized:
            quantized.engine = engine
        _empty(settings["scratch"])
    reusable = clean and threading.active_count() == threads and not system.has_children()
    return {"outcome": outcome, "clean": clean, "reusable": reusable, "healthy": healthy}


def _run_plainly(job: Message) -> Message:
    """Run a job as `python repro.py`, with no harness. Like all that a child starts, that process dies with it."""
    with open(REPRO_FILENAME, "w", encoding="utf-8") as file:
        file.write(job["source"])
    system.lift_data_limit()
    status = subprocess.call([sys.executable, REPRO_FILENAME], stdin=subprocess.DEVNULL)
    kind = "accepted" if status == 0 else "raised" if status == 1 else "crashed"
    return {"outcome": {"kind": kind, "exit_code": status}}


def _is_expected(job: Message, outcome: Message) -> bool:
    """Whether a job ended as expected: a control or valid input passed, or the faulty call itself rejected a misuse."""
    if job.get("control"):
        is_refused = outcome.get("type") in LACKING_TYPES or (
            job.get("harmless") and outcome["kind"] == "raised" and outcome["type"] not in DOUBTFUL_TYPES
        )
        return bool(outcome["kind"] == "accepted" or is_refused)
    if job.get("harmless") and outcome.get("legitimate"):
        return True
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
    import_libraries(settings)
    system.unbuffer_native_output()
    serve(requests, replies, settings)
