"""How a worker is started: its device, its limits and its environment variables."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from errmatrix.errors import EnvironmentFailure, UsageError

# Repros take milliseconds. Time spent waiting for a core is not counted.
DEFAULT_TIMEOUT = 10.0
# A first CUDA call may load a library or compile a kernel.
GPU_TIMEOUT = 60.0
DEFAULT_MEMORY_GB = 4.0
# Beyond this the server, which forks and hears every child, is the bottleneck.
MAX_CHILDREN = 16
# These change what the libraries say, and we measure what users get by default.
UNSET_VARIABLES = (
    "CUDA_LAUNCH_BLOCKING",
    "PYTHONDEVMODE",
    "PYTHONFAULTHANDLER",
    "PYTHONINSPECT",
    "PYTHONOPTIMIZE",
    "PYTHONWARNINGS",
    "PYTORCH_USE_CUDA_DSA",
    "TORCH_SHOW_CPP_STACKTRACES",
)
# One parallel operation in the server would hang its children.
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


@dataclass(frozen=True)
class WorkerSettings:
    device: str = "cpu"
    isolate: bool = False
    launch_blocking: bool = False
    timeout: float | None = None
    memory_gb: float = DEFAULT_MEMORY_GB
    children: int = 1

    @property
    def device_type(self) -> str:
        return self.device.partition(":")[0]

    def for_server(self) -> dict[str, object]:
        return {
            "device": self.device_type,
            "timeout": self.timeout or (GPU_TIMEOUT if self.device_type == "cuda" else DEFAULT_TIMEOUT),
            "memory_limit": int(self.memory_gb * 2**30),
            "children": min(self.children, MAX_CHILDREN),
            "fork": os.environ.get("ERRMATRIX_NO_FORK", "0") in ("", "0"),
            "controller": os.getpid(),
        }

    def variables(self, *, managed: bool) -> dict[str, str]:
        """A user's own interpreter keeps PYTHONPATH, which a source build may rely on; ours do not."""
        dropped = (*UNSET_VARIABLES, *(("PYTHONPATH", "PYTHONHOME") if managed else ()))
        variables = {name: value for name, value in os.environ.items() if name not in dropped}
        variables.update(dict.fromkeys(THREAD_VARIABLES, "1"), PYTHONHASHSEED="0")
        if "PYTHONPATH" in variables:
            folders = [str(Path(part).absolute()) for part in variables["PYTHONPATH"].split(os.pathsep) if part]
            variables["PYTHONPATH"] = os.pathsep.join(folders)
        if self.device_type == "cuda" and self.launch_blocking:
            variables["CUDA_LAUNCH_BLOCKING"] = "1"
        if ":" in self.device:
            variables["CUDA_VISIBLE_DEVICES"] = _nth_visible_gpu(int(self.device.partition(":")[2]))
        return variables


def _nth_visible_gpu(number: int) -> str:
    """`cuda:N` shows the worker that GPU alone, so scripts and messages are the same on every one."""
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


def parse_devices(selectors: list[str]) -> list[str]:
    devices = [part.strip().lower() for selector in selectors for part in selector.split(",")]
    for device in devices:
        if not re.fullmatch(r"cpu|cuda(:[0-9]{1,3})?", device):
            raise UsageError(f"--device {device!r} is not supported. Use cpu, cuda or cuda:N, or several as cpu,cuda.")
    return list(dict.fromkeys(devices)) or ["cpu"]
