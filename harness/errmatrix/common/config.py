"""Reading the `[tool.errmatrix]` table of the nearest pyproject.toml."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from errmatrix.common.errors import UsageError
from errmatrix.common.files import read_toml, reject_unknown_keys

DEFAULT_OUT, DEFAULT_CORPUS = Path("errmatrix-out"), Path("errmatrix-corpus")
Text = Annotated[str, msgspec.Meta(min_length=1)]
# The keys that hold a list. A bare value is read as a list of one.
LIST_KEYS = (
    *("torch", "pillow", "python", "package", "device", "mode"),
    *("fail-on", "cases", "tier", "library", "without", "allow-write", "pass-env"),
)
VERSION_EXAMPLES = {"torch": "2.10", "pillow": "9.5"}


class Config(msgspec.Struct, frozen=True, rename="kebab"):
    """Defaults for the options of the same names. Paths are relative to the file that gives them."""

    torch: tuple[Text, ...] = ()
    pillow: tuple[Text, ...] = ()
    python: tuple[Text, ...] = ()
    package: tuple[Text, ...] = ()
    device: tuple[Text, ...] = ()
    mode: tuple[Text, ...] = ()
    fail_on: tuple[Text, ...] = ()
    without: tuple[Text, ...] = ()
    cases: tuple[Path, ...] = ()
    tier: tuple[Text, ...] = ()
    library: tuple[Text, ...] = ()
    builtin: bool = True
    corpus: Path | None = None
    out: Path | None = None
    known: Path | None = None
    baseline: Text | None = None
    torch_backend: Text | None = None
    allow_write: tuple[Path, ...] = ()
    allow_network: bool = False
    pass_env: tuple[Text, ...] = ()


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
    reject_unknown_keys(table, Config.__struct_encode_fields__, where)

    def resolve(_: type, text: Any) -> Path:
        if not isinstance(text, str) or not text:
            raise ValueError(f"Expected a path, got {text!r}")
        return path.parent / Path(text).expanduser()

    try:
        config = msgspec.convert({key: _tidy(key, table[key], where) for key in table}, Config, dec_hook=resolve)
    except msgspec.ValidationError as error:
        raise UsageError(
            f"{where}: {error}. Give a string in quotes. {', '.join(LIST_KEYS)} take a list of them too, "
            "builtin and allow-network take true or false, and every other key takes one value."
        ) from error

    def path_or_name(text: str) -> str:
        return str(resolve(Path, text)) if resolve(Path, text).exists() else text

    baseline = config.baseline
    if baseline and not baseline.startswith("published:"):
        baseline = str(resolve(Path, baseline))
    pythons, packages = tuple(map(path_or_name, config.python)), tuple(map(path_or_name, config.package))
    return msgspec.structs.replace(config, python=pythons, package=packages, baseline=baseline)


def _tidy(key: str, value: object, where: str) -> object:
    """Return a setting stripped, as a list or a bare value as its key requires. Reject an unquoted version."""
    items = [
        item.strip() if isinstance(item, str) else item for item in (value if isinstance(value, list) else [value])
    ]
    for item in items:
        if key in VERSION_EXAMPLES and type(item) in (int, float):
            raise UsageError(
                f"{where}: {key} holds the number {item}, and TOML reads 2.10 as 2.1. "
                f'Put each version in quotes, as in {key} = ["{VERSION_EXAMPLES[key]}"].'
            )
    return items if key in LIST_KEYS or len(items) != 1 else items[0]
