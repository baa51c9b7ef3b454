"""Helpers for the tests. The outcomes made here test our own logic, and never reach a report."""

import io
import json
import lzma
import os
import re
import subprocess
import sys
import threading
import time
import tomllib
from pathlib import Path
from unittest import mock

import pytest

from errmatrix import __version__
from errmatrix.cli import main, output
from errmatrix.common.model import CaseInfo, Environment, Facts, Outcome, Results, Row, Script
from errmatrix.results.storage.files import write_results
from errmatrix.running.environments.builder import BuildOptions, provide
from errmatrix.running.environments.releases import find_release

ROOT = Path(__file__).parents[1]
REPORTS = ROOT / "reports"
RELEASED = Path(__file__).with_name("formats") / "1" / "written"
LAST_RELEASED = RELEASED.with_name("6a9b853")
DOUBLES = Path(__file__).with_name("doubles")
TEXTS = Path(__file__).with_name("texts")
CUDA_TEXTS = tomllib.loads((TEXTS / "cuda.toml").read_text())
CUDA_ERRORS, CUDA_ASSERTIONS = CUDA_TEXTS["messages"], CUDA_TEXTS["assertion"]
PAGES = {path.name: path for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}
COMMAND = [sys.executable, "-m", "errmatrix"]
CASE = "index/embedding/past-end"
FACTS = Facts("index", ("embedding",), ("input",), (53,), (37,))
GOOD = "embedding(): input 53 is out of bounds for size 37"
HOSTILE = (
    "</script><script>window.hacked=1</script><img src=x onerror='window.hacked=1'> a|b `c` ``` [x](http://e)"
    "\n::error::forged\n##[group]x \x1b[31mred\x00 \udc80 ]]> & \u202e %0A"
)


def variables(**more):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")}
    return {**kept, "PYTHONPATH": str(ROOT / "harness"), **{name: str(value) for name, value in more.items()}}


def errmatrix(*arguments, code=0, stdin=b"", measured=None, **environment):
    """Run the command line, and hold it to its exit code and to printing no traceback of its own.

    `measured` has variables that only the measured interpreter reads, so that the command needs no process of its own.
    """
    words, measured = list(map(str, arguments)), measured or {}
    # A user's cases are imported once in a process, and these commands hand their streams to another program.
    if environment or "--cases" in words or {"diagnose", "harvest", "gpu", "bundle"} & set(words[:1]):
        done = subprocess.run(
            [*COMMAND, *words], input=stdin, capture_output=True, env=variables(**measured, **environment), timeout=900
        )
    else:
        done = _in_this_process(words, stdin, measured)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback (most recent call last)" not in done.stderr
    return done


def _in_this_process(words, stdin, measured):
    streams = {
        name: io.TextIOWrapper(io.BytesIO(data), "utf-8")
        for name, data in [("stdin", stdin), ("stdout", b""), ("stderr", b"")]
    }
    with (
        mock.patch.multiple(sys, argv=["errmatrix", *words], **streams),
        mock.patch.dict(os.environ, variables(**measured), clear=True),
        mock.patch.multiple(output, _printed=threading.Event(), lost_output=[]),
        mock.patch("signal.signal"),
        mock.patch("gc.disable"),
        pytest.raises(SystemExit) as stop,
    ):
        main()
    written = (streams[name].detach().getvalue() for name in ("stdout", "stderr"))
    return subprocess.CompletedProcess(words, stop.value.code or 0, *written)


def as_json(*arguments, **options):
    return json.loads(errmatrix(*arguments, "--json", **options).stdout)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.MULTILINE | re.DOTALL)


def interpreter(library, version):
    with provide(find_release(library, version), BuildOptions()) as python:
        return python


def prints_a_wrong_result(python, source):
    """In plain Python. A value that is read out of bounds can be the right one by chance, so it gets a few runs."""
    printed = (subprocess.check_output([python, "-c", source], text=True).strip() for _ in range(8))
    return any(actual != expected for actual, expected in (each.split(" should be ") for each in printed))


def released(prefix):
    """A results file that errmatrix 0.1 wrote, unpacked into the current folder."""
    [packed] = RELEASED.glob(f"{prefix}-*.json.xz")
    path = Path(packed.stem)
    path.write_bytes(lzma.decompress(packed.read_bytes()))
    return path


def suite(*arguments, **settings):
    command = [sys.executable, "-m", "pytest", "--pyargs", "errmatrix.suite", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=variables(**settings))


def raised(message=GOOD, type="IndexError", **fields):
    return Outcome("raised", type, ("Exception",), message, **{"phase": "call", **fields})


def row(outcome, case=CASE, repro="r1", **fields):
    script = Script("import torch\n\ntorch.zeros(37)[53]\n", 3, FACTS)
    return Row(case, repro, outcome, **{"script": script, "control": "import torch\n\ntorch.zeros(37)[0]\n", **fields})


def results(*rows, version="2.9.1", device="cpu", name=None, **packages):
    installed = {"torch": version, "torchvision": "0.24.1", "pillow": "12.0.0", "numpy": "2.3.4", **packages}
    environment = Environment(
        name or f"torch-{version}-py3.11-linux-x86_64-{device}",
        "3.11.7",
        device,
        installed,
        "linux-x86_64",
        named_by_user=bool(name),
    )
    cases = [CaseInfo(case, "torch.op", "A cause.", "A fix.") for case in sorted({each.case for each in rows})]
    return Results(environment, list(rows), cases, __version__)


def saved(path, *rows, **environment):
    write_results(Path(path), results(*rows, **environment))
    return Path(path)


def processes_with(mark):
    """The live processes that inherited ERRMATRIX_TEST_MARK=mark."""
    found = []
    for environ in Path("/proc").glob("[0-9]*/environ"):
        try:
            if f"ERRMATRIX_TEST_MARK={mark}".encode() in environ.read_bytes():
                found.append(int(environ.parent.name))
        except OSError:
            continue
    return found


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()
