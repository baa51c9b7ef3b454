"""What is wrong with a card's newest outcome, in terms of the one script that shows it."""

from dataclasses import dataclass, replace
from functools import cached_property

import msgspec

from errmatrix.common.model import Outcome, Rewritten, Row
from errmatrix.results.grading.grader import FACT_CHECKS, Check
from errmatrix.results.grading.rows import graded_outcome
from errmatrix.results.grading.symptoms import Symptom, symptom_of
from errmatrix.results.matrix.matrix import MatrixRow
from errmatrix.results.storage.record import Variant
from errmatrix.triage.cards.card import Card

FACT_WORDS = {
    "value": "the value",
    "bound": "the limit",
    "argument": "the argument",
    "operation": "the operation",
}


@dataclass(frozen=True)
class Fault:
    """What is wrong with a repro's newest outcome. `minimal` is the repro's own card, not its grading script's."""

    minimal: Card

    @cached_property
    def card(self) -> Card:
        """The card to report: the grading script's if the grade quotes its numbers, and otherwise `minimal`."""
        card, row = self.minimal, self.minimal.row
        if row.grading is None or not graded_script(card):
            return card
        # A grading script has no control, and no cell in a release that did not run it.
        distinct = MatrixRow(row.case, row.repro, row.grading, "", [], [])
        for place in row.cells:
            variant = None if place is None else _grading_variant(row.variants[place])
            distinct.cells.append(None if variant is None else distinct.place_of(variant))
        graded = replace(card, row=distinct)
        return _led_by(graded, [axis for axis, _ in graded.history].index(card.history[0][0]))

    @property
    def cell(self) -> Row | None:
        """The newest result, or None if the script was unsupported or did not run."""
        newest = self.card.newest
        return newest if newest and newest.outcome.verdict not in ("unsupported", "not_run") else None

    @property
    def outcome(self) -> Outcome | None:
        return self.cell.outcome if self.cell else None

    @cached_property
    def symptom(self) -> Symptom | None:
        return symptom_of(self.cell) if self.cell else None

    @cached_property
    def failed(self) -> dict[str, Check]:
        """The failed checks by name. Advice is optional, and a loosely fitting type passes as the library's custom."""
        return {
            check.name: check
            for check in self.card.grade.checks
            if check.name not in ("remedy", "given")
            and (check.credit == 0 or (check.credit == 0.5 and check.name in FACT_CHECKS))
        }

    @property
    def missing_facts(self) -> list[str]:
        return [name for name in FACT_CHECKS if name in self.failed]

    @property
    def exists(self) -> bool:
        return self.symptom is not None or bool(self.failed)


def fault_of(card: Card) -> Fault:
    """Pick a device and mode: the first if its result is wrong, else one with a memory error, else any at fault."""
    faults = [Fault(_led_by(card, place)) for place in range(len(card.history))] or [Fault(card)]
    if faults[0].symptom == Symptom.WRONG_RESULT:
        return faults[0]
    return min(faults, key=lambda each: (not (each.outcome and each.outcome.memory_error), not each.exists))


def graded_script(card: Card) -> str | None:
    """Return the grading script's source if the grade is based on its message, and else None."""
    return card.texts.grading.source if card.newest and card.texts.grading and graded_outcome(card.newest) else None


def _led_by(card: Card, place: int) -> Card:
    led = replace(card)
    led.history = [card.history[place], *card.history[:place], *card.history[place + 1 :]]
    return led


def _grading_variant(variant: Variant) -> Variant | None:
    texts = variant.rewritten
    rewritten = Rewritten(texts.grading, "") if texts and texts.grading else None
    if variant.grading_outcome is None:
        return Variant(variant.outcome, rewritten=rewritten) if variant.outcome.kind == "unsupported" else None
    outcome = variant.grading_outcome
    if outcome.has_message and variant.outcome.has_message and outcome.type == variant.outcome.type:
        outcome = msgspec.structs.replace(variant.outcome, message=outcome.message, detail=outcome.detail)
    return Variant(outcome, rewritten=rewritten)
