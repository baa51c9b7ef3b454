"""errmatrix as a new user gets it: outside the checkout, with nothing else installed."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from uv import find_uv_bin

from support import ROOT, errmatrix, variables

GENERATE = ["generate", "--pillow", "13.0", "-k", "putpixel"]


def run(*command):
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, env=clean).stdout


def from_wheel():
    run(find_uv_bin(), "build", "--wheel", "--out-dir", "dist", ROOT)
    [wheel] = Path("dist").glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.partition("/")[0] for name in names if ".dist-info" not in name} == {"errmatrix"}
    assert {"py.typed", "places.json", "usage.json", "checked.json"} <= {Path(name).name for name in names}
    assert wheel.stat().st_size < 6e6
    return wheel


def from_sdist():
    run(find_uv_bin(), "build", "--sdist", "--out-dir", "dist", ROOT)
    [archive] = Path("dist").glob("*.tar.gz")
    return archive


def from_git():
    ignored = shutil.ignore_patterns(".*", "reports", "__pycache__", "errmatrix-*")
    repository = shutil.copytree(ROOT, Path("repository").absolute(), ignore=ignored)
    for arguments in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "All"],
    ):
        run("git", "-C", repository, *arguments)
    return f"git+{Path(repository).as_uri()}"


@pytest.mark.parametrize("source", [from_wheel, from_sdist, from_git])
def test_the_main_job_from_an_installation(source, pillow_old, pillow_new):
    run(find_uv_bin(), "venv", "--python", sys.executable, "venv")
    run(find_uv_bin(), "pip", "install", "--python", "venv", source())
    command = Path("venv/bin/errmatrix").absolute()
    page = Path(run(command, "run", "--pillow", "9.5,13.0", "--tier", "written").splitlines()[-1])
    assert "tile cannot extend outside image" in page.read_text()
    assert "index out of range in self" in run(command, "show", "embedding/past-end")
    assert "/blob/v2.16.0/aten/" in run(command, "worklist", "--top", 3)
    Path("program.py").write_text("from PIL import Image\nImage.new('L', (4, 3)).resize((2, 2))")
    run(command, "harvest", "--library", "PIL.Image", "--python", pillow_new, "--out", "seeds", "program.py")
    assert Path("seeds/PIL.Image.Image.resize.py").is_file()

    run(command, *GENERATE, "--corpus", "installed")
    errmatrix(*GENERATE, "--corpus", "checkout")
    assert run("diff", "-r", "installed", "checkout") == ""


def test_the_oldest_declared_version_of_every_dependency(tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    oldest = [each.replace(">=", "==") for each in project["dependencies"] + project["optional-dependencies"]["pytest"]]
    run(find_uv_bin(), "venv", "--python", sys.executable, "venv")
    run(find_uv_bin(), "pip", "install", "--python", "venv", from_wheel(), *oldest)
    command = ["env", f"ERRMATRIX_CACHE_DIR={tmp_path / 'cache'}", tmp_path / "venv/bin/errmatrix"]
    Path("pyproject.toml").write_text('[tool.errmatrix]\nbaseline = "baseline.json"\ncorpus = "corpus"\n')
    run(*command, *GENERATE[:-1], "fromarray/mode-rank")
    run(*command, "check", "--update", "--pillow", "13.0", "--package", "pillow==12.0.0")
    assert "1 known" in run(*command, "check", "--pillow", "13.0", "--acknowledge")
    assert "Dropped the stale" in run(*command, "check", "--pillow", "13.0", "--update")
    assert "index.html" in run(*command, "run", "--pillow", "13.0")
    assert "Usage" in run(*command, "check", "--help")


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["--version"],
        ["list", "-k", "view"],
        ["show", "after-slice"],
        ["report", "published:pillow-13.0"],
        ["check", "published:pillow-13.0", "published:pillow-13.0"],
        ["check", "published:pillow-13.0", "--pillow", "13.0", "-k", "putdata"],
        ["explain", "log.txt"],
    ],
    ids=" ".join,
)
def test_commands_that_generate_nothing_import_neither_torch_nor_hypothesis(arguments, pillow_new):
    Path("log.txt").write_text("IndexError: index out of range in self")
    command = [sys.executable, "-X", "importtime", "-m", "errmatrix", *arguments]
    imports = subprocess.run(command, check=True, capture_output=True, text=True, env=variables()).stderr
    modules = {line.split()[-1] for line in imports.splitlines()}
    assert "typer" in modules and modules.isdisjoint({"torch", "hypothesis"})
