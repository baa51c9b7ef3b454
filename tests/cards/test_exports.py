"""`show --pytest` and `show --markdown`, on outcomes made up for each kind of fault. test_mending.py has real ones."""

import re
import subprocess
import sys
import types
from pathlib import Path

import pytest
from msgspec.structs import replace

from errmatrix.common.model import CaseInfo, Facts, Outcome, Script
from errmatrix.results.matrix.matrix import build_matrix
from errmatrix.triage.cards import formats
from errmatrix.triage.cards.bug_report import as_bug_report
from errmatrix.triage.cards.card import make_card
from errmatrix.triage.cards.regression_test import as_pytest
from support import CASE, FACTS, GOOD, HOSTILE, raised, results, row, variables

CRASH, SILENCE = Outcome("crashed", signal="SIGSEGV"), Outcome("accepted")
ASSERTION = raised('i < n INTERNAL ASSERT FAILED at "a.cpp":53, please report a bug to PyTorch.', "RuntimeError")
SOURCE = "import shelf\n\nshelf.take(53)\n"


def card(*recorded, **case):
    info = replace(CaseInfo(CASE, "shelf.take", "An id is too large, so it has no row.", "Lower it."), **case)
    made = [each if hasattr(each, "environment") else results(each) for each in recorded]
    return make_card(build_matrix(replace(each, cases=[info]) for each in made), None, CASE)


def cell(outcome, source=SOURCE, check=None, line=3, facts=FACTS, **fields):
    return row(outcome, script=Script(source, line, facts, check), **fields)


def in_mode(mode, *rows):
    made = results(*rows)
    return replace(made, environment=replace(made.environment, mode=mode, name=f"{made.environment.name}-{mode}"))


@pytest.fixture
def passes(monkeypatch):
    """Runs an exported test in this process, against a library whose `take` raises or returns `answer`."""

    def run(test, answer):
        def take(*_):
            if isinstance(answer, Exception):
                raise answer
            return answer

        monkeypatch.setitem(sys.modules, "shelf", types.SimpleNamespace(take=take, keep=lambda *_: None))
        names = {}
        exec(test, names)
        try:
            next(each for name, each in names.items() if name.startswith(("check_", "test_")))()
        except (Exception, pytest.fail.Exception) as error:
            assert not isinstance(error, NameError), test
            return False
        return True

    return run


@pytest.mark.parametrize(
    ("today", "partly"),
    [
        ("index out of range in self", "embedding(): input is out of bounds for size 37"),
        ("input 53 is out of range (a.cpp:37)", "input 53 is out of range for size 370"),
        (f"{GOOD} in at::native::take", f"{GOOD}, says at::native::take"),
        ("input 53 is out of bounds for size 37", "input 53 is not below 37"),
    ],
)
def test_a_poor_message_fails_until_all_of_it_is_mended(passes, today, partly):
    test = as_pytest(card(cell(raised(today))))
    assert "match=" in test and "This fails in torch 2.9.1" in test.replace("\n    #", "")
    assert [passes(test, IndexError(each)) for each in (today, partly, GOOD)] == [False, False, True]
    assert not passes(test, None)


def test_a_good_message_is_no_bug_and_its_test_guards_it(passes):
    good = card(cell(raised()))
    assert as_bug_report(good).startswith("## Nothing to report")
    assert [passes(as_pytest(good), IndexError(each)) for each in (GOOD, "out of range")] == [True, False]


def test_the_types_suit_the_library():
    def caught(module, outcome=SILENCE):
        test = as_pytest(card(cell(outcome, f"import {module}\n\nshelf.take(53)\n")))
        return set(re.findall(r"\w+", re.search(r"raises\((.*), match", test)[1]))

    assert caught("PIL") == {"IndexError", "ValueError"}
    assert caught("torch") == {"IndexError", "ValueError", "RuntimeError"}
    assert caught("PIL", raised("no", "OverflowError")) == {"IndexError", "ValueError", "OverflowError"}
    assert caught("PIL", raised("no", "SystemError")) == {"IndexError", "ValueError"}


def test_a_type_that_misleads_fails_though_it_inherits_from_one_that_fits(passes):
    today = replace(raised(GOOD, "RecursionError"), bases=("RuntimeError", "Exception"))
    test = as_pytest(card(cell(today, "import shelf\nif False:\n    pass\nshelf.take(53)\n", line=4)))
    assert [passes(test, each(GOOD)) for each in (RecursionError, IndexError)] == [False, True]


def test_a_librarys_own_class_is_kept(passes):
    test = as_pytest(card(cell(raised("no", "ShelfError"))))
    own = type("ShelfError", (Exception,), {})
    assert [passes(test, each) for each in (own("no"), NameError(GOOD), own(GOOD))] == [False, False, True]


@pytest.mark.parametrize("today", [CRASH, SILENCE, Outcome("hung"), ASSERTION])
def test_unchecked_input_is_mended_by_any_deliberate_error(passes, today):
    test = as_pytest(card(cell(today)))
    answers = [None, ValueError(ASSERTION.message), ValueError("no"), ValueError("input is too large")]
    assert [passes(test, each) for each in answers] == [False, False, False, True]


