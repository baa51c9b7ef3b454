"""The commands as functions. Each keyword is the option of that name; docs/python.md describes them.

The command line calls these. They do not read `[tool.errmatrix]`, and print nothing unless `progress` does. Each
imports its work when it runs, so that a short command starts quickly.
"""

import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, overload

from errmatrix.catalogue.corpus import Entry
from errmatrix.catalogue.selection import CaseSelection, parse_kinds, parse_libraries, parse_tiers
from errmatrix.common.config import DEFAULT_CORPUS, DEFAULT_OUT
from errmatrix.common.errors import EnvironmentFailure, UsageError, did_you_mean
from errmatrix.common.files import make_folder
from errmatrix.common.model import DEFAULT_TIERS, Results
from errmatrix.common.progress import SILENT, Progress
from errmatrix.common.text import counted

if TYPE_CHECKING:
    from errmatrix.generation.harvesting.running import Harvest
    from errmatrix.generation.probing.findings import Probe
    from errmatrix.generation.written.generator import GenerationReport
    from errmatrix.pipeline import Report, Run
    from errmatrix.reporting.gate.checking import Comparison, Terms
    from errmatrix.reporting.gate.report import CheckReport
    from errmatrix.reporting.gate.updating import UpdateReport
    from errmatrix.reporting.worklist.entries import Check
    from errmatrix.running.execution.permissions import Permissions
    from errmatrix.running.execution.selection import EnvironmentSelection
    from errmatrix.triage.attempts.running import Attempt
    from errmatrix.triage.bisection.search import Bisection
    from errmatrix.triage.cards.card import Card
    from errmatrix.triage.cards.overview import Overview
    from errmatrix.triage.diagnosis.findings import Diagnosis
    from errmatrix.triage.diagnosis.notebook import WatchedBlock

# One value, or several.
Texts = str | Path | Sequence[str | Path]


class PermissionOptions(TypedDict, total=False):
    allow_write: Texts
    allow_network: bool
    pass_env: Texts


class EnvironmentOptions(PermissionOptions, total=False):
    torch: Texts
    pillow: Texts
    python: Texts
    package: Texts
    device: Texts
    mode: Texts
    every_repro: bool
    launch_blocking: bool
    torch_backend: str | None
    discard: bool
    jobs: int | None
    timeout: float | None
    isolate: bool


class CaseOptions(TypedDict, total=False):
    keywords: Texts
    tier: Texts
    library: Texts
    cases: Texts
    corpus: Path | str | None
    builtin: bool


class Options(EnvironmentOptions, CaseOptions, total=False):
    pass


def list_cases(*, kind: Texts = (), **chosen: Unpack[CaseOptions]) -> list[Entry]:
    """Return the selected cases, each with its repros."""
    wanted = parse_kinds(_texts(kind))
    return [entry for entry in _cases(chosen).entries() if not wanted or entry.info.kind in wanted]


def generate(
    *,
    seed: int = 0,
    examples: int | None = None,
    budget: float | None = None,
    prune: bool = False,
    progress: Progress = SILENT,
    **options: Unpack[Options],
) -> "GenerationReport":
    """Write a minimal repro for each behaviour of each case into `corpus`."""
    from errmatrix.generation.written.generator import GenerationOptions
    from errmatrix.pipeline import generate_corpus

    if options.get("library"):
        raise UsageError("generate takes no library=. Choose its cases with keywords=.")
    folder = Path(options.pop("corpus", None) or DEFAULT_CORPUS)
    found = generate_corpus(*_selections(options), folder, GenerationOptions(seed, examples, prune, budget), progress)
    progress.fail(found.failures)
    return found


def record(
    *,
    out: Path | str = DEFAULT_OUT,
    name: str | None = None,
    resume: bool = False,
    confirm: int = 0,
    progress: Progress = SILENT,
    **options: Unpack[Options],
) -> dict[Path, Results]:
    """Replay the corpus into one results file for each environment, and return the files with their content."""
    from errmatrix.pipeline import record_corpus
    from errmatrix.results.recording.recorder import RecordOptions

    return record_corpus(
        *_selections(options), RecordOptions(Path(out), name, resume=resume, confirm=confirm), progress
    )


def run(*, out: Path | str = DEFAULT_OUT, progress: Progress = SILENT, **options: Unpack[Options]) -> "Run":
    """Generate what has no repro yet, record, and write the matrix."""
    from errmatrix.pipeline import run_all

    return run_all(*_selections(options), Path(out), progress)


