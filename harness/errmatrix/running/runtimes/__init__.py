"""Runtimes, and looking them up. A runtime defines how scripts run on one device in one mode."""

import re
from collections.abc import Iterable
from itertools import product, starmap
from typing import NamedTuple

from errmatrix.common.errors import UsageError, did_you_mean
from errmatrix.common.model import DEVICES, CaseInfo, Environment, Rewritten, Row, Script
from errmatrix.running.runtimes.base import Runtime as Runtime
from errmatrix.running.runtimes.compile import Compile, CudaCompile
from errmatrix.running.runtimes.cuda import Cuda, GpuHost
from errmatrix.running.runtimes.memcheck import CudaMemcheck, Memcheck
from errmatrix.running.runtimes.meta import Meta

CPU, CUDA, GPU_HOST = Runtime(), Cuda(), GpuHost()
RUNTIMES = {
    (runtime.device, runtime.mode): runtime
    for runtime in (CPU, CUDA, Compile(), CudaCompile(), Meta(), Memcheck(), CudaMemcheck())
}
MODES = tuple(dict.fromkeys(mode for _, mode in RUNTIMES))


class Column(NamedTuple):
    """A device as the user named it, which may be `cuda:1`, and a mode."""

    device: str = CPU.device
    mode: str = CPU.mode

    @property
    def runtime(self) -> Runtime:
        return runtime_for(self.device, self.mode)


def runtime_for(device: str, mode: str = CPU.mode) -> Runtime:
    """Return the runtime of a device and a mode. An unknown pair, as from a results file, rewrites nothing."""
    kind = device.partition(":")[0]
    return RUNTIMES.get((kind, mode)) or Runtime(device=kind, mode=mode)


def runtime_of(environment: Environment) -> Runtime:
    return GPU_HOST if environment.is_gpu_host else runtime_for(environment.device, environment.mode)


def parse_devices(selectors: Iterable[str]) -> list[str]:
    devices = [part.strip().lower() for selector in selectors for part in selector.split(",")]
    for device in devices:
        numbered = re.fullmatch(r"(\w+):[0-9]{1,3}", device)
        if device not in DEVICES and not (numbered and runtime_for(numbered[1]).on_gpu):
            raise UsageError(f"--device {device!r} is not supported. Use cpu, cuda or cuda:N, or several as cpu,cuda.")
    return list(dict.fromkeys(devices)) or [CPU.device]


def parse_modes(selectors: Iterable[str]) -> list[str]:
    modes = [part.strip().lower() for selector in selectors for part in selector.split(",")]
    for mode in (each for each in modes if each not in MODES):
        raise UsageError(f"--mode {mode!r} is not a mode.{did_you_mean(mode, MODES)} Use {', '.join(MODES)}.")
    return list(dict.fromkeys(modes)) or [CPU.mode]


def columns_of(devices: Iterable[str], modes: Iterable[str]) -> list[Column]:
    """Return each combination of a device and a mode that has a runtime. `meta` on a GPU has none."""
    columns = starmap(Column, product(devices, modes))
    return [each for each in columns if (each.runtime.device, each.mode) in RUNTIMES]


def column_title(environment: Environment) -> str:
    is_blocking = environment.gpu and environment.gpu.launch_blocking
    return runtime_of(environment).title + (" (blocking)" if is_blocking else "")


def can_run(environment: Environment, case: CaseInfo, script: Script) -> bool:
    subjects = environment.subjects_of(script.source)
    return subjects <= environment.installed and runtime_of(environment).suits(case, script, subjects)


def as_run(row: Row, runtime: Runtime) -> Rewritten:
    """Return a row's scripts as they ran, rewriting them for the runtime if the row does not store them."""
    texts = row.script, row.control, row.grading
    return row.rewritten or runtime.rewrite(*texts) or Rewritten(*texts)
