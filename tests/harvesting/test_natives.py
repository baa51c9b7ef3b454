"""`harvest` reads native calls on every Python, and the program never sees it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from support import as_json, errmatrix

PROGRAM = """
import sys, threading, weakref
import numpy as np

a, real = np.arange(6.0).reshape(2, 3), np
def look(value):
    assert np is real and type(a) is real.ndarray and type(sys._getframe(1).f_locals.get("own", a)) is real.ndarray
    return value

sums = [a.cumsum() for i in range(3)]
assert (a + 1).sum() == 21
np.add(a, np.add(look(a), a[0]))
a.repeat(2, axis=1)
np.divide(*[a, a + 1], **{"dtype": "float32"})
pair = [a, a]
np.subtract(*pair, **{"dtype": "float32"})
np.multiply(*(each for each in (a, a)))
np.maximum(
    a,
    look(2.5),
)

def inside(own):
    cell = lambda: own
    for turn in range(2):
        try:
            own.swapaxes(0, look(7))
        except ValueError:
            yield own.take([1, 0], 1)

list(inside(a))
thread = threading.Thread(target=lambda: a.diagonal(1))
thread.start(), thread.join()
np.random.RandomState(3).permutation(5)
own = np.zeros(3)
watch = weakref.ref(own)
own.cumprod()
del own
assert watch() is None
print("as without errmatrix")
"""
SEEDED = {
    "ndarray.cumsum": ".cumsum()",
    "ndarray.repeat": ".repeat(2, axis=1)",
    "ndarray.take": ".take([1, 0], 1)",
    "ndarray.diagonal": ".diagonal(1)",
    "add": "np.add(",
    "subtract": 'dtype="float32")',
    "maximum": ", 2.5)",
    "random.RandomState.permutation": "RandomState(3).permutation(5)",
}


def python_with(version, *packages):
    uv = find_uv_bin()
    found = sorted(Path.home().glob(f".pyenv/versions/{version}.*/bin/python"))
    if subprocess.run([uv, "venv", "-q", "--python", found[0] if found else version, "env"]).returncode:
        pytest.skip(f"Python {version} is not to be had here")
    subprocess.run([uv, "pip", "install", "-q", "--python", "env/bin/python", *packages], check=True)
    return Path("env/bin/python").absolute()


@pytest.mark.parametrize("version", ["3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14"])
def test_native_calls_are_seeded_and_no_variable_changes(version):
    Path("program.py").write_text(PROGRAM)
    python = python_with(version, "numpy")
    done = errmatrix("harvest", "--library", "numpy", "--python", python, "--out", "seeds", "program.py")
    assert "as without errmatrix" in done.stdout and "The program exited" not in done.stdout
    for name, text in SEEDED.items():
        assert any(text in each.read_text() for each in Path("seeds").glob(f"numpy.{name}*.py")), name
    assert not list(Path("seeds").glob("*swapaxes*"))


def test_opencv_is_seeded_and_a_callable_can_be_left_out():
    Path("program.py").write_text(
        "import cv2, numpy as np\nimage = np.zeros((4, 6), 'uint8')\ncv2.resize(image, (3, 2))\ncv2.flip(image, 1)\n"
        "cv2.blur(cv2.UMat(image), (3, 3))\ncv2.transpose(memoryview(image).obj.view(np.matrix))\n"
    )
    python = python_with("{}.{}".format(*sys.version_info), "opencv-python-headless")
    options = "--json", "--library", "cv2", "--python", python, "--exclude", "cv2.fl*", "--exclude", "x"
    found = json.loads(errmatrix("harvest", *options, "program.py").stdout)
    reasons = {each["operation"]: each["reason"] for each in found["skipped"]}
    assert "cv2.resize" in {each["operation"] for each in found["seeds"]}
    assert "--exclude" in reasons["cv2.flip"] and "matrix" in reasons["cv2.transpose"]
    assert any("--exclude x fits no callable" in each for each in found["notes"])
    probed = as_json("probe", "errmatrix-out/seeds/cv2.resize.py", "--python", python)
    assert {"src", "dsize"} <= {each["argument"] for each in probed}
