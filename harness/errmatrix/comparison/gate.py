"""`check`: pairing two sets of results, and judging their changes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from errmatrix.catalogue.corpus import bundled_corpus, case_ids
from errmatrix.catalogue.selection import matching
from errmatrix.comparison.changes import REGRESSIONS, SEVERITY, Change, compare
from errmatrix.comparison.known import KnownChange, append_known, entries_for, is_covered, read_known
from errmatrix.errors import UsageError, did_you_mean
from errmatrix.model import Environment, Results, Row
from errmatrix.results import load_results
from errmatrix.text import counted


@dataclass(frozen=True)
class Difference:
    """One repro that changed. `known` holds the entries that excuse it, if they do."""

    old_environment: Environment
    environment: Environment
    old: Row
    new: Row
    change: Change
    known: tuple[KnownChange, ...]
    fails: bool


@dataclass
class Pairing:
    """`missing` names the packages that OLD had and NEW lacks."""

    old: Environment
    new: Environment
    compared: list[Row] = field(default_factory=list)
    not_run: list[Row] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    added: int = 0
    removed: int = 0


@dataclass
class CheckReport:
    pairings: list[Pairing]
    differences: list[Difference]
    stale: list[KnownChange]
    unpaired: list[str]

    @property
    def failures(self) -> list[Difference]:
        return [difference for difference in self.differences if difference.fails]

    @property
    def faults(self) -> list[str]:
        """What makes the comparison incomplete."""
        found = []
        for pairing in self.pairings:
            if pairing.missing:
                found.append(
                    f"{pairing.new.name} lacks {' and '.join(pairing.missing)}, which {pairing.old.name} had. "
                    "Install it there and record again."
                )
            if pairing.not_run:
                found.append(
                    f"{counted(len(pairing.not_run), 'repro')} did not run in {pairing.new.name}, the first "
                    f"from {pairing.not_run[0].case}. Record again, or continue with --resume."
                )
        return found

    @property
    def exit_code(self) -> int:
        return 3 if self.faults else 1 if self.failures else 0


class Judge:
    """Applies `--fail-on` and the known changes to one repro at a time."""

    def __init__(self, known: Sequence[KnownChange], fail_on: Collection[str]) -> None:
        self.fail_on = fail_on
        self.used: set[KnownChange] = set()
        self._known = defaultdict(list)
        for entry in known:
            self._known[entry.case].append(entry)

    def judge(self, old_environment: Environment, environment: Environment, old: Row, new: Row) -> Difference | None:
        change = compare(old, new)
        if change is None:
            return None
        entries = [
            each for each in self._known[new.case] if each.concerns(new, change) and each.applies_to(environment)
        ]
        self.used.update(entries)
        excused = is_covered(change, entries, self.fail_on)
        fails = not excused and any(kind in self.fail_on for kind in change.kinds)
        return Difference(old_environment, environment, old, new, change, tuple(entries) if excused else (), fails)


def check(
    old: Path | str, new: Path | str, *, known: Path | str | None = None, fail_on: Collection[str] = REGRESSIONS
) -> CheckReport:
    """Compare two results files, or two folders of them. Both sides are graded afresh."""
    before, after = load_results([old]), load_results([new])
    entries = read_known(Path(known), known_case_ids(before + after)) if known else []
    judge = Judge(entries, fail_on)
    pairs = pair_up(before, after)
    pairings, differences = [], []
    for earlier, later in pairs:
        pairing, found = _compare_results(earlier, later, judge)
        pairings.append(pairing)
        differences += found
    differences.sort(
        key=lambda each: (not each.fails, SEVERITY[each.change.kind], each.new.case, each.environment.name)
    )
    compared_cases = [(pairing.new, {row.case for row in pairing.compared}) for pairing in pairings]
    stale = [
        entry
        for entry in entries
        if entry not in judge.used
        and any(entry.case in cases and entry.applies_to(env) for env, cases in compared_cases)
    ]
    paired = {pairing.new.name for pairing in pairings}
    return CheckReport(pairings, differences, stale, sorted({each.environment.name for each in after} - paired))


def acknowledge(
    report: CheckReport, path: Path, reason: str, link: str | None = None, keywords: Sequence[str] = ()
) -> int:
    """Add the report's failures, or those whose case has a keyword, to a known-changes file."""
    chosen = set(matching({each.new.case for each in report.failures}, keywords))
    changes = [(each.new, each.change, each.environment) for each in report.failures if each.new.case in chosen]
    entries = entries_for(changes, reason, link)
    if entries:
        append_known(path, entries)
    return len(entries)


def known_case_ids(results: Iterable[Results]) -> set[str]:
    return {*case_ids(bundled_corpus()), *(row.case for each in results for row in each.results)}


def pair_up(old: Sequence[Results], new: Sequence[Results]) -> list[tuple[Results, Results]]:
    """One file a side is compared directly; otherwise environments pair by name."""
    by_name = {results.environment.name: results for results in new}
    pairs = []
    for results in old:
        name = results.environment.name
        partner = new[0] if len(old) == len(new) == 1 else by_name.get(name)
        if partner is None:
            raise UsageError(
                f"OLD has the environment {name}, and NEW has none of that name.{did_you_mean(name, by_name)} "
                "Record it, or give one file a side to compare different environments."
            )
        if results.environment.device_type != partner.environment.device_type:
            raise UsageError(
                f"{name} was recorded on the device {results.environment.device} and {partner.environment.name} on "
                f"{partner.environment.device}. Compare results from one kind of device."
            )
        pairs.append((results, partner))
    return pairs


def _compare_results(old: Results, new: Results, judge: Judge) -> tuple[Pairing, list[Difference]]:
    pairing = Pairing(
        old.environment, new.environment, missing=sorted(old.environment.installed - new.environment.installed)
    )
    earlier = {row.key: row for row in old.results}
    differences = []
    for row in new.results:
        before = earlier.pop(row.key, None)
        pairing.added += before is None
        if row.outcome.kind == "not_run":
            pairing.not_run += [row] if before is None or before.outcome.kind != "not_run" else []
        elif before and before.outcome.kind != "not_run":
            pairing.compared.append(row)
            if difference := judge.judge(old.environment, new.environment, before, row):
                differences.append(difference)
    pairing.removed = len(earlier)
    shares_a_repro = len(old.results) > pairing.removed
    if not shares_a_repro or not (pairing.compared or pairing.not_run):
        raise UsageError(
            f"Nothing to compare: {old.environment.name} and {new.environment.name} ran no repro in common. "
            "Record both with the same corpus and the same -k."
        )
    return pairing, differences
