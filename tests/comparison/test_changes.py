from pathlib import Path

import pytest
from msgspec.structs import replace

from errmatrix import Facts, Outcome, check
from errmatrix.common.errors import UsageError
from errmatrix.common.model import Script
from errmatrix.results.comparison.accidents import with_accidents_marked
from errmatrix.results.comparison.changes import compare
from errmatrix.results.comparison.kinds import REGRESSIONS, parse_fail_on
from errmatrix.results.storage.files import write_results
from support import GOOD, raised, results, row

ACCEPTED, CRASHED, HUNG = Outcome("accepted"), Outcome("crashed", signal="SIGSEGV"), Outcome("hung")
LEGITIMATE, UNSUPPORTED = Outcome("accepted", legitimate=True), Outcome("unsupported")
SIZES = Facts(value=(53,), bound=(37,))
ASSERTED = Outcome("device_assert", "RuntimeError", message="device-side assert triggered", assertion="k: `a < b`")


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        (raised(), ACCEPTED, "no-longer-rejected"),
        (ASSERTED, ACCEPTED, "no-longer-rejected"),
        (raised(), CRASHED, "new-crash"),
        (LEGITIMATE, HUNG, "new-crash"),
        (raised(), ASSERTED, "device-assert"),
        (raised(), raised(f"{GOOD} INTERNAL ASSERT FAILED"), "internal-assertion"),
        (raised(), raised("embedding(): input is out of bounds for size 37"), "fact-lost"),
        (raised(), raised(type="SystemError"), "type-unfit"),
        (raised(), UNSUPPORTED, "control-broken"),
        (CRASHED, UNSUPPORTED, "control-broken"),
        (LEGITIMATE, ACCEPTED, "wrong-result"),
        (LEGITIMATE, raised(), "now-rejected"),
        (raised(), LEGITIMATE, "now-allowed"),
        (raised(), raised(type="RuntimeError"), "type-changed"),
        (raised(), raised("size is 37, so embedding has no input 53"), "reworded"),
        (raised(), raised(GOOD.replace("53", "81")), "fact-lost"),
        (raised(f"{GOOD}, near 140"), raised(f"{GOOD}, near 977"), "reworded"),
        (raised(type="AttributeError"), raised("", "AssertionError"), "internal-assertion"),
        (raised(type="AssertionError"), raised("", "AssertionError"), "internal-assertion"),
        (raised(), raised("no", phase="setup"), "improved"),
        (raised(), raised("no", "ValueError", phase="setup"), "improved"),
        (raised(), raised("", "AssertionError", phase="setup"), "internal-assertion"),
        (raised(phase="setup"), ACCEPTED, "no-longer-rejected"),
        (Outcome("unsupported", "IndexError", message=GOOD), raised(phase="setup"), None),
        (raised("embedding()"), raised("input 53 of 37"), "improved"),
        (raised(GOOD, "ValueError"), raised(), "type-changed"),
        (raised(), replace(raised(type="OwnError"), bases=("IndexError",)), "reworded"),
        (raised("shape [8] is invalid", "RuntimeError"), raised(), "improved"),
        (raised("list index out of range"), raised("no", "ValueError"), "improved"),
        (raised("too many values to unpack (expected 37)", "ValueError"), raised("no", "TypeError"), "improved"),
        (raised("53", "KeyError"), raised("no"), "improved"),
        (raised(), raised("embedding(): input 37 is out of bounds for size 53"), "fact-lost"),
        (raised(), raised("embedding(): for input, expected 53 but got 37"), "fact-lost"),
        (raised("input: expected 53 but got 37"), raised("input: expected 37 but got 53"), "reworded"),
        (raised(), Outcome("unsupported", missing_feature="webp in Pillow"), "feature-missing"),
        (raised(), raised(phase="later"), "lower-grade"),
        (Outcome("unsupported", "TypeError"), CRASHED, "new-crash"),
        (Outcome("unsupported", signal="SIGSEGV"), CRASHED, "now-supported"),
        (CRASHED, raised(), "improved"),
        (ASSERTED, raised(), "improved"),
        (raised(type="SystemError"), raised(), "improved"),
        (ACCEPTED, CRASHED, None),
        (CRASHED, HUNG, None),
        (Outcome("accepted", returned="1"), Outcome("accepted", returned="2"), None),
        (raised("<x at 0x7f0012345678> a.cpp:1"), raised("<x at 0x7f00abcdef00> a.cpp:9", stderr="noise"), None),
        (Outcome("not_run"), CRASHED, None),
    ],
)
def test_kinds(old, new, kind):
    change = compare(row(old), row(new))
    assert (change and change.kind) == kind


