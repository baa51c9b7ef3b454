"""Files as each released format wrote them. They are never edited: a new format gets a new folder."""

import tomllib
from pathlib import Path

import msgspec

from errmatrix.catalogue.corpus import read_entry
from errmatrix.comparison.known import read_known
from errmatrix.results import read_results, write_results

FORMAT_1 = Path(__file__).with_name("formats") / "1"


def test_results_open_whole():
    write_results(Path("again.json"), read_results(FORMAT_1 / "results.json"))
    assert Path("again.json").read_text() == (FORMAT_1 / "results.json").read_text()


def test_a_corpus_keeps_its_ids():
    assert read_entry(FORMAT_1 / "corpus", "pil/save-png/empty").repros[0].id == "7ae253ce408f"


def test_known_changes_open_whole():
    entries = read_known(FORMAT_1 / "known.toml", ["pil/save-png/empty"])
    assert (
        msgspec.json.decode(msgspec.json.encode(entries))
        == tomllib.loads((FORMAT_1 / "known.toml").read_text())["change"]
    )
