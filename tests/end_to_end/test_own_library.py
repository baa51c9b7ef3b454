"""A downstream maintainer's day, with real packages."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from errmatrix import load_results
from support import as_json, blocks, errmatrix, suite

PROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "Tiny.Shelf"
version = "{version}"
dependencies = ["six", "numpy{numpy}"]
[tool.hatch.build]
packages = ["shelf"]
"""
CHECKED = "def take(size, index):\n    if index >= size: raise IndexError(f'index {index} of size {size}')\n"
UNCHECKED = "def take(size, index): pass\n"
CASE = """
from errmatrix import Misuse, case, wrong
from errmatrix.strategies import PastEnd, Size, bad_index

@case("shelf/take/past-end", operation="shelf.take", cause="Past the end.", fix="Stay inside.", mistake="index")
def past_end(size: Size, how: PastEnd):
    bad = bad_index(how, size)
    return Misuse(f"shelf.take({size}, {wrong(bad, 0)})", argument="index", value=bad, bound=size)
"""
BITWISE = """
from errmatrix import Misuse, case, wrong
from errmatrix.strategies import Size

@case("bitarray/and/lengths-differ", operation="bitarray.bitarray.__and__", cause="They differ.", fix="Match them.")
def lengths_differ(length: Size, extra: Size):
    script = f"bitarray.bitarray('1' * {length}) & bitarray.bitarray('1' * {wrong(length + extra, length)})"
    return Misuse(script, value=length + extra, bound=length)
"""
OWN = ["--cases", "case.py", "--no-builtin"]


def project(folder, version, code, numpy=""):
    Path(folder, "shelf").mkdir(parents=True, exist_ok=True)
    Path(folder, "shelf/__init__.py").write_text(f"import six\n{code}")
    Path(folder, "pyproject.toml").write_text(PROJECT.format(version=version, numpy=numpy))
    Path("case.py").write_text(CASE)
    return f"./{folder}"


def test_the_manuals_page_from_a_librarys_tests_to_a_gate():
    subprocess.run([find_uv_bin(), "venv", "-q", "--python", sys.executable, ".venv"], check=True)
    subprocess.run(
        [find_uv_bin(), "pip", "install", "-q", "--python", ".venv", "bitarray==2.9.2", "pytest"], check=True
    )
    Path("tests").mkdir()
    Path("tests/test_bits.py").write_text("from bitarray.test_util import TestsCount_N, TestsIntegerization\n")
    commands = "".join(blocks("own-library.md", "sh")).replace("kornia", "bitarray.util").splitlines()
    seeds, probed, update, worklist, check = (errmatrix(*shlex.split(line)[1:]).stdout for line in commands)
    assert "seeds to seeds" in seeds and "bitarray.util.int2ba" in probed and "Wrote" in update
    assert "Raised in:  bitarray/" in worklist and "No regressions" in check


def test_a_written_case_in_releases_and_in_a_working_copy():
    Path("bitwise.py").write_text(BITWISE)
    # The working copy is that of a later release.
    download = ["download", "-q", "--no-deps", "--no-binary=bitarray", "bitarray==2.9.2"]
    subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    subprocess.run(["tar", "xf", "bitarray-2.9.2.tar.gz", "--strip-components=1"], check=True)
    with Path("pyproject.toml").open("a") as file:
        file.write('\n[tool.errmatrix]\ncases = "bitwise.py"\nbuiltin = false\nbaseline = "baseline.json"\n')

    assert "1 repro of 1 case" in errmatrix("run", "--package", "bitarray==2.7.0,2.9.2").stdout
    card = errmatrix("show", "lengths-differ", "--results", "errmatrix-out/results").stdout
    assert "History: bitarray on CPU" in card and "expected for '&'" in card
    releases = ["--package", "bitarray==2.7.0..2.9.2", "--corpus", "errmatrix-out/corpus"]
    assert "First new: bitarray 2." in errmatrix("bisect", "lengths-differ", *releases).stdout
    errmatrix("check", "--update", "--package", "bitarray==2.7.0")
    assert "1 reworded" in errmatrix("check", "--package", ".").stdout


