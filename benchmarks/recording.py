"""Ways to run the whole corpus on one warm environment, against the cost of importing the libraries once."""

import json
import os
import random
import tempfile
from pathlib import Path
from statistics import median

from timing import ERRMATRIX, run, seconds, warm_torch
from uv import find_uv_bin

from errmatrix import load_results

ROUNDS = 3
FORKED_SAMPLE = 500
FRESH_SAMPLE = 5
FORKED_TESTS = """
import contextlib, json, pathlib
import PIL.Image, numpy, pytest, torch, torchvision

SCRIPTS = json.loads(pathlib.Path(__file__).with_name("scripts.json").read_text())

@pytest.mark.parametrize("source", SCRIPTS, ids=lambda _: "script")
def test_script(source):
    with contextlib.suppress(Exception):
        exec(source, {"__name__": "__main__"})
"""


def with_pytest_forked(python: Path, scripts: list[str], folder: Path) -> float:
    """pytest goes on PYTHONPATH, so that the environment itself stays as it is."""
    tools = folder / "tools"
    run([find_uv_bin(), "pip", "install", "--python", python, "--target", tools, "pytest>=8,<9", "pytest-forked"])
    (folder / "scripts.json").write_text(json.dumps(scripts))
    (folder / "test_scripts.py").write_text(FORKED_TESTS)
    pytest = [python, "-m", "pytest", "-q", "--forked", "--rootdir", folder, "-c", os.devnull]
    return seconds([*pytest, folder / "test_scripts.py"], runs=1, PYTHONPATH=str(tools), OMP_NUM_THREADS="1")


def main() -> None:
    python = warm_torch()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        record = [*ERRMATRIX, "record", "--python", python, "--out"]
        commands = {
            "import the libraries once (the floor)": [python, "-c", "import torch, torchvision, PIL.Image, numpy"],
            "errmatrix record": [*record, folder],
            "errmatrix record --tier written": [*record, folder / "written", "--tier", "written"],
        }
        # They take turns, so that a slow minute of the machine costs each the same.
        rounds = [{label: run(command)[0] for label, command in commands.items()} for _ in range(ROUNDS)]
        times = {label: median(each[label] for each in rounds) for label in commands}
        rows = load_results([folder / "results"])[0].results
        scripts = sorted(
            {
                source
                for row in rows
                for source in (row.control, row.script.source, row.grading and row.grading.source)
                if source
            }
        )
        floor = next(iter(times.values()))
        forked = with_pytest_forked(python, random.Random(0).sample(scripts, FORKED_SAMPLE), folder) - floor
        times[f"pytest-forked (from {FORKED_SAMPLE})"] = floor + forked / FORKED_SAMPLE * len(scripts)
        sample = random.Random(0).sample(scripts, FRESH_SAMPLE)
        each = sum(run([python, "-c", source])[0] for source in sample) / FRESH_SAMPLE
        times[f"a fresh interpreter for each (from {FRESH_SAMPLE})"] = each * len(scripts)
    recording = times["errmatrix record"]
    print(f"{len(rows)} repros: {len(scripts)} distinct scripts, controls and grading scripts")
    for label, taken in times.items():
        print(f"{label:42}{taken:8.1f} s {taken / floor:8.2f} x floor {taken / recording:8.2f} x record")


if __name__ == "__main__":
    main()
