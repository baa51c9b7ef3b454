"""`explain` on the assertions of torch's kernels."""

import pytest

from errmatrix import Outcome, explain
from errmatrix.results.matrix.matrix import build_matrix
from support import CUDA_ASSERTIONS, CUDA_ERRORS, results, row


def log(stderr, error="assert"):
    return f"{stderr}\ntorch.AcceleratorError: {CUDA_ERRORS[error]}"


@pytest.mark.parametrize("text", CUDA_ASSERTIONS, ids=lambda text: text["of"])
def test_each_assertion_leads_to_its_operation(text):
    def operation(case_id):
        return case_id.split("/")[1].removesuffix("-layer").replace("list", "tensor").replace("1d", "2d")

    assert operation(text["of"]) in {operation(match.case.id) for match in explain(log(text["stderr"])).matches}


@pytest.mark.parametrize("error", ["illegal_access", "misaligned", "invalid_argument"])
def test_another_cuda_error_is_no_assert(error):
    found = explain(log("", error))
    assert (found.matches, found.advice) == ([], None)


def test_a_cuda_column_speaks_before_the_table():
    def asserted(case, assertion):
        return row(Outcome("device_assert", "AcceleratorError", assertion=assertion), case=case)

    rows = [
        asserted("index/take/past-end", "kernel: Assertion `srcIndex < srcSelectDimSize` failed."),
        asserted("index/new/past-end", 'fresh: Assertion `row < rows && "no such row"` failed.'),
    ]
    matrix = build_matrix([results(*rows, device="cuda")])
    for each in rows:
        [match] = explain(log(f"a.cu:1: block: [0,0,0], thread: [1,0,0] {each.outcome.assertion}"), matrix).matches
        assert (match.case.id, match.releases) == (each.case, ["torch 2.9.1 on CUDA"])
