"""The steps of `generate`, `record`, `run` and `report`. Hypothesis is imported only to generate something."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from errmatrix.catalogue.corpus import Entry
from errmatrix.catalogue.selection import CaseSelection, contains, parse_kinds
from errmatrix.common.errors import ErrmatrixError, UsageError, raise_worst
from errmatrix.common.files import write_atomically
from errmatrix.common.model import TIERS, Results
from errmatrix.common.progress import SILENT, Progress
from errmatrix.common.subjects import BUILTIN_FAMILIES
from errmatrix.common.text import counted, listed
from errmatrix.results.recording.recorder import RecordOptions, announce, modules_in, record_entries
from errmatrix.running.execution.selection import EnvironmentSelection

if TYPE_CHECKING:
    from errmatrix.generation.written.generator import GenerationOptions, GenerationReport
    from errmatrix.results.matrix.matrix import Matrix


class Report(dict[str, Path]):
    """The paths of the `page`, the `markdown` and the `json`, with the `matrix` that they show."""

    def __init__(self, paths: dict[str, Path], matrix: "Matrix") -> None:
        super().__init__(paths)
        self.matrix = matrix


@dataclass
class Run:
    """What `run` wrote. It has no `report` if no environment was recorded."""

    files: dict[Path, Results]
    failures: list[ErrmatrixError]
    matrix: "Matrix | None"
    report: dict[str, Path]


def generate_corpus(
    cases: CaseSelection,
    environments: EnvironmentSelection,
    folder: Path,
    options: "GenerationOptions",
    progress: Progress = SILENT,
) -> "GenerationReport":
    from errmatrix.generation.derivation.bundled import Deriver, selected_operations
    from errmatrix.generation.derivation.deriving import with_limits
    from errmatrix.generation.written.generator import (
        GenerationReport,
        check_destination,
        generate_cases,
        modules_of_cases,
    )

    fleet = replace(environments, mode=(), every_repro=False).fleet(progress)  # A repro is the same in every mode.
    selected, operations = cases.cases(), selected_operations(cases)
    stems = [f"{family}/{each.slug}/" for each in operations for family in BUILTIN_FAMILIES]
    ids = [*stems, *(case.info.id for case in selected)]
    if others := [each for each in cases.keywords if not any(contains(case_id, each) for case_id in ids)]:
        replace(cases, keywords=others).ids()  # Raises unless each names a derived case.
    check_destination(folder)
    report = GenerationReport(str(folder))
    if selected:
        modules = modules_of_cases([case for case in selected if case.info.id in cases.user_cases], options)
        with fleet.all_at_once(modules) as workers:
            raise_worst(fleet.failures)  # With an environment missing, the same seed would give another corpus.
            report = generate_cases(selected, workers, folder, options, progress)
    if operations and not report.postponed:
        with with_limits(fleet).all_at_once(in_turn=True) as workers:
            raise_worst(fleet.failures)
            Deriver(workers, folder, cases.keywords, options, report, progress).run(operations)
    if len(report.skipped) == len(selected) + len(operations):
        raise UsageError(
            "None of the selected cases can run in these environments. "
            "Add --torch, --pillow, --package or --device, or change -k."
        )
    if report.skipped:
        progress.warn(
            f"Skipped {counted(len(report.skipped), 'case')} whose library or device is in none of the environments."
        )
    if report.invalid_seeds:
        progress.warn(
            f"Left out seeds that this release refuses, of {listed(report.invalid_seeds, 5)}. --json says why."
        )
    if report.postponed:
        progress.warn(
            f"The budget ran out before {counted(len(report.postponed), 'case')}, from {report.postponed[0]} on. "
            "Raise --budget, or use -k."
        )
    return report


def record_corpus(
    cases: CaseSelection, environments: EnvironmentSelection, options: RecordOptions, progress: Progress = SILENT
) -> dict[Path, Results]:
    announce(options)
    fleet = environments.fleet(progress)
    entries = cases.entries()
    if _own_cases_without_repros(entries, cases):
        from errmatrix.generation.written.missing import stored_repros

        entries = stored_repros(entries, cases, options.out / "corpus")
    way_out = "Use `errmatrix run`, or `errmatrix generate` and then --corpus errmatrix-corpus."
    if not any(entry.repros for entry in entries):
        raise UsageError(f"The corpus has no repro for the selected cases. {way_out}")
    if bare := _own_cases_without_repros(entries, cases):
        progress.warn(f"The corpus has no repro for {listed(bare, 10)}. {way_out}")
    files = record_entries(entries, fleet, _for_selection(options, cases))
    progress.fail(fleet.failures)
    return files


def run_all(cases: CaseSelection, environments: EnvironmentSelection, out: Path, progress: Progress = SILENT) -> Run:
    """Generate what has no repro yet, record, and report on every results file in `out`."""
    from errmatrix.reporting.report.writer import write_report
    from errmatrix.results.matrix.matrix import load_matrix

    options = RecordOptions(out)
    announce(options)
    fleet = environments.fleet(progress)
    entries = cases.entries()
    if not all(entry.repros for entry in entries):
        from errmatrix.generation.written.missing import fill_gaps

        entries = fill_gaps(entries, cases, fleet, out / "corpus")
    files = record_entries(entries, fleet, _for_selection(options, cases))
    matrix = load_matrix([options.folder]) if files else None
    done = Run(files, fleet.failures, matrix, write_report(matrix, out) if matrix else {})
    progress.fail(fleet.failures)
    return done


def _own_cases_without_repros(entries: list[Entry], cases: CaseSelection) -> list[str]:
    return [entry.info.id for entry in entries if not entry.repros and entry.info.id in cases.user_cases]


def _for_selection(options: RecordOptions, cases: CaseSelection) -> RecordOptions:
    options = replace(options, keywords=cases.keywords, tiers=tuple(cases.tiers), libraries=tuple(cases.libraries))
    return replace(
        options, modules=modules_in(replace(cases, tiers=TIERS).own_entries()) if options.scope.is_partial else ()
    )


def write_reports(
    results: Sequence[Path | str],
    out: Path,
    *,
    findings: bool,
    causes: Path | None,
    kinds: Sequence[str],
    progress: Progress = SILENT,
) -> Report:
    """The matrix of these results, and the files written for it."""
    from errmatrix.reporting.report.findings import render_findings
    from errmatrix.reporting.report.ranking import read_root_causes
    from errmatrix.reporting.report.replay_markdown import FILE, render_replays
    from errmatrix.reporting.report.writer import write_report
    from errmatrix.results.matrix.matrix import build_matrix, published_matrix
    from errmatrix.results.storage.loading import backwards_builds, load_results

    wanted, loaded = parse_kinds(kinds), load_results(results)
    for warning in backwards_builds(loaded):
        progress.warn(warning)
    matrix = build_matrix(loaded) if results else published_matrix()
    matrix = matrix.of_kinds(wanted) if wanted else matrix
    if wanted and not matrix.rows:
        raise UsageError(
            f"These results have no case of the kind {' or '.join(wanted)}. Change --kind, or leave it out."
        )
    root_causes = read_root_causes(causes) if causes else []
    paths = write_report(matrix, out, root_causes)
    if findings or causes:
        paths["findings"] = out / "findings.md"
        write_atomically(paths["findings"], render_findings(matrix, root_causes))
        if any(report.symptom for case in matrix.cases.values() for report in case.reports):
            paths["bug_reports"] = out / FILE
            write_atomically(paths["bug_reports"], render_replays(matrix))
    return Report(paths, matrix)
