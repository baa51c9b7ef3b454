"""Drop the derived repros that touch stray memory in some release without being counted as unchecked there.

    python tools/weed.py 1.4,1.13,2.0,2.16 [PART-OF-AN-ID]

Such a repro passes, is refused or crashes by luck, so it would turn a gate red by chance. Deriving misses it where
the luck is the same in every fork of one server. This needs valgrind, and about ten minutes for each release.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from unittest.mock import patch

from errmatrix.catalogue.corpus import Entry, bundled_corpus
from errmatrix.catalogue.derived_file import drop_repros, read_derived
from errmatrix.catalogue.selection import is_selected
from errmatrix.cli.output import TerminalProgress
from errmatrix.common.messages import quotes_stray_memory, said
from errmatrix.common.model import EAGER, Row
from errmatrix.common.progress import SILENT
from errmatrix.generation.derivation.confirming import is_too_short
from errmatrix.results.recording.recorder import runnable_rows
from errmatrix.results.recording.replay import failures_among, replay
from errmatrix.running.execution.client import Worker
from errmatrix.running.execution.selection import EnvironmentSelection

Key = tuple[str, str]
# valgrind does not see a read past a list on the stack, but each server has other addresses there.
SERVERS = 5


def rows_in(
    release: str, entries: Sequence[Entry], mode: str = EAGER, only: set[Key] | None = None, *, isolate: bool = False
) -> list[Row]:
    """From a server that is started anew. A row that did not run would pass for one that varies, or is clean."""
    fleet = EnvironmentSelection(torch=[release], mode=[mode], isolate=isolate).fleet(TerminalProgress())

    def work(worker: Worker, _: object) -> list[Row]:
        rows = runnable_rows(entries, worker.environment, SILENT)
        return list(replay(worker, [row for row in rows if only is None or row.key in only]))

    found = [row for rows in fleet.each(work) for row in rows]
    if failures := fleet.failures + failures_among(found, f"torch {release}", "Weed again."):
        raise SystemExit(str(failures[0]))
    return found


def heap_dependent_in(release: str, entries: Sequence[Entry]) -> set[Key]:
    """A stray write may come before a refusal, and memory that was never written may hold the right result."""
    shared = {row.key: row.outcome.verdict for row in rows_in(release, entries)}
    with patch.dict(os.environ, MALLOC_PERTURB_="255"):
        alone = rows_in(release, entries, isolate=True)
    differing = (row for row in alone if row.outcome.verdict != shared[row.key])
    return {row.key for row in differing if "unsupported" not in (row.outcome.verdict, shared[row.key])}


def lucky_in(release: str, entries: Sequence[Entry]) -> set[Key]:
    seen: defaultdict[Key, set[str]] = defaultdict(set)
    lucky, passed = set(), set()
    for row in (row for _ in range(SERVERS) for row in rows_in(release, entries)):
        outcome = row.outcome
        seen[row.key].add(said(outcome) if outcome.has_message else outcome.verdict)
        if quotes_stray_memory(outcome, row.script.source):
            lucky.add(row.key)
        if outcome.verdict == "legitimate" and not row.is_harmless:
            passed.add(row.key)
    lucky |= {row.key for row in rows_in(release, entries, "memcheck", passed) if row.outcome.memory_error}
    lucky |= {key for key, outcomes in seen.items() if len(outcomes) > 1}
    # Where even the valid call works by luck, dropping its repros would leave every other release with none.
    operations = {entry.info.id: entry.info.operation for entry in entries}
    broken = {operations[case] for case, repro in lucky if "unsupported" in seen[case, repro]}
    for operation in sorted(broken):
        print(f"torch {release}: valid calls of {operation} vary too, so its repros stay")
    return {(case, repro) for case, repro in lucky if operations[case] not in broken}


def may_stray(entry: Entry) -> bool:
    """An index, an argument that is too short for its kernel, or any input that was accepted with no known meaning."""
    is_short = is_too_short(entry.info)
    return entry.info.kind == "index" or is_short or any(each.alone for each in entry.repros)


def main() -> None:
    if len(sys.argv) not in (2, 3):
        raise SystemExit(__doc__)
    everything = read_derived(bundled_corpus(), "derived").values()
    entries = [entry for entry in everything if is_selected(entry.info.id, sys.argv[2:])]
    lucky: set[Key] = set()
    for release in sys.argv[1].split(",") if entries else ():
        found = lucky_in(release, list(filter(may_stray, entries))) | heap_dependent_in(release, entries)
        print(*(f"torch {release}: {case} {repro}" for case, repro in sorted(found)), sep="\n", flush=True)
        lucky |= found
    drop_repros(bundled_corpus(), "derived", lambda case, repro: (case, repro.id) in lucky)


if __name__ == "__main__":
    main()
