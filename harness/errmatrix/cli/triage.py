"""`show`, `try`, `bisect` and `explain`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from errmatrix.cli import options, output
from errmatrix.common.config import load_config
from errmatrix.common.errors import UsageError

ReproId = Annotated[
    str | None, Option("--repro", metavar="ID", help="One of the case's repros, by the start of its id.")
]


def show(
    case: Annotated[str, Argument(metavar="CASE", help="A case id or a part of one, or an operation.")],
    more_results: Annotated[list[Path] | None, Argument(metavar="RESULTS", help="The same as --results.")] = None,
    results: options.Recorded = None,
    repro: ReproId = None,
    device: Annotated[
        str | None, Option("--device", metavar="DEVICE", help="Show the script and the history of this device.")
    ] = None,
    script: Annotated[bool, Option("--script", help="Print just the script.")] = False,
    as_test: Annotated[bool, Option("--pytest", help="Print a regression test.")] = False,
    markdown: Annotated[bool, Option("--markdown", help="Print a bug report, with versions.")] = False,
    cases: options.Cases = None,
    corpus: options.Corpus = None,
    as_json: options.Json = False,
) -> None:
    """Print a case's triage card: its script, fix, history and grade."""
    from errmatrix import api
    from errmatrix.triage.cards import formats, overview
    from errmatrix.triage.cards.bug_report import as_bug_report
    from errmatrix.triage.cards.regression_test import as_pytest

    renderers = {formats.as_script: script, as_pytest: as_test, as_bug_report: markdown}
    chosen = [render for render, wanted in renderers.items() if wanted]
    if len(chosen) > 1:
        raise UsageError("--script, --pytest and --markdown each replace the card. Give one of them.")
    recorded, among = (
        [*(results or ()), *(more_results or ())],
        options.chosen_cases(load_config(), None, cases, corpus),
    )
    progress = output.TerminalProgress()
    found = api.show(case, recorded, repro=repro, device=device, one_case=bool(chosen), progress=progress, **among)
    if isinstance(found, overview.Overview):
        if as_json:
            output.write_json(overview.as_json(found))
        else:
            heading, header, rows = overview.as_table(found)
            output.write(f"{heading}\n")
            output.write_table(header, rows, numeric=[1])
    elif as_json:
        output.write_json({**formats.as_json(found), **({"text": chosen[0](found)} if chosen else {})})
    elif chosen:
        output.write(chosen[0](found).rstrip("\n"))
    else:
        output.write(formats.as_text(found), "bold")


@options.with_environments
def try_(
    environments: options.Environments,
    scripts: Annotated[list[Path], Argument(metavar="SCRIPT", help="Python files.")],
    repeat: Annotated[int, Option(min=1, metavar="N", help="Run each script N times, to see how stable it is.")] = 1,
    memory: Annotated[float, Option(min=0.1, max=1e6, metavar="GB", help="What a script may allocate.")] = 4,
    as_json: options.Json = False,
) -> None:
    """Run scripts across environments, and print what each did.

    Each script runs alone, as `python script.py` would. It may write only in its scratch folder.
    """
    from errmatrix import api
    from errmatrix.triage.attempts import formats

    progress = output.TerminalProgress()
    attempts = api.try_(
        scripts, repeat=repeat, memory=memory, progress=progress, **environments.keywords(load_config())
    )
    if as_json:
        output.write_json(formats.attempts_json(attempts))
    elif attempts:
        output.write_table(["Script", "Environments", "Outcome"], formats.attempts_table(attempts))
    output.finish(progress.failures)


def bisect(
    subject: Annotated[str, Argument(metavar="CASE|SCRIPT", help="A case id or a part of one, or a Python file.")],
    torch: Annotated[str | None, Option("--torch", metavar="A..B", help="The torch releases to search.")] = None,
    pillow: Annotated[str | None, Option("--pillow", metavar="A..B", help="The Pillow releases to search.")] = None,
    package: Annotated[
        list[str] | None,
        Option(
            "--package",
            metavar="NAME==A..B",
            help="A package's releases to search, over one --torch, --pillow or --python.",
        ),
    ] = None,
    python: options.Python = None,
    repro: ReproId = None,
    results: Annotated[
        list[Path] | None,
        Option("--results", metavar="PATH", help="Results to use before building, beside the published history."),
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="Run every step, and use no recorded result.")] = False,
    device: options.Device = None,
    mode: options.Mode = None,
    cases: options.Cases = None,
    corpus: options.Corpus = None,
    backend: options.Backend = None,
    discard: options.Discard = False,
    timeout: options.Timeout = None,
    allow_write: options.AllowWrite = None,
    allow_network: options.AllowNetwork = False,
    pass_env: options.PassEnv = None,
    as_json: options.Json = False,
) -> None:
    """Find the release in which a behaviour changed."""
    from errmatrix import api
    from errmatrix.triage.bisection import formats

    config = load_config()
    found = api.bisect(
        subject,
        repro=repro,
        results=results or (),
        fresh=fresh,
        torch=[] if torch is None else torch,
        pillow=[] if pillow is None else pillow,
        python=python or (),
        package=package or (),
        device=device or (),
        mode=mode or (),
        torch_backend=backend or config.torch_backend,
        discard=discard,
        timeout=timeout,
        progress=output.TerminalProgress(),
        **options.permissions(config, allow_write, allow_network, pass_env),
        **options.chosen_cases(config, None, cases, corpus),
    )
    if as_json:
        output.write_json(formats.bisection_json(found))
    else:
        output.write(formats.bisection_text(found))


def explain(
    log: Annotated[
        Path | None, Argument(metavar="LOG", help="A traceback or a whole log. Default: standard input.")
    ] = None,
    results: options.Recorded = None,
    as_json: options.Json = False,
) -> None:
    """Say which mistake an error message points to. Exits 1 if none does."""
    from errmatrix.results.matrix.matrix import load_matrix
    from errmatrix.triage.explanation import formats
    from errmatrix.triage.explanation.matching import explain

    from_stdin = log is None or str(log) == "-"
    if from_stdin and sys.stdin.isatty():
        output.write("Paste the traceback, then press Ctrl-D (on Windows, Ctrl-Z and Enter).", stream=sys.stderr)
    found = explain(sys.stdin.buffer if from_stdin or log is None else log, load_matrix(results or ()))
    if as_json:
        output.write_json(formats.explanation_json(found))
    else:
        output.write(formats.explanation_text(found), "bold")
    sys.exit(0 if found.matches else 1)
