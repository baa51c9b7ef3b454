"""`diagnose`."""

import signal
import sys
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from errmatrix.cli import INTERRUPTED, options, output
from errmatrix.common.errors import UsageError
from errmatrix.common.files import make_folder

_TAKES_A_VALUE = ("--python", "--out")


class ProgramCommand(TyperCommand):
    """As for `python`, all that follows the script or the module is the program's own."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        at = 0
        while at < len(args) and args[at].startswith("-") and args[at] != "--":
            if args[at].startswith("-m"):
                end = at + (2 if args[at] == "-m" else 1)
                return super().parse_args(ctx, [*args[:end], "--", *args[end:]] if end <= len(args) else args)
            at += 2 if args[at] in _TAKES_A_VALUE else 1
        is_ended = at >= len(args) or args[at] == "--"
        return super().parse_args(ctx, args if is_ended else [*args[:at], "--", *args[at:]])


def diagnose(
    program: Annotated[
        list[str] | None, Argument(metavar="SCRIPT ARGS", help="A Python file, and its own arguments.")
    ] = None,
    module: Annotated[
        str | None, Option("-m", metavar="MODULE", help="Run a module in place of SCRIPT, as python -m does.")
    ] = None,
    python: Annotated[
        str | None,
        Option(
            "--python",
            metavar="PATH",
            help="The program's interpreter. Default: the current one if it has torch or Pillow, else `python`.",
        ),
    ] = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Run your program, and say which value, line and sample made it fail, with a minimal repro.

    It also reports mistakes that pass in silence. Exits 1 if the program failed or anything was found.
    Put these options before the program: what follows it is its own.
    """
    from errmatrix.triage.diagnosis import formats
    from errmatrix.triage.diagnosis.launching import users_interpreter
    from errmatrix.triage.diagnosis.running import complete, watch_program

    arguments = list(program or ())
    if module is None and not arguments:
        raise UsageError(
            "Name the program: `errmatrix diagnose train.py ARGS`, or `errmatrix diagnose -m MODULE ARGS`."
        )
    script = arguments.pop(0) if module is None else None
    interpreter = users_interpreter(python)
    if out:
        make_folder(out)
    diagnosis = watch_program(interpreter, script, module, arguments, output_to_stderr=as_json)
    try:
        failures = complete(diagnosis, interpreter, out or options.DEFAULT_OUT, output.TerminalProgress())
    finally:  # A Ctrl-C while repros are shrunk must not lose what a long run has found.
        if as_json:
            output.write_json(formats.diagnosis_json(diagnosis))
        elif text := formats.diagnosis_text(diagnosis):
            output.write(f"\n{text}", "bold")
        elif not diagnosis.exit_code:
            output.write("errmatrix found nothing wrong.", stream=sys.stderr)
        for note in diagnosis.notes:
            output.write(f"note: {note}", stream=sys.stderr)
    output.finish(failures)
    if diagnosis.exit_code == -signal.SIGINT:
        sys.exit(INTERRUPTED)
    sys.exit(1 if diagnosis.exit_code or diagnosis.findings else 0)
