"""`diagnose`."""

import signal
import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

from typer import Option

from errmatrix.cli import INTERRUPTED, options, output, program
from errmatrix.common.config import load_config
from errmatrix.common.files import make_folder

if TYPE_CHECKING:
    from errmatrix.triage.diagnosis.findings import Diagnosis


def diagnose(
    words: program.Words = None,
    module: program.Module = None,
    python: Annotated[
        str | None,
        Option(
            "--python",
            metavar="PATH",
            help="The program's interpreter. Default: the current one if it has torch or Pillow, else `python`.",
        ),
    ] = None,
    out: options.Out = None,
    allow_write: options.AllowWrite = None,
    allow_network: options.AllowNetwork = False,
    pass_env: options.PassEnv = None,
    as_json: options.Json = False,
) -> None:
    """Run your program, and say which value, line and sample made it fail, with a minimal repro.

    It also reports mistakes that pass in silence. Exits 1 if the program failed or anything was found.
    Put these options before the program: what follows it is its own.
    """
    from errmatrix import api

    script, arguments = program.split("diagnose", words, module)
    progress, allowed = (
        output.TerminalProgress(),
        options.permissions(load_config(), allow_write, allow_network, pass_env),
    )
    if out:
        make_folder(out)
    with ExitStack() as printing:  # A Ctrl-C while repros are shrunk must not lose what a long run has found.
        diagnosis = api.diagnose(
            script,
            *arguments,
            module=module,
            python=python,
            out=out or options.DEFAULT_OUT,
            output_to_stderr=as_json,
            when_watched=lambda found: printing.callback(_write, found, as_json),
            progress=progress,
            **allowed,
        )
    output.finish(progress.failures)
    if diagnosis.exit_code == -signal.SIGINT:
        sys.exit(INTERRUPTED)
    sys.exit(3 if not diagnosis.is_whole else 1 if diagnosis.exit_code or diagnosis.findings else 0)


def _write(diagnosis: "Diagnosis", as_json: bool) -> None:
    from errmatrix.triage.diagnosis import formats

    if as_json:
        output.write_json(formats.diagnosis_json(diagnosis))
    elif text := formats.diagnosis_text(diagnosis):
        output.write(f"\n{text}", "bold")
    elif not diagnosis.exit_code and diagnosis.is_whole:
        output.write("errmatrix found nothing wrong.", stream=sys.stderr)
    for note in diagnosis.notes:
        output.write(f"note: {note}", stream=sys.stderr)
