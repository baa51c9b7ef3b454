"""The committed derived cases, and what the published releases do with them."""

import re

import pytest

from errmatrix.catalogue.selection import CaseSelection
from errmatrix.common.model import SAMPLE, TIERS
from errmatrix.generation.derivation.seed_files import annotated
from errmatrix.reporting.report.measuring import NO_REASON, measure_coverage
from errmatrix.results.matrix.matrix import published_matrix
from support import REPORTS

ENTRIES = [entry for entry in CaseSelection(tiers=TIERS).entries() if entry.info.tier != "written"]


def test_the_table_of_coverage_is_current_and_gives_a_reason_for_each_gap():
    table = measure_coverage(REPORTS).as_markdown()
    assert table == (REPORTS / "coverage.md").read_text(), "run `make reports`"
    total = measure_coverage(REPORTS).total
    assert f"{total.reached:,} of {total.public:,} public callables" in table and NO_REASON not in table
    assert total.covered >= 674


def test_repros_are_many_and_short():
    assert sum(len(entry.repros) for entry in CaseSelection().entries()) >= 3500
    sources = sorted((repro.script.source for entry in ENTRIES for repro in entry.repros), key=len)
    lengths = sorted(len(list(filter(None, source.splitlines()))) for source in sources)
    assert lengths[len(lengths) // 2] <= 4 and lengths[-1] <= 18
    assert len(sources[len(sources) // 2]) <= 150


def test_a_mistake_has_a_cause_and_no_circular_fix_and_other_input_has_neither():
    for case in (entry.info for entry in ENTRIES):
        assert (case.kind and case.argument) or case.rule == SAMPLE
        assert (bool(case.cause), bool(case.description)) == (not case.is_valid, case.is_valid)
        assert not (case.is_valid and case.fix) and "what the call accepts" not in case.fix


def test_most_mistakes_of_an_index_a_dimension_or_a_size_know_their_bound():
    cases = [
        entry for entry in ENTRIES if entry.info.kind in ("index", "dimension", "size") and not entry.info.is_valid
    ]
    bounds = [repro.to_json()["bound"] for entry in cases for repro in entry.repros]
    assert sum(isinstance(bound, int) for bound in bounds) >= 0.7 * len(bounds)


def test_scripts_read_as_a_person_would_write_them():
    sources = [repro.script.source for entry in ENTRIES for repro in entry.repros]
    assert [source for source in sources if re.search(r"\.__[gs]etitem__\(|\* 0\], -1\)", source)] == []


def test_notes_are_current():
    assert [entry.info.id for entry in ENTRIES if entry.info != annotated(entry.info)] == [], "run `make corpus`"


def test_private_operators_are_a_tier_of_their_own():
    assert {entry.info.tier for entry in ENTRIES if ".aten." in entry.info.operation} == {"private"}
    by_default = [entry.info for entry in CaseSelection().entries() if ".aten." in entry.info.operation]
    assert all(each.reports or each.sibling_of for each in by_default), "only a public report brings one in"
    named = set(re.findall(r"\w+/aten-[\w/-]+", (REPORTS / "findings.md").read_text()))
    assert named <= {each.id for each in by_default}


@pytest.mark.parametrize(
    ("case", "release", "verdict"),
    [
        ("stride/median/input-expanded", "torch 2.16.0", "unchecked"),
        ("stride/add/out-short-view", "torch 2.16.0", "unchecked"),
        ("stride/quantized-conv2d/stride-zero", "torch 2.16.0", "unchecked"),
        ("index/method-to-sparse-csr/indices-far", "torch 2.16.0", "unchecked"),
        ("index/sparse-mm/col-indices-far", "torch 2.16.0", "unchecked"),
        ("index/ops-roi-align/boxes-past-end", "torch 2.9.1", "unchecked"),
        ("index/ops-roi-align/boxes-past-end", "torch 2.16.0", "rejected"),
        ("pil/fromarray/mode-named", "Pillow 13.0.0", "unchecked"),
        ("pil/imagechops-offset/image-empty", "Pillow 9.5.0", "unchecked"),
    ],
)
def test_the_rules_find_what_was_reported_upstream(case, release, verdict):
    matrix = published_matrix()
    column = next(column for column in range(len(matrix.environments)) if matrix.title(column) == release)
    assert verdict in {row.at(column).outcome.verdict for row in matrix.rows if row.case == case}
