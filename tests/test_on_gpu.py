"""What only a GPU can confirm. `make gpu` runs these against the interpreter at hand."""

import os
import sys

import pytest

from errmatrix.catalogue.loader import builtin_cases
from errmatrix.catalogue.selection import CaseSelection
from errmatrix.environments.targets import find_interpreter
from errmatrix.errors import EnvironmentFailure
from errmatrix.execution.client import Worker
from errmatrix.execution.settings import WorkerSettings
from errmatrix.generation.generator import GenerationOptions, generate_case
from errmatrix.generation.search import private_hypothesis_home
from errmatrix.recording.replay import replay

pytestmark = pytest.mark.gpu
REQUESTED = os.environ.get("ERRMATRIX_GPU_PYTHON")
PYTHON = find_interpreter(REQUESTED or sys.executable)


@pytest.fixture(scope="module")
def gpu():
    worker = Worker(PYTHON, WorkerSettings(device="cuda", children=4))
    try:
        worker.__enter__()
    except EnvironmentFailure as failure:
        (pytest.fail if REQUESTED else pytest.skip)(f"no usable GPU: {failure}")
    yield worker
    worker.__exit__()


def outcomes(worker, *keywords):
    entries = CaseSelection(keywords).entries()
    return [row.outcome for row in replay(worker, [(entry.info, each) for entry in entries for each in entry.repros])]


def test_the_gpu_is_described(gpu):
    described = gpu.environment.gpu
    assert described.name and described.driver and described.cuda and "." in described.capability


def test_a_bad_embedding_id_is_a_device_assert_on_each_pinned_kernel(gpu):
    found = outcomes(gpu, "index/embedding/past-end")
    assert {each.kind for each in found} == {"device_assert"}
    assert all(each.assertion for each in found)
    assert "srcIndex < srcSelectDimSize" in found[0].assertion


def test_the_repro_after_an_assert_is_untouched(gpu):
    outcomes(gpu, "index/gather/past-end")
    [view] = outcomes(gpu, "stride/view/after-slice")
    assert (view.kind, view.phase, view.assertion) == ("raised", "call", None)


def test_with_blocking_launches_the_call_itself_raises(gpu):
    with Worker(PYTHON, WorkerSettings(device="cuda", launch_blocking=True)) as blocking:
        assert outcomes(blocking, "index/embedding/past-end")[0].phase == "call"


def test_the_cases_that_need_a_gpu_have_working_controls(gpu):
    ids = [case.info.id for case in builtin_cases().values() if case.info.devices == ("cuda",)]
    assert {each.kind for each in outcomes(gpu, *ids)}.isdisjoint({"unsupported", "not_run"})


def test_a_misaligned_address_is_never_a_clean_rejection_by_the_kernel(gpu):
    [outcome] = outcomes(gpu, "misaligned-gpu-view")
    assert outcome.verdict == "unchecked" or outcome.phase == "call"


def test_generation_shrinks_on_the_gpu(gpu):
    with private_hypothesis_home():
        repros = generate_case(builtin_cases()["index/nll-loss/past-end"], [gpu], GenerationOptions(examples=4))
    assert "torch.zeros(1, 1)" in repros[0].script.source
