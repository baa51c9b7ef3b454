"""Reading torch's CUDA errors, on their whole texts."""

import random

import pytest

from errmatrix import Facts, Outcome, grade
from errmatrix.common.messages import signature
from errmatrix.results.comparison.changes import compare
from errmatrix.results.grading.symptoms import Symptom, symptom_of
from errmatrix.results.grading.unmeant import is_defect
from errmatrix.running.runtimes.cuda_output import Assertion, classify, find_assertion, without_race
from support import CUDA_ASSERTIONS, CUDA_ERRORS, raised, row

EXPRESSION = "t >= 0 && t < n_classes"
TAIL = f"block: [0,0,0], thread: [1,0,0] Assertion `{EXPRESSION}` failed.\n"
LINE = f"/src/Loss.cu:250: nll_kernel: {TAIL}"


def on_gpu(error, healthy=False, **fields):
    return classify(raised(CUDA_ERRORS[error], "AcceleratorError", **fields), healthy=healthy)


@pytest.mark.parametrize(
    ("stderr", "kernel"),
    [
        (LINE * 3000, "nll_kernel"),
        (f"C:\\w\\aten\\Loss.cu:93: {TAIL}".replace("\n", "\r\n"), "Loss"),
        (f"/src/Loss.cu:95: operator(): {TAIL}", "Loss"),
        (f"a/Loss.cu:1: void at::(anonymous namespace)::nll<T<U>>(T *, int) [with T = float]: {TAIL}", "nll"),
        (LINE[:60] + LINE + LINE[60:], "nll_kernel"),
        (LINE[:-20] + LINE + LINE[-20:], "nll_kernel"),
        (LINE.replace("`", ""), "nll_kernel"),
        ("Traceback ...\nRuntimeError: x\n" + LINE, "nll_kernel"),
    ],
    ids=["flood", "windows", "lambda", "signature", "interleaved", "split expression", "no backticks", "late"],
)
def test_every_form_gives_one_assertion(stderr, kernel):
    assert find_assertion(stderr) == Assertion(kernel, EXPRESSION)


def test_a_host_assertion_is_not_a_device_one():
    assert find_assertion("python: a.c:1: main: Assertion `x' failed.") is None


@pytest.mark.parametrize("text", CUDA_ASSERTIONS, ids=lambda text: text["of"])
def test_each_of_torchs_assertions(text):
    outcome = on_gpu("assert", stderr=f"{text['stderr']}\n", native_stdout=text.get("stdout"))
    assert outcome.kind == "device_assert"
    assert Assertion.parse(outcome.assertion) == Assertion(text["kernel"], text["expression"])
    assert bool(outcome.detail) == ("stdout" in text) and (outcome.detail or "") in text.get("stdout", "")


@pytest.mark.parametrize(
    ("error", "healthy", "kind", "symptom"),
    [
        ("assert", False, "device_assert", None),
        ("illegal_access", False, "crashed", Symptom.CRASH),
        ("misaligned", False, "crashed", Symptom.CRASH),
        ("invalid_argument", True, "raised", Symptom.DEFECT),
    ],
)
def test_only_an_assert_is_one_though_every_message_ends_in_device_side_assertions(error, healthy, kind, symptom):
    outcome = on_gpu(error, healthy)
    assert (outcome.kind, symptom_of(row(outcome))) == (kind, symptom)


def test_an_old_release_numbers_its_assert():
    message = "cuda runtime error (59) : device-side assert triggered at /pytorch/aten/src/THC/THCReduceAll.cuh:339"
    assert classify(raised(message, "RuntimeError"), healthy=False).kind == "device_assert"


def test_a_cublas_error_is_an_assert_with_an_assertion_line_and_a_crash_without():
    message = "CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`"
    assert classify(raised(message, stderr=LINE), healthy=False).kind == "device_assert"
    assert classify(raised(message), healthy=False).kind == "crashed"


@pytest.mark.parametrize("text", CUDA_ASSERTIONS[::5], ids=lambda text: text["of"])
def test_the_stored_stderr_is_the_same_wherever_a_flood_is_cut(text):
    def stored(seed):
        chance = random.Random(seed)
        threads = chance.sample(range(500), 60)
        flood = "".join(text["stderr"].replace("thread: [0", f"thread: [{each}") + "\n" for each in threads)
        cut = f"{flood[: chance.randrange(2000, 3000)]}\n[cut]\n{flood[-chance.randrange(2000, 3000) :]}"
        return on_gpu("assert", stderr=f"a warning\n{cut}").stderr

    [only] = set(map(stored, range(200)))
    assert only.splitlines()[1:] == ["a warning"] and only.splitlines()[0].endswith(f"`{text['expression']}` failed.")


def test_nothing_rests_on_whether_the_call_or_the_synchronisation_raised():
    early = on_gpu("assert", stderr=LINE, phase="call", line=3, frames=("torch/nn/functional.py:nll_loss",))
    late = on_gpu("assert", stderr=LINE, phase="sync", line=4)
    assert grade(early, Facts()) == grade(late, Facts()) and compare(row(early), row(late)) is None
    assert without_race(early) == without_race(late)


def test_the_assertion_is_in_the_signature_and_the_boilerplate_is_not():
    def signed(message, stderr):
        return signature(classify(raised(message, stderr=stderr), healthy=False))

    whole, first_line = CUDA_ERRORS["assert"], CUDA_ERRORS["assert"].partition("\n")[0]
    assert signed(first_line, LINE) == signed(whole, LINE.replace("[1,", "[7,"))
    assert signed(whole, LINE) != signed(whole, LINE.replace("n_classes", "size"))


@pytest.mark.parametrize("name", ["invalid_argument", "cufft_size", "cudnn_status", "cudnn_engine", "cudnn_plans"])
def test_a_refusal_by_cuda_or_one_of_its_libraries_is_input_that_torch_passed_on(name):
    assert is_defect(Outcome("raised", "RuntimeError", message=CUDA_ERRORS[name]))


@pytest.mark.parametrize(
    "message", ["cuFFT only supports dimensions whose sizes are powers of two", CUDA_ERRORS["too_much"]]
)
def test_torchs_own_check_is_not(message):
    assert not is_defect(Outcome("raised", "RuntimeError", message=message))
