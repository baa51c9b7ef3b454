"""Printing what `check` found or updated."""

import os
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from errmatrix.cli import output
from errmatrix.common.errors import UsageError
from errmatrix.common.files import read_bytes, write_atomically
from errmatrix.common.text import counted, listed
from errmatrix.reporting.gate import outputs, wording
from errmatrix.reporting.gate.groups import grouped
from errmatrix.reporting.gate.report import CheckReport

if TYPE_CHECKING:
    from errmatrix.reporting.gate.updating import UpdateReport

MAX_JUNIT_BYTES = 2**28


def void_earlier_junit(path: Path) -> None:
    """A check that fails before it can report must not leave the last one's green file for CI to publish."""
    with suppress(UsageError):
        if read_bytes(path, MAX_JUNIT_BYTES).startswith(b"<?xml"):
            write_atomically(path, outputs.UNFINISHED_JUNIT)


def write_report(report: CheckReport, command: str, *, junit: Path | None, as_json: bool, verbose: bool) -> None:
    """`command` is the one that acknowledges the failures."""
    if junit:
        write_atomically(junit, outputs.as_junit(report))
    if as_json:
        output.write_json({**outputs.as_json(report), "acknowledge": command if report.failures else None})
    else:
        _print(report, command, verbose)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        # The runner reads commands from both streams.
        checkout = Path(os.environ.get("GITHUB_WORKSPACE", "."))
        annotations = "".join(f"{line}\n" for line in outputs.as_annotations(report, checkout))
        output.write_raw(annotations, sys.stderr if as_json else sys.stdout)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        _append_summary(Path(summary), report, command)
    for fault in report.faults:
        output.complain(fault)


def write_update(report: "UpdateReport", known: Path, *, as_json: bool) -> None:
    if as_json:
        baselines = [
            {
                "path": str(each.path),
                "environment": each.results.environment.name,
                "created": each.created,
                "repros": len(each.results.results),
                "added": len(each.added),
                "dropped": [{"case": row.case, "repro": row.repro} for row in each.dropped],
                "accepted": list(map(outputs.difference_json, each.accepted)),
            }
            for each in report.baselines
        ]
        dropped, errors = [entry.to_json() for entry in report.dropped_known], list(map(str, report.failures))
        output.write_json({"baselines": baselines, "dropped_known": dropped, "errors": errors})
        return
    for each in report.baselines:
        size = f"{counted(len(each.results.results), 'repro')} in {each.results.environment.name}"
        if each.created:
            output.write(f"Wrote {each.path}: {size}.", "green")
            continue
        counts = (
            f"{counted(len(each.accepted), 'change')} accepted, {len(each.added)} added, {len(each.dropped)} dropped"
        )
        output.write(f"Updated {each.path}: {size}; {counts}.", "green")
        for difference in each.accepted:
            if difference.change.is_regression:
                output.write(f"  Now expected: {wording.headline(difference)}")
        if each.dropped:
            output.write(f"  Dropped repros of {listed((row.case for row in each.dropped), 10)}")
    for entry in report.dropped_known:
        output.write(f"Dropped the stale known change {entry.kind} of {entry.case} from {known}.")


def _print(report: CheckReport, command: str, verbose: bool) -> None:
    for difference in report.differences if verbose else ():
        output.write(wording.as_text(difference) + "\n", "red" if difference.fails else "bold")
    if report.failures and not verbose:
        output.write(wording.groups_text(grouped(report.failures)) + "\n", "red")
    passing = [each for each in report.differences if not each.fails]
    if passing and not verbose:
        kinds = Counter(f"known {each.change.kind}" if each.known else each.change.kind for each in passing)
        output.write(
            f"Changes that pass (-v shows each): {', '.join(f'{count} {kind}' for kind, count in kinds.items())}."
        )
        for notice in wording.except_notices(passing):
            output.write(f"  {notice}")
    for notice in wording.notices(report):
        output.write(notice, "yellow")
    if report.failures:
        output.write(f"To accept these changes (add -k CASE for one of them):\n  {command}")
    output.write(wording.verdict(report), "red" if report.exit_code else "green")


def _append_summary(path: Path, report: CheckReport, command: str) -> None:
    try:
        with path.open("ab") as file:
            file.write(outputs.as_step_summary(report, command, outputs.SUMMARY_BYTES - file.tell()).encode())
    except OSError as error:
        output.write(f"warning: cannot write the step summary {path}: {error.strerror}.", stream=sys.stderr)
