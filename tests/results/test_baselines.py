"""A baseline is small, and a changed message is one short line of its diff."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from errmatrix import load_results
from errmatrix.reporting.gate.checking import Terms
from errmatrix.results.storage.files import read_results, write_baseline
from support import as_json, errmatrix

FILE = Path("baseline.json")


def published(name):
    return Terms().asked_of(load_results([f"published:{name}"])[0])


@pytest.mark.parametrize(("name", "version"), [("torch-2.16", 2), ("pillow-13.0", 1)])
def test_it_is_small_opens_whole_and_shows_a_message_in_one_line(name, version):
    results = published(name)
    results = results if version == 2 else replace(results, results=results.results[:1000])
    write_baseline(FILE, results)
    before = FILE.read_text()
    assert len(before) < 4 * 10**6 and before.startswith(f'{{"format":{version}')
    assert (read_results(FILE).results, read_results(FILE).cases) == (results.results, results.cases)

    rows = list(results.results)
    at = next(at for at, row in enumerate(rows) if row.outcome.has_message and not row.grading)
    rows[at] = replace(rows[at], outcome=replace(rows[at].outcome, message="Other words."), score=1.0)
    write_baseline(FILE, replace(results, results=rows))
    [line] = set(FILE.read_text().splitlines()) - set(before.splitlines())
    assert "Other words." in line and len(line) < 400


def test_a_packed_one_is_checked_and_its_damage_is_reported():
    write_baseline(FILE, published("torch-2.16"))
    assert as_json("check", FILE, "published:torch-2.16")["changes"] == []
    text = FILE.read_text()
    FILE.write_text(text[:-300] + text[-260:])
    assert "packed part is damaged" in errmatrix("check", FILE, "published:torch-2.16", code=2).stderr
