"""The text that `compile` runs."""

import pytest

from errmatrix.catalogue.selection import CaseSelection
from errmatrix.common.model import Script
from errmatrix.common.scripts import parse
from errmatrix.running.runtimes import runtime_for
from support import blocks

COMPILE, META = runtime_for("cpu", "compile"), runtime_for("cpu", "meta")


def test_the_manuals_example():
    repro = CaseSelection().entry("index/gather/past-end").repros[0]
    assert COMPILE.rewrite(repro.script, repro.control).script.source == blocks("modes.md", "python")[0]


@pytest.mark.parametrize(
    ("statement", "function", "call"),
    [
        ("x[i] = 1", "(x, i):\n    x[i] = 1\n    return x", "compiled(x, i)"),
        ("x += x.t()", "(x):\n    x += x.t()\n    return x", "x = compiled(x)"),
        (
            "y = x.take(torch.tensor([9]))",
            "(x, input1):\n    return x.take(input1)",
            "y = compiled(x, torch.tensor([9]))",
        ),
        ("print(x[i])", "(x, i):\n    return x[i]", "print(compiled(x, i))"),
        ("torch.zeros(-1)", "():\n    return torch.zeros(-1)", "compiled()"),
        ("j = 3; x[j]", "(x, j):\n    return x[j]", "compiled(x, j)"),
    ],
)
def test_each_tensor_of_a_statement_becomes_an_input(statement, function, call):
    wrapped = COMPILE.rewrite_users_script(f"import torch\nx, i = torch.ones(2, 2), torch.tensor([5])\n{statement}\n")
    assert wrapped.endswith(f"@torch.compile\ndef compiled{function}\n\n\n{call}\n")
    assert ("j = 3" in wrapped) == ("j = 3" in statement)


@pytest.mark.parametrize("source", ["", "def (", "import torch\nf = torch.compile(abs)\nf(1)\n"])
def test_a_script_with_nothing_to_wrap_stays(source):
    assert COMPILE.rewrite_users_script(source) in (None, source)


def test_every_written_repro_keeps_its_line_on_the_compiled_call():
    for entry in CaseSelection(tiers=["written"]).entries():
        for repro in entry.repros:
            texts = COMPILE.rewrite(repro.script, repro.control)
            assert "compiled(" in texts.script.source.splitlines()[texts.script.line - 1], entry.info.id
            assert parse(texts.script.source).body and "@torch.compile" in texts.control


def test_on_cuda_the_inputs_are_placed_too():
    source = "import torch\n\ntorch.take(torch.ones(1), torch.tensor([1]))\n"
    texts = runtime_for("cuda", "compile").rewrite(Script(source, 3), source)
    assert texts.control.endswith('torch.tensor([1], device="cuda"))\ntorch.cuda.synchronize()\n')


@pytest.mark.parametrize(
    ("case", "suits"),
    [
        ("index/gather/past-end", False),
        ("index/getitem-list/past-end", False),
        ("index/ctc-loss/past-end", False),
        ("index/gather/backward-past-end", False),
        ("index/gather/empty-dim", False),
        ("index/gather/bad-dim", True),
        ("index/gather/index-rank", True),
        ("index/select/out-of-range", True),
        ("stride/view/after-slice", True),
    ],
)
def test_meta_leaves_out_a_mistake_in_the_data(case, suits):
    entry = CaseSelection().entry(case)
    assert {META.suits(entry.info, each.script, frozenset(["torch"])) for each in entry.repros} == {suits}
