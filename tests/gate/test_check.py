import re
import shlex
import subprocess
from itertools import permutations
from pathlib import Path
from xml.etree import ElementTree

import pytest

from errmatrix import Outcome, UsageError, check
from errmatrix.reporting.gate.outputs import as_step_summary
from support import CASE, COMMAND, HOSTILE, as_json, errmatrix, raised, row, saved, variables

NO_BOUND, NO_NUMBERS = raised("embedding(): input 53"), raised("embedding(): bad input")
ENTRY = f'[[change]]\ncase = "{CASE}"\nkind = "no-longer-rejected"\nreason = "why"\n'
EMPTY = {"repros": "[]", "facts": "[]", "versions": '" "', "environment": '""'}


def sides(*new_outcomes, **new_environment):
    saved("old.json", *(row(raised(), repro=f"r{n}") for n in range(len(new_outcomes))))
    rows = [row(outcome, repro=f"r{n}") for n, outcome in enumerate(new_outcomes)]
    saved("new.json", *rows, **{"version": "2.10.0", **new_environment})
    return "old.json", "new.json"


def test_a_regression_is_shown_worst_first_with_all_that_triage_needs():
    text = errmatrix("check", *sides(NO_BOUND, Outcome("crashed", signal="SIGSEGV")), code=1).stdout
    assert text.index("new-crash") < text.index("fact-lost (bound)")
    for part in (CASE, "[-is out of bounds for size 37-]", "torch 2.9.1 -> 2.10.0", "torch.zeros(37)[53]"):
        assert part in text


def test_a_change_of_type_that_breaks_an_except_fails_unless_it_is_let_pass():
    said = errmatrix("check", *sides(raised(type="RuntimeError")), code=1).stdout
    assert "`except IndexError` no longer catches this" in said
    assert (
        "`except IndexError` would miss" in errmatrix("check", "old.json", "new.json", "--fail-on=-type-changed").stdout
    )


def test_the_printed_command_acknowledges_that_change_and_no_further_one():
    Path("errmatrix-known.toml").write_bytes(b"\xef\xbb\xbf# my comment\r\n")
    command = as_json("check", *sides(NO_BOUND, raised()), code=1)["acknowledge"]
    errmatrix(*shlex.split(command)[1:])
    assert Path("errmatrix-known.toml").read_bytes().startswith(b"# my comment\r\n\r\n[[change]]\r\n")
    assert "1 known" in errmatrix("check", "old.json", "new.json").stdout
    for worse in ([NO_NUMBERS, raised()], [Outcome("accepted"), raised()], [NO_BOUND, NO_BOUND]):
        errmatrix("check", *sides(*worse), code=1)
    assert "Stale known change" in errmatrix("check", *sides(raised(), raised())).stdout


def test_an_entry_covers_the_flicker_between_silence_and_a_crash():
    Path("known.toml").write_text(ENTRY)
    assert check(*sides(Outcome("crashed")), known="known.toml").exit_code == 0


@pytest.mark.parametrize(
    ("scope", "code"),
    [
        ('versions = ">=2.10"', 0),
        ('versions = "torch<2.10"', 1),
        ('environment = "torch-2.1?.*"', 0),
        ('environment = "*-cuda"', 1),
    ],
)
def test_an_entry_can_be_scoped_and_is_not_stale_elsewhere(scope, code):
    Path("known.toml").write_text(ENTRY + scope)
    report = check(*sides(Outcome("accepted"), version="2.10.0a0+git1"), known="known.toml")
    assert (report.exit_code, report.stale) == (code, [])


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("reason", "reasn", "Did you mean 'reason'"),
        ("embedding", "embeding", f"Did you mean '{CASE}'"),
        ("no-longer", "not-longer", "Did you mean 'no-longer-rejected'"),
        ('"why"', '" "', "the reason is empty"),
        ('"why"', '"why"\nversions = "2.10 and later"', "is not a range"),
        *(('"why"', f'"why"\n{key} = {empty}', f"{key} is empty") for key, empty in EMPTY.items()),
        ("[[change]]", "[change]", "double brackets"),
        ("[[change]]", "[[changes]]", "Did you mean 'change'"),
    ],
)
def test_mistakes_in_the_known_changes(old, new, complaint):
    Path("known.toml").write_text(ENTRY.replace(old, new))
    with pytest.raises(UsageError, match=re.escape(complaint)):
        check(*sides(raised()), known="known.toml")


def test_an_incomplete_comparison_outranks_a_regression():
    assert "did not run" in errmatrix("check", *sides(Outcome("not_run"), Outcome("accepted")), code=3).stderr
    assert "lacks torchvision" in errmatrix("check", *sides(raised(), torchvision=None), code=3).stderr


