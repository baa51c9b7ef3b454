"""The script for a GPU. The `meta` device stands in for one question: where are the wrong call's operands?"""

import ast
import json

import pytest

from errmatrix.catalogue.selection import CaseSelection
from errmatrix.common.model import Script
from errmatrix.common.scripts import fix_diff
from errmatrix.running.execution.client import Job, Worker
from errmatrix.running.execution.settings import WorkerSettings
from errmatrix.running.runtimes import CUDA, torch_calls
from errmatrix.running.runtimes.rewrite import rewrite_repro

HEAD = "import numpy as np\nimport torch\nfrom torch import nn\n"
SYNC = "torch.cuda.synchronize()"
# Runs a set-up, then a call up to the moment that it fails, and raises with the devices of the tensors that it used.
WATCH = """
import contextlib, itertools, json, sys, traceback, torch
from torch.utils._pytree import tree_leaves
seen, names = set(), {{}}
def is_making_a_layer():
    functions = (frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe()))
    return not {{"__init__", "_apply"}}.isdisjoint(itertools.takewhile("<module>".__ne__, functions))
class Watch(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function.__name__ not in ("to", "cpu", "__get__"):
            devices = {{each.device.type for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)}}
            seen.update(() if is_making_a_layer() else devices)
        return function(*args, **(kwargs or {{}}))
exec({setup!r}, names)
with contextlib.suppress(Exception), Watch():
    exec({call!r}, names)
raise SystemExit(json.dumps(sorted(seen)))
"""


@pytest.fixture(scope="module")
def worker(torch_new):
    with Worker(torch_new, WorkerSettings(children=2, timeout=60)) as started:
        yield started


def script_of(body):
    return Script(HEAD + body + "\n", HEAD.count("\n") + body.count("\n") + 1)


def repros_for_a_gpu():
    """Those of one derived operation make their tensors alike, so one stands for all."""
    chosen = {
        entry.info.operation if entry.info.tier == "derived" else (entry.info.id, repro.id): (entry.info, repro)
        for entry in CaseSelection().entries()
        for repro in entry.repros
        if "cuda" in entry.info.devices
    }
    return list(chosen.values())


def devices_of_operands(worker, scripts):
    """For each script: the devices that its wrong call saw, or None if the set-up cannot run on `meta`."""
    jobs = []
    for script in scripts:
        moved = rewrite_repro(script, "", None, "meta").script
        statements = ast.parse(moved.source).body
        setup = "\n".join(ast.unparse(each) for each in statements if each.lineno < moved.line)
        call = next(ast.unparse(each) for each in statements if each.lineno == moved.line)
        source = WATCH.format(setup=setup, call=call)
        jobs.append(Job(Script(source), control=True))
    return [json.loads(each.message) if each.type == "SystemExit" else None for each in worker.run(jobs)]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("torch.zeros(())", 'torch.zeros((), device="cuda")'),
        ("torch.logspace(0, 1, 2)", 'torch.logspace(0, 1, 2, device="cuda")'),
        ("torch.tensor([1], device='cpu')", None),
        ("torch.zeros(1, pin_memory=True)", None),
        ("torch.from_numpy(np.ones(1))", "torch.from_numpy(np.ones(1)).cuda()"),
        ("torch.LongTensor([1])[0]", "torch.LongTensor([1]).cuda()[0]"),
        ("nn.Embedding(1, 1)", "nn.Embedding(1, 1).cuda()"),
        ("nn.Parameter(torch.ones(1))", 'nn.Parameter(torch.ones(1, device="cuda"))'),
        ("torch.normal(0, 1, (2,))", 'torch.normal(0, 1, (2,), device="cuda")'),
        ("torch.normal(x, x)", None),
        ("torch.ones(\n    1,  # é)\n)", 'torch.ones(\n    1, device="cuda"  # é)\n)'),
        ("'é', torch.ones((1 + 1))", """'é', torch.ones((1 + 1), device="cuda")"""),
        ("from torch import ones as unit\nunit(1)", 'from torch import ones as unit\nunit(1, device="cuda")'),
        ("x.tensor_split(torch.tensor([1]))", None),
        ("at = torch.LongTensor([1])\ntorch.tensor_split(x, at)", None),
        ("n = torch.tensor([1])\nnn.utils.rnn.pack_padded_sequence(x, lengths=n)", None),
        ("n = [1]\nnn.utils.rnn.pack_padded_sequence(x, n)", None),
        (
            "x = torch.ones(1)\nnn.utils.rnn.pack_padded_sequence(x, x.sum(0) + 1)",
            'x = torch.ones(1, device="cuda")\nnn.utils.rnn.pack_padded_sequence(x, (x.sum(0) + 1).cpu())',
        ),
        ("x = torch.ones(1)\nx.add(x.numpy())", 'x = torch.ones(1, device="cuda")\nx.add(x.cpu().numpy())'),
        ("x = torch.ones(1, device='cuda')\nx.numpy()", None),
    ],
)
def test_what_is_moved_and_what_stays(before, after):
    source = CUDA.rewrite(Script(f"{HEAD}{before}\n"), "").script.source
    assert source == f"{HEAD}{after or before}\n{SYNC}\n"


