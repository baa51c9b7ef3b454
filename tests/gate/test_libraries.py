"""`--library` chooses the cases of a library, and a baseline remembers it."""

from pathlib import Path

import pytest

from errmatrix import list_cases, load_results
from errmatrix.common.subjects import library_of
from support import as_json, errmatrix

# Cases of torch, of torchvision and of Pillow.
SOME = ["-k", "embedding/past-end", "-k", "to-pil-image/float-range", "-k", "putdata/too-many"]


def libraries_in(path):
    [results] = load_results([path])
    return set(results.library_of_case.values()), results.libraries


@pytest.mark.parametrize(
    ("operation", "source", "library"),
    [
        ("torchvision.ops.nms", "import torch\nimport torchvision\n", "torchvision"),
        ("PIL.Image.fromarray", "import numpy as np\nimport torch\nfrom PIL import Image\n", "pillow"),
        ("numpy.asarray", "import numpy as np\nfrom PIL import Image\n", "pillow"),
        ("median", "import torch\n", "torch"),
        ("K.rotate", "import torch\nimport kornia as K\n", "kornia"),
    ],
)
def test_a_script_is_about_one_library(operation, source, library):
    assert library_of(operation, source) == library


def test_the_libraries_share_out_the_corpus():
    counts = [len(list_cases(library=name)) for name in ("torch", "torchvision", "PIL", "Pillow,torch")]
    assert sum(counts[:3]) == len(list_cases(library="all")) and counts[3] == counts[0] + counts[2]


def test_a_baseline_remembers_its_library_until_another_is_named(torch_new):
    def update(*more):
        errmatrix("check", "baseline.json", "--update", "--python", torch_new, *SOME, *more)
        return libraries_in("baseline.json")

    assert update("--library", "torchvision") == ({"torchvision"}, ("torchvision",))
    written = Path("baseline.json").read_bytes()
    update()
    assert Path("baseline.json").read_bytes() == written
    assert update("--library", "pillow") == ({"torchvision", "pillow"}, ("pillow", "torchvision"))
    assert update("--library", "all") == ({"torch", "torchvision", "pillow"}, ())


def test_pillow_is_checked_against_a_release_of_torch_with_no_torch_at_hand(pillow_new):
    arguments = "check", "published:torch-2.16", "--python", pillow_new, *SOME
    errmatrix(*arguments, code=3)
    report = as_json(*arguments, "--library", "pillow")
    assert report["partial"] and report["pairs"][0]["compared"] and "left out by --library" in str(report["notices"])


def test_a_recording_of_one_library_keeps_the_rows_of_the_others_and_is_checked_in_part(torch_new):
    record = "record", "--python", torch_new, "--name", "ci", *SOME
    errmatrix(*record, "--library", "pillow")
    assert "recording's --library" in errmatrix("check", "published:torch-2.16", "errmatrix-out/results/ci.json").stdout
    errmatrix(*record, "--library", "torch")
    assert libraries_in("errmatrix-out/results/ci.json") == ({"pillow", "torch"}, ("pillow", "torch"))


@pytest.mark.parametrize("command", [["record"], ["run"], ["check", "published:torch-2.16"]])
def test_an_unknown_library_is_refused_with_the_known_ones(command, pillow_new):
    said = errmatrix(*command, "--python", pillow_new, "--library", "pilow", code=2).stderr
    assert "Did you mean 'pillow'" in said and "torchvision or all" in said
