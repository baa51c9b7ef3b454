"""The commands as functions. Each keyword is the option of that name; docs/python.md describes them.

They print nothing and do not read `[tool.errmatrix]`.
"""

import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, overload

from errmatrix.catalogue.selection import CaseSelection, parse_tiers
from errmatrix.common.errors import UsageError, did_you_mean, raise_worst
from errmatrix.common.model import DEFAULT_TIERS, Results
from errmatrix.pipeline import Run, generate_corpus, record_corpus, run_all, write_reports
from errmatrix.reporting.gate.checking import Terms, compare_build, compare_files
from errmatrix.reporting.gate.report import CheckReport
from errmatrix.results.comparison.kinds import REGRESSIONS, parse_fail_on
from errmatrix.results.matrix.matrix import load_matrix
from errmatrix.results.recording.recorder import DEFAULT_OUT, RecordOptions
from errmatrix.results.storage.shards import parse_shard
from errmatrix.running.environments.targets import find_interpreter
from errmatrix.running.execution.permissions import Permissions
from errmatrix.running.execution.selection import EnvironmentSelection
from errmatrix.running.programs.launching import users_interpreter
from errmatrix.triage.attempts.running import Attempt, try_scripts
from errmatrix.triage.bisection.running import bisect_releases
from errmatrix.triage.bisection.search import Bisection
from errmatrix.triage.cards.card import Card
from errmatrix.triage.cards.finding import look_up
from errmatrix.triage.cards.overview import Overview
from errmatrix.triage.diagnosis.findings import Diagnosis
from errmatrix.triage.diagnosis.notebook import WatchedBlock
from errmatrix.triage.diagnosis.running import complete, watch_program

if TYPE_CHECKING:
    from errmatrix.generation.harvesting.running import Harvest
    from errmatrix.generation.probing.findings import Probe
    from errmatrix.generation.written.generator import GenerationReport
    from errmatrix.reporting.worklist.entries import Check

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


def generate(
    *,
    corpus: Path | str = "errmatrix-corpus",
    cases: Texts = (),
    keywords: Texts = (),
    tier: Texts = (),
    builtin: bool = True,
    seed: int = 0,
    examples: int | None = None,
    budget: float | None = None,
    prune: bool = False,
    **environments: Unpack[EnvironmentOptions],
) -> "GenerationReport":
    """Write a minimal repro for each behaviour of each case into `corpus`."""
    from errmatrix.generation.written.generator import GenerationOptions

    options = GenerationOptions(seed, examples, prune, budget)
    report = generate_corpus(
        _cases(keywords, cases, None, builtin, tier), _environments(environments), Path(corpus), options
    )
    raise_worst(report.failures)
    return report


def record(
    *,
    out: Path | str = DEFAULT_OUT,
    name: str | None = None,
    cases: Texts = (),
    corpus: Path | str | None = None,
    keywords: Texts = (),
    tier: Texts = (),
    builtin: bool = True,
    resume: bool = False,
    confirm: int = 0,
    **environments: Unpack[EnvironmentOptions],
) -> dict[Path, Results]:
    """Replay the corpus into one results file for each environment, and return the files with their content."""
    options = RecordOptions(Path(out), name, resume=resume, confirm=confirm)
    recording = record_corpus(_cases(keywords, cases, corpus, builtin, tier), _environments(environments), options)
    raise_worst(recording.failures)
    return recording.files


def run(
    *,
    out: Path | str = DEFAULT_OUT,
    cases: Texts = (),
    corpus: Path | str | None = None,
    keywords: Texts = (),
    tier: Texts = (),
    builtin: bool = True,
    **environments: Unpack[EnvironmentOptions],
) -> Run:
    """Generate what has no repro yet, record, and write the matrix."""
    done = run_all(_cases(keywords, cases, corpus, builtin, tier), _environments(environments), Path(out))
    raise_worst(done.failures)
    return done


def check(
    old: Path | str,
    new: Path | str | None = None,
    *,
    known: Path | str | None = None,
    fail_on: Collection[str] = REGRESSIONS,
    keywords: Texts = (),
    tier: Texts = (),
    without: Texts = (),
    name: str | None = None,
    shard: str | None = None,
    out: Path | str | None = None,
    **environments: Unpack[EnvironmentOptions],
) -> CheckReport:
    """Hold `new` to the baseline `old`; with no `new`, replay the baseline's scripts in the environments given.

    `fail_on` takes what `--fail-on` does. Both sides are graded afresh.
    """
    kinds = parse_fail_on([fail_on] if isinstance(fail_on, str) else fail_on or ["none"])
    terms = Terms(Path(known) if known else None, kinds, _texts(keywords), _texts(without), parse_tiers(_texts(tier)))
    if new is None:
        part, folder = None if shard is None else parse_shard(shard), Path(out) if out else None
        return compare_build(old, _environments(environments), terms, name=name, out=folder, shard=part).report()
    if given := [*environments, *(key for key, value in {"name": name, "shard": shard, "out": out}.items() if value)]:
        raise UsageError(f"{given[0]}= chooses a build to replay in. Leave out it or `new`.")
    return compare_files(old, new, terms).report()


def report(
    results: Texts,
    *,
    out: Path | str = DEFAULT_OUT,
    findings: bool = False,
    causes: Path | str | None = None,
    kind: Texts = (),
) -> dict[str, Path]:
    """Write the page, matrix.md and matrix.json, and return their paths."""
    file = Path(causes) if causes else None
    return write_reports(_texts(results), Path(out), findings=findings, causes=file, kinds=_texts(kind))[1]


