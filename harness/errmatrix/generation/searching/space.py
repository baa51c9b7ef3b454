"""What the search may vary in a seed, and the Hypothesis strategy that draws all of it together."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Literal, NamedTuple

from hypothesis import strategies as st

from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Constant, Image, Node, Place, integer_of
from errmatrix.generation.derivation.more_seeds import FLAGS_NOT_DRAWN
from errmatrix.generation.searching import forms
from errmatrix.inside.parameters import DIMENSION, LABEL, SCALE

Aspect = Literal[
    "rank", "size", "values", "dtype", "mode", "palette", "storage", "layout", "option", "out", "gradient", "upstream"
]
# Small sizes come most often. The others lie around the widths of vectors and the blocks of kernels. 0 comes last,
# so that a repro keeps it only if it needs it.
SIZES = (1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65, 129, 257, 0)
# Leading dimensions that are removed or added.
RANKS = (-2, -1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 2)
DTYPES = ("float32", "float64", "bfloat16", "float16", "int64", "int32", "uint8", "bool", "complex64")
FILLS = (1, "fractions", "fractions", None, None, None, "waves", "waves", "waves")
NUMBERS, DIMENSIONS, SCALES = (0, 1, 2, 3, 5, 17, -1), (0, 1, 2, -1, -2), (0.5, 2.0, 0.3)
LEFT_OUT = "left out"
BYTE = 256
# A value is given up once this many valid draws would have been expected of it, and none came.
EXPECTED_VALID = 4


class Key(NamedTuple):
    """One thing that is drawn. `about` is the seed's size for a size, and the path of an array or an option."""

    aspect: Aspect
    about: Hashable = None


Draw = dict[Key, Hashable]


@dataclass(frozen=True)
class Choice:
    """The values that one thing may take, simplest first. A value that is listed twice is drawn twice as often."""

    key: Key
    own: Hashable
    values: tuple[Hashable, ...]


