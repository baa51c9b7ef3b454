"""Record every published release, then rebuild reports/ and the history that ships in the wheel.

    python tools/publish.py

Each environment is built, recorded and discarded, two at a time, so the disk never holds more than 15 GB
of them. A run that is cut off continues where it stopped.
"""

import sys
from pathlib import Path

from errmatrix.catalogue.selection import CaseSelection
from errmatrix.cli.output import TerminalProgress
from errmatrix.environments.builder import BuildOptions
from errmatrix.environments.fleet import Fleet
from errmatrix.environments.targets import select_targets
from errmatrix.errors import ErrmatrixError
from errmatrix.files import write_atomically
from errmatrix.recording.recorder import RecordOptions, record
from errmatrix.report.findings import read_root_causes, render_findings
from errmatrix.report.matrix import build_matrix
from errmatrix.report.writer import write_report
from errmatrix.results import load_results
from errmatrix.text import markdown_text
from errmatrix.triage.history import write_history

REPORTS = Path(__file__).parents[1] / "reports"
OLDER = {"torch": ["1.4,1.13,2.0..2.15"], "pillow": ["7.0..12.3"]}
NEWEST = {"torch": ["2.16"], "pillow": ["13.0"]}
# Findings come from the newest releases, so their unchecked repros are rerun this often with no harness.
CONFIRMATIONS = 3


def record_releases(selectors: dict[str, list[str]], confirm: int) -> list[ErrmatrixError]:
    failures = []
    for library, releases in selectors.items():
        fleet = Fleet(
            select_targets(**{library: releases}), build=BuildOptions(discard=True), progress=TerminalProgress()
        )
        record(CaseSelection().entries(), fleet, RecordOptions(REPORTS, resume=True, confirm=confirm))
        failures += fleet.failures
    return failures


def main() -> None:
    failures = record_releases(OLDER, 0) + record_releases(NEWEST, CONFIRMATIONS)
    reasons = [f"- {markdown_text(str(failure).partition('uv said')[0])}" for failure in failures]
    write_atomically(
        REPORTS / "unavailable.md",
        "\n".join(["# Releases that could not be recorded", "", *(reasons or ["None."])]) + "\n",
    )
    matrix = build_matrix(load_results([REPORTS / "results"]))
    write_atomically(REPORTS / "findings.md", render_findings(matrix, read_root_causes(REPORTS / "causes.toml")))
    write_history(matrix)
    print(*failures, sep="\n", file=sys.stderr)
    print(write_report(matrix, REPORTS)["page"])


if __name__ == "__main__":
    main()
