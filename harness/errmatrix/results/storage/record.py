"""The results of many environments as one table, with each script and each distinct outcome stored once."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import msgspec
from packaging.version import InvalidVersion, Version

from errmatrix.common.model import CaseInfo, Environment, Outcome, Results, Rewritten, Row, Script
from errmatrix.common.subjects import LIBRARIES
from errmatrix.running.runtimes import column_title


class Variant(msgspec.Struct, frozen=True, omit_defaults=True):
    """One distinct result of a repro, shared by all the environments that gave it."""

    outcome: Outcome
    grading_outcome: Outcome | None = None
    confirmed: tuple[int, int] | None = None
    rewritten: Rewritten | None = None
    plain_runs: tuple[str, ...] = ()

    @classmethod
    def of(cls, row: Row) -> "Variant":
        return cls(row.outcome, row.grading_outcome, row.confirmed, row.rewritten, row.plain_runs)


class RecordRow(msgspec.Struct):
    """One repro in all environments. `cells` has for each an index into `variants`, or None if not measured."""

    case: str
    repro: str
    script: Script
    control: str
    variants: list[Variant]
    cells: list[int | None]
    grading: Script | None = None

    def place_of(self, variant: Variant) -> int:
        if variant not in self.variants:
            self.variants.append(variant)
        return self.variants.index(variant)

    def as_row(self, variant: Variant, result: str | None = None) -> Row:
        return Row(
            case=self.case,
            repro=self.repro,
            outcome=variant.outcome,
            script=self.script,
            control=self.control,
            grading=self.grading if variant.grading_outcome else None,
            grading_outcome=variant.grading_outcome,
            confirmed=variant.confirmed,
            rewritten=variant.rewritten,
            plain_runs=variant.plain_runs,
            result=result,
        )


class Record(msgspec.Struct):
    """The outcomes of every repro in every environment. It holds no scores, so a new grader leaves it unchanged.

    `results` has the summaries of results, by environment and repro. Only a library's newest release keeps them.
    """

    environments: list[Environment]
    cases: dict[str, CaseInfo]
    rows: list[RecordRow]
    results: dict[str, dict[str, str]] = {}

    def results_of(self, column: int) -> Results:
        results = self.results.get(self.environments[column].name, {})
        rows = [
            row.as_row(row.variants[cell], results.get(row.repro))
            for row in self.rows
            if (cell := row.cells[column]) is not None
        ]
        cases = [self.cases[case] for case in dict.fromkeys(row.case for row in rows)]
        return Results(self.environments[column], rows, cases)


def build_record(results: Iterable[Results]) -> Record:
    """Merge results into a record, with columns in version order. Builds of one version keep the order given."""
    ordered = sorted(results, key=lambda each: column_order(each.environment))
    cases: dict[str, CaseInfo] = {}
    rows: dict[tuple[str, str], RecordRow] = {}
    for column, each in enumerate(ordered):
        cases.update(
            {case_id: info for case_id, info in each.case_info.items() if info.headline or case_id not in cases}
        )
        for cell in each.results:
            if cell.key not in rows:
                rows[cell.key] = RecordRow(cell.case, cell.repro, cell.script, cell.control, [], [None] * len(ordered))
            row = rows[cell.key]
            row.grading = row.grading or cell.grading
            row.cells[column] = row.place_of(Variant.of(cell))
    return Record(
        [each.environment for each in ordered],
        dict(sorted(cases.items())),
        sorted(rows.values(), key=lambda row: row.case),
    )


@cache
def version_key(version: str) -> Version:
    try:
        return Version(version)
    except InvalidVersion:
        return Version("99999")  # A build with no usable number is most likely the newest.


def library_order(library: str) -> tuple[int, str]:
    return LIBRARIES.index(library) if library in LIBRARIES else len(LIBRARIES), library


def column_order(environment: Environment) -> tuple[Any, ...]:
    subjects = dict.fromkeys([environment.library, *environment.layers, *environment.others])
    versions = [(subject, version_key(environment.version_of(subject))) for subject in subjects]
    place = column_title(environment), environment.platform or ""
    return library_order(environment.library), place, versions