def compare(
    old: Path | str,
    new: Path | str | None = None,
    *,
    known: Path | str | None = None,
    fail_on: Collection[str] = "default",
    without: Texts = (),
    name: str | None = None,
    shard: str | None = None,
    out: Path | str | None = None,
    progress: Progress = SILENT,
    **options: Unpack[Options],
) -> "Comparison":
    """Gather the evidence of `check`. It can be reported, or acknowledged and reported again, with no further run."""
    from errmatrix.reporting.gate.checking import compare_build, compare_files
    from errmatrix.results.storage.shards import parse_shard

    terms, (cases, environments) = _terms(known, fail_on, without, options), _selections(options)
    if new is None:
        part, folder = None if shard is None else parse_shard(shard), Path(out) if out else None
        return compare_build(
            old, environments, terms, name=name, corpus=cases.corpus, out=folder, shard=part, progress=progress
        )
    given = {**options, "name": name, "shard": shard, "out": out}
    for key in (each for each in given if given[each] and each not in CaseOptions.__annotations__):
        raise UsageError(f"{key}= chooses a build to replay in. Leave out it or `new`.")
    return compare_files(old, new, terms)


def check(
    old: Path | str,
    new: Path | str | None = None,
    *,
    known: Path | str | None = None,
    fail_on: Collection[str] = "default",
    **options: Any,
) -> "CheckReport":
    """Hold `new` to the baseline `old`; with no `new`, replay the baseline's scripts. It takes what `compare` does."""
    return compare(old, new, known=known, fail_on=fail_on, **options).report()


def update(
    baseline: Path | str,
    *,
    known: Path | str | None = None,
    without: Texts = (),
    name: str | None = None,
    out: Path | str = DEFAULT_OUT,
    prune: bool = False,
    progress: Progress = SILENT,
    **options: Unpack[Options],
) -> "UpdateReport":
    """Write a first baseline, or make this build the new one, as `check --update` does."""
    from errmatrix.reporting.gate.updating import update_baseline

    terms, (cases, environments) = _terms(known, "default", without, options), _selections(options)
    if cases.corpus and not cases.folders:
        cases.all_ids()  # A corpus that is missing is named before the environment is blamed for lacking its libraries.
    more: dict[str, Any] = {
        "name": name,
        "out": Path(out),
        "prune": prune,
        "keeps_libraries": not options.get("library"),
    }
    done = update_baseline(baseline, environments, cases, terms, progress=progress, **more)
    progress.fail(done.failures)
    return done


def report(
    results: Texts,
    *,
    out: Path | str = DEFAULT_OUT,
    findings: bool = False,
    causes: Path | str | None = None,
    kind: Texts = (),
    progress: Progress = SILENT,
) -> "Report":
    """Write the page, matrix.md and matrix.json, and return their paths."""
    from errmatrix.pipeline import write_reports

    file = Path(causes) if causes else None
    return write_reports(
        _texts(results), Path(out), findings=findings, causes=file, kinds=_texts(kind), progress=progress
    )


def harvest(
    library: Texts,
    script: Path | str | None = None,
    args: Sequence[str] = (),
    *,
    module: str | None = None,
    python: Path | str = sys.executable,
    out: Path | str = DEFAULT_OUT / "seeds",
    exclude: Texts = (),
    output_to_stderr: bool = False,
    progress: Progress = SILENT,
    **permissions: Unpack[PermissionOptions],
) -> "Harvest":
    """Run a script or a module, and write its valid calls of a library as seeds."""
    from errmatrix.generation.harvesting.running import harvest_program
    from errmatrix.running.environments.targets import find_interpreter

    if (script is None) == (module is None):
        raise UsageError("harvest() takes a script or a module=, and not both.")
    program = find_interpreter(str(python)), _texts(library), str(script or ""), module, args
    allowed = _permissions(permissions).checked()
    globs = [each.strip() for typed in _texts(exclude) for each in typed.split(",")]
    found = harvest_program(
        *program, Path(out), allowed, exclude=globs, output_to_stderr=output_to_stderr, progress=progress
    )
    for failure in found.failures if found.seeds else ():
        progress.warn(str(failure))
    progress.fail([] if found.seeds else found.failures)
    return found


