"""`Program`, a call with its set-up, and `Seed`, a program that is known to be valid."""

from collections.abc import Callable
from functools import cached_property
from typing import Self, cast

import msgspec
from msgspec.structs import replace

from errmatrix.generation.calls.tree import (
    Array,
    Call,
    Container,
    Expression,
    Image,
    Node,
    Path,
    Place,
    Shape,
    mapped,
    places_in,
    with_node,
)


class Program(msgspec.Struct, frozen=True, dict=True):
    """A call, and the statements before it. With `backward`, the gradient of its result is computed too.

    `is_random` means that the call draws random numbers, so its script has to seed the generator.
    """

    call: Call
    setup: tuple[str, ...] = ()
    result: Node = Expression()
    backward: bool = False
    is_random: bool = False

    @cached_property
    def places(self) -> list[Place]:
        return places_in(self.call)

    @cached_property
    def given(self) -> list[Place]:
        left_out = [
            place.path for place in self.places if place.node is place.argument.value and not place.argument.is_given
        ]
        return [place for place in self.places if not any(place.path[: len(path)] == path for path in left_out)]

    @cached_property
    def shapes(self) -> list[Shape]:
        return [place.node.shape for place in self.given if isinstance(place.node, Array | Image)]

    @property
    def sizes(self) -> list[int]:
        return sorted({size for shape in self.shapes for size in shape})

    @property
    def highest_rank(self) -> int:
        return max(map(len, self.shapes), default=0)

    @property
    def writes_to_an_argument(self) -> bool:
        return any(map(self.writes_to, self.given))

    @property
    def outputs(self) -> tuple[Node, ...]:
        return self.result.items if isinstance(self.result, Container) else (self.result,)

    def at(self, path: Path) -> Place | None:
        return next((place for place in self.places if place.path == path), None)

    def with_node(self, path: Path, node: Node) -> Self:
        return replace(self, call=cast(Call, with_node(self.call, path, node)))

    def with_arrays(self, change: Callable[[Array], Array]) -> Self:
        """Return a copy with `change` applied to each given array, except those that a `source` expression builds."""

        def changed(node: Node, _: str) -> Node:
            return change(node) if isinstance(node, Array) and not node.source else node

        return replace(self, call=mapped(self.call, changed))

    def writes_to(self, place: Place) -> bool:
        name = self.call.name
        is_in_place = name == "__setitem__" or (name.endswith("_") and not name.endswith("__"))
        return place.name == "out" or (is_in_place and place.path[0] == 0)


class Seed(Program, frozen=True):
    """One valid call, from which the rules derive cases.

    Attributes:
        use: A word that sets one use of the operation apart, as the format does for `Image.save`.
        is_repeatable: It draws no random number, and gives the same result twice.
        leaves: Where its result repeats and is not just arrays: each number or array in it, behind its subscripts.
        may_write: It changed an argument, or returned nothing.
        documented_errors: The exception types that its docstring names.
        documents_layout: Its docstring speaks of strides or of contiguous memory.
        documents_out: Its docstring or its signature has `out`. Many of torch's functions take one that is internal.
        bounds: By parameter, the least index and the bound that the table of parameters gives for this very call.
        is_variant: It was made from another seed, and is kept only for findings which that seed does not show.
        trusts_indices: It does not check its indices, so running it cannot show whether a call is valid.
    """

    operation: str = ""
    use: str = ""
    is_repeatable: bool = False
    leaves: tuple[tuple[str, Node], ...] = ()
    may_write: bool = False
    documented_errors: tuple[str, ...] = ()
    documents_layout: bool = False
    documents_out: bool = False
    bounds: tuple[tuple[str, int, int], ...] = ()
    trusts_indices: bool = False
    is_variant: bool = False

    @property
    def key(self) -> str:
        return f"{self.operation} {self.use}".strip()

    @property
    def name(self) -> str:
        return self.operation.rpartition(".")[2]
