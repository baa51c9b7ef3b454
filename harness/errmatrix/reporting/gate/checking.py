"""The two forms of `check`: a baseline against a build, and a baseline against a recording."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from errmatrix.catalogue.selection import check_libraries, matching
from errmatrix.common.errors import UsageError, did_you_mean, raise_worst
from errmatrix.common.model import TIERS, Results, Shard, Tier, in_tier_order
from errmatrix.common.progress import SILENT, Progress
from errmatrix.common.subjects import BUNDLED, canonical_name
from errmatrix.common.text import counted
from errmatrix.reporting.gate.judge import Judge
from errmatrix.reporting.gate.known import entries_for
from errmatrix.reporting.gate.known_file import append_known, read_known
from errmatrix.reporting.gate.locating import measure_native_lines
from errmatrix.reporting.gate.pairing import baseline_for, pair_up, staleness
from errmatrix.reporting.gate.replaying import (
    count_new_repros,
    modules_of_baselines,
    replay_baseline,
    stored_entries,
    with_corpus,
)
from errmatrix.reporting.gate.report import CheckReport
from errmatrix.reporting.gate.review import Review, read_review
from errmatrix.reporting.worklist.places import SourceLine
from errmatrix.results.comparison.kinds import REGRESSIONS
from errmatrix.results.recording.recorder import check_name, named
from errmatrix.results.storage.files import write_results
from errmatrix.results.storage.journal import Journal, slot_of_check
from errmatrix.results.storage.loading import load_results, load_sources
from errmatrix.results.storage.published import is_published
from errmatrix.results.storage.shards import part_of
from errmatrix.running.execution.client import Worker
from errmatrix.running.execution.selection import EnvironmentSelection
from errmatrix.running.runtimes import runtime_of


@dataclass(frozen=True)
class Terms:
    """The options of a check as the user gave them, before any file is read."""

    known: Path | None = None
    fail_on: Collection[str] = frozenset(REGRESSIONS)
    keywords: Sequence[str] = ()
    without: Sequence[str] = ()
    tiers: Sequence[Tier] = ()
    libraries: tuple[str, ...] = ()

    def asked_of(self, baseline: Results) -> Results:
        """Return the baseline without a published release's private tier, unless the terms name tiers."""
        cases = baseline.case_info
        rows = [row for row in baseline.results if self.tiers or cases[row.case].tier in baseline.tiers]
        return structs.replace(baseline, results=rows) if baseline.origin is None and rows else baseline

    def judge(self, results: Sequence[Results]) -> Judge:
        """Validate the terms' names against the results and return a Judge. `tiers` defaults to the results'."""
        matching({row.case for each in results for row in each.results}, self.keywords, "case of the baseline")
        packages = {*BUNDLED, *(name for each in results for name in each.environment.packages)}
        without = [canonical_name(name) for typed in self.without for name in typed.split(",")]
        if unknown := [name for name in without if name not in packages]:
            raise UsageError(
                f"--without {unknown[0]!r} is no package of the baseline.{did_you_mean(unknown[0], packages)} "
                f"It has {', '.join(sorted(packages))}."
            )
        tiers = in_tier_order(self.tiers) or in_tier_order(*(each.tiers for each in results)) or TIERS
        other_tiers = {case.id for each in results for case in each.case_info.values() if case.tier not in tiers}
        known = read_known(self.known, results) if self.known else ()
        review = read_review(self.known, [row for each in results for row in each.results]) if self.known else Review()
        owners = dict(pair for each in results if self.libraries for pair in each.library_of_case.items())
        if results:
            check_libraries(self.libraries, set(owners.values()), "case in the baseline")
        others = {case for case, name in owners.items() if name not in self.libraries}
        return Judge(known, self.fail_on, self.keywords, without, tiers, other_tiers, review, self.libraries, others)


@dataclass
class Comparison:
    """The pairs of results that a check compares. They can be judged again without running anything.

    `places` has, by environment and repro, the measured lines of the new errors that fail the check.
    """

    terms: Terms
    pairs: list[tuple[Results, Results]]
    others: list[Results] = field(default_factory=list)
    unpaired: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    shard: Shard | None = None
    places: dict[str, dict[str, SourceLine]] = field(default_factory=dict)

    def report(self) -> CheckReport:
        judge = self.terms.judge([*(results for pair in self.pairs for results in pair), *self.others])
        report = replace(judge.report(self.pairs), unpaired=self.unpaired, problems=self.problems, notices=self.notices)
        report.shard = self.shard
        report.differences = [
            replace(each, place=self.places.get(each.environment.name, {}).get(each.new.repro))
            for each in report.differences
        ]
        for pairing in report.pairings:
            if not (
                pairing.compared
                or pairing.not_run
                or pairing.unmeasured
                or pairing.other_build
                or pairing.missing
                or pairing.retired
            ):
                raise UsageError(
                    f"Nothing to compare: {pairing.old.name} and {pairing.new.name} ran no repro in common. "
                    "Record both with the same corpus and selection, or use `errmatrix check BASELINE --python PATH`."
                )
        return report

    def acknowledge(self, path: Path, reason: str, link: str | None = None, keywords: Sequence[str] = ()) -> int:
        """Add the failures that match `keywords` to a known-changes file and use it. Return the entry count."""
        failures = self.report().failures
        chosen = set(matching({each.new.case for each in failures}, keywords, "case that fails"))
        changes = [
            (each.new, each.change, each.environment, each.owners[0]) for each in failures if each.new.case in chosen
        ]
        entries = entries_for(changes, reason, link)
        if entries:
            append_known(path, entries)
            self.terms = replace(self.terms, known=path)
        return len(entries)


