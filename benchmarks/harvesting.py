"""What harvesting a library's tests covers and costs, and what probing the seeds finds.

    python benchmarks/harvesting.py PYTHON LIBRARY PYTEST-ARGUMENTS...

Run it where those tests run. It leaves the seeds, and probe's answer, in errmatrix-out/LIBRARY.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

from timing import ERRMATRIX

PROBED_CALLABLES = 100


def timed(*command: object) -> tuple[float, subprocess.CompletedProcess[str]]:
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    return time.perf_counter() - start, done


def tally(output: str) -> str:
    return next(line for line in reversed(output.splitlines()) if " passed" in line)


def main() -> None:
    if len(sys.argv) < 4:
        raise SystemExit(__doc__)
    python, library, *arguments = sys.argv[1:]
    out, tests = Path("errmatrix-out", library), ["-m", "pytest", "-q", *arguments]

    plain, done = timed(python, *tests)
    print(f"the tests alone: {plain:.0f} s; {tally(done.stdout)}", flush=True)
    options = ["--python", python, "--json"]
    taken, done = timed(*ERRMATRIX, "harvest", *options, "--library", library, "--out", out / "seeds", *tests)
    print(f"harvesting: {taken:.0f} s, {taken / plain:.2f} times that; {tally(done.stderr)}")
    seeds, skipped = (json.loads(done.stdout)[key] for key in ("seeds", "skipped"))
    covered, missed = ({each["operation"] for each in part if each["with_arrays"]} for part in (seeds, skipped))
    print(f"seeds for {len(covered)} of the {len(covered | missed)} callables that got an array", flush=True)

    names = sorted(covered)
    chosen = {names[len(names) * step // PROBED_CALLABLES] for step in range(PROBED_CALLABLES)}
    scripts = [out / "seeds" / Path(each["script"]).name for each in seeds if each["operation"] in chosen]
    taken, done = timed(*ERRMATRIX, "probe", *options, *scripts)
    if done.returncode:
        raise SystemExit(done.stderr)
    (out / "probed.json").write_text(done.stdout)
    found = {each["operation"] for each in json.loads(done.stdout) if each["is_finding"]}
    print(f"probing {len(chosen)} of them, evenly spread: {taken:.0f} s; {len(found)} have a finding")


if __name__ == "__main__":
    main()
