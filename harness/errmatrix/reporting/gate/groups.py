"""Grouping a check's failures by cause, since a maintainer fixes causes and not single repros."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from errmatrix.common.messages import signature
from errmatrix.reporting.gate.report import Difference
from errmatrix.results.comparison.kinds import UNCHECKED_KINDS


@dataclass(frozen=True)
class Group:
    """Failures with one cause, in the report's order. The first is shown as the example."""

    members: list[Difference]

    @property
    def example(self) -> Difference:
        return self.members[0]

    @property
    def cases(self) -> list[str]:
        return list(dict.fromkeys(each.new.case for each in self.members))


def grouped(differences: Iterable[Difference]) -> list[Group]:
    found = defaultdict(list)
    for difference in differences:
        found[_cause(difference)].append(difference)
    return list(map(Group, found.values()))


def _cause(difference: Difference) -> tuple[object, ...]:
    """Return a failure's grouping key: the new message, or else the old one, or else the operation."""
    old, new, kind = difference.old, difference.new, difference.change.kind
    common = difference.environment.name, tuple(difference.owners), "unchecked" if kind in UNCHECKED_KINDS else kind
    if kind == "result-changed":
        return *common, new.script.facts.operation[:1] or new.case
    if new.outcome.message is not None:
        return *common, new.outcome.type, signature(replace(new.outcome, kind="raised"))
    if old.outcome.has_message:
        return *common, signature(old.outcome), old.outcome.frames[-1:] if new.outcome.kind == "accepted" else ()
    return *common, new.script.facts.operation[:1] or new.case
