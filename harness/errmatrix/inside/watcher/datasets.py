"""Mapping the key that a sampler gives to the index in the user's own dataset."""

from __future__ import annotations

import bisect
import operator
import weakref
from typing import Any, NamedTuple

from ..names import find


class Indexing(NamedTuple):
    """How a dataset's Subsets and ConcatDatasets map keys. It does not hold the dataset, which the program may free."""

    name: str
    is_one_by_one: bool
    parts: tuple[Indexing, ...] = ()
    chosen: Any = None
    ends: list[int] | None = None
    is_torchs_own: bool = False
    own: Any = None  # A weak reference to the dataset, if it takes one.

    def resolve(self, key: Any) -> tuple[str, int | None]:
        """Return the innermost dataset's class name and the index in it, which is None if `key` is no integer."""
        innermost, index = self.innermost(key)
        return innermost.name, index

    def innermost(self, key: Any) -> tuple[Indexing, int | None]:
        try:
            index = operator.index(key)
            if self.chosen is not None:
                return self.parts[0].innermost(self.chosen[index])
            if self.ends:
                index %= self.ends[-1]
                part = bisect.bisect_right(self.ends, index)
                return self.parts[part].innermost(index - (self.ends[part - 1] if part else 0))
        except (TypeError, LookupError):
            return self, None
        return self, index if abs(index) < 2**63 else None


def indexing_of(dataset: Any) -> Indexing:
    """Return a dataset's Indexing. `is_one_by_one` means that fetching a batch equals fetching its samples in turn."""
    name, is_one_by_one = type(dataset).__name__, not getattr(dataset, "__getitems__", None)
    if _indexes_as(dataset, "Subset"):
        whole = indexing_of(dataset.dataset)
        is_plain = type(dataset) is find("torch.utils.data.Subset") and whole.is_one_by_one
        return Indexing(
            name, is_one_by_one or is_plain, (whole,), dataset.indices, None, is_plain and whole.is_torchs_own
        )
    if _indexes_as(dataset, "ConcatDataset"):
        return Indexing(name, is_one_by_one, tuple(map(indexing_of, dataset.datasets)), ends=dataset.cumulative_sizes)
    own = weakref.ref(dataset) if hasattr(dataset, "__weakref__") else None
    return Indexing(name, is_one_by_one, is_torchs_own=type(dataset) is find("torch.utils.data.TensorDataset"), own=own)


def _indexes_as(dataset: Any, name: str) -> bool:
    base = find(f"torch.utils.data.{name}")
    return base is not None and getattr(type(dataset), "__getitem__", None) is base.__getitem__
