"""The bundle on a node like a cluster's, offline, with the CPU in the GPU's place."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace
from uv import find_uv_bin

from errmatrix import Outcome, load_results
from errmatrix.catalogue.selection import COMMON_CASES
from errmatrix.inside import landlock
from errmatrix.results.storage.files import read_results, write_results
from errmatrix.results.storage.packed import read_record
from errmatrix.results.storage.published import FOLDER
from errmatrix.running.environments.builder import BuildOptions, provide
from errmatrix.running.environments.releases import find_release
from support import ROOT, errmatrix

TOOLS = ["pytest", "hypothesis", "typer", "rich", "jinja2", "filelock", "packaging"]
ABSENT = ["msgspec", "platformdirs", "tomlkit", "uv", "pip", "errmatrix"]
# Makes putdata hang, in the measured interpreter alone.
SLOW = """
import sys, time
if "launch.py" in " ".join(sys.orig_argv):
    from PIL import Image
    Image.Image.putdata = lambda *_: time.sleep(999)
"""


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """Python 3.12 with torch 2.11 and the usual tools, but none of errmatrix's other dependencies."""
    listed = find_release("torch", "2.11")
    # A pin of its own keeps it apart, in the cache, from that release on its usual Python.
    release = replace(listed, pythons=("3.12",), pins={**listed.pins, "pytest": "9.0.2"})
    folder = tmp_path_factory.mktemp("node")
    with provide(release, BuildOptions()) as python:
        subprocess.run([find_uv_bin(), "venv", "--python", python, folder / "venv"], check=True)
    subprocess.run([find_uv_bin(), "pip", "install", "--python", folder / "venv", *TOOLS], check=True)
    packages = folder / "venv/lib/python3.12/site-packages"
    for name in ABSENT:  # The tools may have come to depend on one.
        shutil.rmtree(packages / name, ignore_errors=True)
    (packages / "torch.pth").write_text(str(python.parents[1] / "lib/python3.12/site-packages"))
    return folder / "venv/bin/python"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    path = tmp_path_factory.mktemp("bundle") / "errmatrix-gpu.pyz"
    errmatrix("bundle", "--python-version", "3.12", "--out", path)
    return path


def offline(python, bundle, *arguments, code, **more):
    """With nothing on PATH, and in a network namespace of its own where the system allows one."""
    unshare = shutil.which("unshare")
    is_allowed = unshare and subprocess.run([unshare, "-rn", "true"], capture_output=True).returncode == 0
    command = [*([unshare, "-rn"] if is_allowed else []), python, bundle, *map(str, arguments)]
    environment = {"PATH": "", "HOME": str(Path("home").absolute()), "ALL_PROXY": "http://127.0.0.1:9", **more}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == code and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done.stdout + done.stderr


def installed(python):
    return sorted(path for path in python.parents[1].rglob("*") if "__pycache__" not in path.parts)


def test_one_command_tests_records_and_reports(node, bundle):
    assert bundle.stat().st_size < 14e6
    before = installed(node)
    chosen = [flag for part in ("/gather/", "/topk/", "/view/", "pil/fromarray/") for flag in ("-k", part)]
    said = offline(node, bundle, "--device", "cpu", "--out", "out", "--timeout", 30, *chosen, code=0)
    assert f"{5 + bool(landlock.version())} passed" in said and said.index("Testing on") < said.index("Recording")
    files = list(Path("out").iterdir())
    assert len(files) <= 8 - 1 and all(path.is_file() for path in files)  # A GPU adds its own results.
    recorded = read_results(Path("out/cpu.json"))
    assert (recorded.environment.version, recorded.environment.python[:4]) == ("2.11.0", "3.12")
    assert {case.tier for case in recorded.cases} == {"written", "derived"}
    assert len(recorded.results) > 70 and not any(row.outcome.kind == "not_run" for row in recorded.results)
    assert installed(node) == before and not Path("home").exists()


