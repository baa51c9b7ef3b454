"""Doing one job in many environments, so that a failure in one does not lose the others."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from errmatrix.environments.builder import BuildOptions
from errmatrix.environments.targets import Target, announce_cost
from errmatrix.errors import ErrmatrixError
from errmatrix.execution.client import Worker
from errmatrix.execution.settings import WorkerSettings
from errmatrix.processes import core_count, in_parallel
from errmatrix.progress import SILENT, Progress

Result = TypeVar("Result")

# With --discard, this bounds the disk: two environments with their downloads.
MAX_DISCARDED_AT_ONCE = 2


@dataclass
class Fleet:
    """Environments and how to run in them. What fails is collected in `failures`."""

    targets: Sequence[Target]
    devices: Sequence[str] = ("cpu",)
    settings: WorkerSettings = field(default_factory=WorkerSettings)
    build: BuildOptions = field(default_factory=BuildOptions)
    jobs: int | None = None
    progress: Progress = SILENT
    failures: list[ErrmatrixError] = field(default_factory=list)

    def each(
        self,
        work: Callable[[Worker], Result],
        *,
        skip: Callable[[Target, str], bool] = lambda target, device: False,
        needs_library: bool = True,
    ) -> list[Result]:
        """Do `work` in each environment, several at a time. Results keep the order of the targets."""
        pending = [
            (target, devices)
            for target in self.targets
            if (devices := [each for each in target.devices_among(self.devices) if not skip(target, each)])
        ]
        announce_cost([target for target, _ in pending], self.build, self.progress)
        cores = self.jobs or core_count()
        # Each server sizes its pool by the GPU's free memory, so they take turns.
        limit = 1 if set(self.devices) != {"cpu"} else MAX_DISCARDED_AT_ONCE if self.build.discard else cores
        at_once = max(1, min(cores, limit, len(pending)))

        names = _Names(len(pending))

        def visit(turn: int) -> list[Result]:
            target, devices = pending[turn]
            done = []
            with names.turn(turn), self._collecting_failures(), target.interpreter(self.build, self.progress) as python:
                for device in devices:
                    settings = replace(self.settings, device=device, children=max(1, cores // at_once))
                    with (
                        self._collecting_failures(),
                        target.worker(python, settings, needs_library=needs_library) as worker,
                    ):
                        worker.name = names.claim(worker.name, turn, in_order=isinstance(target.source, Path))
                        done.append(work(worker))
            return done

        return [result for results in in_parallel(visit, range(len(pending)), at_once) for result in results]

    @contextmanager
    def all_at_once(self) -> Iterator[list[Worker]]:
        """A running worker in every environment that can have one."""
        announce_cost(self.targets, self.build, self.progress)
        children = max(1, (self.jobs or core_count()) // len(self.targets))
        with ExitStack() as stack:
            workers = []
            for target in self.targets:
                with self._collecting_failures():
                    python = stack.enter_context(target.interpreter(self.build, self.progress))
                    for device in target.devices_among(self.devices):
                        settings = replace(self.settings, device=device, children=children)
                        workers.append(stack.enter_context(target.worker(python, settings)))
            yield workers

    @contextmanager
    def _collecting_failures(self) -> Iterator[None]:
        try:
            yield
        except ErrmatrixError as failure:
            self.failures.append(failure)


class _Names:
    """Two interpreters can have equal versions. The later one on the command line gets a number."""

    def __init__(self, turns: int) -> None:
        self._claims: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._over = [threading.Event() for _ in range(turns)]

    @contextmanager
    def turn(self, number: int) -> Iterator[None]:
        try:
            yield
        finally:
            self._over[number].set()

    def claim(self, name: str, turn: int, *, in_order: bool) -> str:
        for earlier in self._over[:turn] if in_order else []:
            earlier.wait()
        with self._lock:
            self._claims[name] += 1
            self._over[turn].set()
            return name if self._claims[name] == 1 else f"{name}-{self._claims[name]}"
