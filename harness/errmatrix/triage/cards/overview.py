"""An operation's overview: each of its cases, and what the newest release does with it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from errmatrix.catalogue.lookup import find_cases
from errmatrix.common.messages import describe
from errmatrix.common.model import CaseInfo
from errmatrix.common.text import counted, one_line, rounded
from errmatrix.triage.cards.card import Card

MESSAGE_WIDTH = 110


@dataclass(frozen=True)
class Overview:
    cards: list[Card]

    @property
    def operations(self) -> list[str]:
        return list(dict.fromkeys(card.case.operation for card in self.cards))


def cases_of_operation(cases: Callable[[], dict[str, CaseInfo]], ids: set[str], typed: str) -> list[str]:
    """Return the ids of an operation's cases. `typed` is its part of a case id, its dotted name, or that name's end.

    The list is empty if `typed` names no operation, or names a single case.
    """
    text = typed.strip().removesuffix("()").strip("/")
    slug = text.lower().replace("_", "-")
    if "." not in text and len(find_cases(ids, text)) == 1:
        return []
    by_id = [case_id for case_id in sorted(ids) if slug in (case_id.split("/")[1], case_id.rpartition("/")[0])]
    if "/" in text:
        return by_id
    if by_id:  # A derived case may name the same operation in another way.
        described = cases()
        operations = {described[case_id].operation for case_id in by_id} - {""}
        return sorted({*by_id, *(case.id for case in described.values() if case.operation in operations)})
    # `Tensor.gather` and `torch.gather` are one operation, and so are `F.embedding` and its full name.
    owner, _, name = text.rpartition(".")
    forms = [f"torch.{name}", f"torch.Tensor.{name}"] if owner in ("torch", "Tensor", "torch.Tensor") else [text]
    for endings in (forms, [name]):
        wanted = tuple(f".{each}".rstrip("_") for each in endings)
        found = [case.id for case in cases().values() if f".{case.operation}".rstrip("_").endswith(wanted)]
        if found:
            return sorted(found)
    return []


def as_table(overview: Overview) -> tuple[str, list[str], list[list[str]]]:
    """A heading, and the header and rows of a table, worst first."""
    rows = []
    for card in _worst_first(overview):
        score = card.grade.score
        if card.newest is None:
            rows.append([card.case.id, "-", "-", "not yet measured"])
        else:
            outcome = one_line(describe(card.newest.outcome), MESSAGE_WIDTH)
            rows.append([card.case.id, "-" if score is None else rounded(score), card.title, outcome])
    operations = ", ".join(overview.operations)
    heading = f"{operations}: {counted(len(rows), 'case')}. `errmatrix show CASE` prints one in full."
    return heading, ["Case", "Grade", "Newest", "Outcome"], rows


def as_json(overview: Overview) -> dict[str, Any]:
    cases = [
        {
            "case": card.case.id,
            "operation": card.case.operation,
            "cause": card.case.cause or None,
            "repro": card.row.repro,
            "environment": card.environment and card.environment.name,
            "outcome": card.newest and card.newest.outcome.to_json(),
            "score": card.grade.score,
        }
        for card in _worst_first(overview)
    ]
    return {"operations": overview.operations, "cases": cases}


def _worst_first(overview: Overview) -> list[Card]:
    return sorted(overview.cards, key=lambda card: (card.grade.score is None, card.grade.score or 0))
