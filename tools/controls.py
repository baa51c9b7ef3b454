"""Run under valgrind the controls of every operation that trusts its indices, and name those that touch stray memory.

    python tools/controls.py 2.16 [PART-OF-AN-ID]

A control is meant to be a valid call. Where an operation does not check its indices, a plain run cannot show that it
is one. An operation counts as trusting them if some published release left a wrong index unchecked or accepted it.
"""

import sys
from collections import defaultdict

from errmatrix.catalogue.selection import CaseSelection
from errmatrix.cli.output import TerminalProgress
from errmatrix.common.model import TIERS, Script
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
    if len(sys.argv) not in (2, 3):
        raise SystemExit(__doc__)
    operations, cases = trusting_operations(), defaultdict(set)
    for entry in CaseSelection(sys.argv[2:], tiers=TIERS).entries():
        for repro in entry.repros if entry.info.operation in operations and "cpu" in entry.info.devices else ():
            cases[repro.control].add(entry.info.id)

    def work(worker: Worker, _: object) -> list[str]:
        outcomes = worker.run([Job(Script(control), control=True) for control in cases])
        return [
            f"{', '.join(sorted(ids))}: {outcome.memory_error}"
            for ids, outcome in zip(cases.values(), outcomes, strict=True)
            if outcome.memory_error
        ]

    fleet = EnvironmentSelection(torch=[sys.argv[1]], mode=["memcheck"]).fleet(TerminalProgress())
    print(f"{len(cases)} controls of {len(operations)} operations", flush=True)
    problems = [*(line for lines in fleet.each(work) for line in lines), *map(str, fleet.failures)]
    print(*problems or ["No control touches stray memory."], sep="\n")
    sys.exit(1 if problems else 0)


if __name__ == "__main__":
    main()
