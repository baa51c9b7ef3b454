"""Running a command, and turning whatever ends it into a message and an exit code."""

import errno
import gc
import os
import signal
import sys
from typing import NoReturn

from errmatrix.cli import output
from errmatrix.cli.application import app
from errmatrix.common.errors import ErrmatrixError


def run_to_exit() -> None:
    # A command reads tens of thousands of rows and keeps them, so looking for garbage among them is time lost.
    gc.set_threshold(100_000, 20, 100)
    output.reopen_closed_streams()
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), _terminate)
    try:
        app(prog_name="errmatrix")
    except ErrmatrixError as error:
        _fail(str(error), error.exit_code)
    except SystemExit as stop:
        if stop.code == 2:
            output.finish_json("Bad usage; standard error says why.", 2)
        if output.lost_output and stop.code in (None, 0, 1):
            _fail(output.lost_output[0], 3)
        raise
    except ModuleNotFoundError:
        raise
    except Exception as error:
        if os.environ.get("ERRMATRIX_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:  # Typer prints the help itself.
            output.write_raw("")
            _fail(f"Cannot write: {error.strerror}. Free some space, or send the output elsewhere.", 3)
        _fail(f"errmatrix itself failed: {type(error).__name__}: {error}. Set ERRMATRIX_DEBUG=1 to see where.", 3)


def _terminate(number: int, _: object) -> NoReturn:
    raise SystemExit(128 + number)


def _fail(message: str, exit_code: int) -> NoReturn:
    output.complain(message)
    output.finish_json(message, exit_code)
    sys.exit(exit_code)
