"""Run under valgrind the controls that may touch stray memory, to find those that do.

    python tools/controls.py 2.16 [PART-OF-AN-ID...]

A control is meant to be a valid call. Where an operation does not check its indices, a plain run cannot show that it
is one. An operation counts as trusting them if some published release left a wrong index unchecked or accepted it.
The control of a short list may be a list that is accepted and still too short, whose kernel reads past its end.
A derived repro with such a control is dropped. A written one is named, and has to be mended.
"""

import sys
from collections import defaultdict

from errmatrix.catalogue.corpus import bundled_corpus
from errmatrix.catalogue.derived_file import bundled_derived, drop_repros
from errmatrix.catalogue.selection import CaseSelection
from errmatrix.cli.output import TerminalProgress
from errmatrix.common.model import TIERS, Script
from errmatrix.generation.derivation.confirming import is_too_short
from errmatrix.results.matrix.matrix import published_matrix
from errmatrix.running.execution.client import Job, Worker
from errmatrix.running.execution.selection import EnvironmentSelection


def trusting_operations() -> set[str]:
    matrix = published_matrix()
    return {
        matrix.cases[row.case].operation
        for row in matrix.rows
        if row.script.facts.mistake == "index" and "torch" in row.script.source
        if any(each.outcome.kind in ("accepted", "crashed") for each in row.variants if not each.rewritten)
    }


def main() -> None:
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    operations, cases = trusting_operations(), defaultdict(set)
    for entry in CaseSelection(sys.argv[2:], tiers=TIERS).entries():
        may_stray = entry.info.operation in operations or is_too_short(entry.info)
        for repro in entry.repros if may_stray and "cpu" in entry.info.devices else ():
            cases[repro.control].add(entry.info.id)

    def work(worker: Worker, _: object) -> dict[str, str]:
        outcomes = worker.run([Job(Script(control), control=True) for control in cases])
        return {control: each.memory_error for control, each in zip(cases, outcomes, strict=True) if each.memory_error}

    fleet = EnvironmentSelection(torch=[sys.argv[1]], mode=["memcheck"]).fleet(TerminalProgress())
    print(f"{len(cases)} controls", flush=True)
    straying = {control: error for found in fleet.each(work) for control, error in found.items()}
    if fleet.failures:
        raise SystemExit(str(fleet.failures[0]))
    for control, error in straying.items():
        print(f"{', '.join(sorted(cases[control]))}: {error}")
    written = {case for control in straying for case in cases[control]} - bundled_derived().keys()
    for tier in ("derived", "private"):
        drop_repros(bundled_corpus(), tier, lambda _, repro: repro.control in straying)
    if written:
        raise SystemExit(f"Mend the controls of {', '.join(sorted(written))}.")
    print("No control that is left touches stray memory.")


if __name__ == "__main__":
    main()
