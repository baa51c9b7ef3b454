"""What only a GPU can confirm. `errmatrix gpu` runs these first, and with `--device cpu` those that any device can."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from errmatrix.catalogue.loader import builtin_cases
from errmatrix.catalogue.selection import CaseSelection
from errmatrix.cli.bundle.guarding import first_failure
from errmatrix.common.errors import EnvironmentFailure
from errmatrix.common.model import Outcome, Script
from errmatrix.generation.written.generator import GenerationOptions, generate_case
from errmatrix.results.recording.replay import replay, unrun_row
from errmatrix.results.storage.record import version_key
from errmatrix.running.environments.targets import find_interpreter
from errmatrix.running.execution.client import Job, Worker
from errmatrix.running.execution.settings import WorkerSettings
from errmatrix.running.runtimes import CPU, CUDA

REQUESTED = os.environ.get("ERRMATRIX_GPU_PYTHON")
PYTHON = find_interpreter(REQUESTED or sys.executable)
SETTINGS = WorkerSettings(
    device=os.environ.get("ERRMATRIX_GPU_DEVICE") or CUDA.device,
    timeout=float(os.environ.get("ERRMATRIX_GPU_TIMEOUT") or 0) or None,
    children=4,
)
needs_gpu = pytest.mark.skipif(not SETTINGS.runtime.on_gpu, reason="the CPU stands in for the GPU")


@pytest.fixture(scope="module")
def worker() -> Iterator[Worker]:
    with ExitStack() as stack:
        try:
            started = stack.enter_context(Worker(PYTHON, SETTINGS))
        except EnvironmentFailure as failure:
            if REQUESTED:
                raise
            pytest.skip(f"no usable GPU: {failure}")
        yield started


def outcomes(worker: Worker, *keywords: str) -> list[Outcome]:
    rows = [unrun_row(entry.info.id, each) for entry in CaseSelection(keywords).entries() for each in entry.repros]
    found = {row.key: row.outcome for row in replay(worker, rows)}
    return [found[row.key] for row in rows]


@needs_gpu
def test_the_gpu_is_described(worker: Worker) -> None:
    gpu = worker.environment.gpu
    assert gpu and gpu.name and gpu.driver and gpu.cuda and "." in gpu.capability


def test_the_devices_libraries_work_under_confinement(worker: Worker) -> None:
    assert first_failure(worker) is None


def test_a_native_write_outside_the_scratch_folder_is_refused(worker: Worker, tmp_path: Path) -> None:
    if worker.environment.confinement != "landlock":
        pytest.skip("the audit hook alone confines the scripts")
    source = f"import torch\ntorch.save(torch.ones(1, device={worker.runtime.device!r}), {str(tmp_path / 'x.pt')!r})\n"
    assert worker.run([Job(Script(source, 2))])[0].is_refused and not list(tmp_path.iterdir())


def test_a_script_makes_its_tensors_on_the_device(worker: Worker) -> None:
    total = "torch.ones(1) + torch.from_numpy(numpy.ones(1)) + torch.LongTensor([1])"
    source = f"import numpy, torch\n({total}).device.type\n"
    script = Script(source, 2)
    texts = worker.runtime.rewrite(script, source)
    assert worker.run([Job(texts.script if texts else script)])[0].returned == repr(worker.runtime.device)


@needs_gpu
def test_a_bad_embedding_id_is_a_device_assert_on_each_pinned_kernel(worker: Worker) -> None:
    found = outcomes(worker, "index/embedding/past-end")
    assert {each.kind for each in found} == {"device_assert"}
    assert all(each.assertion for each in found)
    assert "srcIndex < srcSelectDimSize" in (found[0].assertion or "")


def test_the_repro_after_a_bad_index_is_untouched(worker: Worker) -> None:
    assert all(each.has_message for each in outcomes(worker, "index/gather/past-end"))
    [view] = outcomes(worker, "stride/view/after-slice")
    assert (view.kind, view.phase, view.assertion) == ("raised", "call", None)


@needs_gpu
def test_what_a_kernel_prints_is_kept(worker: Worker) -> None:
    if version_key(worker.environment.version).release < (2, 11):
        pytest.skip("this release's kernels may print no detail")
    [outcome] = outcomes(worker, "index/repeat-interleave/output-size")
    assert outcome.kind == "raised" or outcome.detail


def test_the_checks_of_legitimacy_run_on_the_device(worker: Worker) -> None:
    assert {each.kind for each in outcomes(worker, "shifted-source")}.isdisjoint({"unsupported", "not_run"})


@needs_gpu
def test_the_cases_that_need_a_gpu_have_working_controls(worker: Worker) -> None:
    ids = [case.info.id for case in builtin_cases().values() if CPU.device not in case.info.devices]
    assert {each.kind for each in outcomes(worker, *ids)}.isdisjoint({"unsupported", "not_run"})


@needs_gpu
def test_a_misaligned_address_is_never_a_clean_rejection_by_the_kernel(worker: Worker) -> None:
    [outcome] = outcomes(worker, "misaligned-gpu-view")
    assert outcome.verdict == "unchecked" or outcome.phase == "call"


def test_generation_shrinks_on_the_device(worker: Worker) -> None:
    repros = generate_case(builtin_cases()["index/nll-loss/past-end"], [worker], GenerationOptions(examples=4))
    assert "torch.zeros(1, 1)" in repros[0].script.source


@needs_gpu
@pytest.mark.usefixtures("worker")
def test_with_blocking_launches_the_call_itself_raises() -> None:
    with Worker(PYTHON, replace(SETTINGS, launch_blocking=True)) as blocking:
        assert outcomes(blocking, "index/embedding/past-end")[0].phase == "call"


@needs_gpu
@pytest.mark.usefixtures("worker")
def test_the_memory_limit_of_a_cpu_worker_lets_the_driver_start() -> None:
    sources = ["torch.ones(1, requires_grad=True).sum().backward()", "torch.ones(1, device='cuda').item()"]
    with Worker(PYTHON, WorkerSettings(timeout=CUDA.timeout)) as on_host:
        found = on_host.run([Job(Script(f"import torch\n{source}\n", 2), alone=True) for source in sources])
    assert [each.kind for each in found] == ["accepted", "accepted"]
