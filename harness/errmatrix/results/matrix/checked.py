"""What each published release does with a bad index, as the table that `diagnose` reads."""

import json
from collections import defaultdict

from errmatrix.inside.parameters import indexing_name
from errmatrix.results.matrix.matrix import Matrix
from errmatrix.running.runtimes import CPU, runtime_of

# From the least harmful.
WAYS = ("raises", "accepts", "strays")
# The written cases whose repros do nothing but put one index out of its range.
_WRITTEN = (
    "past-end",
    "negative",
    "before-start",
    "out-of-range",
    "offset-past-end",
    "sorter-out-of-range",
    "length-past-end",
)


def render_checked(matrix: Matrix) -> str:
    """For each operation that takes indices and each side: the releases from which on it behaves in a new way."""
    worst: defaultdict[tuple[str, str, str], dict[str, int]] = defaultdict(dict)
    for row in matrix.rows:
        case = matrix.cases[row.case]
        name, facts = indexing_name(case.operation), row.script.facts
        value = next((each for each in facts.value if isinstance(each, int)), 1)
        is_out_of_range = case.rule in _WRITTEN if case.tier == "written" else bool(value and facts.bound)
        # An overflow at the integers' limit says nothing of the indices that programs have.
        if not (name and is_out_of_range and case.kind == "index" and abs(value) < 2**62):
            continue
        if "backward" in row.script.source:
            continue
        side = "negative" if value < 0 else "past-end"
        library = case.operation.partition(".")[0]
        for column, environment in enumerate(matrix.environments):
            cell = row.at(column)
            if (
                cell
                and cell.outcome.verdict in ("rejected", "unchecked")
                and runtime_of(environment).device == CPU.device
            ):
                is_eager = environment.mode == CPU.mode
                strays = cell.outcome.memory_error or (is_eager and cell.outcome.kind in ("crashed", "hung"))
                way = 2 if strays else int(is_eager and cell.outcome.kind == "accepted")
                versions, version = worst[name, library, side], environment.version_of(library)
                versions[version] = max(way, versions.get(version, 0))
    table: defaultdict[str, dict[str, object]] = defaultdict(dict)
    for (name, library, side), versions in sorted(worst.items()):
        ways = list(versions.items())
        changes = {
            version: WAYS[way]
            for (version, way), (_, last) in zip(ways, [("", -1), *ways], strict=False)
            if way != last
        }
        table[name] |= {"library": library, side: changes}
    return "{\n" + ",\n".join(f"{json.dumps(name)}: {json.dumps(each)}" for name, each in table.items()) + "\n}\n"
