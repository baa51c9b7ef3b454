"""`probe`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from errmatrix.cli import options, output
from errmatrix.common.config import load_config
from errmatrix.common.files import make_folder
from errmatrix.common.text import counted


@options.with_environments
def probe(
    environments: options.Environments,
    script: Annotated[Path, Argument(metavar="SCRIPT", help="A Python file that ends in one valid call.")],
    out: Annotated[Path | None, Option("--out", metavar="DIR", help="Save the rows as cases, in a corpus.")] = None,
    as_json: options.Json = False,
) -> None:
    """Break each argument of a valid call, and grade what it says.

    The script runs many times, with your rights: this is no sandbox.
    """
    from errmatrix.generation.probing import formats
    from errmatrix.generation.probing.running import probe_script, save_cases

    fleet = environments.selection(load_config()).fleet(output.TerminalProgress())
    if out:
        make_folder(out)
    if found := probe_script(script, fleet):
        if out:
            fleet.progress.say(f"Saved {counted(save_cases(found, out), 'case')}; use them with --corpus {out}.")
        if as_json:
            output.write_json(formats.as_json(found))
        else:
            header, rows = formats.as_table(found)
            if rows:
                output.write_table(header, rows, numeric=[2])
            output.write(f"\n{formats.summary(found)}")
    output.finish(fleet.failures)
