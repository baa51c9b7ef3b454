"""One server process: starting it, exchanging JSON lines with it, and ending it."""

import json
import queue
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from errmatrix.common.errors import EnvironmentFailure
from errmatrix.common.processes import stop_if_interrupted, supervised
from errmatrix.inside import landlock
from errmatrix.running.environments.targets import Interpreter
from errmatrix.running.execution.settings import WorkerSettings

LAUNCHER = Path(__file__).parents[2] / "inside" / "worker" / "launch.py"
STOP_SECONDS = 10
# Where glibc and Linux allow, the server's heap grows in huge pages: the import and each fork are cheaper.
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


class ServerDied(Exception):
    pass


class OutOfTime(EnvironmentFailure):
    """The settings' deadline has passed."""


class Connection:
    """A running server process. `hello` describes its environment, and `folder` holds its logs and caches."""

    def __init__(self, interpreter: Interpreter, settings: WorkerSettings, label: str) -> None:
        self._settings, self._label = settings, label
        self._resources = ExitStack()
        # A thread empties the pipe, or the two sides could each wait to write to the other.
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        try:
            self._launch(interpreter)
            self.hello: dict[str, Any] = self.receive(time.monotonic() + settings.runtime.import_seconds)["hello"]
        except ServerDied:
            self._log.seek(0)
            last_words = self._log.read()[-600:].decode(errors="replace").strip() or "no output"
            self.close()
            raise EnvironmentFailure(
                f"{label} ended while importing the libraries (status {self.process.returncode}): "
                f"{last_words}\nCheck that `import torch, torchvision, PIL.Image` works there."
            ) from None
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._resources.close()

    def send(self, requests: list[dict[str, Any]]) -> None:
        assert self.process.stdin is not None
        try:
            self.process.stdin.write(json.dumps(requests).encode() + b"\n")
            self.process.stdin.flush()
        except OSError:
            stop_if_interrupted()
            raise ServerDied from None

    @property
    def has_reply(self) -> bool:
        return not self._lines.empty()

    def receive(self, patience: float = float("inf")) -> dict[str, Any]:
        """Return the server's next message. Raise ServerDied if none comes by the monotonic time `patience`."""
        while line := self._next_line(patience):
            # A sitecustomize module can print before the server takes the pipe over.
            start = line.find(b'{"')
            with suppress(ValueError):
                message: dict[str, Any] = json.loads(line[start:]) if start >= 0 else {}
                if "failure" in message:
                    raise EnvironmentFailure(
                        f"Cannot use {self._label} on {self._settings.device}: {message['failure']}"
                    )
                if "hello" in message or "outcome" in message:
                    return message
        stop_if_interrupted()
        raise ServerDied

    def _next_line(self, patience: float) -> bytes:
        while time.monotonic() < patience:
            if time.monotonic() > self._settings.deadline:
                raise OutOfTime(f"The time budget ran out in {self._label} on {self._settings.device}.")
            with suppress(queue.Empty):
                return self._lines.get(timeout=0.25)
        return b""

    def _launch(self, interpreter: Interpreter) -> None:
        self.folder = Path(tempfile.gettempdir(), f"errmatrix-{secrets.token_hex(8)}")
        variables = self._settings.variables(interpreter, self.folder)
        own = {name: value for name, value in HUGE_PAGES.items() if name not in variables}
        settings = {**self._settings.for_server(interpreter, self.folder), "own_variables": list(own)}
        command = self._settings.runtime.launcher(interpreter.python, self.folder)
        settings["is_restricted"] = (
            self._settings.runtime.hides_landlock and settings["uses_landlock"] and landlock.version()
        )
        if settings["is_restricted"]:
            variables["TMPDIR"] = str(self.folder)
            limits = {key: settings[key] for key in ("writable", "allows_network")}
            command = [sys.executable, "-I", landlock.__file__, json.dumps(limits), *command]
        command += [str(LAUNCHER), "server", json.dumps(settings)]
        try:
            self.folder.mkdir(0o700)
            self._resources.callback(shutil.rmtree, self.folder, ignore_errors=True)
            self._log = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            # In a session of its own, the server outlives a Ctrl-C or a kill just long enough to clean up.
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env={**variables, **own},
                start_new_session=True,
            )
        except OSError as error:
            raise EnvironmentFailure(f"Cannot start {self._label}: {error}. Check the path and the disk.") from error
        self._resources.callback(self._stop)
        self._resources.enter_context(supervised(self.process))
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        assert self.process.stdout is not None
        with suppress(OSError), self.process.stdout as lines:
            for line in lines:
                self._lines.put(line)
        self._lines.put(b"")

    def _stop(self) -> None:
        assert self.process.stdin is not None
        self.process.terminate()
        with suppress(OSError):
            self.process.stdin.close()
        try:
            self.process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
