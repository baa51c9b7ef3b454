"""A seed: one valid call as plain data."""

from typing import Literal

import msgspec

# Stands, in an argument's `call`, where its value goes.
SLOT = "__argument__"


class Value(msgspec.Struct, frozen=True):
    """An image's `shape` is its size and its `dtype` its mode. A short text is in `dtype` too."""

    kind: Literal["tensor", "array", "image", "buffer", "text", "integer", "list", "tuple", "other"]
    shape: tuple[int, ...] = ()
    dtype: str = ""
    numbers: tuple[int, ...] = ()
    needs_grad: bool = False

    @property
    def is_integral(self) -> bool:
        return "int" in self.dtype

    @property
    def is_empty(self) -> bool:
        return 0 in self.shape


class Argument(msgspec.Struct, frozen=True):
    """`source` gives the valid value, and `call` is the whole call with `SLOT` in its place.

    `label` tells the items of one parameter apart, as in `tensors[1]`. `name` is empty if the parameter's is not known.
    """

    label: str
    name: str
    source: str
    call: str
    value: Value

    def call_with(self, source: str) -> str:
        return self.call.replace(SLOT, source)


class Seed(msgspec.Struct, frozen=True):
    """`result` describes what the call returns, or the first of that if it `returns_several`.

    It `is_repeatable` if it changes no argument, draws no random number, and gives the same twice.
    """

    setup: str
    operation: str
    arguments: tuple[Argument, ...]
    result: Value
    returns_several: bool = False
    is_repeatable: bool = False

    @property
    def name(self) -> str:
        return self.operation.rpartition(".")[2]

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [each.value.shape for each in self.arguments if each.value.kind in ("tensor", "array", "image")]
