"""`worklist`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from errmatrix.cli import options, output
from errmatrix.common.config import Config, load_config

TOP = 20


def worklist(
    results: Annotated[
        list[Path] | None,
        Argument(metavar="[RESULTS]", help="Results files or folders. Default: the newest published releases."),
    ] = None,
    library: Annotated[str | None, Option("--library", metavar="NAME", help="Only this library's checks.")] = None,
    top: Annotated[
        int | None, Option("--top", min=1, metavar="N", help=f"How many to show. Default: {TOP}, or all with --json.")
    ] = None,
    since: Annotated[
        list[Path] | None, Option("--since", metavar="RESULTS", help="Show what each grade has gained since these.")
    ] = None,
    python: Annotated[
        str | None, Option("--python", metavar="PATH", help="The recorded build, to find its own C++ lines.")
    ] = None,
    markdown: Annotated[bool, Option("--markdown", help="Print Markdown.")] = False,
    allow_write: options.AllowWrite = None,
    allow_network: options.AllowNetwork = False,
    pass_env: options.PassEnv = None,
    as_json: options.Json = False,
) -> None:
    """List a library's checks, the most worth mending first, each with its place and what to do."""
    from errmatrix import api
    from errmatrix.reporting.worklist import formats

    permissions = options.permissions(load_config() if python else Config(), allow_write, allow_network, pass_env)
    progress = output.TerminalProgress()
    checks = api.worklist(
        results or (), library=library, since=since or (), python=python, progress=progress, **permissions
    )
    if as_json:
        output.write_json(list(map(formats.as_json, checks[:top])))
    elif markdown:
        output.write(formats.as_markdown(checks, top or TOP).rstrip())
    else:
        output.write(formats.as_text(checks, top or TOP), "bold")
