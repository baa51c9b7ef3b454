"""Exported tests, run by pytest against a real Pillow and against a private copy with the faults mended."""

import re
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

from errmatrix.catalogue.selection import CaseSelection
from errmatrix.results.matrix.matrix import published_matrix
from errmatrix.triage.cards.bug_report import as_bug_report
from errmatrix.triage.cards.finding import look_up
from errmatrix.triage.cards.regression_test import as_pytest
from support import variables

PYTEST = ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py")
PILLOW_MENDS = """
def putpalette(self, data, rawmode="RGB", unchecked=Image.putpalette):
    if len(data) > 768:
        raise ValueError(f"a palette holds at most 256 colours, not {len(data) // 3}")
    return unchecked(self, data, rawmode)


def resize(self, *arguments, unchecked=Image.resize, **options):
    if 0 in self.size:
        raise ValueError("cannot resize an empty image")
    return unchecked(self, *arguments, **options)


def fromarray(obj, mode=None, unchecked=fromarray):
    return unchecked(obj, None if obj.dtype == bool else mode)


Image.putpalette, Image.resize = putpalette, resize
"""


def export(*cases):
    Path("tools").mkdir()
    for spec in map(find_spec, PYTEST):
        source = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
        Path("tools", source.name).symlink_to(source)
    tests = [as_pytest(look_up(case, published_matrix(), CaseSelection())) for case in cases]
    Path("test_exported.py").write_text("\n\n".join(tests))


def verdicts(python):
    command = [python, "-B", "-m", "pytest", "-q", "-rA", "-p", "no:cacheprovider", "test_exported.py"]
    environment = variables(PYTHONPATH=f"{Path('mended').absolute()}:{Path('tools').absolute()}")
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode in (0, 1) and not done.stderr, done.stdout + done.stderr
    return re.findall(r"(?m)^(PASSED|FAILED) test_exported", done.stdout)


def test_a_poor_message_a_silence_and_a_wrong_result(pillow_new):
    export("pil/putpalette/too-long", "pil/resize/empty-image", "pil/fromarray/mode-named")
    assert verdicts(pillow_new) == ["FAILED"] * 3
    shutil.copytree(
        next(pillow_new.parents[1].glob("lib/*/site-packages")), "mended", ignore=shutil.ignore_patterns("numpy*")
    )
    with Path("mended/PIL/Image.py").open("a") as module:
        module.write(PILLOW_MENDS)
    assert verdicts(pillow_new) == ["PASSED"] * 3


TORCH_MENDS = """
import torch
import torch.nn.functional as F

median, embedding = torch.Tensor.median, F.embedding
torch.Tensor.median = lambda self, *arguments: median(self.contiguous(), *arguments)


def checked(ids, table):
    if ids.max() >= len(table):
        raise IndexError(f"input holds {int(ids.max())}, and the table has {len(table)} rows")
    return embedding(ids, table)


def encode(image):
    raise ValueError("input is empty")


F.embedding = checked
__import__("torchvision").io.encode_png = encode
"""


def test_torchs_wrong_result_is_mended_by_the_right_one_and_its_message_and_crash_by_an_error(torch_new):
    export("stride/median/reduced-dimension-expanded", "index/embedding/past-end", "pil/encode-png/empty")
    assert "self.assertRaisesRegex(" in Path("test_exported.py").read_text()
    assert verdicts(torch_new) == ["FAILED"] * 3
    Path("mended").mkdir()
    Path("mended/sitecustomize.py").write_text(TORCH_MENDS)
    assert verdicts(torch_new) == ["PASSED"] * 3


def test_no_pattern_is_too_long_to_review_and_no_report_has_words_of_ours():
    matrix, cases = published_matrix(), CaseSelection()
    for case in list(matrix.tiers["written"].cases)[::12]:
        card = look_up(case, matrix, cases)
        assert all(len(line) < 200 for line in as_pytest(card).splitlines() if line.lstrip().startswith('r"')), case
        assert not re.search("&lt;source&gt;|<source>|legitimately|unchecked", as_bug_report(card)), case
    report = as_bug_report(look_up("index/embedding/past-end", matrix, cases))
    assert "Describe the bug" in report and re.search(r"blob/v2\.16\.0/aten/\S+\.cpp#L\d+", report)
    assert "wrong result" in as_bug_report(look_up("median/reduced-dimension-expanded", matrix, cases)).splitlines()[0]
