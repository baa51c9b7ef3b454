"""Harvest valid calls from PyTorch's own tables of operators and layers into cases/seeds/harvested.toml.

    python tools/harvest.py                   from the newest published release
    python tools/harvest.py --torch 2.17      from another one, which also names the operations that are new
    python tools/harvest.py --python PATH     from a build of your own

It also lists the public callables, with their parameters, for the table of coverage. Seeds that the release no longer
has are kept. Then run `make corpus`.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from errmatrix.cli.output import TerminalProgress
from errmatrix.common.errors import EnvironmentFailure, ErrmatrixError
from errmatrix.common.files import write_atomically
from errmatrix.common.text import counted
from errmatrix.generation.derivation.seed_files import SEEDS, Tables, read_tables
from errmatrix.running.environments.builder import BuildOptions
from errmatrix.running.environments.installer import Installer
from errmatrix.running.environments.targets import select_targets

HARVESTED = SEEDS / "harvested.toml"
CALLABLES = Path(__file__).parents[1] / "reports" / "callables.json"
# What importing the tables needs beside torch.
TOOLS = ("expecttest", "pyyaml", "setuptools")
HEADER = "# Written by tools/harvest.py, from the samples in PyTorch's tables of operators and layers."


def ask(python: Path, script: str, tools: Path) -> Any:
    search_path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(tools)]))
    command = [str(python), "-B", str(Path(__file__).with_name("harvesting") / script)]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "PYTHONPATH": search_path})
    if done.returncode:
        raise EnvironmentFailure(f"{script} failed in {python}: {done.stderr[-600:]}\nUse torch 2.0 or later.")
    return json.loads(done.stdout)


def as_toml(tables: Tables) -> str:
    lines = [HEADER]
    for depth, table in tables.items():
        lines += ["", f"[{depth}]"]
        for name, calls in sorted(table.items()):
            listed = f"'{calls[0]}'" if len(calls) == 1 else "\n" + "".join(f"    '{call}',\n" for call in calls)
            lines.append(f'"{name}" = [{listed}]')
    return "\n".join(lines) + "\n"


def merged(old: Tables, new: Tables) -> Tables:
    """An operation keeps the seeds that it has, so that its repros keep their ids."""
    known = {name for table in old.values() for name in table}
    return {
        depth: {**old.get(depth, {}), **{name: calls for name, calls in table.items() if name not in known}}
        for depth, table in new.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--torch", default="2.16", metavar="RELEASE")
    source.add_argument("--python", metavar="PATH")
    arguments = parser.parse_args()
    chosen = {"python": [arguments.python]} if arguments.python else {"torch": [arguments.torch]}
    target = select_targets(chosen.get("torch", []), [], chosen.get("python", []), [])[-1]
    with target.provide(BuildOptions(), TerminalProgress()) as interpreter, tempfile.TemporaryDirectory() as name:
        folder, python = Path(name), interpreter.python
        installer = Installer(folder, BuildOptions().downloads(folder))
        installer.run("the tables' tools", "pip", "install", "--target=tools", f"--python={python}", *TOOLS)
        found, callables = (ask(python, script, folder / "tools") for script in ("operators.py", "callables.py"))
    old = read_tables(HARVESTED) if HARVESTED.exists() else {}
    write_atomically(HARVESTED, as_toml(merged(old, found)))
    listed = (f"{json.dumps(namespace)}: {json.dumps(members)}" for namespace, members in callables.items())
    write_atomically(CALLABLES, "{\n" + ",\n".join(listed) + "\n}\n")
    new = sorted(
        {name for table in found.values() for name in table} - {name for table in old.values() for name in table}
    )
    print(f"{counted(len(new), 'new operation')} in {target}", *new, sep="\n  ")


if __name__ == "__main__":
    try:
        main()
    except ErrmatrixError as error:
        raise SystemExit(f"error: {error}") from None
