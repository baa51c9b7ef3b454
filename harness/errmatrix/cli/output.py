"""Standard output for results, and standard error for progress and complaints."""

import errno
import json
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from errmatrix.common.errors import ErrmatrixError, exit_code_for
from errmatrix.common.progress import Progress
from errmatrix.common.text import for_terminal

if TYPE_CHECKING:
    import rich.progress

# Without a terminal, a long task prints a line this often.
PLAIN_SECONDS = 10
# Off a terminal nothing limits a line, and a wrapped cell cannot be searched for.
PLAIN_WIDTH = 1000
# Fitting a table to the terminal takes a second for each few thousand rows.
MOST_WRAPPED_ROWS = 300
COLOURS = {"bold": "1", "red": "1;31", "green": "1;32", "yellow": "1;33"}
_printed = threading.Event()
# Why standard output could not be written. The command still writes its files, and then exits 3.
lost_output: list[str] = []


def reopen_closed_streams() -> None:
    """Whoever closed a stream wants nothing from it. Left closed, its descriptor would go to the next file opened."""
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            null = os.open(os.devnull, os.O_RDWR)
            if null != descriptor:
                os.dup2(null, descriptor)
            setattr(sys, name, os.fdopen(descriptor, "w" if descriptor else "r"))


def write_raw(text: str, stream: TextIO | None = None) -> None:
    """A reader that has gone away, as `head` does, must not change the exit code."""
    stream = stream or sys.stdout
    if stream is sys.stdout:
        _printed.set()
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError as error:
        if stream is sys.stdout and error.errno not in (errno.EPIPE, errno.EBADF):
            lost_output.append(
                f"Cannot write standard output: {error.strerror}. Free some space, or send it elsewhere."
            )
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def write(text: str = "", colour: str | None = None, stream: TextIO | None = None) -> None:
    """Print text as text. `colour` applies to each line that is not indented."""
    safe = for_terminal(text)
    if colour and (stream or sys.stdout).isatty() and not os.environ.get("NO_COLOR"):
        safe = re.sub(r"(?m)^\S.*", f"\x1b[{COLOURS[colour]}m\\g<0>\x1b[0m", safe)
    write_raw(safe + "\n", stream)


def write_json(document: object) -> None:
    # A CI system would obey `##[` even inside a JSON string.
    write_raw(json.dumps(document, indent=2).replace("##", "#\\u0023") + "\n")


def finish_json(message: str, exit_code: int) -> None:
    """With --json, a failure too leaves exactly one document on standard output."""
    if "--json" in sys.argv and not _printed.is_set():
        write_json({"error": message, "exit_code": exit_code})


def complain(message: str) -> None:
    write(f"error: {message}", stream=sys.stderr)


def finish(failures: Sequence[ErrmatrixError]) -> None:
    """Report the failures that did not stop the command, and exit as they require."""
    messages = list(dict.fromkeys(map(str, failures)))
    for message in messages:
        complain(message)
    if failures:
        finish_json("\n".join(messages), exit_code_for(failures))
        sys.exit(exit_code_for(failures))


def write_table(header: Sequence[str], rows: Sequence[Sequence[str]], numeric: Collection[int] = ()) -> None:
    first, *rest = (_plain_table if len(rows) > MOST_WRAPPED_ROWS else _wrapped_table)(header, rows, numeric)
    write(first, "bold")
    if rest:
        write("\n".join(rest))


def _plain_table(header: Sequence[str], rows: Sequence[Sequence[str]], numeric: Collection[int]) -> list[str]:
    cells = [[cell.replace("\n", " ") for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    layout = "  ".join(f"{{:{'>' if number in numeric else '<'}{width}}}" for number, width in enumerate(widths))
    return [layout.format(*row).rstrip() for row in cells]


def _wrapped_table(header: Sequence[str], rows: Sequence[Sequence[str]], numeric: Collection[int]) -> list[str]:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style="")
    for number, title in enumerate(header):
        table.add_column(Text(title), justify="right" if number in numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(for_terminal(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else PLAIN_WIDTH, color_system=None)
    with console.capture() as captured:
        console.print(table)
    return [line.rstrip() for line in captured.get().splitlines()]


class TerminalProgress(Progress):
    """Bars on a terminal, and plain lines elsewhere. Failures wait in `failures` until the results are printed."""

    def __init__(self) -> None:
        self.failures: list[ErrmatrixError] = []
        self._lock = threading.RLock()
        self._bars: rich.progress.Progress | None = None

    def say(self, message: str) -> None:
        with self._lock:
            if self._bars:
                self._bars.console.print(for_terminal(message), markup=False, highlight=False, emoji=False)
            else:
                write(message, stream=sys.stderr)

    def warn(self, message: str) -> None:
        self.say(f"warning: {message}")

    def fail(self, failures: Iterable[ErrmatrixError]) -> None:
        self.failures += failures

    @contextmanager
    def task(self, label: str, total: int | None = None) -> Iterator[Callable[[float], None]]:
        with (self._bar if sys.stderr.isatty() else self._lines)(label, total) as advance:
            yield advance

    @contextmanager
    def _lines(self, label: str, total: int | None) -> Iterator[Callable[[float], None]]:
        done, last = 0.0, time.monotonic()

        def advance(units: float) -> None:
            nonlocal done, last
            done += units
            if time.monotonic() - last > PLAIN_SECONDS:
                last = time.monotonic()
                self.say(f"{label}: {done / (total or 1):.0%}")

        self.say(label)
        yield advance

    @contextmanager
    def _bar(self, label: str, total: int | None) -> Iterator[Callable[[float], None]]:
        from rich import console, progress

        with self._lock:
            if self._bars is None:
                description = progress.TextColumn("{task.description}", markup=False)
                columns = (
                    description,
                    progress.BarColumn(),
                    progress.TaskProgressColumn(),
                    progress.TimeElapsedColumn(),
                )
                self._bars = progress.Progress(*columns, console=console.Console(stderr=True), transient=True)
                self._bars.start()
            bars, task = self._bars, self._bars.add_task(for_terminal(label), total=total)
        try:
            yield lambda units: bars.advance(task, units)
        finally:
            with self._lock:
                bars.remove_task(task)
                if not bars.tasks:
                    bars.stop()
                    self._bars = None
