import io
import random
import textwrap
from pathlib import Path

import pytest

from errmatrix import explain
from errmatrix.results.matrix.matrix import published_matrix
from errmatrix.triage.explanation.assertions import ASSERTIONS
from errmatrix.triage.explanation.logs import CHUNK_BYTES
from support import as_json, errmatrix

TRACEBACK = """Traceback (most recent call last):
  File "train.py", line 9, in <module>
    rows = table.index_select(0, ids)
IndexError: index out of range in self
"""
VIEW = (
    "RuntimeError: view size is not compatible with input tensor's size and stride (at least one dimension "
    "spans across two contiguous subspaces). Use .reshape(...) instead."
)
ASSERTION = "Indexing.cu:1: kernel: block: [1,0,0], thread: [3,0,0] Assertion `srcIndex < srcSelectDimSize` failed."
BARE_ASSERT = "RuntimeError: CUDA error: device-side assert triggered"
MESSES = {
    "rank prefix": lambda text: textwrap.indent(text, "[rank0]: ").encode(),
    "box": lambda text: "".join(f"│ {line} │\n" for line in text.splitlines()).encode(),
    "colour": lambda text: (
        text.replace("Error", "\x1b[1;31mError\x1b[0m").replace(" in ", " \x1b[2min\x1b[0m ").encode()
    ),
    "one line": lambda text: text.replace("\n", " ").encode(),
    "glued": lambda text: text.replace("\n", "").encode(),
    "hard wraps": lambda text: "\n".join(text[at : at + 23] for at in range(0, len(text), 23)).encode(),
    "full width": lambda text: text.translate(str.maketrans("'\"<:`", "’”＜：‘")).encode(),
    "chinese": lambda text: f"训练时报错：\n{text}\n请问怎么解决？".encode("gbk"),
    "translator": lambda text: (
        text.replace("index out", "index is out").replace("with input", "with the input").encode()
    ),
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "long log": lambda text: ("step 1 loss 0.5\n" * (CHUNK_BYTES // 16 - 3) + text + "\nsaving\n" * 999).encode(),
}


def best(log):
    return [match.case.id for match in explain(log).matches][:1]


@pytest.mark.parametrize(
    ("log", "case"),
    [
        ("IndexError: index out of range in self", "index/embedding/past-end"),
        (ASSERTION, "index/embedding/past-end"),
        (VIEW, "stride/view/after-slice"),
        ("ValueError: tile cannot extend outside image", "pil/frombytes/no-pixels"),
        (VIEW[14:78], "stride/view/after-slice"),
        ("RuntimeError: view size is not compatible...", "stride/view/after-slice"),
        (TRACEBACK, "index/index-select/past-end"),
        ("IndexError: index 7 is out of bounds for dimension 1 with size 5", "index/getitem-int/past-end"),
        ("TypeError: Cannot handle this data type: (1, 1, 3), <f8", "pil/fromarray/colour-dtype"),
        ("TypeError: Cannot handle this data type: (1, 1, 224), |u1", "pil/fromarray/channel-count"),
        ("IndexError: too many indices for tensor of dimension 1", "index/getitem/too-many"),
        ("IndexError: too many indices for tensor of dimension 0", "index/getitem/scalar"),
        ("PIL.UnidentifiedImageError: cannot identify image file '/data/cat.jpg'", "pil/open/unidentified"),
        (
            "    loss = F.nll_loss(out, y)\nRuntimeError: expected scalar type Long but found Float",
            "index/nll-loss/target-dtype",
        ),
    ],
)
def test_the_best_match(log, case):
    assert best(log) == [case]


def test_operations_that_share_a_message_are_all_likely():
    matches = explain("RuntimeError: index 7 is out of bounds for dimension 1 with size 5").matches
    likely = {match.case.id for match in matches if match.is_likely}
    assert {"index/gather/past-end", "index/scatter/past-end"} <= likely and "index/getitem-int/past-end" not in likely


@pytest.mark.parametrize("mess", MESSES)
@pytest.mark.parametrize("log", [TRACEBACK, VIEW, ASSERTION], ids=["traceback", "view", "assertion"])
def test_a_messy_paste_gives_the_clean_answer(log, mess):
    assert best(io.BytesIO(MESSES[mess](log))) == best(log)


@pytest.mark.parametrize(
    "log",
    [
        "IndexError: list index out of range",
        "IndexError: index out of range",
        "IndexError: index 5 is out of bounds for axis 0 with size 3",
        "IndexError: shape mismatch: indexing arrays could not be broadcast together with shapes (2,) (3,)",
        "RuntimeError: The size of tensor a (3) must match the size of tensor b (4) at non-singleton dimension 1",
        "RuntimeError: expected scalar type Long but found Float",
        "    config = json.load(file)\nAttributeError: 'NoneType' object has no attribute 'read'",
        "ValueError: Caught ValueError in DataLoader worker process 0.\nValueError: no such label",
        "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 MiB",
        f"F.embedding(ids, table)\n{BARE_ASSERT}\n" + ASSERTION.replace("srcIndex < srcSelectDimSize", "value <= one"),
    ],
)
def test_an_unrelated_error_has_no_match(log):
    assert best(log) == []


def test_a_shared_message_lists_every_operation_and_the_users_numbers():
    found = explain("RuntimeError: index 8 is out of bounds for dimension 1 with size 6").matches
    assert {"torch.gather", "torch.Tensor.scatter", "torch.Tensor.__getitem__"} <= {
        each.case.operation for each in found
    }
    assert found[0].numbers == "index 8, but the size is 6"


def test_a_device_assert_with_no_assertion_line_says_how_to_find_the_cause():
    text = errmatrix("explain", stdin=BARE_ASSERT.encode(), code=1).stdout
    assert "no match" in text and "CUDA_LAUNCH_BLOCKING=1" in text and "CPU" in text


def test_the_assertion_table_names_real_cases():
    assert {case for known in ASSERTIONS for case in known.cases} <= set(published_matrix().cases)


def test_the_command_line():
    Path("log.txt").write_text("__import__('os').mkdir('executed')\n" + TRACEBACK)
    assert as_json("explain", "log.txt")["matches"][0]["operation"] == "torch.index_select"
    assert "Said by: torch" in errmatrix("explain", "log.txt").stdout
    assert not Path("executed").exists()
    assert "is empty" in errmatrix("explain", stdin=b" \n", code=2).stderr
    assert "is binary" in errmatrix("explain", stdin=random.Random(0).randbytes(5000), code=2).stderr
    assert "Cannot read" in errmatrix("explain", "missing.log", code=2).stderr


@pytest.mark.parametrize(
    ("log", "words"),
    [
        ("  colour = logo.getpixel(point)\nIndexError: image index out of range", "width"),
        ("  state = self.gru(step, state)\nRuntimeError: rnn: hx is not contiguous", "contiguous()"),
        ("  F.one_hot(mask, 3)\nRuntimeError: Class values must be smaller than num_classes.", "255"),
        (
            "  top = scores.max(1)\nRuntimeError: cannot perform reduction function max on tensor with no elements "
            "because the operation does not have an identity",
            "left it empty",
        ),
    ],
)
def test_the_advice_fits_what_failed(log, words):
    assert words in explain(log).answer.fix


def test_recorded_words_that_point_to_no_case_are_not_called_unknown():
    log = b"ValueError: Please provide only two dimensions (h, w) for size."
    said = " ".join(errmatrix("explain", stdin=log, code=1).stdout.split())
    assert said.startswith("no match") and "has recorded these words, but the log shows too little" in said
