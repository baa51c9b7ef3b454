"""`explain` says what the log shows, and no more."""

import pytest
from msgspec.structs import replace

from errmatrix import explain
from errmatrix.catalogue.selection import CaseSelection
from errmatrix.common.messages import normalise
from errmatrix.common.model import CaseInfo
from errmatrix.results.matching.alignment import Letters
from errmatrix.results.matching.message_index import MessageIndex
from errmatrix.results.matrix.matrix import build_matrix, published_matrix
from errmatrix.triage.explanation.formats import explanation_text
from errmatrix.triage.explanation.numbers import own_numbers
from errmatrix.triage.explanation.wordings import WORDINGS
from support import raised, results, row

VIEW = (
    "RuntimeError: view size is not compatible with input tensor's size and stride (at least one dimension "
    "spans across two contiguous subspaces). Use .reshape(...) instead."
)
DIM = "IndexError: Dimension out of range (expected to be in range of [-2, 1], but got 2)"
OVERLAP = (
    "RuntimeError: unsupported operation: some elements of the input tensor and the written-to tensor refer to a "
    "single memory location. Please clone() the tensor before performing the operation."
)
DEVICES = "RuntimeError: Expected all tensors to be on the same device, but found at least two devices, cpu and cuda:0!"
EMBEDDING = ("torch/nn/functional.py", "embedding", "return torch.embedding(weight, input, padding_idx)")
LINEAR = ("torch/nn/modules/linear.py", "forward", "return F.linear(input, self.weight, self.bias)")


def traceback(*frames):
    """The last is the message. A frame is a line of the user's, or a library's file, function and line."""
    *frames, message = frames
    whole = [
        ("/home/me/run.py", "step", each) if isinstance(each, str) else (f"/env/{each[0]}", *each[1:])
        for each in frames
    ]
    lines = (f'  File "{file}", line 7, in {function}\n    {code}\n' for file, function, code in whole)
    return f"Traceback (most recent call last):\n{''.join(lines)}{message}\n"


@pytest.mark.parametrize(
    ("log", "case"),
    [
        (traceback("y = x.permute(0, 2, 1).view(b, -1)", VIEW), "stride/view/after-permute"),
        (traceback("y = x.t().view(-1)", VIEW), "stride/view/after-transpose"),
        (traceback("y = x[:, :2].view(-1)", VIEW), "stride/view/after-slice"),
        (traceback("y = x.expand(4, 3).view(-1)", VIEW), "stride/view/after-expand"),
        (traceback("ring.add(item)", "self.data[1:] = self.data[:-1]", OVERLAP), "stride/setitem/shifted-source"),
        (traceback("y = x.topk(3, dim=2)", DIM), "index/topk/bad-dim"),
        (traceback("y = x.topk(3) + x.gather(2, i)\n" + " " * 20 + "^" * 14, DIM), "index/gather/bad-dim"),
        (
            "Cell In[3], line 2\n      1 x.topk(1)\n----> 2 x.gather(2, i)\n      3 x.narrow(0, 0, 1)\n\n" + DIM,
            "index/gather/bad-dim",
        ),
        (traceback("x.topk(5)", "RuntimeError: selected index k out of range"), "index/topk/k-past-end"),
        (
            "IndexError: The shape of the mask [4, 6] at index 1 does not match the shape of the indexed tensor [4, 7] "
            "at index 1",
            "index/getitem/mask-shape",
        ),
        ("TypeError: Cannot handle this data type: (1, 1, 3), <i8", "pil/fromarray/colour-dtype"),
        ("TypeError: Cannot handle this data type: (1, 1, 9, 3), |u1", "pil/fromarray/batch-dimension"),
        (
            traceback("x.gather(0, i)", "RuntimeError: gather(): Expected dtype int64 for index"),
            "index/gather/index-dtype",
        ),
    ],
)
def test_the_log_decides_where_it_can(log, case):
    assert explain(log).answer.cases[0] == case


@pytest.mark.parametrize("log", [VIEW, traceback("y = y.view(b, t, d)", VIEW)])
def test_a_view_with_no_more_to_go_on_blames_no_operation(log):
    found = explain(log)
    [cause] = found.answer.causes
    assert "non-contiguous" in cause and "slice" not in cause and not found.answer.is_certain
    assert "errmatrix diagnose" in explanation_text(found)


