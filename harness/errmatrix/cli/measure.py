"""`run`, `generate` and `record`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from errmatrix.cli import options, output
from errmatrix.cli.report import summarise
from errmatrix.common.config import DEFAULT_CORPUS, load_config
from errmatrix.common.text import counted

if TYPE_CHECKING:
    from errmatrix.common.model import Results


@options.with_environments
def run(
    environments: options.Environments,
    keywords: options.Keywords = None,
    tiers: options.Tiers = None,
    libraries: options.Libraries = None,
    cases: options.Cases = None,
    builtin: options.Builtin = None,
    corpus: options.Corpus = None,
    out: options.Out = None,
    isolate: options.Isolate = False,
    as_json: options.Json = False,
) -> None:
    """Generate what has no repro yet, record, and write the matrix."""
    from errmatrix import api

    config, progress = load_config(), output.TerminalProgress()
    chosen = environments.beside(
        options.chosen_cases(config, keywords, cases, corpus, builtin, tiers), config, isolate=isolate
    )
    chosen["library"] = libraries or config.library
    done = api.run(out=out or config.out or options.DEFAULT_OUT, progress=progress, **chosen)
    if done.matrix:
        summarise(done.matrix, done.report, as_json, {"errors": list(map(str, progress.failures))})
    output.finish(progress.failures)


@options.with_environments
def generate(
    environments: options.Environments,
    keywords: options.Keywords = None,
    tiers: options.Tiers = None,
    cases: options.Cases = None,
    builtin: options.Builtin = None,
    corpus: Annotated[Path | None, Option(metavar="DIR", help=f"Where to write. Default: ./{DEFAULT_CORPUS}.")] = None,
    seed: Annotated[int, Option(metavar="N", help="One seed gives one corpus.")] = 0,
    examples: Annotated[
        int | None, Option(min=1, metavar="N", help="Draws surveyed for each case. Default: 60, or 12 on a GPU.")
    ] = None,
    budget: Annotated[
        float | None,
        Option(min=0.001, metavar="SECONDS", help="Begin no case after this long. Default: none, or 600 on a GPU."),
    ] = None,
    prune: Annotated[bool, Option("--prune", help="Drop the repros that this run does not find again.")] = False,
    isolate: options.Isolate = False,
    as_json: options.Json = False,
) -> None:
    """Find a minimal repro for each behaviour of each case."""
    from errmatrix import api

    config, progress = load_config(), output.TerminalProgress()
    folder = corpus or config.corpus or DEFAULT_CORPUS
    chosen = environments.beside(
        options.chosen_cases(config, keywords, cases, folder, builtin, tiers), config, isolate=isolate
    )
    report = api.generate(seed=seed, examples=examples, budget=budget, prune=prune, progress=progress, **chosen)
    if as_json:
        output.write_json(asdict(report))
    else:
        repros = counted(sum(map(len, report.repros.values())), "repro")
        output.write(
            f"{repros} of {counted(len(report.repros), 'case')} in {folder}: "
            f"{report.added} added, {report.removed} removed."
        )
    output.finish(progress.failures)


@options.with_environments
def record(
    environments: options.Environments,
    keywords: options.Keywords = None,
    tiers: options.Tiers = None,
    libraries: options.Libraries = None,
    cases: options.Cases = None,
    builtin: options.Builtin = None,
    corpus: options.Corpus = None,
    name: options.Name = None,
    out: options.Out = None,
    resume: Annotated[
        bool, Option("--resume", help="Keep what is recorded already, and save as the rest goes.")
    ] = False,
    confirm: Annotated[
        int, Option(min=0, metavar="N", help="Rerun each unchecked repro N times in fresh interpreters.")
    ] = 0,
    isolate: options.Isolate = False,
    as_json: options.Json = False,
) -> None:
    """Replay the corpus into one results file per environment."""
    from errmatrix import api

    config, progress = load_config(), output.TerminalProgress()
    chosen = environments.beside(
        options.chosen_cases(config, keywords, cases, corpus, builtin, tiers), config, isolate=isolate
    )
    chosen["library"] = libraries or config.library
    out = out or config.out or options.DEFAULT_OUT
    files = api.record(out=out, name=name, resume=resume, confirm=confirm, progress=progress, **chosen)
    if as_json:
        output.write_json({"results": files_json(files), "errors": list(map(str, progress.failures))})
    else:
        write_files(files)
    output.finish(progress.failures)


def files_json(files: dict[Path, "Results"]) -> list[dict[str, object]]:
    return [
        {"path": str(path), "environment": results.environment.name, "counts": _counts(results)}
        for path, results in files.items()
    ]


def write_files(files: dict[Path, "Results"]) -> None:
    for path, results in files.items():
        output.write(f"{path}: {', '.join(f'{count} {kind}' for kind, count in _counts(results).items())}")


def _counts(results: "Results") -> dict[str, int]:
    return dict(Counter(row.outcome.category for row in results.results).most_common())
