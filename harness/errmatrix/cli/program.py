"""The part of a command line that names a user's program."""

from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from errmatrix.common.errors import UsageError

Words = Annotated[list[str] | None, Argument(metavar="SCRIPT ARGS", help="A Python file, and its own arguments.")]
Module = Annotated[
    str | None, Option("-m", metavar="MODULE", help="Run a module in place of SCRIPT, as python -m does.")
]
_TAKES_A_VALUE = ("--python", "--out", "--library", "--exclude", "--allow-write", "--pass-env")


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


def split(command: str, words: list[str] | None, module: str | None) -> tuple[str | None, list[str]]:
    """The script, unless there is a module, and the program's arguments."""
    if module is not None:
        return None, words or []
    if not words:
        raise UsageError(
            f"Name the program: `errmatrix {command} train.py ARGS`, or `errmatrix {command} -m MODULE ARGS`."
        )
    return words[0], words[1:]
