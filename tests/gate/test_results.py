"""`result-changed`: what a summary tells apart, and the gate on a real Pillow."""

import math
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from errmatrix import check, load_results
from errmatrix.common.model import Outcome
from errmatrix.inside.summaries import VARIES, are_alike, summary_of
from errmatrix.results.comparison.changes import compare
from errmatrix.results.comparison.results import has_one_right_result
from errmatrix.results.storage.files import write_results
from support import as_json, errmatrix, raised, row

NUMBERS = st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=50)
UPSIDE_DOWN = """
from PIL import ImageOps
ImageOps.mirror = ImageOps.flip
"""


@settings(max_examples=100, derandomize=True)
@given(NUMBERS, st.floats(-1e-5, 1e-5))
def test_rounding_makes_no_difference(numbers, error):
    assert are_alike(summary_of(numbers), summary_of([each * (1 + error) for each in numbers]))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([1.0, 2.0, 3.0], [3.0, 2.0, 1.0]),
        ([1.0, 2.0, 3.0], [1.0, 2.0, 3.1]),
        ([1.0, 2.0], [1.0, 2.0, 0.0]),
        ([1.0, math.nan], [math.nan, 1.0]),
        ([math.inf], [-math.inf]),
        (list(range(99)), [*range(98), 99]),
        ({"size": (3, 2)}, {"size": (2, 3)}),
        (b"ab", b"ba"),
        (3, None),
    ],
)
def test_another_value_or_order_does(old, new):
    assert are_alike(summary_of(old), summary_of(old)) and not are_alike(summary_of(old), summary_of(new))


def test_only_a_result_that_repeated_is_held_to():
    def change(old, new, outcome=None):
        found = compare(row(raised(), result=old), row(outcome or raised(), result=new))
        return found and found.kinds

    assert change("int[1] =1", "int[1] =2") == change("int[1] =1", VARIES) == ("result-changed",)
    assert change(VARIES, "int[1] =2") is change(None, "int[1] =2") is None
    assert change("int[1] =1", "int[1] =2", Outcome("accepted")) == ("no-longer-rejected", "result-changed")
    assert not any(map(has_one_right_result, ["torch.empty(2)", "torch.linalg.svd(x)", 'image.save(file, "JPEG")']))


def test_a_mirror_that_flips_is_red_and_an_old_baseline_says_that_it_cannot_tell(pillow_new):
    options = ["--python", pillow_new, "-k", "imageops-mirror", "-k", "effect-noise"]
    errmatrix("check", "baseline.json", "--update", *options)
    [baseline] = load_results(["baseline.json"])
    assert {each.result for each in baseline.results if "noise" in each.case and not each.script.is_valid} == {VARIES}
    Path("planted").mkdir()
    Path("planted/sitecustomize.py").write_text(UPSIDE_DOWN)
    found = as_json("check", "baseline.json", *options, code=1, PYTHONPATH="planted")
    assert {each["kind"] for each in found["regressions"]} == {"result-changed"}
    assert "pil/imageops-mirror/sample" in {each["case"] for each in found["regressions"]}
    assert all(each["old_result"] != each["new_result"] for each in found["regressions"])
    assert "with the checksum" in errmatrix("check", "baseline.json", *options, code=1, PYTHONPATH="planted").stdout

    write_results(
        Path("old.json"), replace(baseline, results=[replace(each, result=None) for each in baseline.results])
    )
    assert errmatrix("check", "old.json", *options, PYTHONPATH="planted").stdout.count("holds no results") == 1
    errmatrix("check", "old.json", "--update", *options)
    errmatrix("check", "old.json", *options, code=1, PYTHONPATH="planted")


def test_the_newest_published_releases_have_results():
    for library in ("torch", "pillow"):
        rows = load_results([f"published:{library}"])[0].results
        assert sum(bool(each.result) for each in rows) > 0.8 * len(rows)
    assert "result-changed" not in {
        each.change.kind for each in check("published:pillow-12.3", "published:pillow").differences
    }