def probe(
    scripts: Texts = (),
    *,
    builtin: bool = False,
    keywords: Texts = (),
    out: Path | str | None = None,
    search: float | None = None,
    seed: int | None = None,
    progress: Progress = SILENT,
    **environments: Unpack[EnvironmentOptions],
) -> "Probe":
    """Break each argument of the valid call that each script ends in. A folder stands for its scripts.

    With `search`, the run takes that many seconds, and also draws whole calls. If that is interrupted, the
    KeyboardInterrupt has what was found as its `probe`.
    """
    from errmatrix.generation.probing.findings import save_cases
    from errmatrix.generation.probing.running import probe_calls
    from errmatrix.generation.probing.searching import SearchOptions
    from errmatrix.generation.probing.sources import source_for

    options = SearchOptions.of(search, seed)
    fleet = _environments(environments).fleet(progress)
    source = source_for(list(map(Path, _texts(scripts))), builtin, _texts(keywords), progress)
    if out:
        make_folder(Path(out))
    found = probe_calls(source, fleet, options, lambda so_far: out and save_cases(so_far, Path(out)))
    if out and found.operations:
        progress.say(f"Saved {counted(save_cases(found, Path(out)), 'case')}; use them with --corpus {out}.")
    progress.fail(fleet.failures)
    return found


def worklist(
    results: Texts = (),
    *,
    library: str | None = None,
    since: Texts = (),
    python: Path | str | None = None,
    progress: Progress = SILENT,
    **permissions: Unpack[PermissionOptions],
) -> "list[Check]":
    """Return the checks of these results, or of the newest published releases, the most worth mending first."""
    from errmatrix.reporting.worklist.running import build_worklist

    build = str(python) if python else None
    return build_worklist(_texts(results), library, _texts(since), build, progress, _permissions(permissions))


def try_(
    scripts: Texts,
    *,
    repeat: int = 1,
    memory: float = 4,
    progress: Progress = SILENT,
    **environments: Unpack[EnvironmentOptions],
) -> "list[Attempt]":
    """Run each script alone in each environment."""
    from errmatrix.triage.attempts.running import try_scripts

    fleet = _environments(environments).fleet(progress)
    fleet.settings = replace(fleet.settings, memory_gb=memory)
    attempts = try_scripts(list(map(Path, _texts(scripts))), fleet, repeat)
    if any(outcome.kind == "hung" for each in attempts for outcome in each.runs):
        progress.warn("A script that is only slow counts as hung too. Give it more seconds with --timeout.")
    unrun = [(each, outcome) for each in attempts for outcome in each.runs if outcome.kind == "not_run"]
    said = (f"{each.script} did not run in {each.environment.name}: {outcome.message}" for each, outcome in unrun)
    progress.fail([*fleet.failures, *map(EnvironmentFailure, said)])
    return attempts


def bisect(
    subject: Path | str,
    *,
    repro: str | None = None,
    results: Texts = (),
    fresh: bool = False,
    progress: Progress = SILENT,
    **options: Unpack[Options],
) -> "Bisection":
    """Find the release in which a case or a script changed. One of the environments is a range."""
    from errmatrix.triage.bisection.running import bisect_releases

    (cases, environments), paths = _selections({**options, "tier": "all"}), list(map(Path, _texts(results)))
    return bisect_releases(
        str(subject), environments, cases, repro=repro, results=paths, fresh=fresh, progress=progress
    )


def show(
    case: str,
    results: Texts = (),
    *,
    repro: str | None = None,
    device: str | None = None,
    one_case: bool = False,
    progress: Progress = SILENT,
    **chosen: Unpack[CaseOptions],
) -> "Card | Overview":
    """Return a case's card, or for an operation with several cases their overview, unless `one_case` is asked for."""
    from errmatrix.catalogue.retired import former_ids
    from errmatrix.results.matrix.matrix import load_matrix
    from errmatrix.running.runtimes import parse_devices, runtime_for
    from errmatrix.triage.cards.card import Card
    from errmatrix.triage.cards.finding import look_up

    matrix, cases = load_matrix(_texts(results)), _cases({**chosen, "tier": "all"})
    device = runtime_for(parse_devices([device])[0]).device if device else None
    found = look_up(case, matrix, cases, repro=repro, device=device, one_case=one_case)
    if isinstance(found, Card) and case.strip() in former_ids(found.case.id):
        progress.say(f"note: {case.strip()} was retired. This is the nearest case.")
    return found


