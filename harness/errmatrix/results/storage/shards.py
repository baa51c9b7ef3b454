"""The shards of one check: which rows each has, and putting their files together again."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from errmatrix.common.errors import EnvironmentFailure, UsageError
from errmatrix.common.model import Results, Row, Shard
from errmatrix.common.text import counted, listed


def parse_shard(text: str) -> Shard:
    found = re.fullmatch(r"\s*([0-9]{1,4})\s*/\s*([0-9]{1,4})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise UsageError(f"--shard {text!r} is not I/N with I from 1 to N. The first of four is --shard 1/4.")
    return Shard(int(found[1]), int(found[2]))


def part_of(baseline: Results, shard: Shard, checked: Iterable[Row]) -> Results:
    """Return one shard's rows of the baseline. An operation is never split, since its rows are judged together."""
    operation_of = {case.id: case.operation or case.id for case in baseline.case_info.values()}
    operations = sorted({operation_of[row.case] for row in checked})
    if len(operations) < shard.count:
        raise UsageError(
            f"--shard {shard} would leave a shard empty, with {counted(len(operations), 'operation')}. Use fewer."
        )
    own = set(operations[shard.number - 1 :: shard.count])
    return replace(baseline, results=[row for row in baseline.results if operation_of[row.case] in own])


def joined(parts: Sequence[Results]) -> Results:
    """Join the shards of one check. Raise an error if one is missing, or if they come from different checks."""
    first, name = parts[0], parts[0].environment.name
    by_shard = {part.shard: part for part in parts if part.shard}
    count = max(shard.count for shard in by_shard)
    rows = [row for part in by_shard.values() for row in part.results]
    runs = {(shard.count, part.scope, *_build_of(part)) for shard, part in by_shard.items()}
    is_twice = any(part.shard and part.results != by_shard[part.shard].results for part in parts)
    if is_twice or len(runs) > 1 or len({row.key for row in rows}) < len(rows):
        raise UsageError(
            f"The shards of {name} are not of one check: their builds, baselines or options differ. "
            "Give each job the same ones, and collect their files in an empty folder."
        )
    if missing := [str(shard) for number in range(count) if (shard := Shard(number + 1, count)) not in by_shard]:
        raise EnvironmentFailure(
            f"{name} lacks the {'shards' if missing[1:] else 'shard'} {listed(missing, 8)}. "
            "Put the file of each `errmatrix check --shard` into one folder, and give that folder."
        )
    cases = [case for part in by_shard.values() for case in part.cases]
    return replace(first, results=sorted(rows, key=lambda row: row.case), cases=cases, shard=None)


def _build_of(part: Results) -> tuple[object, ...]:
    """Return what identifies a shard's build. System libraries are left out, since CI runners may differ in them."""
    environment = part.environment
    return (frozenset((name, version, environment.builds.get(name)) for name, version in environment.versions.items()),)
