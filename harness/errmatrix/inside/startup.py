"""Copied as `sitecustomize.py` into a folder on PYTHONPATH, so that every Python that the program starts is watched."""

import os
import sys
from types import ModuleType

PACKAGE = "_errmatrix"


def load(home: str, part: str = "watcher", module: str = "session") -> ModuleType:
    """Import a module of the watcher, harvester or worker from the folder `home`, which stays off `sys.path`."""
    import importlib
    import importlib.util

    if PACKAGE not in sys.modules:
        spec = importlib.util.spec_from_file_location(PACKAGE, os.path.join(home, "__init__.py"))
        assert spec is not None
        sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    writes_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return importlib.import_module(f"{PACKAGE}.{part}.{module}")
    finally:
        sys.dont_write_bytecode = writes_bytecode


def run_the_hidden_one() -> None:
    """Import the interpreter's own `sitecustomize`, which this file shadows, if it has one."""
    own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)


if __name__ == "sitecustomize":
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != here]
    try:
        # When `diagnose` or `harvest` runs inside another, only the inner one watches.
        if sys.hexversion >= 0x03080000 and PACKAGE + ".watcher" not in sys.modules:
            with open(os.path.join(here, "part"), "rb") as file:
                load(*os.path.split(os.fsdecode(file.read()))).start_process(os.path.dirname(here))
    finally:
        run_the_hidden_one()
