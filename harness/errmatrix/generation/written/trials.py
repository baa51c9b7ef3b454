"""Running one case's examples in all the environments at once."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from errmatrix.catalogue.case import Case, Draws
from errmatrix.common.errors import EnvironmentFailure
from errmatrix.common.messages import describe, signature
from errmatrix.common.model import Outcome, Script
from errmatrix.common.processes import in_parallel
from errmatrix.results.recording.replay import run_pairs
from errmatrix.running.execution.client import Worker
from errmatrix.running.runtimes import can_run

UNSUPPORTED = ("unsupported",)
# For each environment, what `messages.signature` gives.
Signature = tuple[tuple[str, ...], ...]


class NoRepro(Exception):
    """A case yields no repro. The message says why, and how to fix the case."""


@dataclass(frozen=True)
class Example:
    draws: Draws
    script: Script
    control: str

    @property
    def pair(self) -> tuple[Script, str]:
        return self.script, self.control

    @property
    def axis(self) -> int | None:
        """0 if the mistake is in the first dimension, 1 if in a later one, else None. Kernels distinguish no more."""
        dimensions = self.script.facts.dimension
        return int(dimensions[0] != 0) if dimensions else None


class Trials:
    """Runs a case's examples and caches their signatures, since shrinking proposes the same scripts repeatedly."""

    def __init__(self, case: Case, workers: Sequence[Worker]) -> None:
        self.case, self.workers = case, workers
        self.runs = 0
        self.complaint: str | None = None
        self._examples: dict[str, Example | None] = {}
        self._signatures: dict[tuple[Script, str], Signature] = {}
        self._unchecked: set[int] = set()

    def example(self, draws: Draws) -> Example | None:
        key = repr(draws)
        if key not in self._examples:
            built = self.case.build(draws)
            self._examples[key] = Example(draws, *built) if built else None
        return self._examples[key]

    def has_run(self, example: Example) -> bool:
        return example.pair in self._signatures

    def signatures(self, examples: Sequence[Example]) -> list[Signature]:
        fresh = list({each.pair: each for each in examples if not self.has_run(each)}.values())
        self._signatures.update(zip((each.pair for each in fresh), self._run(fresh, alone=False), strict=True))
        return [self._signatures[example.pair] for example in examples]

    def signature(self, example: Example) -> Signature:
        return self.signatures([example])[0]

    def signature_alone(self, example: Example) -> Signature:
        """Run the example in a fresh child, bypassing the cache, and return its signature."""
        return self._run([example], alone=True)[0]

    def _run(self, examples: Sequence[Example], *, alone: bool) -> list[Signature]:
        if not examples:
            return []
        self.runs += len(examples)

        def run_in(number: int) -> list[tuple[str, ...]]:
            worker = self.workers[number]
            runnable = [each.pair for each in examples if can_run(worker.environment, self.case.info, each.script)]
            # Where one example was unchecked most are, and a shared child would only run them twice.
            isolated = alone or self.case.alone or number in self._unchecked
            outcomes = dict(zip(runnable, run_pairs(worker, [(*pair, isolated) for pair in runnable]), strict=True))
            for pair, outcome in outcomes.items():
                # An example that fails before its wrong call is not one of this case.
                outcomes[pair] = replace(outcome, kind="unsupported") if outcome.phase == "setup" else outcome
                self._note(number, outcomes[pair])
            return [signature(outcomes[each.pair]) if each.pair in outcomes else UNSUPPORTED for each in examples]

        columns = in_parallel(run_in, range(len(self.workers)), len(self.workers))
        return list(zip(*columns, strict=True))

    def _note(self, number: int, outcome: Outcome) -> None:
        name = self.workers[number].environment.name
        if outcome.check_error:
            raise NoRepro(
                f"in {name}, its legitimate_if raised {outcome.check_error}. Make it true or false for any result"
            )
        if outcome.kind == "not_run":
            raise EnvironmentFailure(
                f"Case {self.case.info.id} could not run in {name}: {outcome.message} "
                "Check the machine, or leave the case out."
            )
        if outcome.verdict in ("unchecked", "device_assert"):
            self._unchecked.add(number)
        if outcome.kind == "unsupported":
            failing = f"line {outcome.line} fails, before the wrong call," if outcome.line else "its control fails"
            self.complaint = f"{failing} in every environment: {describe(outcome)} in {name}"
