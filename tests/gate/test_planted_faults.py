"""The gate on a private copy of real Pillow with faults planted in it, in each of its three forms."""

import contextlib
import json
import shlex
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from errmatrix import Outcome, load_results
from errmatrix.results.storage.files import read_results, write_results
from support import ROOT, as_json, errmatrix, released, suite

pytestmark = pytest.mark.usefixtures("written_only")

BASELINE, NEW = Path("baseline.json"), Path("errmatrix-out/results/ci.json")
SEGFAULT = """
def _putdata(self, data, *rest, _real=Image.putdata):
    if isinstance(data, list) and len(data) > self.width * self.height and {condition}:
        __import__("ctypes").string_at(0)
    return _real(self, data, *rest)
Image.putdata = _putdata
"""
DROPS_ONE_AXIS = """
def _getpixel(self, xy, _real=Image.getpixel):
    return __import__("ctypes").string_at(0) if xy[{axis}] == self.size[{axis}] else _real(self, xy)
Image.getpixel = _getpixel
"""
REFUSES_HSV = """
def new(mode, *rest, _real=new, **more):
    if mode == "HSV" and not rest[1:]:
        raise ValueError("not this")
    return _real(mode, *rest, **more)
"""
PADS_EMPTY_ARRAYS = """
def fromarray(pixels, *rest, _real=fromarray, **more):
    return _real(pixels, *rest, **more) if getattr(pixels, "size", 1) else new("L", (7, 7))
"""
OWN_CASE = """
from errmatrix import Misuse, case, wrong
from errmatrix.strategies import Size

@case("mine/putdata/too-many", operation="PIL.Image.Image.putdata", cause="Too many.", fix="Fewer.")
def too_many(size: Size):
    return Misuse(f"Image.new('L', ({size}, 1)).putdata([0] * {wrong(size + 1, size)})")
"""


class Copy:
    """The copy comes first on the path of an interpreter that has the same release."""

    def __init__(self, python):
        self.python, self.folder = python, Path("private").absolute()
        [packages] = python.parents[1].glob("lib/*/site-packages")
        shutil.copytree(packages / "PIL", self.folder / "PIL", ignore=shutil.ignore_patterns("__pycache__"))
        (self.folder / "pillow.libs").symlink_to(packages / "pillow.libs")
        self.variables = {"PYTHONPATH": f"{self.folder}:{ROOT / 'harness'}"}

    def edit(self, file, old, new):
        path = self.folder / "PIL" / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        shutil.rmtree(self.folder / "PIL/__pycache__", ignore_errors=True)

    def plant(self, code="", condition="True"):
        with (self.folder / "PIL/Image.py").open("a") as file:
            file.write(code or SEGFAULT.format(condition=condition))

    def run(self, *arguments, code=0):
        return errmatrix(*arguments, "--python", self.python, code=code, measured=self.variables)

    def record(self, *arguments, code=0):
        return self.run("record", "--name", "ci", *arguments, code=code)

    def update(self, *arguments, code=0):
        return self.run("check", BASELINE, "--update", *arguments, code=code)

    def pytest(self, *arguments):
        return suite(*arguments, ERRMATRIX_BASELINE=BASELINE, ERRMATRIX_PYTHON=self.python, **self.variables)

    def check_each_way(self, code):
        """The kinds of change that the two forms find. pytest has to agree with them."""
        one_step = json.loads(self.run("check", BASELINE, "--json", code=code).stdout)
        self.record()
        two_files = as_json("check", BASELINE, NEW, code=code)
        done = self.pytest()
        assert done.returncode == min(code, 1), done.stdout
        found = [
            [(each["case"], each["repro"], each["kind"]) for each in report["regressions"] + report["changes"]]
            for report in (one_step, two_files)
        ]
        assert found[0] == found[1]
        return {kind for _, _, kind in found[0]}


@pytest.fixture(scope="module")
def unchanged(pillow_new, tmp_path_factory):
    """The baseline of a copy with no fault."""
    with contextlib.chdir(tmp_path_factory.mktemp("unchanged")):
        assert "Wrote baseline.json" in Copy(pillow_new).update("--tier", "written").stdout
        return BASELINE.absolute()


@pytest.fixture
def pillow(pillow_new, unchanged):
    shutil.copy(unchanged, BASELINE)
    return Copy(pillow_new)


