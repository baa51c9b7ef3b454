"""Reading the arguments of a harvested call, with their data, and the traits that tell one call from another."""

from __future__ import annotations

import enum
import inspect
import math
import os
import sys
from typing import Any, Dict, Iterator, Set, Tuple

from ..arrays import ADAPTERS, Adapter, adapter_of
from ..capture import MAX_ITEMS, MAX_PLAIN_NUMBERS, PATH, Capture, Node, node
from ..names import is_a
from ..paths import is_path, suffix_of
from .public import Library

# A seed keeps no more real values than these. Of a larger array, a sample shows the range.
MAX_DATA, SAMPLE = 1024, 64
MAX_TEXT = 256
# The calls that made objects, by the object's id and type. A stale one does no harm, since every seed is run.
Made = Dict[Tuple[int, type], Tuple[Node, Set[str]]]


class Unwritable(Exception):
    """Raised for a value that a script cannot construct. The message names its type."""


class Values(Capture):
    """Reads the values of one call. `modules` collects what a script has to import for them."""

    def __init__(self, library: Library, made: Made) -> None:
        super().__init__()
        self.library, self.made = library, made
        self.modules: set[str] = set()

    def read(self, value: Any, name: str = "", source: str | None = None) -> Node:
        if (id(value), type(value)) in self.made:
            call, modules = self.made[id(value), type(value)]
            self.modules |= modules
            return call
        # A plain word or a relative name stays for now, in case it is an option. The controller tries a placeholder.
        is_outside = isinstance(value, str) and (
            os.path.isabs(value) or value.startswith(("~", "..")) or "://" in value
        )
        if is_path(value, name) and (is_outside or not isinstance(value, str)):
            return self._placeholder_for(value)
        if isinstance(value, (str, bytes, bytearray)) and len(value) > MAX_TEXT:
            return Capture(private=True).read(value)
        if isinstance(value, (bytes, bytearray)):
            return super().read(value, source=repr(value))
        if isinstance(value, range) or is_a(value, "torch.Size"):
            value = tuple(value[:MAX_DATA])
        if type(value) in (list, tuple) and len(value) > MAX_PLAIN_NUMBERS and (numbers := self.numbers(value)):
            return _with_data({**numbers, "fill": None}, list(_flat(value)))
        found = self._named(value) or super().read(value)
        return found if found["type"] != "Expression" or found["source"] else self._made_bare(type(value))

    def _placeholder_for(self, path: Any) -> Node:
        """Return a scratch file name of the same type as `path`. A seed must not name or touch the program's files."""
        name = f'"file{suffix_of(path)}"'
        if isinstance(path, os.PathLike):
            self.modules.add("pathlib")
        source = f"pathlib.Path({name})" if isinstance(path, os.PathLike) else "b" * isinstance(path, bytes) + name
        return node("Expression", source=source, what=PATH)

    def _made_bare(self, kind: type) -> Node:
        """Return a no-argument call of a class that inherits `__init__` from another package, which is not traced."""
        name = self.library.name_of(kind)
        maker = next(each for each in kind.__mro__ if "__init__" in vars(each))
        if not name or str(maker.__module__).partition(".")[0] in self.library.tops:
            raise Unwritable(kind.__name__)
        return node("Call", name=kind.__name__, function=self.imported(name))

    def imported(self, dotted: str) -> str:
        module = dotted.rpartition(".")[0]
        self.modules.add(dotted.partition(".")[0] if module in self.library.loaded_at_once else module)
        return dotted

    def _named(self, value: Any) -> Node | None:
        """Return the node of an enum member, class or function that a script can refer to by name, else None."""
        if isinstance(value, enum.Enum):
            owner = self.library.name_of(type(value))
            if owner and str(value.name).isidentifier():
                return node("Expression", source=f"{self.imported(owner)}.{value.name}")
            return self.read(value.value)
        if not (inspect.isclass(value) or inspect.isroutine(value) or "numpy" in type(value).__module__):
            return None
        own = getattr(value, "__name__", "")
        for module, prefix in (("builtins", ""), *((each.module, f"{each.alias}.") for each in ADAPTERS.values())):
            if callable(value) and getattr(sys.modules.get(module), "__dict__", {}).get(own) is value:
                return node("Expression", source=prefix + own)
        name = self.library.name_of(value)
        return node("Expression", source=self.imported(name)) if name else None

    def _image(self, value: Any, source: str | None) -> Node:
        return node("Image", mode=value.mode, shape=value.size, identity=self._identity(value))

    def _array(self, adapter: Adapter, value: Any, source: str | None) -> Node | None:
        if not (adapter.is_dense(value) and adapter.is_plain(value)):
            raise Unwritable(f"{type(value).__name__} of {value.dtype}")
        shape, dtype = list(map(int, value.shape)), adapter.describe(value)["dtype"]
        array, sample, count = node("Array", library=adapter.name, shape=shape, dtype=dtype), value, math.prod(shape)
        array.update({"layout": {"read_only": True}} if adapter.is_read_only(value) else {})
        if count > MAX_DATA:  # About SAMPLE values, with no copy of the whole.
            side = max(2, round(SAMPLE ** (1 / len(value.shape))))
            sample = sample[tuple(slice(None, None, max(1, size // side)) for size in value.shape)]
        return _with_data({**array, "identity": self._identity(value)}, adapter.flat(sample).tolist())


def _with_data(array: Node, flat: list[Any]) -> Node:
    """Return `array` with the finite ones among the first `MAX_DATA` numbers of `flat` as its `data`."""
    flat = [each.item() if hasattr(each, "item") else each for each in flat[:MAX_DATA]]
    return {**array, "data": [each for each in flat if type(each) in (bool, int, float) and math.isfinite(each)]}


def _flat(value: Any) -> Iterator[Any]:
    for item in value:
        yield from _flat(item) if isinstance(item, (list, tuple, range)) else [item]


def is_array(value: Any) -> bool:
    return adapter_of(value) is not None or is_a(value, "PIL.Image.Image")


def traits_of(value: Any, depth: int = 0) -> list[tuple[str, str]]:
    """List the traits that seeds should vary in, each with its sort: `rank`, `elements` (dtype or mode) or `other`."""
    if is_a(value, "PIL.Image.Image"):
        return [("elements", value.mode)]
    if adapter := adapter_of(value):
        rare = [("other", "empty")] * (0 in value.shape) + [("other", "read-only")] * adapter.is_read_only(value)
        return [("rank", str(len(value.shape))), ("elements", str(value.dtype)), *rare]
    if isinstance(value, (list, tuple)) and value and depth < 2:
        return [("other", f"{min(len(value), 4)} items"), *traits_of(value[0], depth + 1)]
    if isinstance(value, enum.Enum) or type(value) is bool or (type(value) is str and len(value) <= MAX_ITEMS):
        return [("other", str(value))]
    return [("other", "path" if isinstance(value, os.PathLike) else type(value).__name__)]
