"""The search itself: rounds of draws for each seed, and the shrinking of each new defect."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.writing import Unwritable
from errmatrix.generation.engine import examples_of, smallest
from errmatrix.generation.searching.drawing import Drawer
from errmatrix.generation.searching.screening import Defect, Verdict, defect_of, screen
from errmatrix.generation.searching.space import Draw, Space, Tally
from errmatrix.generation.searching.texts import Comparison
from errmatrix.running.execution.client import Task, Worker

# The draws of a seed's first rounds. Later rounds are like the last of these.
ROUNDS = (20, 40, 80, 160)
# One round in so many draws from the whole space, and not only from the values that have been valid.
WHOLE_SPACE_EVERY = 4
# Seeds whose rounds are under way together, so that the controller draws while the worker runs.
AT_ONCE = 8
MOST_SHRINKS, MOST_HANGS, MOST_REMEMBERED = 6, 4, 20_000
# A shrink that has begun may outlast the search by this long.
GRACE_SECONDS = 3


@dataclass(frozen=True)
class Found:
    """A shrunk draw that shows a defect. `conditions` are the changes to the seed that it needs."""

    seed: Seed
    comparison: Comparison
    conditions: Draw
    verdict: Verdict


@dataclass
class Counts:
    draws: int = 0
    valid: int = 0


@dataclass(frozen=True)
class _Round:
    """The draws of one Hypothesis run. The same space, count and name give the same draws again."""

    space: Space
    count: int
    name: str

    def draws(self) -> list[Draw]:
        return examples_of(self.space.draws(), self.count, self.name)


class SeedSearch:
    """The search of one seed. `known` has the conditions of each defect that its operation has shown so far."""

    def __init__(self, worker: Worker, seed: Seed, name: str, known: dict[Defect, list[Draw]]) -> None:
        self.worker, self.seed, self._name, self._known = worker, seed, name, known
        self._space, self._drawer, self._tally = Space.of(seed), Drawer(seed), Tally()
        self._hangs: list[Draw] = []
        self._seen: set[tuple[object, ...]] = set()
        self.is_finished = not self._space.choices

    def round(self, number: int, counts: Counts, deadline: float) -> Task[list[tuple[_Round, Draw, Defect]]]:
        """Run one round, and return the draws that show a defect."""
        space = self._space.narrowed(self._tally) if number % WHOLE_SPACE_EVERY else self._space
        own = _Round(space, ROUNDS[min(number, len(ROUNDS) - 1)], f"{self._name}/{number}")
        drawn = self._unseen(own.draws())
        self.is_finished = space is self._space and not drawn
        # A crash costs a new process and a hang costs seconds, so what is known to cause one is not run again.
        fatal = [each for defect, all_ in self._known.items() if defect.kind == "crashed" for each in all_ if each]
        fatal += filter(None, self._hangs[-1:])
        draws = [draw for draw in drawn if not any(each.items() <= draw.items() for each in fatal)]
        try:
            texts = [Comparison(self._drawer, draw) for draw in draws]
        except Unwritable:
            self.is_finished = True
            return []
        verdicts = yield from screen(self.worker, texts, may_go_on=lambda: time.monotonic() < deadline)
        suspects = []
        for draw, text, verdict in zip(draws, texts, verdicts, strict=False):
            if verdict.kind == "hung":
                self._note_hang(draw)
            self._tally.add(draw, is_valid=not verdict.in_plain)
            counts.draws, counts.valid = counts.draws + 1, counts.valid + (not verdict.in_plain)
            if (defect := defect_of(self.seed, verdict, is_optional=text.is_optional)) and self.is_new(draw, defect):
                suspects.append((draw, text, defect))
        differing = [each for each in suspects if each[2].kind == "differs"]
        measured = yield from screen(self.worker, [text for _, text, _ in differing], with_witnesses=True)
        wrong = [each[0] for each, verdict in zip(differing, measured, strict=False) if verdict.kind == "differs"]
        return [(own, draw, defect) for draw, _, defect in suspects if defect.kind != "differs" or draw in wrong]

    def _note_hang(self, draw: Draw) -> None:
        """Keep the conditions that all hung draws share. A seed that keeps hanging is given up."""
        conditions = self._space.conditions(draw)
        self._hangs.append(dict(conditions.items() & self._hangs[-1].items()) if self._hangs else conditions)
        self.is_finished = self.is_finished or len(self._hangs) >= MOST_HANGS

    def _unseen(self, draws: list[Draw]) -> list[Draw]:
        """Return the draws that have not run yet. A large space seldom repeats one, so its draws are not remembered."""
        if self._space.size > MOST_REMEMBERED:
            return draws
        unseen = {key: draw for draw in draws if (key := tuple(draw.values())) not in self._seen}
        self._seen.update(unseen)
        return list(unseen.values())

    def is_new(self, draw: Draw, defect: Defect) -> bool:
        """Whether a draw may show a fault that is not yet known. An error is known by its words."""
        if defect.signature:
            return all(each.signature != defect.signature for each in self._known)
        known = self._known.get(defect, [])
        return len(known) < MOST_SHRINKS and not any(each.items() <= draw.items() for each in known)

    def shrink(self, own: _Round, first: Draw, defect: Defect, deadline: float) -> Found | None:
        """Shrink a draw with Hypothesis, which reaches it again by repeating its round."""
        verdicts: dict[tuple[object, ...], Verdict | None] = {}

        def shows_it(draw: Draw) -> bool:
            key = tuple(draw.values())
            if key not in verdicts and (verdicts or draw == first) and time.monotonic() < deadline + GRACE_SECONDS:
                verdicts[key] = self._verdict_if_like(draw, defect)
            return verdicts.get(key) is not None

        best = smallest(own.space.draws(), shows_it, own.count, own.name)
        verdict = None if best is None else verdicts[tuple(best.values())]
        if best is None or verdict is None:
            return None
        conditions, known = self._space.conditions(best), self._known.setdefault(defect, [])
        is_new = conditions not in known
        known.append(conditions)
        return Found(self.seed, Comparison(self._drawer, best), conditions, verdict) if is_new else None

    def _verdict_if_like(self, draw: Draw, defect: Defect) -> Verdict | None:
        text = Comparison(self._drawer, draw)
        has_result = defect.kind != "crashed" and not defect.in_plain
        [[verdict]] = self.worker.complete([screen(self.worker, [text], with_witnesses=has_result)])
        return verdict if defect_of(self.seed, verdict, is_optional=text.is_optional) == defect else None


def search(
    worker: Worker, seeds: Sequence[Seed], number: int, deadline: float, counts: Counts
) -> Iterator[Found | None]:
    """Search the seeds in turns until `deadline`. Yield each defect as it is shrunk, and None after each turn.

    The draws depend on the seeds, on `number` and on what the library does. Time decides only where they end.
    """
    known: dict[str, dict[Defect, list[Draw]]] = {seed.key: {} for seed in seeds}
    searches = [SeedSearch(worker, seed, f"{number}/{seed.key}/{seed.shapes}", known[seed.key]) for seed in seeds]
    for turn in count():
        searches = [each for each in searches if not each.is_finished]
        if not searches:
            return
        for start in range(0, len(searches), AT_ONCE):
            if time.monotonic() > deadline:
                return
            group = searches[start : start + AT_ONCE]
            rounds = (each.round(turn, counts, deadline) for each in group)
            suspects = dict(worker.as_completed(rounds, worker.settings.children + 1))
            for at, each in enumerate(group):
                for own, draw, defect in suspects[at]:
                    if each.is_new(draw, defect) and time.monotonic() < deadline:
                        yield each.shrink(own, draw, defect, deadline)
            yield None
