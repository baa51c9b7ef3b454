"""Three errors that users often meet, and the README's findings, on the libraries themselves."""

import pytest

from errmatrix import record
from support import as_json, blocks, interpreter

COMMON = {
    "index/embedding/past-end": "index out of range in self",
    "index/embedding-layer/past-end": "index out of range in self",
    "stride/view/after-slice": "view size is not compatible",
    "stride/view/equal-shapes-one-parent": "view size is not compatible",
    "pil/fromarray/empty-crop": "tile cannot extend outside image",
    "pil/dataloader/empty-crop": "tile cannot extend outside image",
    "pil/dataloader-workers/empty-crop": "tile cannot extend outside image",
}
IMPORTS = "import torch\nimport torch.nn.functional as F\nimport torchvision\n"


def first_outcomes(python, cases):
    [results] = record(python=python, tier="written", keywords=list(cases)).values()
    return {row.case: row.outcome for row in reversed(results.results)}


@pytest.mark.torch
def test_the_common_errors():
    found = first_outcomes(interpreter("torch", "2.0"), COMMON)
    assert [case for case, message in COMMON.items() if message not in found[case].message] == []


def test_the_pipeline_now_yields_a_black_image(torch_new):
    [outcome] = first_outcomes(torch_new, ["pil/dataloader/empty-crop"]).values()
    assert "all 0" in outcome.returned


def test_the_readmes_findings_reproduce(torch_new, tmp_path):
    median, attention, encoding, wrapping = blocks("README.md", "python")
    *setup, call = attention.splitlines()
    twin = call.replace("[None]", "[None].contiguous()")
    sources = {
        "median.py": f"assert {median.partition('#')[0]}.tolist() != [1, 2, 3]",
        "attention.py": "\n".join([*setup, f"assert not torch.allclose({call}, {twin})"]),
        "encoding.py": encoding,
        "wrapping.py": wrapping,
    }
    for name, source in sources.items():
        (tmp_path / name).write_text(IMPORTS + source)
    kinds = [each["outcome"]["kind"] for each in as_json("try", *sources, "--python", torch_new)]
    assert kinds == ["accepted", "accepted", "crashed", "accepted"]
