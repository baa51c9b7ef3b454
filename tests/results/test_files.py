import errno
import json
import os
from pathlib import Path

import pytest
from msgspec.structs import replace

from errmatrix import load_results
from errmatrix.common.errors import EnvironmentFailure, UsageError
from errmatrix.common.files import write_atomically
from errmatrix.common.model import Origin, Outcome
from errmatrix.results.storage.files import MAX_RESULTS_BYTES, read_results, write_results
from errmatrix.results.storage.row_log import append_rows, log_of
from support import errmatrix, raised, results, row, saved


def test_a_file_has_the_promised_keys_and_reads_back_whole():
    document = json.loads(saved("a.json", row(raised())).read_text())
    assert document["format"] == 1
    assert {"name", "python", "device", "packages"} <= set(document["environment"])
    assert {"case", "repro", "outcome", "score"} <= set(document["results"][0])
    assert {"kind", "type", "bases", "message", "signal", "assertion", "stderr"} <= set(
        document["results"][0]["outcome"]
    )
    assert read_results(Path("a.json")) == results(row(raised()))


def test_a_crash_that_an_earlier_release_stored_only_in_words_is_known_as_one():
    path = saved("a.json", row(Outcome("accepted", returned="a value that crashes the process when read")))
    assert "crashed_when_read" not in path.read_text() and read_results(path).results[0].outcome.has_strayed


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_unknown_keys_other_encodings_and_lone_surrogates_are_read(encoding):
    document = json.loads(saved("a.json", row(raised())).read_text())
    document["later"] = document["results"][0]["outcome"]["later"] = {"key": [1]}
    document["results"][0]["outcome"]["message"] = "\udc80 \\udc80 😀"
    Path("a.json").write_text(json.dumps(document), encoding=encoding)
    assert read_results(Path("a.json")).results[0].outcome.message == "\\udc80 \\udc80 😀"


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda text: text[: len(text) // 2], "is cut short"),
        (lambda text: " \n", "is blank"),
        (lambda text: "[1, 2]", "is not a results file"),
        (lambda text: '{"format": 1}', "missing required field"),
        (lambda text: text.replace('"raised"', '"exploded"'), "exploded"),
        (lambda text: text.replace('"format":1', '"format":2'), "Upgrade errmatrix"),
        (lambda text: '{"x":' + "[" * 10**6, "nested too deeply"),
        (lambda text: "\x00\x01\x02", "not valid JSON"),
    ],
)
def test_a_damaged_file_never_passes(spoil, complaint):
    Path("bad.json").write_text(spoil(saved("good.json", row(raised())).read_text()))
    done = errmatrix("check", "good.json", "bad.json", code=2)
    assert "bad.json" in done.stderr and complaint in done.stderr
    assert done.stdout == ""


def test_an_oversized_file_is_refused_unread():
    with open("huge.json", "wb") as file:
        file.truncate(MAX_RESULTS_BYTES * 2)
    with pytest.raises(UsageError, match="size limit of 512 MB"):
        read_results(Path("huge.json"))


def test_folders_are_searched_and_copies_count_once():
    saved("out/results/a.json", row(raised()))
    saved("out/job/deep/copy.json", row(raised()))
    Path("out/matrix.json").write_text("{}")
    Path("out/check.json").write_text('{"regressions": []}')
    assert len(load_results(["out"])) == 1
    saved("out/job/deep/copy.json", row(raised("other")))
    with pytest.raises(UsageError, match="different results for one environment"):
        load_results(["out"])


def test_a_full_disk_leaves_the_old_file(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("kept").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(EnvironmentFailure, match="the disk is full"):
        write_atomically(Path("kept"), "new")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"kept": "old"}


def test_rows_that_were_appended_open_with_their_file_and_a_cut_off_batch_is_passed_over():
    path, waiting = Path("cuda.json"), [row(Outcome("not_run"), repro=f"r{number}") for number in range(3)]
    origin = Origin("slot", 1)
    write_results(path, replace(results(*waiting), origin=origin))
    whole = path.read_bytes()
    append_rows(path, origin, [row(raised(), repro="r0")])
    append_rows(path, Origin("slot", 0), [row(raised(), repro="r1")])
    append_rows(path, origin, [row(raised(), repro="r2")])
    log_of(path).write_bytes(log_of(path).read_bytes()[:-40])
    assert [each.outcome.kind for each in read_results(path).results] == ["raised", "not_run", "not_run"]
    assert path.read_bytes() == whole
    write_results(path, read_results(path))
    assert not log_of(path).exists() and read_results(path).results[0].outcome.kind == "raised"


def test_a_large_file_that_travels_is_gzipped_and_opens_under_either_name():
    large = results(*(row(raised("x" * 9000), repro=f"r{number}") for number in range(1000)))
    assert write_results(Path("cuda.json"), results(), travels=True) == Path("cuda.json")
    path = write_results(Path("cuda.json"), large, travels=True)
    assert list(Path().iterdir()) == [path] == [Path("cuda.json.gz")]
    assert read_results(Path("cuda.json")) == read_results(path) == large
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(UsageError, match="not a whole gzip file"):
        read_results(path)
