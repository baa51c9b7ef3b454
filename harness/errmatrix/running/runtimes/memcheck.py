"""Eager, under a memory checker: valgrind on the CPU, and compute-sanitizer on CUDA."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from errmatrix.common.errors import EnvironmentFailure
from errmatrix.running.runtimes import checker_output
from errmatrix.running.runtimes.base import Runtime
from errmatrix.running.runtimes.cuda import Cuda

_VALGRIND = (
    "--tool=memcheck",
    # A user's .valgrindrc could change the log's form, or suppress what is looked for.
    "--command-line-only=yes",
    "--quiet",
    # CPython and vectorised kernels use uninitialised bytes harmlessly, and tracking them doubles the time.
    "--undef-value-errors=no",
    "--leak-check=no",
    "--error-limit=no",
    "--read-inline-info=no",
    "--num-callers=24",
    # An access that jumps a narrow red zone lands in the next block, and is not seen.
    "--redzone-size=256",
    "--vgdb=no",
)
# An out-of-bounds read of an unusual size, since valgrind does not repeat a report that an import has already caused.
_BAD_READ = """import ctypes

malloc = ctypes.CDLL(None).malloc
malloc.restype = ctypes.c_void_p
ctypes.c_ushort.from_address(malloc(16) + 16).value
"""
# A tensor that claims one element more than its allocation has.
_BAD_READ_ON_GPU = """import types, torch

x = torch.zeros(4, device="cuda")
longer = types.SimpleNamespace(__cuda_array_interface__={**x.__cuda_array_interface__, "shape": (5,)})
torch.as_tensor(longer, device="cuda").sum().item()
"""
# The most log to read for one script. Each GPU thread with a bad access writes its own report.
MAX_LOG_BYTES = 1 << 22


@dataclass(frozen=True)
class Memcheck(Runtime):
    mode: str = "memcheck"

    # Python runs some forty times slower there.
    timeout = 400.0
    import_seconds = 3600.0
    saves_as_it_goes = True
    # The checker reports an error once in each process.
    isolates = True
    checks_memory = True
    hides_landlock = True
    cost = "Importing torch under the memory checker takes about five minutes, and each repro then about a second."
    seconds_each = 1.0
    bad_read: ClassVar[str | None] = _BAD_READ
    checker: ClassVar[str] = "valgrind"
    installing: ClassVar[str] = "Install it with `apt-get install valgrind`, or from conda-forge."

    def check_machine(self) -> None:
        if not shutil.which(self.checker):
            raise EnvironmentFailure(f"--mode memcheck needs {self.checker}, which is not on PATH. {self.installing}")

    def launcher(self, python: Path, folder: Path) -> list[str]:
        return [self.checker, *_VALGRIND, f"--log-file={folder}/%p.log", str(python)]

    def variables(self, device: str, folder: Path, *, launch_blocking: bool) -> dict[str, str]:
        """Turn off Python's and CUDA's caching allocators, inside whose blocks the checker sees no bounds."""
        own = {"PYTHONMALLOC": "malloc", "PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
        return {**super().variables(device, folder, launch_blocking=launch_blocking), **own}

    def limits(self, memory_bytes: int) -> dict[str, object]:
        """Raise the limits and drop `data_limit`, since the checker's own memory would count against them."""
        return {**super().limits(2 * memory_bytes), "data_limit": None}

    def memory_reports(self, folder: Path, pid: int) -> tuple[str, ...]:
        log = folder / f"{pid}.log"
        return checker_output.valgrind_reports(log.read_text(errors="replace")) if log.exists() else ()


@dataclass(frozen=True)
class CudaMemcheck(Memcheck, Cuda):
    device: str = "cuda"

    cost = "Under compute-sanitizer, the repros run one at a time, each in a new context."
    seconds_each = 10.0
    bad_read = _BAD_READ_ON_GPU
    checker = "compute-sanitizer"
    installing = "It comes with the CUDA toolkit, in its bin folder."

    def launcher(self, python: Path, folder: Path) -> list[str]:
        # One instance serves every repro, and would fall silent after its first 100 errors.
        flags = ["--tool=memcheck", "--target-processes=all", "--padding=256", "--print-limit=0"]
        return [self.checker, *flags, f"--log-file={folder}/sanitizer.log", str(python)]

    def limits(self, memory_bytes: int) -> dict[str, object]:
        """Allow one child at a time, since all processes write to one log."""
        return {**super().limits(memory_bytes), "children": 1}

    def memory_reports(self, folder: Path, pid: int) -> tuple[str, ...]:
        log, mark = folder / "sanitizer.log", folder / "bytes-read"
        if not log.exists():
            return ()
        with log.open("rb") as file:
            file.seek(int(mark.read_text()) if mark.exists() else 0)
            written = file.read(MAX_LOG_BYTES)
            mark.write_text(str(file.seek(0, os.SEEK_END)))
        return checker_output.sanitizer_reports(written.decode(errors="replace"))
