"""`harvest`, and the way from it through `probe` to the gate."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

import errmatrix as api
from support import COMMAND, ROOT, as_json, errmatrix, eventually, variables

SUITE = """
import gc, os, pickle, sys, weakref
import numpy as np, pytest, shelf
from shelf import pick

@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize("mode", ["edge", "wrap"])
def test_blur(mode, dtype):
    shelf.blur(np.full((300, 200), 77, dtype), mode=mode)

def test_others():
    secret = np.array([31337.25, 1.5, 2.5])
    assert shelf.head(secret, 2).shape == (2,)
    shelf.Picker(axis=1).take(np.ones((2, 3)), 2)
    shelf.lookup(np.array([14, 700]))
    shelf.with_handle(object(), secret)

def test_only_a_mistake():
    with pytest.raises(AttributeError):
        shelf.mean(None)

def test_identity():
    assert pickle.loads(pickle.dumps(pick)) is shelf._rows.pick
    values = np.ones(3)
    watched = weakref.ref(values)
    values.sum()
    del values
    assert watched() is None

def test_another_folder_and_a_fork(tmp_path):
    os.chdir(tmp_path)
    if not (child := os.fork()):
        shelf.crop(np.ones((5, 6)), 2)
        os._exit(0)
    os.waitpid(child, 0)

def test_that_fails():
    assert shelf.blur(np.ones(3)).size == 0
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    subprocess.run([find_uv_bin(), "venv", "-q", "--python", sys.executable, folder], check=True)
    packages = ["numpy", "bitarray", "pytest", "pytest-xdist", "pytest-cov"]
    subprocess.run([find_uv_bin(), "pip", "install", "-q", "--python", folder, *packages], check=True)
    shutil.copytree(Path(__file__).with_name("shelf"), next(folder.glob("lib/*/site-packages")) / "shelf")
    return folder / "bin/python"


def harvest(python, *program, library="shelf", code=0):
    done = errmatrix(
        "harvest", "--json", "--library", library, "--python", python, "--out", "seeds", *program, code=code
    )
    return json.loads(done.stdout), done.stderr


def script(source):
    Path("program.py").write_text(source)
    return "program.py"


def operations(found):
    return {each["operation"] for each in found["seeds"]}


@pytest.mark.parametrize("options", [[], ["-n", "2"], ["--cov", "shelf"]])
def test_a_suite_runs_as_it_does_alone_and_gives_standalone_seeds(python, options):
    Path("test_shelf.py").write_text(SUITE)
    found, printed = harvest(python, "-m", "pytest", "-q", *options)
    assert "1 failed, 8 passed" in printed and found["program_exit_code"] == 1
    assert operations(found) == {
        f"shelf.{name}" for name in ("blur", "head", "crop", "lookup", "Picker", "Picker.take")
    }
    reasons = {each["operation"]: each["reason"] for each in found["skipped"]}
    assert "raised" in reasons["shelf.mean"] and "(object)" in reasons["shelf.with_handle"]
    assert "never called" in reasons["shelf.pick"], "only the outermost call counts"
    assert [each["operation"] for each in found["seeds"] if each["real_data"]] == ["shelf.lookup"]
    texts = {each["script"]: Path("seeds", each["script"]).read_text() for each in found["seeds"]}
    assert "real data" in texts["shelf.lookup.py"] and not re.search("31337|300", "".join(texts.values()))
    blurs = "".join(text for name, text in texts.items() if "blur" in name)
    assert all(word in blurs for word in ("wrap", "edge", "0.9, 3)"))
    for name in texts if not options else ():
        subprocess.run([python, "-I", Path("seeds", name)], check=True)


def test_native_functions_methods_and_classes(python):
    source = """
import numpy as np
from bitarray import bitarray, util
add = np.add
def run(function):
    return function(np.arange(3.0) * 2, np.ones(3))
assert run(np.subtract).shape == (3,) and add(np.ones(2), 1).sum() == 4
assert add is np.add
bits = bitarray("0110")
bits.insert(1, 1)
assert type(bits) is bitarray and util.count_n(bits, 1) == 2
"""
    found, _ = harvest(python, script(source), library="numpy,bitarray")
    wanted = {"numpy.add", "numpy.subtract", "bitarray.bitarray.insert", "bitarray.util.count_n"}
    assert wanted <= operations(found) and found["program_exit_code"] == 0