def harvest(
    library: Texts,
    script: Path | str | None = None,
    args: Sequence[str] = (),
    *,
    module: str | None = None,
    python: Path | str = sys.executable,
    out: Path | str = DEFAULT_OUT / "seeds",
    **permissions: Unpack[PermissionOptions],
) -> "Harvest":
    """Run a script or a module, and write its valid calls of a library as seeds."""
    from errmatrix.generation.harvesting.running import harvest_program

    if (script is None) == (module is None):
        raise UsageError("harvest() takes a script or a module=, and not both.")
    interpreter, allowed = find_interpreter(str(python)), _permissions(permissions)
    found = harvest_program(interpreter, _texts(library), str(script or ""), module, args, Path(out), allowed)
    raise_worst([] if found.seeds else found.failures)
    return found


def probe(
    scripts: Texts = (),
    *,
    builtin: bool = False,
    keywords: Texts = (),
    out: Path | str | None = None,
    **environments: Unpack[EnvironmentOptions],
) -> "Probe":
    """Break each argument of the valid call that each script ends in. A folder stands for its scripts."""
    from errmatrix.generation.probing.findings import save_cases
    from errmatrix.generation.probing.running import probe_calls
    from errmatrix.generation.probing.sources import source_for

    fleet = _environments(environments).fleet()
    found = probe_calls(source_for(list(map(Path, _texts(scripts))), builtin, _texts(keywords), fleet.progress), fleet)
    raise_worst(fleet.failures)
    assert found is not None
    if out:
        save_cases(found, Path(out))
    return found


def worklist(
    results: Texts = (),
    *,
    library: str | None = None,
    since: Texts = (),
    python: Path | str | None = None,
    **permissions: Unpack[PermissionOptions],
) -> "list[Check]":
    """The checks of these results, or of the newest published releases, the most worth mending first."""
    from errmatrix.reporting.worklist.running import build_worklist

    return build_worklist(
        _texts(results), library, _texts(since), str(python) if python else None, permissions=_permissions(permissions)
    )


def try_(scripts: Texts, *, repeat: int = 1, **environments: Unpack[EnvironmentOptions]) -> list[Attempt]:
    """Run each script alone in each environment."""
    fleet = _environments(environments).fleet()
    attempts = try_scripts(list(map(Path, _texts(scripts))), fleet, repeat)
    raise_worst(fleet.failures)
    return attempts


def bisect(
    subject: Path | str,
    *,
    repro: str | None = None,
    results: Texts = (),
    fresh: bool = False,
    cases: Texts = (),
    corpus: Path | str | None = None,
    **environments: Unpack[EnvironmentOptions],
) -> Bisection:
    """Find the release in which a case or a script changed. One of the environments is a range."""
    chosen, paths = _cases((), cases, corpus, True, "all"), list(map(Path, _texts(results)))
    return bisect_releases(str(subject), _environments(environments), chosen, repro=repro, results=paths, fresh=fresh)[
        0
    ]


def show(
    case: str,
    results: Texts = (),
    *,
    repro: str | None = None,
    device: str | None = None,
    cases: Texts = (),
    corpus: Path | str | None = None,
) -> Card | Overview:
    """A case's card, or for an operation with several cases their overview."""
    return look_up(
        case, load_matrix(_texts(results)), _cases((), cases, corpus, True, "all"), repro=repro, device=device
    )


@overload
def diagnose(*, out: Path | str | None = None, quiet: bool = False) -> WatchedBlock: ...
@overload
def diagnose(
    script: Path | str,
    *arguments: str,
    python: Path | str | None = None,
    out: Path | str | None = None,
    **permissions: Unpack[PermissionOptions],
) -> Diagnosis: ...
def diagnose(
    script: Path | str | None = None,
    *arguments: str,
    python: Path | str | None = None,
    out: Path | str | None = None,
    quiet: bool = False,
    **permissions: Unpack[PermissionOptions],
) -> WatchedBlock | Diagnosis:
    """Run a script and say what it did wrong. With no script, this watches the block of a `with` statement."""
    if script is None:
        return WatchedBlock(out=out, quiet=quiet)
    interpreter, allowed = users_interpreter(str(python) if python else None), _permissions(permissions)
    diagnosis = watch_program(interpreter, str(script), None, arguments)
    diagnosis.notes += map(str, complete(diagnosis, interpreter, Path(out) if out else None, permissions=allowed))
    return diagnosis


def _texts(given: Texts) -> list[str]:
    return [str(given)] if isinstance(given, str | Path | int | float) else list(map(str, given))


def _environments(given: Mapping[str, Any]) -> EnvironmentSelection:
    options = _with_lists(given, EnvironmentOptions.__annotations__)
    allowed = {key: options.pop(key) for key in PermissionOptions.__annotations__ if key in options}
    return EnvironmentSelection(**options, permissions=_permissions(allowed))


def _permissions(given: Mapping[str, Any]) -> Permissions:
    options = _with_lists(given, PermissionOptions.__annotations__)
    writable = tuple(map(Path, options.get("allow_write", ())))
    return Permissions(writable, options.get("allow_network", False), tuple(options.get("pass_env", ()))).checked()


def _with_lists(given: Mapping[str, Any], kinds: Mapping[str, object]) -> dict[str, Any]:
    """The keywords with a list wherever one value may stand for several. An unknown one is a TypeError."""
    if unknown := [key for key in given if key not in kinds]:
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}.{did_you_mean(unknown[0], kinds)}")
    return {key: _texts(value) if kinds[key] == Texts else value for key, value in given.items()}


def _cases(keywords: Texts, cases: Texts, corpus: Path | str | None, builtin: bool, tier: Texts) -> CaseSelection:
    folders, tiers = list(map(Path, _texts(cases))), parse_tiers(_texts(tier)) or DEFAULT_TIERS
    return CaseSelection(_texts(keywords), folders, Path(corpus) if corpus else None, builtin, tiers)
