"""The page, matrix.md and `check` count the same regressions for every pair of published releases."""

from functools import cache
from itertools import combinations

import pytest

from errmatrix import check
from errmatrix.reporting.report.page_rows import page_rows
from errmatrix.results.comparison.accidents import with_accidents_marked
from errmatrix.results.comparison.changes import gate_change
from errmatrix.results.matrix.matrix import published_matrix
from errmatrix.results.storage.luck import newest_luck
from errmatrix.results.storage.published import published_record

MATRIX, RECORD = published_matrix(), published_record()


@cache
def rows_of_the_page():
    return [each for each in page_rows(MATRIX) if each.variants[1:] and each.case.tier != "private"]


def on_the_page(old, new):
    cells = ((each, each.cells[old], each.cells[new]) for each in rows_of_the_page() if old not in each.unsteady)
    changes = ((each, each.changes[one][other]) for each, one, other in cells if None not in (one, other))
    return {(each.case.id, each.repro): change.kind for each, change in changes if change and change.is_regression}


@pytest.mark.parametrize("axis", [each for each in MATRIX.axes if each.columns[2:]], ids=lambda each: each.label)
def test_every_pair_is_judged_as_the_gate_does(axis):
    wanted = {(each.case.id, each.repro): each for each in rows_of_the_page()}
    rows = {
        column: {
            each.key: each for each in with_accidents_marked(RECORD.results_of(column)).results if each.key in wanted
        }
        for column in axis.columns
    }
    known = {}
    for old, new in combinations(axis.columns, 2):
        by_the_gate = {}
        for key, before in rows[old].items():
            cells = wanted[key].cells
            if key in rows[new] and cells[old] != cells[new]:
                pair = key, cells[old], cells[new], before.is_unrelated
                if pair not in known:
                    known[pair] = gate_change(before, rows[new][key], newest_luck())
                if (
                    known[pair]
                    and known[pair].is_regression
                    and not newest_luck().is_unsteady(before, MATRIX.environments[old])
                ):
                    by_the_gate[key] = known[pair].kind
        assert on_the_page(old, new) == by_the_gate, (axis.label_of(old), axis.label_of(new))


@pytest.mark.parametrize(("old", "new"), [("2.0.1", "2.9.1"), ("1.13.1", "2.16.0"), ("2.14.1", "2.15.0")])
def test_the_command_itself_agrees(old, new):
    axis = MATRIX.axes[0]
    found = {
        each.new.key: each.change.kind for each in check(f"published:torch-{old}", f"published:torch-{new}").failures
    }
    assert found == on_the_page(*(axis.columns[axis.labels.index(each)] for each in (old, new)))


def test_no_score_moves_where_no_outcome_did():
    written = MATRIX.tiers["written"]
    for axis in MATRIX.axes:
        for new in axis.columns[1:]:
            moved = {MATRIX.cases[each.row.case].family for each in written.steps if each.new == new}
            assert {family for family, gain in written.tallies[new].trend.items() if gain} <= moved
