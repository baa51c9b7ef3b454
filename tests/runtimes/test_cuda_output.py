import pytest

from errmatrix.messages import signature
from errmatrix.runtimes.cuda_output import Assertion, classify, find_assertion
from support import raised

EXPRESSION = "t >= 0 && t < n_classes"
TAIL = f"block: [0,0,0], thread: [1,0,0] Assertion `{EXPRESSION}` failed.\n"
LINE = f"/src/Loss.cu:250: nll_kernel: {TAIL}"
BOILERPLATE = (
    "\nSearch for `cudaErrorAssert' in the documentation.\nCUDA kernel errors might be asynchronously reported."
    "\nFor debugging consider passing CUDA_LAUNCH_BLOCKING=1\nCompile with `TORCH_USE_CUDA_DSA` to enable it.\n"
)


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


@pytest.mark.parametrize(
    ("type", "message", "healthy", "kind"),
    [
        ("RuntimeError", "CUDA error: device-side assert triggered", False, "device_assert"),
        ("AcceleratorError", "CUDA error: device-side assert triggered" + BOILERPLATE, False, "device_assert"),
        ("RuntimeError", "cuda runtime error (59) : at THCReduceAll.cuh:339", False, "device_assert"),
        ("AcceleratorError", "CUDA error: an illegal memory access was encountered", False, "crashed"),
        ("RuntimeError", "CUDA error: misaligned address", False, "crashed"),
        ("RuntimeError", "CUDA error: CUBLAS_STATUS_EXECUTION_FAILED", False, "crashed"),
        ("RuntimeError", "CUDA error: invalid argument" + BOILERPLATE.replace("Assert", "Value"), True, "raised"),
    ],
)
def test_kinds(type, message, healthy, kind):
    assert classify(raised(message, type), healthy=healthy).kind == kind


def test_a_cublas_error_with_an_assertion_line_is_a_device_assert():
    outcome = classify(raised("CUBLAS_STATUS_NOT_INITIALIZED", stderr=LINE * 99 + "other\n"), healthy=False)
    assert (outcome.kind, outcome.stderr) == ("device_assert", LINE + "other")


def test_the_assertion_is_in_the_signature_and_the_boilerplate_is_not():
    def signed(more, stderr):
        return signature(classify(raised("device-side assert triggered" + more, stderr=stderr), healthy=False))

    assert signed("", LINE) == signed(BOILERPLATE, LINE.replace("[1,", "[7,"))
    assert signed("", LINE) != signed("", LINE.replace("n_classes", "size"))
