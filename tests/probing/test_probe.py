"""`probe` on real libraries, and on a user's own code."""

from pathlib import Path

import pytest

from support import ROOT, as_json, blocks, errmatrix, prints_a_wrong_result

CUSTOM_OPERATOR = """
import ctypes, torch

@torch.library.custom_op("mine::pick", mutates_args=())
def pick(table: torch.Tensor, index: torch.Tensor, offset: int = 0) -> torch.Tensor:
    if table.dim() != 1 or table.dtype != torch.float32 or not table.numel():
        raise ValueError(f"pick(): table must be a 1-d float32 tensor, got {list(table.shape)} {table.dtype}")
    read = [ctypes.c_float.from_address(table.data_ptr() + 4 * int(each)).value for each in index.flatten()]
    return torch.tensor(read)

torch.ops.mine.pick(torch.arange(1.0, 5.0), torch.tensor([1, 3]))
"""
# Each would look wrong to a careless oracle: it is random, defined by strides, has ties, or writes in place.
INNOCENT = [
    "torch.nn.functional.dropout(x)",
    "torch.as_strided(x, (2, 2), (1, 1))",
    "torch.argsort(x)",
    "torch.nn.functional.fractional_max_pool2d(torch.randn(1, 1, 9, 9), 2, 4, _random_samples=torch.rand(1, 1, 2))",
    "x.index_add_(0, torch.tensor([0, 2]), torch.ones(2, 4))",
    "torch.matrix_power(x[:, :3], 2)",
    "torch.sparse_coo_tensor(torch.tensor([[0, 2]]), torch.ones(2))",
]


def script(source):
    Path("folder").mkdir(exist_ok=True)
    Path("folder/call.py").write_text(source)
    return "folder/call.py"


def test_the_manuals_example_finds_a_wrong_result_that_plain_python_shows(torch_new):
    Path("call.py").write_text(blocks("probe.md", "python")[0])
    _, *shown = blocks("probe.md", "console")[0].splitlines()
    printed = errmatrix("probe", "call.py", "--python", torch_new).stdout.splitlines()
    # How many variants of the wrong result show depends on what lies in memory.
    assert [each.split() for each in printed if "Error" in each] == [each.split() for each in shown if "Error" in each]

    worst = as_json("probe", "call.py", "--python", torch_new)[0]
    assert {"argument", "rule", "source", "environment", "outcome", "score"} <= set(worst)
    assert worst["wrong_result"] and prints_a_wrong_result(torch_new, worst["source"])


def test_a_custom_operator(torch_new):
    rows = as_json("probe", script(CUSTOM_OPERATOR), "--python", torch_new)
    found = {(each["argument"], each["rule"]): each for each in reversed(rows)}
    assert found["table", "stepped"]["wrong_result"]
    assert found["index", "far"]["outcome"]["signal"] == "SIGSEGV"
    assert found["index", "far"]["is_finding"] and not found["table", "rank"]["is_finding"]
    assert found["table", "rank"]["score"] > 80
    assert found["offset", "negative"]["score"] is None
    scores = [each["score"] for each in rows if each["score"] is not None]
    assert scores == sorted(scores) and rows[0]["wrong_result"]


@pytest.mark.parametrize("call", INNOCENT)
def test_an_innocent_call_is_accused_of_nothing(call, torch_new):
    rows = as_json("probe", script(f"import torch\nx = torch.randn(3, 4)\n{call}\n"), "--python", torch_new)
    assert any(each["outcome"]["kind"] == "raised" for each in rows) or "dropout" in call
    assert rows and [(each["argument"], each["rule"]) for each in rows if each["score"] == 0] == []


def test_memory_that_a_call_never_wrote_is_no_wrong_result(torch_new):
    call = "torch.nn.quantized.EmbeddingBag(4, 3)(torch.tensor([0, 2, 1]), torch.tensor([0, 1]))"
    rows = as_json("probe", script(f"import torch\n{call}\n"), "--python", torch_new)
    assert rows and not any(each["wrong_result"] for each in rows)


def test_arguments_have_their_names_behind_a_wrapper(pillow_new):
    source = (
        "def logged(function):\n    return lambda *args: function(*args)\n"
        "@logged\ndef pick(items, index):\n    return items[index]\n"
        "pick([1, 2], 0)\n"
    )
    assert {each["argument"] for each in as_json("probe", script(source), "--python", pillow_new)} == {"items", "index"}


def test_saved_cases_turn_the_gate_red_when_the_check_of_one_axis_goes(pillow_new):
    def write_library(condition):
        Path("folder/grid.py").write_text(
            "import ctypes\ndef at(image, xy):\n    x, y = xy\n"
            f"    if not ({condition}): raise IndexError('outside')\n"
            "    return ctypes.string_at(0) if y >= image.height else 0\n"
        )

    path = script("import grid\nfrom PIL import Image\nprint(grid.at(Image.new('L', (4, 3)), (1, 1)))\n")
    write_library("0 <= x < image.width and 0 <= y < image.height")
    assert "Saved" in errmatrix("probe", path, "--python", pillow_new, "--out", "corpus").stderr
    assert Path("corpus/probe/at/xy-past-end.toml").is_file()
    gate = ["check", "baseline.json", "--python", pillow_new, "--corpus", "corpus"]
    found = {"PYTHONPATH": f"folder:{ROOT / 'harness'}"}
    errmatrix(*gate, "--update", **found)
    errmatrix(*gate, "--fail-on", "all", **found)
    write_library("0 <= x < image.width")
    assert "new-crash: probe/at/xy-past-end" in errmatrix(*gate, "--verbose", code=1, **found).stdout


