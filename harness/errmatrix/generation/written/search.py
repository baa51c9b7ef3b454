"""The survey of a written case's draws, and the shrinking of each behaviour."""

from collections.abc import Callable

from hypothesis.errors import HypothesisException

from errmatrix.catalogue.case import Draws
from errmatrix.common.errors import UsageError
from errmatrix.generation.engine import smallest
from errmatrix.generation.written.trials import UNSUPPORTED, Example, Signature, Trials


class Search:
    """A Hypothesis search of one case. Survey and shrinks share seed and budget, so they draw the same examples."""

    def __init__(self, trials: Trials, seed: int, examples: int) -> None:
        self.trials, self.seed, self.examples = trials, seed, examples

    def survey(self) -> list[Example]:
        drawn: list[Draws] = []

        def note(draws: Draws) -> bool:
            drawn.append(draws)
            return False

        self._find(note)
        return [example for example in map(self.trials.example, drawn) if example]

    def shrink(self, wanted: Signature, axis: int | None = None) -> Example | None:
        budget = min(worker.runtime.shrink_budget for worker in self.trials.workers)
        last_run = self.trials.runs + budget

        def shows_it(draws: Draws) -> bool:
            example = self.trials.example(draws)
            if example is None or axis not in (None, example.axis):
                return False
            if self.trials.runs >= last_run and not self.trials.has_run(example):
                return False
            return self.trials.signature(example) == wanted

        found = self._find(shows_it)
        return None if found is None else self.trials.example(found)

    def _find(self, condition: Callable[[Draws], bool]) -> Draws | None:
        case = self.trials.case
        try:
            return smallest(case.strategy, condition, self.examples, f"{self.seed}/{case.info.id}")
        except HypothesisException as error:
            raise UsageError(f"{case.origin}: a strategy of case {case.info.id} is wrong: {error}") from error


def first_of_each_signature(examples: list[Example], signatures: list[Signature]) -> dict[Signature, Example]:
    """Map each signature to its first example, dropping those that differ from another only by being `unsupported`."""
    first: dict[Signature, Example] = {}
    for example, signature in zip(examples, signatures, strict=True):
        first.setdefault(signature, example)

    def is_covered(signature: Signature) -> bool:
        return set(signature) == {UNSUPPORTED} or any(
            other != signature
            and all(ours in (theirs, UNSUPPORTED) for ours, theirs in zip(signature, other, strict=True))
            for other in first
        )

    return {signature: example for signature, example in first.items() if not is_covered(signature)}
