"""Looking up the card or the overview for the name that the user typed."""

from functools import cache

from errmatrix.catalogue.lookup import find_case, find_linked
from errmatrix.catalogue.selection import CaseSelection
from errmatrix.common.bug_reports import is_same_report, names_a_report
from errmatrix.common.errors import UsageError
from errmatrix.common.model import CaseInfo
from errmatrix.common.text import counted, listed
from errmatrix.results.matrix.matrix import Matrix
from errmatrix.results.matrix.replays import replays
from errmatrix.triage.cards.card import Card, make_card
from errmatrix.triage.cards.overview import Overview, cases_of_operation


def look_up(
    typed: str,
    matrix: Matrix,
    selection: CaseSelection,
    *,
    repro: str | None = None,
    device: str | None = None,
    one_case: bool = False,
) -> Card | Overview:
    """Return the card of the case that `typed` names, or an operation's overview, which `one_case` makes an error."""
    stored = set(selection.ids())
    ids = stored | matrix.cases.keys()

    @cache
    def described() -> dict[str, CaseInfo]:
        return {**matrix.cases, **{case_id: selection.entry(case_id).info for case_id in stored - matrix.cases.keys()}}

    def card(case_id: str) -> Card:
        return make_card(matrix, selection.entry(case_id) if case_id in stored else None, case_id, repro, device)

    if names_a_report(typed):
        for replay in (each for each in replays(matrix) if is_same_report(each.report.link, typed)):
            entry = selection.entry(replay.row.case) if replay.row.case in stored else None
            return make_card(matrix, entry, replay.row.case, repro or replay.row.repro, device)
        return card(find_linked(described().values(), typed))
    found = cases_of_operation(described, ids, typed) or [find_case(ids, typed)]
    if len(found) == 1:
        return card(found[0])
    if one_case or repro:
        raise UsageError(
            f"{typed!r} is an operation with {counted(len(found), 'case')}. Name one: {listed(found, 25)}."
        )
    return Overview([card(case_id) for case_id in found if case_id in matrix.cases or selection.entry(case_id).repros])
