import ast
import subprocess
from pathlib import Path
from zlib import crc32

import pytest

from errmatrix.catalogue.selection import CaseSelection
from errmatrix.common.model import Outcome, Rewritten, Script
from errmatrix.results.matrix.matrix import published_matrix
from errmatrix.triage.cards import formats
from errmatrix.triage.cards.bug_report import as_bug_report
from errmatrix.triage.cards.card import make_card
from errmatrix.triage.cards.regression_test import as_pytest
from support import CASE, HOSTILE, as_json, errmatrix, raised, row, saved


def test_the_card_from_the_bundled_history():
    text = errmatrix("show", "take_along_dim/past-end").stdout
    for part in (
        "- index = torch.tensor([1])",
        "1.13.1 to 2.9.1",
        "untested: 1.5.0",
        "returning float32 tensor",
        "index/gather/past-end",
        "issues/196106",
    ):
        assert part in text
    assert "MISSING value     does not give 53" in errmatrix("show", "embedding/past-end").stdout


def test_finding_a_case():
    assert as_json("show", "after-slice")["case"] == "stride/view/after-slice"
    assert "embedding/past-end" in errmatrix("show", "embeding/past-end", code=2).stderr
    assert "index/take-along-dim/past-end" in errmatrix("show", "take-along", code=2).stderr


def test_given_results_replace_the_history():
    text = errmatrix("show", "embedding/past-end", "--results", saved("a.json", row(raised(HOSTILE)))).stdout
    assert "forged" in text and "\x1b" not in text and "2.16" not in text


def test_the_script_runs(pillow_old):
    script = errmatrix("show", "save-png/empty", "--script").stdout
    assert b"SystemError" in subprocess.run([pillow_old, "-c", script], capture_output=True).stderr


def test_the_bug_report_has_versions():
    assert "torch: 2.16.0" in errmatrix("show", "ctc-loss/past-end", "--markdown").stdout


def is_sampled(entry):
    """By its id alone, so that adding a case moves no other."""
    return crc32(entry.info.id.encode()) % (9 if entry.info.tier == "written" else 90) == 0


@pytest.mark.parametrize("entry", list(filter(is_sampled, CaseSelection().entries())), ids=lambda entry: entry.info.id)
def test_every_format_of_a_card(entry):
    card = make_card(published_matrix(), entry, entry.info.id)
    assert (card.row.script.summary or entry.info.cause) in formats.as_text(card)
    assert ("### Workaround" in as_bug_report(card)) == bool(entry.info.fix)
    assert ast.parse(as_pytest(card)).body[-1].name.startswith(("test_", "Test"))


@pytest.mark.parametrize("typed", ["index_select", "torch.index_select", "Tensor.index_select()", "index/index-select"])
def test_an_operation_gives_its_overview(typed):
    overview = as_json("show", typed)
    assert {each["case"] for each in overview["cases"]} >= {"index/index-select/past-end", "index/index-select/bad-dim"}
    assert "index out of range in self" in errmatrix("show", typed).stdout
    assert "Name one: index/index-select/" in errmatrix("show", typed, "--script", code=2).stderr


def test_nothing_far_off_is_suggested():
    assert (
        "Did you mean" not in errmatrix("list", "-k", "qqqq", code=2).stderr + errmatrix("show", "qqqq", code=2).stderr
    )


def test_a_cuda_outcome_stands_beside_the_script_that_ran_on_cuda():
    ran = Rewritten(Script("import torch\n\nas_it_ran(53)\n", 3), "import torch\n\nas_it_ran(0)\n")
    saved("gpu/a.json", row(Outcome("crashed", signal="SIGSEGV"), rewritten=ran), device="cuda")
    for flags in ([], ["--script"], ["--pytest"], ["--markdown"], ["--json"]):
        text = errmatrix("show", CASE, "gpu", "--repro", "r1", *flags).stdout
        assert "as_it_ran(53)" in text and "torch.zeros(37)[" not in text, flags
    errmatrix("report", "gpu", "--findings", "--out", ".")
    assert all("as_it_ran(53)" in Path(name).read_text() for name in ("findings.md", "matrix.json", "index.html"))

    saved("gpu/b.json", row(raised()))
    assert "as_it_ran" not in errmatrix("show", CASE, "gpu", "--script").stdout
    assert "as_it_ran" in errmatrix("show", CASE, "gpu", "--script", "--device", "cuda").stdout
    for flags in ([], ["--markdown"]):
        assert "as_it_ran" in errmatrix("show", CASE, "gpu", *flags).stdout.partition("on CUDA")[2]


def test_the_script_for_a_device_that_is_not_measured():
    assert 'device="cuda"' in errmatrix("show", CASE, "--device", "cuda", "--script").stdout
    assert "does not run on cuda" in errmatrix("show", "save-png/empty", "--device", "cuda", code=2).stderr


def test_a_history_gives_a_result_only_for_the_releases_that_returned_it():
    def returning(text, version):
        return saved(f"{version}.json", row(Outcome("accepted", returned=text, legitimate=True)), version=version)

    files = ["--results", returning("[0]", "2.8.0"), "--results", returning("[]", "2.9.1")]
    assert "2.8.0 to 2.9.1  accepted, in varying ways. In 2.9.1: " in errmatrix("show", CASE, *files).stdout


def test_input_that_nobody_knows_to_be_valid_is_not_called_legitimate():
    text = errmatrix("show", "stride/quantized-conv1d/kernel-size-zero").stdout
    assert "No known mistake" in text and "accepted, returning" in text and "legitimately" not in text
    refused_once = errmatrix("show", "pil/image-putpalette/data-negative").stdout
    assert "bytes must be in range" in refused_once and "No known mistake" not in refused_once
