"""Judging new results against a baseline. Every form of `check` uses this."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from errmatrix.catalogue.selection import is_selected
from errmatrix.common.model import TIERS, CaseInfo, Environment, Outcome, Results, Row, Tier
from errmatrix.common.subjects import library_of
from errmatrix.reporting.gate.known import KnownChange, is_covered
from errmatrix.reporting.gate.report import CheckReport, Difference, Pairing
from errmatrix.reporting.gate.review import Review
from errmatrix.results.comparison.accidents import with_accidents_marked
from errmatrix.results.comparison.changes import gate_change
from errmatrix.results.comparison.kinds import REGRESSIONS, SEVERITY
from errmatrix.results.storage.luck import read_luck
from errmatrix.running.runtimes import runtime_of


@dataclass(frozen=True)
class Judge:
    """Compares results under the user's terms: what is excused, what fails, and what is left out.

    `other_tiers` has the ids of the baseline's cases that are not in `tiers`, and `other_libraries` likewise.
    """

    known: Sequence[KnownChange] = ()
    fail_on: Collection[str] = frozenset(REGRESSIONS)
    keywords: Sequence[str] = ()
    without: Collection[str] = ()
    tiers: tuple[Tier, ...] = TIERS
    other_tiers: Collection[str] = ()
    review: Review = field(default_factory=Review)
    libraries: tuple[str, ...] = ()
    other_libraries: Collection[str] = ()

    def report(self, pairs: Iterable[tuple[Results, Results]]) -> CheckReport:
        by_case = defaultdict(list)
        for entry in self.known:
            for case in entry.cases:
                by_case[case].append(entry)
        report = CheckReport([], [], [], [])
        used: set[KnownChange] = set()
        tested: set[KnownChange] = set()
        for old, new in pairs:
            pairing, rows = self._pair_rows(with_accidents_marked(old), new)
            report.pairings.append(pairing)
            luck = read_luck(old.luck)
            for before, after in rows:
                entries = [entry for entry in by_case[after.case] if entry.applies_to(new.environment)]
                tested.update(entries)
                change = self.review.applied(after, gate_change(before, after, luck))
                if change and luck.is_unsteady(before, old.environment):
                    pairing.compared.remove(after)
                    pairing.skipped.append((before, "its valid calls fail at random in the baseline's release"))
                elif change:
                    concerned = tuple(entry for entry in entries if entry.concerns(after, change))
                    used.update(concerned)
                    known = concerned if is_covered(change, concerned, self.fail_on) else ()
                    fails = not known and any(kind in self.fail_on for kind in change.kinds)
                    report.differences.append(Difference(pairing.old, pairing.new, before, after, change, known, fails))
        report.differences.sort(
            key=lambda each: (not each.fails, SEVERITY[each.change.kind], each.new.case, each.environment.name)
        )
        report.stale = [entry for entry in self.known if entry in tested and entry not in used]
        return report

    def reason_to_skip(self, row: Row, environment: Environment) -> str | None:
        """Return why the options leave out a baseline row recorded in `environment`, or None if they do not."""
        if not is_selected(row.case, self.keywords):
            return "left out by -k"
        if row.case in self.other_tiers:
            return "left out by --tier"
        if row.case in self.other_libraries:
            return "left out by --library"
        if left_out := environment.subjects_of(row.script.source).intersection(self.without):
            return f"left out by --without {','.join(sorted(left_out))}"
        return None

    def _pair_rows(self, old: Results, new: Results) -> tuple[Pairing, list[tuple[Row, Row]]]:
        pairing = Pairing(old.environment, new.environment)
        later = {row.key: row for row in new.results}
        rows, cases, by_script = [], old.case_info, {_script_of(row): row for row in new.results}
        for before in old.results:
            after = later.pop(before.key, None)
            has_left = after is None and before.is_retired
            if has_left and (same := by_script.get(_script_of(before))):
                before, after = _under_one_name(before, same)
            if after and after.outcome.check_error and before.outcome.verdict == "legitimate":
                after = _as_wrong_result(after)
            if after is None:
                pairing.removed += 1
            if reason := self.reason_to_skip(before, old.environment) or _excuse(
                before, after, new, cases[before.case]
            ):
                pairing.skipped.append((before, reason))
            elif after is None:
                (pairing.retired if has_left else pairing.absent).append(before)
            elif before.outcome.kind == "not_run":
                pairing.unmeasured.append(before)
            elif after.outcome.kind == "not_run":
                pairing.not_run.append(after)
            elif after.other_build:
                pairing.other_build.append(after)
            else:
                pairing.compared.append(after)
                rows.append((before, after))
        left_out = {*self.other_tiers, *self.other_libraries} if later else set()
        added = [row for row in later.values() if is_selected(row.case, self.keywords) and row.case not in left_out]
        pairing.added = len(added)
        pairing.not_run += [row for row in added if row.outcome.kind == "not_run"]
        lacking = old.environment.installed - new.environment.installed - set(self.without)
        # A subset needs only the packages that its own scripts import.
        if self.keywords or self.libraries or new.scope.is_partial:
            lacking &= {name for row in pairing.absent for name in old.environment.subjects_of(row.script.source)}
        pairing.missing = sorted(lacking)
        pairing.lacks_results = _lacks_results(old, new, rows) if rows else None
        return pairing, rows


def _lacks_results(old: Results, new: Results, rows: list[tuple[Row, Row]]) -> str | None:
    had, has = (any(row.result for row in side) for side in zip(*rows, strict=True))
    if has and not any(row.result for row in old.results):
        way_out = "--update adds them" if old.origin else "Of the published releases, only the newest have them"
        return f"The baseline {old.environment.name} holds no results, so a changed one would not show. {way_out}."
    if had and not has and any(after.outcome.kind != "unsupported" for before, after in rows if before.result):
        return f"{new.environment.name} holds no results, so a changed one would not show. Record it again."
    return None


def _script_of(row: Row) -> tuple[str, str | None]:
    return row.script.source, row.script.legitimate_if


def _under_one_name(before: Row, same: Row) -> tuple[Row, Row | None]:
    """Pair a retired repro with a row of the same script, or with None if their controls differ and one failed."""
    if "unsupported" in (before.outcome.kind, same.outcome.kind) and before.control != same.control:
        return before, None
    ungraded = {"grading": None, "grading_outcome": None}
    return replace(before, script=same.script, **ungraded), replace(
        same, case=before.case, repro=before.repro, **ungraded
    )


def _as_wrong_result(row: Row) -> Row:
    """Count a result as wrong if the case's check raised on it, since that check passed in the baseline."""
    return replace(row, outcome=Outcome("accepted", returned=f"a result whose check raises {row.outcome.check_error}"))


def _excuse(before: Row, after: Row | None, new: Results, case: CaseInfo) -> str | None:
    """Return the reason why a baseline row can safely go uncompared, or None if there is none."""
    if after is None and not is_selected(before.case, new.subset):
        return "left out by the recording's -k"
    if after is None and case.tier not in new.tiers:
        return "left out by the recording's --tier"
    if after is None and new.libraries and library_of(case.operation, before.script.source) not in new.libraries:
        return "left out by the recording's --library"
    if after is None and runtime_of(new.environment).checks_memory and not _lacks_packages(before, new):
        return "not accepted in this build, which is for the check in eager to judge"
    if after is None and before.outcome.kind == "unsupported":
        return "unsupported in the baseline"
    if after and after.outcome.check_error and before.outcome.verdict == "unchecked":
        return "unchecked in the baseline, and its legitimate_if raises"
    return None


def _lacks_packages(row: Row, results: Results) -> bool:
    return not results.environment.subjects_of(row.script.source) <= results.environment.installed
