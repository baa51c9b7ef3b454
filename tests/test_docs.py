"""The manual's examples run, and its tables agree with the code."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from errmatrix import EnvironmentFailure, check, generate, record, run
from errmatrix.cli import app
from errmatrix.common.config import load_config
from errmatrix.results.comparison.kinds import KINDS, REGRESSIONS
from errmatrix.results.grading.grader import CHECKS
from support import PAGES, ROOT, blocks, errmatrix

COMMAND_LINE = re.compile(r"(?:\$ )?errmatrix ([^>]+)")


def test_a_newcomers_first_case(pillow_old, pillow_new):
    Path("my-cases").mkdir()
    Path("my-cases/effects.py").write_text(blocks("cases.md", "python")[0])
    _, card = (errmatrix(*shlex.split(line)[1:]).stdout for line in blocks("cases.md", "sh")[0].splitlines())
    assert "picture.effect_spread(-1)" in card and "13.0.0" in card


def test_replaying_a_report(pillow_old, pillow_new):
    Path("my-cases").mkdir()
    Path("my-cases/saving.py").write_text(blocks("cases.md", "python")[1])
    _, card = (errmatrix(*shlex.split(line)[1:]).stdout for line in blocks("cases.md", "sh")[1].splitlines())
    assert "pil/save-png/my-empty" in card and "issues/9389" in card and "9.5.0" in card


def test_the_python_functions(pillow_old, pillow_new, capsys):
    names = {}
    exec(blocks("python.md", "python")[0], names)
    assert "fact-lost pil/fromarray/mode-rank" in capsys.readouterr().out and names["crashes"]
    assert generate(pillow="13.0", keywords="putdata/too-many", corpus="corpus").added == 1
    assert run(python=pillow_new, corpus="corpus", out="mine").report["page"].is_file()
    with pytest.raises(EnvironmentFailure, match="neither torch nor Pillow"):
        record()


def test_the_tutorial(pillow_old, pillow_new):
    Path("call.py").write_text(blocks("tutorial.md", "python")[0])
    lines = "".join(blocks("tutorial.md", "sh")).splitlines()
    *_, red, _, green, worklist, probed = (
        errmatrix(*shlex.split(line, comments=True)[1:], code=int(line.endswith("# exits 1"))).stdout for line in lines
    )
    assert "--acknowledge" in red and "known" in green and "Action" in worklist and "size" in probed


@pytest.mark.parametrize("page", PAGES)
def test_each_command_that_a_page_shows_is_one_that_errmatrix_takes(page):
    lines = "".join(blocks(page, "sh") + blocks(page, "console")).splitlines()
    for words in (shlex.split(each[1], comments=True) for line in lines if (each := COMMAND_LINE.match(line))):
        command = get_command(app).commands[words[0]]
        assert command.make_context(words[0], words[1:]).params


def test_the_glossary_defines_its_words_and_the_architecture_names_each_package():
    words, rest = PAGES["glossary.md"].read_text(), PAGES["architecture.md"].read_text()
    assert {"unchecked", "signature", "grading script", "axis", "controller", "server", "child"} <= set(
        re.findall(r"(?m)^\| ([a-z ]+) \|", words)
    )
    assert [
        path.name
        for path in (ROOT / "harness/errmatrix").glob("[a-z]*/")
        if path.is_dir() and f"`{path.name}`" not in rest
    ] == []


def test_grading_a_wording(capsys):
    exec(blocks("grading.md", "python")[0], {})
    assert "value 0 does not give 53" in capsys.readouterr().out


def test_the_configuration_and_the_known_change():
    Path("pyproject.toml").write_text(blocks("cli.md", "toml")[0])
    assert load_config().torch == ("2.0", "2.16")
    Path("known.toml").write_text(blocks("ci.md", "toml")[0])
    report = check("published:torch-2.9.1", "published:torch-2.10.0", known="known.toml")
    assert {each.new.case for each in report.differences if each.known} == {"index/take-along-dim/past-end"}


@pytest.mark.parametrize("session", [each for each in blocks("triage.md", "console") if "errmatrix try" not in each])
def test_the_triage_walkthrough_shows_real_output(session):
    Path("train.log").write_text(blocks("triage.md", "text")[0])
    command, *shown = session.splitlines()
    printed = errmatrix(*shlex.split(command)[2:]).stdout.splitlines()
    assert [line for line in shown if line.strip() != "..." and line not in printed] == []


def test_the_tables_of_kinds_and_weights():
    kinds = re.findall(r"^\| `([a-z-]+)` \| (yes)? ?\| [A-Z]", PAGES["ci.md"].read_text(), re.MULTILINE)
    assert kinds == [(kind, "yes" if kind in REGRESSIONS else "") for kind in KINDS]
    weights = re.findall(r"^\| `(\w+)` \| (\d+) \|", PAGES["grading.md"].read_text(), re.MULTILINE)
    assert sorted(weights) == sorted((name, str(weight)) for name, (weight, _) in CHECKS.items())


def test_every_option_has_help():
    commands = get_command(app).commands
    every = [*commands.values(), *commands["envs"].commands.values()]
    assert [each.opts for command in every for each in command.params if not each.help] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        headings = re.findall(r"(?m)^#+ (.+)", path.read_text()) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