def test_what_cannot_be_compared():
    assert "one kind of device" in errmatrix("check", *sides(raised(), device="cuda"), code=2).stderr
    assert (
        "Nothing to compare"
        in errmatrix("check", "old.json", saved("other.json", row(raised(), repro="x")), code=2).stderr
    )
    for path in ("olds/a", "olds/b", "news/a", "news/c"):
        saved(f"{path}.json", row(raised()), name=path[-1])
    assert "OLD has the environment b" in errmatrix("check", "olds", "news", code=2).stderr
    Path("olds/b.json").unlink()
    assert as_json("check", "olds", "news")["unpaired"] == ["c"]


def test_hostile_text_stays_text_in_every_output():
    github = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": "summary.md"}
    text = errmatrix("check", *sides(raised(HOSTILE), raised()), "--junit", "junit.xml", code=1, **github).stdout
    [annotation] = [line for line in text.splitlines() if line.lstrip().startswith("::")]
    assert annotation.startswith("::error title=fact-lost") and "%250A" in annotation
    assert not re.search(r"[\x00\x1b]|##\[", text)
    assert "<script>" not in Path("summary.md").read_text()
    suite = ElementTree.parse("junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert "<script>" in suite.find("testcase/failure").text
    assert (
        "\x1b[31mred" in as_json("check", "old.json", "new.json", code=1, **github)["regressions"][0]["new"]["message"]
    )


def test_the_step_summary_stays_within_its_limit():
    causes = [raised("".join(letters) + "é" * 600) for letters in permutations("abcdefg")][:1500]
    summary = as_step_summary(check(*sides(*causes)), "command")
    assert 900_000 < len(summary.encode()) <= 1_000_000
    assert "more are in the job's log" in summary


def test_take_along_dim_fails_the_gate_and_pillows_empty_save_is_an_improvement():
    report = check("published:torch-2.9.1", "published:torch-2.16.0")
    assert report.exit_code == 1
    assert "index/take-along-dim/past-end" in {each.new.case for each in report.failures}
    [saving] = [each for each in report.differences if each.new.case == "pil/save-png/empty"]
    assert (saving.old.outcome.type, saving.new.outcome.message, saving.change.kind) == (
        "SystemError",
        "cannot write empty image",
        "improved",
    )


def test_each_change_says_which_package_it_belongs_to():
    report = check("published:torch-2.9", "published:torch-2.16")
    owners = {each.new.case: each.owners for each in report.failures}
    assert owners["index/take-along-dim/past-end"] == ["torch"]
    assert owners["pil/encode-png/empty"] == ["torchvision"]
    assert owners["pil/fromarray/mode-rank"] == ["pillow"]
    text = errmatrix(
        "check", "published:torch-2.9", "published:torch-2.16", "--acknowledge", "-k", "mode-rank", code=1
    ).stdout
    assert re.search(r"pil/encode-png/empty \[\w+\] in torchvision", text)
    assert 'versions = "pillow>=13.0.0"' in Path("errmatrix-known.toml").read_text()


@pytest.mark.parametrize("fail_on", [["all"], ["new_crash"], "new-crash", {"default"}, ("+reworded", "type-changed")])
def test_fail_on_means_in_python_what_it_means_on_the_command_line(fail_on):
    assert check(*sides(Outcome("crashed")), fail_on=fail_on).exit_code == 1
    with pytest.raises(UsageError, match="Did you mean 'new-crash'"):
        check("old.json", "new.json", fail_on=["new-crush"])


def test_acknowledgements_made_at_once_all_stay():
    cases = [f"index/op{number}/rule" for number in range(6)]
    saved("old.json", *(row(raised(), case) for case in cases))
    saved("new.json", *(row(Outcome("crashed"), case) for case in cases))
    command = [*COMMAND, "check", "old.json", "new.json", "--acknowledge", "-k"]
    for run in [subprocess.Popen([*command, case], env=variables()) for case in [*cases, cases[0]]]:
        run.wait()
    assert Path("errmatrix-known.toml").read_text().count("[[change]]") == 6
    errmatrix("check", "old.json", "new.json")


def test_junit_has_only_the_attributes_of_jenkinss_schema():
    Path("errmatrix-known.toml").write_text(ENTRY)
    errmatrix("check", *sides(Outcome("accepted"), Outcome("not_run"), NO_BOUND), "--junit", "junit.xml", code=3)
    allowed = {
        "testsuites": {"name", "tests", "failures", "errors"},
        "testsuite": {"name", "tests", "failures", "errors", "skipped"},
        "testcase": {"name", "classname"},
        "failure": {"message", "type"},
        "error": {"message"},
        "skipped": {"message"},
    }
    assert {each.tag: set(each.attrib) for each in ElementTree.parse("junit.xml").iter()} == allowed
