"""Proving that a GPU works under Landlock, before any time is spent on recording."""

from contextlib import suppress
from dataclasses import replace

from errmatrix.common.errors import ErrmatrixError
from errmatrix.common.messages import describe
from errmatrix.common.model import Script
from errmatrix.running.execution.client import Job, Worker
from errmatrix.running.execution.fleet import Fleet
from errmatrix.running.runtimes import runtime_for

# One call into each part that opens files of its own: cuBLAS, cuDNN, cuFFT, cuSOLVER, NVRTC and shared memory.
VALID_CALLS = (
    "torch.ones(2, 2) @ torch.ones(2, 2)",
    "torch.nn.functional.conv2d(torch.ones(1, 1, 3, 3), torch.ones(1, 1, 2, 2))",
    "torch.fft.fft(torch.ones(4))",
    "torch.linalg.cholesky(torch.eye(2))",
    "torch.special.i1e(torch.ones(2))",
    "list(torch.utils.data.DataLoader(range(2), num_workers=1))",
)


def first_failure(worker: Worker) -> str | None:
    """The first of the valid calls that fails on the worker's device, with what it said."""
    scripts = [Script(f"import torch\n{call}\n", 2) for call in VALID_CALLS]
    placed = [texts.script if (texts := worker.runtime.rewrite(each, each.source)) else each for each in scripts]
    outcomes = zip(VALID_CALLS, worker.run([Job(each, control=True) for each in placed]), strict=True)
    return next((f"{call}: {describe(outcome)}" for call, outcome in outcomes if outcome.kind != "accepted"), None)


def problem_with_landlock(fleet: Fleet) -> str | None:
    """What fails on the GPU under Landlock, if all works without it."""

    def failure(uses_landlock: bool) -> str | None:
        settings = replace(fleet.settings, device=fleet.devices[0], children=3, uses_landlock=uses_landlock)
        with fleet.targets[0].provide(fleet.build, fleet.progress) as python, Worker(python, settings) as worker:
            return "its driver does not start." if worker.gave_up_landlock else first_failure(worker)

    if runtime_for(fleet.devices[0]).on_gpu and fleet.settings.uses_landlock:
        with suppress(ErrmatrixError):  # The recording reports a GPU that cannot be used at all.
            if (problem := failure(True)) and not failure(False):
                return problem
    return None
