"""A baseline is small, shows every script that it brings, merges in git, and outlives the corpus."""

import base64
import json
import lzma
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace

from errmatrix import load_results
from errmatrix.catalogue.editions import editions_folder, newest_edition, thaw
from errmatrix.reporting.gate.checking import Terms
from errmatrix.results.storage import files
from errmatrix.results.storage.files import read_results, write_baseline
from support import RELEASED, ROOT, as_json, errmatrix

FILE = Path("baseline.json")
PACKED = RELEASED.parents[1] / "2" / "baseline.json.xz"
# Released baselines name these, so none may ever leave.
EDITIONS = {"corpus": ["23250d9cb019cb10", "5f9756648f697bcb"], "luck": ["32ec916b94168809", "a8db7e5cda8c2736"]}


def published(name):
    return Terms().asked_of(load_results([f"published:{name}"])[0])


def texts(results):
    return [(row.key, row.script, row.control, row.grading, row.score, row.outcome.bases) for row in results.results]


@pytest.mark.parametrize(("name", "version"), [("torch-2.16", 3), ("pillow-13.0", 1)])
def test_it_is_small_opens_whole_and_shows_a_message_in_one_line(name, version):
    results = published(name)
    results = results if version == 3 else replace(results, results=results.results[:1000])
    write_baseline(FILE, results)
    before = FILE.read_text()
    assert len(before) < 4 * 10**6 and before.startswith(f'{{"format":{version}') and '"packed"' not in before
    assert (texts(read_results(FILE)), read_results(FILE).case_info) == (texts(results), results.case_info)
    assert as_json("check", FILE, f"published:{name}", "--fail-on", "all")["changes"] == []

    rows = list(results.results)
    at = next(at for at, row in enumerate(rows) if row.outcome.has_message and not row.grading)
    rows[at] = replace(rows[at], outcome=replace(rows[at].outcome, message="Other words."), score=1.0)
    write_baseline(FILE, replace(results, results=rows))
    [line] = set(FILE.read_text().splitlines()) - set(before.splitlines())
    assert "Other words." in line and len(line) < 400


def test_a_script_that_is_not_the_editions_is_spelled_out():
    results = replace(published("pillow-13.0"), edition=newest_edition())
    first, *others = results.results
    edited = replace(first, script=replace(first.script, source=first.script.source + "print('mine')\n"))
    write_baseline(FILE, replace(results, results=[edited, *others]))
    assert FILE.read_text().count('"source"') == 1 + bool(first.grading) and "print('mine')" in FILE.read_text()
    assert read_results(FILE).results[0].script == edited.script


def test_it_outlives_the_corpus_and_says_when_it_is_too_new(pillow_new):
    write_baseline(FILE, replace(published("pillow-13.0"), edition=newest_edition()))
    for folder in ("harness", "cases"):
        shutil.copytree(ROOT / folder, Path("later", folder))
    Path("later/cases/corpus/derived.jsonl").write_text("")
    chosen = ["--python", pillow_new, "-k", "image-crop/"]
    [pair] = as_json("check", FILE, *chosen, PYTHONPATH=Path("later/harness").absolute())["pairs"]
    assert pair["compared"] == as_json("check", FILE, *chosen)["pairs"][0]["compared"] > 10

    FILE.write_text(FILE.read_text().replace(newest_edition(), "0123456789abcdef"))
    assert "newer errmatrix" in errmatrix("check", FILE, *chosen, code=2).stderr


def test_every_edition_is_there_and_has_the_hash_of_its_text():
    for sort, names in EDITIONS.items():
        assert (editions_folder() / f"{sort}.txt").read_text().split() == names
        assert all(thaw(sort, name) for name in names)


def test_a_packed_one_opens_whole_is_green_on_its_build_and_is_written_plainly_from_then_on(pillow_new):
    FILE.write_bytes(lzma.decompress(PACKED.read_bytes()))
    opened, stored = read_results(FILE), json.loads(FILE.read_text())
    assert [row.outcome.message for row in opened.results] == [row.get("message") for row in stored["results"]]
    assert stored["format"] == 2 and all(row.script.source and row.control for row in opened.results)
    assert as_json("check", FILE, "--python", pillow_new, "--fail-on", "all")["pairs"][0]["compared"] == len(
        opened.results
    )
    errmatrix("check", FILE, "--python", pillow_new, "--update", "-k", "putdata")
    assert '"packed"' not in FILE.read_text() and texts(read_results(FILE))[:1] == texts(opened)[:1]


def test_a_packed_one_that_is_damaged_or_too_large_is_refused():
    stored = json.loads(lzma.decompress(PACKED.read_bytes()))
    bulky = base64.b64encode(lzma.compress(b'{"cases":[],"results":[]}' + b" " * 2**24, preset=0)).decode()
    for packed, said in (([stored["packed"][0][:-40]], "damaged"), ([bulky] * 300, "limit of 64 MB")):
        FILE.write_text(json.dumps({**stored, "packed": packed}))
        assert said in errmatrix("report", FILE, code=2).stderr


def git(*words):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("narrow", [True, False])
@pytest.mark.parametrize("limit", [4 * 10**6, 0])
def test_two_branches_that_each_change_a_message_merge(pillow_new, monkeypatch, narrow, limit):
    monkeypatch.setattr(files, "MAX_PLAIN_BYTES", limit)
    [home] = pillow_new.parents[1].glob("lib/*/site-packages/PIL")
    rewordings = {"putpalette": "illegal image mode", "crop": "Coordinate 'right' is less than 'left'"}

    def build(name, *old):
        shutil.copytree(home, f"../{name}/PIL")
        Path(f"../{name}/pillow.libs").symlink_to(home.with_name("pillow.libs"))
        module = Path(f"../{name}/PIL/Image.py")
        for words in old:
            assert words in module.read_text()
            module.write_text(module.read_text().replace(words, f"{words}, sorry"))
        monkeypatch.setenv("PYTHONPATH", str(Path(f"../{name}").resolve()))

    Path("repository").mkdir()
    monkeypatch.chdir("repository")
    monkeypatch.setattr("support.variables", lambda: dict(os.environ))
    check = ["check", FILE, "--python", pillow_new, "--tier", "written"]
    errmatrix(*check, "--update")
    git("init", "-b", "main")
    git("add", FILE)
    git("commit", "-m", "first")
    for case, words in rewordings.items():
        git("checkout", "-b", case, "main")
        build(case, words)
        errmatrix(*check, "--update", *(["-k", f"pil/{case}/"] if narrow else []))
        added, removed, _ = git("diff", "--numstat").split()
        assert 0 < int(added) + int(removed) <= 10 or not narrow
        git("commit", "-am", case)
    git("merge", "putpalette", "-m", "both")
    build("both", *rewordings.values())
    assert as_json(*check, "-k", "pil/crop/", "-k", "pil/putpalette/")["changes"] == []
    assert FILE.read_text().count("sorry") >= 2


def test_a_merge_conflict_is_named():
    write_baseline(FILE, replace(published("pillow-13.0"), results=[]))
    FILE.write_text(FILE.read_text().replace('"results":[\n', '"results":[\n<<<<<<< HEAD\n=======\n>>>>>>> other\n'))
    assert "merge conflict" in errmatrix("report", FILE, code=2).stderr
