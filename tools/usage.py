"""Count the calls of each operation in the sources of widely used model libraries, by which `worklist` ranks.

    python tools/usage.py

A function or a class counts where an import names it. A method counts by its name, in the files that import its
library, unless Python's own texts and containers have one of that name. A subscript counts if it has several
parts, one of them a slice.
"""

import ast
import json
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from errmatrix.catalogue.selection import CaseSelection
from errmatrix.common.files import write_atomically
from errmatrix.reporting.worklist.usage import COUNTS, usage_key

SOURCES = ["transformers==4.57.1", "diffusers==0.35.2", "timm==1.0.22", "ultralytics==8.3.225"]
RECEIVERS = {"torch": "torch.Tensor", "PIL": "PIL.Image.Image"}
COMMON_METHODS = {name for kind in (str, list, dict, set) for name in dir(kind)}


def calls_in(tree: ast.Module) -> Iterator[str]:
    names: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {each.asname: each.name for each in node.names if each.asname}
            names |= {top: top for each in node.names if not each.asname for top in each.name.split(".")[:1]}
        elif isinstance(node, ast.ImportFrom) and node.module:
            names |= {each.asname or each.name: f"{node.module}.{each.name}" for each in node.names}
    receivers = [RECEIVERS[top] for top in {each.partition(".")[0] for each in names.values()} & RECEIVERS.keys()]
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            root, dot, rest = ast.unparse(node.func).partition(".")
            if root in names:
                yield names[root] + dot + rest
            elif (
                isinstance(node.func, ast.Attribute) and node.func.attr not in COMMON_METHODS and root + dot != "self."
            ):
                yield from (f"{each}.{node.func.attr}" for each in receivers)
        elif isinstance(node, ast.Subscript) and "torch.Tensor" in receivers:
            parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else []
            if any(isinstance(each, ast.Slice) for each in parts):
                yield f"torch.Tensor.__{'get' if isinstance(node.ctx, ast.Load) else 'set'}item__"


def main() -> None:
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder, *SOURCES], check=True)
        for path in Path(folder).glob("*.whl"):
            with zipfile.ZipFile(path) as wheel:
                for name in (each for each in wheel.namelist() if each.endswith(".py")):
                    counts.update(map(usage_key, calls_in(ast.parse(wheel.read(name)))))
    known = {usage_key(entry.info.operation) for entry in CaseSelection().entries()}
    calls = {name: count for name, count in sorted(counts.items()) if name in known}
    write_atomically(COUNTS, json.dumps({"sources": SOURCES, "calls": calls}, indent=0) + "\n")


if __name__ == "__main__":
    main()
