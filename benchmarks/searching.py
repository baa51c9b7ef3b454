"""The search's speed, and how many reported faults it finds again from the operation's seeds alone.

python benchmarks/searching.py speed
python benchmarks/searching.py even|odd [SECONDS]      the reports with such a number; tune on the even ones only
"""

import os
import sys
import time
from collections import defaultdict
from random import Random

from errmatrix.common.bug_reports import thread_of
from errmatrix.common.progress import SILENT
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.derivation.deriving import with_limits
from errmatrix.generation.derivation.seed_files import Operation, bundled_operations
from errmatrix.generation.probing.searching import SearchOptions, searched
from errmatrix.generation.probing.sources import Builtin
from errmatrix.generation.searching.searching import Counts
from errmatrix.results.matrix.matrix import Matrix, published_matrix
from errmatrix.results.matrix.replays import Replay, replays, state_of
from errmatrix.results.recording.replay import replay, unrun_row
from errmatrix.running.execution.client import Worker
from errmatrix.running.execution.fleet import Fleet
from errmatrix.running.execution.selection import EnvironmentSelection

SYMPTOMS = ("wrong-result", "refused", "crash", "assertion")
# Where one of these shows a report, it is searched there, so that few environments are built.
USUAL = ("2.16.0", "2.9.1", "2.0.1", "1.13.1", "1.4.0")
SPEED_OPERATIONS, SPEED_SECONDS = 100, 60


def fleet_of(library: str, version: str) -> Fleet:
    return with_limits(EnvironmentSelection(**{library: [version]}, jobs=1, discard=True).fleet())  # type: ignore[arg-type]


def seeds_of(worker: Worker, operations: list[Operation]) -> list[Seed]:
    answers = worker.complete(each.read(call) for each in operations for call in each.calls)
    return [each for each in answers if isinstance(each, Seed)]


def speed() -> None:
    """The CPU time is the controller's, the worker's and its children's, and includes the import and the shrinking."""
    operations = Random(0).sample([each for each in bundled_operations() if each.depth == "full"], SPEED_OPERATIONS)
    source, counts, before = Builtin(()), Counts(), sum(os.times()[:4])
    with fleet_of("torch", "2.16").all_at_once() as [worker]:
        seeds = {worker: seeds_of(worker, operations)}
        list(searched(source, seeds, SearchOptions(SPEED_SECONDS), time.monotonic() + SPEED_SECONDS, counts, SILENT))
    spent = sum(os.times()[:4]) - before
    print(f"{counts.draws / spent:.0f} draws a CPU-second: {counts.draws} in {spent:.0f} s, {counts.valid} valid")


def release_of(matrix: Matrix, reported: Replay) -> tuple[str, str]:
    showing = [matrix.environments[column] for column in reported.history.showing] if reported.history else []
    chosen = next((each for version in USUAL for each in showing if each.version == version), showing[-1])
    return chosen.library, chosen.version


def found_again(worker: Worker, reported: Replay, seconds: float) -> str | None:
    """Return the first script that shows the report's symptom in its operation, or None."""
    name = reported.case.operation.replace("torch.Tensor.", "torch.")
    operations = [each for each in bundled_operations() if each.name.replace("torch.Tensor.", "torch.") == name]
    seeds = {worker: seeds_of(worker, operations)}
    for mistake in searched(Builtin(()), seeds, SearchOptions(seconds), time.monotonic() + seconds, Counts(), SILENT):
        [row] = replay(worker, [unrun_row(mistake.case.id, mistake.repro)])
        if state_of(reported.report, row) == "shows":
            return row.script.source
    return None


def rediscovery(is_odd: bool, seconds: float) -> None:
    """Each find is printed beside the report's script: the same symptom may have another cause."""
    matrix, by_release, found = published_matrix(), defaultdict(list), 0
    for each in replays(matrix):
        number = int((thread_of(each.report.link) or ("", "0"))[1])
        if each.is_reproduced and each.report.symptom in SYMPTOMS and number % 2 == is_odd:
            by_release[release_of(matrix, each)].append(each)
    for release, own in by_release.items():
        with fleet_of(*release).all_at_once() as [worker]:
            for each in own:
                script = found_again(worker, each, seconds)
                found += script is not None
                print(f"## {each.report.name}, {each.case.id}, {' '.join(release)}: {'found' if script else 'missed'}")
                if script:
                    print(f"{each.row.script.source}\n# The search's:\n{script}", flush=True)
    print(f"{found} of {sum(map(len, by_release.values()))} reports, with {seconds:g} seconds for each")


if __name__ == "__main__":
    if sys.argv[1:2] in (["odd"], ["even"]):
        rediscovery(sys.argv[1] == "odd", float(sys.argv[2]) if sys.argv[2:] else 60)
    else:
        speed()
