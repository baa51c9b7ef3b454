"""The whole corpus on real torch."""

import subprocess
from pathlib import Path

import pytest

from errmatrix import check, load_results
from errmatrix.results.comparison.kinds import KINDS
from support import as_json, errmatrix, released

COMMON = (
    "index/embedding/past-end",
    "stride/view/after-slice",
    "pil/dataloader-workers/empty-crop",
    "index/ctc-loss/past-end",
)
# The kernels that every x86-64 processor has. The published record was made with vector kernels.
PLAIN_KERNELS = {"MKL_CBWR": "COMPATIBLE", "ATEN_CPU_CAPABILITY": "default", "ONEDNN_MAX_CPU_ISA": "SSE41"}
SOME_DERIVED = ("-ksparse", "-kops-roi", "-kmedian", "-kimage-paste")


def record(python, out, *more, **variables):
    errmatrix("record", "--python", python, "--out", out, *more, **variables)
    return load_results([out])[0]


def differences(old, new):
    return [(each.new.case, each.change.kind) for each in check(old, new, fail_on=KINDS).differences]


def assert_plain_python_agrees(python, rows):
    for row in rows:
        Path("repro.py").write_text(row.script.source)
        done = subprocess.run([python, "repro.py"], capture_output=True, text=True, errors="replace")
        if row.outcome.kind == "raised":
            assert done.returncode == 1 and row.outcome.type in done.stderr, row.case
        else:
            assert done.returncode <= 0, row.case


def sample(rows, one_in=200):
    """By their ids, so that a new case leaves the others in."""
    return [row for row in rows if int(row.repro, 16) % one_in == 0]


def assert_stable(python, **kernels):
    """Sharing children, isolating them and filling the heap with other bytes all give the same outcomes.

    Of the derived cases, only some are isolated here. benchmarks/stability.py isolates them all.
    """
    shared = record(python, "shared", **kernels)
    record(python, "isolated", "--isolate", "--tier", "written", MALLOC_PERTURB_=255, **kernels)
    record(python, "derived", "--isolate", "--tier", "derived", *SOME_DERIVED, MALLOC_PERTURB_=255)
    assert differences("shared", "derived") == []
    assert differences("shared", "isolated") == []
    return shared


def test_the_variables_that_these_tests_set_reach_the_scripts(pillow_new):
    Path("reads.py").write_text(f"import os\n[os.environ[name] for name in {[*PLAIN_KERNELS, 'MALLOC_PERTURB_']}]")
    [attempt] = as_json("try", "reads.py", "--python", pillow_new, MALLOC_PERTURB_=255, **PLAIN_KERNELS)
    assert attempt["outcome"]["kind"] == "accepted"


def test_torch_1_4_which_has_the_most_memory_bugs(torch_old):
    rows = assert_stable(torch_old).results
    assert_plain_python_agrees(torch_old, [row for row in sample(rows) if row.outcome.kind != "unsupported"])


def test_the_newest_torch(torch_new):
    recorded = assert_stable(torch_new, **PLAIN_KERNELS)
    assert_plain_python_agrees(torch_new, {row.case: row for row in recorded.results if row.case in COMMON}.values())
    assert check("published:torch-2.16", "shared").failures == []


@pytest.mark.parametrize("release", ["pillow_old", "pillow_new"])
def test_pillow(release, request):
    python = request.getfixturevalue(release)
    rows = sample(assert_stable(python).results, 30)
    assert_plain_python_agrees(python, [row for row in rows if row.outcome.kind != "unsupported"])


@pytest.mark.parametrize(("release", "prefix"), [("torch_new", "torch-2.16.0"), ("pillow_new", "pillow-13.0.0")])
def test_a_baseline_of_the_first_release_is_green_in_both_forms_even_with_a_long_tmpdir(release, prefix, request):
    python, baseline = request.getfixturevalue(release), released(prefix)
    temporary = Path("long" * 20).absolute()
    temporary.mkdir()
    errmatrix("record", "--python", python, "--tier", "written", TMPDIR=temporary)
    for form in (["--python", python], ["errmatrix-out/results"]):
        report = as_json("check", baseline, *form)
        [pair] = report["pairs"]
        # The first release judged this product, which is right on some processors.
        assert {each["case"] for each in report["changes"]} <= {"stride/mm/out-is-input"}
        assert pair["compared"] == len(load_results([baseline])[0].results)
