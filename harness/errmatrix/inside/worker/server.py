"""The server: import once, say hello, then answer jobs as they come, until the controller goes away."""

from __future__ import annotations

import contextlib
import gc
import json
import os
import shutil
import signal
import sys
import tempfile
import time
from typing import Any, NoReturn

from .. import landlock
from . import system
from .forking import prove_fork
from .libraries import BrokenLibrary, import_libraries
from .pipes import SelectedPipes, ThreadedPipes
from .pool import CannotStart, Pool
from .system import Message, send


class Inbox:
    """Passes batches of jobs from the controller's pipe to the pool. When that pipe closes, the server exits."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self._partial = pool, bytearray()

    def hear(self, data: bytes) -> None:
        if not data:
            raise SystemExit
        self._partial += data
        if b"\n" in data:
            *lines, self._partial = self._partial.split(b"\n")
            for line in lines:
                self._pool.add(json.loads(line))


def _stop(*_: Any) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A second one must not cut the cleaning up short.
    raise SystemExit


def main(settings: Message) -> NoReturn:
    requests, replies = system.take_standard_streams()
    signal.signal(signal.SIGTERM, _stop)
    system.adopt_orphans()
    system.restrict(None)
    for name in settings["own_variables"]:
        del os.environ[name]
    scratch = system.make_scratch()
    # A library that chooses a folder for its cache on import has to get one that scripts may write to.
    tempfile.tempdir = os.environ["TMPDIR"] = settings["folder"]
    pipes = SelectedPipes() if settings["fork"] and hasattr(os, "fork") else ThreadedPipes()
    has_landlock = settings["is_restricted"] or (settings["uses_landlock"] and landlock.version())
    settings["confinement"] = "landlock" if has_landlock else "hook"
    pool = Pool(pipes, {**settings, "scratch": scratch}, replies)
    try:
        os.chdir(scratch)
        hello = _import_while_watching(settings)
        system.flush_native_output()
        system.unbuffer_native_output()
        if isinstance(pipes, SelectedPipes):
            prove_fork(settings)
        pipes.watch(requests, Inbox(pool).hear)
        if pool.on_gpu:
            pool.prove_gpu()
        hello.update(
            libraries=system.loaded_libraries(), scratch=scratch, gpu=pool.gpu, confinement=pool.settings["confinement"]
        )
        send(replies, {"hello": hello})
        while True:
            pool.step()
    except (BrokenLibrary, CannotStart, OSError) as error:
        with contextlib.suppress(OSError):
            send(replies, {"failure": str(error)})
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        pool.close()
        system.kill_descendants()
        os.chdir(os.path.dirname(scratch))
        for folder in (scratch, settings["folder"]):
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)


def _import_while_watching(settings: Message) -> Message:
    """Import the libraries, with a timer that exits if the controller dies meanwhile: nothing reads its pipe yet."""

    def check(*_: Any) -> None:
        try:
            os.kill(settings["controller"], 0)
        except ProcessLookupError:
            _stop()

    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, check)
        signal.setitimer(signal.ITIMER_REAL, 1, 1)
    # Collections during the import cost a tenth of it, and later ones would copy every page into each child.
    gc.disable()
    hello = import_libraries(settings)
    gc.freeze()
    gc.enable()
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_REAL, 0)
        time.sleep(0.01)  # valgrind holds a signal back until a call blocks, and the last one would then be fatal.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
    return hello
