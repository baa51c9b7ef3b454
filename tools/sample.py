"""Print a seeded sample of the newest torch's published cells, to be read and labelled for reports/samples.toml.

python tools/sample.py sentences SEED      100 derived repros, with all that is said of each
python tools/sample.py grades SEED         100 rejections, with each check
"""

import random
import sys

from errmatrix.common.messages import describe
from errmatrix.common.model import Row
from errmatrix.common.scripts import fix_diff
from errmatrix.common.text import one_line
from errmatrix.results.grading.rows import grade_row, graded_outcome
from errmatrix.results.storage.published import published_results

SIZE = 100


def sentences(row: Row, headline: str, fix: str) -> list[str]:
    call = "; ".join(line for line in row.script.source.splitlines() if line and "import " not in line)
    mended = "; ".join(line for line in fix_diff(row.script.source, row.control) if line.startswith("+"))
    return [f"{headline} | {fix} | {row.script.summary}", call, mended, one_line(describe(row.outcome), 120)]


def checks(row: Row) -> list[str]:
    graded = graded_outcome(row)
    facts = row.grading.facts if graded and row.grading else row.script.facts
    credits = " ".join(f"{check.name}={check.credit}" for check in grade_row(row).checks)
    return [f"{facts.argument} {facts.value} {facts.bound}", one_line(describe(graded or row.outcome), 220), credits]


def main() -> None:
    if len(sys.argv) != 3 or sys.argv[1] not in ("sentences", "grades"):
        raise SystemExit(__doc__)
    [newest], is_grades = published_results("published:torch"), sys.argv[1] == "grades"
    cases = newest.case_info
    tiers = ("written", "derived") if is_grades else ("derived",)
    rows = [
        row for row in newest.results if cases[row.case].tier in tiers and (row.outcome.has_message or not is_grades)
    ]
    for row in random.Random(sys.argv[2]).sample(sorted(rows, key=lambda row: row.key), SIZE):
        lines = checks(row) if is_grades else sentences(row, cases[row.case].headline, cases[row.case].fix)
        print(f"{row.case} {row.repro}", *lines, sep="\n    ")


if __name__ == "__main__":
    main()
