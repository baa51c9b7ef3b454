import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from errmatrix import Outcome
from errmatrix.common.model import Origin, Script
from errmatrix.reporting.report.as_json import render_json
from errmatrix.reporting.report.findings import RootCause, render_findings
from errmatrix.reporting.report.markdown import render_markdown
from errmatrix.reporting.report.page_data import page_data
from errmatrix.results.matrix.matrix import build_matrix, load_matrix
from errmatrix.results.storage.files import write_results
from support import HOSTILE, as_json, errmatrix, raised, results, row, saved

OTHER = "index/gather/past-end"


def test_columns_are_in_version_order_and_neighbours_share_an_axis():
    files = [
        results(row(Outcome("accepted")), version="2.10.0"),
        results(row(raised("other")), version="2.9.1", device="cuda"),
        results(row(raised()), version="2.9.1"),
    ]
    matrix = build_matrix(files)
    assert [matrix.title(column) for column in range(3)] == ["torch 2.9.1", "torch 2.10.0", "torch 2.9.1 on CUDA"]
    assert [(step.old, step.new, step.change.kind) for step in matrix.steps] == [(0, 1, "no-longer-rejected")]
    assert render_json(matrix) == render_json(build_matrix(files[::-1]))


def test_each_release_has_its_own_score_and_a_trend_on_the_repros_that_both_ran():
    old = results(row(raised()), row(Outcome("unsupported"), OTHER), version="1.4.0")
    first, second = build_matrix([old, results(row(raised()), row(Outcome("crashed"), OTHER))]).tallies
    assert (first.scores, second.scores["index"]) == ({"index": 95.8, "stride": None, "pil": None}, 47.9)
    assert (first.trend["index"], second.trend["index"], second.repros) == (None, 0, 2)


def test_builds_of_one_version_keep_the_order_in_which_they_were_given_or_recorded():
    sides = {"before": raised(), "after": Outcome("crashed")}
    for time, (name, outcome) in enumerate(sides.items()):
        write_results(Path(f"both/{name}.json"), replace(results(row(outcome), name=name), origin=Origin(name, time)))
    for given in (["both"], ["both/before.json", "both/after.json"]):
        assert [step.change.kind for step in load_matrix(given).steps] == ["new-crash"]
    assert [step.change.kind for step in load_matrix(["both/after.json", "both/before.json"]).steps] == ["improved"]


def test_a_partial_recording_is_not_counted_against_a_full_one_in_silence():
    saved("full.json", row(raised()), row(Outcome("crashed"), OTHER), name="full")
    saved("part.json", row(raised()), name="part")
    assert "part lacks 1" in errmatrix("report", "full.json", "part.json").stdout


def test_what_the_documentation_leaves_to_the_caller_is_counted_apart():
    made = results(row(Outcome("crashed")), row(Outcome("crashed"), OTHER))
    [tally] = build_matrix([replace(made, cases=[replace(made.cases[0], note="Documented."), made.cases[1]])]).tallies
    assert (tally.counts, tally.excused) == ({"crashed": 1}, {"crashed": 1})


def test_cuda_is_said_to_be_unmeasured_or_is_set_against_the_cpu():
    cpu, gpu = results(row(raised())), results(row(Outcome("device_assert", "RuntimeError")), device="cuda")
    assert "CUDA: not measured" in render_markdown(build_matrix([cpu]))
    both = build_matrix([cpu, gpu])
    assert "Where CPU and CUDA disagree" in render_markdown(both)
    assert len(json.loads(render_json(both))["disagreements"]) == 1
    assert both.tallies[0].scores != both.tallies[1].scores


@pytest.mark.parametrize(
    "builds",
    [
        [{"python": "3.11.7"}, {"python": "3.12.1"}],
        [{"builds": {"torch": "before"}}, {"builds": {"torch": "after"}}],
        [{"builds": {}}, {"builds": {"torch": "after"}}],
    ],
)
def test_a_cuda_column_is_set_against_the_cpu_column_of_its_own_build(builds):
    def recorded(number, device):
        made = results(row(raised()), device=device, name=f"{device}-{number}")
        return replace(made, environment=replace(made.environment, **builds[number]))

    matrix = build_matrix(recorded(number, device) for number in (0, 1) for device in ("cpu", "cuda"))
    names = [each.name for each in matrix.environments]
    twins = {names[column]: names[twin] for column, twin in matrix.twins.items()}
    assert twins == {"cuda-0": "cpu-0", "cuda-1": "cpu-1"}


