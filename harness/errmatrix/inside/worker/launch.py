"""Start the server, or one spawned child, without leaving this folder on the import path."""

from __future__ import annotations

import sys

# A script that ran beside `server.py` would find it under that name.
if sys.path and not getattr(sys.flags, "safe_path", False) and not sys.flags.isolated:
    del sys.path[0]

import importlib
import importlib.util
import json
import os

PACKAGE = "_errmatrix"


def main() -> None:
    folder = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    spec = importlib.util.spec_from_file_location(PACKAGE, os.path.join(folder, "__init__.py"))
    assert spec is not None
    sys.modules.setdefault(PACKAGE, importlib.util.module_from_spec(spec))
    writes_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    role = importlib.import_module(f"{PACKAGE}.worker.{sys.argv[1]}")
    sys.dont_write_bytecode = writes_bytecode
    role.main(json.loads(sys.argv[2]))


if __name__ == "__main__":
    main()
