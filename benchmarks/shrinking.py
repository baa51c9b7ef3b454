"""Compare the rules' greedy shrinker with Hypothesis's, on the same edits of the same repros.

python benchmarks/shrinking.py [OPERATIONS]
"""

import sys
import time
from functools import partial
from random import Random

from hypothesis import strategies as st

from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.shrinking import Shrinker
from errmatrix.generation.derivation.deriving import with_limits
from errmatrix.generation.derivation.seed_files import bundled_operations
from errmatrix.generation.derivation.shrinking import shrinker_of
from errmatrix.generation.derivation.survey import survey
from errmatrix.generation.derivation.trial import Trial
from errmatrix.generation.derivation.tripwires import choose
from errmatrix.generation.engine import smallest
from errmatrix.running.execution.client import Worker
from errmatrix.running.execution.selection import EnvironmentSelection


def by_hypothesis(worker: Worker, shrinker: Shrinker[Seed, Trial]) -> Trial | None:
    def result(picks: tuple[int, ...]) -> Trial | None:
        return worker.complete([shrinker.tried(picks)])[0]

    # Most numbers stand for no edit, so that Hypothesis soon draws a program that it can begin to shrink.
    drawn = st.tuples(*(st.integers(0, 127).map(partial(min, most)) for most in shrinker.unshrunk))
    best = smallest(drawn, lambda picks: result(picks) is not None, 200, "benchmark")
    return None if best is None else result(best)


def main(count: int) -> None:
    operations = Random(0).sample([each for each in bundled_operations() if each.depth == "full"], count)
    with with_limits(EnvironmentSelection(torch=["2.16"]).fleet()).all_at_once() as [worker]:
        read = worker.complete(each.read(each.calls[0]) for each in operations)
        surveyed = (survey(worker, [seed], with_variants=False)[0] for seed in read if isinstance(seed, Seed))
        trials = [each for own in surveyed for each in choose(own, "full") if each.outcome.kind != "hung"]
        shrinkers = partial(map, partial(shrinker_of, worker), trials)
        started = time.monotonic()
        greedy = worker.complete(each.shrunk() for each in shrinkers())
        between = time.monotonic()
        drawn = [by_hypothesis(worker, each) for each in shrinkers()]
        ended = time.monotonic()
    lengths = [
        [len((each or whole).texts.source) for each in pair] for whole, *pair in zip(trials, greedy, drawn, strict=True)
    ]
    print(f"{len(trials)} repros of {count} operations")
    print(f"greedy:     {between - started:.1f} s, the shorter script in {sum(a < b for a, b in lengths)}")
    print(f"Hypothesis: {ended - between:.1f} s, the shorter script in {sum(a > b for a, b in lengths)}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20)
