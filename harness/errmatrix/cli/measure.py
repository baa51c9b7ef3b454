"""`run`, `generate` and `record`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from errmatrix.cli import options, output
from errmatrix.cli.report import write_and_summarise
from errmatrix.config import load_config
from errmatrix.errors import UsageError
from errmatrix.text import counted

if TYPE_CHECKING:
    from errmatrix.catalogue.corpus import Entry
    from errmatrix.model import Results
    from errmatrix.progress import Progress

DEFAULT_CORPUS = Path("errmatrix-corpus")


@options.with_environments
def run(
    environments: options.Environments,
    keywords: options.Keywords = None,
    cases: options.Cases = None,
    corpus: options.Corpus = None,
    out: options.Out = None,
    isolate: options.Isolate = False,
    as_json: options.Json = False,
) -> None:
    """Generate what has no repro yet, record, and write the matrix."""
    from errmatrix.recording.recorder import RecordOptions, record
    from errmatrix.report.matrix import build_matrix
    from errmatrix.results import load_results

    config = load_config()
    out = out or config.out or options.DEFAULT_OUT
    fleet = environments.fleet(config, isolate=isolate)
    selection = options.selection_from(config, keywords, cases, corpus)
    entries = selection.entries()
    if not all(entry.repros for entry in entries):
        from errmatrix.generation.missing import fill_gaps

        entries = fill_gaps(entries, selection, fleet, out / "corpus")
    if record(entries, fleet, RecordOptions(out, subset=bool(keywords))):
        write_and_summarise(
            build_matrix(load_results([out / "results"])), out, as_json, {"errors": list(map(str, fleet.failures))}
        )
    output.finish(fleet.failures)


@options.with_environments
def generate(
    environments: options.Environments,
    keywords: options.Keywords = None,
    cases: options.Cases = None,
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
    from errmatrix.generation import generator

    config = load_config()
    folder = corpus or config.corpus or DEFAULT_CORPUS
    fleet = environments.fleet(config, isolate=isolate)
    selected = options.selection_from(config, keywords, cases, None).cases()
    generator.check_destination(folder)
    with fleet.all_at_once() as workers:
        # With an environment missing, the same seed would give another corpus.
        output.finish(fleet.failures)
        report = generator.generate(
            selected, workers, folder, generator.GenerationOptions(seed, examples, prune, budget), fleet.progress
        )
    if len(report.skipped) == len(selected):
        raise UsageError(
            "None of the selected cases can run in these environments. Add --torch, --pillow or --device, or change -k."
        )
    if report.skipped:
        fleet.progress.warn(
            f"Skipped {counted(len(report.skipped), 'case')} whose library or device is in none of the environments."
        )
    if report.postponed:
        fleet.progress.warn(
            f"The budget ran out before {counted(len(report.postponed), 'case')}, from {report.postponed[0]} on. "
            "Raise --budget, or use -k."
        )
    if as_json:
        output.write_json(asdict(report))
    else:
        repros = counted(sum(map(len, report.repros.values())), "repro")
        output.write(
            f"{repros} of {counted(len(report.repros), 'case')} in {folder}: "
            f"{report.added} added, {report.removed} removed."
        )
    output.finish(report.failures)


@options.with_environments
def record(
    environments: options.Environments,
    keywords: options.Keywords = None,
    cases: options.Cases = None,
    corpus: options.Corpus = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="A name for the one environment and its file.")
    ] = None,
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
    from errmatrix.recording import recorder

    config = load_config()
    fleet = environments.fleet(config, isolate=isolate)
    selection = options.selection_from(config, keywords, cases, corpus)
    entries = selection.entries()
    _check_repros(entries, set(selection.user_cases), fleet.progress)
    wanted = recorder.RecordOptions(out or config.out or options.DEFAULT_OUT, name, bool(keywords), resume, confirm)
    recorded = recorder.record(entries, fleet, wanted)
    if as_json:
        files = [
            {"path": str(path), "environment": results.environment.name, "counts": _counts(results)}
            for path, results in recorded.items()
        ]
        output.write_json({"results": files, "errors": list(map(str, fleet.failures))})
    else:
        for path, results in recorded.items():
            output.write(f"{path}: {', '.join(f'{count} {kind}' for kind, count in _counts(results).items())}")
    output.finish(fleet.failures)


def _counts(results: "Results") -> dict[str, int]:
    return dict(Counter(row.outcome.category for row in results.results).most_common())


def _check_repros(entries: list["Entry"], user_ids: set[str], progress: "Progress") -> None:
    way_out = f"Use `errmatrix run`, or `errmatrix generate` and then --corpus {DEFAULT_CORPUS}."
    if not any(entry.repros for entry in entries):
        raise UsageError(f"The corpus has no repro for the selected cases. {way_out}")
    if bare := [entry.info.id for entry in entries if not entry.repros and entry.info.id in user_ids]:
        progress.warn(f"The corpus has no repro for {', '.join(bare)}. {way_out}")
