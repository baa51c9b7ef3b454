"""The joint search, on a toy library with planted faults and on real releases. No test depends on how fast it runs."""

import json
import math
import signal
import subprocess
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

import pytest

from errmatrix import api
from errmatrix.catalogue.corpus import case_ids
from errmatrix.common.model import Script
from errmatrix.generation.calls.reading import ValidCall
from errmatrix.generation.derivation.naming import Stem
from errmatrix.generation.searching.describing import describe
from errmatrix.generation.searching.drawing import Drawer
from errmatrix.generation.searching.searching import Counts, search
from errmatrix.generation.searching.space import Key, Space
from errmatrix.generation.searching.texts import Comparison
from errmatrix.results.grading.symptoms import Symptom, symptom_of
from errmatrix.results.recording.replay import replay, unrun_row
from errmatrix.running.execution.client import Job, Worker
from errmatrix.running.execution.settings import WorkerSettings
from errmatrix.running.runtimes import CUDA
from support import COMMAND, as_json, blocks, errmatrix, variables

# Each fault needs three things at once.
TOY = """
import os, signal
import numpy as np

def total(x):
    is_faulty = x.dtype == "float64" and x.ndim == 2 and x.shape[1] >= 17 and x.strides[0] < x.strides[1] and len(x) > 1
    return {"sums": [(x[:, :16] if is_faulty else x).sum(-1)]}

def mean(x, exact=False):
    is_faulty = exact and x.size > 4 and not x.flags.c_contiguous
    return float(abs(x).mean()) + is_faulty

def scale(x, twice=False):
    if twice and x.dtype == "uint8" and x.strides and x.strides[0] < 0:
        raise ValueError("the kernel failed")
    return x * 2 if twice else x + 0

def pack(x):
    if x.dtype == "int32" and x.ndim == 3 and x.shape[-1] >= 8:
        os.kill(os.getpid(), signal.SIGSEGV)
    return x + 0

def picky(x):
    if not x.flags.c_contiguous:
        raise ValueError("x must be contiguous")
    return x + 0

def slow(x):
    while x.dtype == "bool":
        pass
    return x + 0
"""
X = "np.arange(6.0, dtype='float32').reshape(2, 3)"
TENSOR = "torch.arange(24.0).view(2, 3, 4)"


def toy_call(call):
    Path("toy.py").write_text(TOY)
    return f"import numpy as np\nimport toy\nx = {X}\ntoy.{call}\n"


@contextmanager
def worker_with_seed(python, source):
    modules = ("toy",) if "toy" in source else ()
    with Worker(python, WorkerSettings(timeout=2, modules=modules, search_path=(Path.cwd(),))) as worker:
        yield worker, worker.complete([ValidCall.of(source).read()])[0]


def found_in(python, source, draws, number=0):
    """Return each defect among about that many draws, with its recorded row."""
    with worker_with_seed(python, source) as (worker, seed):
        counts = Counts()
        steps = takewhile(lambda each: each or counts.draws < draws, search(worker, [seed], number, math.inf, counts))
        found = [describe(each, Stem("probe", "op")) for each in steps if each]
        assert counts.valid > counts.draws / 5
        return [(each, *replay(worker, [unrun_row(each.case.id, each.repro)])) for each in found]


def body(row):
    return row.script.source.partition("\n\n")[2].splitlines()


@pytest.mark.parametrize("number", [0, 1])
def test_a_wrong_result_of_a_layout_a_dtype_and_a_size_shrinks_to_its_minimum(pillow_new, number):
    (found, row), *_ = found_in(pillow_new, toy_call("total(x)"), 4000, number)
    assert symptom_of(row) == Symptom.WRONG_RESULT
    assert body(row)[:3] == [
        "x = np.ones((17, 2)).transpose(1, 0)",
        "expected = toy.total(x.copy())",
        "actual = toy.total(x)",
    ]
    assert row.script.summary == "x has its last two dimensions transposed, is float64 and has shape (2, 17)."
    assert row.outcome.stdout == "[16.0, 16.0] should be [17.0, 17.0]\n"
    assert found.case.is_valid and found.case.id == "probe/op/searched-x-transposed-float64"


def test_a_wrong_python_number_is_found(pillow_new):
    (_, row), *_ = found_in(pillow_new, toy_call("mean(x)"), 1000)
    assert symptom_of(row) == Symptom.WRONG_RESULT and row.outcome.stdout == "2.0 should be 1.0\n"
    assert "actual = toy.mean(x, exact=True)" in body(row)


def test_a_refusal_of_a_layout_a_dtype_and_a_flag_shrinks_to_its_minimum(pillow_new):
    [(_, row)] = found_in(pillow_new, toy_call("scale(x)"), 4000)
    assert symptom_of(row) == Symptom.VALID_REFUSED
    assert body(row)[:3] == [
        'x = np.ones((1,), dtype="uint8")[::-1]',
        "expected = toy.scale(x.copy(), twice=True)",
        "actual = toy.scale(x, twice=True)",
    ]


def test_a_crash_of_a_rank_a_dtype_and_a_size_shrinks_to_its_minimum(pillow_new):
    [(found, row)] = found_in(pillow_new, toy_call("pack(x)"), 4000)
    assert row.outcome.signal == "SIGSEGV" and not found.case.is_valid
    assert body(row) == ['x = np.ones((2, 1, 8), dtype="int32")', "toy.pack(x)"]


def test_a_stated_requirement_and_a_hang_are_no_defects(pillow_new):
    assert found_in(pillow_new, toy_call("picky(x)"), 300) == []
    assert found_in(pillow_new, toy_call("slow(x)"), 15) == []


