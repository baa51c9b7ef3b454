"""Applying a draw to its seed, which gives one whole call."""

from collections.abc import Mapping
from math import prod
from typing import cast

from msgspec.structs import replace

from errmatrix.generation.calls.arrays import MOST_WITH_MARK, array_text
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.shrinking import without_argument
from errmatrix.generation.calls.tree import Array, Call, Constant, Fill, Image, Node, Place, integer_of, with_node
from errmatrix.generation.searching import forms
from errmatrix.generation.searching.space import LEFT_OUT, Draw, Key, data_of, images_of, is_sparse
from errmatrix.inside.parameters import DIMENSION, DIVISOR, LABEL, SPACING

# A size that would give an array more elements than this stays as it is in the seed.
MOST_ELEMENTS = 6000
_NO_SIZES = (DIMENSION, DIVISOR, LABEL, SPACING)
_IN_PLACE = ("inplace", "in_place", "overwrite")


class Drawer:
    """Makes the calls of one seed. Sizes that are equal in the seed stay equal, and indices stay in range."""

    def __init__(self, seed: Seed) -> None:
        self.seed = seed
        self.data = {place.path for place in data_of(seed)}
        self._bounds = {name: bound for name, _, bound in seed.bounds}
        self._is_sparse = is_sparse(seed)
        self._first_mode = next((cast(Image, place.node).mode for place in images_of(seed)), None)
        self._writing_flags = [Key("option", place.path) for place in seed.places if place.name.startswith(_IN_PLACE)]

    def call_of(self, draw: Draw) -> Seed:
        call: Node = self.seed.call
        sizes = self._sizes(draw)
        for place in self.seed.given:
            if (node := self._changed(place, draw, sizes)) is not place.node:
                call = with_node(call, place.path, node)
        options = [(cast(tuple[int, ...], key.about), value) for key, value in draw.items() if key.aspect == "option"]
        for path, value in options:
            call = with_node(call, path, cast(Node, value)) if value not in (None, LEFT_OUT) else call
        drawn = replace(self.seed, call=cast(Call, call))
        for path in (path for path, value in options if value == LEFT_OUT):
            drawn = without_argument(path, drawn)
        return drawn

    def _sizes(self, draw: Draw) -> dict[int, int]:
        sizes: dict[int, int] = {}
        batch = 2 ** max(0, cast(int, draw.get(Key("rank"), 0)))
        for own in self.seed.sizes:
            tried = {**sizes, own: cast(int, draw.get(Key("size", own), own))}
            counts = (prod(tried.get(size, size) or 1 for size in shape) for shape in self.seed.shapes)
            sizes = tried if tried[own] < own or batch * max(counts) <= MOST_ELEMENTS else sizes
        return sizes

    def _changed(self, place: Place, draw: Draw, sizes: Mapping[int, int]) -> Node:
        node = place.node
        if isinstance(node, Array):
            return self._array(place, node, draw, sizes)
        if isinstance(node, Image) and not node.cut_off:
            follows = node.mode == self._first_mode and place.name not in ("mask", "bitmap")
            mode = cast(str, draw.get(Key("mode"), node.mode)) if follows else node.mode
            return _picture(mode, tuple(sizes.get(size, size) for size in node.shape))
        number = integer_of(node)
        is_size = number is not None and sizes.get(number, number) != number and place.role not in _NO_SIZES
        return Constant(sizes[number]) if is_size and number is not None else node

    def _array(self, place: Place, array: Array, draw: Draw, sizes: Mapping[int, int]) -> Array:
        shape = tuple(sizes.get(size, size) for size in array.shape)
        if len(shape) == self.seed.highest_rank and (more := cast(int, draw.get(Key("rank"), 0))):
            shape = (2,) * more + shape[max(0, -more) :]
        array, fill = replace(array, layout=None), cast(Fill | None, draw.get(Key("values")))
        if array.may_be_indices and place.path not in self.data:
            array = self._indices(place, array, shape, sizes)
        elif shape != array.shape:
            array = array.with_shape(shape)
        if place.path in self.data and not self._is_sparse:
            # Other arrays than the first may have values with a meaning, as boxes do.
            is_free = array.fill != "matrix" and (array.fill is not None or place.path == min(self.data))
            array = array.with_fill(fill) if fill and is_free else array
            array = replace(array, dtype=cast(str, draw.get(Key("dtype"), array.dtype))) if not array.source else array
        elif array.dtype == "bool" and array.fill == 1 and fill == "waves":
            array = array.with_fill(fill)
        layout = cast(str, draw.get(Key("layout", place.path), ""))
        is_written = any(draw.get(key) == Constant(True) for key in self._writing_flags)
        if layout and not (is_written and layout in forms.SHARING_MEMORY):
            array = forms.laid_out(array, layout)
        return replace(array, needs_grad=True) if draw.get(Key("gradient")) == place.path and not is_written else array

    def _indices(self, place: Place, array: Array, shape: tuple[int, ...], sizes: Mapping[int, int]) -> Array:
        """Resize an array of indices. Where their bound is unknown, the least size that they fit is taken for it."""
        values = array.values() or []
        own = self._bounds.get(place.name) or next((size for size in self.seed.sizes if size > max([0, *values])), 0)
        bound = sizes.get(own, own)
        if not (bound and values and prod(shape)):
            return array if shape == array.shape else array.with_shape(shape)
        if shape == array.shape:
            return array if bound >= own else replace(array, fill=None, data=tuple(min(v, bound - 1) for v in values))
        counting = replace(array.with_fill("counting"), shape=shape, identity=None)
        if prod(shape) <= bound:
            return counting
        if prod(shape) <= MOST_WITH_MARK or array.is_lists:
            return replace(counting, fill=None, data=tuple(each % bound for each in range(prod(shape))))
        return replace(counting, fill=None, source=f"{array_text(counting)} % {bound}")


def _picture(mode: str, size: tuple[int, ...]) -> Image:
    """Return an image of distinct grey pixels. They keep clear of 0 and 255, where modes clip differently."""
    count = prod(size)
    pixels = f"bytes(64 + n * 37 % 127 for n in range({count}))" if count > 1 else f"bytes([64] * {count})"
    through = {"La": "LA", "RGBa": "RGBA", "HSV": "RGB", "LAB": "RGB", "PA": "P"}.get(mode)
    conversions = "".join(f'.convert("{each}")' for each in (through, mode) if each not in (None, "L"))
    return Image(mode, size, f'Image.frombytes("L", {size}, {pixels}){conversions}')
