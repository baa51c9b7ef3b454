"""The runtimes for eager mode on a CUDA device, and on the CPU of its machine."""

import os
from dataclasses import dataclass
from pathlib import Path

from errmatrix.common.errors import EnvironmentFailure
from errmatrix.common.model import CaseInfo, Outcome, Rewritten, Script
from errmatrix.common.subjects import BUNDLED
from errmatrix.running.runtimes import cuda_output
from errmatrix.running.runtimes.base import Runtime
from errmatrix.running.runtimes.rewrite import rewrite_repro


@dataclass(frozen=True)
class Cuda(Runtime):
    device: str = "cuda"

    on_gpu = True
    # A first CUDA call may load a library or compile a kernel.
    timeout = 60.0
    saves_as_it_goes = True
    # Each device assert costs a context.
    examples = 12
    shrink_budget = 12
    generation_seconds = 600.0
    synchronisation = "torch.cuda.synchronize()"

    def suits(self, case: CaseInfo, script: Script, subjects: frozenset[str]) -> bool:
        return super().suits(case, script, subjects) and any(
            name in BUNDLED and BUNDLED[name].has_gpu for name in subjects
        )

    def rewrite(self, script: Script, control: str, grading: Script | None = None) -> Rewritten:
        return rewrite_repro(script, control, grading, self.device, self.synchronisation)

    def variables(self, device: str, folder: Path, *, launch_blocking: bool) -> dict[str, str]:
        variables = {"CUDA_LAUNCH_BLOCKING": "1"} if launch_blocking else {}
        if ":" in device:
            variables["CUDA_VISIBLE_DEVICES"] = _nth_visible_gpu(int(device.partition(":")[2]))
        return variables

    def limits(self, memory_bytes: int) -> dict[str, object]:
        # CUDA's libraries take host memory of their own. A failed assertion is the script's own doing even in a
        # child that ran others before it, which saves running it again in a new context.
        return {**super().limits(memory_bytes), "data_limit": None, "conclusive": r"thread: \[.*Assertion "}

    def classify(self, outcome: Outcome, *, healthy: bool) -> Outcome:
        return cuda_output.classify(outcome, healthy=healthy)


@dataclass(frozen=True)
class GpuHost(Runtime):
    """The CPU of the machine on which a published CUDA column was measured. That column is compared with it."""

    @property
    def title(self) -> str:
        return "CPU of the GPU node"


def _nth_visible_gpu(number: int) -> str:
    """Return CUDA_VISIBLE_DEVICES for `cuda:N`. With one GPU visible, scripts and messages are alike on all."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return str(number)
    gpus = [gpu.strip() for gpu in visible.split(",") if gpu.strip()]
    if number >= len(gpus):
        raise EnvironmentFailure(
            f"There is no device cuda:{number}: CUDA_VISIBLE_DEVICES={visible!r} shows {len(gpus)}. "
            "Choose a lower number, or change that variable."
        )
    return gpus[number]
