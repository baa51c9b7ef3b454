"""The command line's ENVS options, which choose where and how scripts run."""

from collections.abc import Sequence
from dataclasses import dataclass

from errmatrix.common.errors import UsageError
from errmatrix.common.progress import SILENT, Progress
from errmatrix.running.environments.builder import BuildOptions
from errmatrix.running.environments.targets import select_targets
from errmatrix.running.execution.fleet import Fleet
from errmatrix.running.execution.permissions import NO_MORE, Permissions
from errmatrix.running.execution.settings import WorkerSettings
from errmatrix.running.runtimes import columns_of, parse_devices, parse_modes, runtime_for


@dataclass(frozen=True)
class EnvironmentSelection:
    """The ENVS options, one field for each. Nothing is checked or built until `fleet` is called."""

    torch: Sequence[str] = ()
    pillow: Sequence[str] = ()
    python: Sequence[str] = ()
    package: Sequence[str] = ()
    device: Sequence[str] = ()
    launch_blocking: bool = False
    torch_backend: str | None = None
    discard: bool = False
    jobs: int | None = None
    timeout: float | None = None
    isolate: bool = False
    mode: Sequence[str] = ()
    every_repro: bool = False
    permissions: Permissions = NO_MORE

    @property
    def builds(self) -> list[list[str]]:
        """The values of the options that choose the builds, the devices and the modes."""
        return [list(each) for each in (self.torch, self.pillow, self.python, self.package, self.device, self.mode)]

    def fleet(self, progress: Progress = SILENT) -> Fleet:
        devices = parse_devices(self.device)
        if self.launch_blocking and not any(runtime_for(device).on_gpu for device in devices):
            raise UsageError("--launch-blocking concerns a GPU. Add --device cuda, or leave it out.")
        modes = parse_modes(self.mode)
        columns = columns_of(devices, modes)
        for mode in (each for each in modes if each not in {column.mode for column in columns}):
            raise UsageError(f"--mode {mode} does not run on {devices[0]}. Leave out --device, or add cpu to it.")
        if self.every_repro and not any(column.runtime.checks_memory for column in columns):
            raise UsageError("--every-repro concerns the memory checker. Add --mode memcheck, or leave it out.")
        for column in columns:
            column.runtime.check_machine()
        return Fleet(
            targets=select_targets(self.torch, self.pillow, self.python, self.package),
            devices=devices,
            modes=modes,
            settings=WorkerSettings(
                isolate=self.isolate,
                launch_blocking=self.launch_blocking,
                timeout=self.timeout,
                checks_every_repro=self.every_repro,
                permissions=self.permissions.checked(),
            ),
            build=BuildOptions(self.torch_backend, self.discard),
            jobs=self.jobs,
            progress=progress,
        )
