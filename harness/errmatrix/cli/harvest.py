"""`harvest`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from errmatrix.cli import options, output, program
from errmatrix.common.config import load_config

DEFAULT_OUT = options.DEFAULT_OUT / "seeds"


def harvest(
    library: Annotated[
        list[str], Option("--library", metavar="NAMES", help="The modules whose calls to take, as kornia,numpy.linalg.")
    ],
    words: program.Words = None,
    module: program.Module = None,
    python: Annotated[
        str | None, Option("--python", metavar="PATH", help="The program's interpreter. Default: the current one.")
    ] = None,
    out: Annotated[Path, Option("--out", metavar="DIR", help="Where to write the seeds.")] = DEFAULT_OUT,
    exclude: Annotated[
        list[str] | None, Option("--exclude", metavar="GLOB", help="Leave out the callables whose dotted name fits.")
    ] = None,
    allow_write: options.AllowWrite = None,
    allow_network: options.AllowNetwork = False,
    pass_env: options.PassEnv = None,
    as_json: options.Json = False,
) -> None:
    """Run a library's tests, or any program, and write its valid calls as seeds for `probe`.

    Exits 0 if it wrote any, whatever the program's status. Put these options before the program.
    """
    from errmatrix import api
    from errmatrix.generation.harvesting import formats

    script, arguments = program.split("harvest --library NAME", words, module)
    progress, allowed = (
        output.TerminalProgress(),
        options.permissions(load_config(), allow_write, allow_network, pass_env),
    )
    found = api.harvest(
        library,
        script,
        arguments,
        module=module,
        python=python or sys.executable,
        out=out,
        exclude=exclude or (),
        output_to_stderr=as_json,
        progress=progress,
        **allowed,
    )
    if as_json and (found.seeds or not found.failures):
        output.write_json(formats.as_json(found))
    elif found.seeds or not found.failures:
        output.write(f"\n{formats.as_text(found, out, python)}")
    for note in found.notes:
        output.write(f"note: {note}", stream=sys.stderr)
    output.finish(progress.failures)
    sys.exit(0 if found.seeds else 1)
