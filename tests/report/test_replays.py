"""Which releases show a public report, and what is said of that."""

import pytest
from msgspec.structs import replace

from errmatrix import BugReport
from errmatrix.common.bug_reports import address_of, is_same_report
from errmatrix.common.model import CaseInfo, Outcome
from errmatrix.reporting.report.replay_markdown import render_replays
from errmatrix.results.matrix.matrix import build_matrix
from errmatrix.results.matrix.replays import replays
from support import HOSTILE, raised, results, row

LINK = "https://github.com/pytorch/pytorch/issues/7"
OWN, SIBLING = "index/take/own", "index/take-inplace/own"
OUTCOMES = {
    "right": Outcome("accepted", legitimate=True),
    "wrong": Outcome("accepted", stdout="[0] should be [1]\n"),
    "crash": Outcome("crashed", signal="SIGSEGV"),
    "refuses": raised("must be contiguous", "RuntimeError"),
    "other": raised("is not implemented", "RuntimeError"),
    "asserts": raised("x INTERNAL ASSERT FAILED at a.cpp:1, please report a bug to PyTorch.", "RuntimeError"),
    "lacks": Outcome("unsupported", "AttributeError"),
}


def matrix_of(*histories, sibling="", symptom="wrong-result", is_valid=True, outcomes=OUTCOMES, **report):
    """Each history is one repro's outcomes in torch 2.0, 2.1 and so on."""
    reports = (BugReport(report.pop("link", LINK), symptom, **report),)
    cases = [
        CaseInfo(OWN, "torch.take", link=reports[0].link, reports=reports, is_valid=is_valid),
        CaseInfo(SIBLING, "torch.take_", sibling_of=(LINK,), is_valid=is_valid),
    ]
    repros = [(OWN, f"r{number}", each.split()) for number, each in enumerate(histories)]
    repros += [(SIBLING, "s", sibling.split())] * bool(sibling)
    columns = []
    for minor in range(len(repros[0][2])):
        rows = [row(outcomes[history[minor]], case, repro) for case, repro, history in repros]
        script = replace(rows[0].script, is_valid=is_valid, legitimate_if="actual == 1" if is_valid else None)
        own = results(
            *(replace(each, script=script) for each in rows), version=f"2.{minor}.0", torchvision=f"0.{15 + minor}"
        )
        columns.append(replace(own, cases=cases))
    return build_matrix(columns)


def replay_of(*histories, **options):
    [found] = replays(matrix_of(*histories, **options))
    return found


@pytest.mark.parametrize(
    ("history", "options", "status"),
    [
        ("right wrong wrong", {}, "present"),
        ("wrong right right", {}, "mended"),
        ("wrong right wrong", {}, "regressed"),
        ("wrong crash wrong", {}, "present"),
        ("wrong lacks wrong", {}, "present"),
        ("wrong right wrong right", {}, "mended"),
        ("wrong other", {}, "changed"),
        ("wrong lacks", {}, "removed"),
        ("crash right", {}, "not-reproduced"),
        ("wrong wrong", {"device": "cuda"}, "not-measured"),
        ("other right", {"symptom": "refused", "says": "contiguous"}, "not-reproduced"),
        ("refuses other", {"symptom": "refused", "says": "contiguous"}, "changed"),
        ("refuses wrong", {"symptom": "refused", "says": "contiguous"}, "changed"),
        ("crash other", {"symptom": "crash", "is_valid": False}, "mended"),
        ("crash wrong", {"symptom": "crash", "is_valid": False}, "changed"),
        ("crash asserts", {"symptom": "crash", "is_valid": False}, "changed"),
        ("asserts other", {"symptom": "assertion", "is_valid": False}, "mended"),
        ("other other", {"symptom": "assertion", "is_valid": False}, "not-reproduced"),
        ("refuses other", {"symptom": "message", "says": "contiguous", "is_valid": False}, "mended"),
    ],
)
def test_the_status_follows_the_reported_symptom(history, options, status):
    assert replay_of(history, **options).status == status


def test_a_history_is_that_of_one_script_and_no_other_hides_a_fault():
    found = replay_of("wrong wrong right", "right right wrong", "right right right")
    assert (found.row.repro, found.status) == ("r1", "present")
    assert replay_of("wrong right", "right crash", open_on="2026-01-01").is_closable is False


@pytest.mark.parametrize(
    ("own", "sibling", "is_listed"),
    [
        ("wrong right", "wrong wrong", True),
        ("wrong right", "right crash", True),
        ("wrong right", "wrong right", False),
        ("wrong right", "other other", False),
        ("wrong wrong", "wrong wrong", False),
    ],
)
def test_a_sibling_is_listed_where_it_fails_and_the_report_is_mended(own, sibling, is_listed):
    assert bool(replay_of(own, sibling=sibling).failing_siblings) == is_listed


def test_only_a_report_that_was_seen_open_is_closable():
    assert replay_of("wrong right", open_on="2026-01-01").is_closable
    assert not replay_of("wrong right").is_closable
    assert not replay_of("wrong wrong", open_on="2026-01-01").is_closable
    reworded = replay_of("refuses other", symptom="message", says="contiguous", is_valid=False, open_on="2026-01-01")
    assert not reworded.is_closable


def test_the_markdown_has_the_script_the_releases_and_the_siblings():
    text = render_replays(matrix_of("right wrong wrong right", sibling="wrong wrong wrong wrong"))
    assert "Right in torch 2.0.0; shows in torch 2.1.0 to 2.2.0; right in torch 2.3.0." in text
    assert "- torch 2.2.0: `prints [0] should be [1]`\n- torch 2.3.0: `the right result`" in text
    assert "torch.zeros(37)[53]" in text
    assert "is mended in index/take/own since torch 2.3.0" in text.partition("## Siblings")[2]
    assert "open" not in text


def test_a_torchvision_report_has_the_releases_of_torchvision():
    text = render_replays(matrix_of("wrong right", link="https://github.com/pytorch/vision/issues/7"))
    assert "Shows in torchvision 0.15; right in torchvision 0.16." in text


def test_what_a_library_says_stays_text():
    text = render_replays(matrix_of("said", symptom="refused", says="script", outcomes={"said": raised(HOSTILE)}))
    assert "&lt;script&gt;" in text
    assert "<script>" not in text and "\x1b" not in text


@pytest.mark.parametrize(
    "typed",
    [
        "pytorch#7",
        " Torch #7",
        "pytorch/pytorch#7",
        f"{LINK}#issuecomment-1",
        "github.com/pytorch/pytorch/pull/7/files",
    ],
)
def test_a_report_has_several_names(typed):
    assert is_same_report(typed, LINK)
    assert not any(is_same_report(typed, other) for other in (f"{LINK}1", "vision#7"))


def test_a_short_name_stands_for_an_address():
    assert address_of("pillow#7") == "https://github.com/python-pillow/Pillow/issues/7"
    assert BugReport(address_of("scipy/scipy#7")).name == "scipy/scipy#7"
    assert address_of("scipy#7") is None
