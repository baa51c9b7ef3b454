"""`check`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from errmatrix.cli import options, output
from errmatrix.common.config import load_config
from errmatrix.common.errors import UsageError
from errmatrix.common.text import counted

DEFAULT_REASON = "Accepted with errmatrix check --acknowledge."


@options.with_environments
def check(
    environments: options.Environments,
    old: Annotated[
        str | None,
        Argument(
            metavar="BASELINE",
            help="A results file, a folder of them, or published:torch-2.9. Default: the configured one.",
        ),
    ] = None,
    new: Annotated[
        str | None, Argument(metavar="NEW", help="Results to judge, in place of replaying the baseline now.")
    ] = None,
    update: Annotated[
        bool, Option("--update", help="Write the first baseline, or make this build the new one.")
    ] = False,
    prune: Annotated[
        bool, Option("--prune", help="With --update: drop the rows of cases that no longer exist.")
    ] = False,
    keywords: Annotated[
        list[str] | None,
        Option("-k", metavar="TEXT", help="Only cases with this in their id. With --acknowledge: accept only those."),
    ] = None,
    tiers: Annotated[
        list[str] | None,
        Option(
            "--tier", metavar="TIERS", help="Only these: written, derived, private or all. Default: the baseline's."
        ),
    ] = None,
    libraries: Annotated[
        list[str] | None,
        Option("--library", metavar="NAMES", help="Only the cases of these libraries. Default: the baseline's."),
    ] = None,
    without: Annotated[
        list[str] | None, Option("--without", metavar="PACKAGES", help="Skip the repros that import these packages.")
    ] = None,
    known: Annotated[
        Path | None, Option(metavar="FILE", help="Known changes. Default: ./errmatrix-known.toml, if it exists.")
    ] = None,
    fail_on: Annotated[
        list[str] | None,
        Option(
            "--fail-on",
            metavar="KINDS",
            help="The kinds of change that fail, such as new-crash,fact-lost; +KIND and -KIND adjust the default.",
        ),
    ] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML.")] = None,
    acknowledge: Annotated[
        bool, Option("--acknowledge", help="Add the current regressions to the known changes.")
    ] = False,
    reason: Annotated[str | None, Option(metavar="TEXT", help="With --acknowledge: why they are acceptable.")] = None,
    link: Annotated[str | None, Option(metavar="URL", help="With --acknowledge: the issue that tracks them.")] = None,
    cases: options.Cases = None,
    corpus: options.Corpus = None,
    builtin: options.Builtin = None,
    name: options.Name = None,
    out: Annotated[Path | None, Option("--out", metavar="DIR", help="Keep the new results in DIR/results.")] = None,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Check the Ith of N parts, and keep its results for the check of all.")
    ] = None,
    isolate: options.Isolate = False,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Show the changes that pass in full too.")] = False,
    as_json: options.Json = False,
) -> None:
    """Hold a build to a baseline, and exit 1 if an error got worse.

    With no NEW, the baseline's own scripts run now.
    """
    from errmatrix import api
    from errmatrix.cli import check_output
    from errmatrix.reporting.gate.known_file import DEFAULT_PATH

    config = load_config()
    baseline = old or config.baseline
    if not baseline:
        raise UsageError("There is no baseline. Name one, or set `baseline` in [tool.errmatrix]; --update writes it.")
    if new and (update or name or out or shard or isolate or environments != options.Environments()):
        raise UsageError("NEW is a recording already. To replay the baseline in a build, leave NEW out.")
    if (reason or link) and not acknowledge:
        raise UsageError("--reason and --link go with --acknowledge. Add it, or leave them out.")
    if prune and not update:
        raise UsageError("--prune goes with --update. Add it, or leave it out.")
    if update and shard:
        raise UsageError("--update writes the whole baseline. Leave --shard out.")
    if update and (acknowledge or junit):
        raise UsageError("--update accepts every change, and takes neither --acknowledge nor --junit.")
    if known and not (known.exists() or acknowledge or update):
        raise UsageError(f"--known {known} does not exist. Check the path; --acknowledge creates the file.")
    if junit:
        check_output.void_earlier_junit(junit)
    path = known or config.known or DEFAULT_PATH
    progress = output.TerminalProgress()
    among = options.chosen_cases(config, None if acknowledge else keywords, cases, corpus, builtin, tiers)
    terms: dict[str, Any] = {
        "known": path if path.exists() else None,
        "without": without or config.without,
        "library": libraries or config.library,
        "name": name,
    }
    terms |= among if new else environments.beside(among, config, isolate=isolate)
    out = (out or config.out or options.DEFAULT_OUT) if shard or update else out
    if update:
        updated = api.update(baseline, out=out or options.DEFAULT_OUT, prune=prune, progress=progress, **terms)
        if updated.baselines:
            check_output.write_update(updated, path, as_json=as_json)
        output.finish(progress.failures)
        return
    kinds = fail_on or config.fail_on or "default"
    comparison = api.compare(baseline, new, fail_on=kinds, shard=shard, out=out, progress=progress, **terms)
    if acknowledge:
        added = comparison.acknowledge(path, (reason or "").strip() or DEFAULT_REASON, link, keywords or ())
        output.write(f"Added {counted(added, 'entry', 'entries')} to {path}.", stream=sys.stderr)
    report = comparison.report()
    failing = dict.fromkeys(each.new.case for each in report.failures)
    flags = {
        "--name": [name] if name else [],
        "--shard": [shard] if shard and not keywords else [],
        "--fail-on": fail_on,
        "--without": without,
        "--tier": tiers,
        "--library": libraries,
        "-k": keywords and list(failing),
    }
    command = _acknowledging([baseline, *filter(None, [new])], environments, flags, path)
    check_output.write_report(report, command, junit=junit, as_json=as_json, verbose=verbose)
    sys.exit(report.exit_code)


def _acknowledging(
    sides: list[str], environments: options.Environments, flags: dict[str, list[str] | None], known: Path
) -> str:
    """The same check, with the flags that accept its failures."""
    selectors = {
        f"--{name}": getattr(environments, name) for name in ("torch", "pillow", "python", "package", "device", "mode")
    }
    selectors["--torch-backend"] = [environments.backend] if environments.backend else []
    selectors["--allow-write"] = list(map(str, environments.allow_write or ()))
    selectors["--pass-env"] = environments.pass_env
    words = ["errmatrix", "check", *sides]
    for flag, values in {**selectors, **flags}.items():
        for value in values or ():
            words += [f"{flag}={value}"] if value.startswith("-") else [flag, value]
    if environments.blocking:
        words.append("--launch-blocking")
    if environments.allow_network:
        words.append("--allow-network")
    return shlex.join([*words, "--known", str(known), "--acknowledge", "--reason", "why this is acceptable"])