def test_a_module_that_is_met_while_it_is_imported_and_one_that_a_function_hides(python):
    files = {
        "__init__": "from rack.lift import lift\n",
        "lift": "from rack._checks import check\ndef lift(values):\n    return values\n",
        "_checks": "def check(values):\n    return values\n",
        "late": "import __main__\n__main__.meanwhile()\ndef lower(values):\n    return values\n",
    }
    Path("rack").mkdir()
    for name, source in files.items():
        Path("rack", f"{name}.py").write_text(source)
    source = "import rack\ndef meanwhile():\n    rack.lift([1])\nimport rack.late\nrack.late.lower([1])\n"
    found, _ = harvest(python, script(source), library="rack")
    assert "rack.late.lower" in operations(found) | {each["operation"] for each in found["skipped"]}
    assert "check" not in json.dumps(found["skipped"])


def test_doctests(python):
    found, _ = harvest(python, script("import doctest, shelf\nassert not doctest.testmod(shelf).failed"))
    assert operations(found) == {"shelf.crop"} and found["program_exit_code"] == 0


def test_a_crash_loses_no_earlier_call_and_a_second_run_no_edited_seed(python):
    program = script("import os, numpy, shelf\nshelf.crop(numpy.ones((3, 4)), 2)\nos.abort()")
    harvest(python, program)
    Path("seeds/shelf.crop.py").write_text("mine")
    harvest(python, program)
    assert Path("seeds/shelf.crop.py").read_text() == "mine" and Path("seeds/shelf.crop-2.py").is_file()


def test_an_empty_suite_a_wrong_name_and_a_full_disk(python):
    assert "never imported shelf" in harvest(python, "-m", "pytest", code=1)[1]
    assert "Did you mean 'shelf'?" in harvest(python, script("import shelf"), library="shellf", code=2)[1]
    source = """
import resource, signal, numpy, shelf
shelf.crop(numpy.ones((3, 4)), 2)
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))
shelf.mean(numpy.ones(3))
"""
    found, printed = harvest(python, script(source))
    assert operations(found) == {"shelf.crop"} and "the disk may be full" in printed and not found["program_exit_code"]


def test_pillow_by_its_distributions_name(pillow_new):
    source = "from PIL import Image\nImage.linear_gradient('L').convert('RGB').resize((9, 7), Image.Resampling.BOX)"
    found, _ = harvest(pillow_new, script(source), library="pillow")
    assert "Image.Resampling.BOX" in Path("seeds/PIL.Image.Image.resize.py").read_text()
    assert "PIL.Image.Image.convert" in operations(found)


def test_a_layer_is_made_as_the_program_made_it(torch_new):
    source = "import torch, torchvision\ntorchvision.transforms.CenterCrop(20)(torch.rand(3, 64, 48))"
    found, _ = harvest(torch_new, script(source), library="torchvision.transforms")
    texts = [Path("seeds", each["script"]).read_text() for each in found["seeds"]]
    assert any(re.search(r"transforms.CenterCrop\(\d\)\(x\)", each) for each in texts)


def test_from_a_program_to_a_gate_that_holds_the_library_to_a_review(python):
    harvest(python, script("import numpy, shelf\nshelf.crop(numpy.ones((3, 4)), 2)\nshelf.mean(numpy.ones(3))"))
    probe = ["probe", "seeds", "--python", python]
    table = errmatrix(*probe, "--accepted", "--out", "cases").stdout.splitlines()
    assert "probe/mean/values-empty" in table[1] and "nan" in table[1]
    assert any("probe/crop/size-past-end" in line and "shape [" in line for line in table)

    gate = ["check", "baseline.json", "--python", python]
    errmatrix(*gate, "--corpus", "cases", "--update")
    errmatrix(*gate)
    known = Path("errmatrix-known.toml")
    known.write_text('must-reject = ["probe/mean/values-empty"]\nallowed = ["probe/crop/size-past-end"]')
    assert {each["kind"] for each in as_json(*gate, code=1)["regressions"]} == {"must-reject"}

    shutil.copytree(Path(__file__).with_name("shelf"), "mended/shelf")
    with Path("mended/shelf/__init__.py").open("a") as file:
        file.write("_mean = mean\ndef mean(values):\n    if not values.size: raise ValueError('values is empty')\n")
        file.write("    return _mean(values)\n")
    mended = {"PYTHONPATH": f"mended:{ROOT / 'harness'}"}
    errmatrix(*gate, **mended)
    with Path("mended/shelf/__init__.py").open("a") as file:
        file.write("_crop = crop\ndef crop(image, size):\n    if size > 2: raise ValueError('too large')\n")
        file.write("    return _crop(image, size)\n")
    assert "valid-refused: probe/crop/size-past-end" in errmatrix(*gate, code=1, **mended).stdout
    known.write_text('must-reject = ["probe/mean/value-empty"]')
    assert "Did you mean 'probe/mean/values-empty'" in errmatrix(*gate, code=2).stderr


