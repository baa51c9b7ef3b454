import shlex
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from errmatrix import check, load_results
from errmatrix.results.storage.files import read_results, write_results
from support import ROOT, as_json, errmatrix

OLD = "published:pillow-9.5"


def run_shard(python, shard, *more, baseline="published:pillow-13.0", code=0):
    return as_json("check", baseline, "--python", python, "--tier", "written", "--shard", shard, *more, code=code)


def keys(differences):
    return sorted((each["case"], each["repro"], each["kind"]) for each in differences)


def test_the_shards_together_say_what_the_whole_check_says(pillow_new):
    whole = as_json("check", OLD, "--python", pillow_new, "--tier", "written", "--fail-on", "none")
    parts = [run_shard(pillow_new, f"{n}/3", "--fail-on", "none", baseline=OLD) for n in (1, 2, 3)]
    assert whole["changes"] and all(part["partial"] for part in parts)
    assert keys(each for part in parts for each in part["changes"]) == keys(whole["changes"])
    assert sum(part["pairs"][0]["compared"] for part in parts) == whole["pairs"][0]["compared"]
    joined = as_json("check", OLD, "errmatrix-out", "--tier", "written", "--fail-on", "none")
    assert keys(joined["changes"]) == keys(whole["changes"])


def test_a_missing_shard_is_never_green(pillow_new):
    for number in (1, 3):
        run_shard(pillow_new, f"{number}/3")
    [first] = Path("errmatrix-out/results").glob("*shard-1-of-3.json")
    for new in ("errmatrix-out", first):
        assert "2/3" in errmatrix("check", "published:pillow-13.0", new, "--fail-on", "none", code=3).stderr
    errmatrix("report", "errmatrix-out", code=3)
    assert check("published:pillow-13.0", python=pillow_new, tier="written", shard="2/3", out="late").exit_code == 0
    shutil.copytree("late", "errmatrix-out/artifact-2")
    assert check("published:pillow-13.0", "errmatrix-out", tier="written").exit_code == 0


def test_shards_of_different_checks_are_not_joined(pillow_new):
    for number in (1, 2):
        run_shard(pillow_new, f"{number}/2")
    assert len(load_results(["errmatrix-out"])) == 1
    [path] = Path("errmatrix-out/results").glob("*shard-2-of-2.json")
    part = read_results(path)
    write_results(path, replace(part, environment=replace(part.environment, builds={"pillow": "edited"})))
    assert "not of one check" in errmatrix("check", "published:pillow-13.0", "errmatrix-out", code=2).stderr
    write_results(path, part)
    run_shard(pillow_new, "3/3")
    assert "not of one check" in errmatrix("check", "published:pillow-13.0", "errmatrix-out", code=2).stderr


def test_a_known_change_of_another_shard_is_neither_refused_nor_stale(pillow_new):
    errmatrix(*shlex.split(run_shard(pillow_new, "1/2", "--fail-on", "all", baseline=OLD, code=1)["acknowledge"])[1:])
    assert run_shard(pillow_new, "2/2", "--fail-on", "none", baseline=OLD)["stale"] == []


@pytest.mark.parametrize("more", [["0/2"], ["3/2"], ["1"], [""], ["1/2", "--update"], ["1/9", "-k", "putdata"]])
def test_a_shard_that_cannot_be(more, pillow_new):
    assert "--shard" in errmatrix("check", OLD, "--python", pillow_new, "--shard", *more, code=2).stderr


@pytest.mark.parametrize("shards", [[["--shard", "1/2"], ["--shard", "2/2"]], [[]]], ids=["shards", "whole"])
def test_what_an_earlier_check_left_never_passes_for_one_that_failed(pillow_new, shards):
    check = ["check", "published:pillow-13.0", "-k", "put", "--junit", "junit.xml"]
    Path("broken/PIL").mkdir(parents=True)
    Path("broken/PIL/__init__.py").write_text("raise ImportError('broken')\n")
    broken = {"PYTHONPATH": f"{Path('broken').absolute()}:{ROOT / 'harness'}"}

    def run_all(python=pillow_new, **options):
        for shard in shards:
            errmatrix(*check, "--python", python, "--out", "out", *shard, **options)

    run_all()
    errmatrix(*check, "out")
    run_all(code=3, **broken)
    assert 'errors="1"' in Path("junit.xml").read_text()
    for folder in ("out", "out/results", shutil.copytree("out/results", "downloaded")):
        assert "left from an earlier" in errmatrix(*check, folder, code=3).stderr
    run_all()
    errmatrix(*check, "out")
    run_all("no-such-python", code=2)
    errmatrix(*check, "out", code=3)
    run_all()
    errmatrix(*check, "out")
