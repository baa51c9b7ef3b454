"""`check`."""

import os
import shlex
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from errmatrix.cli import options, output
from errmatrix.config import load_config
from errmatrix.errors import UsageError
from errmatrix.text import counted

if TYPE_CHECKING:
    from errmatrix.comparison.gate import CheckReport

DEFAULT_REASON = "Accepted with errmatrix check --acknowledge."


def check(
    old: Annotated[Path, Argument(metavar="OLD", help="The baseline: a results file, or a folder of them.")],
    new: Annotated[Path, Argument(metavar="NEW", help="The results to judge.")],
    known: Annotated[
        Path | None, Option(metavar="FILE", help="Known changes. Default: ./errmatrix-known.toml, if it exists.")
    ] = None,
    fail_on: Annotated[
        list[str] | None,
        Option(
            "--fail-on",
            metavar="KINDS",
            help="The kinds of change that fail, such as new-crash,fact-lost; +KIND and -KIND adjust the default.",
        ),
    ] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML.")] = None,
    acknowledge: Annotated[
        bool, Option("--acknowledge", help="Add the current regressions to the known changes.")
    ] = False,
    reason: Annotated[str | None, Option(metavar="TEXT", help="With --acknowledge: why they are acceptable.")] = None,
    link: Annotated[str | None, Option(metavar="URL", help="With --acknowledge: the issue that tracks them.")] = None,
    keywords: Annotated[
        list[str] | None, Option("-k", metavar="TEXT", help="With --acknowledge: only cases with this in their id.")
    ] = None,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Show the changes that pass in full too.")] = False,
    as_json: options.Json = False,
) -> None:
    """Compare two recordings, and exit 1 if an error got worse."""
    from errmatrix.comparison import gate, outputs
    from errmatrix.comparison.changes import parse_fail_on
    from errmatrix.comparison.known import DEFAULT_PATH
    from errmatrix.files import write_atomically

    config = load_config()
    if (reason or link or keywords) and not acknowledge:
        raise UsageError("--reason, --link and -k go with --acknowledge. Add it, or leave them out.")
    kinds = parse_fail_on(fail_on or config.fail_on)
    path = known or config.known or DEFAULT_PATH
    if known and not known.exists() and not acknowledge:
        raise UsageError(f"--known {known} does not exist. Check the path; --acknowledge creates the file.")
    report = gate.check(old, new, known=path if path.exists() else None, fail_on=kinds)
    if acknowledge:
        added = gate.acknowledge(report, path, (reason or "").strip() or DEFAULT_REASON, link, keywords or ())
        output.write(f"Added {counted(added, 'entry', 'entries')} to {path}.", stream=sys.stderr)
        report = gate.check(old, new, known=path if path.exists() else None, fail_on=kinds)

    flags = [f"--fail-on={each}" for each in fail_on or ()]
    command = shlex.join(
        [
            "errmatrix",
            "check",
            str(old),
            str(new),
            "--known",
            str(path),
            *flags,
            "--acknowledge",
            "--reason",
            "why this is acceptable",
        ]
    )
    if junit:
        write_atomically(junit, outputs.as_junit(report))
    if as_json:
        output.write_json({**outputs.as_json(report), "acknowledge": command if report.failures else None})
    else:
        _print(report, command, verbose)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        # The runner reads commands from both streams.
        output.write_raw(
            "".join(f"{line}\n" for line in outputs.as_annotations(report)), sys.stderr if as_json else sys.stdout
        )
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        _append_summary(Path(summary), report, command)
    for fault in report.faults:
        output.complain(fault)
    sys.exit(report.exit_code)


def _print(report: "CheckReport", command: str, verbose: bool) -> None:
    from errmatrix.comparison import wording

    for difference in report.differences:
        if difference.fails or verbose:
            output.write(wording.as_text(difference) + "\n", "red" if difference.fails else "bold")
    passing = [each for each in report.differences if not each.fails]
    if passing and not verbose:
        kinds = Counter(f"known {each.change.kind}" if each.known else each.change.kind for each in passing)
        output.write(
            f"Changes that pass (-v shows each): {', '.join(f'{count} {kind}' for kind, count in kinds.items())}."
        )
        for notice in wording.except_notices(passing):
            output.write(f"  {notice}")
    for entry in report.stale:
        output.write(wording.stale_notice(entry), "yellow")
    for name in report.unpaired:
        output.write(f"{name} has no baseline, and was not compared.", "yellow")
    if report.failures:
        output.write(f"To accept these changes (add -k CASE for one of them):\n  {command}")
    output.write(wording.verdict(report), "red" if report.exit_code else "green")


def _append_summary(path: Path, report: "CheckReport", command: str) -> None:
    from errmatrix.comparison import outputs

    try:
        with path.open("ab") as file:
            file.write(outputs.as_step_summary(report, command, outputs.SUMMARY_BYTES - file.tell()).encode())
    except OSError as error:
        output.write(f"warning: cannot write the step summary {path}: {error.strerror}.", stream=sys.stderr)
