"""Proving that the server can still fork, after all that it has imported and run."""

from __future__ import annotations

import contextlib
import os
import signal
import sys

from .pool import CannotStart
from .system import Message

# Enough for torch to share the work among threads, if it has any.
PARALLEL_ELEMENTS = 1 << 17
LEAST_SECONDS = 10
_CUDA_IS_SPOILT = 3
_WAY_OUT = "Keep that out of your sitecustomize and your package's import, or set ERRMATRIX_NO_FORK=1."


def prove_fork(settings: Message) -> None:
    """Raise CannotStart if a child would hang in its first parallel operation, or could not use the GPU."""
    pid = os.fork()
    if not pid:
        status = 0
        try:
            signal.alarm(int(max(settings["timeout"], LEAST_SECONDS)))
            status = _first_steps(settings["gpu"])
        finally:
            os._exit(status)
    status = os.waitpid(pid, 0)[1]
    if os.WIFSIGNALED(status):
        raise CannotStart(f"a fork hangs or dies, as it does after an import has run threads. {_WAY_OUT}")
    if os.WEXITSTATUS(status) == _CUDA_IS_SPOILT:
        raise CannotStart(f"an import has used CUDA, which no fork can use after that. {_WAY_OUT}")


def _first_steps(on_gpu: bool) -> int:
    with contextlib.suppress(Exception):  # No torch, or one without these.
        torch = sys.modules["torch"]
        if on_gpu and torch.cuda._is_in_bad_fork():
            return _CUDA_IS_SPOILT
        torch.ones(PARALLEL_ELEMENTS).sum()
    return 0