@overload
def diagnose(*, out: Path | str | None = None, quiet: bool = False) -> "WatchedBlock": ...
@overload
def diagnose(
    script: Path | str | None,
    *arguments: str,
    module: str | None = None,
    python: Path | str | None = None,
    out: Path | str | None = None,
    output_to_stderr: bool = False,
    when_watched: "Callable[[Diagnosis], object]" = ...,
    progress: Progress = SILENT,
    **permissions: Unpack[PermissionOptions],
) -> "Diagnosis": ...
def diagnose(
    script: Path | str | None = None,
    *arguments: str,
    module: str | None = None,
    python: Path | str | None = None,
    out: Path | str | None = None,
    quiet: bool = False,
    output_to_stderr: bool = False,
    when_watched: "Callable[[Diagnosis], object]" = lambda diagnosis: None,
    progress: Progress = SILENT,
    **permissions: Unpack[PermissionOptions],
) -> "WatchedBlock | Diagnosis":
    """Run a script or a module and say what it did wrong. With neither, this watches the block of a `with` statement.

    `when_watched` gets the diagnosis before its repros are shrunk, so that a caller loses nothing to a Ctrl-C there.
    """
    from errmatrix.running.programs.launching import users_interpreter
    from errmatrix.triage.diagnosis.notebook import WatchedBlock
    from errmatrix.triage.diagnosis.running import complete, watch_program

    if script is None and module is None:
        return WatchedBlock(out=out, quiet=quiet)
    interpreter, allowed = users_interpreter(str(python) if python else None), _permissions(permissions).checked()
    diagnosis = watch_program(
        interpreter, str(script) if script else None, module, arguments, output_to_stderr=output_to_stderr
    )
    when_watched(diagnosis)
    failures = complete(diagnosis, interpreter, Path(out) if out else None, progress, allowed)
    if progress is SILENT:
        diagnosis.notes += map(str, failures)
    else:
        progress.fail(failures)
    return diagnosis


def _texts(given: Texts) -> list[str]:
    return [str(given)] if isinstance(given, str | Path | int | float) else list(map(str, given))


def _selections(given: Mapping[str, Any]) -> "tuple[CaseSelection, EnvironmentSelection]":
    _with_lists(given, Options.__annotations__)
    of_cases = {key: value for key, value in given.items() if key in CaseOptions.__annotations__}
    return _cases(of_cases), _environments({key: value for key, value in given.items() if key not in of_cases})


def _terms(known: Path | str | None, fail_on: Collection[str], without: Texts, options: CaseOptions) -> "Terms":
    from errmatrix.reporting.gate.checking import Terms
    from errmatrix.results.comparison.kinds import parse_fail_on

    kinds = parse_fail_on([fail_on] if isinstance(fail_on, str) else fail_on or ["none"])
    keywords, tiers = _texts(options.get("keywords", ())), parse_tiers(_texts(options.get("tier", ())))
    libraries = parse_libraries(_texts(options.get("library", ())))
    return Terms(Path(known) if known else None, kinds, keywords, _texts(without), tiers, libraries)


def _environments(given: Mapping[str, Any]) -> "EnvironmentSelection":
    from errmatrix.running.execution.selection import EnvironmentSelection

    options = _with_lists(given, EnvironmentOptions.__annotations__)
    allowed = {key: options.pop(key) for key in PermissionOptions.__annotations__ if key in options}
    return EnvironmentSelection(**options, permissions=_permissions(allowed))


def _permissions(given: Mapping[str, Any]) -> "Permissions":
    from errmatrix.running.execution.permissions import Permissions

    options = _with_lists(given, PermissionOptions.__annotations__)
    writable = tuple(map(Path, options.get("allow_write", ())))
    return Permissions(writable, options.get("allow_network", False), tuple(options.get("pass_env", ())))


def _with_lists(given: Mapping[str, Any], kinds: Mapping[str, object]) -> dict[str, Any]:
    """The keywords with a list wherever one value may stand for several. An unknown one is a TypeError."""
    if unknown := [key for key in given if key not in kinds]:
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}.{did_you_mean(unknown[0], kinds)}")
    return {key: _texts(value) if kinds[key] == Texts else value for key, value in given.items()}


def _cases(given: Mapping[str, Any]) -> CaseSelection:
    options = _with_lists(given, CaseOptions.__annotations__)
    folders, corpus = list(map(Path, options.get("cases", ()))), options.get("corpus")
    tiers = parse_tiers(options.get("tier", ())) or DEFAULT_TIERS
    builtin, libraries = options.get("builtin", True), parse_libraries(options.get("library", ()))
    return CaseSelection(options.get("keywords", ()), folders, corpus and Path(corpus), builtin, tiers, libraries)
