"""The commands, in the order of the help."""

import atexit
import gc
from typing import Annotated

import typer

from errmatrix import __version__
from errmatrix.cli import (
    check,
    diagnose,
    envs,
    gpu,
    harvest,
    listing,
    measure,
    output,
    probe,
    program,
    report,
    triage,
    worklist,
)

app = typer.Typer(
    name="errmatrix",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (measure.run, measure.generate, measure.record, report.report, check.check, worklist.worklist):
    app.command()(command)
app.command(cls=program.ProgramCommand)(diagnose.diagnose)
app.command("list")(listing.list_cases)
app.command()(triage.show)
app.command("try")(triage.try_)
app.command(cls=program.ProgramCommand)(harvest.harvest)
app.command()(probe.probe)
app.command()(triage.bisect)
app.command()(triage.explain)
app.command()(gpu.bundle)
app.command()(gpu.gpu)
app.add_typer(envs.app, name="envs")


def _print_version(wanted: bool) -> None:
    if wanted:
        output.write(f"errmatrix {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Record what each release of PyTorch, Pillow or your own library says about a misuse, and grade it.

    Exit codes: 0 done; 1 a regression, a finding, or no match; 2 bad usage or input;
    3 an environment or the harness failed.
    """
    if context.invoked_subcommand in ("explain", "list", "show"):  # These load much, and make no garbage.
        gc.disable()
        atexit.register(gc.freeze)