@pytest.mark.parametrize(
    ("library", "old", "new", "case"),
    [
        ("torch", "2.6.0", "2.7.1", "v2-posterize/bits-negative"),
        ("torch", "2.7.1", "2.8.0", "functional-ctc-loss/log-probs-empty"),
        ("pillow", "12.3.0", "13.0.0", "image-convert/matrix-too-long"),
    ],
)
def test_a_real_message_that_became_clearer_passes(library, old, new, case):
    report = check(f"published:{library}-{old}", f"published:{library}-{new}", keywords=case)
    assert report.differences and report.exit_code == 0


def test_lesser_regressions_stand_behind_the_worst():
    change = compare(row(raised()), row(raised("embedding(): input 53", "SystemError")))
    assert (change.kinds, change.lost, change.except_misses) == (("type-unfit", "fact-lost"), ("bound",), "IndexError")


@pytest.mark.parametrize(
    ("facts", "old", "new", "kind"),
    [
        (Facts(bound=("truncated",)), "file is truncated", "file ends abruptly", "lower-grade"),
        (Facts(bound=("closed",)), "it is closed", "it is shut", "lower-grade"),
        (Facts(argument=("xy", "index")), "bad index", "bad place", "lower-grade"),
        (Facts(argument=("xy", "index")), "bad 'index'", "bad place", "fact-lost"),
        (Facts(argument=("xy", "index")), "bad xy", "bad place", "fact-lost"),
        (Facts(value=("RGBA",)), "mode RGBA", "mode L", "fact-lost"),
        (Facts(value=("int32",)), "got Int", "got torch.int32", "reworded"),
        (Facts(value=("int32",)), "got torch.int32", "got torch.int8", "fact-lost"),
        (Facts(value=((3, 5),)), "got 3x5", "got 5x3", "fact-lost"),
        (Facts(value=((3, 5),), bound=((2, 7),)), "(3, 5) is not (2, 7)", "(2, 7) is not (3, 5)", "fact-lost"),
        (SIZES, "must be (1, 37), got torch.Size([1, 53])", "must be torch.Size([1, 53]), got (1, 37)", "fact-lost"),
        (SIZES, "must be (1, 53), got (1, 37)", "must be (1, 37), got (1, 53)", "reworded"),
        (Facts(operation=("roll",)), "roll failed", "it failed", "fact-lost"),
        (Facts(operation=("roll",)), "roll failed", "it must be positive", "lower-grade"),
    ],
)
def test_only_an_exact_fact_can_fail(facts, old, new, kind):
    script = Script("call()", 1, facts)
    assert compare(row(raised(old), script=script), row(raised(new), script=script)).kind == kind


