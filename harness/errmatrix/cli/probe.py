"""`probe`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from errmatrix.cli import options, output
from errmatrix.common.config import load_config


@options.with_environments
def probe(
    environments: options.Environments,
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="SCRIPT|FOLDER...", help="Python files that each end in one valid call, or folders of them."),
    ] = None,
    builtin: Annotated[
        bool, Option("--builtin", help="Probe the bundled seeds, and mark what the published record lacks.")
    ] = False,
    keywords: Annotated[
        list[str] | None, Option("-k", metavar="TEXT", help="Only the seeds with this in their name. Repeatable.")
    ] = None,
    out: Annotated[Path | None, Option("--out", metavar="DIR", help="Save the rows as cases, in a corpus.")] = None,
    accepted: Annotated[bool, Option("--accepted", help="Show what was accepted, and what came back.")] = False,
    as_json: options.Json = False,
) -> None:
    """Break each argument of valid calls, and grade what the library says.

    A run that is cut off is continued by the same command.
    """
    from errmatrix import api
    from errmatrix.generation.probing import formats

    progress, chosen = output.TerminalProgress(), environments.keywords(load_config())
    found = api.probe(paths or (), builtin=builtin, keywords=keywords or (), out=out, progress=progress, **chosen)
    if found.operations:
        if as_json:
            output.write_json(formats.as_json(found))
        else:
            header, rows = formats.acceptances(found) if accepted else formats.as_table(found)
            if found.operations[1:] and not accepted:
                output.write(formats.as_causes(found), "bold")
            elif rows:
                output.write_table(header, rows, numeric=[] if accepted else [2])
            output.write(f"\n{formats.summary(found)}")
    output.finish(progress.failures)
