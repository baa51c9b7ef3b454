"""Deriving against real libraries."""

import json
from pathlib import Path

import pytest

from errmatrix import Outcome, load_results
from errmatrix.catalogue.selection import CaseSelection
from errmatrix.common.messages import quotes_stray_memory
from errmatrix.common.model import TIERS
from errmatrix.generation.derivation.bundled import JOURNAL
from support import as_json, blocks, errmatrix, prints_a_wrong_result

KEYWORDS = [
    "/median/",
    "/cummax/",
    "aten-embedding-dense-backward/",
    "/lu-unpack/",
    "quantized-conv1d/stride",
    "stride/add/out",
    "index/functional-ctc-loss/targets",
    "/unique/input-rank",
    "quantized-dynamic-gru/hidden-size-zero",
]


def repros_in(corpus):
    return {entry.info.id: entry.repros for entry in CaseSelection(corpus=Path(corpus), tiers=TIERS).entries()}


def body(repro):
    return repro.script.source.partition("\n\n")[2]


@pytest.fixture(scope="module")
def derived(torch_new, tmp_path_factory):
    corpus = tmp_path_factory.mktemp("corpus")
    selectors = [word for keyword in KEYWORDS for word in ("-k", keyword)]
    errmatrix("generate", "--python", torch_new, "--tier", "derived,private", *selectors, "--corpus", corpus)
    return repros_in(corpus)


@pytest.mark.torch
def test_the_seed_shrinks_with_the_mistake(derived):
    assert [each.script.source for each in derived["index/cummax/dim-past-end"]] == blocks("derived.md", "python")
    assert [body(each) for each in derived["index/cummax/dim-negative"]] == ["x = torch.ones(2)\ntorch.cummax(x, -2)\n"]


def test_a_wrong_result_shows_in_plain_python(derived, torch_new):
    repro = derived["stride/median/input-expanded"][0]
    assert prints_a_wrong_result(torch_new, repro.script.source)


@pytest.mark.torch
def test_flags_and_defaults_are_broken_too(derived):
    crashes = [body(each) for each in derived["index/aten-embedding-dense-backward/indices-far"]]
    assert any(each.endswith("True)\n") for each in crashes)
    assert "stride=0" in body(derived["stride/quantized-conv1d/stride-zero"][0])


def test_the_twin_of_an_expanded_input_runs_last_so_that_its_result_is_not_left_in_memory(derived):
    repro = derived["stride/median/input-expanded"][0]
    assert [line.split()[0] for line in body(repro).splitlines()[-3:-1]] == ["actual", "expected"]


def test_where_a_wrong_index_is_fatal_silence_in_another_build_is_no_new_support(derived):
    assert {each.script.legitimate_if for each in derived["index/functional-ctc-loss/targets-far"]} == {None}


def test_a_choice_of_kernels_stays_though_this_processor_may_not_need_it(derived):
    scripts = [body(each) for case, repros in derived.items() if "quantized-conv1d" in case for each in repros]
    assert {each.splitlines()[0] for each in scripts} == {'torch.backends.quantized.engine = "fbgemm"'}


def test_an_argument_is_named_through_any_number_of_wrappers(derived):
    assert "input" in derived["stride/unique/input-rank"][0].script.facts.argument
    assert "GRU(3, 0)" in body(derived["stride/quantized-dynamic-gru/hidden-size-zero"][0])


@pytest.mark.parametrize(
    ("number", "source", "is_stray"),
    [
        (189184803871968, "f(-20)", True),
        (2**63 - 1, "f(-20)", False),
        (2**64 - 20, "f(-20)", False),
        (3 * 10**12, "f(10**12)", False),
        (37, "f(-20)", False),
    ],
)
def test_a_message_that_quotes_stray_memory_makes_no_tripwire(number, source, is_stray):
    outcome = Outcome("raised", "IndexError", message=f"index {number} is out of bounds")
    assert quotes_stray_memory(outcome, source) == is_stray


def test_a_derivation_continues_where_it_stopped_and_prunes_on_request(pillow_new):
    command = ["generate", "--python", pillow_new, "--tier", "derived", "-k", "imageops-", "--corpus", "corpus"]
    stopped = as_json(*command, "--budget", "0.05")
    done = json.loads(Path("corpus", JOURNAL).read_text())["done"]
    assert done and stopped["postponed"] and not set(done) & set(stopped["postponed"])
    rest = as_json(*command)
    assert rest["repros"] and not rest["repros"].keys() & stopped["repros"].keys()
    assert repros_in("corpus").keys() == {*stopped["repros"], *rest["repros"]}
    assert not Path("corpus", JOURNAL).exists()

    file = Path("corpus/derived.jsonl")
    file.write_text(file.read_text().replace("pil/imageops-crop/border-past-end", "pil/imageops-crop/border-gone"))
    assert as_json(*command[:5], "-k", "imageops-crop/", "--corpus", "corpus", "--prune")["repros"]
    assert {"pil/imageops-crop/border-past-end", "pil/imageops-fit/size-negative"} <= repros_in("corpus").keys()
    assert "pil/imageops-crop/border-gone" not in repros_in("corpus")


def test_a_damaged_file_of_derived_cases_gets_a_clear_error():
    Path("corpus").mkdir()
    Path("corpus/derived.jsonl").write_text('{"format": 1, "case": {"id": "a/b/c"}, "repro": [{"scr')
    assert "Delete the file" in errmatrix("list", "--corpus", "corpus", code=2).stderr


def test_tiers_are_chosen_recorded_and_checked_apart(pillow_new):
    tiers = {
        tier: {case["tier"] for case in as_json("list", *filter(None, [tier and f"--tier={tier}"]))}
        for tier in ("", "all")
    }
    assert tiers == {"": {"written", "derived"}, "all": set(TIERS)}
    assert "Add --tier private" in errmatrix("list", "-k", "aten-max-pool", code=2).stderr
    assert "written" in errmatrix("list", "--tier", "writen", code=2).stderr

    build = ["--python", pillow_new, "-k", "getpixel"]
    errmatrix("check", "baseline.json", *build, "--update")
    errmatrix("record", *build, "--tier", "written")
    assert "--tier" in errmatrix("check", "baseline.json", "errmatrix-out/results").stdout
    errmatrix("record", *build, "--tier", "derived")
    [both] = load_results(["errmatrix-out/results"])
    assert {case.tier for case in both.cases} == {"written", "derived"}
    assert not as_json("check", "baseline.json", "errmatrix-out/results")["partial"]

    [column] = as_json("report", "errmatrix-out/results")["environments"]
    assert column["scores"] == column["tiers"]["written"]["scores"] != column["tiers"]["derived"]["scores"]
