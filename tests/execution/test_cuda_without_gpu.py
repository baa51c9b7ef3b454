"""The CUDA path against a test double, and against a real CUDA build of torch with no GPU."""

import json
import sys
from pathlib import Path

import pytest

from errmatrix.execution.client import Job, Worker
from errmatrix.execution.settings import WorkerSettings
from errmatrix.model import Script
from errmatrix.runtimes import CUDA
from support import DOUBLES, errmatrix

ASSERT, FAULT = "device-side assert triggered", "an illegal memory access was encountered"
USER_CASE = f"""
from errmatrix import Misuse, case, wrong
from errmatrix.strategies import Size

@case("index/double/assert", operation="torch.launch", cause="A cause.", fix="A fix.", devices=["cuda"])
def asserts(size: Size):
    return Misuse(f"torch.launch({{size}} and {{wrong({ASSERT!r}.__repr__(), None)}})")
"""


@pytest.fixture
def contexts(monkeypatch, tmp_path):
    """Installs the double. Calling it lists the (pid, visible devices) of each context made."""
    monkeypatch.setenv("PYTHONPATH", str(DOUBLES))
    monkeypatch.setenv("DOUBLE_LOG", str(tmp_path / "contexts"))
    return lambda: [line.split() for line in (tmp_path / "contexts").read_text().splitlines()]


def job(call, attempt=0):
    return Job(CUDA.rewrite(Script(f"import torch\ntorch.{call}\n", 2), "").script, attempt=attempt)


def on_gpu(**settings):
    return Worker(Path(sys.executable), WorkerSettings(**{"device": "cuda", **settings}))


def test_a_sticky_error_replaces_the_child_and_a_clean_rejection_keeps_it(contexts, monkeypatch):
    monkeypatch.setenv("CUDA_LAUNCH_BLOCKING", "1")
    with on_gpu() as worker:
        calls = ["reject()", "reject()", f"launch({ASSERT!r})", "reject()", f"launch({FAULT!r})", "reject()"]
        first, second, asserted, third, faulted, fourth = (worker.run([job(call)])[0] for call in calls)
        assert worker.environment.gpu.capability == "9.0"
        assert str(worker.connection.process.pid) not in [pid for pid, _ in contexts()]
    assert (asserted.kind, asserted.phase, asserted.type) == ("device_assert", "sync", "AcceleratorError")
    assert asserted.assertion == "indexSelectSmallIndex: Assertion `srcIndex < srcSelectDimSize` failed."
    assert faulted.verdict == "unchecked"
    assert first.message == second.message
    assert len({first.message, third.message, fourth.message}) == 3
    assert {third.type, fourth.type} == {"IndexError"}


def test_blocking_launches_show_in_the_name_and_in_the_phase(contexts):
    with on_gpu(launch_blocking=True) as worker:
        assert worker.environment.name.endswith("-cuda-blocking")
        assert worker.run([job(f"launch({ASSERT!r})")])[0].phase == "call"


@pytest.mark.parametrize(("free", "most"), [(2 << 30, 1), (80 << 30, 4)])
def test_children_start_ahead_as_far_as_memory_allows(contexts, monkeypatch, free, most):
    monkeypatch.setenv("DOUBLE_FREE", str(free))
    with on_gpu(children=4) as worker:
        source = "import time, torch\ntime.sleep(0.3)\ntorch.reject()\n"
        outcomes = worker.run([Job(Script(source, 3), attempt=number) for number in range(8)])
    assert len({each.message for each in outcomes}) <= len(contexts()) == most


def test_many_asserts_across_several_children_stay_on_their_own_repros(contexts):
    with on_gpu(children=4) as worker:
        outcomes = worker.run([job(f"launch({ASSERT!r})" if n % 3 else "reject()", n) for n in range(30)])
    assert [each.kind for each in outcomes] == ["raised", "device_assert", "device_assert"] * 10
    assert not any(each.assertion for each in outcomes[::3])


def test_cuda_n_counts_within_the_visible_devices(contexts, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")
    with on_gpu(device="cuda:1") as worker:
        assert worker.environment.name.endswith("-cuda1")
    assert contexts()[0][1] == "7"
    assert "CUDA_VISIBLE_DEVICES" in errmatrix("record", "--device", "cuda:2", code=3).stderr


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("cpu-only", "CPU-only build"),
        ("Found no NVIDIA driver on your system", "there is no NVIDIA driver"),
        ("No CUDA GPUs are available", "no such CUDA device"),
        ("CUDA error: no kernel image is available for execution on the device", "has no kernel image"),
    ],
)
def test_an_unusable_gpu_exits_3_and_records_nothing(fault, reason):
    path = f"{DOUBLES}:{DOUBLES.parents[1] / 'harness'}"
    assert reason in errmatrix("record", "--device", "cuda", code=3, PYTHONPATH=path, DOUBLE_FAULT=fault).stderr
    assert not list(Path().rglob("*.json"))


def test_generating_and_recording_on_the_device(contexts):
    Path("mine").mkdir()
    Path("mine/double.py").write_text(USER_CASE)
    path = f"{DOUBLES}:{DOUBLES.parents[1] / 'harness'}"
    chosen = ["--device", "cuda", "--cases", "mine", "-k", "double/"]
    assert "after 600 seconds" in errmatrix("generate", *chosen, PYTHONPATH=path).stderr
    errmatrix("record", *chosen, "--corpus", "errmatrix-corpus", "--name", "double", PYTHONPATH=path)
    [recorded] = json.loads(Path("errmatrix-out/results/double.json").read_text())["results"]
    assert "torch.launch(1 and" in recorded["script"]["source"]
    assert recorded["outcome"]["kind"] == "device_assert"


def test_the_server_leaves_a_real_cuda_build_usable_after_a_fork(torch_new):
    with Worker(torch_new, WorkerSettings()) as worker:
        [outcome] = worker.run([Job(Script("import torch\ntorch.cuda._is_in_bad_fork(), torch.version.cuda\n", 2))])
    if "None" in outcome.returned:
        pytest.skip("this build of torch has no CUDA")
    assert outcome.returned.startswith("(False, ")


def test_a_real_build_with_no_visible_device_exits_3(torch_new):
    done = errmatrix("record", "--python", torch_new, "--device", "cuda", code=3, CUDA_VISIBLE_DEVICES="")
    assert any(reason in done.stderr for reason in ("no NVIDIA driver", "no such CUDA device", "CPU-only"))
    assert not list(Path().rglob("*.json"))
