"""`show`, `try`, `bisect` and `explain`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from errmatrix.cli import options, output
from errmatrix.config import Config, load_config
from errmatrix.errors import EnvironmentFailure, UsageError

if TYPE_CHECKING:
    from errmatrix.catalogue.corpus import Entry

ReproId = Annotated[
    str | None, Option("--repro", metavar="ID", help="One of the case's repros, by the start of its id.")
]


def show(
    case: Annotated[str, Argument(metavar="CASE", help="A case id, or a part of one.")],
    more_results: Annotated[list[Path] | None, Argument(metavar="RESULTS", help="The same as --results.")] = None,
    results: options.Recorded = None,
    repro: ReproId = None,
    script: Annotated[bool, Option("--script", help="Print just the script.")] = False,
    as_test: Annotated[bool, Option("--pytest", help="Print a regression test.")] = False,
    markdown: Annotated[bool, Option("--markdown", help="Print a bug report, with versions.")] = False,
    cases: options.Cases = None,
    corpus: options.Corpus = None,
    as_json: options.Json = False,
) -> None:
    """Print a case's triage card: its script, fix, history and grade."""
    from errmatrix.triage import card_formats, handoffs
    from errmatrix.triage.card import find_case, make_card
    from errmatrix.triage.history import load_matrix

    renderers = {handoffs.as_script: script, handoffs.as_pytest: as_test, handoffs.as_bug_report: markdown}
    chosen = [render for render, wanted in renderers.items() if wanted]
    if len(chosen) > 1:
        raise UsageError("--script, --pytest and --markdown each replace the card. Give one of them.")
    matrix = load_matrix([*(results or ()), *(more_results or ())])
    selection = options.selection_from(load_config(), None, cases, corpus)
    case_id = find_case({*matrix.cases, *selection.ids()}, case)
    card = make_card(matrix, selection.entry(case_id) if case_id in selection.ids() else None, case_id, repro)
    if as_json:
        output.write_json({**card_formats.as_json(card), **({"text": chosen[0](card)} if chosen else {})})
    elif chosen:
        output.write(chosen[0](card).rstrip("\n"))
    else:
        output.write(card_formats.as_text(card), "bold")


@options.with_environments
def try_(
    environments: options.Environments,
    scripts: Annotated[list[Path], Argument(metavar="SCRIPT", help="Python files.")],
    repeat: Annotated[int, Option(min=1, metavar="N", help="Run each script N times, to see how stable it is.")] = 1,
    memory: Annotated[float, Option(min=0.1, max=1e6, metavar="GB", help="What a script may allocate.")] = 4,
    as_json: options.Json = False,
) -> None:
    """Run scripts across environments, and print what each did.

    Each script runs alone, as `python script.py` would. Scripts run with your rights: this is no sandbox.
    """
    from errmatrix.triage import answers
    from errmatrix.triage.attempts import try_scripts

    fleet = environments.fleet(load_config())
    fleet.settings = replace(fleet.settings, memory_gb=memory)
    attempts = try_scripts(scripts, fleet, repeat)
    if as_json:
        output.write_json(answers.attempts_json(attempts))
    elif attempts:
        output.write_table(["Script", "Environments", "Outcome"], answers.attempts_table(attempts))
    unrun = [
        EnvironmentFailure(f"{each.script} killed its worker in {each.environment.name}. Run it with plain python.")
        for each in attempts
        if each.outcome.kind == "not_run"
    ]
    output.finish([*fleet.failures, *unrun])


def bisect(
    subject: Annotated[str, Argument(metavar="CASE|SCRIPT", help="A case id or a part of one, or a Python file.")],
    torch: Annotated[str | None, Option("--torch", metavar="A..B", help="The torch releases to search.")] = None,
    pillow: Annotated[str | None, Option("--pillow", metavar="A..B", help="The Pillow releases to search.")] = None,
    repro: ReproId = None,
    results: Annotated[
        list[Path] | None,
        Option("--results", metavar="PATH", help="Results to use before building, beside the published history."),
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="Run every step, and use no recorded result.")] = False,
    device: options.Device = None,
    cases: options.Cases = None,
    corpus: options.Corpus = None,
    backend: options.Backend = None,
    discard: options.Discard = False,
    timeout: options.Timeout = None,
    as_json: options.Json = False,
) -> None:
    """Find the release in which a behaviour changed.

    A script runs with your rights: this is no sandbox.
    """
    from errmatrix.environments.releases import Library, releases_between
    from errmatrix.triage import answers, bisection
    from errmatrix.triage.history import load_matrix, published_history
    from errmatrix.triage.subjects import Subject

    if (torch is None) == (pillow is None):
        raise UsageError("bisect needs one range: --torch A..B or --pillow A..B, such as --torch 2.0..2.16.")
    library: Library = "pillow" if torch is None else "torch"
    releases = releases_between(library, torch or pillow or "")
    config = load_config()
    environments = options.Environments(device=device or ["cpu"], backend=backend, discard=discard, timeout=timeout)
    fleet = environments.fleet_of([], config)
    if len(fleet.devices) > 1:
        raise UsageError(f"bisect follows one device, and --device names {len(fleet.devices)}. Choose one.")
    source = _case_or_script(subject, repro, config, cases, corpus)
    records = [] if fresh else [published_history(), *([load_matrix(results)] if results else [])]
    asked = Subject(
        source, library, replace(fleet.settings, device=fleet.devices[0]), fleet.build, records, fleet.progress
    )
    found = bisection.bisect(releases, asked.observe, asked.cost, fleet.progress)
    repro_id = None if isinstance(source, Path) else source.repros[found.script].id
    if as_json:
        output.write_json(answers.bisection_json(found, repro_id))
    else:
        output.write(answers.bisection_text(found, repro_id))


def _case_or_script(
    typed: str, repro: str | None, config: Config, cases: list[Path] | None, corpus: Path | None
) -> "Entry | Path":
    from errmatrix.triage.attempts import check_script
    from errmatrix.triage.card import choose_repro, find_case

    if typed.endswith(".py") or Path(typed).is_file():
        return check_script(Path(typed))
    selection = options.selection_from(config, None, cases, corpus)
    entry = selection.entry(find_case(selection.ids(), typed))
    chosen = choose_repro([each.id for each in entry.repros], repro, entry.info.id) if repro else None
    return replace(entry, repros=tuple(each for each in entry.repros if chosen in (None, each.id)))


def explain(
    log: Annotated[
        Path | None, Argument(metavar="LOG", help="A traceback or a whole log. Default: standard input.")
    ] = None,
    results: options.Recorded = None,
    as_json: options.Json = False,
) -> None:
    """Say which mistake an error message points to. Exits 1 if none does."""
    from errmatrix.triage import answers
    from errmatrix.triage.explain import explain
    from errmatrix.triage.history import load_matrix

    from_stdin = log is None or str(log) == "-"
    if from_stdin and sys.stdin.isatty():
        output.write("Paste the traceback, then press Ctrl-D (on Windows, Ctrl-Z and Enter).", stream=sys.stderr)
    found = explain(sys.stdin.buffer if from_stdin or log is None else log, load_matrix(results or ()))
    if as_json:
        output.write_json(answers.explanation_json(found))
    else:
        output.write(answers.explanation_text(found), "bold")
    sys.exit(0 if found.matches else 1)
