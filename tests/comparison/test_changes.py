import pytest

from errmatrix import Outcome
from errmatrix.comparison.changes import compare
from errmatrix.comparison.kinds import REGRESSIONS, parse_fail_on
from errmatrix.errors import UsageError
from support import GOOD, raised, row

ACCEPTED, CRASHED, HUNG = Outcome("accepted"), Outcome("crashed", signal="SIGSEGV"), Outcome("hung")
LEGITIMATE, UNSUPPORTED = Outcome("accepted", legitimate=True), Outcome("unsupported")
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
        (raised(), raised(phase="later"), "lower-grade"),
        (UNSUPPORTED, CRASHED, "now-supported"),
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


def test_lesser_regressions_stand_behind_the_worst():
    change = compare(row(raised()), row(raised("embedding(): input 53", "SystemError")))
    assert (change.kinds, change.lost, change.except_misses) == (("type-unfit", "fact-lost"), ("bound",), "IndexError")


def test_a_subclass_is_still_caught():
    subclass = Outcome("raised", "AcceleratorError", ("RuntimeError", "Exception"), GOOD)
    assert compare(row(raised(type="RuntimeError")), row(subclass)).except_misses is None


def test_fail_on():
    assert parse_fail_on([]) == set(REGRESSIONS)
    assert parse_fail_on(["New crash, fact_lost"]) == {"new-crash", "fact-lost"}
    assert parse_fail_on(["+reworded,-fact-lost"]) == set(REGRESSIONS) - {"fact-lost"} | {"reworded"}
    with pytest.raises(UsageError, match="Did you mean 'reworded'"):
        parse_fail_on(["rewording"])
