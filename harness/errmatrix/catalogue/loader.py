"""Loading case files by path. The built-in ones load exactly as a user's do."""

import importlib
import itertools
import sys
import traceback
import types
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from errmatrix.catalogue.case import Case
from errmatrix.catalogue.corpus import builtin_folder
from errmatrix.catalogue.declaring import collecting
from errmatrix.common.errors import UsageError

_package_numbers = itertools.count()


@cache
def builtin_cases() -> dict[str, Case]:
    return load_cases([builtin_folder()])


def load_cases(folders: Iterable[Path]) -> dict[str, Case]:
    """The cases of every `*.py` below the folders. Files whose names start with `_` are helpers."""
    loaded: dict[str, Case] = {}
    for folder in dict.fromkeys(folder.resolve() for folder in folders):
        for case in _load_folder(folder):
            first = loaded.setdefault(case.info.id, case)
            if first is not case:
                raise UsageError(f"Duplicate case id {case.info.id}, at {first.origin} and {case.origin}. Rename one.")
    return loaded


def _load_folder(path: Path) -> list[Case]:
    if not path.exists():
        raise UsageError(f"--cases {path} does not exist. Give the folder that holds your case files.")
    folder, files = (path, sorted(path.rglob("*.py"))) if path.is_dir() else (path.parent, [path])
    # A package of its own lets case files import their helpers relatively.
    package = types.ModuleType(f"_errmatrix_cases_{next(_package_numbers)}")
    package.__path__ = [str(folder)]
    sys.modules[package.__name__] = package
    importlib.invalidate_caches()
    with collecting() as found:
        for file in files:
            parts = file.relative_to(folder).with_suffix("").parts
            if not any(part.startswith(("_", ".")) for part in parts):
                _import(".".join([package.__name__, *parts]), file)
    if not found:
        raise UsageError(f"--cases {path} declares no case. Decorate a function there with errmatrix.case.")
    return found


def _import(name: str, file: Path) -> None:
    # Bytecode would litter the user's folder, and go stale on an edit within the same second.
    writes_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        importlib.import_module(name)
    except UsageError:
        raise
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        place = f"{file}, line {lines[-1]}" if lines else file
        raise UsageError(
            f"The case file {place} does not import: {type(error).__name__}: {error}. "
            "Mend it, or start its name with _ if it holds no cases."
        ) from error
    finally:
        sys.dont_write_bytecode = writes_bytecode
