"""`check --update`: writing a first baseline, or making the build at hand the new one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from errmatrix.catalogue.corpus import Entry
from errmatrix.catalogue.editions import newest_edition
from errmatrix.catalogue.selection import CaseSelection, is_selected, matching
from errmatrix.common.errors import EnvironmentFailure, ErrmatrixError, UsageError
from errmatrix.common.files import exclusively
from errmatrix.common.messages import behaviour
from errmatrix.common.model import BASELINE_SLOT, CaseInfo, Environment, Results, Row, Scope
from errmatrix.common.progress import SILENT, Progress
from errmatrix.reporting.gate.checking import Terms, like_baseline
from errmatrix.reporting.gate.judge import Judge
from errmatrix.reporting.gate.known import KnownChange
from errmatrix.reporting.gate.known_file import read_known, remove_known
from errmatrix.reporting.gate.pairing import check_devices
from errmatrix.reporting.gate.replaying import answer, can_replay, modules_of_baselines, with_corpus
from errmatrix.reporting.gate.report import Difference
from errmatrix.results.comparison.changes import compare, crashes_after_silence
from errmatrix.results.recording.expecting import by_key, of_nearest_release
from errmatrix.results.recording.recorder import FEW, check_name, modules_in, named, runnable_rows
from errmatrix.results.recording.replay import failures_among, rows_for_mode
from errmatrix.results.recording.results_file import assemble
from errmatrix.results.storage.files import read_results, write_baseline
from errmatrix.results.storage.loading import Source, load_sources, results_in
from errmatrix.results.storage.luck import Luck, newest_luck
from errmatrix.results.storage.published import is_published
from errmatrix.results.storage.record import version_key
from errmatrix.running.execution.client import Worker
from errmatrix.running.execution.fleet import Fleet
from errmatrix.running.execution.selection import EnvironmentSelection
from errmatrix.running.runtimes import runtime_of


@dataclass
class BaselineUpdate:
    """The result of updating one baseline file. `accepted` holds the changes that it now expects."""

    path: Path
    results: Results
    created: bool
    added: list[Row]
    dropped: list[Row]
    accepted: list[Difference]


@dataclass
class UpdateReport:
    baselines: list[BaselineUpdate] = field(default_factory=list)
    dropped_known: list[KnownChange] = field(default_factory=list)
    failures: list[ErrmatrixError] = field(default_factory=list)


def update_baseline(
    baseline: Path | str,
    environments: EnvironmentSelection,
    cases: CaseSelection,
    terms: Terms,
    *,
    name: str | None = None,
    out: Path,
    prune: bool = False,
    keeps_libraries: bool = True,
    progress: Progress = SILENT,
) -> UpdateReport:
    """Write or refresh a baseline: a .json file for one environment, or a folder with a file for each.

    Rows of cases that `cases` does not know are run again and stay, unless `prune` is given. With
    `keeps_libraries`, the libraries are those that the baseline was made with.
    """
    if is_published(baseline):
        raise UsageError(f"{baseline} cannot be updated. Give a path of your own, such as baseline.json.")
    path = Path(baseline)
    is_file = path.is_file() or (path.suffix == ".json" and not path.is_dir())
    sources = load_sources([path] if path.is_file() else results_in(path) if path.is_dir() else [])
    earlier = [source.results for source in sources]
    fleet = like_baseline(environments, earlier if is_file else []).fleet(progress)
    check_name(name, fleet)
    if is_file and len(fleet.targets) * len(fleet.columns) > 1:
        raise UsageError(f"{path} holds one environment, and several are selected. Give a folder as the baseline.")
    if keeps_libraries and all(each.libraries for each in earlier):
        cases = replace(cases, libraries=sorted({name for each in earlier for name in each.libraries}))
    entries = _entries(cases, earlier, fleet, out / "corpus")
    if fleet.failures:
        return UpdateReport(failures=fleet.failures)
    known = read_known(terms.known, earlier, entries) if terms.known else []
    owners = dict(pair for each in earlier if cases.libraries for pair in each.library_of_case.items())
    judge = replace(
        replace(terms, known=None, keywords=(), libraries=()).judge(earlier),
        keywords=cases.keywords,
        other_libraries={case for case, name in owners.items() if name not in cases.libraries},
    )
    scope = Scope(tuple(cases.keywords), tuple(cases.tiers), tuple(cases.libraries))
    updater = _Updater(entries, judge, scope, prune, progress, newest_luck())

    def work(worker: Worker, _: object) -> BaselineUpdate:
        environment = named(worker.identify(), name, fleet, worker.settings.column)
        own = next((each for each in sources if is_file or each.results.environment.name == environment.name), None)
        if own and own.results.environment.named_by_user and not name:
            environment = structs.replace(environment, name=own.results.environment.name, named_by_user=True)
        file = own.path if own and own.path else path if is_file else path / f"{environment.name}.json"
        # After a new version, a folder's only baseline still has the user's own cases for it.
        predecessor = own or (sources[0] if len(sources) == 1 and _is_like(sources[0], environment) else None)
        return updater.update(worker, environment, file, predecessor.results if predecessor else None)

    updates = fleet.each(work, modules=sorted({*modules_in(entries), *modules_of_baselines(earlier)}))
    untouched = [source.results for source in sources if source.path not in {update.path for update in updates}]
    asked = [entry for entry in known if entry.cases.isdisjoint(judge.other_libraries)]
    stale = [entry for entry in asked if _is_stale(entry, updates, untouched, cases.keywords)]
    if terms.known and stale:
        remove_known(terms.known, stale)
    return UpdateReport(updates, stale, fleet.failures)


def _entries(cases: CaseSelection, earlier: Sequence[Results], fleet: Fleet, folder: Path) -> list[Entry]:
    """Return the selected entries, generating missing repros. A -k text may match cases only the baseline has."""
    known = cases.all_ids()
    ids = matching({*known, *(case for results in earlier for case in results.case_info)}, cases.keywords)
    entries = [cases.entry(case_id) for case_id in ids if case_id in known]
    entries = cases.of_the_libraries(entries, {name for each in earlier for name in each.library_of_case.values()})
    if all(entry.repros for entry in entries):
        return entries
    from errmatrix.generation.written.missing import fill_gaps

    return fill_gaps(entries, cases, fleet, folder)


def _is_like(source: Source, environment: Environment) -> bool:
    recorded = source.results.environment
    return (recorded.library, runtime_of(recorded)) == (environment.library, runtime_of(environment))


def _stands_for(stored: Row | None, fresh: Row, luck: Luck) -> bool:
    """Whether a stored row can stay: the fresh one differs only by chance, as in a stray access's signal."""
    if stored is None or stored.other_build or stored.outcome.kind == "not_run":
        return False
    has_same_texts = (stored.script, stored.control, stored.grading) == (fresh.script, fresh.control, fresh.grading)
    is_new_crash = crashes_after_silence(stored, fresh, luck)
    return (
        has_same_texts
        and behaviour(stored.outcome) == behaviour(fresh.outcome)
        and bool(stored.result) == bool(fresh.result)
        and not (compare(stored, fresh) or is_new_crash)
    )