def test_a_whole_run_fits_the_nodes_limits_and_is_published_beside_its_release(node, bundle):
    offline(node, bundle, "--device", "cpu", "--out", "out", code=0)
    assert max(path.stat().st_size for path in Path("out").iterdir()) < 2 * 2**20
    assert "finding" in Path("out/search.txt").read_text() and len(list(Path("out").iterdir())) < 8
    [recorded] = load_results(["out"])
    assert recorded == read_results(Path("out/cpu.json")) and len(recorded.results) > 14000

    for folder in ("harness", "cases", "tools", "reports"):
        shutil.copytree(ROOT / folder, Path("scratch", folder))
    folder = Path("scratch", FOLDER.relative_to(ROOT))
    release = next(each for each in read_record(folder).environments if each.version == "2.11.0")
    command = [sys.executable, "scratch/tools/publish.py", "--add", "out"]
    subprocess.run(command, check=True, env={**os.environ, "PYTHONPATH": os.path.abspath("scratch/harness")})
    environments = read_record(folder).environments
    assert release in environments and [each.python[:4] for each in environments if each.is_gpu_host] == ["3.12"]
    assert "torch on CPU of the GPU node" in Path("scratch/reports/matrix.md").read_text()


def test_it_stops_by_itself_with_the_common_cases_and_continues_elsewhere(node, bundle):
    Path("slow").mkdir()
    Path("slow/sitecustomize.py").write_text(SLOW)
    chosen = ["--device", "cpu", "-k", "putdata/too-many", "-k", "embedding/", "--timeout", 999, "-j", 4]
    said = offline(node, bundle, *chosen, "--out", "first", "--budget", 60, code=3, PYTHONPATH=os.path.abspath("slow"))
    assert "The budget of 60 seconds ran out" in said and Path("first/index.html").is_file()
    cut_off = read_results(Path("first/cpu.json"))
    assert any(row.outcome.kind == "not_run" for row in cut_off.results)
    assert all(row.outcome.kind != "not_run" for row in cut_off.results if row.case in COMMON_CASES)

    done = next(row for row in cut_off.results if row.outcome.kind == "raised")
    marked = [replace(row, outcome=Outcome("raised", "Kept")) if row is done else row for row in cut_off.results]
    write_results(Path("first/cpu.json"), replace(cut_off, results=marked))
    offline(node, bundle, *chosen, "--out", "second", "--earlier", "first", code=0)
    outcomes = {row.key: row.outcome for row in read_results(Path("second/cpu.json")).results}
    assert outcomes[done.key].type == "Kept" and all(each.kind != "not_run" for each in outcomes.values())


def test_failing_tests_and_a_missing_gpu_do_not_lose_the_rest(node, bundle):
    said = offline(node, bundle, "--out", "out", "-k", "embedding/past-end", code=3, CUDA_VISIBLE_DEVICES="")
    assert "Cannot use" in said and "error" in Path("out/gpu-tests.log").read_text()
    assert [path.name for path in Path("out").glob("c*.json")] == ["cpu.json"]
    assert "CUDA: not measured" in Path("out/matrix.md").read_text()


def test_make_gpu_says_what_is_missing(node):
    checkout = Path("checkout")
    checkout.mkdir()
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, checkout)
    command = ["make", "gpu", f"PYTHON={node}"]
    done = subprocess.run(
        command, cwd=checkout, capture_output=True, text=True, env={**os.environ, "PIP_NO_INDEX": "1"}
    )
    assert done.returncode and "msgspec platformdirs tomlkit" in done.stderr and "make bundle" in done.stderr


def test_another_python_is_told_which_one_the_bundle_is_for(bundle):
    if sys.version_info[:2] == (3, 12):
        pytest.skip("the tests run on the bundle's own Python")
    assert "this bundle is for Python 3.12" in offline(sys.executable, bundle, code=2)


@pytest.mark.parametrize("flags", [["--python-version", "3.9"], ["--python-version", "3.12", "--platform", "windows"]])
def test_a_bundle_that_could_not_run_is_refused(flags):
    assert flags[-1] in errmatrix("bundle", *flags, code=2).stderr
