"""The grades against judgements that were made without them. Both sets are model-labelled.

    python benchmarks/grading.py                 print the figures
    python benchmarks/grading.py draw SEED N     print N distinct messages of the newest release, to be rated
    python benchmarks/grading.py pairs           print each distinct rewording between neighbouring releases

grading_ratings.csv has the ratings, and grading_rewordings.csv the rewordings that were meant to be clearer. Look only
at the rows for tuning when you change the grader.
"""

import csv
import difflib
import json
import random
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import correlation

from errmatrix.common.messages import as_raised, signature
from errmatrix.common.model import Row
from errmatrix.results.grading.rows import as_graded, grade_row
from errmatrix.results.storage.published import published_record, published_results

Rows = dict[tuple[str, str], Row]


def labels(name: str) -> list[dict[str, str]]:
    with Path(__file__).with_name(f"grading_{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def mistakes_in(rows: Sequence[Row]) -> Rows:
    cases = published_record().cases
    chosen = (row for row in rows if cases[row.case].tier != "private" and not cases[row.case].is_valid)
    return {row.key: row for row in chosen if row.outcome.kind == "raised" and not row.script.is_valid}


def neighbours() -> Iterator[tuple[str, Rows, Rows]]:
    record = published_record()
    columns = [at for at, each in enumerate(record.environments) if each.mode == "eager"]
    for old, new in pairwise(columns):
        if (library := record.environments[new].library) == record.environments[old].library:
            before, after = (mistakes_in(record.results_of(each).results) for each in (old, new))
            yield f"{library}-{record.environments[new].version}", before, after


def shown(row: Row) -> dict[str, object]:
    script, outcome = as_graded(row)
    change = difflib.ndiff(row.script.source.splitlines(), row.control.splitlines())
    return {
        "case": row.case,
        "repro": row.repro,
        "script": script.source.partition("\n\n")[2] or script.source,
        "a_fix": [line[2:] for line in change if line.startswith("+")],
        "error": f"{outcome.type}: {as_raised(outcome)}"[:700],
    }


def draw(seed: int, count: int) -> None:
    alike = defaultdict(list)
    for row in mistakes_in(published_results("published:torch")[0].results).values():
        alike[signature(row.outcome)].append(row)
    rated = {(each["case"], each["repro"]) for each in labels("ratings")}
    fresh = [own for own in alike.values() if rated.isdisjoint(row.key for row in own)]
    draws = random.Random(seed)
    for own in draws.sample(fresh, count):
        print(json.dumps(shown(draws.choice(own))))


def pairs() -> None:
    seen = set()
    for release, before, after in neighbours():
        for key in sorted(before.keys() & after.keys()):
            old, new = signature(before[key].outcome), signature(after[key].outcome)
            if old[2:] != new[2:] and new not in seen:
                seen.add(new)
                print(json.dumps({"release": release, **shown(after[key]), "before": shown(before[key])["error"]}))


def ranks(values: Sequence[float]) -> list[float]:
    ordered = sorted(values)
    return [ordered.index(each) + (ordered.count(each) - 1) / 2 for each in values]


def main() -> None:
    newest, ratings = mistakes_in(published_results("published:torch")[0].results), labels("ratings")
    for half in ("tuning", "held-out"):
        rated = [each for each in ratings if each["half"] == half and (each["case"], each["repro"]) in newest]
        grades = [grade_row(newest[each["case"], each["repro"]]).score or 0 for each in rated]
        if rated:
            found = correlation(ranks(grades), ranks([float(each["rating"]) for each in rated]))
            print(f"{half}: a rank correlation of {found:.2f} with the ratings of {len(rated)} messages")
    counts, clearer = Counter[tuple[str, int]](), labels("rewordings")
    for release, before, after in neighbours():
        for each in (each for each in clearer if each["release"] == release):
            if (key := (each["case"], each["repro"])) in before and key in after:
                gain = (grade_row(after[key]).score or 0) - (grade_row(before[key]).score or 0)
                counts[each["half"], (gain > 0) - (gain < 0)] += 1
    for half in ("tuning", "held-out"):
        higher, same, lower = (counts[half, sign] for sign in (1, 0, -1))
        print(f"{half}: of {higher + same + lower} clearer messages, {higher} grade higher and {lower} lower")


if __name__ == "__main__":
    if sys.argv[1:2] == ["draw"]:
        draw(*map(int, sys.argv[2:]))
    elif sys.argv[1:] == ["pairs"]:
        pairs()
    else:
        main()