def _is_same_release(stored: Environment, fresh: Environment, *, is_narrow: bool) -> bool:
    """Whether the stored environment can stay. Version suffixes, which change at every commit, are ignored.

    After a partial update (`is_narrow`) versions do not matter, since most rows are still the stored environment's.
    """
    if (fresh.named_by_user and fresh.name != stored.name) or not fresh.installed <= stored.installed:
        return False

    def releases(environment: Environment) -> object:
        versions = {name: version_key(environment.version_of(name)).release for name in environment.installed}
        return versions, environment.python.split(".")[:2], environment.platform, environment.lacks, environment.gpu

    return is_narrow or releases(stored) == releases(fresh)


def _expectations(results: Results) -> Results:
    """Return the results without what varies even if no outcome does: the time, digests and errmatrix's version."""
    environment = structs.replace(results.environment, builds={})
    return structs.replace(results, environment=environment, origin=None, errmatrix=None)


def _is_stale(
    entry: KnownChange, updates: Sequence[BaselineUpdate], untouched: Sequence[Results], keywords: Sequence[str]
) -> bool:
    """Whether a known change can go: an updated baseline now expects it, and no untouched baseline needs it."""
    if any(entry.cases & other.case_info.keys() and entry.applies_to(other.environment) for other in untouched):
        return False
    for update in (each for each in updates if not each.created and is_selected(entry.case, keywords)):
        if not entry.cases.isdisjoint(update.results.case_info):
            if entry.applies_to(update.results.environment):
                return True
        elif any(row.case == entry.case for row in update.dropped):
            return True
    return False


