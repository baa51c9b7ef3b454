"""errmatrix as a new user gets it: outside the checkout, with nothing else installed."""

import os
import shutil
import subprocess
import sys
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
    assert "errmatrix/py.typed" in names
    return wheel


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


@pytest.mark.parametrize("source", [from_wheel, from_git])
def test_the_main_job_from_an_installation(source, pillow_old, pillow_new):
    run(find_uv_bin(), "venv", "--python", sys.executable, "venv")
    run(find_uv_bin(), "pip", "install", "--python", "venv", source())
    command = Path("venv/bin/errmatrix").absolute()
    page = Path(run(command, "run", "--pillow", "9.5,13.0").splitlines()[-1])
    assert "tile cannot extend outside image" in page.read_text()
    assert "index out of range in self" in run(command, "show", "embedding/past-end")

    run(command, *GENERATE, "--corpus", "installed")
    errmatrix(*GENERATE, "--corpus", "checkout")
    assert run("diff", "-r", "installed", "checkout") == ""


@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["list", "-k", "view"], ["show", "after-slice"]])
def test_quick_commands_import_neither_torch_nor_hypothesis(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "errmatrix", *arguments]
    imports = subprocess.run(command, check=True, capture_output=True, text=True, env=variables()).stderr
    assert {"torch", "hypothesis"}.isdisjoint(line.split()[-1] for line in imports.splitlines())
