"""Changes that the user has accepted, and what each of them covers."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

import msgspec
from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from errmatrix.common.model import Environment, Row
from errmatrix.common.subjects import canonical_name
from errmatrix.results.comparison.changes import Change
from errmatrix.results.comparison.kinds import UNCHECKED_KINDS
from errmatrix.results.grading.grader import FACT_CHECKS
from errmatrix.results.storage.migrations import Successors
from errmatrix.running.runtimes import CPU, runtime_of


class KnownChange(msgspec.Struct, frozen=True, omit_defaults=True):
    """One accepted change. `repros` and `facts` narrow it; `environment` and `versions` describe the new side.

    It also holds for its `successors`, which are no key of the file: they are worked out when the file is read.
    """

    case: str
    kind: str
    reason: str
    repros: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()
    environment: str | None = None
    versions: str | None = None
    link: str | None = None
    exact: bool = False
    successors: Successors = Successors()

    def to_json(self) -> dict[str, Any]:
        """Return the keys that the file holds."""
        keys: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        keys.pop("successors", None)
        return keys

    def applies_to(self, environment: Environment) -> bool:
        if self.environment and not fnmatchcase(environment.name, self.environment):
            return False
        if not self.versions:
            return True
        wanted = version_range(self.versions, environment.library)
        installed = environment.versions.get(canonical_name(wanted.name))
        try:
            # A nightly or a source build of 2.10 counts as 2.10.
            return wanted.specifier.contains(Version(installed or "").base_version)
        except InvalidVersion:
            return False

    def concerns(self, row: Row, change: Change) -> bool:
        repros = {*self.repros, *self.successors.repros}
        same_repro = row.case in self.cases and (not self.repros or row.repro in repros)
        return same_repro and not self.kinds.isdisjoint(change.kinds)

    @property
    def cases(self) -> set[str]:
        return {self.case, *self.successors.cases}

    @property
    def kinds(self) -> set[str]:
        return UNCHECKED_KINDS if self.kind in UNCHECKED_KINDS else {self.kind, *self.successors.kinds}


def is_covered(change: Change, entries: Sequence[KnownChange], failing: Collection[str]) -> bool:
    """Whether the entries that concern a change account for every part of it that would fail."""
    kinds = {kind for entry in entries for kind in entry.kinds}
    facts = {fact for entry in entries if entry.kind == "fact-lost" for fact in entry.facts or FACT_CHECKS}
    needed = {kind for kind in change.kinds if kind in failing}
    return bool(entries) and needed <= kinds and ("fact-lost" not in needed or set(change.lost) <= facts)


def version_range(versions: str, library: str) -> Requirement:
    """Parse a `versions` value. A range with no package name, such as `>=2.10`, applies to `library`."""
    return Requirement(library + versions if versions[0] in "<>=!~" else versions)


def entries_for(
    changes: Iterable[tuple[Row, Change, Environment, str]], reason: str, link: str | None = None
) -> list[KnownChange]:
    """Return the narrowest entries that cover the changes, each valid from its package's current version on."""
    repros: defaultdict[KnownChange, set[str]] = defaultdict(set)
    for row, change, environment, package in changes:
        for kind in change.kinds:
            entry = KnownChange(
                row.case,
                kind,
                reason,
                facts=change.lost if kind == "fact-lost" else (),
                environment=environment.name if runtime_of(environment) != CPU else None,
                versions=_versions_from(package, environment),
                link=link,
            )
            repros[entry].add(row.repro)
    return [msgspec.structs.replace(entry, repros=tuple(sorted(ids))) for entry, ids in repros.items()]


def _versions_from(package: str, environment: Environment) -> str | None:
    try:
        return f"{package}>={Version(environment.version_of(package)).base_version}"
    except InvalidVersion:
        return None
