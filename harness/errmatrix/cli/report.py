"""`report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from errmatrix.cli import options, output
from errmatrix.common.config import load_config

if TYPE_CHECKING:
    from errmatrix.results.matrix.matrix import Matrix


def report(
    results: Annotated[
        list[Path], Argument(metavar="RESULTS", help="Results files, folders of them, or published:torch-2.9.")
    ],
    out: options.Out = None,
    findings: Annotated[bool, Option("--findings", help="Also write findings.md and bug-reports.md.")] = False,
    causes: Annotated[
        Path | None, Option(metavar="FILE", help="TOML that groups findings by root cause. Implies --findings.")
    ] = None,
    kinds: options.Kinds = None,
    as_json: options.Json = False,
) -> None:
    """Write index.html, matrix.md and matrix.json from results files."""
    from errmatrix import api

    out, progress = out or load_config().out or options.DEFAULT_OUT, output.TerminalProgress()
    paths = api.report(results, out=out, findings=findings, causes=causes, kind=kinds or (), progress=progress)
    summarise(paths.matrix, paths, as_json, {})


def summarise(matrix: "Matrix", paths: dict[str, Path], as_json: bool, extra: dict[str, Any]) -> None:
    """The last line printed is the path of the page."""
    from errmatrix.reporting.report import summary

    if as_json:
        files = {name: str(path) for name, path in paths.items()}
        output.write_json({**files, "environments": summary.as_json(matrix), **extra})
        return
    for number, (header, rows) in enumerate(summary.as_tables(matrix)):
        if number:
            output.write()
        output.write_table(header, rows, numeric=range(1, len(header)))
    if matrix.regressions:
        output.write(f"\n{summary.newest_regressions(matrix)}", "bold")
    output.write(f"\n{summary.extent(matrix)}\n{paths['page'].absolute()}")
