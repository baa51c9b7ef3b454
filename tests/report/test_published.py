"""The published record, and reports/, which is exactly what that record gives."""

import json
import subprocess
import tomllib
from collections import Counter

import pytest

from errmatrix.catalogue.selection import CaseSelection
from errmatrix.common.model import TIERS
from errmatrix.reporting.report.as_json import render_json
from errmatrix.reporting.report.entries import full_entry
from errmatrix.reporting.report.findings import render_findings
from errmatrix.reporting.report.measuring import measure_coverage
from errmatrix.reporting.report.ranking import ranked_findings, read_root_causes
from errmatrix.reporting.report.replay_markdown import FILE, render_replays
from errmatrix.reporting.report.writer import write_report
from errmatrix.results.matrix.matrix import published_matrix
from errmatrix.results.matrix.replays import replays
from errmatrix.results.storage.record import version_key
from errmatrix.running.environments.releases import select_releases
from support import REPORTS, ROOT

MATRIX = published_matrix()


def test_the_reports_rebuild_from_the_record(tmp_path):
    causes = read_root_causes(REPORTS / "causes.toml")
    (tmp_path / "findings.md").write_text(render_findings(MATRIX, causes))
    (tmp_path / FILE).write_text(render_replays(MATRIX))
    paths = [tmp_path / "findings.md", tmp_path / FILE]
    paths += [*write_report(MATRIX, tmp_path, causes, measure_coverage(REPORTS)).values()]
    (tmp_path / "matrix.json").write_text(render_json(MATRIX, "written"))
    stale = [path.name for path in paths if path.read_bytes() != (REPORTS / path.name).read_bytes()]
    assert stale == [], "run `make reports`"


def test_every_release_is_there_and_holds_only_repros_of_the_corpus():
    """A repro that is not yet measured is fine: publishing fills it in."""
    wanted = select_releases("torch", ["1.4,1.13,2.0..2.16"]) + select_releases("pillow", ["7.0..13.0"])
    on_cpu = [
        (each.library, each.version) for each in MATRIX.environments if (each.device, each.mode) == ("cpu", "eager")
    ]
    assert on_cpu == [(each.library, each.version) for each in wanted]
    repros = {(entry.info.id, repro.id) for entry in CaseSelection(tiers=TIERS).entries() for repro in entry.repros}
    assert {(row.case, row.repro) for row in MATRIX.rows} <= repros, "run `make reports`"


def test_a_repro_that_the_memory_checker_also_ran_counts_once():
    findings = ranked_findings(MATRIX, read_root_causes(REPORTS / "causes.toml"))
    [finding] = [each for each in findings if "stride/tril/out-batches-permuted" in each.cases]
    repros = {each.cell.key for each in finding.evidence}
    assert len(repros) < len(finding.evidence)
    assert f"- {len(repros)} repros. With " in full_entry(MATRIX, 1, finding)


def test_no_root_cause_has_lost_its_last_repro():
    causes = read_root_causes(REPORTS / "causes.toml")
    text = (REPORTS / "findings.md").read_text().replace("\\", "")
    assert [each.title for each in causes if each.title not in text] == []


def test_a_history_is_claimed_only_where_it_is_proven():
    findings = ranked_findings(MATRIX, read_root_causes(REPORTS / "causes.toml"))
    evidence = {each.row.case: each for finding in findings for each in reversed(finding.evidence)}

    def last_sound(case):
        column = evidence[case].last_sound
        return None if column is None else version_key(MATRIX.environments[column].version)

    assert last_sound("stride/scaled-dot-product-attention/query-windows") < version_key("2.9")
    assert last_sound("index/take-along-dim/past-end") == version_key("2.9.1")


def test_each_report_that_counts_for_the_recall_has_its_case():
    sample = tomllib.loads((REPORTS / "recall.toml").read_text())
    assert set(sample["shown"].values()) <= set(MATRIX.cases)
    figure = f"{len(sample['shown'])} of {sample['sampled']} public reports"
    assert figure in (ROOT / "docs/benchmarks.md").read_text()


def test_the_readmes_counts_are_those_of_the_record():
    findings = [
        each for each in ranked_findings(MATRIX, read_root_causes(REPORTS / "causes.toml")) if not each.is_excused
    ]
    shown = [each for each in replays(MATRIX) if each.is_reproduced]
    statuses, coverage = Counter(each.status for each in shown), measure_coverage(REPORTS).namespaces
    newest = next(at for at, each in enumerate(MATRIX.environments) if each.version == "2.16.0")
    tiers = Counter(MATRIX.cases[row.case].tier for row in MATRIX.rows if row.at(newest))
    releases = Counter(each.library for each in MATRIX.environments if each.mode == "eager")
    scores = MATRIX.tiers["written"].tallies[newest].scores
    claims = [
        f"{len(shown)} public bug reports",
        "{mended} are mended, {present} are still there, and {regressed} has come back".format(**statuses),
        f"{releases['torch']} releases of torch",
        f"{releases['pillow']} of Pillow",
        f"{tiers['written']:,} written and {tiers['derived']:,} derived",
        f"{sum(each.reached for each in coverage):,} of {sum(each.public for each in coverage):,} public callables",
        f"{len(findings)} root causes",
        "{index:.0f} of 100 on indices, {stride:.0f} on strides and {pil:.0f} on images".format(**scores),
    ]
    text = " ".join((ROOT / "README.md").read_text().split())
    assert [claim for claim in claims if claim not in text] == []


def test_sizes():
    tracked = subprocess.run(["git", "ls-files", "-z"], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert 1e6 < sum((ROOT / name).stat().st_size for name in tracked.split("\0") if name) < 45e6
    assert (REPORTS / "index.html").stat().st_size < 5e6


def test_the_newest_releases_support_the_corpus_and_their_findings_are_confirmed():
    for column in {axis.columns[-1] for axis in MATRIX.axes} - MATRIX.twins.keys():
        cells = [cell for row in MATRIX.rows if MATRIX.is_public(row) and (cell := row.at(column))]
        assert sum(cell.outcome.kind == "unsupported" for cell in cells) <= 0.03 * len(cells)
        assert {cell.confirmed for cell in cells if cell.outcome.verdict == "unchecked"} <= {(3, 3), None}
    shown = [each.best for each in ranked_findings(MATRIX, read_root_causes(REPORTS / "causes.toml"))]
    cells = [
        each.cell for each in shown if each.cell.outcome.verdict == "unchecked" and each.column not in MATRIX.twins
    ]
    assert [cell.case for cell in cells if not cell.confirmed] == []


@pytest.mark.parametrize(
    ("case", "mode"), [("index/index-add/negative", "compile"), ("index/index-put/value-shape", "meta")]
)
def test_a_mode_accepts_what_eager_rejects(case, mode):
    found = json.loads((REPORTS / "matrix.json").read_text())["mode_disagreements"]
    assert any(each["case"] == case and each["kind"] == "accepts" and mode in str(each) for each in found)
