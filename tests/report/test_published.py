"""reports/ and the bundled history are exactly what the committed results give."""

import pytest

from errmatrix.catalogue.selection import CaseSelection
from errmatrix.environments.releases import select_releases
from errmatrix.recording.replay import can_run
from errmatrix.report.findings import read_root_causes, render_findings
from errmatrix.report.matrix import build_matrix
from errmatrix.report.writer import write_report
from errmatrix.results import load_results
from errmatrix.triage.history import HISTORY, encode_history
from support import PUBLISHED

REPORTS = PUBLISHED.parent
RESULTS = load_results([PUBLISHED])
MATRIX = build_matrix(RESULTS)


def outcome(case, title):
    column = next(column for column in range(len(RESULTS)) if MATRIX.title(column) == title)
    return next(row for row in MATRIX.rows if row.case == case).at(column).outcome


def test_the_matrix_rebuilds_from_the_results(tmp_path):
    stale = [
        path.name
        for path in write_report(MATRIX, tmp_path).values()
        if path.read_bytes() != (REPORTS / path.name).read_bytes()
    ]
    stale += ["findings.md"] * (
        render_findings(MATRIX, read_root_causes(REPORTS / "causes.toml")) != (REPORTS / "findings.md").read_text()
    )
    stale += [HISTORY.name] * (encode_history(MATRIX) != HISTORY.read_bytes())
    assert stale == [], "run `make publish`"


def test_every_release_ran_the_whole_corpus():
    wanted = select_releases("torch", ["1.4,1.13,2.0..2.16"]) + select_releases("pillow", ["7.0..13.0"])
    assert [(each.library, each.version) for each in MATRIX.environments] == [
        (each.library, each.version) for each in wanted
    ]
    repros = [(entry.info, repro, repro.id) for entry in CaseSelection().entries() for repro in entry.repros]
    for results in RESULTS:
        runnable = {(case.id, key) for case, repro, key in repros if can_run(results.environment, case, repro.script)}
        assert {row.key for row in results.results if row.outcome.kind != "not_run"} == runnable, "run `make publish`"


def test_sizes():
    assert (REPORTS / "index.html").stat().st_size < 3e6
    assert sum(path.stat().st_size for path in REPORTS.rglob("*")) < 30e6


def test_the_newest_releases_support_the_corpus_and_their_findings_are_confirmed():
    for column in (axis.columns[-1] for axis in MATRIX.axes):
        cells = [cell for row in MATRIX.rows if (cell := row.at(column))]
        assert sum(cell.outcome.kind == "unsupported" for cell in cells) <= 0.03 * len(cells)
        assert {cell.confirmed for cell in cells if cell.outcome.verdict == "unchecked"} == {(3, 3)}


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("index/embedding/past-end", "index out of range in self"),
        ("index/embedding-layer/past-end", "index out of range in self"),
        ("stride/view/after-slice", "view size is not compatible"),
        ("stride/view/equal-shapes-one-parent", "view size is not compatible"),
        ("pil/fromarray/empty-crop", "tile cannot extend outside image"),
        ("pil/dataloader/empty-crop", "tile cannot extend outside image"),
        ("pil/dataloader-workers/empty-crop", "tile cannot extend outside image"),
    ],
)
def test_the_founding_errors(case, message):
    assert message in outcome(case, "torch 2.0.1").message


def test_the_pipeline_now_yields_a_black_image():
    assert "all 0" in outcome("pil/dataloader/empty-crop", "torch 2.16.0").returned
