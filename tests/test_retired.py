"""What the release 6a9b853 wrote keeps working, though most of its derived repros have been rewritten since."""

import json
import lzma
import random
import tomllib
from pathlib import Path

import pytest

from errmatrix import load_results
from errmatrix.catalogue.derived_file import bundled_derived
from errmatrix.catalogue.retired import is_retired, retired_cases
from errmatrix.reporting.gate.known import entries_for
from errmatrix.reporting.gate.known_file import append_known, read_known
from errmatrix.results.comparison.changes import Change
from support import LAST_RELEASED, as_json, errmatrix, raised, results, row


@pytest.fixture
def baseline():
    Path("baseline.json").write_bytes(lzma.decompress((LAST_RELEASED / "baseline.json.xz").read_bytes()))
    return load_results(["baseline.json"])[0]


def keywords(baseline):
    return [word for keyword in baseline.subset for word in ("-k", keyword)]


def test_a_baseline_replays_its_own_scripts(baseline, pillow_old):
    report = as_json("check", "baseline.json", "--python", pillow_old, "--fail-on", "all")
    assert report["pairs"][0]["compared"] == len(baseline.results) and report["retired"] == []


def test_beside_a_new_recording_a_retired_repro_is_listed_and_is_no_fault(baseline, pillow_old):
    errmatrix("record", "--python", pillow_old, *keywords(baseline))
    report = as_json("check", "baseline.json", "errmatrix-out/results", "--fail-on", "all")
    assert report["retired"] and all(is_retired(each["case"], each["repro"]) for each in report["retired"])
    assert sum(report["pairs"][0][key] for key in ("compared", "retired", "skipped")) == len(baseline.results)


def test_a_retired_repro_whose_script_lives_on_is_still_compared(baseline, pillow_old):
    errmatrix("record", "--python", pillow_old, *keywords(baseline))
    [path] = Path("errmatrix-out/results").iterdir()
    recorded = json.loads(path.read_text())
    sources = {row.script.source for row in baseline.results if is_retired(*row.key) and row.outcome.has_message}
    for stored in (each for each in recorded["results"] if each["script"]["source"] in sources):
        stored["outcome"] = {"kind": "crashed", "signal": "SIGSEGV"}
    path.write_text(json.dumps(recorded))
    assert as_json("check", "baseline.json", path, code=1)["regressions"]


def test_an_update_takes_in_the_successors(baseline, pillow_old):
    errmatrix("check", "baseline.json", "--python", pillow_old, *keywords(baseline), "--update")
    assert not any(is_retired(*row.key) for row in load_results(["baseline.json"])[0].results)


def test_a_known_change_holds_for_what_took_the_place_of_its_repro():
    file = LAST_RELEASED / "known-torch.toml"
    entries = [each for each in tomllib.loads(file.read_text())["change"] if each["kind"] == "new-crash"]
    sides = "published:torch-2.9", "published:torch-2.16"
    report = as_json("check", *sides, "--known", file, "--fail-on", "new-crash", "-k", "io-encode", "-k", "io-write")
    assert {each["case"] for each in report["changes"] if each["known"]} == {
        each["case"] for each in entries if "/io-" in each["case"]
    }


def test_a_corpus_still_records(pillow_new):
    errmatrix("record", "--python", pillow_new, "--corpus", LAST_RELEASED / "corpus")
    assert len(load_results(["errmatrix-out/results"])[0].results) == 18


def test_released_ids_work_in_show_and_in_k():
    gone = sorted(
        case for case, each in retired_cases().items() if case not in bundled_derived() and (each.by or each.near)
    )
    for case in random.Random(0).sample(gone, 5):
        shown = as_json("show", case)["case"]
        assert shown in {each["id"] for each in as_json("list", "--tier", "all", "-k", case)}
    case, retired = next(
        (case, each) for case, each in retired_cases().items() if case in bundled_derived() and each.repros
    )
    [(old, new), *_] = retired.repros.items()
    assert as_json("show", case, "--repro", old)["repro"] == new


def test_a_change_that_is_acknowledged_today_covers_its_own_repros_alone():
    case, retired = next((case, each) for case, each in retired_cases().items() if each.added)
    change, [released, added] = Change("new-crash"), (row(raised(), case, each) for each in ("r1", retired.added[0]))
    append_known(Path("known.toml"), entries_for([(released, change, results().environment, "torch")], "A reason."))
    [entry] = read_known(Path("known.toml"))
    assert entry.concerns(released, change) and not entry.concerns(added, change)
