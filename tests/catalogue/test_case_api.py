from pathlib import Path

import pytest
from hypothesis import find, settings

from errmatrix import Misuse, load_results, wrong
from errmatrix import strategies as shared
from errmatrix.catalogue.corpus import Entry, read_entry, write_entry
from errmatrix.catalogue.misuse import Skipped
from errmatrix.common.errors import UsageError
from errmatrix.common.model import CaseInfo, Facts, Repro, Script
from support import as_json, errmatrix

HEAD = "from errmatrix import *\nfrom errmatrix.strategies import *\n"


def declared(case_id="pil/mine/rule", more="", parameters="", body="return Misuse(wrong('1 / 0', '1'))"):
    return f"@case({case_id!r}, operation='op', cause='c', fix='f'{more})\ndef rule({parameters}):\n    {body}\n"


def test_a_misuse_renders_its_imports_its_control_and_the_line_of_its_call():
    script = f"""
        x = np.zeros({wrong(-1, 1)})
        Image.fromarray(x)
    """
    source, control, line = Misuse(script, then="print(x)").render()
    assert source == "import numpy as np\nfrom PIL import Image\n\nx = np.zeros(-1)\nImage.fromarray(x)\nprint(x)\n"
    assert (control, line) == (source.replace("-1", "1"), 5)


@pytest.mark.parametrize(
    ("fields", "check", "shown"),
    [
        ({"expected": [1]}, "actual == [1]", 'print(actual, "should be", [1])'),
        (
            {"actual": "actual or 2", "expected": wrong(0, 1)},
            "(actual or 2) == 0",
            'print(actual or 2, "should be", 0)',
        ),
        (
            {"expected": "actual + 1", "tolerance": 0.5},
            "actual.shape == (actual + 1).shape and float(abs(actual - (actual + 1)).max()) <= 0.5",
            'print("off by", float(abs(actual - (actual + 1)).max()))',
        ),
    ],
)
def test_an_expected_result_is_checked_and_printed(fields, check, shown):
    misuse = Misuse(f"actual = {wrong(0, 1)}", **fields).compared()
    source, _, line = misuse.render()
    assert (misuse.legitimate_if, source, line) == (check, f"actual = 0\n{shown}\n", 1)


def test_valid_input_with_no_check_is_rightly_accepted(pillow_new):
    Path("mine").mkdir()
    body = "return Misuse('Image.new(\"L\", (%s, 1))' % wrong(9, 1))"
    Path("mine/mine.py").write_text(HEAD + declared(more=", is_valid=True", body=body))
    errmatrix("run", "--python", pillow_new, "--cases", "mine", "--no-builtin")
    [recorded] = load_results(["errmatrix-out/results"])
    assert [each.outcome.category for each in recorded.results] == ["legitimate"]


def test_bad_indices():
    assert [shared.bad_index(how, 37) for how in ("past-end", "before-start", "far")] == [37, -38, 2**40]
    assert shared.bad_index("max", 37, "int32") == 2**31 - 1
    with pytest.raises(Skipped):
        shared.bad_index("past-end", 300, "int8")


def test_shapes_reach_scalars_and_empty_tensors():
    quick = settings(database=None, derandomize=True)
    assert find(shared.shapes(0, 3, 0), lambda shape: True, settings=quick) == ()
    assert find(shared.shapes(0, 3, 0), lambda shape: len(shape) == 2, settings=quick) == (0, 0)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("import no_such_module", "mine.py, line 3 does not import: ModuleNotFoundError"),
        ("def (", "SyntaxError"),
        ("", "declares no case"),
        (declared() + declared(), "Duplicate case id pil/mine/rule"),
        (declared("index/embedding/past-end"), "repeats a built-in one"),
        (declared("Other/mine/rule"), "FAMILY/operation/rule"),
        (declared(more=", mistke='type'"), "Did you mean 'mistake'"),
        (declared(parameters="size"), "parameter 'size' of case pil/mine/rule has no strategy"),
        (declared(body="return Misuse('1 / 0')"), "mark the mistake with wrong"),
        (
            declared(more=", legitimate='r'", body="return Misuse(wrong('size = 1', '1'), legitimate_if='sise == 1')"),
            "legitimate_if uses 'sise', which the script does not define. Did you mean 'size'",
        ),
        (
            declared(more=", legitimate='r'", body="return Misuse(wrong('0', '1'), legitimate_if='result.size')"),
            "its legitimate_if raised AttributeError",
        ),
        (declared(more=", link=BugReport('bug 5', 'crash')"), "'bug 5' is no link"),
        (declared(more=", link=BugReport('Pillow#5', 'crashes')"), "is no symptom. Did you mean 'crash'"),
        (declared(more=", link=BugReport('Pillow#5', 'refused')"), "Pillow#5 needs says="),
        (declared(more=", link=BugReport('Pillow#5', 'crash', open_on='May')"), "open_on is 'May'. Give a date"),
        (declared(more=", link=BugReport('Pillow#5', 'crash', device='cuda')"), "Add that to its devices"),
        (declared(body="return Misuse(wrong('actual = 0', 'actual = 1'), expected=1)"), "pass is_valid=True or"),
        (declared(body="return 5"), "not a Misuse"),
        (declared(body="require(False)"), "discarded every draw"),
        (declared(body="return Misuse(wrong('1 / 0', '2 / 0'))"), "its control fails in every environment"),
    ],
)
def test_a_bad_case_file_gets_one_clear_message(text, complaint, pillow_new):
    Path("mine").mkdir()
    Path("mine/mine.py").write_text(HEAD + text)
    assert complaint in errmatrix("generate", "--python", pillow_new, "--cases", "mine", "-k", "mine", code=2).stderr


def test_case_files_can_share_a_helper():
    Path("mine/sub").mkdir(parents=True)
    Path("mine/_helper.py").write_text("BODY = '1 / 0'")
    Path("mine/sub/one.py").write_text(HEAD + "from .._helper import BODY\n" + declared())
    assert [case["repros"] for case in as_json("list", "--cases", "mine", "-k", "mine")] == [[]]
    assert not list(Path().rglob("__pycache__"))


def test_a_corpus_file_keeps_any_script_whole():
    source = "x = '''a\\n\tb''' + \"é😀\"\n"
    entry = Entry(
        CaseInfo("pil/a/b", "op", 'a "cause"'), (Repro(Script(source, 1, Facts(value=((1, 2), 2**70))), "1\n"),)
    )
    write_entry(Path("corpus"), entry)
    assert read_entry(Path("corpus"), "pil/a/b") == entry


@pytest.mark.parametrize(
    ("text", "complaint"), [("format = 2", "Upgrade"), ("format = 1", "not a corpus"), ("[", "TOML")]
)
def test_a_bad_corpus_file_is_named(text, complaint):
    Path("corpus/pil/a").mkdir(parents=True)
    Path("corpus/pil/a/b.toml").write_text(text)
    with pytest.raises(UsageError, match=rf"b\.toml.*{complaint}"):
        read_entry(Path("corpus"), "pil/a/b")
