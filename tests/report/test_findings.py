"""findings.md, and the root causes that group the published findings."""

import re

import pytest
from msgspec.structs import replace

from errmatrix.common.model import Outcome, Script
from errmatrix.reporting.report.findings import render_findings
from errmatrix.reporting.report.ranking import RootCause, ranked_findings, read_root_causes
from errmatrix.results.matrix.matrix import build_matrix, published_matrix
from support import FACTS, HOSTILE, REPORTS, raised, results, row

CRASH, SILENCE = Outcome("crashed", signal="SIGSEGV"), Outcome("accepted")
ASSERTION = raised("INTERNAL ASSERT FAILED", "RuntimeError")
CAUSES = read_root_causes(REPORTS / "causes.toml")


def cell(name, outcome, check=None, **fields):
    script = Script(f"import torch\n\ntorch.{name}()\n", 3, FACTS, check)
    return row(outcome, f"index/{name}/x", script=script, **fields)


def recorded(*rows, noted=(), **environment):
    made = results(*rows, **environment)
    cases = [replace(case, note="Documented.") if case.id.split("/")[1] in noted else case for case in made.cases]
    return replace(made, cases=cases)


def test_what_a_maintainer_would_fix_first_leads():
    rows = [
        cell("wrong", replace(SILENCE, stdout="1 should be 2\n"), "result == 2"),
        cell("writes", replace(SILENCE, memory_error="Invalid write of size 4")),
        cell("crashes", CRASH),
        cell("dies_alone", SILENCE, plain_runs=("SIGABRT",) * 3),
        cell("reads", replace(SILENCE, legitimate=True, memory_error="Invalid read of size 4"), "True"),
        cell("silent", SILENCE),
        cell("warns", replace(SILENCE, warning="UserWarning: resized"), "result == 2"),
        cell("asserts", ASSERTION),
        cell("documented", CRASH),
    ]
    text = render_findings(build_matrix([recorded(*reversed(rows), noted=["documented"])]))
    assert re.findall(r"torch\.(\w+)\(\)", text) == [each.case.split("/")[1] for each in rows]
    assert "printing 1 should be 2" in text and "| All | 8 | 0 | 0 |" in text
    assert text.index("## The worst messages") < text.index("## Left to the caller") < text.index("torch.documented()")


def test_a_case_with_a_note_neither_speaks_for_its_cause_nor_is_a_regression():
    old = recorded(cell("noted", raised()), cell("plain", SILENCE), version="2.0.1", noted=["noted"])
    new = recorded(cell("noted", CRASH), cell("plain", SILENCE), noted=["noted"])
    text = render_findings(build_matrix([old, new]), [RootCause("One cause", ("index/*/x",))])
    assert "## Accepted in silence" in text and "crash" not in text and "Documented." not in text


def test_plain_runs_that_crash_without_a_signal_count_as_a_crash():
    matrix = build_matrix([recorded(cell("a", SILENCE, plain_runs=("crashed",) * 3))])
    assert "## Invalid writes and crashes" in render_findings(matrix)


def test_an_assertion_is_no_second_entry_for_a_cause_that_crashes():
    matrix = build_matrix([recorded(cell("a", CRASH), cell("b", ASSERTION), cell("c", ASSERTION))])
    causes = [RootCause("One cause", ("index/[ab]/x",))]
    assert [each.cases for each in ranked_findings(matrix, causes)] == [["index/a/x"], ["index/c/x"]]


def test_the_history_is_that_of_the_script_which_is_shown():
    old = recorded(cell("always", CRASH), cell("lately", raised()), version="2.0.1")
    matrix = build_matrix([old, recorded(cell("always", CRASH), cell("lately", CRASH))])
    text = render_findings(matrix, [RootCause("One cause", ("index/always/x", "index/*/x"))])
    assert "torch.always()" in text and "none of the 2 releases that ran it, from torch 2.0.1 on" in text
    assert "Last rejected by torch 2.0.1" in render_findings(matrix, [RootCause("One cause", ("index/*/x",))])


@pytest.mark.parametrize(
    ("before", "check", "history"),
    [
        (replace(SILENCE, legitimate=True), "result == 2", "Last right in torch 2.0.1"),
        (replace(SILENCE, legitimate=True), "True", "Handled by none"),
        (raised("no attribute", "AttributeError"), None, "Handled by none"),
        (Outcome("unsupported"), None, "No earlier release ran this script"),
    ],
)
def test_only_a_check_or_a_right_result_counts_as_handling_it(before, check, history):
    story = [recorded(cell("a", before, check), version="2.0.1"), recorded(cell("a", CRASH, check))]
    assert history in render_findings(build_matrix(story))


def test_a_related_thread_is_no_report():
    matrix = build_matrix([recorded(cell("a", CRASH))])
    cause = RootCause("One cause", ("index/*",), searched=True, related=("https://example.org/1",))
    text = render_findings(matrix, [cause])
    assert "no report found; related: <https://example.org/1>" in text and "| All | 1 | 0 | 1 |" in text
    assert "| All | 1 | 0 | 0 |" in render_findings(matrix, [replace(cause, searched=False)])


def test_text_stays_text_in_a_brief_entry():
    hostile = row(replace(SILENCE, returned=HOSTILE, stdout=HOSTILE), script=Script("print('`<script>')\n", 1))
    text = render_findings(build_matrix([results(hostile)]), [RootCause(HOSTILE, ("*",), related=(HOSTILE,))])
    assert "## Accepted in silence" in text and "<script" not in text and "\x1b" not in text


def test_every_published_finding_has_a_named_root_cause():
    matrix = published_matrix()
    findings = ranked_findings(matrix, CAUSES)
    assert findings and [each.cases for each in findings if each.cause not in CAUSES] == [], "add to causes.toml"
