"""Starting the user's program as it always starts, with the watcher or the harvester on its import path."""

import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from errmatrix.common.errors import EnvironmentFailure, UsageError
from errmatrix.common.files import check_script, write_failure
from errmatrix.common.processes import die_with_parent
from errmatrix.common.subjects import BUNDLED, LIBRARIES
from errmatrix.running.environments.targets import find_interpreter
from errmatrix.running.programs.relay import Relay

INSIDE = Path(__file__).parents[2] / "inside"
STARTUP = INSIDE / "startup.py"
# Schedulers announce a pre-emption with the last two.
PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
_FROM_KEYBOARD = ("SIGINT", "SIGQUIT")


def users_interpreter(typed: str | None) -> Path:
    """Return the Python named, or else ours if it has a library to watch (pipx's has none), or else PATH's."""
    if typed is not None:
        return find_interpreter(typed)
    has_library = any(find_spec(BUNDLED[name].module) for name in LIBRARIES)
    on_path = shutil.which("python") or shutil.which("python3")
    return Path(sys.executable) if has_library or not on_path else find_interpreter(on_path)


def command_for(python: Path, script: str | None, module: str | None, arguments: Sequence[str]) -> list[str]:
    if module is not None:
        if not re.fullmatch(r"[^\W\d][\w.-]*", module):
            raise UsageError(f"-m {module!r} is not a module's name. Write one like app.train.")
        return [str(python), "-m", module, *arguments]
    if re.fullmatch(r"python[\d.]*(?:\.exe)?", Path(script or "").name):
        raise UsageError(f"{script} is an interpreter. Leave it out, or write `--python {script}` before the script.")
    check_script(Path(script or ""))
    return [str(python), "--", script or "", *arguments]


@contextmanager
def journal_folder(part: str = "watcher", terms: str = "") -> Iterator[Path]:
    """Yield a temporary folder from which the program's Pythons load `inside/<part>`, and to which they write."""
    with ExitStack() as stack:
        try:
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="errmatrix-", ignore_cleanup_errors=True)))
            (folder / "startup").mkdir()
            (folder / "startup" / "sitecustomize.py").write_bytes(STARTUP.read_bytes())
            (folder / "startup" / "part").write_bytes(os.fsencode(INSIDE / part))
            (folder / "terms").write_text(terms)
            (folder / "whole").touch()
        except OSError as error:
            raise write_failure(Path(os.environ.get("TMPDIR") or "the temporary folder"), error) from error
        yield folder


def loss_in(journal: Path) -> EnvironmentFailure | None:
    """Return an error if a process could not write to the journal. It signals that by deleting the file `whole`."""
    if (journal / "whole").exists():
        return None
    return EnvironmentFailure(
        f"Some of what errmatrix saw is lost, since it could not write to {journal.parent}: the disk may be full. "
        "Free some space, or set TMPDIR to a folder on another disk, and run it again."
    )


def require_watched(python: Path, journal: Path, exit_code: int) -> None:
    if exit_code >= 0 and not (journal / "started").exists():
        raise loss_in(journal) or EnvironmentFailure(
            f"The program ran unwatched: {python} did not load errmatrix's sitecustomize from PYTHONPATH. "
            "If it is a wrapper that passes -E, -I or -S, give the interpreter itself with --python."
        )


def search_path(journal: Path) -> str:
    """Return the PYTHONPATH that makes a Python load the journal's `sitecustomize`."""
    return os.pathsep.join(filter(None, [str(journal / "startup"), os.environ.get("PYTHONPATH")]))


def run_program(command: Sequence[str], journal: Path, relay: Relay) -> int:
    """Run the program and return its exit status, negative for a signal. Each signal reaches it once.

    At a terminal it shares our process group, which gets Ctrl-C. Elsewhere it has its own, and we forward signals.
    """
    shares_group = sys.platform == "win32" or _has_terminal()
    program: subprocess.Popen[bytes] | None = None

    def pass_on(number: int, _: object) -> None:
        is_typed = signal.Signals(number).name in _FROM_KEYBOARD
        if program is None:
            raise KeyboardInterrupt if is_typed else SystemExit(128 + number)
        with suppress(OSError):
            if not is_typed:
                program.send_signal(number)
            elif not shares_group:
                os.killpg(program.pid, number)

    numbers = [getattr(signal, name) for name in PASSED_ON if hasattr(signal, name)]
    before = {each: signal.signal(each, pass_on) for each in numbers if signal.getsignal(each) != signal.SIG_IGN}
    try:
        program = subprocess.Popen(
            command,
            env={**os.environ, "PYTHONPATH": search_path(journal)},
            stdout=relay.stdout,
            stderr=relay.stderr,
            close_fds=False,  # For `--data <(...)`.
            process_group=None if shares_group else 0,
            preexec_fn=die_with_parent if sys.platform == "linux" else None,
        )
        return program.wait()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY))
    except OSError:
        return False
    return True
