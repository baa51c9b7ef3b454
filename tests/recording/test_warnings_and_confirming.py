"""What a recording says of an acceptance: whether it warned about the mistake, and how plain runs end."""

from pathlib import Path

from errmatrix import load_results
from errmatrix.reporting.report.summary import STRAY_ACCESS, describe_plain_runs
from support import errmatrix

CASES = """
from errmatrix import Call, Misuse, cases, wrong

CALLS = [
    Call("warns", "op", "n < 0 and warnings.warn(f'{{n}} is negative')"),
    Call("deprecated", "op", "warnings.warn(f'op({{n}}) is deprecated')"),
    Call("aborts-plainly", "op", "n < 0 and '_errmatrix.worker' not in sys.modules and os.abort()"),
]

@cases("mine/{}/negative", CALLS, cause="Negative.", fix="Positive.")
def negative(call):
    return Misuse(f"import os, sys, warnings\\nn = {wrong(-1, 1)}\\n{call()}")
"""


def test_only_a_warning_about_the_mistake_earns_credit_and_confirming_tells_an_abort(pillow_new):
    Path("cases.py").write_text(CASES)
    own = ["--python", pillow_new, "--cases", "cases.py", "--no-builtin"]
    errmatrix("run", *own)
    errmatrix("record", *own, "--confirm", "2")
    rows = {row.case.split("/")[1]: row for row in load_results(["errmatrix-out/results"])[0].results}
    assert [(rows[name].outcome.category, rows[name].score) for name in ("warns", "deprecated")] == [
        ("warned", 20),
        ("accepted", 0),
    ]
    assert rows["aborts-plainly"].outcome.kind == "accepted"
    assert describe_plain_runs([rows["aborts-plainly"]]) == f"of 2 runs, 2 crashed ({STRAY_ACCESS})"