@pytest.mark.parametrize("log", [DIM, traceback("n = own.measure(2)", DIM)])
def test_a_message_of_many_operations_names_none(log):
    found = explain(log)
    text = explanation_text(found)
    assert found.answer.operation is None and len(found.answer.causes) == 1
    assert "topk" not in text and "index/" not in text and "errmatrix diagnose" in text


@pytest.mark.parametrize(
    ("log", "ordinary", "exotic"),
    [
        (
            "IndexError: select(): index 3 out of range for tensor of size [3, 4] at dimension 0",
            "index/select/",
            "sparse",
        ),
        (VIEW, "stride/view/", "overflow"),
        ("OSError: image file is truncated", "pil/load", "asarray"),
        ("IndexError: Target 12 is out of bounds.", "index/", "backward"),
    ],
)
def test_an_exotic_case_is_not_among_the_likely(log, ordinary, exotic):
    cases = explain(log).answer.cases
    assert cases[0].startswith(ordinary) and exotic not in " ".join(cases)


@pytest.mark.parametrize(
    "log",
    [
        "ValueError: max() arg is an empty sequence",
        traceback("best = max(scores)", "ValueError: max() arg is an empty sequence"),
        "ZeroDivisionError: division by zero",
        traceback("shape = image.resize(size)[2]", "IndexError: tuple index out of range"),
        traceback("a, b, c, d = box", "ValueError: not enough values to unpack (expected 4, got 2)"),
        traceback(
            "x = x + self.pe[:, :n]",
            "RuntimeError: The size of tensor a (5) must match the size of tensor b (4) at non-singleton dimension 1",
        ),
        traceback(
            "y = layer(x)", LINEAR, "RuntimeError: mat1 and mat2 shapes cannot be multiplied (4x400 and 256x120)"
        ),
        traceback("y = layer(x)", LINEAR, DEVICES),
        traceback("y = layer(x)", LINEAR, "RuntimeError: Placeholder storage has not been allocated on MPS device!"),
        "RuntimeError: [enforce fail at alloc_cpu.cpp:83] err == 0. DefaultCPUAllocator: can't allocate memory: you "
        "tried to allocate 68719476736 bytes. Error code 12 (Cannot allocate memory)",
    ],
)
def test_what_python_or_any_operation_says_is_no_match(log):
    assert explain(log).matches == []


def test_the_frames_tell_a_format():
    frames = [("PIL/Image.py", "save", "handler()"), ("PIL/PngImagePlugin.py", "_save", "ImageFile._save()")]
    log = traceback("image.save(path)", *frames, "SystemError: tile cannot extend outside image")
    assert explain(log).answer.cases == ["pil/save-png/empty"]


def test_pythons_words_count_where_the_library_said_them():
    frames = ("Image.new('L', size, (1, 2, 3))", ("PIL/Image.py", "new", "return core.fill(mode, size, color)"))
    found = explain(traceback(*frames, "TypeError: function takes exactly 1 argument (3 given)"))
    assert found.answer.cases == ["pil/new/colour-bands"]


@pytest.mark.parametrize(
    ("log", "case", "numbers"),
    [
        (
            traceback(
                "kept = ids[mask]",
                "RuntimeError: indices should be either on cpu or on the same device as the indexed tensor (cpu)",
            ),
            "index/getitem-tensor/index-on-gpu",
            None,
        ),
        (
            f"{DEVICES} (when checking argument for argument index in method wrapper_CUDA_gather)",
            "index/gather/index-on-cpu",
            None,
        ),
        (traceback("x = table(ids)", EMBEDDING, DEVICES), "index/embedding/index-on-cpu", None),
        (
            traceback(
                "x = table(ids)", EMBEDDING, "RuntimeError: Placeholder storage has not been allocated on MPS device!"
            ),
            "index/embedding/index-on-cpu",
            None,
        ),
        (
            "k.py:30: unknown: block: [1,0,0], thread: [2,0,0] Assertion `index out of bounds: 0 <= t7 < 512` failed.",
            "index/embedding/past-end",
            "the size is 512; the log does not give the index",
        ),
        (
            "Assertion `index out of bounds: 0 <= tl.broadcast_to(tmp3, [XBLOCK]) < ks0` failed.",
            "index/embedding/past-end",
            None,
        ),
        (
            "torch.AcceleratorError: index 70 is out of bounds: 1, range 0 to 64",
            "index/getitem-tensor/past-end",
            "index 70, but the size is 64",
        ),
        (
            "torch.AcceleratorError: scatter: index 9 is out of bounds for dimension 0 with size 4",
            "index/scatter/past-end",
            "index 9, but the size is 4",
        ),
    ],
)
def test_wordings_that_no_cpu_gives(log, case, numbers):
    found = explain(log)
    best, [wanted] = found.matches[0], [each for each in found.matches if each.case.id == case]
    assert (best.total, best.case.operation, best.case.cause) == (
        wanted.total,
        wanted.case.operation,
        wanted.case.cause,
    )
    assert case in found.answer.cases and found.answer.numbers == numbers


