"""Recording unchanged environments again and again, at times under load, and checking each against the first."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from timing import ERRMATRIX, run

from errmatrix import check
from errmatrix.common.processes import core_count
from errmatrix.reporting.gate.report import CheckReport

RECORDINGS = 20
RECORD = [*ERRMATRIX, "record", "--torch", "1.4,2.16", "--out"]


@contextmanager
def busy_loops(count: int) -> Iterator[None]:
    loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def verdict(report: CheckReport) -> str:
    changes = [f"{each.change.kind} in {each.new.case}" for each in report.differences]
    return f"exit {report.exit_code}, {', '.join(changes) or 'no change'}"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        first, again = Path(folder, "first"), Path(folder, "again")
        shared, isolated = run([*RECORD, first])[0], run([*RECORD, again, "--isolate"])[0]
        report = check(first, again)
        print(f"With --isolate, in {isolated:.0f} s against {shared:.0f} s: {verdict(report)}", flush=True)
        for number in range(1, RECORDINGS + 1):
            load = 0 if number % 5 else 2 * core_count()
            with busy_loops(load):
                run([*RECORD, again])
            print(f"{number:2} beside {load} busy loops: {verdict(check(first, again))}", flush=True)


if __name__ == "__main__":
    main()
