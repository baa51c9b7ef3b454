"""A maintainer's rulings on input that `probe` saw accepted: the `must-reject` and `allowed` lists."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from errmatrix.common.errors import UsageError, did_you_mean
from errmatrix.common.files import read_toml
from errmatrix.common.model import Row, id_of_valid_half
from errmatrix.results.comparison.changes import Change

MUST_REJECT, ALLOWED = KEYS = ("must-reject", "allowed")


@dataclass(frozen=True)
class Review:
    """A maintainer's rulings. Each maps a case id, or `CASE@REPRO`, which takes precedence, to one of `KEYS`."""

    rulings: dict[str, str] = field(default_factory=dict)

    def applied(self, row: Row, change: Change | None) -> Change | None:
        """Return the change after any ruling on the row. It overrides the baseline, but a crash stays a crash."""
        ruling = next((self.rulings[name] for name in _names_of(row) if name in self.rulings), None)
        outcome = row.outcome
        if ruling == MUST_REJECT and outcome.kind == "accepted":
            return Change("must-reject")
        if ruling == ALLOWED and outcome.has_message:
            return Change("valid-refused")
        if not change:
            return None
        is_as_ruled = {MUST_REJECT: "valid-refused", ALLOWED: "no-longer-rejected", None: None}[ruling] == change.kind
        return Change("improved") if is_as_ruled else change


def _names_of(row: Row) -> list[str]:
    return [f"{row.case}@{row.repro}", row.case]


def read_review(path: Path, rows: Collection[Row]) -> Review:
    """Read the rulings of a known-changes file. A name that fits no row is an error, or a typo would check nothing."""
    table, rulings = read_toml(path), dict[str, str]()
    known = {name for row in rows for name in _names_of(row)} if table.keys() & set(KEYS) else set()
    for key in KEYS:
        names = table.get(key, [])
        if not isinstance(names, list) or not all(isinstance(each, str) for each in names):
            raise UsageError(f'{path}: {key} has to be a list of cases, as in {key} = ["probe/crop/size-past-end"].')
        for typed in (each.strip().lower() for each in names):
            # Once a library rejects what it accepted, `probe` files that input under the other half of the case.
            halves = {
                name for name in known if id_of_valid_half(name) == typed or name in (typed, id_of_valid_half(typed))
            }
            if not halves:
                way_out = did_you_mean(typed, known) or " Take it into the baseline with --corpus and --update."
                raise UsageError(f"{path}: {key} names {typed!r}, which the baseline does not have.{way_out}")
            if any(rulings.setdefault(name, key) != key for name in halves):
                raise UsageError(f"{path}: {typed} is both in must-reject and in allowed. Remove it from one.")
    return Review(rulings)