def test_an_unchanged_build_is_green_and_a_segfault_is_red(pillow):
    assert pillow.check_each_way(0) == set()
    pillow.plant()
    assert pillow.check_each_way(1) == {"new-crash"}
    assert "new-crash" in pillow.run("check", "published:pillow-13.0", code=1).stdout


def test_resume_does_not_reuse_the_rows_of_an_edited_library(pillow):
    pillow.record()
    pillow.plant()
    assert "the code of pillow 13.0.0 has changed" in pillow.record("--resume").stderr
    errmatrix("check", BASELINE, NEW, code=1)
    assert NEW.with_name("ci.json.earlier-1").is_file()


def test_a_subset_does_not_vouch_for_the_rows_of_an_edited_library(pillow):
    pillow.record()
    pillow.plant()
    assert "the code of pillow 13.0.0 has changed" in pillow.record("-k", "resize", code=2).stderr
    assert "left from an earlier recording" in errmatrix("check", BASELINE, NEW, code=3).stderr


@pytest.mark.parametrize(("flags", "code"), [(["--resume"], 1), (["-k", "resize"], 3)])
def test_a_file_that_does_not_identify_its_build_is_not_taken_for_this_one(pillow, flags, code):
    earlier = released("pillow-13.0.0")
    NEW.parent.mkdir(parents=True)
    file = earlier.rename(NEW.with_name(earlier.name))
    pillow.plant()
    pillow.run("record", *flags)
    errmatrix("check", BASELINE, file, code=code)
    assert file.with_name(f"{file.name}.earlier-1").exists() == ("--resume" in flags)


@pytest.mark.parametrize("recorded_again", [False, True])
def test_after_a_version_bump_the_old_file_does_not_pass_for_the_new_build(pillow, recorded_again):
    pillow.run("record")
    [old] = NEW.parent.iterdir()
    shutil.copytree(NEW.parent, "baselines")
    assert "cannot differ" in errmatrix("check", "baselines", NEW.parent).stdout
    if recorded_again:
        pillow.run("record")
    pillow.edit("_version.py", '"13.0.0"', '"13.1.0"')
    pillow.edit("Image.py", 'if __version__ != getattr(core, "PILLOW_VERSION", None)', "if False")
    pillow.plant()
    pillow.run("record")
    assert "the newer pillow-13.1.0" in errmatrix("check", "baselines", NEW.parent, code=3).stderr
    errmatrix("check", "baselines", old, code=0 if recorded_again else 3)
    pillow.run("check", "baselines", code=1)


@pytest.mark.parametrize("name", [[], ["--name", "ci"]])
def test_a_recording_that_fails_leaves_no_file_to_pass_in_its_place(pillow, name):
    pillow.run("record", *name)
    [file] = NEW.parent.iterdir()
    before = file.read_text()
    errmatrix("record", "--python", "no/such/python", *name, code=2)
    errmatrix("check", BASELINE, file, code=3)
    pillow.run("record", *name)
    errmatrix("check", BASELINE, file)
    pillow.plant("raise ImportError('broken')")
    before = file.read_text()
    pillow.run("record", *name, code=3)
    assert "failed or has not finished" in errmatrix("check", BASELINE, NEW.parent, code=3).stderr
    assert file.read_text() == before
    pillow.run("check", BASELINE, code=3)
    assert pillow.pytest("-x").returncode == 1


def test_rows_that_are_missing_for_no_stated_reason(pillow):
    pillow.record()
    write_results(NEW, replace(read_results(NEW), results=read_results(NEW).results[:1]))
    assert "has no row for" in errmatrix("check", BASELINE, NEW, code=3).stderr


def test_a_subset_passes_and_says_that_it_is_partial(pillow):
    pillow.record("-k", "putdata")
    count = len(read_results(NEW).results)
    for done in (errmatrix("check", BASELINE, NEW, "--junit", "a.xml"), pillow.run("check", BASELINE, "-k", "putdata")):
        assert f"No regressions in {count} repros compared" in done.stdout and "This check is partial" in done.stdout
    assert Path("a.xml").read_text().count("<skipped") == len(read_results(BASELINE).results) - count


