"""`memcheck` under real valgrind."""

import json
from pathlib import Path

from errmatrix import load_results
from support import ROOT, as_json, errmatrix

LIBRARY = """
import ctypes
libc = ctypes.CDLL(None)
libc.calloc.restype = ctypes.c_void_p

def touch(offset, writes):
    place = ctypes.c_char.from_address(libc.calloc(16, 1) + offset)
    if writes:
        place.value = b"x"
    return place.value

def read(offset):
    return touch({read}, False)

def write(offset):
    return touch({write}, True)

def sloppy(offset):
    return touch(16 + offset, False)

def checked(offset):
    if offset > 15:
        raise IndexError(offset)

ctypes.c_int.from_address(libc.calloc(16, 1) + 20).value
"""
CASES = """
from errmatrix import Call, Misuse, cases, wrong

CALLS = [Call(name, f"blocks.{name}", f"blocks.{name}({{offset}})") for name in ("read", "write", "sloppy", "checked")]

@cases("blocks/{}/past-end", CALLS, cause="Past the end.", fix="Stay inside.", legitimate="It may wrap.")
def past_end(call):
    return Misuse(call(offset=wrong(16, 0)), legitimate_if="True" if call.slug == "read" else None)
"""


def test_the_gate_the_findings_and_what_is_not_blamed(pillow_new):
    def build(read, write):
        Path("library").mkdir(exist_ok=True)
        Path("library/blocks.py").write_text(LIBRARY.format(read=read, write=write))

    Path("cases.py").write_text(CASES)
    found = {"PYTHONPATH": f"library:{ROOT / 'harness'}", "PYTHONDONTWRITEBYTECODE": 1}
    own = ["--python", pillow_new, "--cases", "cases.py", "--no-builtin"]
    build("0", "0")
    assert (
        "memory checker takes" in errmatrix("check", "old.json", *own, "--mode", "memcheck", "--update", **found).stderr
    )
    # Neither the import's read nor that of `sloppy`, which its control makes too, is a repro's.
    clean = {row.case.split("/")[1]: row.outcome.memory_error for row in load_results(["old.json"])[0].results}
    assert clean == dict.fromkeys(["read", "sloppy", "write"])

    build("offset", "offset")
    errmatrix("run", *own, "--mode", "eager,memcheck", **found)
    [new] = Path("errmatrix-out/results").glob("*-memcheck.json")
    report = as_json("check", "old.json", new, code=1)
    assert {(each["case"], each["kind"]) for each in report["regressions"]} == {
        ("blocks/read/past-end", "memory-error"),
        ("blocks/write/past-end", "memory-error"),
    }
    errors = {row["case"]: row["outcome"]["memory_error"] for row in json.loads(new.read_text())["results"]}
    assert errors["blocks/write/past-end"].startswith("Invalid write of size 1, 0 bytes after a block of size 16, in ")

    errmatrix("report", "errmatrix-out/results", "--findings")
    findings = Path("errmatrix-out/findings.md").read_text()
    assert findings.index("blocks.write(16)") < findings.index("blocks.read(16)") < findings.index("blocks.sloppy(16)")
    columns = json.loads(Path("errmatrix-out/matrix.json").read_text())["environments"]
    assert [each["scores"]["blocks"] for each in columns if each.get("mode") == "memcheck"] == [None]


def test_a_label_one_past_the_classes_of_ctc_loss(torch_old):
    errmatrix("record", "--python", torch_old, "--mode", "memcheck", "-k", "index/ctc-loss/past-end")
    errors = [row.outcome.memory_error for row in load_results(["errmatrix-out/results"])[0].results]
    assert errors and all(error.startswith("Invalid read") and "ctc_loss" in error for error in errors)


def test_without_the_checker(pillow_new):
    assert (
        "apt-get install valgrind"
        in errmatrix("record", "--python", pillow_new, "--mode", "memcheck", code=3, PATH="").stderr
    )


def test_a_checker_that_watches_nothing_is_found_out(pillow_new):
    Path("shim").write_text(f'#!/bin/sh\nexec "{pillow_new}" "$@"\n')
    Path("shim").chmod(0o755)
    Path("clean.py").write_text("pass\n")
    assert "watching nothing" in errmatrix("try", "clean.py", "--python", "./shim", "--mode", "memcheck", code=3).stderr


def test_a_users_settings_for_valgrind_change_nothing(pillow_new):
    Path(".valgrindrc").write_text("--time-stamp=yes\n")
    Path("clean.py").write_text("pass\n")
    settings = {"HOME": Path.cwd(), "VALGRIND_OPTS": "--time-stamp=yes"}
    assert "accepted" in errmatrix("try", "clean.py", "--python", pillow_new, "--mode", "memcheck", **settings).stdout
