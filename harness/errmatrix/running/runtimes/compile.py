"""The compile runtimes, which run the wrong call under `torch.compile` with the default backend."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from errmatrix.common.model import CaseInfo, Outcome, Rewritten, Script
from errmatrix.running.runtimes.base import REFERENCES, Runtime
from errmatrix.running.runtimes.cuda import Cuda
from errmatrix.running.runtimes.rewrite import rewrite_each
from errmatrix.running.runtimes.wrapping import split_at_call, wrap

_WARM_UP = """
import torch
torch.compile(lambda x, index: x[index] + 1)(torch.ones(3), torch.tensor([1]))
torch._dynamo.reset()
"""


@dataclass(frozen=True)
class Compile(Runtime):
    mode: str = "compile"

    saves_as_it_goes = True
    # Dynamo remembers a function by its file and line, and would compile the second `repro.py` for dynamic shapes.
    isolates = True
    needs_torch = True
    cost = "Compiling takes about half a minute to start, and then two CPU-seconds for each repro."
    seconds_each = 2.0
    preparation = _WARM_UP
    requirement = "It takes torch 2.1 or later, setuptools, and a C++ compiler on PATH or in CXX."

    def suits(self, case: CaseInfo, script: Script, subjects: frozenset[str]) -> bool:
        return super().suits(case, script, subjects) and is_about_tensors(case, subjects)

    def rewrite(self, script: Script, control: str, grading: Script | None = None) -> Rewritten:
        wrapped = rewrite_each(script, control, grading, wrap)
        return super().rewrite(wrapped.script, wrapped.control, wrapped.grading) or wrapped

    def rewrite_users_script(self, source: str) -> str | None:
        """Put the last statement in a compiled function, unless the script already uses `torch.compile`."""
        return None if "torch.compile" in source else wrap(Script(source), later=0).source

    def variables(self, device: str, folder: Path, *, launch_blocking: bool) -> dict[str, str]:
        """Set Inductor's cache and one compile thread, and on the CPU hide GPUs: pools and CUDA break in a fork."""
        return {
            **({} if self.on_gpu else {"CUDA_VISIBLE_DEVICES": ""}),
            **super().variables(device, folder, launch_blocking=launch_blocking),
            "TORCHINDUCTOR_CACHE_DIR": str(folder / "torchinductor_errmatrix"),
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
        }

    def doubts(self, script: Script, control: str, ran: Script) -> list[Script]:
        """Return scripts that test if eager rejects the call, and if the result matches that of unaliased inputs."""
        placed = super().rewrite(script, control)
        eager = placed.script if placed else script
        return [eager, replace(ran, legitimate_if=f"{REFERENCES}.agrees(result, *{split_at_call(eager)!r})")]

    def settle(self, outcome: Outcome, answers: Sequence[Outcome]) -> Outcome:
        eager, compared = answers
        return replace(outcome, legitimate=eager.kind == "raised" and compared.legitimate)


@dataclass(frozen=True)
class CudaCompile(Compile, Cuda):
    device: str = "cuda"

    # Each child imports this itself: in torch 2.9 it queries the GPU, which would break the server's forks.
    preparation = "import torch._inductor.compile_fx"


def is_about_tensors(case: CaseInfo, subjects: frozenset[str]) -> bool:
    """Whether a case uses torch and can run on CUDA. CPU-only cases are about host memory, files or images."""
    return "torch" in subjects and Cuda.device in case.devices
