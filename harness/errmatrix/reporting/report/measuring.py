"""Counting the public callables that take an index, a size or the like, and those of them that have a repro."""

import json
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path

from errmatrix.catalogue.selection import CaseSelection
from errmatrix.common.model import SAMPLE
from errmatrix.inside.parameters import is_an_index_or_a_size
from errmatrix.reporting.report.coverage import Coverage, Gap, Namespace

NO_REASON = "No seed yet."


def measure_coverage(reports: Path) -> Coverage:
    callables = json.loads((reports / "callables.json").read_text(encoding="utf-8"))
    reasons = tomllib.loads((reports / "uncovered.toml").read_text(encoding="utf-8"))
    covered = {
        entry.info.operation for entry in CaseSelection().entries() if entry.repros and entry.info.rule != SAMPLE
    }

    def reason(name: str) -> str:
        return next((str(text) for pattern, text in reasons.items() if fnmatchcase(name, pattern)), NO_REASON)

    namespaces, gaps = [], []
    for namespace, members in callables.items():
        names = [
            f"{namespace}.{name}" for name, parameters in members.items() if any(map(is_an_index_or_a_size, parameters))
        ]
        left = [name for name in names if name not in covered]
        reached = sum(f"{namespace}.{name}" in covered for name in members)
        namespaces.append(Namespace(namespace, len(members), reached, len(names), len(names) - len(left)))
        gaps += [Gap(name, reason(name)) for name in left]
    return Coverage(namespaces, gaps)
