"""Running a command, and measuring it from start to exit."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from errmatrix.running.environments.builder import BuildOptions, provide
from errmatrix.running.environments.releases import find_release

ERRMATRIX = [sys.executable, "-m", "errmatrix"]
# Reports the controller's own peak, without its workers', when it exits.
WITH_PEAK = [
    sys.executable,
    "-c",
    "import atexit, re, sys; from errmatrix.cli import main;"
    "peak = lambda: re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1];"
    "atexit.register(lambda: print(peak(), file=sys.stderr));"
    "main()",
]


def warm_torch(version: str = "2.16") -> Path:
    with provide(find_release("torch", version), BuildOptions()) as python:
        return python


def run(command: Sequence[object], **variables: str) -> tuple[float, str]:
    """Seconds, and standard error. Exit codes 0 and 1 are results; the others end the benchmark."""
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env={**os.environ, **variables})
    if done.returncode > 1:
        raise SystemExit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return time.perf_counter() - start, done.stderr


def seconds(command: Sequence[object], runs: int = 3, **variables: str) -> float:
    return median(run(command, **variables)[0] for _ in range(runs))


def seconds_and_megabytes(*arguments: object, runs: int = 3) -> tuple[float, float]:
    """Of one errmatrix command. Linux only."""
    measured = [run([*WITH_PEAK, *arguments]) for _ in range(runs)]
    return median(each for each, _ in measured), max(int(errors.split()[-1]) for _, errors in measured) / 1024