def test_a_users_own_case_stays_in_the_gate_whatever_becomes_of_its_file(pillow):
    Path("mine.py").write_text(OWN_CASE)
    assert "1 added" in pillow.update("--cases", "mine.py").stdout
    pillow.record("--cases", "mine.py")
    errmatrix("check", BASELINE, NEW)

    assert "1 case that this recording lacks: mine/putdata/too-many" in pillow.record().stderr
    assert "mine/putdata/too-many" in errmatrix("check", BASELINE, NEW, code=3).stderr
    Path("mine.py").write_text(OWN_CASE.replace("[0]", "[1]"))
    pillow.run("run", "--cases", "mine.py", "--out", "edited")
    errmatrix("check", BASELINE, "edited/results", code=3)

    assert "0 added, 0 dropped" in pillow.update().stdout
    pillow.plant()
    assert "mine/putdata/too-many" in pillow.run("check", BASELINE, "-k", "mine", code=1).stdout
    assert "1 failed" in pillow.pytest("-k", "mine/").stdout
    assert "Dropped repros of mine/putdata/too-many" in pillow.update("--prune").stdout


def test_a_baseline_that_was_cut_off_says_so_until_it_is_completed(pillow):
    whole = read_results(BASELINE)
    write_results(
        BASELINE, replace(whole, results=[replace(whole.results[0], outcome=Outcome("not_run")), *whole.results[1:]])
    )
    pillow.check_each_way(3)
    assert "never ran 1 repro" in pillow.run("check", BASELINE, code=3).stderr
    pillow.update()
    pillow.run("check", BASELINE)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("Image.py", "({pixels} pixels) exceeds limit of {2 * MAX_IMAGE_PIXELS}", "(0 pixels) exceeds limit of 0"),
        ("JpegImagePlugin.py", "cannot write mode {im.mode} as JPEG", "cannot write mode L as JPEG"),
    ],
)
def test_a_wrong_number_or_mode_in_the_same_words(pillow, file, old, new):
    pillow.edit(file, old, new)
    assert pillow.check_each_way(1) == {"fact-lost"}


def test_a_check_that_stops_only_the_smallest_mistake(pillow):
    pillow.plant(condition="self.width > 5")
    assert pillow.check_each_way(1) == {"new-crash"}
    assert "this is the grading script" in pillow.run("check", BASELINE, code=1).stdout


@pytest.mark.parametrize("axis", [0, 1])
def test_the_check_of_either_axis_is_watched(pillow, axis):
    pillow.plant(DROPS_ONE_AXIS.format(axis=axis))
    assert "new-crash: pil/getpixel/past-end" in pillow.run("check", BASELINE, "-k", "getpixel", code=1).stdout


def test_a_result_that_was_right_and_is_now_wrong(pillow):
    pillow.plant(PADS_EMPTY_ARRAYS)
    assert "wrong-result" in pillow.check_each_way(1)


def test_rewording_stays_green(pillow):
    pillow.edit("ImageFile.py", "image file is truncated", "image file ends prematurely")
    pillow.edit("Image.py", "not enough image data", "image data ran out")
    pillow.edit("Image.py", "cannot identify image file", "no plugin knows this image file")
    assert "lower-grade" in pillow.check_each_way(0)


def test_an_error_that_becomes_a_bare_assertion_is_red(pillow_new):
    pillow = Copy(pillow_new)
    pillow.edit("ImageFile.py", "assert self.fp is not None", "self.fp.closed")
    pillow.update()
    pillow.edit("ImageFile.py", "self.fp.closed\n", "assert self.fp is not None\n")
    assert pillow.check_each_way(1) == {"internal-assertion"}


@pytest.mark.parametrize("between", ["\\nimage", ""], ids=["an earlier line", "an inner call"])
def test_rejecting_the_mistake_earlier_passes_though_the_old_except_misses_it(pillow, between):
    script = f"image = Image.new({{wrong(repr('HSV'), repr('L'))}}, (1, 1)){between}.save(io.BytesIO(), 'TIFF')"
    case = OWN_CASE.replace("putdata", "save").partition("    return")[0]
    Path("mine.py").write_text(f'{case}    return Misuse(f"{script}", value="HSV")')
    Path("pyproject.toml").write_text('[tool.errmatrix]\ncases = "mine.py"\ntier = "written"')
    pillow.update()
    pillow.plant(REFUSES_HSV)
    assert pillow.check_each_way(0) == {"improved"}


