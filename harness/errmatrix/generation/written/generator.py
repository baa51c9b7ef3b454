"""Generating the repros of cases, and writing them to a corpus."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from msgspec.structs import replace

from errmatrix.catalogue.case import Case, Draws
from errmatrix.catalogue.corpus import Entry, read_entry, write_entry
from errmatrix.common.errors import UsageError
from errmatrix.common.model import Repro
from errmatrix.common.progress import SILENT, Progress
from errmatrix.common.scripts import literal
from errmatrix.common.subjects import other_modules
from errmatrix.generation.written.search import Search, first_of_each_signature
from errmatrix.generation.written.trials import UNSUPPORTED, Example, NoRepro, Signature, Trials
from errmatrix.generation.written.variants import far_example, grading_example
from errmatrix.running.execution.client import Worker
from errmatrix.running.runtimes import CPU, CUDA, can_run


@dataclass(frozen=True)
class GenerationOptions:
    seed: int = 0
    examples: int | None = None
    prune: bool = False
    budget_seconds: float | None = None


@dataclass
class GenerationReport:
    """What a run of generation added, removed and left out, by case id or by operation to derive.

    `skipped` ones need a library or device that no environment has, and `postponed` ones ran out of time.
    `invalid_seeds` has the operations with a seed that the release refuses.
    """

    corpus: str
    repros: dict[str, list[str]] = field(default_factory=dict)
    added: int = 0
    removed: int = 0
    skipped: list[str] = field(default_factory=list)
    postponed: list[str] = field(default_factory=list)
    broken: dict[str, str] = field(default_factory=dict)
    invalid_seeds: dict[str, str] = field(default_factory=dict)

    @property
    def failures(self) -> list[UsageError]:
        return [UsageError(f"Case {case_id} got no repro: {problem}.") for case_id, problem in self.broken.items()]


def check_destination(corpus: Path) -> None:
    if corpus.resolve().is_relative_to(Path(__file__).resolve().parents[2]):
        raise UsageError(f"--corpus {corpus} lies inside the installed errmatrix. Choose a folder of your own.")
    if corpus.exists() and not corpus.is_dir():
        raise UsageError(f"--corpus {corpus} is a file. Choose a folder.")


def modules_of_cases(cases: Iterable[Case], options: GenerationOptions) -> tuple[str, ...]:
    """Return the modules that the cases import beyond the bundled subjects. A worker needs them before it starts."""
    searches = (Search(Trials(case, ()), options.seed, options.examples or CPU.examples) for case in cases)
    examples = [example for search in searches for example in search.survey()]
    return other_modules(text for example in examples for text in (example.script.source, example.control))


def generate_cases(
    cases: Sequence[Case], workers: Sequence[Worker], corpus: Path, options: GenerationOptions, progress: Progress
) -> GenerationReport:
    """Generate repros for `cases`, writing each case to `corpus` as soon as it is done."""
    report = GenerationReport(str(corpus))
    budget = options.budget_seconds or min(worker.runtime.generation_seconds for worker in workers)
    if budget < math.inf:
        progress.say(f"Budget: no case is begun after {budget:g} seconds")
    deadline = time.monotonic() + budget
    with progress.task("Generating", len(cases)) as advance:
        for case in cases:
            stored = read_entry(corpus, case.info.id) or Entry(case.info)
            if time.monotonic() > deadline:
                report.postponed.append(case.info.id)
                continue
            try:
                found = generate_case(case, workers, options, progress)
            except NoRepro as problem:
                report.broken[case.info.id] = str(problem)
            else:
                if found:
                    _store(corpus, case, stored, found, options, report)
                else:
                    report.skipped.append(case.info.id)
            advance(1)
    return report


def _store(
    corpus: Path, case: Case, stored: Entry, found: list[Repro], options: GenerationOptions, report: GenerationReport
) -> None:
    # One script is one row, even if other environments would have given it another grading script.
    # The release that shows a report may be none of these, so pruning spares what the case still writes.
    is_reported = bool(case.info.reports or case.info.sibling_of)
    earlier = [each for each in stored.repros if (agrees(case, each) if is_reported else not options.prune)]
    kept = {(repro.script, repro.control): repro for repro in earlier}
    released_ids = {(repro.script, repro.control): repro.released_id for repro in stored.repros}
    for repro in found:
        pair = repro.script, repro.control
        kept.setdefault(pair, replace(repro, released_id=released_ids.get(pair)))
    before, after = {repro.id for repro in stored.repros}, [repro.id for repro in kept.values()]
    write_entry(corpus, Entry(case.info, tuple(kept.values())))
    report.repros[case.info.id] = after
    report.added += len(set(after) - before)
    report.removed += len(before - set(after))


def generate_case(
    case: Case, workers: Sequence[Worker], options: GenerationOptions, progress: Progress = SILENT
) -> list[Repro]:
    """Return a repro for each behaviour, plus far, pinned and other-axis ones. Empty if the case can run nowhere."""
    trials = Trials(case, workers)
    budget = options.examples or min(worker.runtime.examples for worker in workers)
    search = Search(trials, options.seed, budget)
    surveyed = search.survey()
    if not surveyed:
        raise NoRepro("require() discarded every draw. Loosen it, or raise --examples")
    pinned = _pinned(trials, surveyed[0].draws)
    if not any(can_run(worker.environment, case.info, surveyed[0].script) for worker in workers):
        # A case for a GPU alone gets into a corpus that was generated without one through its pins.
        with_gpu = [replace(worker.environment, device=CUDA.device) for worker in workers]
        needs_gpu = CPU.device not in case.info.devices
        return [
            _as_repro(case, each, None, ())
            for each in pinned
            if needs_gpu and any(can_run(environment, case.info, each.script) for environment in with_gpu)
        ]

    found = first_of_each_signature(surveyed, trials.signatures(surveyed))
    if not found:
        raise NoRepro(
            f"{trials.complaint}. End the script with the wrong call and mend what precedes it, "
            "or add a release that has the operation"
        )
    minimal = []
    for signature, fallback in found.items():
        candidates = filter(None, [search.shrink(signature), fallback])
        confirmed = next((each for each in candidates if trials.signature_alone(each) == signature), None)
        if confirmed:
            minimal.append(confirmed)
        else:
            progress.warn(f"{case.info.id}: dropped a behaviour that did not recur in a fresh child.")
    if not minimal:
        raise NoRepro(
            "nothing that it did recurred in a fresh child. Make its script deterministic, or pass alone=True"
        )

    far = [far_example(trials, each) for each in minimal if ("unchecked",) in trials.signature(each)]
    axes = [_on_the_other_axis(search, each, surveyed) for each in minimal]
    extra = [each for each in [*far, *pinned, *axes] if each and trials.signature_alone(each) == trials.signature(each)]
    repros = []
    for example in {each.pair: each for each in minimal + extra}.values():
        signature = trials.signature(example)
        if set(signature) != {UNSUPPORTED}:
            has_message = any(part[0] == "rejected" for part in signature)
            grading = grading_example(trials, example) if has_message else None
            repros.append(_as_repro(case, example, grading, signature))
    return repros


def _on_the_other_axis(search: Search, example: Example, surveyed: Sequence[Example]) -> Example | None:
    """Find an example with the same signature on the other axis, whose separate check could be lost on its own."""
    signature = search.trials.signature(example)
    others = (each for each in surveyed if each.axis not in (None, example.axis))
    other = next((each for each in others if search.trials.signature(each) == signature), None)
    return other and (search.shrink(signature, other.axis) or other)


def _pinned(trials: Trials, simplest: Draws) -> list[Example]:
    examples = [trials.example({**simplest, **pin}) for pin in trials.case.pins]
    if None in examples:
        raise NoRepro(f"require() discards its pin {trials.case.pins[examples.index(None)]}. Change the pin")
    return [example for example in examples if example]


def _as_repro(case: Case, example: Example, grading: Example | None, signature: Signature) -> Repro:
    return Repro(
        example.script,
        example.control,
        grading.script if grading else None,
        case.alone or ("unchecked",) in signature,
        _literal(case, example.draws),
        _literal(case, grading.draws) if grading else None,
        is_harmless=case.info.is_valid,
    )


def _literal(case: Case, draws: Draws) -> str:
    try:
        literal(repr(draws))
    except (ValueError, SyntaxError) as error:
        raise UsageError(
            f"{case.origin}: case {case.info.id} drew {draws}. Draw only numbers, strings and tuples of them."
        ) from error
    return repr(draws)


def _draws(text: str) -> Draws:
    return cast(Draws, literal(text))


def agrees(case: Case, repro: Repro) -> bool:
    """Whether the case, given the repro's draws, still writes the repro."""
    try:
        if case.build(_draws(repro.draws)) != (repro.script, repro.control):
            return False
        grading = case.build(_draws(repro.grading_draws)) if repro.grading_draws else None
    except (UsageError, ValueError, SyntaxError):
        return False
    return (grading[0] if grading else None) == repro.grading and (repro.alone or not case.alone)
