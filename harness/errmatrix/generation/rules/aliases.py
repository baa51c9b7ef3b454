"""Rules that make a call read and write the same memory. It must refuse, or give the same result as with a copy."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from msgspec.structs import replace

from errmatrix.generation.calls.arrays import array_text
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Image, Place
from errmatrix.generation.rules.pixels import changes_its_image, picture_comparison, with_distinct_pixels
from errmatrix.generation.rules.rule import Change, Rule, Texts
from errmatrix.generation.rules.twins import compared_outputs, comparison, out_fits

# An identity that no captured value has.
_SHARED = -1


@dataclass(frozen=True, eq=False)
class SharedMemory(Rule):
    """A rule that makes the destination an input of equal shape and dtype, or with `is_shifted` a view one row on."""

    is_shifted: bool

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        own = place.node
        if not (isinstance(own, Array) and own.shape and seed.writes_to(place) and compared_outputs(seed, place)):
            return
        for number, other in enumerate(seed.given):
            node = other.node
            is_alike = isinstance(node, Array) and (node.shape, node.dtype, node.source) == (own.shape, own.dtype, None)
            if is_alike and not seed.writes_to(other):
                yield Change(
                    self,
                    own,
                    f"{'overlaps' if self.is_shifted else 'is the very same as'} {other.label}",
                    "alias",
                    mistake="state",
                    side=str(number),
                    bound=("overlap", "memory"),
                    shared_with=other,
                    tripwire=None if self.is_shifted else self,
                )

    def texts(self, seed: Seed, place: Place, change: Change) -> Texts:
        other = cast(Place, change.shared_with)
        array = cast(Array, other.node)
        written = read = replace(array, identity=_SHARED)
        if self.is_shifted:
            memory = array_text(array.with_shape((array.shape[0] + 1, *array.shape[1:])))
            seed = replace(seed, setup=(*seed.setup, f"memory = {memory}"))
            read, written = (replace(array, source=f"memory[{part}]", identity=None) for part in (":-1", "1:"))
        copy = array.adapter.copied("{}")
        shared = seed.with_node(other.path, read).with_node(place.path, written)
        own = replace(array, source=copy.format(written.source), identity=None) if written.source else array
        source, line, check = comparison(shared, place, copy)
        apart = shared.with_node(place.path, replace(own, identity=None))
        return Texts(source, line, comparison(apart, place, copy)[0], check, out_fits(apart))


class OwnImage(Rule):
    """A rule that passes the image which the call modifies as another of its arguments too."""

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        images = [each for each in seed.given if isinstance(each.node, Image) and not each.node.source]
        if changes_its_image(seed) and place in images[1:] and place.node.mode == "L":  # type: ignore[union-attr]
            yield Change(self, images[0].node, "is the image itself", "alias", mistake="state", tripwire=self)

    def texts(self, seed: Seed, place: Place, change: Change) -> Texts:
        first = next(each.path for each in seed.given if isinstance(each.node, Image))
        image = replace(with_distinct_pixels(cast(Image, change.node)), identity=_SHARED)
        shared, copies = seed.with_node(first, image).with_node(place.path, image), {first: "{}.copy()"}
        twin = picture_comparison(shared, copies, {**copies, place.path: "{result}"})
        return Texts(twin.source, twin.line, picture_comparison(shared, copies, copies).source, twin.legitimate_if)


RULES = (
    SharedMemory("aliased", "is also an input of the call", "Give {} memory of its own.", is_shifted=False),
    SharedMemory("shifted", "shares part of its memory with an input", "Give {} memory of its own.", is_shifted=True),
    OwnImage("itself", "is the very image that the call writes to", "Pass a copy of {}."),
)
