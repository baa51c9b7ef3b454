"""The gate's verdicts on real history, against labels that were made without them.

    python benchmarks/history.py [--wrong]     --wrong lists the tuning half's disagreements

history_labels.csv has one repro of each distinct change between neighbouring published releases that failed, or passed
narrowly. It is model-labelled. Look only at the tuning half when you change the gate.
"""

import csv
import sys
from collections import Counter
from pathlib import Path

from errmatrix.reporting.gate.judge import Judge
from errmatrix.results.storage.published import published_record

LABELS = Path(__file__).with_name("history_labels.csv")


def main(lists_the_wrong: bool) -> None:
    record, counts = published_record(), Counter[tuple[str, str, bool]]()
    with LABELS.open(encoding="utf-8", newline="") as file:
        labelled = list(csv.DictReader(file))
    columns = {(each.library, each.version): at for at, each in enumerate(record.environments) if each.mode == "eager"}
    before = dict(zip(list(columns)[1:], columns.values(), strict=False))
    for release in dict.fromkeys((each["library"], each["release"]) for each in labelled):
        report = Judge().report([(record.results_of(before[release]), record.results_of(columns[release]))])
        changes = {each.new.key: each for each in report.differences}
        for each in (each for each in labelled if (each["library"], each["release"]) == release):
            change = changes.get((each["case"], each["repro"]))
            is_red = bool(change and change.fails)
            counts[each["half"], each["label"], is_red] += 1
            if lists_the_wrong and each["half"] == "tuning" and is_red != (each["label"] == "regression"):
                print(each["release"], each["repro"], each["case"], each["label"], change and change.change.kind)
    for half in ("tuning", "held-out"):
        real, false, missed = (
            counts[half, *key] for key in (("regression", True), ("harmless", True), ("regression", False))
        )
        print(f"{half}: {real} of {real + false} red changes are real, and {missed} real ones pass")


if __name__ == "__main__":
    main("--wrong" in sys.argv)
