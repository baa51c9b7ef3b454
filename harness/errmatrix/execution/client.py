"""The controller's end of a worker: scripts go in, outcomes come out."""

import ast
import json
import re
import subprocess
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from errmatrix.errors import EnvironmentFailure
from errmatrix.execution import cuda
from errmatrix.execution.settings import WorkerSettings
from errmatrix.model import Environment, Gpu, Outcome, Phase, Script
from errmatrix.processes import stop_if_interrupted, supervised
from errmatrix.scripts import SYNCHRONIZE, for_device

LAUNCHER = Path(__file__).with_name("worker") / "launch.py"
# Importing torch from a cold network disk, without bytecode, can take minutes.
IMPORT_SECONDS = 900
FRESH_SECONDS = 60
STOP_SECONDS = 10
MAX_STDERR = 4000
# Where glibc and Linux allow, the server's heap grows in huge pages: the import and each fork are cheaper.
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


@dataclass(frozen=True)
class Job:
    """A repro's script or control, or a user's script at `path`."""

    script: Script
    control: bool = False
    alone: bool = False
    path: Path | None = None
    attempt: int = 0  # Tells the runs of one script apart, when it is to run several times.


class _ServerDied(Exception):
    pass


class Worker:
    """One server process in one environment. Use it as a context manager."""

    def __init__(self, python: Path, settings: WorkerSettings, *, managed: bool = False, label: str = "") -> None:
        self.python, self.settings, self.label = python, settings, label or str(python)
        self._variables = settings.variables(managed=managed)
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        self._start()
        self.name = self.environment.name
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def run(self, jobs: Sequence[Job], advance: Callable[[int], None] = lambda _: None) -> list[Outcome]:
        """The outcome of each job, in order. Equal jobs run once."""
        distinct = list(dict.fromkeys(jobs))
        outcomes: dict[Job, Outcome] = {}
        try:
            self._exchange(distinct, outcomes, advance)
        except _ServerDied:
            self._start()
            # Several scripts were in flight. One at a time, the one that kills the server shows itself.
            for job in [job for job in distinct if job not in outcomes]:
                try:
                    self._exchange([job], outcomes, advance)
                except _ServerDied:
                    outcomes[job] = Outcome("not_run", message="The worker died while this script ran.")
                    advance(1)
                    self._start()
        advance(len(jobs) - len(distinct))
        return [outcomes[job] for job in jobs]

    def is_unchecked_in_fresh_interpreter(self, script: Path) -> bool:
        """Whether plain `python SCRIPT` ends well, dies of a signal or hangs, instead of raising."""
        try:
            done = subprocess.run(
                [self.python, script.name],
                cwd=script.parent,
                env=self._variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=FRESH_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return True
        stop_if_interrupted()
        return done.returncode != 1 or cuda.is_memory_fault(done.stderr.decode(errors="replace"))

    def _start(self) -> None:
        self._resources.close()
        try:
            self._launch()
            alarm = threading.Timer(IMPORT_SECONDS, self._process.kill)
            alarm.start()
            try:
                hello = self._receive()["hello"]
            finally:
                alarm.cancel()
        except _ServerDied:
            self._log.seek(0)
            last_words = self._log.read()[-600:].decode(errors="replace").strip() or "no output"
            self._resources.close()
            raise EnvironmentFailure(
                f"{self.label} ended while importing the libraries (status {self._process.returncode}): "
                f"{last_words}\nCheck that `import torch, torchvision, PIL.Image` works there."
            ) from None
        except BaseException:
            self._resources.close()
            raise
        self.environment = self._describe(hello)
        self._placeholders = _placeholders(hello)

    def _launch(self) -> None:
        command = [str(self.python), str(LAUNCHER), "server", json.dumps(self.settings.for_server())]
        try:
            self._log = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            # In a session of its own, the server outlives a Ctrl-C or a kill just long enough to clean up.
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env={**HUGE_PAGES, **self._variables},
                start_new_session=True,
            )
        except OSError as error:
            raise EnvironmentFailure(f"Cannot start {self.label}: {error}. Check the path and the disk.") from error
        self._resources.callback(_stop, self._process)
        self._resources.enter_context(supervised(self._process))

    def _describe(self, hello: dict[str, Any]) -> Environment:
        gpu = msgspec.convert(hello["gpu"], Gpu | None)
        found = Environment("", hello["python"], self.settings.device_type, hello["packages"], hello["platform"], gpu)
        device = self.settings.device.replace(":", "") + ("-blocking" if gpu and gpu.launch_blocking else "")
        python = ".".join(found.python.split(".")[:2])
        name = f"{found.library}-{found.version}-py{python}-{found.platform}-{device}"
        return replace(found, name=re.sub(r"[^\w.+-]", "_", name))

    def _receive(self) -> dict[str, Any]:
        assert self._process.stdout is not None
        for line in self._process.stdout:
            # A sitecustomize module can print before the server takes the pipe over.
            start = line.find(b'{"')
            with suppress(ValueError):
                message: dict[str, Any] = json.loads(line[start:])
                if start >= 0 and "failure" in message:
                    raise EnvironmentFailure(f"Cannot use {self.label} on {self.settings.device}: {message['failure']}")
                if start >= 0 and not {"hello", "outcome"}.isdisjoint(message):
                    return message
        stop_if_interrupted()
        raise _ServerDied

    def _exchange(self, jobs: list[Job], outcomes: dict[Job, Outcome], advance: Callable[[int], None]) -> None:
        assert self._process.stdin is not None
        if not jobs:
            return
        requests = [self._request(number, job) for number, job in enumerate(jobs)]
        try:
            self._process.stdin.write(json.dumps(requests).encode() + b"\n")
            self._process.stdin.flush()
        except OSError:
            stop_if_interrupted()
            raise _ServerDied from None
        for _ in jobs:
            reply = self._receive()
            outcomes[jobs[reply["id"]]] = self._read_outcome(reply, requests[reply["id"]])
            advance(1)

    def _request(self, number: int, job: Job) -> dict[str, Any]:
        request = {"id": number, "alone": job.alone or self.settings.isolate, "control": job.control}
        if job.path:
            return {**request, "alone": True, "path": str(job.path.absolute()), "cwd": str(Path.cwd())}
        script = for_device(job.script, self.settings.device_type)
        return {**request, "source": script.source, "call": _call_lines(script), "legitimate_if": script.legitimate_if}

    def _read_outcome(self, reply: dict[str, Any], request: dict[str, Any]) -> Outcome:
        fields = {key: self._mask(value) for key, value in reply["outcome"].items()}
        outcome = msgspec.convert(fields, Outcome)
        if outcome.line and request.get("call"):
            outcome = replace(outcome, phase=_phase(outcome.line, request["call"], request["source"]))
        # A user's script chooses its own device.
        if self.settings.device_type == "cuda" or "path" in request:
            outcome = cuda.classify(outcome, healthy=reply["healthy"])
        stderr = outcome.stderr or ""
        if len(stderr) > MAX_STDERR:
            stderr = f"{stderr[: MAX_STDERR // 2]}\n[cut]\n{stderr[-MAX_STDERR // 2 :]}"
        return replace(outcome, stderr=stderr or None)

    def _mask(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._mask(item) for item in value]
        if isinstance(value, str) and ("/" in value or "\\" in value):
            for path, placeholder in self._placeholders:
                value = path.sub(placeholder, value)
        return value


