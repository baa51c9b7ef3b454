"""What a derived case says, held to runs of real torch."""

import re
from pathlib import Path

import pytest

from errmatrix.catalogue.selection import CaseSelection
from errmatrix.common.model import Script
from errmatrix.results.grading.symptoms import Symptom, symptom_of
from errmatrix.results.recording.replay import replay, unrun_row
from errmatrix.running.execution.client import Job, Worker
from errmatrix.running.execution.settings import WorkerSettings
from support import errmatrix

pytestmark = pytest.mark.torch
OPERATIONS = [
    "v1-gaussian-blur",
    "method-flatten",
    "broadcast-shapes",
    "linalg-cholesky",
    "kron",
    "image-seek",
    "sparse-csr-tensor",
    "merge",
    "method-to-sparse-csc",
]


@pytest.fixture(scope="module")
def entries(torch_new, tmp_path_factory):
    corpus = tmp_path_factory.mktemp("corpus")
    selectors = [word for operation in OPERATIONS for word in ("-k", f"/{operation}/")]
    errmatrix("generate", "--python", torch_new, "--tier", "derived", *selectors, "--corpus", corpus)
    return {entry.info.id: entry for entry in CaseSelection(corpus=Path(corpus), tiers=["derived"]).entries()}


@pytest.fixture(scope="module")
def worker(torch_new):
    with Worker(torch_new, WorkerSettings()) as started:
        yield started


def rows_of(worker, entries, part):
    return list(
        replay(worker, [unrun_row(case, each) for case in entries if part in case for each in entries[case].repros])
    )


def test_every_fix_runs(entries, worker):
    controls = {repro.control for entry in entries.values() for repro in entry.repros}
    assert {outcome.kind for outcome in worker.run([Job(Script(each), control=True) for each in controls])} == {
        "accepted"
    }


def test_a_limit_is_measured(entries):
    [repro] = entries["index/method-flatten/end-dim-past-end"].repros
    assert repro.script.summary == "end_dim is 1; this call accepts -1 to 0." and "end_dim=0" in repro.control.replace(
        "0, 0", "end_dim=0"
    )
    summaries = [each.script.summary for each in entries["pil/v1-gaussian-blur/kernel-size-past-end"].repros]
    assert any(each.startswith("kernel_size has 4") and "3 and 5" in each for each in summaries)


def test_an_item_of_a_list_is_not_taken_for_the_list(entries):
    assert "an item of bands" in entries["pil/merge/bands-mode"].info.cause


def test_a_layout_that_only_makes_a_matrix_singular_accuses_no_one(entries, worker):
    assert [row.case for row in rows_of(worker, entries, "linalg-cholesky/input-") if symptom_of(row)] == []


def test_a_valid_layout_that_is_refused_is_a_finding_of_its_own(entries, worker):
    refused = [row for row in rows_of(worker, entries, "/kron/") if symptom_of(row) == Symptom.VALID_REFUSED]
    assert refused and all(entries[row.case].info.is_valid and not entries[row.case].info.fix for row in refused)


def test_a_documented_type_fits(entries):
    mistakes = [entry for case, entry in entries.items() if "image-seek" in case and entry.info.rule != "sample"]
    assert {each.script.facts.types for entry in mistakes for each in entry.repros} == {("EOFError",)}


def test_a_sparse_tensor_that_breaks_its_invariants_is_never_called_valid(entries):
    broken = re.compile("crow-indices-empty|(col|row)-indices-stepped")
    assert [case for case, entry in entries.items() if broken.search(case) and entry.info.is_valid] == []
