"""`worklist`, on the published record and on a library of one's own."""

import re
from pathlib import Path

from errmatrix import worklist
from errmatrix.common.messages import as_raised
from errmatrix.reporting.worklist.formats import as_json as entry_of
from errmatrix.results.grading.rows import as_graded
from errmatrix.results.matrix.matrix import published_matrix
from support import HOSTILE, ROOT, as_json, errmatrix, raised, row, saved

CHECKS = worklist()


def entry_with(case):
    return next(each for each in map(entry_of, CHECKS) if case in each["cases"])


def test_the_first_hundred_have_a_place_that_is_no_dispatcher():
    assert sum(bool(each.place and each.place.url) for each in CHECKS[:100]) >= 90
    assert not [
        each.place
        for each in CHECKS
        if each.place and each.place.file.endswith(("_ops.py", "execute.py")) and "vision" not in each.place.file
    ]
    assert any(each.place.file.startswith("torchvision/csrc/ops/") for each in CHECKS if each.place)


def test_a_deprecated_operation_is_left_out():
    assert not any("pil/encode-png/dtype" in each.cases for each in CHECKS)


def test_a_missing_check_belongs_in_the_function_that_passes_the_mistake_on():
    assert "_save of PIL/WebPImagePlugin.py" in entry_with("pil/save-webp/empty")["advice"]


def test_a_suggestion_is_what_the_same_library_really_says():
    matrix, suggested = published_matrix(), [each for each in CHECKS if each.suggestion]
    assert len(suggested) > 100
    for each in suggested:
        [found] = [own for own in matrix.rows_by_case[each.suggestion.case] if own.repro == each.suggestion.repro]
        assert each.suggestion.message in {as_raised(as_graded(cell)[1]) for cell in found.rows}
    assert "53 is out of bounds" in entry_with("index/embedding/past-end")["suggestion"]


def test_another_type_is_asked_for_only_after_an_accident():
    assert entry_with("index/embedding/past-end")["suggested_type"] == "IndexError"
    assert entry_with("pil/fromarray/not-an-array")["suggested_type"] == "TypeError"
    assert not [
        each
        for each in map(entry_of, CHECKS)
        if each["type"] == "RuntimeError" != each["suggested_type"] and "assert" not in each["message"].lower()
    ]


def test_a_mistake_that_falls_through_needs_a_check_and_the_helper_is_not_blamed():
    assert entry_with("index/embedding/past-end")["action"] == "reword"
    assert entry_with("pil/normalize/channel-count")["action"] == "add-check"
    wraps = [each for each in CHECKS if each.place and each.place.function == "maybe_wrap_dim_slow"]
    assert wraps and not any(
        "argument" in each.lacks or "operation" in each.lacks for each in wraps if each.action == "reword"
    )


def test_what_people_reported_comes_first_and_no_overflow_does():
    counts = [len(each.reports) for each in CHECKS]
    assert counts[0] and counts == sorted(counts, reverse=True)
    for words in ("index out of range in self", "view size is not compatible"):
        assert any(words in entry_of(each)["message"] for each in CHECKS[:20])
    for library in ("torch", "torchvision", "pillow"):
        assert not any(each.example.is_huge for each in [each for each in CHECKS if each.library == library][:10])
    reached = re.findall(r"(?m)^- Reached by: (.*)", errmatrix("worklist", "--markdown", "--top", 200).stdout)
    assert max(each.count(",") for each in reached) == 9 and any(each.endswith(" more") for each in reached)


def test_a_library_is_named_as_it_is_imported_too():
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