@pytest.mark.parametrize(
    "call",
    [
        "x.sort(1)",
        "x.topk(2, 1)",
        "x.max(1)",
        "x.cumsum(1)",
        "x.softmax(1)",
        "x.relu_()",
        "torch.nn.functional.dropout(x)",
        "torch.nn.functional.hardswish(x)",
        "torch.rot90(x, 1, (0, 1))",
        "torch.nn.Linear(4, 5)(x)",
        "torch.as_strided(x, (2, 2), (1, 1))",
    ],
)
def test_ties_rounding_and_chance_are_no_defects(torch_new, call):
    found = found_in(torch_new, f"import torch\nx = {TENSOR}\n{call}\n", 300)
    assert [row.script.source for _, row in found if symptom_of(row) and row.script.is_valid] == []


def test_the_measured_tolerance_shows_a_half_precision_sum_that_is_off(torch_new):
    found = found_in(torch_new, f"import torch\nx = {TENSOR}\nx.nansum((0, 1))\n", 6000)
    wrong = [row for _, row in found if symptom_of(row) == Symptom.WRONG_RESULT]
    assert wrong and all("float16" in row.script.source for row in wrong)


def test_a_gradient_in_a_layout_is_searched(torch_new):
    call = "torch.nn.functional.nll_loss(torch.arange(120.0).view(2, 3, 4, 5), torch.zeros(2, 4, 5, dtype=torch.int64))"
    found = found_in(torch_new, f"import torch\n{call}\n", 2000)
    refused = [row for _, row in found if symptom_of(row) == Symptom.VALID_REFUSED]
    assert any("autograd.grad" in row.script.source for row in refused)


def test_an_image_mode_is_searched_together_with_an_option(pillow_old):
    call = 'Image.new("L", (4, 3)).transform((3, 2), 0, (1, 0, 0, 0, 1, 0), 0)'
    found = found_in(pillow_old, f"from PIL import Image\n{call}\n", 1500)
    assert any(symptom_of(row) == Symptom.WRONG_RESULT and "I;16" in row.script.summary for _, row in found)


def test_equal_sizes_stay_equal_and_indices_stay_in_range(torch_new):
    source = "import torch\ntorch.ones(5, 3).index_add(0, torch.tensor([0, 4]), torch.ones(2, 3))\n"
    with worker_with_seed(torch_new, source) as (worker, seed):
        draw = {each.key: each.own for each in Space.of(seed).choices}
        text = Comparison(Drawer(seed), draw | {Key("size", 5): 2, Key("size", 3): 5, Key("size", 2): 33})
        assert text.call.shapes == [(2, 5), (33,), (33, 5)]
        assert worker.run([Job(Script(text.plain_script()), control=True)])[0].kind == "accepted"
        on_gpu = CUDA.rewrite(Script(text.plain_script()), text.plain_script()).control
        assert on_gpu.count('device="cuda"') == 3


def test_the_same_seed_gives_the_same_draws_and_another_gives_others(pillow_new):
    Path("toy.py").write_text("def note(x):\n    return x + 0\n")

    def counted(number):
        with worker_with_seed(pillow_new, f"import numpy as np\nimport toy\ntoy.note({X})\n") as (worker, seed):
            sent, send = [], worker.connection.send
            worker.connection.send = lambda jobs: (sent.extend(job["source"] for job in jobs), send(jobs))
            next(search(worker, [seed], number, math.inf, Counts()))
            return sent[0]

    assert counted(3) == counted(3) != counted(4)


def test_a_search_that_is_cut_off_prints_and_saves_what_it_found(pillow_new):
    Path("call.py").write_text(toy_call("scale(x)"))
    command = [*COMMAND, "probe", "call.py", "--python", pillow_new, "--search", "900", "--out", "corpus", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=variables()) as run:
        said = next(line for line in run.stderr if line.startswith("Found"))
        run.send_signal(signal.SIGTERM)
        printed, _ = run.communicate()
    [row] = [each for each in json.loads(printed) if each["is_searched"]]
    assert run.returncode == 128 + signal.SIGTERM and row["is_finding"] and row["summary"] in said
    assert row["case"] in case_ids(Path("corpus")) and len(json.loads(printed)) > 1
    arguments = "--python", pillow_new, "--corpus", "corpus", "-k", "searched"
    assert "1 raised" in errmatrix("record", *arguments, PYTHONPATH=f"{variables()['PYTHONPATH']}:{Path.cwd()}").stdout


def test_a_short_search_of_the_bundled_seeds_takes_a_sample_that_can_run(pillow_new):
    done = errmatrix("probe", "--builtin", "--python", pillow_new, "--search", 3)
    assert "There is time for 20 of" in done.stderr and "20 callables" in done.stdout
    assert "the rules on 0 of" in done.stderr and "The search drew" in done.stdout


def test_the_manuals_example_is_a_call_that_can_be_searched(torch_new):
    Path("call.py").write_text(blocks("search.md", "python")[0])
    assert api.probe("call.py", python=[str(torch_new)], search=1).searched is not None


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--seed", 1], "Add --search"),
        (["--search", 0], "such as --search 60"),
        (["--search", "nan"], "such as --search 60"),
        (["--search", "inf"], "such as --search 60"),
    ],
)
def test_bad_options_are_refused_before_anything_is_built(options, words):
    assert words in as_json("probe", "--builtin", "--torch", "2.16", *options, code=2)["error"]
