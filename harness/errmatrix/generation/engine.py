"""Running Hypothesis's engine: drawing examples, and finding the smallest for which something holds."""

import tempfile
from collections.abc import Callable
from random import Random
from typing import TypeVar

from hypothesis import HealthCheck, Phase, Verbosity, find, settings
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import Flaky, NoSuchExample, Unsatisfiable
from hypothesis.strategies import SearchStrategy

Drawn = TypeVar("Drawn")


def smallest(
    strategy: SearchStrategy[Drawn], condition: Callable[[Drawn], bool], examples: int, seed: str
) -> Drawn | None:
    # All explicit, so that neither a profile nor Hypothesis's detection of CI changes the corpus.
    explicit = settings(
        max_examples=examples,
        phases=[Phase.generate, Phase.shrink],
        database=None,
        deadline=None,
        derandomize=False,
        backend="hypothesis",
        print_blob=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    with tempfile.TemporaryDirectory(prefix="errmatrix-") as home:
        set_hypothesis_home_dir(home)  # Keep `.hypothesis/` out of the user's folder.
        try:
            return find(strategy, condition, settings=explicit, random=Random(seed))
        except (NoSuchExample, Unsatisfiable, Flaky):
            return None
        finally:
            set_hypothesis_home_dir(None)


def examples_of(strategy: SearchStrategy[Drawn], examples: int, seed: str) -> list[Drawn]:
    """Return the examples that `smallest` would go through with these arguments, if none of them held."""
    drawn: list[Drawn] = []

    def note(example: Drawn) -> bool:
        drawn.append(example)
        return False

    smallest(strategy, note, examples, seed)
    return drawn
