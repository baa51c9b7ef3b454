"""`[tool.errmatrix]` in the nearest pyproject.toml."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from errmatrix.errors import UsageError
from errmatrix.files import read_toml, reject_unknown_keys


@dataclass(frozen=True)
class Config:
    """Defaults for the options of the same names. Paths are relative to the file that gives them."""

    torch: tuple[str, ...] = ()
    pillow: tuple[str, ...] = ()
    python: tuple[str, ...] = ()
    device: tuple[str, ...] = ()
    fail_on: tuple[str, ...] = ()
    cases: tuple[Path, ...] = ()
    corpus: Path | None = None
    out: Path | None = None
    known: Path | None = None
    baseline: Path | None = None
    torch_backend: str | None = None


def load_config(start: Path | None = None) -> Config:
    here = start or Path.cwd()
    path = next((file for folder in (here, *here.parents) if (file := folder / "pyproject.toml").is_file()), None)
    tools = read_toml(path).get("tool", {}) if path else {}
    table = tools.get("errmatrix", {}) if isinstance(tools, dict) else {}
    if not path or table == {}:
        return Config()
    where = f"{path}, [tool.errmatrix]"
    if not isinstance(table, dict):
        raise UsageError(f"{where} is not a table. Start it with [tool.errmatrix], in single brackets.")
    table = {key.strip().lower().replace("_", "-"): value for key, value in table.items()}
    reject_unknown_keys(table, [each.name.replace("_", "-") for each in fields(Config)], where)
    values = {
        key.replace("-", "_"): _convert(key, _strings(key, value, where), path.parent, where)
        for key, value in table.items()
    }
    return Config(**values)


def _strings(key: str, value: object, where: str) -> list[str]:
    items = value if isinstance(value, list) else [value]
    for item in items:
        if key in ("torch", "pillow") and type(item) in (int, float):
            raise UsageError(
                f"{where}: {key} holds the number {item}, and TOML reads 2.10 as 2.1. "
                f'Put each version in quotes, as in {key} = ["{"2.10" if key == "torch" else "9.5"}"].'
            )
        if not isinstance(item, str) or not item.strip():
            raise UsageError(f"{where}: {key} holds {item!r}. Give a string in quotes, or a list of them.")
    return [str(item).strip() for item in items]


def _convert(key: str, items: list[str], folder: Path, where: str) -> Any:
    paths = [folder / Path(item).expanduser() for item in items]
    if key == "cases":
        return tuple(paths)
    if key == "python":  # A bare name is looked up on PATH.
        return tuple(str(path) if path.exists() else item for item, path in zip(items, paths, strict=True))
    if key in ("torch", "pillow", "device", "fail-on"):
        return tuple(items)
    if len(items) != 1:
        raise UsageError(f"{where}: {key} takes one value, not {len(items)}.")
    return items[0] if key == "torch-backend" else paths[0]