def test_a_package_has_its_own_axis_findings_range_and_bug_report(pillow_new):
    old, new = project("old", "1.9", CHECKED), project("new", "1.10", UNCHECKED)
    subprocess.run([find_uv_bin(), "build", "--wheel", "--out-dir", "dist", old], check=True)
    before = sorted(pillow_new.parents[1].glob("lib/*/site-packages/*"))
    errmatrix("run", "--pillow", "13.0", "--package", new, "--package", *Path("dist").glob("*.whl"), *OWN)
    assert sorted(pillow_new.parents[1].glob("lib/*/site-packages/*")) == before

    files = sorted(Path("errmatrix-out/results").iterdir(), reverse=True)
    assert [each.environment.packages["tiny-shelf"] for each in load_results(files)] == ["1.9", "1.10"]
    errmatrix("report", "errmatrix-out/results", "--findings")
    assert "Packages that differ: tiny-shelf 1.9 to 1.10." in Path("errmatrix-out/matrix.md").read_text()
    assert "Last rejected by tiny-shelf 1.9" in Path("errmatrix-out/findings.md").read_text()
    assert "tiny-shelf: 1.10" in errmatrix("show", "shelf/take", "errmatrix-out/results", "--markdown").stdout
    assert "in tiny-shelf" in errmatrix("check", *files, code=1).stdout
    errmatrix("check", *files, "--acknowledge")
    assert 'versions = "tiny-shelf>=1.10"' in Path("errmatrix-known.toml").read_text()


def test_an_edit_of_a_local_project_is_seen_at_once(pillow_new):
    chosen = ["check", "baseline.json", "--python", pillow_new, "--package", project("mine", "1.0", CHECKED)]
    errmatrix(*chosen, "--update", *OWN)
    errmatrix(*chosen)
    project("mine", "1.0", UNCHECKED)
    assert "no-longer-rejected: shelf/take/past-end" in errmatrix(*chosen, code=1).stdout
    assert (
        "1 failed"
        in suite(ERRMATRIX_BASELINE="baseline.json", ERRMATRIX_PYTHON=pillow_new, ERRMATRIX_PACKAGE="./mine").stdout
    )
    assert "lacks tiny-shelf" in errmatrix(*chosen[:4], code=3).stderr


@pytest.mark.parametrize("flags", [[], ["--editable"]])
def test_interpreters_that_have_the_package_already(flags):
    for version, code in (("1.0", CHECKED), ("2.0", UNCHECKED)):
        subprocess.run([find_uv_bin(), "venv", "--python", sys.executable, f"venv{version}"], check=True)
        install = [find_uv_bin(), "pip", "install", "--python", f"venv{version}", *flags]
        subprocess.run([*install, project(f"source{version}", version, code)], check=True)
    errmatrix("run", "--python", "venv2.0", "--python", "venv1.0", *OWN)
    matrix = json.loads(Path("errmatrix-out/matrix.json").read_text())
    assert [each["packages"] for each in matrix["package_changes"]] == [{"tiny-shelf": ["1.0", "2.0"]}]
    assert {each["kind"] for each in matrix["changes"]} == {"no-longer-rejected"}


def test_only_ones_own_cases(pillow_new):
    errmatrix("generate", "--python", pillow_new, "--package", project("mine", "1.0", CHECKED), *OWN)
    for flags in (OWN, ["--corpus", "errmatrix-corpus"], ["--corpus", "errmatrix-corpus", "--cases", "case.py"]):
        assert [each["id"] for each in as_json("list", *flags)] == ["shelf/take/past-end"]
    assert (
        "Generating"
        not in errmatrix("run", "--python", pillow_new, "--package", "./mine", "--corpus", "errmatrix-corpus").stderr
    )
    assert "lacks shelf" in errmatrix("record", "--python", pillow_new, "--corpus", "errmatrix-corpus", code=2).stderr


def test_a_layer_never_changes_the_subjects_beneath_it(pillow_old):
    chosen = ["--python", pillow_old, "--package", project("mine", "1.0", CHECKED, numpy=">=2")]
    assert "numpy" in errmatrix("try", "case.py", *chosen, code=3).stderr


@pytest.mark.parametrize(
    ("typed", "code", "complaint"),
    [
        ("six>=1", 2, "neither a package with its versions nor a path"),
        ("six==one", 2, "'one' is not a version"),
        ("six==1.16..1.10", 2, "not older"),
        ("six==98..99", 2, "has no release there"),
        (".", 2, "has no pyproject.toml"),
        ("six==99", 3, "Cannot build six 99"),
    ],
)
def test_a_bad_package_gets_one_clear_message(typed, code, complaint):
    assert complaint in errmatrix("record", "--package", typed, code=code).stderr


def test_kornia_over_torch(torch_new):
    Path("flip.py").write_text("import kornia, torch\nprint(kornia.__version__, torch.__version__[:4])")
    found = as_json("try", "flip.py", "--python", torch_new, "--package", "kornia==0.7.0", "--timeout", 120)
    assert [each["outcome"]["stdout"] for each in found] == ["0.7.0 2.16\n"]