def test_buffers_modes_and_several_environments(pillow_old, pillow_new):
    path = script("from PIL import Image\nimage = Image.frombytes('L', (2, 2), data=bytes(4))\n")
    rows = as_json("probe", path, "--python", pillow_old, "--python", pillow_new)
    short = [each for each in rows if (each["argument"], each["rule"]) == ("data", "too-short")]
    assert {each["environment"]["packages"]["pillow"] for each in short} == {"9.5.0", "13.0.0"}
    assert {each["outcome"]["message"] for each in short} == {"not enough image data"}
    assert {each["argument"] for each in rows} == {"mode", "size", "data"}
    assert not any(each["outcome"]["type"] == "MemoryError" for each in rows)


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("from PIL import Image\nImage.new('L', (-1, 1))", "line 2, fails as it is"),
        ("import os\nos.abort()", "crashed (SIGABRT)"),
        ("import no_such_library\nno_such_library.f(1)", "--python"),
        ("x = [1]\nx + x", "line 2, is not a call"),
        ("", "is empty"),
        ("def (", "is not Python"),
        ("abs(0.5)", "no argument that a rule can break"),
    ],
)
def test_a_script_that_cannot_be_probed_gets_one_clear_message(source, complaint, pillow_new):
    assert complaint in errmatrix("probe", script(source), "--python", pillow_new, code=2).stderr


def test_an_argument_named_index_may_be_a_label(torch_new):
    source = "import torch\ndef tag(x, index):\n    return x + index.sum()\ntag(torch.ones(2), torch.tensor([1, 0]))\n"
    rows = as_json("probe", script(source), "--python", torch_new)
    assert rows and not any(each["is_finding"] for each in rows)


def test_a_valid_call_may_hold_a_huge_number(pillow_new):
    source = "def cap(limit):\n    if limit < 0:\n        raise ValueError('negative')\n\ncap(9223372036854775807)\n"
    found = as_json("probe", script(source), "--python", pillow_new)
    assert any("negative" in (each["outcome"]["message"] or "") for each in found)


def test_what_vmap_lacks_is_no_fault_of_a_function_that_builds_on_torch(torch_new):
    source = "import torch\ndef scale(x):\n    return x * x.sum().item()\nscale(torch.ones(2))\n"
    rows = as_json("probe", script(source), "--python", torch_new)
    assert rows and not any(each["is_finding"] for each in rows)


def test_a_crash_is_shown_by_a_script_that_dies_without_the_harness(pillow_new):
    path = script("import fragile\nfragile.at(1, 1)\n")
    Path("folder/fragile.py").write_text(
        "import os, sys\n"
        "is_harnessed = 'selectors' in sys.modules\n"
        "def at(index, offset):\n"
        "    if index > 10**6 or (is_harnessed and (index < 0 or offset < 0)): os.abort()\n"
    )
    crashes = [each for each in as_json("probe", path, "--python", pillow_new) if each["outcome"]["signal"]]
    assert (crashes[0]["argument"], crashes[0]["plain_runs"]) == ("index", ["SIGABRT"])
    rows = {
        line.split()[0]: line for line in errmatrix("probe", path, "--python", pillow_new).stdout.splitlines() if line
    }
    assert "not in a fresh interpreter" in rows["offset"] and "not in a fresh" not in rows["index"]


def test_the_table_has_the_manuals_headings(pillow_new):
    done = errmatrix("probe", script("def pick(at):\n    return [1, 2][at]\npick(1)\n"), "--python", pillow_new)
    assert done.stdout.splitlines()[0].split() == ["Argument", "Mistake", "Grade", "Outcome"]


def test_a_result_that_is_slow_to_read_is_no_finding(pillow_new):
    source = (
        "import time\n"
        "class Lazy(int):\n"
        "    def __repr__(self): return time.sleep(0.5 * (self == 0)) or 'lazy'\n"
        "def shift(count): return Lazy(count)\n"
        "shift(1)\n"
    )
    rows = as_json("probe", script(source), "--python", pillow_new, "--accepted")
    assert not any(each["is_finding"] for each in rows)


def test_a_call_that_was_slow_and_then_ends_is_no_finding(pillow_new):
    # It is slow for the survey's two tries of each script, and quick when the kept ones are run again.
    source = (
        "import os, time\n"
        "def wait(count):\n"
        f"    with open(os.path.join({str(Path.cwd())!r}, f'tries{{count}}'), 'a') as file:\n"
        "        tries = file.tell(); file.write('x')\n"
        "    if -1000 < count < 0 and tries < 2: time.sleep(60)\n"
        "wait(1)\n"
    )
    rows = as_json("probe", script(source), "--python", pillow_new, "--allow-write", ".")
    assert any(each["rule"] == "negative" for each in rows) and not any(each["is_finding"] for each in rows)


def test_a_native_call_with_a_tuple_is_read_in_torch_1_4_and_python_3_8(torch_old):
    found = as_json("probe", script("import torch\ntorch.ones(2, 3).sum((0, 1))"), "--python", torch_old)
    assert any(".sum((" in each["source"] for each in found)
