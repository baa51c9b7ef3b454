"""The corpus: one TOML file for each case, with its description and its repros."""

import os
import re
import tomllib
from dataclasses import dataclass
from functools import cache
from glob import glob
from pathlib import Path
from typing import Any

import msgspec

from errmatrix.common.errors import UsageError
from errmatrix.common.files import read_toml, write_atomically
from errmatrix.common.model import CaseInfo, Repro
from errmatrix.common.scripts import parse

FORMAT = 1
_NOT_LITERAL = re.compile(r"'''|'\Z|[\x00-\x08\x0b-\x1f\x7f]")


@dataclass(frozen=True)
class Entry:
    """A case and its repros."""

    info: CaseInfo
    repros: tuple[Repro, ...] = ()


class _File(msgspec.Struct):
    format: int
    case: CaseInfo
    repro: list[Repro] = []


@cache
def builtin_folder() -> Path:
    """Return the folder of the built-in cases: `errmatrix/_cases` in a wheel, `cases` in a checkout."""
    package = Path(__file__).parents[1]
    return package / "_cases" if (package / "_cases").is_dir() else package.parents[1] / "cases"


@cache
def bundled_corpus() -> Path:
    return builtin_folder() / "corpus"


def entry_path(folder: Path, case_id: str) -> Path:
    return folder / f"{case_id}.toml"


def case_ids(folder: Path) -> list[str]:
    """Return the ids of a corpus's written cases from the file names alone, without parsing any file."""
    return sorted(name.replace(os.sep, "/").removesuffix(".toml") for name in glob("*/*/*.toml", root_dir=folder))


@cache
def _bundled_table(text: str) -> dict[str, Any]:
    return tomllib.loads(text)


def read_entry(folder: Path, case_id: str) -> Entry | None:
    path = entry_path(folder, case_id)
    if not path.exists():
        return None
    is_bundled = folder == bundled_corpus()
    table = _bundled_table(path.read_text(encoding="utf-8")) if is_bundled else read_toml(path)
    way_out = "Delete the file and run `errmatrix generate`."
    if isinstance(table.get("format"), int) and table["format"] > FORMAT:
        raise UsageError(f"{path} has format {table['format']}, newer than format {FORMAT}. Upgrade errmatrix.")
    try:
        file = msgspec.convert(table, _File)
        if not is_bundled:
            for repro in file.repro:
                check_scripts(repro)
    except (msgspec.ValidationError, SyntaxError, ValueError) as error:
        raise UsageError(f"{path} is not a corpus file: {error}. {way_out}") from error
    if file.case.id != case_id:
        raise UsageError(f"{path} describes the case {file.case.id}, not {case_id}. {way_out}")
    return Entry(file.case, tuple({repro.id: repro for repro in file.repro}.values()))


def check_scripts(repro: Repro) -> None:
    parse(repro.control)
    for script in filter(None, (repro.script, repro.grading)):
        if script.line not in [statement.lineno for statement in parse(script.source).body]:
            raise ValueError(f"no statement of a script starts on its `line`, {script.line}")


def write_entry(folder: Path, entry: Entry) -> None:
    import tomlkit

    document = tomlkit.document().add(tomlkit.comment("Written by `errmatrix generate`."))
    document.update(format=FORMAT, case=_for_toml(msgspec.to_builtins(entry.info)))
    tables = tomlkit.aot()
    for repro in entry.repros:
        fields: dict[str, object] = {"draws": repro.draws, "grading_draws": repro.grading_draws}
        fields |= {"alone": repro.alone or None, "is_harmless": repro.is_harmless or None}
        table = tomlkit.item(_for_toml({"released_id": repro.released_id, **fields, "control": repro.control})).comment(
            repro.id
        )
        for name, script in (("script", repro.script), ("grading", repro.grading)):
            if script:
                table[name] = _for_toml(msgspec.to_builtins(script))
        tables.append(table)
    document["repro"] = tables
    write_atomically(entry_path(folder, entry.info.id), document.as_string())


def _for_toml(fields: dict[str, Any]) -> dict[str, Any]:
    """Convert fields for a readable TOML file: scripts become literal strings and dicts inline tables."""
    import tomlkit

    table: dict[str, Any] = {}
    for key, value in fields.items():
        if isinstance(value, dict):
            table[key] = tomlkit.inline_table()
            table[key].update(value)
        elif isinstance(value, str) and "\n" in value and not _NOT_LITERAL.search(value):
            table[key] = tomlkit.value(f"'''\n{value}'''")
        elif value is not None:
            table[key] = value
    return table
