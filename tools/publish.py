"""Fill in the cells that the published record lacks, then rebuild reports/ from it.

    python tools/publish.py                  measure what is not yet measured, in every published release
    python tools/publish.py --again TEXT     also measure the cases with TEXT in their id once more; / is in every id
    python tools/publish.py --only TEXT      only in the columns with TEXT in their name, as in "torch 2.9.1 meta"
    python tools/publish.py --add RESULTS    take in results from elsewhere, such as a GPU node's folder
    python tools/publish.py --reports-only   build nothing, as after a change to the grader or the page

Only a release that lacks a cell is built, and it is discarded afterwards unless it was cached. Two are built at a
time, so the disk never holds more than 15 GB of them. A run that is cut off continues where it stopped.
"""

import argparse
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from errmatrix.catalogue.selection import CaseSelection, is_selected
from errmatrix.cli.output import TerminalProgress
from errmatrix.common.errors import ErrmatrixError, UsageError
from errmatrix.common.files import exclusively, write_atomically
from errmatrix.common.model import DEFAULT_TIERS, NODE_SLOT, TIERS, Environment, Results, Row, Tier
from errmatrix.common.progress import SILENT
from errmatrix.common.text import markdown_text
from errmatrix.inside.watcher.indices import CHECKED
from errmatrix.reporting.report.as_json import render_json
from errmatrix.reporting.report.findings import render_findings
from errmatrix.reporting.report.measuring import measure_coverage
from errmatrix.reporting.report.ranking import ranked_findings, read_root_causes
from errmatrix.reporting.report.replay_markdown import FILE, render_replays
from errmatrix.reporting.report.writer import write_report
from errmatrix.reporting.worklist.entries import newest_results, rank_checks
from errmatrix.reporting.worklist.formats import as_markdown
from errmatrix.reporting.worklist.places import SourceLine, measure_places, write_places
from errmatrix.results.matrix.checked import render_checked
from errmatrix.results.matrix.matrix import Matrix
from errmatrix.results.recording.expecting import by_key, is_as_expected
from errmatrix.results.recording.recorder import runnable_rows
from errmatrix.results.recording.replay import failures_among, replay
from errmatrix.results.recording.results_file import differences
from errmatrix.results.storage.loading import load_results
from errmatrix.results.storage.packed import read_record, write_record
from errmatrix.results.storage.published import FOLDER
from errmatrix.results.storage.record import Record, RecordRow, Variant, column_order
from errmatrix.running.environments.targets import Target
from errmatrix.running.execution.client import Worker
from errmatrix.running.execution.selection import EnvironmentSelection
from errmatrix.running.runtimes import CPU, CUDA, Column, Runtime, runtime_of

REPORTS = Path(__file__).parents[1] / "reports"
# The repro of each finding, and the written ones, are rerun this often with no harness. All would take hours.
CONFIRMATIONS = 3
WORKLIST_LENGTH = 100
_WHOLE_FOLDER = "Give the whole folder that one run of `errmatrix gpu` wrote."
# A release, such as `torch 2.9.1`, on a device and in a mode.
ColumnKey = tuple[str, Runtime]
Key = tuple[str, str]


class Step(NamedTuple):
    releases: EnvironmentSelection
    tiers: Sequence[Tier] = DEFAULT_TIERS
    confirm: int = 0


def _selected(torch: str = "", pillow: str = "", mode: str = CPU.mode) -> EnvironmentSelection:
    return EnvironmentSelection(torch=torch.split(), pillow=pillow.split(), mode=[mode], discard=True)


PLAN = [
    Step(_selected("2.16", "13.0"), TIERS),
    Step(_selected("1.4 1.13 2.0..2.15", "7.0..12.3")),
    # The derived cases would take hours in two of these, and their rewritten scripts would double the record.
    Step(_selected("2.9 2.16", mode="meta"), ["written"]),
    Step(_selected("2.9 2.16", mode="compile"), ["written"]),
    Step(_selected("2.9 2.16", mode="memcheck"), ["written"]),
    # How the plain runs end can change which repro a finding shows.
    *[Step(_selected("2.16", "13.0"), confirm=CONFIRMATIONS)] * 3,
]


