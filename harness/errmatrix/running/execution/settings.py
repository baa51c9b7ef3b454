"""How a worker is started: its device, its limits and its environment variables."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from errmatrix.common.subjects import BUNDLED
from errmatrix.running.environments.targets import Interpreter
from errmatrix.running.execution.permissions import NO_MORE, Permissions
from errmatrix.running.runtimes import CPU, Column, Runtime

DEFAULT_MEMORY_GB = 4.0
# Beyond this the server, which forks and hears every child, is the bottleneck.
MAX_CHILDREN = 16
# Where CUDA, torch and Triton keep the kernels that they compile. By default that is in the home folder.
CACHE_VARIABLES = ("CUDA_CACHE_PATH", "PYTORCH_KERNEL_CACHE_PATH", "TRITON_CACHE_DIR", "NUMBA_CACHE_DIR")
# One parallel operation in the server would hang its children.
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


@dataclass(frozen=True)
class WorkerSettings:
    """The settings with which a worker is started.

    `modules` are the scripts' imports beyond the bundled subjects, and `search_path` has more folders to find them in.
    A memory checker runs only the repros that eager accepts, unless `checks_every_repro`. `deadline` is on the
    monotonic clock. With `shows_native_places`, torch adds the C++ source line to each message.
    """

    device: str = CPU.device
    mode: str = CPU.mode
    isolate: bool = False
    launch_blocking: bool = False
    timeout: float | None = None
    memory_gb: float = DEFAULT_MEMORY_GB
    children: int = 1
    modules: tuple[str, ...] = ()
    search_path: tuple[Path, ...] = ()
    checks_every_repro: bool = False
    deadline: float = float("inf")
    shows_native_places: bool = False
    permissions: Permissions = NO_MORE
    uses_landlock: bool = field(default_factory=lambda: not os.environ.get("ERRMATRIX_NO_LANDLOCK"))

    @property
    def runtime(self) -> Runtime:
        return self.column.runtime

    @property
    def column(self) -> Column:
        return Column(self.device, self.mode)

    def for_server(self, interpreter: Interpreter, folder: Path) -> dict[str, Any]:
        runtime = self.runtime
        return {
            "subjects": msgspec.to_builtins(list(BUNDLED.values())),
            "modules": self.modules,
            "layers": interpreter.layers,
            "traced": [*(subject.module for subject in BUNDLED.values() if not subject.is_tool), *self.modules],
            "gpu": runtime.on_gpu,
            "synchronisation": runtime.synchronisation,
            "timeout": self.timeout or runtime.timeout,
            "children": min(self.children, MAX_CHILDREN),
            **runtime.limits(int(self.memory_gb * 2**30)),
            "preparation": runtime.preparation,
            "requirement": runtime.requirement,
            "mode": runtime.mode,
            "fork": forks(),
            "controller": os.getpid(),
            "folder": str(folder),
            "writable": list(map(str, (folder, *self.permissions.writable))),
            "allows_network": self.permissions.network,
            "uses_landlock": self.uses_landlock,
            "gpu_limit": int(self.memory_gb * 2**30),
        }

    def variables(self, interpreter: Interpreter, folder: Path) -> dict[str, str]:
        """Return the server's environment. Only a user's interpreter keeps PYTHONPATH, for a source build's sake."""
        dropped = ("PYTHONPATH", "PYTHONHOME") if interpreter.managed else ()
        variables = dict.fromkeys(CACHE_VARIABLES, str(folder))
        variables |= {name: value for name, value in self.permissions.passed_variables().items() if name not in dropped}
        variables.update(dict.fromkeys(THREAD_VARIABLES, "1"), PYTHONHASHSEED="0")
        if self.shows_native_places:
            variables.update(TORCH_SHOW_CPP_STACKTRACES="1", TORCH_DISABLE_ADDR2LINE="1")
        folders = [*self.search_path, interpreter.layer_folder, *variables.pop("PYTHONPATH", "").split(os.pathsep)]
        if any(folders):
            variables["PYTHONPATH"] = os.pathsep.join(str(Path(each).absolute()) for each in folders if each)
        return variables | self.runtime.variables(self.device, folder, launch_blocking=self.launch_blocking)


def forks() -> bool:
    """Whether the server forks. macOS's libraries can abort a forked child, so there it needs ERRMATRIX_NO_FORK=0."""
    chosen = os.environ.get("ERRMATRIX_NO_FORK")
    return chosen == "0" if chosen else sys.platform != "darwin"
