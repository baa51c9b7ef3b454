"""For `run`: generating only what has no repro yet."""

from collections.abc import Sequence
from pathlib import Path

from errmatrix.catalogue.corpus import Entry, read_entry
from errmatrix.catalogue.selection import CaseSelection
from errmatrix.environments.fleet import Fleet
from errmatrix.generation.generator import GenerationOptions, agrees, generate


def fill_gaps(entries: Sequence[Entry], selection: CaseSelection, fleet: Fleet, folder: Path) -> list[Entry]:
    """Give each entry without repros those in `folder`, generated now unless an earlier run's still hold."""
    wanted = {entry.info.id for entry in entries if not entry.repros}
    cases = [case for case in selection.cases() if case.info.id in wanted]

    def current() -> dict[str, Entry]:
        stored = ((case, read_entry(folder, case.info.id)) for case in cases)
        return {
            case.info.id: Entry(case.info, entry.repros)
            for case, entry in stored
            if entry and entry.repros and all(agrees(case, repro) for repro in entry.repros)
        }

    reusable = current()
    if missing := [case for case in cases if case.info.id not in reusable]:
        with fleet.all_at_once() as workers:
            if workers:
                report = generate(missing, workers, folder, GenerationOptions(prune=True), fleet.progress)
                fleet.failures += report.failures
    found = current()
    return [found.get(entry.info.id, entry) for entry in entries]
