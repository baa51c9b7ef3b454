"""What each published release does with a bad index, as the table that `diagnose` reads."""

import json
from collections import defaultdict
from itertools import groupby

from errmatrix.common.model import CaseInfo, Environment, Outcome, Script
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
    on_cpu = {
        column: each
        for column, each in enumerate(matrix.environments)
        if each.device == CPU.device and not each.is_gpu_host
    }
    worst: defaultdict[tuple[str, str, str], dict[str, str]] = defaultdict(dict)
    for row in matrix.rows:
        case = matrix.cases[row.case]
        found = _bad_index(case, row.script)
        if not found:
            continue
        name, side = found
        library = case.operation.partition(".")[0]
        for column, environment in on_cpu.items():
            cell = row.at(column)
            if cell and cell.outcome.verdict in ("rejected", "unchecked"):
                ways, version = worst[name, library, side], environment.version_of(library)
                ways[version] = max(_way(cell.outcome, environment), ways.get(version, "raises"), key=WAYS.index)
    table: defaultdict[str, dict[str, object]] = defaultdict(dict)
    for (name, library, side), ways in sorted(worst.items()):
        table[name] |= {"library": library, side: _changes(ways)}
    entries = {**table, "suspects": _suspects(matrix)}
    return "{\n" + ",\n".join(f"{json.dumps(name)}: {json.dumps(each)}" for name, each in entries.items()) + "\n}\n"


def _way(outcome: Outcome, environment: Environment) -> str:
    """Return how a bad index was handled. Outside eager, only a memory error counts against a release."""
    is_eager = environment.mode == CPU.mode
    if outcome.memory_error or (is_eager and outcome.kind in ("crashed", "hung")):
        return "strays"
    return "accepts" if is_eager and outcome.kind == "accepted" else "raises"


def _changes(ways: dict[str, str]) -> dict[str, str]:
    """Return the way of the oldest version, and of each version that differs from the one before it."""
    versions = sorted(ways, key=version_key)
    # If the newest release rejects the index, earlier silent acceptance was an access out of bounds.
    if ways[versions[-1]] == "raises":
        ways = {version: "strays" if way == "accepts" else way for version, way in ways.items()}
    return {next(run): way for way, run in groupby(versions, ways.__getitem__)}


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
