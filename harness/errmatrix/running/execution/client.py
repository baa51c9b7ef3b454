"""The controller's end of a worker: scripts go in, outcomes come out."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from dataclasses import replace as replace_settings
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import msgspec
from msgspec.structs import replace

from errmatrix.common.errors import EnvironmentFailure
from errmatrix.common.model import Environment, Gpu, Outcome, Phase, Script
from errmatrix.common.progress import Pace
from errmatrix.common.scripts import call_lines
from errmatrix.common.subjects import BUNDLED, BUNDLED_MODULES
from errmatrix.inside import landlock
from errmatrix.running.environments.builds import build_of, system_libraries
from errmatrix.running.environments.targets import Interpreter
from errmatrix.running.execution.connection import Connection, ServerDied
from errmatrix.running.execution.masking import Mask
from errmatrix.running.execution.settings import WorkerSettings
from errmatrix.running.runtimes import CPU, CUDA
from errmatrix.running.runtimes.cuda_output import without_race

Result = TypeVar("Result")

# A plain interpreter has to import the libraries first.
PLAIN_SECONDS = 60
MAX_STREAM = 4000
# Tasks under way at once. With many, their controls run together and so share warm children.
WINDOW = 2048
# Still enough to keep sixteen children busy.
ORDERLY_WINDOW = 64
WORKER_DIED = Outcome("not_run", message="The worker died while this script ran. Try it with plain python.")


@dataclass(frozen=True)
class Job:
    """One script for a worker to run: `script` as it is, or a user's file at `path`.

    With `path`, a non-empty `script` replaces the file's text. `plain` runs it without the harness.
    """

    script: Script
    control: bool = False
    alone: bool = False
    path: Path | None = None
    attempt: int = 0  # Tells the runs of one script apart, when it is to run several times.
    plain: bool = False
    is_harmless: bool = False  # Its child can be reused after a legitimate acceptance or a refused control.
    timeout: float | None = None
    on_cpu: str | None = None  # For valid input on a GPU: the same script for the CPU, whose result is compared.
    prints_data: bool = False  # An internal script whose stdout is parsed and never stored, so is not masked.
    is_doubtful: bool = False  # It shares a child with its like alone, and whatever it does, the child is reused.
    summarises: bool = False  # If it is a control or is accepted legitimately, its outcome has a `summary`.
    known_summary: str | None = None  # A result that is known to repeat, and so needs no second run.


# Yields a job, is sent its outcome, and decides from that what to run next.
Task = Generator[Job, Outcome, Result]


class Worker:
    """One server process in one environment. Use it as a context manager."""

    def __init__(self, python: Path | Interpreter, settings: WorkerSettings, *, label: str = "") -> None:
        self.interpreter = Interpreter(python) if isinstance(python, Path) else python
        self.settings, self.runtime = settings, settings.runtime
        self.label = label or str(self.interpreter.python)
        self.timeout: float | None = None  # Overrides the settings' timeout for later jobs.
        self.refusals: dict[str, None] = {}  # The messages of the actions that confinement has blocked, in order.
        self.pace: Pace | None = None  # Told of the tasks of each `complete`.
        self._ids = count()
        self._in_flight: dict[int, Job] = {}

    def __enter__(self) -> Self:
        self._start()
        self.environment = self._describe(self.connection.hello)
        if self.runtime.bad_read and not self.run([Job(Script(self.runtime.bad_read))])[0].memory_error:
            self.connection.close()
            raise EnvironmentFailure(
                f"The memory checker missed a deliberate bad read in {self.label}, so it is watching nothing. If that "
                "is a pyenv shim or another wrapper, give the interpreter itself: its `sys.executable`."
            )
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    @property
    def gave_up_landlock(self) -> bool:
        return self.settings.uses_landlock and landlock.version() > 0 and self.environment.confinement != "landlock"

    def identify(self) -> Environment:
        """The environment with a digest of each subject and system library, which tells two builds apart."""
        names = {**BUNDLED_MODULES, **self.environment.modules}
        hello = self.connection.hello
        homes: dict[str, list[Path]] = {}
        for module, home in sorted(hello["homes"].items()):
            homes.setdefault(names[module], []).append(Path(home))
        system = system_libraries(hello["libraries"], [*hello["prefixes"].values(), *hello["homes"].values()])
        return replace(self.environment, builds={name: build_of(paths) for name, paths in homes.items()} | system)

    def in_eager(self) -> "Worker":
        """Return an unstarted worker for the same interpreter and device, in eager mode."""
        return Worker(self.interpreter, replace_settings(self.settings, mode=CPU.mode), label=self.label)

    def run(self, jobs: Sequence[Job]) -> list[Outcome]:
        """The outcome of each job, in order."""

        def task(job: Job) -> Task[Outcome]:
            return (yield job)

        return self.complete(map(task, jobs))

    def complete(self, tasks: Iterable[Task[Result]]) -> list[Result]:
        """The result of each task, in order."""
        if self.pace:
            tasks = list(tasks)
            done = self.pace.following(self.as_completed(tasks), len(tasks))
        else:
            done = self.as_completed(tasks)
        return [result for _, result in sorted(done, key=lambda each: each[0])]

    def as_completed(self, tasks: Iterable[Task[Result]], window: int = WINDOW) -> Iterator[tuple[int, Result]]:
        """Run the tasks, and yield each one's index and result as it finishes. Equal jobs run once.

        No task waits for another. At most `window` are under way, so a small window roughly keeps their order.
        """
        self._in_flight.clear()
        schedule = _Schedule(tasks, window)
        while True:
            jobs = schedule.take_jobs()
            yield from schedule.take_results()
            if not schedule.waiting:
                return
            for job, outcome in self._exchange(jobs):
                schedule.answer(job, outcome)

    def _exchange(self, jobs: list[Job]) -> Iterator[tuple[Job, Outcome]]:
        """Send the jobs, and yield at least one (job, outcome) pair, which may be for a job sent earlier."""
        try:
            self._send(jobs)
            yield self._receive()
            while self._in_flight and self.connection.has_reply:
                yield self._receive()
        except ServerDied:
            suspects = list(self._in_flight.values())
            self._restart()
            # Several scripts were in flight. One at a time, the one that kills the server shows itself.
            for job in suspects:
                try:
                    self._send([job])
                    yield self._receive()
                except ServerDied:
                    self._restart()
                    yield job, WORKER_DIED

    def _start(self) -> None:
        self.connection = Connection(self.interpreter, self.settings, self.label)
        self._mask = Mask(self.connection.hello, self.connection.folder, self.settings.permissions.added_variables())

    def _restart(self) -> None:
        self._in_flight.clear()
        self.connection.close()
        self._start()

    def _describe(self, hello: dict[str, Any]) -> Environment:
        found = Environment(
            name="",
            python=hello["python"],
            device=self.runtime.device,
            packages={**dict.fromkeys(BUNDLED), **hello["packages"]},
            platform=hello["platform"],
            gpu=msgspec.convert(hello["gpu"], Gpu | None),
            mode=self.runtime.mode,
            layers=self.interpreter.layers,
            modules=hello["modules"],
            lacks={name: tuple(features) for name, features in hello["lacks"].items()},
            confinement=hello["confinement"],
        )
        return replace(found, name=found.default_name(self.settings.device))

    def _send(self, jobs: list[Job]) -> None:
        numbered = {next(self._ids): job for job in jobs}
        self._in_flight.update(numbered)
        if numbered:
            self.connection.send([self._request(number, job) for number, job in numbered.items()])

    def _receive(self) -> tuple[Job, Outcome]:
        reply = self.connection.receive()
        while reply["id"] not in self._in_flight:  # Skip replies to tasks that their caller abandoned.
            reply = self.connection.receive()
        job = self._in_flight.pop(reply["id"])
        return job, self._read_outcome(reply, job)

    def _request(self, number: int, job: Job) -> dict[str, Any]:
        alone = job.alone or self.settings.isolate or self.runtime.isolates
        request: dict[str, Any] = {"id": number, "alone": alone, "control": job.control, "source": job.script.source}
        if job.path:
            return {**request, "alone": True, "path": str(job.path.absolute()), "cwd": str(Path.cwd())}
        if job.plain:
            return {**request, "alone": True, "plain": True, "timeout": PLAIN_SECONDS}
        request |= {"timeout": job.timeout or self.timeout, "harmless": job.is_harmless, "on_cpu": job.on_cpu}
        request |= {"doubtful": job.is_doubtful, "summarises": job.summarises, "known_summary": job.known_summary}
        return {**request, "call": call_lines(job.script), "legitimate_if": job.script.legitimate_if}

    def _read_outcome(self, reply: dict[str, Any], job: Job) -> Outcome:
        spared = {"kind", "type", "bases", "signal", "summary", *(["stdout"] if job.prints_data else [])}
        mask = partial(self._mask.apply, as_typed="is_refused" in reply["outcome"])
        fields = {key: value if key in spared else mask(value) for key, value in reply["outcome"].items()}
        outcome = msgspec.convert(fields, Outcome)
        if outcome.is_refused and outcome.message:
            self.refusals[outcome.message] = None
            return outcome
        if outcome.line and (call := call_lines(job.script)):
            outcome = replace(outcome, phase=self._phase(outcome.line, call, job.script.source))
        # A user's script chooses its own device.
        outcome = (CUDA if job.path else self.runtime).classify(outcome, healthy=reply["healthy"])
        if self.runtime.on_gpu and not self.settings.launch_blocking:
            outcome = without_race(outcome)
        if reports := self.runtime.memory_reports(self.connection.folder, reply["pid"]):
            masked = self._mask.apply(list(reports))
            outcome = replace(outcome, memory_error=masked[0], later_memory_errors=tuple(masked[1:]))
        return replace(outcome, stderr=_shortened(outcome.stderr), native_stdout=_shortened(outcome.native_stdout))

    def _phase(self, line: int, call: tuple[int, int], source: str) -> Phase:
        if line < call[0]:
            return "setup"
        if line <= call[1]:
            return "call"
        is_next = line == call[1] + 1
        return "sync" if is_next and source.split("\n")[line - 1] == self.runtime.synchronisation else "later"


class _Schedule(Generic[Result]):
    """The tasks that are under way, by the job that each waits for."""

    def __init__(self, tasks: Iterable[Task[Result]], window: int) -> None:
        self.waiting: dict[Job, list[tuple[int, Task[Result]]]] = {}
        self._tasks, self._room = enumerate(tasks), window
        self._outcomes: dict[Job, Outcome] = {}
        self._unsent: list[Job] = []
        self._results: list[tuple[int, Result]] = []

    def take_jobs(self) -> list[Job]:
        while starting := list(islice(self._tasks, self._room)):
            self._room -= len(starting)
            for place, task in starting:
                self._advance(place, task, None)
        jobs, self._unsent = self._unsent, []
        return jobs

    def take_results(self) -> list[tuple[int, Result]]:
        results, self._results = self._results, []
        return results

    def answer(self, job: Job, outcome: Outcome) -> None:
        self._outcomes[job] = outcome
        for place, task in self.waiting.pop(job):
            self._advance(place, task, outcome)

    def _advance(self, place: int, task: Task[Result], outcome: Outcome | None) -> None:
        try:
            job = next(task) if outcome is None else task.send(outcome)
            while job in self._outcomes:
                job = task.send(self._outcomes[job])
        except StopIteration as finished:
            self._results.append((place, finished.value))
            self._room += 1
            return
        if job not in self.waiting:
            self._unsent.append(job)
        self.waiting.setdefault(job, []).append((place, task))


def _shortened(text: str | None) -> str | None:
    if text and len(text) > MAX_STREAM:
        return f"{text[: MAX_STREAM // 2]}\n[cut]\n{text[-MAX_STREAM // 2 :]}"
    return text or None