class Publication:
    """The record in `folder`. `only` has texts of which a release's name, with its mode behind it, has to hold one."""

    def __init__(self, folder: Path, cases: CaseSelection, again: Sequence[str] = (), only: Sequence[str] = ()) -> None:
        self.folder, self.entries, self.again, self.only = folder, cases.entries(), again, only
        self._saving = threading.Lock()

    def measure(
        self, releases: EnvironmentSelection, confirm: int, tiers: Sequence[Tier] = TIERS
    ) -> list[ErrmatrixError]:
        fleet, record = releases.fleet(TerminalProgress()), read_record(self.folder)
        columns = {_place_of(each): column for column, each in enumerate(record.environments)}
        shown = _shown_in_findings(record) if confirm else set()

        def known(place: ColumnKey) -> Results | None:
            return record.results_of(columns[place]) if place in columns else None

        def pending(results: Results) -> list[Row]:
            rows = self._pending(results, confirm, tiers, shown)
            eager = known((_place_of(results.environment)[0], CPU))
            if runtime_of(results.environment).checks_memory and eager:
                accepted = {row.key for row in eager.results if row.outcome.kind == "accepted"}
                return [row for row in rows if row.key in accepted]
            return rows

        def is_left_out(target: Target, column: Column) -> bool:
            if self.only and not any(text in f"{target} {column.mode}" for text in self.only):
                return True
            earlier = known((str(target), column.runtime))
            return earlier is not None and not pending(earlier)

        def work(worker: Worker, target: Target) -> None:
            earlier = known(_place_of(worker.environment))
            is_same = earlier and not differences(earlier.environment, worker.environment)
            column = Results(worker.environment, earlier.results if earlier and is_same else [])
            with fleet.progress.task(f"Recording {worker.environment.name}"):
                before = by_key(column.results)
                fresh = replay(worker, pending(column), confirm, summarises=True, expected=before)
                rows = [_with_plain_runs(row, before.get(row.key)) for row in fresh]
            fleet.failures += failures_among(rows, worker.environment.name, "Publish again.")
            self.add(replace(column, results=[*column.results, *rows]))

        fleet.each(work, skip=is_left_out)
        return fleet.failures

    def add(self, *added: Results) -> None:
        """Of two rows for one repro, the later counts. Rows of repros that left the corpus go, as do those not run."""
        with self._saving, exclusively(self.folder):
            record = read_record(self.folder)
            cells = {
                _place_of(environment): {
                    (row.case, row.repro): row.variants[cell]
                    for row in record.rows
                    if (cell := row.cells[column]) is not None
                }
                for column, environment in enumerate(record.environments)
            }
            environments = {_place_of(each): each for each in record.environments}
            for results in added:
                environments[_place_of(results.environment)] = replace(results.environment, builds={})
                cells[_place_of(results.environment)] = {
                    row.key: _as_published(row) for row in results.results if row.outcome.kind != "not_run"
                }
                record.results[results.environment.name] = {
                    row.repro: row.result for row in sorted(results.results, key=lambda row: row.key) if row.result
                }
            ordered = sorted(environments.values(), key=column_order)
            newest = {each.library: each.name for each in ordered if runtime_of(each) == CPU and not each.is_gpu_host}
            kept = {name: record.results[name] for name in newest.values() if name in record.results}
            merged = self._record(ordered, [cells[_place_of(each)] for each in ordered])
            write_record(self.folder, replace(merged, results=kept), quickly=bool(added))

    def _record(self, environments: list[Environment], cells: list[dict[Key, Variant]]) -> Record:
        record = Record(environments, {}, [])
        for case, repro in ((entry.info, repro) for entry in self.entries for repro in entry.repros):
            key = case.id, repro.id
            row = RecordRow(*key, repro.script, repro.control, [], [], repro.grading)
            row.cells = [row.place_of(column[key]) if key in column else None for column in cells]
            if row.variants:
                record.cases[case.id] = case
                record.rows.append(row)
        return record

    def _pending(self, column: Results, confirm: int, tiers: Sequence[Tier], shown: set[Key]) -> list[Row]:
        written = {entry.info.id for entry in self.entries if entry.info.tier == "written"}

        def is_done(row: Row) -> bool:
            if confirm:
                is_wanted = row.outcome.verdict == "unchecked" and (row.case in written or row.key in shown)
                return not is_wanted or bool(row.plain_runs)
            return not (self.again and is_selected(row.case, self.again))

        done = {row.key for row in column.results if is_done(row)}
        entries = [entry for entry in self.entries if entry.info.tier in tiers]
        return [row for row in runnable_rows(entries, column.environment, SILENT) if row.key not in done]


def _shown_in_findings(record: Record) -> set[Key]:
    findings = ranked_findings(Matrix.of(record), read_root_causes(REPORTS / "causes.toml"))
    return {each.best.cell.key for each in findings}


def _with_plain_runs(row: Row, earlier: Row | None) -> Row:
    """Runs with no harness do not depend on our worker, and so hold for as long as the outcome does."""
    if row.plain_runs or not (earlier and is_as_expected(row.outcome, earlier.outcome)):
        return row
    return replace(row, plain_runs=earlier.plain_runs, confirmed=earlier.confirmed)