def test_the_check_the_control_and_the_synchronisations():
    source = "import torch.nn.functional as F\nF.relu(wrong)\nprint()\n"
    texts = CUDA.rewrite(Script(source, 2, legitimate_if="result == torch.ones(1)"), source.replace("wrong", "right"))
    lines = texts.script.source.splitlines()
    assert lines == ["import torch", "import torch.nn.functional as F", "F.relu(wrong)", SYNC, "print()", SYNC]
    assert lines[texts.script.line - 1] == "F.relu(wrong)"
    assert texts.script.legitimate_if == 'result == torch.ones(1, device="cuda")'
    assert fix_diff(texts.script.source, texts.control) == ["- F.relu(wrong)", "+ F.relu(right)"]


def test_a_users_operands_are_on_the_device(worker):
    makers = [
        "torch.from_numpy(np.ones(2))",
        "torch.LongTensor([1])",
        "torch.Tensor(2)",
        "torch.logspace(0, 1, 2)",
        "torch.hann_window(2)",
        "torch.tril_indices(2, 2)",
        "torch.frombuffer(bytearray(4), dtype=torch.uint8)",
        "nn.Parameter(torch.ones(2))",
        "nn.Linear(1, 1).weight",
    ]
    scripts = [script_of(f"x = {maker}\nx.narrow(0, 9, 9)") for maker in makers]
    unseen = script_of("x = getattr(torch, 'ones')(2)\nx.narrow(0, 9, 9)")
    assert devices_of_operands(worker, [*scripts, unseen]) == [["meta"]] * len(makers) + [["cpu"]]


def test_every_builtin_operand_is_on_the_device(worker):
    repros = [(case, repro) for case, repro in repros_for_a_gpu() if "cpu" in case.devices]
    found = devices_of_operands(worker, [repro.script for _, repro in repros])
    on_host = {
        case.operation.rpartition(".")[2]
        for (case, _), seen in zip(repros, found, strict=True)
        if "cpu" in (seen or ())
    }
    # These take a PackedSequence, or make a tensor on the host themselves.
    own = {"pad_packed_sequence", "unpack_sequence", "MultiScaleRoIAlign", "step"}
    assert on_host <= {*torch_calls.HOST_ARGUMENTS, *own}
    assert found.count(["meta"]) > 0.9 * len(repros)


def test_every_public_factory_of_the_newest_torch_is_known(worker):
    source = """
import json, torch
names = set()
for schema in torch._C._jit_get_all_schemas():
    name, types = schema.name.removeprefix("aten::"), [str(each.type) for each in schema.arguments]
    takes_device = any(each.name == "device" and each.kwarg_only for each in schema.arguments)
    if takes_device and "Tensor" not in "".join(types) and not name.startswith("_") and hasattr(torch, name):
        names.add(f"torch.{name}")
raise SystemExit(json.dumps(sorted(names)))
"""
    names = json.loads(worker.run([Job(Script(source))])[0].message)
    assert "torch.logspace" in names
    assert [name for name in names if not torch_calls.FACTORIES.fullmatch(name)] == [torch_calls.SIZED_FACTORY]


def test_every_cuda_script_and_its_check_run_with_the_cpu_in_the_gpus_place(worker):
    def on_cpu(text):
        moved = text.replace('"cuda"', '"cpu"').replace(".cuda()", ".cpu()")
        return moved.replace(SYNC, "").replace(".pin_memory()", "")

    scripts = {}
    for case, repro in repros_for_a_gpu():
        texts = CUDA.rewrite(repro.script, repro.control)
        assert "cuda" in (texts.script.source + texts.control).replace(SYNC, ""), case.id
        if "torch.arange" in (repro.script.legitimate_if or ""):
            assert 'device="cuda"' in texts.script.legitimate_if, case.id
        setup = "\n".join(texts.script.source.splitlines()[: texts.script.line - 1])
        for text in (setup, texts.control if "cpu" in case.devices else ""):
            scripts[on_cpu(text)] = case.id
    outcomes = worker.run([Job(Script(source), control=True) for source in scripts])
    assert [case for case, each in zip(scripts.values(), outcomes, strict=True) if each.kind != "accepted"] == []