@dataclass(frozen=True)
class Space:
    seed: Seed
    choices: tuple[Choice, ...]

    @classmethod
    def of(cls, seed: Seed) -> "Space":
        found = [*_of_sizes(seed), *_of_arrays(seed), *_of_images(seed), *_of_options(seed)]
        return cls(seed, tuple(each for each in found if len(set(each.values)) > 1))

    @property
    def size(self) -> int:
        return prod(len(set(each.values)) for each in self.choices)

    def draws(self) -> st.SearchStrategy[Draw]:
        """Return the strategy for a whole call: one byte for each choice, of which a lower one is simpler.

        A tuple of `sampled_from` takes three times as long to draw, and most of its draws are near copies.
        """

        def picked(drawn: bytes) -> Draw:
            pairs = zip(self.choices, drawn, strict=True)
            return {each.key: each.values[byte * len(each.values) // BYTE] for each, byte in pairs}

        return st.binary(min_size=len(self.choices), max_size=len(self.choices)).map(picked)

    def conditions(self, draw: Draw) -> Draw:
        """Return what sets a draw apart from the seed, except ranks, values and sizes other than 0."""
        changed = {each.key: draw[each.key] for each in self.choices if draw[each.key] not in (each.own, LEFT_OUT)}
        return {
            key: value
            for key, value in changed.items()
            if key.aspect not in ("rank", "values") and (key.aspect != "size" or value == 0)
        }

    def narrowed(self, tally: "Tally") -> "Space":
        """Return the space without the values with which the call has never been valid."""

        def narrow(choice: Choice) -> Choice:
            best = max(tally.rate(choice.key, value) for value in choice.values)
            hopeless = {
                value
                for value in choice.values
                if not tally.valid[choice.key, value] and best * tally.drawn[choice.key, value] >= EXPECTED_VALID
            }
            return replace(choice, values=tuple(each for each in choice.values if each not in hopeless - {choice.own}))

        return Space(self.seed, tuple(map(narrow, self.choices)))


class Tally:
    """How often each value was drawn, and how often the call was then valid."""

    def __init__(self) -> None:
        self.drawn: Counter[tuple[Key, Hashable]] = Counter()
        self.valid: Counter[tuple[Key, Hashable]] = Counter()

    def add(self, draw: Draw, *, is_valid: bool) -> None:
        self.drawn.update(draw.items())
        if is_valid:
            self.valid.update(draw.items())

    def rate(self, key: Key, value: Hashable) -> float:
        return self.valid[key, value] / (self.drawn[key, value] + 2)


def arrays_of(seed: Seed) -> list[Place]:
    return [place for place in seed.given if isinstance(place.node, Array)]


def data_of(seed: Seed) -> list[Place]:
    """Return the arrays whose dtype is drawn: those of the first float array's dtype, or else of the first array's."""
    arrays = [(place, place.node) for place in seed.given if isinstance(place.node, Array) and not place.node.is_lists]
    first = next((node for _, node in arrays if node.is_floating), arrays[0][1] if arrays else None)
    is_index = bool(first and first.may_be_indices)
    alike = [place for place, node in arrays if first and node.dtype == first.dtype]
    return [place for place in alike if not (is_index and place.role.kind != "option")]


def images_of(seed: Seed) -> list[Place]:
    return [place for place in seed.given if isinstance(place.node, Image) and not place.node.cut_off]


def is_sparse(seed: Seed) -> bool:
    """Whether the call makes a sparse tensor. Its sizes stay, since the caller has to keep its invariants."""
    return any("sparse" in place.owner.name for place in seed.given)


def _choice(key: Key, own: Hashable, others: Iterable[Hashable], odds: float) -> Choice:
    """Return a choice in which the seed's own value is the simplest, and `odds` times as likely as all others."""
    rest = [each for each in others if each != own][: BYTE // 2]
    return Choice(key, own, (*[own] * max(1, min(round(odds * len(rest)), BYTE // 2 - 1)), *rest))


def _of_sizes(seed: Seed) -> Iterator[Choice]:
    if is_sparse(seed):
        return
    if arrays_of(seed):
        yield Choice(Key("rank"), 0, tuple(each for each in RANKS if seed.highest_rank + each > 0 or not each))
    for size in filter(None, seed.sizes):
        yield Choice(Key("size", size), size, tuple(sorted([*SIZES, *[size] * 10], key=lambda each: (not each, each))))


def _of_arrays(seed: Seed) -> Iterator[Choice]:
    arrays, data = arrays_of(seed), data_of(seed)
    for place in arrays:
        yield _choice(Key("layout", place.path), "", forms.layouts_for(seed, place), len(arrays) / 3)
    if not data or not isinstance(first := data[0].node, Array):
        return
    yield Choice(Key("values"), None, FILLS)
    yield _choice(Key("dtype"), first.dtype, (each for each in DTYPES if each not in first.adapter.lacks), 1)
    if seed.writes_to_an_argument or not isinstance(result := seed.outputs[0] if seed.outputs else None, Array):
        return
    has_out = any(each.name == "out" and isinstance(each.node, Array) for each in seed.places if len(each.path) == 1)
    if has_out and seed.documents_out:
        yield _choice(Key("out"), None, ["", *forms.relayouts(result.adapter)], 4)
    if first.adapter.has_gradients and first.is_floating and result.is_floating and result.adapter.has_gradients:
        paths = [place.path for place in data if not getattr(place.node, "needs_grad", False)]
        yield _choice(Key("gradient"), None, paths, 2)
        yield _choice(Key("upstream"), "", [*forms.relayouts(result.adapter), "expanded"], 0.5)


def _of_images(seed: Seed) -> Iterator[Choice]:
    if (images := images_of(seed)) and isinstance(first := images[0].node, Image):
        yield _choice(Key("mode"), first.mode, forms.MODES, 0.2)
        yield _choice(Key("palette"), "", forms.PALETTES, 0.5)
        yield from (_choice(Key("storage", place.path), "", forms.STORAGES, 2) for place in images)


def _of_options(seed: Seed) -> Iterator[Choice]:
    """Yield a choice for each flag, number and named option. About one or two of them change in a draw."""
    options = {place: others for place in seed.places if (others := _other_values(seed, place))}
    for place, others in options.items():
        choice = _choice(Key("option", place.path), None, others, max(1, len(options) / 1.5))
        is_optional = place.node is place.argument.value and place.argument.is_optional and place.argument.is_given
        yield replace(choice, values=(LEFT_OUT, *choice.values)) if is_optional else choice


def _other_values(seed: Seed, place: Place) -> Sequence[Node]:
    node = place.node
    named = place.argument.choices if node is place.argument.value else ()
    values: Sequence[bool | int | float] = ()
    if not isinstance(node, Constant) or place.name in FLAGS_NOT_DRAWN or place.role == LABEL:
        pass
    elif type(node.value) is bool:
        values = [not node.value]
    elif place.role == DIMENSION and (node.value is None or integer_of(node) is not None):
        values = DIMENSIONS
    elif integer_of(node) is not None and not (named or is_sparse(seed)):
        values = NUMBERS
    elif type(node.value) is float and place.role == SCALE:
        values = SCALES
    return [each for each in (*named, *map(Constant, values)) if each != node]
