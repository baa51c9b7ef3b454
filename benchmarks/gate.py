"""Remove or weaken one check at a time in a private copy of Pillow and of torchvision, and ask the gate.

`--survivors` lists the faults that it lets pass.
"""

import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from checks import MODULES, packages_of
from msgspec import structs
from planting import Fault, plant
from timing import warm_torch

from errmatrix.catalogue.selection import CaseSelection
from errmatrix.common.model import Results
from errmatrix.common.progress import SILENT
from errmatrix.reporting.gate.judge import Judge
from errmatrix.reporting.gate.replaying import answer, replay_baseline
from errmatrix.results.recording.recorder import runnable_rows
from errmatrix.running.execution.selection import EnvironmentSelection

# Where a later check still refuses every repro that a fault lets through, and no worse, the gate is right to pass.
RED, REDUNDANT, UNREACHED, ALLOWED = "red", "refused by a later check", "reached by no repro", "passed as now-allowed"


def verdicts(python: Path, modules: list[str]) -> Iterator[tuple[Fault, str]]:
    """A weaker check can change only the repros that fail in its function, so the gate replays those."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        faults = plant(packages_of(python), modules, folder)
        fleet = EnvironmentSelection(python=[os.fspath(python)]).fleet()
        fleet.settings = replace(fleet.settings, search_path=(folder,))
        entries = [each for each in CaseSelection().entries() if each.info.family == "pil"]
        with fleet.all_at_once() as [worker]:
            environment = worker.environment
            rows = answer(worker, environment, runnable_rows(entries, environment, SILENT), SILENT)
            whole = Results(environment, rows, [each.info for each in entries])
            for fault in faults:
                (folder / "fault").write_text(str(fault.number))
                (folder / "reached").unlink(missing_ok=True)
                old = structs.replace(whole, results=[row for row in rows if fault.frame in row.outcome.frames])
                report = Judge().report([(old, replay_baseline(worker, environment, old, Judge()))])
                if report.exit_code == 1:
                    yield fault, RED
                elif not (folder / "reached").exists():
                    yield fault, UNREACHED
                else:
                    yield (
                        fault,
                        ALLOWED if any(each.change.kind == "now-allowed" for each in report.differences) else REDUNDANT,
                    )


def main() -> None:
    python = warm_torch()
    for library in ("Pillow", "torchvision"):
        found = list(verdicts(python, MODULES[library]))
        ours = [(fault, verdict) for fault, verdict in found if fault.is_our_subject]
        counts = Counter(verdict for _, verdict in ours)
        print(f"{library}: {len(ours)} of {len(found)} faults concern an index, a size, a stride or a buffer.")
        print(*(f"  {counts[verdict]} {verdict}" for verdict in (RED, REDUNDANT, UNREACHED, ALLOWED)), sep="\n")
        for fault, verdict in ours if "--survivors" in sys.argv else ():
            if verdict != RED:
                print(f"  {fault.frame}, line {fault.line}: `{fault.condition}` as `{fault.planted}`: {verdict}")


if __name__ == "__main__":
    main()
