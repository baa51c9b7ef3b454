"""The command line where its surroundings let it down."""

import subprocess
import sys
from pathlib import Path

import pytest

from errmatrix import Outcome
from support import COMMAND, ROOT, raised, row, saved, variables


def in_shell(redirection, *arguments):
    command = ["bash", "-c", f'"$@" {redirection}', "bash", *COMMAND, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=variables())
    assert "Traceback" not in done.stderr and "itself failed" not in done.stderr and "Exception" not in done.stderr
    return done


@pytest.mark.parametrize("redirection", [">&-", "2>&-", "2>/dev/full", "<&- >&- 2>&-"])
def test_a_closed_stream_changes_no_verdict(redirection):
    old, new = saved("old.json", row(raised())), saved("new.json", row(Outcome("crashed")))
    assert in_shell(redirection, "check", old, old).returncode == 0
    assert in_shell(redirection, "check", old, new, "--junit", "junit.xml").returncode == 1
    assert Path("junit.xml").read_text().startswith("<?xml")


@pytest.mark.parametrize("arguments", [["list"], ["list", "--json"], ["--help"], ["--version"]])
def test_a_full_standard_output_is_named(arguments):
    done = in_shell(">/dev/full", *arguments)
    assert done.returncode == 3 and "No space left on device" in done.stderr


def test_a_ctrl_c_during_the_imports_prints_nothing():
    Path("early").mkdir()
    Path("early/typer.py").write_text("raise KeyboardInterrupt")
    done = subprocess.run(
        [*COMMAND, "list"], capture_output=True, env=variables(PYTHONPATH=f"early:{ROOT / 'harness'}")
    )
    assert (done.returncode, done.stderr) == (130, b"")


def test_a_missing_dependency_is_named():
    done = subprocess.run(
        [sys.executable, "-S", "-m", "errmatrix", "list"], capture_output=True, text=True, env=variables()
    )
    assert done.returncode == 3 and "needs the package" in done.stderr and "errmatrix bundle" in done.stderr
