"""JAX is known to errmatrix through its adapter alone."""

import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from support import ROOT, as_json, errmatrix

PROGRAM = """
import jax.numpy as jnp
x = jnp.arange(12.0).reshape(3, 4)
jnp.take_along_axis(x, jnp.array([[0], [1], [2]]), axis=1)
jnp.roll(x, 1, axis=1)
jnp.diagonal(x, offset=1)
jnp.repeat(x, 2, axis=0)
"""


def test_plain_and_compiled_functions_are_seeded_and_probed():
    subprocess.run([find_uv_bin(), "venv", "-q", "--python", sys.executable, "venv"], check=True)
    subprocess.run([find_uv_bin(), "pip", "install", "-q", "--python", "venv", "jax==0.10.2"], check=True)
    python = ["--python", "venv/bin/python"]
    Path("program.py").write_text(PROGRAM)
    errmatrix("harvest", "--library", "jax.numpy", *python, "--out", "seeds", "program.py")
    seeded = {path.stem.removeprefix("jax.numpy.") for path in Path("seeds").glob("*.py")}
    assert seeded >= {"take_along_axis", "roll", "diagonal", "repeat"}

    rows = as_json("probe", "seeds/jax.numpy.roll.py", *python)
    assert not any(each["is_finding"] for each in rows), "any shift is valid, however long it takes to compile"
    assert any(each["argument"] == "axis" and "out of bounds" in str(each["outcome"]["message"]) for each in rows)


def test_only_the_adapter_names_the_library():
    naming = [path.name for path in (ROOT / "harness").rglob("*.py") if "jax" in path.read_text().lower()]
    assert naming == ["jax_arrays.py"]
