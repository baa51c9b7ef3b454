"""What a check found, and the exit code that follows from it."""

from dataclasses import dataclass, field

from errmatrix.common.model import Environment, Row, Shard
from errmatrix.common.text import counted, listed
from errmatrix.reporting.gate.known import KnownChange
from errmatrix.reporting.worklist.places import SourceLine
from errmatrix.results.comparison.changes import Change
from errmatrix.results.comparison.packages import owners


@dataclass(frozen=True)
class Difference:
    """One repro that changed. `known` has the entries that excuse it, and `place` the new error's measured line."""

    old_environment: Environment
    environment: Environment
    old: Row
    new: Row
    change: Change
    known: tuple[KnownChange, ...]
    fails: bool
    place: SourceLine | None = None

    @property
    def owners(self) -> list[str]:
        return owners(self.old, self.new, self.old_environment, self.environment)


@dataclass
class Pairing:
    """One baseline and one build. Each row of the baseline is in exactly one of the lists.

    Attributes:
        compared: The new rows that were held to the baseline's.
        not_run: The new rows that have no outcome.
        missing: The packages that the baseline had and the build lacks.
        added: How many new rows the baseline does not have.
        removed: How many rows of the baseline the new side does not have, for whatever reason.
        skipped: Baseline rows left out for a stated reason, with that reason.
        absent: Baseline rows that the new side lacks for no stated reason.
        unmeasured: Baseline rows that have no outcome.
        other_build: New rows that were kept from an earlier recording, and may not be of this build.
        retired: Baseline rows that the new side lacks because the corpus has them no more.
        lacks_results: A notice, if only one side has summaries of results.
    """

    old: Environment
    new: Environment
    compared: list[Row] = field(default_factory=list)
    not_run: list[Row] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    added: int = 0
    removed: int = 0
    skipped: list[tuple[Row, str]] = field(default_factory=list)
    absent: list[Row] = field(default_factory=list)
    unmeasured: list[Row] = field(default_factory=list)
    other_build: list[Row] = field(default_factory=list)
    retired: list[Row] = field(default_factory=list)
    lacks_results: str | None = None

    @property
    def faults(self) -> list[str]:
        old, new = self.old.name, self.new.name
        found = []
        if self.missing:
            found.append(
                f"{new} lacks {' and '.join(self.missing)}, which the baseline {old} had. "
                f"Install it there, or skip its repros with --without {','.join(self.missing)}."
            )
        if self.not_run:
            first = self.not_run[0]
            found.append(
                f"{counted(len(self.not_run), 'repro')} did not run in {new}, the first from {first.case}. "
                f"{first.outcome.message or 'Record again, or continue with --resume.'}"
            )
        if self.absent and not self.missing:
            found.append(
                f"{new} has no row for {_repros_of(self.absent)}, which the baseline has. Replay the baseline's own "
                "scripts with `errmatrix check BASELINE --python PATH`, narrow the check with -k, or refresh the "
                "baseline with --update."
            )
        if self.unmeasured:
            found.append(
                f"The baseline {old} never ran {_repros_of(self.unmeasured)}, so a regression there would not show. "
                "Complete it with `errmatrix check BASELINE --update`."
            )
        if self.other_build:
            found.append(
                f"In {new}, the rows of {_repros_of(self.other_build)} were kept from an earlier recording, and may be "
                "of another build. Record again without -k, or narrow the check with -k."
            )
        return found


@dataclass
class CheckReport:
    """The result of a check. `problems` are faults of no single pairing; `notices` change no exit code."""

    pairings: list[Pairing]
    differences: list[Difference]
    stale: list[KnownChange]
    unpaired: list[str]
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    shard: Shard | None = None

    @property
    def failures(self) -> list[Difference]:
        return [difference for difference in self.differences if difference.fails]

    @property
    def faults(self) -> list[str]:
        """What makes the comparison incomplete."""
        return [*self.problems, *(fault for pairing in self.pairings for fault in pairing.faults)]

    @property
    def skipped(self) -> list[tuple[Row, str]]:
        return [each for pairing in self.pairings for each in pairing.skipped]

    @property
    def retired(self) -> list[Row]:
        return list({row.key: row for pairing in self.pairings for row in pairing.retired}.values())

    @property
    def exit_code(self) -> int:
        if self.faults:
            return 3
        return 1 if self.failures else 0


def _repros_of(rows: list[Row]) -> str:
    return f"{counted(len(rows), 'repro')} ({listed((row.case for row in rows), 3)})"