def test_a_loop_is_a_finding_and_earlier_calls_are_named(python):
    done = errmatrix("probe", script("import shelf\nshelf.countdown(1)\nshelf.countdown(3)"), "--python", python)
    assert re.search(r"start +is -\d+.* hung", done.stdout) and "not that on line 2" in done.stderr


def test_numpy_arrays_get_every_layout(python):
    rows = as_json("probe", script("import numpy as np\nnp.cumsum(np.ones((2, 3, 2, 2)), 1)"), "--python", python)
    tried = {(each["argument"], each["rule"]) for each in rows}
    assert {("a", rule) for rule in ("expanded", "overlapping", "channels-last", "reversed")} <= tried
    assert ("out", "stepped") in tried and not any(each["is_finding"] for each in rows)


def test_a_probe_that_is_cut_off_continues_and_groups_by_cause(python, tmp_path):
    Path("seeds").mkdir()
    Path("seeds/helper.py").write_text("def check(x):\n    if x.ndim != 1: raise ValueError('wants a vector')\n")
    for number in range(21):
        body = f"def f{number}(x):\n    helper.check(x)\n"
        Path(f"seeds/{number}.py").write_text(f"import helper, numpy\n{body}f{number}(numpy.ones(2))\n")
    arguments, cache = ["probe", "seeds", "--python", str(python)], {"ERRMATRIX_CACHE_DIR": tmp_path / "cache"}
    with subprocess.Popen([*COMMAND, *arguments], env=variables(**cache)) as first:
        assert eventually(lambda: list(Path("cache").glob("probes/*/0.json")))
        first.kill()
    done = errmatrix(*arguments, **cache)
    assert "Continuing after" in done.stderr and "helper.py, line 1, is not a call" in done.stderr
    assert done.stdout.count("wants a vector") == 1 and "21 callables" in done.stdout
    assert not list(Path("cache").glob("probes/*"))


def test_the_bundled_seeds_show_what_the_record_lacks(pillow_new):
    probe = ["probe", "--builtin", "-k", "imageops-expand", "--python", pillow_new]
    Path("patched").mkdir()
    Path("patched/sitecustomize.py").write_text(
        "from PIL import ImageOps\nexpand = ImageOps.expand\n"
        "def changed(image, border=0, fill=0):\n"
        "    if image.mode == 'CMYK': raise ValueError('no ink')\n    return expand(image, border, fill)\n"
        "ImageOps.expand = changed\n"
    )
    rows = as_json(*probe, PYTHONPATH=f"patched:{ROOT / 'harness'}")
    assert {each["outcome"]["message"] for each in rows if each["is_new"]} == {"no ink"} and len(rows) > 1
    assert "fits no bundled seed" in errmatrix("probe", "--builtin", "-k", "no-such", code=2).stderr


def test_from_python(pillow_new):
    Path("program.py").write_text("from PIL import Image, ImageOps\nImageOps.expand(Image.new('L', (4, 3)), 1)\n")
    found = api.harvest("PIL", "program.py", python=pillow_new, out="seeds")
    assert "PIL.ImageOps.expand" in {each.operation for each in found.seeds}
    assert Path("seeds/PIL.ImageOps.expand.py").is_file()
    with pytest.raises(api.UsageError, match="a script or a module"):
        api.harvest("PIL", python=pillow_new)
