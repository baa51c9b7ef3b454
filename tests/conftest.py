import os
import platform
import sys
from pathlib import Path

import pytest

from support import interpreter

# What the double is told, and the mark by which a test finds its processes.
os.environ["ERRMATRIX_PASS_ENV"] = "DOUBLE_*,ERRMATRIX_TEST_MARK"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def written_only(in_scratch_folder):
    """For tests of the machinery, to which thousands more repros would add nothing but time."""
    Path("pyproject.toml").write_text('[tool.errmatrix]\ntier = "written"\n')


@pytest.fixture(scope="session")
def pillow_old():
    return interpreter("pillow", "9.5")


@pytest.fixture(scope="session")
def pillow_new():
    return interpreter("pillow", "13.0")


@pytest.fixture(scope="session")
def torch_new():
    return interpreter("torch", "2.16")


@pytest.fixture(scope="session")
def torch_old():
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("torch 1.4 has no wheel for this platform")
    return interpreter("torch", "1.4")


# The tests of our own logic. The others start interpreters, or go through the whole corpus.
QUICK = (
    "test_case_api",
    "test_changes",
    "test_checker_output",
    "test_config",
    "test_cuda_output",
    "test_files",
    "test_grading",
    "test_replays",
    "test_rules",
    "test_text",
    "test_wrapping",
)


def _parameters(item):
    return map(str, item.callspec.params.values()) if hasattr(item, "callspec") else ()


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.stem not in QUICK:
            item.add_marker(pytest.mark.slow)
        if {"torch_new", "torch_old", "node"} & {*item.fixturenames, *_parameters(item)}:
            item.add_marker(pytest.mark.torch)
        if {"pillow_new", "pillow_old"} & {*item.fixturenames, *_parameters(item)}:
            item.add_marker(pytest.mark.pillow)
