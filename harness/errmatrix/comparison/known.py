"""The known-changes file, which the user owns."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import msgspec
from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from errmatrix.comparison.changes import KINDS, UNCHECKED_KINDS, Change, canonical_kind
from errmatrix.errors import UsageError, did_you_mean
from errmatrix.files import read_text, read_toml, reject_unknown_keys, tidy_toml, write_atomically
from errmatrix.grading.grader import FACT_CHECKS
from errmatrix.model import Environment, Row

FORMAT = 1
DEFAULT_PATH = Path("errmatrix-known.toml")
VERSIONED = ("torch", "torchvision", "pillow", "numpy", "python")


class KnownChange(msgspec.Struct, frozen=True, omit_defaults=True):
    """`repros` and `facts` narrow the entry; `environment` and `versions` describe the new side."""

    case: str
    kind: str
    reason: str
    repros: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()
    environment: str | None = None
    versions: str | None = None
    link: str | None = None

    def applies_to(self, environment: Environment) -> bool:
        if self.environment and not fnmatchcase(environment.name, self.environment):
            return False
        if not self.versions:
            return True
        wanted = _requirement(self.versions, environment.library)
        installed = {**environment.packages, "python": environment.python}.get(wanted.name.lower())
        try:
            # A nightly or a source build of 2.10 counts as 2.10.
            return wanted.specifier.contains(Version(installed or "").base_version)
        except InvalidVersion:
            return False

    def concerns(self, row: Row, change: Change) -> bool:
        kinds = UNCHECKED_KINDS if self.kind in UNCHECKED_KINDS else {self.kind}
        same_repro = row.case == self.case and (not self.repros or row.repro in self.repros)
        return same_repro and not kinds.isdisjoint(change.kinds)


def is_covered(change: Change, entries: Sequence[KnownChange], failing: Collection[str]) -> bool:
    """Whether the entries that concern a change account for every part of it that would fail."""
    kinds = {entry.kind for entry in entries}
    kinds |= UNCHECKED_KINDS if kinds & UNCHECKED_KINDS else set()
    facts = {fact for entry in entries if entry.kind == "fact-lost" for fact in entry.facts or FACT_CHECKS}
    needed = {kind for kind in change.kinds if kind in failing}
    return bool(entries) and needed <= kinds and ("fact-lost" not in needed or set(change.lost) <= facts)


def read_known(path: Path, case_ids: Collection[str]) -> list[KnownChange]:
    table = read_toml(path)
    reject_unknown_keys(table, ("format", "change"), str(path))
    if str(table.get("format", FORMAT)) != str(FORMAT):
        raise UsageError(
            f"{path} has format {table['format']!r}, and this errmatrix reads {FORMAT}. Upgrade errmatrix."
        )
    entries = table.get("change", [])
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise UsageError(f"{path}: start each entry with [[change]], in double brackets.")
    return [_read_entry(entry, f"{path}, entry {number}", case_ids) for number, entry in enumerate(entries, 1)]


def _read_entry(table: dict[str, Any], where: str, case_ids: Collection[str]) -> KnownChange:
    fields = {key.strip(): _stripped(value) for key, value in table.items()}
    reject_unknown_keys(fields, KnownChange.__struct_fields__, where)
    try:
        entry = msgspec.convert(fields, KnownChange)
    except msgspec.ValidationError as error:
        raise UsageError(f"{where}: {error}. An entry needs case, kind and reason, each in quotes.") from error
    entry = msgspec.structs.replace(entry, case=entry.case.lower(), kind=canonical_kind(entry.kind))
    for label, typed, choices in [
        ("case", entry.case, case_ids),
        ("kind", entry.kind, KINDS),
        *(("fact", fact, FACT_CHECKS) for fact in entry.facts),
    ]:
        if typed not in choices:
            raise UsageError(f"{where}: unknown {label} {typed!r}.{did_you_mean(typed, choices)}")
    if not entry.reason:
        raise UsageError(f"{where}: the reason is empty. Say why this change is acceptable.")
    try:
        if entry.versions and _requirement(entry.versions, "torch").name.lower() not in VERSIONED:
            raise InvalidRequirement
    except InvalidRequirement as error:
        raise UsageError(
            f'{where}: versions = {entry.versions!r} is not a range. Write one like "torch>=2.10,<2.12", '
            f"for one of {', '.join(VERSIONED)}."
        ) from error
    return entry


def _stripped(value: object) -> object:
    if isinstance(value, list):
        return [_stripped(item) for item in value]
    return value.strip() if isinstance(value, str) else value


def _requirement(versions: str, library: str) -> Requirement:
    return Requirement(library + versions if versions[0] in "<>=!~" else versions)


def entries_for(
    changes: Iterable[tuple[Row, Change, Environment]], reason: str, link: str | None = None
) -> list[KnownChange]:
    """The narrowest entries that cover these changes, from their library's release onwards."""
    groups: dict[tuple[str, str, tuple[str, ...], str | None, str | None], list[str]] = defaultdict(list)
    for row, change, environment in changes:
        for kind in change.kinds:
            facts = change.lost if kind == "fact-lost" else ()
            scope = (_versions_from(environment), environment.name if environment.device_type != "cpu" else None)
            groups[row.case, kind, facts, *scope].append(row.repro)
    return [
        KnownChange(case, kind, reason, tuple(sorted(set(repros))), facts, name, versions, link)
        for (case, kind, facts, versions, name), repros in groups.items()
    ]


def _versions_from(environment: Environment) -> str | None:
    try:
        return f"{environment.library}>={Version(environment.version).base_version}"
    except InvalidVersion:
        return None


def append_known(path: Path, entries: Sequence[KnownChange]) -> None:
    """Add entries, and keep the file's comments, layout and line endings."""
    import tomlkit

    text = read_text(path) if path.exists() else f"# Changes that `errmatrix check` lets pass.\nformat = {FORMAT}\n"
    newline = "\r\n" if "\r\n" in text else "\n"
    document = tomlkit.parse(tidy_toml(text))
    tables = [msgspec.json.decode(msgspec.json.encode(entry)) for entry in entries]
    if isinstance(document.get("change"), tomlkit.items.Array):
        for table in tables:
            document["change"].append(table)
        updated = document.as_string()
    else:
        updated = document.as_string().rstrip("\n") + "\n\n" + tomlkit.dumps({"change": tables})
    write_atomically(path, updated.replace("\n", newline))