def test_hostile_text_stays_text():
    saved("a.json", row(raised()), version="2.0.1")
    saved("b.json", row(raised(HOSTILE)))
    assert "\x1b" not in errmatrix("report", "a.json", "b.json", "--out", ".", "--findings").stdout
    for name in ("matrix.md", "findings.md", "index.html"):
        assert "<script>window" not in Path(name).read_text()
    [line] = [line for line in Path("matrix.md").read_text().splitlines() if "forged" in line]
    assert line.replace("\\|", "").count("|") == 6


def test_the_report_as_json_names_its_files():
    assert Path(as_json("report", saved("a.json", row(raised())))["page"]).is_file()


def test_one_root_cause_is_one_finding():
    rows = [row(Outcome("crashed", signal="SIGSEGV"), case, confirmed=(3, 3)) for case in ("index/a/x", "index/b/x")]
    text = render_findings(build_matrix([results(*rows)]), [RootCause("One cause", ("index/*/x",), searched=True)])
    assert text.count("### ") == 1
    assert "of 6 runs, 6 raised no exception" in text and "no report found" in text


def test_one_root_cause_is_one_regression():
    cases = ("index/a/x", "index/b/x")
    old = results(*(row(raised(f"{case} says no"), case) for case in cases), version="2.0.1")
    new = results(*(row(Outcome("crashed", signal="SIGSEGV"), case) for case in cases))
    text = render_findings(build_matrix([old, new]), [RootCause("One cause", ("index/*/x",))])
    assert text.count("new-crash") == 1 and "index/a/x and 1 more" in text


def test_a_crash_that_became_a_poorer_message_is_mended():
    story = {"2.0.1": raised(), "2.1.2": Outcome("crashed"), "2.2.2": raised("no")}
    text = render_findings(build_matrix(results(row(each), version=version) for version, each in story.items()))
    assert "| mended |" in text and "still so" not in text


def test_a_repro_that_a_release_has_not_measured_says_so():
    matrix = build_matrix([results(row(raised()), version="2.0.1"), results(row(raised()), row(raised(), OTHER))])
    assert f"| {OTHER} | r1 | · | 96 |" in render_markdown(matrix)


def test_a_pillow_column_takes_no_regression_from_torchs():
    torch = ["published:torch-2.9", "published:torch-2.16"]
    alone, with_one, with_both = (
        load_matrix([*torch, *more]).regressions
        for more in ([], ["published:pillow-13.0"], ["published:pillow-12.0", "published:pillow-13.0"])
    )
    assert len(alone) == len(with_one) == len(with_both)
    assert {step.axis.library for step in with_both} == {"torch", "pillow"}


def test_a_layer_over_two_releases_has_an_axis_along_each():
    def laid(torch, kornia):
        made = results(row(raised(kornia), script=Script("import kornia", 1)), version=torch, kornia=kornia)
        environment = replace(made.environment, layers=("kornia",), modules={"kornia": "kornia"})
        return replace(made, environment=replace(environment, name=environment.default_name()))

    matrix = build_matrix(laid(torch, kornia) for torch in ("2.0.1", "2.9.1") for kornia in ("0.10.0", "0.9.2"))
    assert {axis.label: axis.labels for axis in matrix.axes} == {
        "torch on CPU, with kornia 0.9.2": ["2.0.1", "2.9.1"],
        "torch on CPU, with kornia 0.10.0": ["2.0.1", "2.9.1"],
        "kornia on CPU, with torch 2.0.1": ["0.9.2", "0.10.0"],
        "kornia on CPU, with torch 2.9.1": ["0.9.2", "0.10.0"],
    }
    assert len({matrix.title(column) for column in range(4)}) == 4


def test_a_nodes_cpu_gets_no_card_that_says_it_has_no_findings():
    usual = results(row(Outcome("crashed", signal="SIGSEGV")))
    node = replace(usual, environment=replace(usual.environment, name="node", is_gpu_host=True))
    assert [axis["isBesideEager"] for axis in page_data(build_matrix([usual, node]))["axes"]] == [False, True]
    assert [axis["isBesideEager"] for axis in page_data(build_matrix([node]))["axes"]] == [False]
