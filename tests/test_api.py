"""The commands that take no corpus, as functions."""

import sys
from pathlib import Path

import pytest

import errmatrix


def test_every_exported_name_loads():
    assert all(getattr(errmatrix, name) for name in errmatrix.__all__)


def test_show_and_bisect():
    assert errmatrix.show("take-along-dim/past-end").case.kind == "index"
    assert errmatrix.bisect("take-along-dim/past-end", torch="2.0..2.16").new.release.version == "2.10.0"


def test_report_of_one_kind():
    paths = errmatrix.report("published:pillow-13.0", findings=True, kind="buffer")
    assert paths.keys() == {"page", "markdown", "json", "findings", "bug_reports"}
    assert '"kind":"buffer"' in paths["json"].read_text() and '"kind":"mode"' not in paths["json"].read_text()
    with pytest.raises(errmatrix.UsageError, match="Did you mean 'layout'"):
        errmatrix.report("published:pillow-13.0", kind="layot")


def test_try(capsys):
    Path("script.py").write_text("[][3]\n")
    [attempt] = errmatrix.try_("script.py", python=sys.executable)
    assert attempt.outcome.type == "IndexError" and capsys.readouterr() == ("", "")


def test_probe_and_diagnose(pillow_new):
    Path("call.py").write_text("from PIL import Image\nImage.new('L', (3, 2)).getpixel((1, 1))\n")
    assert "IndexError" in {each.row.outcome.type for each in errmatrix.probe("call.py", python=pillow_new).findings}
    Path("wrong.py").write_text("from PIL import Image\nImage.new('L', (3, 2)).getpixel((9, 1))\n")
    assert [each.line for each in errmatrix.diagnose("wrong.py", python=pillow_new).findings] == [2]
