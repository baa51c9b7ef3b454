"""Facts about objects, which neither change an object nor keep it alive."""

from __future__ import annotations

import weakref
from typing import Any, Generic, TypeVar

Fact = TypeVar("Fact")
_ALL: list[Tags[Any]] = []


def forget(owner: Any) -> None:
    for tags in _ALL:
        tags.by_id.pop(id(owner), None)


class Tags(Generic[Fact]):
    """A weak map from objects to facts, by id. Tensors and images compare by content, ruling out WeakKeyDictionary."""

    def __init__(self) -> None:
        self.by_id: dict[int, tuple[Any, Fact]] = {}
        _ALL.append(self)

    def put(self, owner: Any, fact: Fact) -> None:
        key, forget = id(owner), self.by_id.pop
        self.by_id[key] = (weakref.ref(owner, lambda _: forget(key, None)), fact)

    def get(self, owner: Any) -> Fact | None:
        entry = self.by_id.get(id(owner))
        return entry[1] if entry else None
