"""Remove or weaken one check at a time in a private copy of Pillow and of torchvision, and ask the gate.

`--survivors` lists the faults that it lets pass. Pillow's C is built from its source archive, which needs the headers
of zlib, libjpeg and OpenJPEG.
"""

import os
import sys
import tempfile
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from checks import MODULES, packages_of
from msgspec import structs
from planting import Fault, plant
from planting_c import plant_in_c
from timing import warm_torch

from errmatrix.catalogue.selection import CaseSelection
from errmatrix.common.model import Results, Row
from errmatrix.common.progress import SILENT
from errmatrix.reporting.gate.judge import Judge
from errmatrix.reporting.gate.replaying import answer, replay_baseline
from errmatrix.results.recording.recorder import runnable_rows
from errmatrix.running.execution.selection import EnvironmentSelection

# Where a later check still refuses every repro that a fault lets through, and no worse, the gate is right to pass.
RED, REDUNDANT, UNREACHED, ALLOWED = "red", "refused by a later check", "reached by no repro", "passed as now-allowed"
HIDDEN = "reached by no documented call"
HIDDEN_CHECKS = tomllib.loads(Path(__file__).with_name("hidden_checks.toml").read_text(encoding="utf-8"))


def verdicts(python: Path, planting: Callable[[Path], list[Fault]]) -> Iterator[tuple[Fault, str]]:
    """A weaker check can change only the repros that fail in its function, so the gate replays those."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        faults = planting(folder)
        fleet = EnvironmentSelection(python=[os.fspath(python)]).fleet()
        fleet.settings = replace(fleet.settings, search_path=(folder,))
        entries = [each for each in CaseSelection().entries() if each.info.family == "pil"]
        with fleet.all_at_once() as [worker]:
            environment = worker.environment
            rows = answer(worker, environment, runnable_rows(entries, environment, SILENT), SILENT, {})
            whole = Results(environment, rows, [each.info for each in entries])
            for fault in (each for each in faults if each.is_our_subject):
                (folder / "fault").write_text(str(fault.number))
                (folder / "reached").unlink(missing_ok=True)
                old = structs.replace(whole, results=[row for row in rows if _meets(row, fault)])
                report = Judge().report([(old, replay_baseline(worker, environment, old, Judge()))])
                if report.exit_code == 1:
                    yield fault, RED
                elif not (folder / "reached").exists():
                    yield fault, HIDDEN if _is_hidden(fault) else UNREACHED
                else:
                    yield (
                        fault,
                        ALLOWED if any(each.change.kind == "now-allowed" for each in report.differences) else REDUNDANT,
                    )


def _is_hidden(fault: Fault) -> bool:
    file = Path(fault.frame.lstrip("<").partition(":")[0]).name
    return any(f"{file}: {fault.condition}".startswith(tuple(checks)) for checks in HIDDEN_CHECKS.values())


def _meets(row: Row, fault: Fault) -> bool:
    return fault.frame in row.outcome.frames or fault.frame in (row.outcome.native_stdout or "")


def main() -> None:
    python = warm_torch()
    plantings = {name: partial(plant, packages_of(python), MODULES[name]) for name in ("Pillow", "torchvision")}
    version = next(packages_of(python).glob("pillow-*.dist-info")).stem.partition("-")[2]
    for library, planting in {"Pillow's C": partial(plant_in_c, python, version), **plantings}.items():
        ours = list(verdicts(python, planting))
        counts = Counter(verdict for _, verdict in ours)
        print(f"{library}: {len(ours)} faults concern an index, a size, a stride or a buffer.")
        print(*(f"  {counts[verdict]} {verdict}" for verdict in (RED, REDUNDANT, HIDDEN, UNREACHED, ALLOWED)), sep="\n")
        for fault, verdict in ours if "--survivors" in sys.argv else ():
            if verdict != RED:
                print(f"  {fault.frame}, line {fault.line}: `{fault.condition}` as `{fault.planted}`: {verdict}")


if __name__ == "__main__":
    main()
