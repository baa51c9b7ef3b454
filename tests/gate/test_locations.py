"""A red check names the line of the library's check."""

import json
import shutil
from pathlib import Path

import pytest

from support import ROOT, as_json, errmatrix

CHECK = "if box[2] < box[0]:"


@pytest.fixture
def checkout(pillow_new):
    """A copy of Pillow in src/, as in its repository, with a baseline. It returns the lines of Image.py."""
    [packages] = pillow_new.parents[1].glob("lib/*/site-packages")
    shutil.copytree(packages / "PIL", "src/PIL", ignore=shutil.ignore_patterns("__pycache__"))
    Path("src/pillow.libs").symlink_to(packages / "pillow.libs")
    run(pillow_new, "--update", "-k", "pil/crop/")
    return Path("src/PIL/Image.py").read_text().split("\n")


def run(python, *more, code=0, **variables):
    path = f"{Path('src').absolute()}:{ROOT / 'harness'}"
    return errmatrix("check", "baseline.json", "--python", python, *more, code=code, PYTHONPATH=path, **variables)


def line_of_the_check(lines):
    start = next(at for at, line in enumerate(lines) if CHECK in line)
    return next(at for at in range(start, len(lines)) if "raise" in lines[at]) + 1


def save(lines):
    Path("src/PIL/Image.py").write_text("\n".join(lines))
    shutil.rmtree("src/PIL/__pycache__", ignore_errors=True)


def test_a_changed_type_gives_both_lines_and_an_annotation_on_the_diff(pillow_new, checkout):
    line = line_of_the_check(checkout)
    checkout[line - 1] = checkout[line - 1].replace("ValueError", "IndexError")
    save(["", "", *checkout])
    done = run(pillow_new, "--json", code=1, GITHUB_ACTIONS="true", GITHUB_WORKSPACE=Path.cwd())
    first, *_ = json.loads(done.stdout)["regressions"]
    assert (first["kind"], first["location"]) == ("type-changed", f"PIL/Image.py:{line + 2}")
    assert first["old_location"] == f"PIL/Image.py:{line}"
    assert f"::error file=src/PIL/Image.py,line={line + 2},title=type-changed" in done.stderr
    assert f"PIL/Image.py:{line + 2}; was PIL/Image.py:{line}" in run(pillow_new, code=1).stdout


def test_a_removed_check_gives_the_line_on_which_it_stood(pillow_new, checkout):
    line = line_of_the_check(checkout)
    checkout[line - 1] = checkout[line - 1].partition("raise")[0] + "return self.copy()"
    save(checkout)
    first, *_ = json.loads(run(pillow_new, "--json", code=1).stdout)["regressions"]
    assert (first["location"], first["new_location"]) == (f"PIL/Image.py:{line}", None)


def test_a_native_check_of_torch_gives_its_cpp_line(torch_new):
    chosen = "-k", "functional-max-pool1d/", "--fail-on", "all"
    report = as_json("check", "published:torch-2.0", "--python", torch_new, *chosen, code=1)
    assert any((each["new_location"] or "").startswith("aten/src/ATen/native/") for each in report["regressions"])
