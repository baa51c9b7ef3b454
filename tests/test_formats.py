"""Files as each released format wrote them. They are never edited: a new format gets a new folder."""

import inspect
import json
import tomllib
from importlib import import_module
from pathlib import Path

import pytest
from typer.main import get_command

from errmatrix.catalogue.corpus import case_ids, read_entry
from errmatrix.catalogue.selection import CaseSelection
from errmatrix.cli import app
from errmatrix.reporting.gate.known_file import read_known
from errmatrix.results.storage.files import read_results, write_results
from support import RELEASED, as_json, errmatrix, released

pytestmark = pytest.mark.usefixtures("written_only")

FORMAT_1 = RELEASED.parent
SURFACE = json.loads((RELEASED / "surface.json").read_text())


def holds(new, old):
    """Whether a JSON value has all that an older one had."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize(
    "name", ["results.json", "written/own-cases.json", "pillow-9.5.0", "pillow-13.0.0", "torch-2.16.0"]
)
def test_results_open_whole(name):
    path = FORMAT_1 / name if name.endswith(".json") else released(name)
    results = read_results(path)
    write_results(Path("again.json"), results)
    assert holds(json.loads(Path("again.json").read_text()), json.loads(path.read_text()))
    assert results.environment.named_by_user == name.endswith(".json")


def test_every_released_repro_is_still_in_the_corpus():
    repros = {(entry.info.id, repro.id) for entry in CaseSelection().entries() for repro in entry.repros}
    assert {row.key for row in read_results(released("torch-2.16.0")).results} <= repros


def test_a_case_file_still_writes_its_corpus(pillow_old, pillow_new):
    chosen = ["--cases", RELEASED / "cases", "-k", "effect-spread", "-k", "putdata"]
    errmatrix("generate", "--pillow", "9.5,13.0", *chosen, "--corpus", "again")
    ids = case_ids(RELEASED / "corpus")
    again, first = (
        [read_entry(folder, each).repros for each in ids] for folder in (Path("again"), RELEASED / "corpus")
    )
    assert again == first
    errmatrix("record", "--pillow", "13.0", "--cases", RELEASED / "cases", "--corpus", RELEASED / "corpus")
    assert (
        as_json("check", RELEASED / "own-cases.json", "errmatrix-out", "--fail-on", "all")["pairs"][0]["compared"] == 5
    )


def test_what_it_acknowledged_still_passes():
    sides = released("pillow-9.5.0"), released("pillow-13.0.0")
    errmatrix("check", *sides, code=1)
    errmatrix("check", *sides, "--known", RELEASED / "acknowledged.toml", "--fail-on=-type-changed")


def test_every_command_and_flag_is_still_there():
    commands = dict(get_command(app).commands)
    commands |= {f"envs {name}": command for name, command in commands.pop("envs").commands.items()}
    for name, flags in SURFACE["flags"].items():
        assert set(flags) <= {flag for parameter in commands[name].params for flag in parameter.opts}, name


@pytest.mark.parametrize("module", SURFACE["names"])
def test_every_public_name_takes_its_arguments_in_their_order(module):
    for name, parameters in SURFACE["names"][module].items():
        value = getattr(import_module(module), name)
        now = inspect.signature(value).parameters.values() if parameters else ()
        kept = [each.name for each in now if each.name in parameters or each.kind != each.KEYWORD_ONLY]
        assert not parameters or kept[: len(parameters)] == parameters, name


def test_a_corpus_keeps_its_ids():
    assert read_entry(FORMAT_1 / "corpus", "pil/save-png/empty").repros[0].id == "7ae253ce408f"


def test_known_changes_open_whole():
    entries = read_known(FORMAT_1 / "known.toml")
    assert [entry.to_json() for entry in entries] == tomllib.loads((FORMAT_1 / "known.toml").read_text())["change"]
