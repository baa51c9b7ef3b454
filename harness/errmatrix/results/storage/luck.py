"""Luck tables: which published outcomes depend on chance. They are frozen, so a new record changes no verdict.

A baseline names its table by the hash of its text. No table ever changes or leaves the package.
"""

from collections.abc import Iterable
from functools import cache

import msgspec

from errmatrix.catalogue.editions import LUCK, freeze, newest_edition, thaw
from errmatrix.common.errors import UsageError
from errmatrix.common.messages import quotes_stray_memory
from errmatrix.common.model import Environment, Row, deaths_among
from errmatrix.results.storage.record import Record, Variant


class Luck(msgspec.Struct, frozen=True):
    """One luck table: the repros, cases and operations whose outcomes may vary between runs.

    Attributes:
        strays: By case and repro, whether any release crashed on it or touched stray memory.
        unchecked: The cases that some release left unchecked.
        unsteady: By release, the operations that read stray memory even in a valid call.
    """

    strays: dict[str, dict[str, bool]] = {}
    unchecked: frozenset[str] = frozenset()
    unsteady: dict[str, frozenset[str]] = {}

    def has_strayed(self, row: Row) -> bool | None:
        """Whether the repro (if unknown, any of its case) ever crashed or misused memory. None for an unknown case."""
        repros = self.strays.get(row.case)
        return None if repros is None else repros.get(row.repro, any(repros.values()))

    def is_unsteady(self, row: Row, environment: Environment) -> bool:
        """Whether this release fails at random in the row's operation, which makes the row useless as a baseline."""
        return not self.unsteady_in(environment).isdisjoint(row.script.facts.operation)

    def unsteady_in(self, environment: Environment) -> frozenset[str]:
        return self.unsteady.get(_release_of(environment), frozenset())


@cache
def read_luck(name: str) -> Luck:
    if (text := thaw(LUCK, name)) is None:
        raise UsageError(f"The baseline names the table {name!r}, which only a newer errmatrix has. Upgrade errmatrix.")
    return msgspec.json.decode(text, type=Luck)


def newest_luck() -> Luck:
    return read_luck(newest_edition(LUCK))


def add_luck(record: Record, former_cases: Iterable[tuple[str, str]]) -> str:
    """Freeze the record's table as the newest, and return its name. Each former case gets its successor's entry."""
    strays: dict[str, dict[str, bool]] = {}
    unsteady: dict[str, set[str]] = {}
    for row in record.rows:
        strays.setdefault(row.case, {})[row.repro] = any(map(_has_strayed, row.variants))
        for environment, cell in zip(record.environments, row.cells, strict=True):
            outcome = None if cell is None else row.variants[cell].outcome
            if outcome and outcome.kind == "unsupported" and quotes_stray_memory(outcome, row.control):
                unsteady.setdefault(_release_of(environment), set()).update(row.script.facts.operation[:1])
    strays |= {old: strays[new] for old, new in former_cases if new in strays and old not in strays}
    unchecked = {row.case for row in record.rows if any(each.outcome.verdict == "unchecked" for each in row.variants)}
    table = Luck(strays, frozenset(unchecked), {name: frozenset(each) for name, each in unsteady.items()})
    return freeze(LUCK, msgspec.json.encode(table, order="sorted"))


def _has_strayed(variant: Variant) -> bool:
    return variant.outcome.has_strayed or bool(deaths_among(variant.plain_runs))


def _release_of(environment: Environment) -> str:
    return f"{environment.library} {environment.version}"
