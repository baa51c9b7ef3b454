"""Checking the indices of a live call against the table of parameters, and what each release does with a bad one."""

from __future__ import annotations

import json
import os
import re
import sys
from functools import lru_cache
from itertools import chain
from typing import Any

from ..mistakes import INDEX_OUTSIDE, INDEX_TOO_HIGH, INDEX_TOO_LOW, NOTHING_TO_INDEX, Mistake
from ..names import is_a
from ..parameters import Range, indexing_name
from .calls import Observation

FEW_VALUES = 512
# `tools/publish.py` writes it from the published record.
CHECKED = os.path.join(os.path.dirname(os.path.dirname(__file__)), "checked.json")


@lru_cache(maxsize=1)
def published() -> Any:
    with open(CHECKED) as file:
        return json.load(file)


def handling(operation: str, is_negative: bool) -> str:
    """What the installed release does with a bad index on the CPU: `raises`, `accepts` it, or `strays` out of bounds.

    A release that is not published counts as the last one before it.
    """
    known = published().get(indexing_name(operation), {})
    installed = release_of(getattr(sys.modules.get(known.get("library")), "__version__", ""))
    changes = known.get("negative" if is_negative else "past-end", {})
    since = [way for version, way in changes.items() if release_of(version) <= installed]
    return str((since or [*changes.values()][:1] or ["raises"])[-1])


def release_of(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def check(ranges: list[Range]) -> Observation | None:
    """Describe the first index that is outside its range, or return None."""
    for wanted in ranges:
        try:
            mistake = _check_range(wanted)
        except Exception:  # No numbers, or a tensor whose values cannot be read.
            continue
        if mistake:
            return mistake
    return None


def _extremes(values: Any) -> tuple[float, float]:
    """Return a tensor's minimum and maximum. For few values a list beats a kernel, and saves one GPU transfer."""
    if values.numel() > FEW_VALUES:
        return tuple(sys.modules["torch"].stack(values.detach().aminmax()).tolist())
    listed = values.tolist()
    if not isinstance(listed, list):
        return listed, listed
    while isinstance(listed[0], list):
        listed = list(chain.from_iterable(listed))
    return min(listed), max(listed)


def _check_range(wanted: Range) -> Observation | None:
    torch, values = sys.modules["torch"], wanted.values
    if not isinstance(values, torch.Tensor):
        if hasattr(values, "__index__") and not hasattr(values, "__len__"):
            return None if wanted.low <= values < wanted.bound else _mistake(wanted, int(values), None, 1, 1)
        values = torch.tensor(values.copy() if is_a(values, "numpy.ndarray") else values, device="cpu")
    if (values.is_floating_point() and not wanted.is_float) or not values.numel():
        return None
    lowest, highest = _extremes(values)
    if wanted.low <= lowest and highest < wanted.bound:
        return None
    values = values.long()
    bad = (values < wanted.low) | (values >= wanted.bound)
    if wanted.ignored is not None:
        bad &= values != wanted.ignored
    if wanted.counted is not None:
        bad &= wanted.counted
    count = int(bad.sum())
    if not count:
        return None
    position = bad.nonzero()[0].tolist()
    total = values.numel() if wanted.counted is None else int(wanted.counted.expand_as(bad).sum())
    return _mistake(wanted, int(values[tuple(position)]), position, count, total)


def _mistake(wanted: Range, value: int, position: list[int] | None, count: int, total: int) -> Observation:
    name = wanted.name + (str(position) if position else "")
    low = wanted.low if value < 0 else max(wanted.low, 0)  # Whoever counts upwards did not mean a negative one.
    valid = f"{low} to {wanted.bound - 1} are valid" if wanted.bound else "no index is valid"
    facts = [f"{name} is {value}, but {wanted.reason}, so {valid}."]
    if total > 1:
        facts.append(f"{count} of the {total} values {'is' if count == 1 else 'are'} out of range.")
    if not wanted.bound:
        likely: tuple[Mistake, ...] = (NOTHING_TO_INDEX,)
    elif value < 0:
        likely = (INDEX_TOO_LOW, *(each for each in wanted.mistakes if each.side != "high"))
    else:
        likely = (*wanted.mistakes, INDEX_TOO_HIGH)
    holder = None if position is None else wanted.values
    return Observation(facts, (*likely, INDEX_OUTSIDE), value, wanted.bound, position, count, holder, wanted.sized)
