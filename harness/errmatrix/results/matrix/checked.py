"""What each published release does with a bad index, as the table that `diagnose` reads."""

import json
from collections import defaultdict

from errmatrix.common.model import CaseInfo, Script
from errmatrix.inside.parameters import indexing_name
from errmatrix.results.matrix.matrix import Matrix
from errmatrix.results.storage.record import version_key
from errmatrix.running.runtimes import CPU, CUDA, GPU_HOST, runtime_of

# How a release can handle a bad index, least harmful first.
WAYS = ("raises", "accepts", "strays")
# The arguments, beside an operation's usual index, that `diagnose` checks.
_CHECKED_ARGUMENTS = ("", "offsets", "sorter", "lengths")


def render_checked(matrix: Matrix) -> str:
    """Return JSON that lists, by indexing operation and side of the range, the releases where behaviour changes."""
    worst: defaultdict[tuple[str, str, str], dict[str, int]] = defaultdict(dict)
    for row in matrix.rows:
        case = matrix.cases[row.case]
        found = _bad_index(case, row.script)
        if not found:
            continue
        name, side = found
        library = case.operation.partition(".")[0]
        for column, environment in enumerate(matrix.environments):
            cell = row.at(column)
            if (
                cell
                and cell.outcome.verdict in ("rejected", "unchecked")
                and environment.device == CPU.device
                and not environment.is_gpu_host
            ):
                is_eager = environment.mode == CPU.mode
                strays = cell.outcome.memory_error or (is_eager and cell.outcome.kind in ("crashed", "hung"))
                way = 2 if strays else int(is_eager and cell.outcome.kind == "accepted")
                versions, version = worst[name, library, side], environment.version_of(library)
                versions[version] = max(way, versions.get(version, 0))
    table: defaultdict[str, dict[str, object]] = defaultdict(dict)
    for (name, library, side), versions in sorted(worst.items()):
        ways = sorted(versions.items(), key=lambda each: version_key(each[0]))
        # If the newest release rejects the index, earlier silent acceptance was an access out of bounds.
        ways = [(version, 2 if way == 1 and not ways[-1][1] else way) for version, way in ways]
        changes = {
            version: WAYS[way]
            for (version, way), (_, last) in zip(ways, [("", -1), *ways], strict=False)
            if way != last
        }
        table[name] |= {"library": library, side: changes}
    lines = (
        f"{json.dumps(name)}: {json.dumps(each)}" for name, each in {**table, "suspects": _suspects(matrix)}.items()
    )
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _suspects(matrix: Matrix) -> list[str]:
    """Return the operations that crash in a newest release, or refuse a mistake only in the backward pass.

    Left out are indexing operations, which `diagnose` checks beforehand, and huge numbers, which no program passes.
    """
    newest = {axis.columns[-1] for axis in matrix.axes}
    newest = {column for column in newest if runtime_of(matrix.environments[column]) not in (CUDA, GPU_HOST)}
    return sorted(
        {
            matrix.cases[row.case].operation
            for row in filter(matrix.is_public, matrix.rows)
            if not any(isinstance(each, int) and abs(each) >= 2**30 for each in row.script.facts.value)
            for cell in filter(None, map(row.at, newest))
            if cell.outcome.kind == "crashed" or (cell.outcome.phase == "later" and "backward" in row.script.source)
            if not indexing_name(matrix.cases[row.case].operation)
        }
    )


def _bad_index(case: CaseInfo, script: Script) -> tuple[str, str] | None:
    """Return the operation and "negative" or "past-end" if a plain forward call gets an index out of range."""
    facts = script.facts
    value = next((each for each in facts.value if isinstance(each, int)), 1)
    # A sparse tensor's bad index does its harm in whichever call uses the tensor.
    maker = indexing_name(f"torch.{facts.operation[1]}") if case.tier == "derived" and facts.operation[1:] else None
    name = maker or indexing_name(case.operation)
    is_plain_index = (
        case.side in ("high", "low", "outside") and case.argument in _CHECKED_ARGUMENTS and not case.setting
    )
    is_out_of_range = is_plain_index if case.tier == "written" else value and (facts.bound or maker)
    # An overflow at the integers' limit says nothing of the indices that programs have.
    is_plain = abs(value) < 2**62 and "backward" not in script.source and "check_invariants=True" not in script.source
    if name and is_out_of_range and is_plain and case.kind == "index":
        return name, "negative" if value < 0 else "past-end"
    return None
