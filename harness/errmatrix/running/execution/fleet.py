"""Doing one job in many environments, so that a failure in one does not lose the others."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeVar

from msgspec import structs

from errmatrix.common.errors import EnvironmentFailure, ErrmatrixError
from errmatrix.common.processes import core_count, in_parallel
from errmatrix.common.progress import Progress
from errmatrix.common.subjects import BUNDLED, LIBRARIES
from errmatrix.running.environments.builder import BuildOptions
from errmatrix.running.environments.targets import Interpreter, Target, announce_cost
from errmatrix.running.execution.client import Worker
from errmatrix.running.execution.settings import WorkerSettings
from errmatrix.running.runtimes import CPU, Column, columns_of, runtime_for

Result = TypeVar("Result")

# With --discard, this bounds the disk: two environments with their downloads.
MAX_DISCARDED_AT_ONCE = 2


@contextmanager
def start_worker(
    target: Target, python: Interpreter, settings: WorkerSettings, needs_subject: bool = True
) -> Iterator[Worker]:
    with Worker(python, settings, label=str(target)) as worker:
        environment = worker.environment
        if needs_subject and not (environment.others or environment.installed & set(LIBRARIES)):
            tops = (each for each in settings.modules if "." not in each)
            wanted = " nor ".join([*(BUNDLED[name].title for name in LIBRARIES), *tops])
            raise EnvironmentFailure(
                f"{python.python} has neither {wanted}. Install what you measure there, name another interpreter "
                "with --python, or have one built with --torch, --pillow or --package."
            )
        yield worker


@dataclass
class Fleet:
    """A set of environments and the settings to run in them. Errors are collected in `failures`."""

    targets: Sequence[Target]
    devices: Sequence[str]
    modes: Sequence[str]
    settings: WorkerSettings
    build: BuildOptions
    jobs: int | None
    progress: Progress
    failures: list[ErrmatrixError] = field(default_factory=list)

    @property
    def columns(self) -> list[Column]:
        return columns_of(self.devices, self.modes)

    def in_eager(self) -> "Fleet":
        """Return a copy that runs in eager mode only, and shares this fleet's `failures` list."""
        return replace(self, modes=[CPU.mode])

    def each(
        self,
        work: Callable[[Worker, Target], Result],
        *,
        modules: Sequence[str] = (),
        skip: Callable[[Target, Column], bool] = lambda target, column: False,
        needs_subject: bool = True,
    ) -> list[Result]:
        """Do `work` in each environment, several at a time. Results keep the order of the targets.

        `modules` are what the scripts import beyond the bundled subjects.
        """
        pending = [
            (target, columns)
            for target in self.targets
            if (columns := [each for each in self.columns_for(target) if not skip(target, each)])
        ]
        self._announce([target for target, _ in pending])
        cores = self.jobs or core_count()
        at_once = max(1, min(cores, len(pending), self._most_at_once() or cores))
        settings = replace(self.settings, children=max(1, cores // at_once), modules=tuple(modules))
        names = _Names(len(pending))

        def visit(turn: int) -> list[Result]:
            target, columns = pending[turn]
            done = []
            with names.turn(turn), self._collecting_failures(), target.provide(self.build, self.progress) as python:
                for device, mode in columns:
                    own = replace(settings, device=device, mode=mode)
                    with self._collecting_failures(), start_worker(target, python, own, needs_subject) as worker:
                        name = names.claim(worker.environment.name, turn, in_order=not target.is_release)
                        worker.environment = structs.replace(worker.environment, name=name)
                        done.append(work(worker, target))
            return done

        return [result for results in in_parallel(visit, range(len(pending)), at_once) for result in results]

    @contextmanager
    def all_at_once(
        self, modules: Sequence[str] = (), *, needs_subject: bool = True, in_turn: bool = False
    ) -> Iterator[list[Worker]]:
        """Yield a running worker for each environment that starts. With `in_turn`, each may use all cores."""
        self._announce(self.targets)
        cores = self.jobs or core_count()
        children = cores if in_turn else max(1, cores // len(self.targets))
        settings = replace(self.settings, children=children, modules=tuple(modules))
        with ExitStack() as stack:
            workers = []
            for target in self.targets:
                with self._collecting_failures():
                    python = stack.enter_context(target.provide(self.build, self.progress))
                    for device, mode in self.columns_for(target):
                        own = replace(settings, device=device, mode=mode)
                        workers.append(stack.enter_context(start_worker(target, python, own, needs_subject)))
            yield workers

    def columns_for(self, target: Target) -> list[Column]:
        """Return a target's columns. One without torch skips GPU and torch-only columns, unless none would remain."""
        plain = [each for each in self.columns if not (each.runtime.on_gpu or each.runtime.needs_torch)]
        return plain if plain and not target.may_have_gpu else self.columns

    def _announce(self, targets: Sequence[Target]) -> None:
        announce_cost(targets, self.build, self.progress)
        for cost in dict.fromkeys(column.runtime.cost for target in targets for column in self.columns_for(target)):
            if cost:
                self.progress.say(cost)

    def _most_at_once(self) -> int | None:
        if any(runtime_for(device).on_gpu for device in self.devices):
            return 1  # Each server sizes its pool by the GPU's free memory, so they take turns.
        return MAX_DISCARDED_AT_ONCE if self.build.discard else None

    @contextmanager
    def _collecting_failures(self) -> Iterator[None]:
        try:
            yield
        except ErrmatrixError as failure:
            self.failures.append(failure)


class _Names:
    """Makes environment names unique. Of two with equal names, the later on the command line gets a number."""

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