@pytest.mark.parametrize(
    ("facts", "old", "new", "lost"),
    [
        (Facts(bound=("non-negative", 0)), "Width and height must be >= 0", "Width and height must be >= 1", "bound"),
        (Facts(bound=("non-negative", 0)), "size must be >= 0", "size must be positive", "bound"),
        (Facts(bound=("positive", 1)), "size must be >= 0", "size must be >= 1", None),
        (Facts(bound=(2,)), "bad image width", "bad image height", "argument"),
        (Facts(argument=("height",)), "bad image width", "bad image height", None),
        (Facts(), "height and width must be > 0", "width and height must be > 0", None),
        (Facts(), "mismatch at dimension 2", "mismatch at dimension 1", "argument"),
    ],
)
def test_a_message_that_now_contradicts_the_limit_or_names_the_other_axis(facts, old, new, lost):
    script = Script("call()", 1, facts)
    change = compare(row(raised(old), script=script), row(raised(new), script=script))
    assert (change.lost[0] if change.kind == "fact-lost" else None) == lost


@pytest.mark.parametrize(
    ("script", "kind"),
    [
        (Script("call()", 1, legitimate_if="True", is_valid=True), "valid-refused"),
        (Script("call()", 1, legitimate_if="actual.equal(expected)"), "valid-refused"),
        (Script("call()", 1, legitimate_if="True"), "now-rejected"),
    ],
)
def test_refusing_valid_input_fails_and_a_new_check_of_meaningless_input_passes(script, kind):
    assert compare(row(LEGITIMATE, script=script), row(raised(), script=script)).kind == kind


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("Expected !is_symbolic() to be true, but got false.", "unmasked"),
        ("Expected at < length to be true, but got false.", "no-longer-rejected"),
        ("Expected input.is_sorted() to be true, but got false.", "no-longer-rejected"),
        ("what valid input gets too", "unmasked"),
    ],
)
def test_no_kind_rests_on_a_refusal_that_was_about_something_else(message, kind):
    valid = row(raised("what valid input gets too"), repro="r2", script=Script("call()", 1, is_valid=True))
    old = with_accidents_marked(results(row(raised(message)), valid)).results[0]
    assert compare(old, row(ACCEPTED)).kind == kind
    assert compare(old, row(CRASHED)).kind == "new-crash"


def test_a_subclass_is_still_caught():
    subclass = Outcome("raised", "AcceleratorError", ("RuntimeError", "Exception"), GOOD)
    assert compare(row(raised(type="RuntimeError")), row(subclass)).except_misses is None


def test_fail_on():
    assert parse_fail_on([]) == set(REGRESSIONS)
    assert parse_fail_on(["New crash, fact_lost"]) == {"new-crash", "fact-lost"}
    assert parse_fail_on(["+reworded,-fact-lost"]) == set(REGRESSIONS) - {"fact-lost"} | {"reworded"}
    for mixed in ("+reworded,type-changed", "type-changed,+reworded"):
        assert parse_fail_on([mixed]) == {*REGRESSIONS, "reworded", "type-changed"}
    assert parse_fail_on(["none,+reworded"]) == {"reworded"}
    with pytest.raises(UsageError, match="Did you mean 'reworded'"):
        parse_fail_on(["rewording"])


@pytest.mark.parametrize(
    "case",
    ["to-dense/crow-indices-rank", "to-sparse-bsr/blocksize-past-end", "smm/mat2-rank", "nn-gru/input-size-zero"],
)
def test_a_real_message_that_was_corrected_or_came_earlier_is_no_regression(case):
    assert check("published:torch-2.9", "published:torch-2.16", keywords=case).failures == []


@pytest.mark.parametrize(("release", "kinds"), [("0.3.0", ["no-longer-rejected"]), ("0.1.0", [])])
def test_a_grading_script_that_is_accepted_and_fails_its_check(release, kinds):
    grading = Script("import torch\n\ntorch.zeros(37)[53]\n", 3, legitimate_if="result is None")
    for name, outcome in (("old.json", raised()), ("new.json", ACCEPTED)):
        recorded = results(row(raised(), grading=grading, grading_outcome=outcome))
        write_results(Path(name), replace(recorded, errmatrix=release))
    found = [each.change.kind for each in check("old.json", "new.json").failures]
    assert found == kinds, "the first release never evaluated that check"
