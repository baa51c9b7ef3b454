"""Variants of a minimal example: one with distinct numbers to grade on, and one with a far index."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from errmatrix.catalogue.case import Draws
from errmatrix.generation.written.trials import Example, Trials
from errmatrix.strategies import Extent, Magnitude

# In the order of the parameters. No two are neighbours, and none equals another plus the grading gap.
PRIMES = (37, 11, 7, 13, 5, 19, 17, 31)
DISTINCT_MAGNITUDES = {"past-end": "well-past-end", "minus-one": "minus-three", "before-start": "well-before-start"}
FAR_MAGNITUDES = {"past-end": "far", "minus-one": "far-negative", "before-start": "far-negative"}


def grading_example(trials: Trials, example: Example) -> Example | None:
    """Return the example with as many numbers made distinct (primes) as keep its signature, or None if none can be."""
    wanted = trials.signature(example)

    def attempt(chosen: set[int]) -> Example | None:
        variant = trials.example(_substitute(example.draws, chosen))
        return variant if variant and trials.signature(variant) == wanted else None

    places = range(len(list(_replaceable(tuple(example.draws.values())))))
    best = attempt(set(places))
    if best is None:
        kept: set[int] = set()
        for place in places:
            if variant := attempt(kept | {place}):
                best, kept = variant, kept | {place}
    return best if best and best.script != example.script else None


def far_example(trials: Trials, example: Example) -> Example | None:
    """Return the example with its index far out of range, or None. A near access is often silent; a far one crashes."""
    draws = {
        name: Magnitude(FAR_MAGNITUDES.get(value, value)) if isinstance(value, Magnitude) else value
        for name, value in example.draws.items()
    }
    return trials.example(draws) if draws != example.draws else None


def _replaceable(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple | list):
        for item in value:
            yield from _replaceable(item)
    elif (isinstance(value, Extent) and value) or (isinstance(value, Magnitude) and value in DISTINCT_MAGNITUDES):
        yield value


def _substitute(draws: Draws, chosen: set[int]) -> Draws:
    places, primes = count(), iter(PRIMES)

    def visit(value: Any) -> Any:
        if isinstance(value, tuple | list):
            return type(value)(map(visit, value))
        if not list(_replaceable(value)):
            return value
        distinct = DISTINCT_MAGNITUDES[value] if isinstance(value, Magnitude) else next(primes, value)
        return distinct if next(places) in chosen else value

    return {name: visit(value) for name, value in draws.items()}
