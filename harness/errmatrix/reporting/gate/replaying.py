"""Running a baseline's own scripts in the build under test."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from errmatrix.catalogue.corpus import Entry
from errmatrix.catalogue.selection import CaseSelection
from errmatrix.common.model import TIERS, Environment, Results, Row, Scope, family_of
from errmatrix.common.progress import SILENT, Progress
from errmatrix.common.subjects import library_of, other_modules
from errmatrix.reporting.gate.crashes import confirmed
from errmatrix.reporting.gate.judge import Judge
from errmatrix.results.recording.expecting import Expected, by_key
from errmatrix.results.recording.replay import replay
from errmatrix.results.recording.results_file import assemble
from errmatrix.results.storage.journal import slot_for
from errmatrix.results.storage.luck import read_luck
from errmatrix.running.execution.client import Worker
from errmatrix.running.runtimes import can_run


def stored_entries(corpus: Path | None) -> list[Entry]:
    """Return the entries of the bundled corpus and of `corpus`, without importing any case file."""
    return [
        entry
        for folder in dict.fromkeys([None, corpus])
        for entry in CaseSelection(corpus=folder, tiers=TIERS).entries()
    ]


def with_corpus(baseline: Results, entries: Sequence[Entry]) -> Results:
    """Complete a baseline from the corpus: missing scripts, corrected checks, and which repros run alone."""
    repros = {(entry.info.id, repro.id): repro for entry in entries for repro in entry.repros}

    def completed(row: Row) -> Row:
        repro = repros.get(row.key)
        if repro and (not row.script.source or (repro.released_id and repro.script.source == row.script.source)):
            row = replace(row, script=repro.script, control=repro.control, grading=repro.grading)
        alone = row.alone or row.outcome.verdict == "unchecked" or bool(repro and repro.alone)
        return replace(row, alone=alone, is_harmless=row.is_harmless or bool(repro and repro.is_harmless))

    return replace(baseline, results=list(map(completed, baseline.results)))


def modules_of_baselines(baselines: Iterable[Results]) -> tuple[str, ...]:
    rows = (row for baseline in baselines for row in baseline.results)
    return other_modules(text for row in rows for text in (row.script.source, row.control))


def can_replay(row: Row, environment: Environment) -> bool:
    return bool(row.script.source) and environment.subjects_of(row.script.source) <= environment.installed


def replay_baseline(
    worker: Worker, environment: Environment, baseline: Results, judge: Judge, progress: Progress = SILENT
) -> Results:
    """Run the baseline's rows that the judge does not skip, and return the build's results."""
    rows = [
        row
        for row in baseline.results
        if can_replay(row, environment) and not judge.reason_to_skip(row, baseline.environment)
    ]
    answers = answer(worker, environment, rows, progress, by_key(rows))
    answers = confirmed(worker, rows, answers, read_luck(baseline.luck))
    scope = Scope(tuple(judge.keywords), judge.tiers, judge.libraries or baseline.libraries)
    return assemble(environment, answers, baseline.case_info, slot_for(environment.name), scope)


def answer(
    worker: Worker, environment: Environment, rows: Sequence[Row], progress: Progress, expected: Expected
) -> list[Row]:
    """Run the rows, and return them in the same order with their new outcomes."""
    answers = {}
    with progress.task(f"Replaying in {environment.name}", len(rows)) as advance:
        for row in replay(worker, rows, summarises=True, expected=expected):
            answers[row.key] = row
            advance(1)
    return [answers[row.key] for row in rows]


def count_new_repros(baseline: Results, environment: Environment, entries: Sequence[Entry]) -> int:
    """Count the corpus's runnable repros that the baseline lacks, within its families, tiers and libraries."""
    if baseline.subset:
        return 0
    keys, families = {row.key for row in baseline.results}, set(map(family_of, baseline.case_info))
    runnable = {
        (entry.info.id, repro.id)
        for entry in entries
        for repro in entry.repros
        if entry.info.family in families and entry.info.tier in baseline.tiers
        if can_run(environment, entry.info, repro.script)
        if not baseline.libraries or library_of(entry.info.operation, repro.script.source) in baseline.libraries
    }
    return len(runnable - keys)