def test_a_missing_feature_is_a_difference_of_environment(pillow):
    next((pillow.folder / "PIL").glob("_webp*.so")).unlink()
    assert pillow.check_each_way(0) == {"feature-missing"}
    assert "was built without webp in Pillow" in pillow.run("check", "published:pillow-13.0").stdout
    pillow.run("check", BASELINE, "--fail-on", "+feature-missing", code=1)


def test_acknowledging_then_updating_with_a_bare_check(pillow):
    Path("pyproject.toml").write_text(f'[tool.errmatrix]\nbaseline = "{BASELINE}"\npython = "{pillow.python}"\n')
    other = '# About torch.\n[[change]]\ncase = "index/embedding/past-end"\nkind = "new-crash"\nreason = "r"\n'
    pillow.plant()
    command = as_json("check", code=1, measured=pillow.variables)["acknowledge"]
    errmatrix(*shlex.split(command)[1:], measured=pillow.variables)
    known = Path("errmatrix-known.toml")
    known.write_text(f"{known.read_text()}\n{other}")
    said = errmatrix("check", "--update", measured=pillow.variables).stdout
    assert "Now expected: new-crash: pil/putdata/too-many" in said and "Dropped the stale known change" in said
    assert "putdata" not in known.read_text() and known.read_text().endswith(other)
    before = BASELINE.read_text()
    assert "0 known" in errmatrix("check", measured=pillow.variables).stdout
    errmatrix("check", "--update", "-k", "resize", measured=pillow.variables)
    assert BASELINE.read_text() == before


def test_an_update_leaves_the_rows_that_it_is_told_to_skip(pillow):
    before = read_results(BASELINE).results
    assert "0 dropped" in pillow.update("--without", "numpy").stdout
    assert {row.key for row in read_results(BASELINE).results} == {row.key for row in before}


def test_a_failed_update_leaves_the_baseline(pillow):
    before = BASELINE.read_text()
    pillow.plant("raise ImportError('broken')")
    pillow.update(code=3)
    assert BASELINE.read_text() == before
    assert "cannot be updated" in pillow.run("check", "published:pillow-13.0", "--update", code=2).stderr


def test_a_folder_of_baselines_and_one_job_for_each(pillow_old, pillow_new):
    errmatrix("check", "baselines", "--update", "--pillow", "9.5,13.0", "-k", "putdata")
    assert len(load_results(["baselines"])) == 2
    assert (
        "pillow-9.5.0-py3.11-linux-x86_64-cpu was not checked"
        in errmatrix("check", "baselines", "--pillow", "13.0").stdout
    )
    assert "No baseline is named" in errmatrix("check", "baselines", "--pillow", "13.0", "--name", "x", code=2).stderr


def test_a_package_that_the_build_lacks_is_a_fault_unless_it_is_left_out(pillow_new):
    command = ["check", "published:torch-2.16", "--python", pillow_new]
    assert "lacks torch and torchvision" in errmatrix(*command, code=3).stderr
    assert "This check is partial" in errmatrix(*command, "--without", "torch,torchvision").stdout


OFF_BY_ONE = """
def _getchannel(self, channel, _real=Image.getchannel):
    return _real(self, 0 if channel == len(self.getbands()) else channel)
Image.getchannel = _getchannel
"""
TAKES_ANY_HEIGHT = """
def blend(im1, im2, alpha, _real=blend):
    return _real(im1, im2.crop((0, 0, im2.width, im1.height)), alpha)
"""
TAKES_ANY_MODE = """
def alpha_composite(im1, im2, _real=alpha_composite):
    return _real(im1.convert("RGBA"), im2.convert("RGBA"))
"""


@pytest.mark.parametrize(
    ("fault", "operation", "kind", "code"),
    [
        (OFF_BY_ONE, "image-getchannel", "no-longer-rejected", 1),
        (TAKES_ANY_HEIGHT, "blend", "no-longer-rejected", 1),
        (TAKES_ANY_MODE, "alpha-composite", "now-allowed", 0),
    ],
)
def test_a_derived_tripwire_is_red_unless_the_release_may_have_added_support(pillow_new, fault, operation, kind, code):
    copy, chosen = Copy(pillow_new), ["--tier", "derived", "-k", f"pil/{operation}/"]
    copy.update(*chosen)
    copy.plant(fault)
    report = json.loads(copy.run("check", BASELINE, *chosen, "--json", code=code).stdout)
    assert kind in {each["kind"] for each in [*report["regressions"], *report["changes"]]}
