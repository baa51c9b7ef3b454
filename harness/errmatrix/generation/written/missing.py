"""Generating only what has no repro yet."""

from collections.abc import Sequence
from pathlib import Path

from errmatrix.catalogue.case import Case
from errmatrix.catalogue.corpus import Entry, read_entry
from errmatrix.catalogue.selection import CaseSelection
from errmatrix.common.text import listed
from errmatrix.generation.written.generator import GenerationOptions, agrees, generate_cases, modules_of_cases
from errmatrix.running.execution.fleet import Fleet


def stored_repros(entries: Sequence[Entry], selection: CaseSelection, folder: Path) -> list[Entry]:
    """Give each entry without repros those that an earlier run left in `folder`, if its case still writes them."""
    cases = {case.info.id: case for case in _cases_without_repros(entries, selection)}

    def completed(entry: Entry) -> Entry:
        case = cases.get(entry.info.id)
        stored = read_entry(folder, entry.info.id) if case else None
        if case and stored and all(agrees(case, each) for each in stored.repros):
            return Entry(case.info, stored.repros)
        return entry

    return list(map(completed, entries))


def fill_gaps(entries: Sequence[Entry], selection: CaseSelection, fleet: Fleet, folder: Path) -> list[Entry]:
    """Generate the missing repros into `folder`, and return `entries` with them filled in."""
    entries = stored_repros(entries, selection, folder)
    if missing := _cases_without_repros(entries, selection):
        options = GenerationOptions(prune=True)
        own = [case for case in missing if case.info.id in selection.user_cases]
        with fleet.in_eager().all_at_once(modules_of_cases(own, options)) as workers:
            if workers:
                report = generate_cases(missing, workers, folder, options, fleet.progress)
                fleet.failures += report.failures
                if skipped := [case_id for case_id in report.skipped if case_id in selection.user_cases]:
                    fleet.progress.warn(f"No environment has the packages or the device for {listed(skipped, 5)}.")
    return stored_repros(entries, selection, folder)


def _cases_without_repros(entries: Sequence[Entry], selection: CaseSelection) -> list[Case]:
    wanted = {entry.info.id for entry in entries if not entry.repros}
    cases = selection.user_cases.values() if wanted <= selection.user_cases.keys() else selection.cases()
    return [case for case in cases if case.info.id in wanted]
