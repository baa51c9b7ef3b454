"""A new crash, and the luck of a stray access."""

from pathlib import Path

import pytest

from errmatrix.catalogue.corpus import Entry, write_entry
from errmatrix.common.model import FIRST_LUCK, CaseInfo, Facts, Outcome, Repro, Script
from errmatrix.results.comparison.changes import gate_change
from errmatrix.results.storage.luck import Luck, newest_luck, read_luck
from errmatrix.results.storage.published import published_record
from errmatrix.results.storage.record import Variant
from support import as_json, errmatrix, raised, row, saved

# Each run takes the next letter of a file: r raises, c crashes, and anything else passes.
FLICKERS = """import ctypes, PIL
with open({path!r}, "r+") as file:
    turn, rest = file.read(1), file.read()
    file.seek(0), file.truncate(), file.write(rest or turn)
result = None if turn == "n" else [1 / (turn != "r"), turn == "c" and ctypes.string_at(0)]
"""


def check(python, turns, *flags, alone=True, legitimate_if=None, code=0):
    Path("turns").write_text(turns)
    script = Script(FLICKERS.format(path=str(Path("turns").absolute())), 5, legitimate_if=legitimate_if)
    write_entry(Path("corpus"), Entry(CaseInfo("pil/mine/stray"), (Repro(script, "import PIL", alone=alone),)))
    return as_json(
        "check", "baseline.json", "--python", python, "--corpus", "corpus", "--allow-write", ".", *flags, code=code
    )


def kinds(report):
    return [each["kind"] for each in report["regressions"]]


def test_a_rejection_by_luck_is_not_stored(pillow_new):
    check(pillow_new, "rc", "--update")
    assert check(pillow_new, "c")["changes"] == []


def test_a_crash_that_does_not_recur_alone_is_no_regression(pillow_new):
    check(pillow_new, "r", "--update", alone=False)
    assert check(pillow_new, "cr", alone=False)["changes"] == []
    assert kinds(check(pillow_new, "c", alone=False, code=1)) == ["new-crash"]


def test_silence_that_becomes_a_certain_crash_fails(pillow_new):
    check(pillow_new, "a", "--update")
    assert check(pillow_new, "ccca")["changes"] == []
    assert kinds(check(pillow_new, "c", code=1)) == ["new-crash"]


def test_a_result_that_its_check_cannot_read_is_a_wrong_result(pillow_new):
    check(pillow_new, "a", "--update", legitimate_if="len(result) == 2")
    assert kinds(check(pillow_new, "n", legitimate_if="len(result) == 2", code=1)) == ["wrong-result"]


def test_an_update_that_changes_nothing_changes_no_byte(pillow_new):
    command = ["check", "baseline.json", "--python", pillow_new, "-k", "frombuffer", "-k", "imagechops", "--update"]
    errmatrix(*command)
    first = Path("baseline.json").read_bytes()
    errmatrix(*command)
    assert Path("baseline.json").read_bytes() == first


def test_a_published_release_is_checked_whole_unless_a_tier_is_named():
    report = as_json("check", "published:torch-2.16", "published:torch-2.16")
    assert (report["partial"], report["notices"]) == (False, [])


def test_a_process_that_died_while_its_result_was_read_may_die_sooner():
    unread, crashed = row(Outcome("accepted", crashed_when_read=True)), row(Outcome("crashed"), plain_runs=("SIGSEGV",))
    assert gate_change(row(Outcome("accepted")), crashed, Luck()).kind == "new-crash"
    assert gate_change(unread, crashed, Luck()) is None


def test_a_crash_of_another_repro_of_the_case_is_no_excuse():
    def endings(row):
        return {
            "crashed" if each.outcome.memory_error or each.plain_runs else each.outcome.kind for each in row.variants
        }

    rows = published_record().rows
    fatal = {row.case for row in rows if any(each.outcome.kind == "crashed" for each in row.variants)}
    quiet = next(row for row in rows if row.case in fatal and "crashed" not in endings(row))
    silent, crashed = (quiet.as_row(Variant(Outcome(kind))) for kind in ("accepted", "crashed"))
    assert gate_change(silent, crashed, newest_luck()).kind == "new-crash"


@pytest.mark.parametrize(("version", "code"), [("1.13.1", 0), ("2.0.1", 1)])
def test_an_operation_whose_valid_calls_read_stray_memory_is_no_baseline(version, code):
    script = Script("import torch\n\nf()\n", 3, Facts(operation=("slice_scatter",)))
    saved("old.json", row(raised(), script=script), row(raised(), repro="r2"), version=version)
    broken = row(Outcome("unsupported", "RuntimeError", message="no"), script=script)
    saved("new.json", broken, row(raised(), repro="r2"), version=version)
    assert ("fail at random" in errmatrix("check", "old.json", "new.json", code=code).stdout) == (not code)


def test_the_verdict_on_two_files_does_not_depend_on_the_published_record(monkeypatch):
    case, repros = next(each for each in read_luck(FIRST_LUCK).strays.items() if not any(each[1].values()))
    for name, kind in (("old.json", "accepted"), ("new.json", "crashed")):
        saved(name, row(Outcome(kind), case, next(iter(repros))))
    monkeypatch.setattr("errmatrix.results.storage.packed._unzipped", pytest.fail)
    published_record.cache_clear()
    assert kinds(as_json("check", "old.json", "new.json", code=1)) == ["new-crash"]
