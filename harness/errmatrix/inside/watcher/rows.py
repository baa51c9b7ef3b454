"""Finding the sample of a batch that is to blame, by collating again with each one changed. That happens in a copy."""

from __future__ import annotations

import contextlib
import copy
from typing import Any, Callable

from . import origins
from .isolation import in_a_copy

Shapes = Callable[[Any], "list[tuple[int, ...]]"]


def row_that_fails(samples: list[Any], collate: Any) -> int | None:
    """Return the one sample without which `collate` works. Two others have to be left, so that they can agree."""

    def works_without(row: int) -> bool:
        with contextlib.suppress(Exception):
            collate(copy.deepcopy([*samples[:row], *samples[row + 1 :]]))
            return True
        return False

    return _only(in_a_copy(lambda: list(filter(works_without, range(len(samples)))))) if samples[2:] else None


def row_behind_a_shape(samples: Callable[[], list[Any]], collate: Any, shapes_of: Shapes) -> int | None:
    """Return the one sample that decides `shapes_of` the batch: they change when any other is put in its place."""

    def search() -> list[int]:
        loaded = samples()

        def shapes(row: int, other: int) -> list[tuple[int, ...]]:
            return shapes_of(collate(copy.deepcopy([*loaded[:row], loaded[other], *loaded[row + 1 :]])))

        rows, before = range(len(loaded)), shapes(0, 0)
        return [
            row
            for row in rows
            if before and loaded[2:] and all(shapes(row, other) != before for other in rows if other != row)
        ]

    return _only(in_a_copy(search))


def _only(rows: list[int] | None) -> int | None:
    return rows[0] if rows and len(rows) == 1 else None


def row_behind(samples: Callable[[], list[Any]], collate: Any, pick: Callable[[Any], Any], value: Any) -> int | None:
    """Return which sample `collate` made one element of the batch from: the one that moves it when it is changed."""

    def search() -> int | None:
        loaded = samples()
        if pick(collate(copy.deepcopy(loaded))) != value:
            return None
        for with_numbers in (False, True):  # A plain number may be a count, which moves the other samples too.
            rows = []
            for row in range(len(loaded)):
                changed = copy.deepcopy(loaded)
                with contextlib.suppress(Exception):
                    changed[row] = _raised_by_one(changed[row], with_numbers)
                    rows += [row] if pick(collate(changed)) != value else []
            if rows:
                return rows[0] if len(rows) == 1 else None
        return None

    row = in_a_copy(search)
    return row if isinstance(row, int) else None


def _raised_by_one(value: Any, with_numbers: bool) -> Any:
    if origins.shape_of(value) is not None:
        return value + 1 if "int" in str(getattr(value, "dtype", "")) else value
    if type(value) is int:
        return value + with_numbers
    if isinstance(value, (list, tuple)):
        items = [_raised_by_one(each, with_numbers or all(type(n) is int for n in value)) for each in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    fields = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    fields.update({key: _raised_by_one(each, with_numbers) for key, each in fields.items()})
    return value
