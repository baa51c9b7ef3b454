"""Measuring what a library accepts next to a value that it refuses."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from errmatrix.common.model import Spelling
from errmatrix.common.text import joined
from errmatrix.generation.calls.tree import Node
from errmatrix.generation.derivation.trial import Trial, is_accepted
from errmatrix.running.execution.client import Task, Worker

MOST_RUNS = 4


@dataclass(frozen=True)
class Limit:
    """The settings `tried` around a `refused` one. `accepted` maps each that worked to the argument that had it."""

    refused: int | str
    tried: tuple[int | str, ...]
    accepted: dict[int | str, Node]
    least: int | None = None

    @cached_property
    def all_runs(self) -> list[range]:
        """The unbroken runs of accepted numbers."""
        numbers = sorted(map(int, self.accepted)) if isinstance(self.refused, int) else []
        runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda each: each[1] - each[0]))
        return [range(run[0], run[-1] + 1) for run in runs]

    @cached_property
    def runs(self) -> list[range]:
        """The runs of accepted numbers nearest below and nearest above the refused number."""
        below = [run for run in self.all_runs if run[0] < int(self.refused)]
        return [*below[-1:], *self.all_runs[len(below) :][:1]]

    @property
    def side(self) -> str | None:
        """Where the refused value lies: `above`, `below`, `between`, `other` (not a number), or None if unknown."""
        if not self.runs:
            return "other" if self.accepted else None
        if len(self.runs) > 1:
            return "between"
        is_above = int(self.refused) > self.runs[0][-1]
        is_met = self._is_edge(self.runs[0][-1] + 1 if is_above else self.runs[0][0] - 1)
        return ("above" if is_above else "below") if is_met else None

    @property
    def is_one_number(self) -> bool:
        """Whether just one number is accepted, and both of its neighbours are not."""
        only = [number for run in self.all_runs for number in run]
        return len(only) == 1 and self._is_edge(only[0] - 1) and self._is_edge(only[0] + 1)

    def _is_edge(self, number: int) -> bool:
        return number in self.tried or number == self.refused or (self.least is not None and number < self.least)

    def in_words(self) -> str:
        """Describe the accepted settings, such as "-2 to 1" or "3 and 5", noting where the search stopped short."""
        if not self.runs:
            return joined(list(map(str, self.accepted)))
        runs = self.all_runs if len(self.all_runs) <= MOST_RUNS else self.runs
        ends = {"smaller": runs[0][0] - 1, "larger": runs[-1][-1] + 1}
        untried = " or ".join(word for word, number in ends.items() if not self._is_edge(number))
        text = joined([f"{run[0]} to {run[-1]}" if run[1:] else str(run[0]) for run in runs])
        if runs != self.all_runs:
            return f"{text}, among others"
        if not all(self._is_edge(run[-1] + 1) for run in runs[:-1]):
            return f"{text} (not all between were tried)"
        return f"{text} (the next {untried} was not tried)" if untried else text

    def nearest(self, own: int | str | None, *, may_wrap: bool) -> int | str | None:
        """Return the accepted number nearest the refused one, for the control.

        An older release may refuse zero or a negative number, so those count only with `may_wrap` or if equal to `own`.
        """
        usual = [int(each) for each in self.accepted if self.runs and (may_wrap or each == own or int(each) > 0)]
        return min(usual, key=lambda each: abs(each - int(self.refused)), default=None)

    def spellings(self, trial: Trial) -> tuple[Spelling, ...]:
        """The ways in which a message may state the limit."""
        scale = trial.change.point.scale if trial.change.point else None
        if scale is None or self.side is None:
            return ()
        if self.side == "other":
            if trial.change.kind != "dtype":
                return tuple(self.accepted)
            words = {"integer" if "int" in str(each) else "floating" for each in self.accepted}
            return *self.accepted, *(words if len(words) == 1 else ())
        edges = [run[-1] if run[-1] < int(self.refused) else run[0] for run in self.runs]
        found = [each for edge in edges for each in scale.spellings(self.accepted[edge], edge) if each != "empty"]
        if trial.change.kind in ("index", "dimension"):  # Its limit is also given as the size, or by the other end.
            low, size = self.runs[0].start, self.runs[0].stop
            found += [size] if size and self._is_edge(size) else []
            found += [low] if low and self._is_edge(low - 1) else []
        if trial.change.kind == "dimension":  # Other arguments may rule out some of the dimensions that there are.
            ranks = {len(shape) for shape in trial.seed.shapes if not -len(shape) <= int(self.refused) < len(shape)}
            found += [each for rank in sorted(ranks - {0})[-1:] for each in (rank, -rank)]
        if self.side == "below" and edges[0] in (0, 1) and trial.change.kind != "rank":
            found.insert(0, "non-empty" if self.least == 0 else ("non-negative", "positive")[edges[0]])
        return tuple(dict.fromkeys(found))


def measure(worker: Worker, trial: Trial) -> Task[Limit | None]:
    """Try the settings around a refused one and return the limit, or None if the change sets no quantity."""
    point, refused, place = trial.change.point, trial.change.to, trial.place
    if point is None or refused is None:
        return None
    tried = list(point.scale.neighbours(trial.seed, point, refused))
    if trial.seed.trusts_indices and isinstance(refused, int) and isinstance(point.own, int):
        # Stay between the seed's value and the refused one. Further out, an acceptance may be a stray access.
        tried = [each for each in tried if min(refused, point.own) <= int(each) <= max(refused, point.own)]
    accepted = {}
    for setting in tried:
        for node in point.scale.settings(place.node, point, setting):
            if node != trial.change.node and (yield from is_accepted(worker, trial.seed.with_node(place.path, node))):
                accepted[setting] = node
                break
    return Limit(refused, tuple(tried), accepted, point.scale.least)
