"""Keep the ids of a release working after the derived cases were generated anew.

    python tools/retire.py COMMIT

A repro whose texts did not change gets its released id back, and so keeps its place in baselines and in the published
record. Each other one goes into retired.json, along with what is nearest to it now.
"""

import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from pathlib import Path

import msgspec
from msgspec.structs import replace

from errmatrix.catalogue.corpus import Entry, bundled_corpus
from errmatrix.catalogue.derived_file import bundled_derived, derived_path, read_derived, write_derived
from errmatrix.catalogue.retired import FILE, Retired
from errmatrix.common.files import write_atomically
from errmatrix.common.model import Repro, Tier

TIERS: tuple[Tier, ...] = ("derived", "private")


def released_file(commit: str, name: str) -> bytes:
    """Empty if the release had none."""
    return subprocess.run(["git", "show", f"{commit}:cases/corpus/{name}"], capture_output=True).stdout


def released_entries(commit: str) -> dict[str, Entry]:
    with tempfile.TemporaryDirectory() as name:
        for tier in TIERS:
            derived_path(Path(name), tier).write_bytes(released_file(commit, derived_path(Path(), tier).name))
        return {case: entry for tier in TIERS for case, entry in read_derived(Path(name), tier).items()}


def texts_of(repro: Repro) -> tuple[object, ...]:
    return repro.script.source, repro.script.legitimate_if, repro.control, repro.grading and repro.grading.source


def with_released_ids(entry: Entry, released: Entry | None) -> Entry:
    ids = {texts_of(each): each.id for each in released.repros} if released else {}
    return Entry(
        entry.info, tuple(replace(each, released_id=ids.get(texts_of(each), each.id)) for each in entry.repros)
    )


def nearest(text: str, candidates: Iterable[tuple[str, str]]) -> str | None:
    """The name of the candidate whose text is most like `text`."""
    ranked = ((SequenceMatcher(None, text, other).ratio(), name) for name, other in candidates)
    return max(ranked, default=(0, None))[1]


def retirement(old: Entry, others: Sequence[Entry]) -> Retired:
    """`others` are today's cases of its operation."""
    sources, end = {each.script.source for each in old.repros}, old.info.id.partition("/")[2]
    alike = [each for each in others if each.info.id == old.info.id]
    alike += [each for each in others if each.info.id.partition("/")[2] == end]
    alike += [each for each in others if any(repro.script.source in sources for repro in each.repros)]
    gone = [
        each for each in old.repros if not (alike and alike[0].info.id == old.info.id and each.id in _ids(alike[0]))
    ]
    if not alike:
        near = nearest(old.info.id, ((each.info.id, each.info.id) for each in others))
        return Retired(repros=dict.fromkeys(each.id for each in gone), near=near)
    fresh = [each for each in alike[0].repros if each.id not in _ids(old)]
    scripts = [(each.id, each.script.source) for each in fresh or alike[0].repros]
    by = alike[0].info.id
    successors = {each.id: nearest(each.script.source, scripts) for each in gone}
    return Retired(None if by == old.info.id else by, successors, added=tuple(sorted(_ids(alike[0]) - _ids(old))))


def _ids(entry: Entry) -> set[str]:
    return {each.id for each in entry.repros}


def main() -> None:
    released = released_entries(sys.argv[1]) if len(sys.argv) == 2 else {}
    if not released:
        raise SystemExit(__doc__)
    for tier in TIERS:
        entries = read_derived(bundled_corpus(), tier).items()
        write_derived(bundled_corpus(), tier, [with_released_ids(entry, released.get(case)) for case, entry in entries])
    by_operation = defaultdict(list)
    for entry in bundled_derived().values():
        by_operation[entry.info.operation].append(entry)
    retired = msgspec.json.decode(released_file(sys.argv[1], FILE) or b"{}", type=dict[str, Retired])
    now = {case: retirement(entry, by_operation[entry.info.operation]) for case, entry in released.items()}
    for case, earlier in retired.items():  # What an older release retired follows its successor.
        if later := now.get(earlier.by or case):
            repros = {old: later.repros.get(new or "", new) for old, new in earlier.repros.items()}
            retired[case] = Retired(later.by or earlier.by, repros, later.near or earlier.near, earlier.added)
    for case, later in now.items():
        if later.repros or later.added:
            earlier = retired.get(case, later)
            added = tuple(sorted({*earlier.added, *later.added}))
            retired[case] = replace(later, repros={**earlier.repros, **later.repros}, added=added)
    lines = (f"{msgspec.json.encode({case: each}).decode()[1:-1]}" for case, each in sorted(retired.items()))
    write_atomically(bundled_corpus() / FILE, "{\n" + ",\n".join(lines) + "\n}\n")
    print(f"{sum(len(each.repros) for each in retired.values())} repros of {len(retired)} cases are retired.")


if __name__ == "__main__":
    main()
