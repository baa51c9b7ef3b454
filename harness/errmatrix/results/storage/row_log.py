"""The rows that a recording has finished since it last wrote its file whole. They are appended to a file beside it."""

import gzip
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from errmatrix.common.files import write_failure
from errmatrix.common.model import Origin, Results, Row


class _Batch(msgspec.Struct):
    """Rows that were appended together. `origin` identifies the results file that they belong to."""

    origin: Origin | None
    rows: list[Row]


def log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.rows")


def append_rows(path: Path, origin: Origin | None, rows: Sequence[Row]) -> None:
    try:
        with log_of(path).open("ab") as log:
            log.write(gzip.compress(msgspec.json.encode(_Batch(origin, list(rows))) + b"\n", 3))
    except OSError as error:
        raise write_failure(log_of(path), error) from error


def with_logged_rows(path: Path, results: Results, limit: int) -> Results:
    """Merge the log's rows into the results. Rows of a batch that a kill cut short stay `not_run`, for --resume."""
    logged: dict[tuple[str, str], Row] = {}
    with suppress(OSError, EOFError, zlib.error, msgspec.DecodeError), gzip.open(log_of(path)) as log:
        while line := log.readline(max(0, limit - log.tell())):
            batch = msgspec.json.decode(line, type=_Batch)
            logged |= {row.key: row for row in batch.rows if batch.origin == results.origin}
    return replace(results, results=[logged.get(row.key, row) for row in results.results]) if logged else results
