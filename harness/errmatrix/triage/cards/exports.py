"""What a maintainer pastes elsewhere: a card as a script, a regression test or a bug report."""

from errmatrix.triage.cards.bug_report import as_bug_report as as_bug_report
from errmatrix.triage.cards.card import Card
from errmatrix.triage.cards.regression_test import as_pytest as as_pytest


def as_script(card: Card) -> str:
    return card.texts.script.source
