"""The corpus: one TOML file for each case, with its description and its repros."""

import ast
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from errmatrix.errors import UsageError
from errmatrix.files import read_toml, write_atomically
from errmatrix.model import CaseInfo, Repro, Script

FORMAT = 1


@dataclass(frozen=True)
class Entry:
    """A case and its repros."""

    info: CaseInfo
    repros: tuple[Repro, ...] = ()


class _File(msgspec.Struct):
    format: int
    case: CaseInfo
    repro: list[Repro] = []


def builtin_folder() -> Path:
    """`errmatrix/_cases` in a wheel, and `cases` in a checkout."""
    package = Path(__file__).parents[1]
    return package / "_cases" if (package / "_cases").is_dir() else package.parents[1] / "cases"


def bundled_corpus() -> Path:
    return builtin_folder() / "corpus"


def entry_path(folder: Path, case_id: str) -> Path:
    return folder / f"{case_id}.toml"


def case_ids(folder: Path) -> list[str]:
    """Read from the file names, so that selecting a few cases parses a few files."""
    return sorted(file.relative_to(folder).as_posix().removesuffix(".toml") for file in folder.glob("*/*/*.toml"))


def read_entry(folder: Path, case_id: str) -> Entry | None:
    path = entry_path(folder, case_id)
    if not path.exists():
        return None
    table = read_toml(path)
    way_out = "Delete the file and run `errmatrix generate`."
    if isinstance(table.get("format"), int) and table["format"] > FORMAT:
        raise UsageError(f"{path} has format {table['format']}, newer than format {FORMAT}. Upgrade errmatrix.")
    try:
        file = msgspec.convert(table, _File)
        if folder != bundled_corpus():
            for repro in file.repro:
                _check_scripts(repro)
    except (msgspec.ValidationError, SyntaxError, ValueError) as error:
        raise UsageError(f"{path} is not a corpus file: {error}. {way_out}") from error
    if file.case.id != case_id:
        raise UsageError(f"{path} describes the case {file.case.id}, not {case_id}. {way_out}")
    return Entry(file.case, tuple({repro.id: repro for repro in file.repro}.values()))


def _check_scripts(repro: Repro) -> None:
    ast.parse(repro.control)
    for script in filter(None, (repro.script, repro.grading)):
        if script.line not in [statement.lineno for statement in ast.parse(script.source).body]:
            raise ValueError(f"no statement of a script starts on its `line`, {script.line}")


def write_entry(folder: Path, entry: Entry) -> None:
    lines = ["# Written by `errmatrix generate`.", f"format = {FORMAT}", "", "[case]"]
    lines += _pairs(msgspec.to_builtins(entry.info))
    for repro in entry.repros:
        fields = {"draws": repro.draws, "grading_draws": repro.grading_draws, "alone": repro.alone or None}
        lines += ["", f"[[repro]]  # {repro.id}", *_pairs({**fields, "control": repro.control})]
        lines += _script_table("script", repro.script) + _script_table("grading", repro.grading)
    write_atomically(entry_path(folder, entry.info.id), "\n".join(lines) + "\n")


def _script_table(name: str, script: Script | None) -> list[str]:
    return [] if script is None else [f"[repro.{name}]", *_pairs(msgspec.to_builtins(script))]


def _pairs(table: dict[str, Any]) -> list[str]:
    return [f"{key} = {_toml_value(value)}" for key, value in table.items() if value is not None]


def _toml_value(value: object) -> str:
    """Scripts are literal strings, so that they read in the file as they run."""
    if isinstance(value, dict):
        return "{ " + ", ".join(_pairs(value)) + " }"
    if isinstance(value, str) and "\n" in value and not re.search(r"'''|[\x00-\x08\x0b-\x1f\x7f]", value):
        return f"'''\n{value}'''"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