@dataclass
class _Updater:
    entries: Sequence[Entry]
    judge: Judge
    scope: Scope
    prune: bool
    progress: Progress
    luck: Luck

    def update(self, worker: Worker, environment: Environment, path: Path, old: Results | None) -> BaselineUpdate:
        old = with_corpus(old, self.entries) if old else Results(environment, [])
        check_devices(old.environment, environment)
        runnable = runnable_rows(self.entries, environment, self.progress)
        # A baseline's rejections have to be certain, so doubtful rows run alone, where a rejection is rerun.
        fresh = [
            structs.replace(row, alone=row.alone or row.case in self.luck.unchecked)
            for row in runnable
            if self._is_asked_for(row, environment)
        ]
        wanted = rows_for_mode(worker, [*fresh, *self._rows_that_stay(old, fresh, environment)], self.progress)
        expected = by_key(old.results) or (of_nearest_release(environment) if len(wanted) > FEW else {})
        rows = answer(worker, environment, wanted, self.progress, expected)
        if not rows:
            raise UsageError(f"{environment.name} can run none of the selected cases. Change -k or the environment.")
        if failures := failures_among(rows, environment.name, f"{path} stays as it was."):
            raise failures[0]
        cases = {**old.case_info, **{entry.info.id: entry.info for entry in self.entries}}
        with exclusively(path):
            current = read_results(path) if path.exists() else None  # Another update may have saved meanwhile.
            results = self._merged(current, environment, rows, cases)
            if current is None or _expectations(results) != _expectations(current):
                write_baseline(path, results)
        before, after = {row.key for row in old.results}, {row.key for row in results.results}
        return BaselineUpdate(
            path,
            results,
            created=current is None,
            added=[row for row in rows if row.key not in before],
            dropped=[row for row in old.results if row.key not in after] if current else [],
            accepted=self.judge.report([(old, structs.replace(results, results=rows))]).differences,
        )

    def _rows_that_stay(self, old: Results, fresh: Sequence[Row], environment: Environment) -> list[Row]:
        """Return the baseline's rows to run again and keep: unretired ones whose case has no repro in `fresh`."""
        if self.prune:
            return []
        replaced = {row.case for row in fresh}
        rows = [row for row in old.results if row.case not in replaced and self._is_asked_for(row, old.environment)]
        rows = [row for row in rows if not row.is_retired]
        for row in rows:
            if row.outcome.kind != "unsupported" and not can_replay(row, environment):
                lacking = environment.subjects_of(row.script.source) - environment.installed
                raise EnvironmentFailure(
                    f"{environment.name} cannot run {row.case} of the baseline: it lacks "
                    f"{' and '.join(sorted(lacking)) or 'its script'}. Install that, or drop such rows with --prune."
                )
        return [row for row in rows if can_replay(row, environment)]

    def _is_asked_for(self, row: Row, environment: Environment) -> bool:
        return self.judge.reason_to_skip(row, environment) is None

    def _merged(
        self, current: Results | None, environment: Environment, rows: list[Row], cases: dict[str, CaseInfo]
    ) -> Results:
        """Merge the rows into the baseline with the least change, so that updates on two branches merge in git.

        Build digests are dropped, since a baseline applies to any build.
        """
        environment = structs.replace(environment, builds={})
        if current is None:
            return assemble(environment, rows, cases, BASELINE_SLOT, self.scope)
        kept = [row for row in current.results if not self._is_asked_for(row, current.environment)]
        stored = {row.key: row for row in current.results}
        steady = [stored[row.key] if _stands_for(stored.get(row.key), row, self.luck) else row for row in rows]
        if _is_same_release(current.environment, environment, is_narrow=bool(kept)):
            environment = structs.replace(current.environment, builds={})
        # A file that is updated in part keeps its edition, and all that it stood for.
        results = assemble(
            environment,
            [*kept, *steady],
            {**current.case_info, **cases},
            BASELINE_SLOT,
            current.scope.joined(self.scope),
        )
        is_baseline = current.origin and current.origin.slot == BASELINE_SLOT
        edition = current.edition and (current.edition if kept else newest_edition())
        return structs.replace(
            results,
            origin=current.origin if is_baseline else results.origin,
            edition=edition,
            luck=current.luck if kept else results.luck,
        )
