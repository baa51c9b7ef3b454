"""The known-changes file, which the user owns: reading it, and changing it without losing a comment."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from packaging.requirements import InvalidRequirement

from errmatrix.catalogue.corpus import Entry, bundled_corpus, case_ids
from errmatrix.catalogue.derived_file import bundled_derived
from errmatrix.common.errors import UsageError, did_you_mean
from errmatrix.common.files import exclusively, read_text, read_toml, reject_unknown_keys, tidy_toml, write_atomically
from errmatrix.common.model import Results
from errmatrix.common.subjects import BUNDLED, canonical_name
from errmatrix.reporting.gate import review
from errmatrix.reporting.gate.known import KnownChange, version_range
from errmatrix.results.comparison.kinds import KINDS, canonical_kind
from errmatrix.results.grading.grader import FACT_CHECKS
from errmatrix.results.storage.migrations import is_former_case, successors_of

if TYPE_CHECKING:
    import tomlkit

FORMAT = 1
DEFAULT_PATH = Path("errmatrix-known.toml")
NARROWING_KEYS = ("repros", "facts", "environment", "versions")
KEYS = ("case", "kind", "reason", *NARROWING_KEYS, "link", "exact")


def read_known(path: Path, results: Sequence[Results] = (), entries: Sequence[Entry] = ()) -> list[KnownChange]:
    """Read and validate a known-changes file. It may name bundled cases and packages, or those of the arguments."""
    table = read_toml(path)
    reject_unknown_keys(table, ("format", "change", *review.KEYS), str(path))
    if str(table.get("format", FORMAT)) != str(FORMAT):
        raise UsageError(
            f"{path} has format {table['format']!r}, and this errmatrix reads {FORMAT}. Upgrade errmatrix."
        )
    tables = table.get("change", [])
    if not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
        raise UsageError(f"{path}: start each entry with [[change]], in double brackets.")
    cases = {*case_ids(bundled_corpus()), *bundled_derived(), *(entry.info.id for entry in entries)}
    cases.update(row.case for each in results for row in each.results)
    packages = {*BUNDLED, "python", *(name for each in results for name in each.environment.packages)}
    # What a case imports is known by its distribution's name only once it has been recorded.
    unrecorded = {entry.info.id for entry in entries} - {row.case for each in results for row in each.results}
    known = []
    for number, fields in enumerate(tables, 1):
        where = f"{path}, entry {number}"
        known.append(_convert(fields, where))
        if is_former_case(known[-1].case):
            cases.add(known[-1].case)
        _check(known[-1], where, cases, None if known[-1].case in unrecorded else packages)
    return known


def _convert(table: dict[str, Any], where: str) -> KnownChange:
    fields = {key.strip(): _stripped(value) for key, value in table.items()}
    if misplaced := fields.keys() & set(review.KEYS):
        raise UsageError(
            f"{where} holds {min(misplaced)}. Move that list to the top of the file, above any [[change]]."
        )
    reject_unknown_keys(fields, KEYS, where)
    for key in NARROWING_KEYS:
        if fields.get(key) in ("", []):
            raise UsageError(f"{where}: {key} is empty. Fill it in, or remove the key if the entry is for any.")
    try:
        entry = msgspec.convert(fields, KnownChange)
    except msgspec.ValidationError as error:
        raise UsageError(f"{where}: {error}. An entry needs case, kind and reason, each in quotes.") from error
    case, kind = entry.case.lower(), canonical_kind(entry.kind)
    successors = successors_of(case, kind, entry.repros, exact=entry.exact)
    return msgspec.structs.replace(entry, case=case, kind=kind, successors=successors)


def _table_of(entry: KnownChange) -> dict[str, Any]:
    """Return a new entry as the file holds it: marked `exact` if it would otherwise be read as covering more repros."""
    table = entry.to_json()
    return {**table, "exact": True} if _convert(table, entry.case).successors.repros else table


def _check(entry: KnownChange, where: str, cases: Collection[str], packages: Collection[str] | None) -> None:
    for label, typed, choices, way_out in [
        ("case", entry.case, cases, "`errmatrix list` shows the cases."),
        ("kind", entry.kind, KINDS, f"The kinds are {', '.join(KINDS)}."),
        *(("fact", fact, FACT_CHECKS, f"The facts are {', '.join(FACT_CHECKS)}.") for fact in entry.facts),
    ]:
        if typed not in choices:
            raise UsageError(f"{where}: unknown {label} {typed!r}.{did_you_mean(typed, choices) or ' ' + way_out}")
    if not entry.reason:
        raise UsageError(f"{where}: the reason is empty. Say why this change is acceptable.")
    try:
        named = entry.versions and canonical_name(version_range(entry.versions, "torch").name)
        if named and packages and named not in packages:
            raise InvalidRequirement
    except InvalidRequirement as error:
        raise UsageError(
            f'{where}: versions = {entry.versions!r} is not a range. Write one like "torch>=2.10,<2.12", '
            f"for one of {', '.join(sorted(packages or BUNDLED))}."
        ) from error


def _stripped(value: object) -> object:
    if isinstance(value, list):
        return [_stripped(item) for item in value]
    return value.strip() if isinstance(value, str) else value


@dataclass
class _Draft:
    """A known-changes file that is being edited. `ending` is text to append after the document."""

    document: "tomlkit.TOMLDocument"
    entries: list[KnownChange]
    ending: str = ""


@contextmanager
def _editing(path: Path) -> Iterator[_Draft]:
    """Yield a draft of the file and save it afterwards, under a lock so that parallel jobs lose no edits."""
    import tomlkit

    with exclusively(path):
        text = read_text(path) if path.exists() else f"# Changes that `errmatrix check` lets pass.\nformat = {FORMAT}\n"
        document = tomlkit.parse(tidy_toml(text))
        draft = _Draft(document, [_convert(table, str(path)) for table in document.unwrap().get("change", [])])
        yield draft
        updated = "\n\n".join(filter(None, [document.as_string().rstrip("\n"), draft.ending.strip("\n")])) + "\n"
        write_atomically(path, updated.replace("\n", "\r\n" if "\r\n" in text else "\n"))


def append_known(path: Path, entries: Sequence[KnownChange]) -> None:
    import tomlkit

    with _editing(path) as draft:
        tables = [each for each in map(_table_of, entries) if _convert(each, str(path)) not in draft.entries]
        if isinstance(existing := draft.document.get("change"), tomlkit.items.Array):
            existing.extend(tables)
        elif tables:
            draft.ending = tomlkit.dumps({"change": tables})


def remove_known(path: Path, entries: Collection[KnownChange]) -> None:
    from tomlkit.items import Table

    with _editing(path) as draft:
        tables: Any = draft.document.get("change", [])
        for place in reversed([place for place, entry in enumerate(draft.entries) if entry in entries]):
            # A comment above an entry belongs, as TOML is parsed, to the table before it.
            comments = _closing_comments(tables[place]) if isinstance(tables[place], Table) else ""
            del tables[place]
            if place < len(tables):
                tables[place].trivia.indent = comments + tables[place].trivia.indent
            else:
                draft.ending = comments + draft.ending


def _closing_comments(table: "tomlkit.items.Table") -> str:
    body = table.value.body
    last_key = max(place for place, (key, _) in enumerate(body) if key is not None)
    return "".join(item.as_string() for _, item in body[last_key + 1 :]).lstrip("\n")