def test_the_table_of_wordings_names_real_cases():
    assert {case for wording in WORDINGS for case in wording.cases} <= set(CaseSelection().ids())


@pytest.mark.parametrize(
    ("log", "numbers"),
    [
        ("IndexError: too many indices for tensor of dimension 1", None),
        (traceback("x.gather(2, i)", DIM), None),
        ("9. index 7 is out of bounds for dimension 1 with size 5", "index 7, but the size is 5"),
        ("IndexError: Target 12 is out of bounds.", "label 12"),
        ("IndexError: index 2 is out of bounds for dimension 2 with size 2", "index 2, but the size is 2"),
    ],
)
def test_the_users_numbers(log, numbers):
    assert explain(log).answer.numbers == numbers


def test_numbers_are_right_for_every_recorded_repro():
    """They are learnt from a repro's grading script, so the repro's own message is a log that they have not seen."""
    matrix, checked = published_matrix().tiers["written"], 0
    index = MessageIndex(matrix)
    messages = {each.outcome.message for row in matrix.rows for each in row.variants if row.case.startswith("index/")}
    paste = Letters(" ".join(filter(None, messages)))
    for entry in (entry for entries in index._candidates(paste).values() for entry in entries):
        said = own_numbers(matrix.cases[entry.row.case], entry, normalise(entry.message))
        if said:
            value, *bound = [int(word) for word in said.replace(",", "").split() if word.lstrip("-").isdigit()]
            facts = entry.row.script.facts
            assert value in facts.value and set(bound) <= set(facts.bound), (entry.row.case, entry.message, said)
            checked += 1
    assert checked > 50


def test_a_cause_that_the_message_contradicts_is_not_given():
    [cause] = explain("TypeError: img should be PIL Image. Got <class 'torch.Tensor'>").answer.causes
    assert "not of the class" in cause and "OpenCV" not in cause


def test_tiers():
    message = "index 53 is out of bounds for a tensor of size 37"
    cases = [
        CaseInfo("index/a/past-end", "torch.ops.aten._fill_rows", "Private.", tier="private"),
        CaseInfo("index/b/past-end", "torch.spread", "Derived.", tier="derived"),
        CaseInfo("index/long-name/past-end", "torch.pick", "Written."),
    ]
    matrix = build_matrix([replace(results(*(row(raised(message), case.id) for case in cases)), cases=cases)])

    def causes(*frames):
        return [match.case.cause for match in explain(traceback(*frames, f"IndexError: {message}"), matrix).matches]

    assert causes() == causes("x.spread(i).pick(j)") == ["Written.", "Derived."]
    assert causes("x.spread(i)") == ["Derived.", "Written."]
    assert causes("torch.ops.aten._fill_rows(x, i)")[0] == "Private."


def test_an_answer_fits_a_screen():
    logs = [VIEW, DIM, OVERLAP, "IndexError: index out of range in self", "ValueError: images do not match"]
    logs.append("Assertion `totalElements <= srcSize` failed.\nRuntimeError: CUDA error: device-side assert triggered")
    for text in (explanation_text(explain(log)) for log in logs):
        assert len(text.splitlines()) <= 25 and text.count("Cause:") <= 1
