"""Exported tests, run by pytest against a real Pillow and against a private copy with the faults mended."""

import re
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

from errmatrix.catalogue.selection import CaseSelection
from errmatrix.results.matrix.matrix import published_matrix
from errmatrix.triage.cards.exports import as_pytest
from errmatrix.triage.cards.finding import look_up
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