def compare_files(old: Path | str, new: Path | str, terms: Terms) -> Comparison:
    before, after = list(map(terms.asked_of, load_results([old]))), load_sources([new])
    if is_published(old):  # Of the whole record, the devices and the modes that were recorded are meant.
        recorded = {runtime_of(source.results.environment) for source in after}
        before = [each for each in before if runtime_of(each.environment) in recorded] or before
    pairs = pair_up(before, after)
    paired = {source.results.environment.name for _, source in pairs}
    unpaired = [source.results for source in after if source.results.environment.name not in paired]
    copies = [source.path for results, source in pairs if results == source.results and results.origin]
    return Comparison(
        terms,
        [(results, source.results) for results, source in pairs],
        others=unpaired,
        unpaired=sorted(results.environment.name for results in unpaired),
        problems=[problem for results, source in pairs if (problem := staleness(results, source, unpaired))],
        notices=[f"{path} is the very recording that the baseline is, so it cannot differ." for path in copies],
    )


def load_baselines(baseline: Path | str) -> list[Results]:
    if not is_published(baseline) and not Path(baseline).exists():
        raise UsageError(
            f"The baseline {baseline} does not exist. Check the path, or write it with "
            f"`errmatrix check {baseline} --update`."
        )
    return load_results([baseline])


def like_baseline(environments: EnvironmentSelection, baselines: Sequence[Results]) -> EnvironmentSelection:
    """Default the modes to those of the baselines, and the device to the baseline's if there is only one."""
    environments = replace(environments, mode=environments.mode or [each.environment.mode for each in baselines])
    if environments.device or len(baselines) != 1:
        return environments
    recorded = baselines[0].environment
    is_blocking = environments.launch_blocking or bool(recorded.gpu and recorded.gpu.launch_blocking)
    return replace(environments, device=[recorded.device], launch_blocking=is_blocking)


def compare_build(
    baseline: Path | str,
    environments: EnvironmentSelection,
    terms: Terms,
    *,
    name: str | None = None,
    corpus: Path | None = None,
    out: Path | None = None,
    shard: Shard | None = None,
    progress: Progress = SILENT,
) -> Comparison:
    """Replay the baseline's own scripts in each environment. With `out`, the new results are kept there."""
    journal, slot = out and Journal(out / "results"), slot_of_check(shard, name, environments.builds)
    if journal:  # Before anything can fail, so that no earlier file passes for this run's.
        journal.begin(slot)
    entries = stored_entries(corpus)
    baselines = [with_corpus(terms.asked_of(each), entries) for each in load_baselines(baseline)]
    judge = terms.judge(baselines)
    fleet = like_baseline(environments, baselines).fleet(progress)
    check_name(name, fleet)
    if out and not is_published(baseline) and Path(baseline).resolve().is_relative_to(out.resolve() / "results"):
        raise UsageError(f"--out {out} would write over the baseline. Choose another folder, or use --update.")

    def work(worker: Worker, _: object) -> tuple[Results, Results]:
        environment = named(worker.identify(), name, fleet, worker.settings.column)
        old = baseline_for(baselines, environment)
        if shard:
            old = part_of(old, shard, (row for row in old.results if not judge.reason_to_skip(row, old.environment)))
        new = structs.replace(replay_baseline(worker, environment, old, judge, progress), shard=shard)
        if out:
            part = f".shard-{shard.number}-of-{shard.count}" if shard else ""
            write_results(out / "results" / f"{environment.name}{part}.json", new)
        failing = [each.new for each in judge.report([(old, new)]).failures]
        places[environment.name] = measure_native_lines(worker, failing)
        return old, new

    places: dict[str, dict[str, SourceLine]] = {}
    pairs = fleet.each(work, modules=modules_of_baselines(baselines))
    if journal and not fleet.failures:
        journal.forget(slot)
    # An environment that failed beside others that ran is a fault in the report. Bad usage outranks that.
    raise_worst(failure for failure in fleet.failures if isinstance(failure, UsageError) or not pairs)
    checked = {old.environment.name for old, _ in pairs}
    others = [each for each in baselines if each.environment.name not in checked]
    notices = [f"The baseline {each.environment.name} was not checked: no such environment ran." for each in others]
    added = max(
        count_new_repros(baseline_for(baselines, new.environment), new.environment, entries) for _, new in pairs
    )
    if added and not is_published(baseline):
        notices.append(f"The corpus has {counted(added, 'repro')} that the baseline lacks. --update takes them in.")
    if shard:
        notices.append(
            f"Run `errmatrix check {baseline} FOLDER` on the files of all shards: it fails if one is missing."
        )
    problems = list(map(str, fleet.failures))
    return Comparison(terms, pairs, baselines, problems=problems, notices=notices, shard=shard, places=places)
