"""The answer of `harvest`, as text and as JSON."""

import os
import shlex
from collections import defaultdict
from pathlib import Path
from typing import Any

from errmatrix.common.text import counted, listed
from errmatrix.generation.harvesting.running import NEVER_CALLED, Harvest

MOST_NAMED = 5


def as_json(harvest: Harvest) -> dict[str, Any]:
    def about(operation: str) -> dict[str, object]:
        return {"operation": operation, "with_arrays": operation in harvest.with_arrays}

    return {
        "seeds": [
            {**about(each.operation), "script": each.script, "real_data": each.has_real_data} for each in harvest.seeds
        ],
        "skipped": [{**about(operation), "reason": reason} for operation, reason in harvest.skipped.items()],
        "program_exit_code": harvest.exit_code,
        "notes": harvest.notes,
    }


def as_text(harvest: Harvest, out: Path, python: str | None) -> str:
    covered = {each.operation for each in harvest.seeds}
    called = len(covered) + sum(reason != NEVER_CALLED for reason in harvest.reasons.values())
    lines = [
        f"Wrote {counted(len(harvest.seeds), 'seed')} to {out}, for {len(covered)} of the "
        f"{counted(called, 'public callable')} that the program called."
        if called
        else "No seed: the program called nothing public of the library. Check that it runs any test."
    ]
    if real := [each.script for each in harvest.seeds if each.has_real_data]:
        lines.append(f"{counted(len(real), 'seed keeps', 'seeds keep')} real data: {listed(real, MOST_NAMED)}.")
    by_cause = defaultdict(list)
    for operation, reason in harvest.reasons.items():
        by_cause[reason.cause].append(operation)
    for cause, names in sorted(by_cause.items(), key=lambda each: (each[0] == NEVER_CALLED.cause, -len(each[1]))):
        why = harvest.reasons[names[0]] if len(names) == 1 else cause
        lines.append(f"Skipped {len(names)}, since {why}: {listed(names, MOST_NAMED)}.")
    if harvest.exit_code:
        kept = " The calls that returned still count." if harvest.seeds else ""
        ending = f"exited with {harvest.exit_code}" if harvest.exit_code > 0 else f"died of signal {-harvest.exit_code}"
        lines.append(f"The program {ending}.{kept}")
    if harvest.seeds:
        path = shlex.quote(os.pathsep.join(map(str, harvest.search_path)))
        command = shlex.join(["errmatrix", "probe", str(out), *(["--python", python] if python else [])])
        lines.append(f"--json has the details. Next: {f'PYTHONPATH={path} ' if harvest.search_path else ''}{command}")
    return "\n".join(lines)
