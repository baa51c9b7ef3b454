"""The command line. It parses and prints; each command imports its work only when it runs."""

import os
import signal
import sys
from typing import Annotated, NoReturn

import typer

from errmatrix import __version__
from errmatrix.cli import check, envs, listing, measure, output, report, triage
from errmatrix.errors import ErrmatrixError

app = typer.Typer(
    name="errmatrix",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (measure.run, measure.generate, measure.record, report.report, check.check):
    app.command()(command)
app.command("list")(listing.list_cases)
app.command()(triage.show)
app.command("try")(triage.try_)
app.command()(triage.bisect)
app.command()(triage.explain)
app.add_typer(envs.app, name="envs")


def _print_version(wanted: bool) -> None:
    if wanted:
        output.write(f"errmatrix {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Record what each release of PyTorch, torchvision and Pillow says about a misuse, and grade it.

    Exit codes: 0 done; 1 a regression, or no match; 2 bad usage or input; 3 an environment or the harness failed.
    """


def _terminate(number: int, _: object) -> NoReturn:
    raise SystemExit(128 + number)


def main() -> None:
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
        raise
    except Exception as error:
        if os.environ.get("ERRMATRIX_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        _fail(f"errmatrix itself failed: {type(error).__name__}: {error}. Set ERRMATRIX_DEBUG=1 to see where.", 3)


def _fail(message: str, exit_code: int) -> NoReturn:
    output.complain(message)
    output.finish_json(message, exit_code)
    sys.exit(exit_code)
