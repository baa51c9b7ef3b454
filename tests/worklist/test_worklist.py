"""`worklist`, on the published record and on a library of one's own."""

import re
from pathlib import Path

import pytest

from errmatrix import grade, worklist
from errmatrix.reporting.worklist.formats import as_json as entry_of
from support import HOSTILE, ROOT, as_json, errmatrix, raised, row, saved

CHECKS = worklist()


def test_the_first_hundred_have_a_place_and_every_suggestion_grades_well():
    assert sum(bool(each.place and each.place.url) for each in CHECKS[:100]) >= 90
    assert min(grade(each.suggestion, each.example.shown[0].facts).score for each in CHECKS) >= 90


@pytest.mark.parametrize(
    "words", ["index out of range in self", "view size is not compatible", "Dimension out of range"]
)
def test_what_people_paste_is_in_the_top_twenty(words):
    assert any(words in entry_of(each)["message"] for each in CHECKS[:20])


def test_a_check_is_one_entry_of_the_library_that_raises():
    [wrap] = [each for each in CHECKS if each.place and each.place.function == "maybe_wrap_dim_slow"][:1]
    assert wrap.library == "torch" and {"torch.cat", "torch.gather"} <= set(wrap.operations)
    assert all(each["location"].startswith("PIL/") for each in as_json("worklist", "--library", "PIL", "--top", 5))
    assert "Did you mean 'torch'?" in errmatrix("worklist", "--library", "torhc", code=2).stderr


def test_a_place_is_where_the_source_raises(pillow_new):
    [packages] = pillow_new.parents[1].glob("lib/*/site-packages")
    entry = next(each for each in map(entry_of, CHECKS) if "Cannot handle this data type" in each["message"])
    file, line = entry["location"].split(":")
    assert "raise TypeError" in (packages / file).read_text().splitlines()[int(line) - 1]


def test_ones_own_library_has_its_lines_and_shows_what_an_edit_gained(pillow_new):
    def record(name, message):
        Path("shelf.py").write_text(
            f"def take(items, index):\n    if index >= 2:\n        raise IndexError({message})\n"
        )
        errmatrix(
            "record", "--python", pillow_new, "--corpus", "cases", "--name", name, PYTHONPATH=f".:{ROOT / 'harness'}"
        )
        return f"errmatrix-out/results/{name}.json"

    Path("shelf.py").write_text("def take(items, index):\n    if index >= 2:\n        raise IndexError('no')\n")
    Path("call.py").write_text("import shelf\nshelf.take([5, 6], 1)\n")
    errmatrix("probe", "call.py", "--python", pillow_new, "--out", "cases")
    before, after = record("before", "'no'"), record("after", "f'take(): index {index} is out of range for size 2'")
    [entry] = as_json("worklist", before)
    assert (entry["library"], entry["location"], entry["operations"]) == ("shelf", "shelf.py:3", ["shelf.take"])
    assert "value" in entry["lacks"] and entry["url"] is None
    assert re.search(r"\+\d\d\.\d, to \d+: IndexError: take", errmatrix("worklist", after, "--since", before).stdout)
    assert "was recorded before" in errmatrix("report", after, before).stderr


def test_a_build_of_torch_gives_its_own_cpp_line(torch_new):
    errmatrix("record", "--python", torch_new, "-k", "index/embedding/past-end", "--tier", "written")
    [entry, *_] = as_json("worklist", "errmatrix-out/results", "--python", torch_new)
    assert re.fullmatch(r"aten/src/ATen/native/\w+\.cpp:\d+", entry["location"])


def test_text_stays_text():
    text = errmatrix("worklist", saved("results.json", row(raised(HOSTILE))), "--markdown").stdout
    assert "<script" not in text and "\x1b" not in text and "[x](" not in text


def test_an_upgrade_is_read_by_its_causes():
    check = ["check", "published:torch-2.9", "published:torch-2.16"]
    lines = errmatrix(*check, code=1).stdout.splitlines()
    assert len(lines) <= 150
    assert sum("`except RuntimeError` would miss" in line for line in lines) == 1
    report = as_json(*check, code=1)
    assert {case for each in report["groups"] for case in each["cases"]} == {
        each["case"] for each in report["regressions"]
    }
    [crash] = [each for each in report["groups"] if "pil/encode-png/empty" in each["cases"]]
    assert crash["repros"] > 1 and "new-crash" in crash["title"]