def _placeholders(hello: dict[str, Any]) -> list[tuple[re.Pattern[str], str]]:
    """Longest path first, since a venv can lie inside its Python's prefix."""
    paths = {path: name for name, path in reversed(hello["prefixes"].items()) if len(path) > 1}
    for package, homes in hello["homes"].items():  # An editable source build lies outside both prefixes.
        paths.update({home: f"<env>/{package}" for home in homes if not home.startswith(tuple(paths))})
    found = [(re.escape(hello["scratch"]) + r"(?:[/\\]\d+)?", "<scratch>")]
    found += [
        (rf"(?<![\w.>]){re.escape(path)}(?![\w.-])", paths[path]) for path in sorted(paths, key=len, reverse=True)
    ]
    return [(re.compile(pattern), name) for pattern, name in found]


def _call_lines(script: Script) -> tuple[int, int] | None:
    if not script.line:
        return None
    if script.source.rstrip("\n").count("\n") + 1 == script.line:
        return script.line, script.line
    ends = [each.end_lineno for each in ast.parse(script.source).body if each.lineno == script.line]
    return script.line, (ends[0] if ends else None) or script.line


def _phase(line: int, call: tuple[int, int], source: str) -> Phase:
    if line < call[0]:
        return "setup"
    if line <= call[1]:
        return "call"
    return "sync" if line == call[1] + 1 and source.splitlines()[line - 1] == SYNCHRONIZE else "later"


def _stop(process: subprocess.Popen[bytes]) -> None:
    assert process.stdin is not None and process.stdout is not None
    process.terminate()
    with suppress(OSError):
        process.stdin.close()
    process.stdout.close()
    try:
        process.wait(STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