@pytest.mark.parametrize("call", ["shelf.take(\n    53\n)", "x = 1; shelf.take(53)", "taken = shelf.take(53)"])
def test_a_wrong_result_is_mended_by_the_right_one_or_a_refusal(passes, call):
    test = as_pytest(card(cell(SILENCE, f"import shelf\n\n{call}\n", "result == 7")))
    assert [passes(test, each) for each in (8, 7, IndexError(GOOD))] == [False, True, True]


def test_an_input_that_may_have_a_meaning_need_not_be_refused_unless_memory_is_misread(passes):
    assert passes(as_pytest(card(cell(CRASH, check="True"))), 7)
    misread = replace(SILENCE, legitimate=True, memory_error="Invalid read of size 4")
    both = card(cell(replace(SILENCE, legitimate=True), check="True"), in_mode("memcheck", cell(misread, check="True")))
    assert [passes(as_pytest(both), each) for each in (7, IndexError(GOOD))] == [False, True]
    report = as_bug_report(both)
    assert "shelf.take reads invalid memory" in report and "Under valgrind" in report


def test_an_error_that_comes_too_late_or_early(passes):
    late = cell(raised(phase="later"), "import shelf\n\nshelf.keep(53)\nshelf.take()\n")
    assert not passes(as_pytest(card(late)), IndexError(GOOD))
    early = cell(raised(phase="setup", line=3), "import shelf\n\nshelf.take(53)\nshelf.keep()\n", line=4)
    assert passes(as_pytest(card(early)), IndexError(GOOD))


def test_a_crash_is_one_failed_test():
    Path("shelf.py").write_text("import os\ndef take(_): os.abort()")
    Path("test_it.py").write_text(as_pytest(card(cell(CRASH))) + "def test_next(): assert True\n")
    done = subprocess.run([sys.executable, "-m", "pytest"], capture_output=True, text=True, env=variables())
    assert "1 failed, 1 passed" in done.stdout


def test_text_stays_text(passes):
    source = 'import shelf\n\ntext = """a\nb"""\nassert text == "a\\nb"\nshelf.take(53)\n'
    hostile = cell(raised(f"a::b {HOSTILE}"), source, line=6, facts=replace(FACTS, argument=('in"put\n',)))
    shown = card(hostile, cause=HOSTILE, note=HOSTILE, operation=HOSTILE)
    assert passes(as_pytest(shown), IndexError(f'{GOOD} in"put\n'))
    prose = re.sub(r"(?ms)^(`{3,}).*?^\1$", "", as_bug_report(shown))
    assert "<script" not in prose and "\x1b" not in prose and "[x](" not in prose


@pytest.mark.parametrize(
    ("recorded", "title"),
    [
        (cell(CRASH), "shelf.take crashes the process"),
        (cell(SILENCE), "shelf.take raises no error"),
        (cell(SILENCE, plain_runs=("SIGABRT",) * 3), "shelf.take crashes the process"),
        (cell(replace(SILENCE, warning="UserWarning: too large")), "shelf.take only warns"),
        (cell(SILENCE, check="result == 7"), "shelf.take gives a wrong result"),
        (cell(ASSERTION), "shelf.take fails an internal assertion"),
        (cell(raised("vector::_M_range_check")), "shelf.take leaks a C++ exception"),
        (cell(raised(GOOD, "SystemError")), "shelf.take raises a misleading SystemError"),
        (cell(raised("no")), "shelf.take raises an error that omits the value and the limit"),
        (in_mode("compile", cell(CRASH)), "shelf.take under torch.compile crashes the process"),
        (in_mode("meta", cell(SILENCE)), "shelf.take on meta tensors raises no error"),
        (cell(Outcome("unsupported")), "Not measured: what shelf.take does"),
    ],
)
def test_the_title_names_what_the_library_does(recorded, title):
    assert as_bug_report(card(recorded)).splitlines()[0] == f"## {title} when an id is too large"


def test_a_mode_is_reported_where_eager_has_no_fault(passes):
    shown = card(cell(raised()), in_mode("compile", cell(CRASH)))
    assert "under torch.compile crashes" in as_bug_report(shown)
    test = as_pytest(shown)
    assert "    @torch.compile\n" in test and compile(test, "test", "exec")


def graded(outcome, grading_outcome):
    minimal = "import shelf\n\nshelf.take(1)\n"
    facts = Facts("index", ("embedding",), ("input",), (1,), (1,))
    return cell(outcome, minimal, facts=facts, grading=Script(SOURCE, 3, FACTS), grading_outcome=grading_outcome)


def test_the_numbers_are_those_of_the_script_beside_them():
    shown = card(graded(raised("input 1 is bad"), raised("input 53 is bad")))
    report = as_bug_report(shown)
    assert "take(53)" in report and "does not give 37" in report and "take(1)" not in report
    assert "input 1 " not in report and "take(53)" in as_pytest(shown)
    grade = formats.as_text(shown).partition("Grade in")[2]
    assert grade.index("take(53)") < grade.index("does not give 37")
    assert formats.as_json(shown)["graded_source"] == SOURCE


def test_a_release_that_never_ran_the_grading_script_stays_in_the_history():
    poor = graded(raised("input 1 is bad"), raised("input 53 is bad"))
    story = {"2.0.1": poor, "2.1.2": graded(CRASH, None), "2.2.2": poor}
    report = as_bug_report(card(*(results(each, version=version) for version, each in story.items())))
    history = report.partition("#### History")[2]
    assert "| 2.1.2 | crashed" in history and "take(1)" in history
