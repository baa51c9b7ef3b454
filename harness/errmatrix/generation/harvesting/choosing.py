"""Choosing a few seeds from the recorded calls of one operation, and confirming that each runs on its own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec
from msgspec.structs import replace

from errmatrix.catalogue.misuse import IMPORTS
from errmatrix.common.messages import describe
from errmatrix.common.model import ANY_RESULT, Outcome, Script
from errmatrix.common.text import one_line
from errmatrix.generation.calls.program import Program, Seed
from errmatrix.generation.calls.tree import Array, Call, Expression, Node, mapped, places_in
from errmatrix.generation.calls.writing import short_name, write
from errmatrix.generation.harvesting.placeholders import (
    look_alike,
    placeholder_for,
    secret_in,
    texts_in,
    with_placeholders,
)
from errmatrix.generation.harvesting.synthetic import candidates, is_option
from errmatrix.generation.rules import changes_at
from errmatrix.running.execution.client import Job, Task

MOST_SEEDS = 3
# `probe` runs a seed hundreds of times.
SECONDS = 1.0
# A way in which calls differ: its sort, and the argument with its value.
Trait = tuple[Literal["rank", "elements", "other"], str]


class Harvested(msgspec.Struct):
    """One line of the journal: a `call`, or the type that made one `unwritable`. With neither, it raised."""

    operation: str
    call: Call | None = None
    traits: frozenset[Trait] = frozenset()
    modules: tuple[str, ...] = ()
    has_arrays: bool = False
    unwritable: str = ""


@dataclass(frozen=True)
class Reason:
    """Why an operation has no seed. Operations with the same `cause` are reported together, without the `detail`."""

    cause: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.cause} ({self.detail})" if self.detail else self.cause


@dataclass(frozen=True)
class HarvestedSeed:
    """A seed script made from a recorded call. `script` is its file name, once it is written."""

    operation: str
    source: str
    has_real_data: bool
    script: str = ""


def choose(calls: Sequence[Harvested]) -> Task[list[HarvestedSeed] | Reason]:
    """Return the seeds for one operation's calls, or the reason why there are none."""
    try:
        return (yield from _choose(calls))
    except Exception as error:  # One odd call must not cost the whole run of a suite.
        return Reason("errmatrix itself failed on it", f"{type(error).__name__}: {error}")


def _choose(calls: Sequence[Harvested]) -> Task[list[HarvestedSeed] | Reason]:
    """Pick seeds greedily, each time taking the call that adds the most traits not yet covered."""
    left = [each for each in calls if each.call and _has_something_to_break(each.call)]
    if unwritable := next((each.unwritable for each in calls if each.unwritable), ""):
        reason = Reason("it was only called with a value that a script cannot make", unwritable)
    elif any(each.call for each in calls):
        reason = Reason("it takes nothing that a rule can change")
    else:
        reason = Reason("every call of it raised an exception")
    seeds: dict[str, HarvestedSeed] = {}
    covered: set[Trait] = set()
    while left and (made := sum(not each.has_real_data for each in seeds.values())) < MOST_SEEDS:
        best = max(left, key=lambda each: (not _is_empty(each), each.has_arrays, _novelty(each, covered)))
        left.remove(best)
        if made and (_is_empty(best) or best.traits <= covered):
            continue
        found = yield from _confirmed(best)
        if isinstance(found, Reason):
            reason = found
        else:
            seeds[found.source] = found
            covered |= set() if found.has_real_data else best.traits
    made_up = [each for each in seeds.values() if not each.has_real_data]
    return made_up or sorted(seeds.values(), key=lambda each: len(each.source))[:1] or reason


def _is_empty(harvested: Harvested) -> bool:
    """Whether the call has an array with no elements."""
    places = places_in(harvested.call) if harvested.call else []
    return any(isinstance(each.node, Array) and 0 in each.node.shape for each in places)


def _novelty(harvested: Harvested, covered: set[Trait]) -> float:
    """Score a call's uncovered traits. A dtype or a mode weighs less than an option, which reaches more code."""
    return sum(0.3 if sort == "elements" else 1 for sort, _ in harvested.traits - covered)


def _has_something_to_break(call: Call) -> bool:
    seed = Seed(next((each for each, _ in candidates(call)), call))
    return any(changes_at(seed, place) for place in seed.places)


def _confirmed(harvested: Harvested) -> Task[HarvestedSeed | Reason]:
    """Return a working seed, or why there is none. Values that give a warning, NaN or huge result are a last resort."""
    assert harvested.call
    doubtful, reason = None, Reason("its arrays are too large")
    for candidate, has_real_data in candidates(harvested.call):
        if has_real_data and doubtful:
            break
        call, outcome = yield from _with_least_text(candidate, harvested.modules)
        source = write(_program(call, harvested.modules))[0]
        if outcome.legitimate and (secret := secret_in(texts_in(call))):
            return doubtful or Reason("it works only with what may be a secret", secret)
        if outcome.legitimate and (yield Job(Script(source), control=True, alone=True)).kind == "accepted":
            seed = HarvestedSeed(harvested.operation, source, has_real_data or _has_free_text(call))
            if not (outcome.warnings or re.search(r"\b(?:nan|inf)\b|\de\+\d", outcome.returned or "")):
                return seed
            doubtful = doubtful or seed
        elif outcome.kind == "hung":
            return doubtful or Reason(f"it takes more than {SECONDS:.0f} second, even on small values")
        elif outcome.is_refused:
            return doubtful or Reason("it writes outside its folder or uses the network", outcome.message or "")
        else:
            reason = Reason("it fails on its own", one_line(describe(outcome), 200))
    return doubtful or reason


def _has_free_text(call: Call) -> bool:
    return not all(map(is_option, texts_in(call)))


def _with_least_text(call: Call, modules: Sequence[str]) -> Task[tuple[Call, Outcome]]:
    """Replace every string that the call does not need with a placeholder, and return that call and its outcome.

    If the call fails even with its own strings, return the outcome with placeholders: the other may quote a secret.
    """

    def running(each: Call) -> Job:
        source, line = write(_program(each, modules))
        return Job(Script(source, line, legitimate_if=ANY_RESULT), is_harmless=True, timeout=SECONDS)

    texts = texts_in(call)
    blank = with_placeholders(call, texts)
    if (first := (yield running(blank))).legitimate or not (outcome := (yield running(call))).legitimate:
        return blank, first
    for text in texts:
        for placeholder in (placeholder_for, look_alike):
            changed = with_placeholders(call, [text], placeholder)
            if (without := (yield running(changed))).legitimate:
                call, outcome = changed, without
                break
    return call, outcome


def _program(call: Call, modules: Sequence[str]) -> Program:
    """Wrap a call in a program with its imports, using the usual short names for NumPy, torch and Pillow."""

    def shortened(node: Node, _: str) -> Node:
        if isinstance(node, Expression) and node.source:
            return replace(node, source=_spelled(node.source))
        return replace(node, function=_spelled(node.function)) if isinstance(node, Call) else node

    imports = tuple(f"import {each}" for each in modules if not _is_imported_for_us(each))
    return Program(mapped(call, shortened), imports or ("",))


def _is_imported_for_us(module: str) -> bool:
    return short_name(f"{module}.").removesuffix(".") in IMPORTS


def _spelled(dotted: str) -> str:
    return short_name(dotted) if short_name(dotted).partition(".")[0] in IMPORTS else dotted