def _as_published(row: Row) -> Variant:
    """A line's number differs in every release, and a twin that matched has printed the same values twice."""
    stdout = None if row.outcome.legitimate and row.script.is_valid else row.outcome.stdout
    return Variant.of(replace(row, outcome=replace(row.outcome, raised_at=None, stdout=stdout)))


def publish_places() -> list[ErrmatrixError]:
    """Where the newest releases raise each error. Pillow's own environment comes last, and so counts."""
    places: dict[str, SourceLine] = {}
    failures = []
    for results in newest_results(Matrix.of(read_record(FOLDER))):
        fleet = _selected(**{results.environment.library: results.environment.version}).fleet(TerminalProgress())
        places |= measure_places(fleet, results.results)
        failures += fleet.failures
    if not failures:
        write_places(places)
    return failures


def _place_of(environment: Environment) -> ColumnKey:
    return f"{environment.library} {environment.version}", runtime_of(environment)


def take_in(publication: Publication, paths: Sequence[str]) -> None:
    """A node's CPU results get a column of their own, since a release's column has another Python, NumPy and processor.

    A GPU's column and its node's CPU column are only ever replaced together.
    """
    loaded = load_results(paths)
    plain = [each for each in loaded if not (each.environment.named_by_user or each.environment.layers)]
    on_gpu = [each.environment for each in plain if runtime_of(each.environment).on_gpu]
    earlier = set(map(_place_of, read_record(publication.folder).environments))
    taken = []
    for results in loaded:
        environment = results.environment
        has_gpu = any(_is_host_of(gpu, environment) for gpu in on_gpu)
        if results in plain and runtime_of(environment) != CPU:
            taken.append(results)
        elif results in plain and (has_gpu or (results.origin and results.origin.slot == NODE_SLOT)):
            if not has_gpu and (_place_of(environment)[0], CUDA) in earlier:
                raise UsageError(
                    f"{environment.name} would replace the twin of a published CUDA column. {_WHOLE_FOLDER}"
                )
            host = replace(environment, name=f"{environment.name}-node", is_gpu_host=True)
            taken.append(replace(results, environment=host))
        else:
            reason = "only a plain release from a GPU node or in another mode is taken in"
            print(f"Left out {environment.name}: {reason}.", file=sys.stderr)
    for gpu in (each for each in on_gpu if not any(_is_host_of(each, other.environment) for other in plain)):
        raise UsageError(f"{gpu.name} comes without the CPU results that were measured with it. {_WHOLE_FOLDER}")
    publication.add(*taken)


def _is_host_of(gpu: Environment, other: Environment) -> bool:
    return not differences(replace(gpu, device=CPU.device, mode=CPU.mode, gpu=None), other)


def write_reports() -> Path:
    matrix = Matrix.of(read_record(FOLDER))
    write_atomically(Path(CHECKED), render_checked(matrix))
    causes, coverage = read_root_causes(REPORTS / "causes.toml"), measure_coverage(REPORTS)
    write_atomically(REPORTS / "findings.md", render_findings(matrix, causes))
    write_atomically(REPORTS / FILE, render_replays(matrix))
    write_atomically(REPORTS / "coverage.md", coverage.as_markdown())
    write_atomically(
        REPORTS / "worklist.md", as_markdown(rank_checks(newest_results(matrix), [matrix]), WORKLIST_LENGTH)
    )
    page = write_report(matrix, REPORTS, causes, coverage)["page"]
    # With the rows of every tier it would be half of the repository. `errmatrix report published:all` writes that one.
    write_atomically(REPORTS / "matrix.json", render_json(matrix, "written"))
    return page


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--again", action="append", default=[], metavar="TEXT")
    parser.add_argument("--only", action="append", default=[], metavar="TEXT")
    parser.add_argument("--add", action="append", default=[], metavar="RESULTS")
    parser.add_argument("--reports-only", action="store_true")
    arguments = parser.parse_args()
    publication = Publication(FOLDER, CaseSelection(tiers=TIERS), arguments.again, arguments.only)
    if arguments.add:
        take_in(publication, arguments.add)
    if not (arguments.reports_only or arguments.add):
        failures = [each for step in PLAN for each in publication.measure(step.releases, step.confirm, step.tiers)]
        failures += publish_places()
        reasons = [f"- {markdown_text(str(failure).splitlines()[0])}" for failure in failures]
        lines = ["# Releases that could not be recorded", "", *(reasons or ["None."])]
        write_atomically(REPORTS / "unavailable.md", "\n".join(lines) + "\n")
        print(*failures, sep="\n", file=sys.stderr)
    publication.add()
    print(write_reports())


if __name__ == "__main__":
    try:
        main()
    except ErrmatrixError as failure:
        print(f"error: {failure}", file=sys.stderr)
        sys.exit(failure.exit_code)
