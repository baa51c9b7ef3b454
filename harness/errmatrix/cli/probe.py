"""`probe`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from errmatrix.cli import options, output
from errmatrix.common.config import load_config

if TYPE_CHECKING:
    from errmatrix.generation.probing.findings import Probe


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
    search: Annotated[
        float | None,
        Option("--search", metavar="SECONDS", help="Also draw whole calls, until the run has taken this long."),
    ] = None,
    seed: Annotated[int | None, Option("--seed", metavar="N", help="The search's random seed. Default: 0.")] = None,
    accepted: Annotated[bool, Option("--accepted", help="Show what was accepted, and what came back.")] = False,
    as_json: options.Json = False,
) -> None:
    """Break each argument of valid calls, and grade what the library says.

    A run that is cut off is continued by the same command. A search that is cut off prints what it has found.
    """
    from errmatrix import api
    from errmatrix.generation.probing.findings import CutOff

    progress, chosen = output.TerminalProgress(), environments.keywords(load_config())
    run = partial(api.probe, builtin=builtin, keywords=keywords or (), out=out, search=search, seed=seed)
    try:
        _show(run(paths or (), progress=progress, **chosen), accepted=accepted, as_json=as_json)
    except CutOff as stop:
        _show(stop.probe, accepted=accepted, as_json=as_json)
        raise stop.cause from None
    output.finish(progress.failures)


def _show(found: "Probe", *, accepted: bool, as_json: bool) -> None:
    from errmatrix.generation.probing import formats

    if found.operations and as_json:
        output.write_json(formats.as_json(found))
    elif found.operations:
        header, rows = formats.acceptances(found) if accepted else formats.as_table(found)
        if found.operations[1:] and not accepted:
            output.write(formats.as_causes(found), "bold")
        elif rows:
            output.write_table(header, rows, numeric=[] if accepted else [2])
        hint = "" if accepted else "--accepted shows what was accepted, and "
        output.write(f"\n{formats.summary(found)}\n{hint}--json has each with its script.")
