"""Shared strategies for cases, and the annotations that draw from them. The source helpers are exported here too.

A draw is a plain value: a number, a string or a tuple of them. Draws are independent of each other;
one that is relative to another, like a bad index to its size, is resolved in the case's body.
Every strategy picks from a short list, because Hypothesis mixes constants from imported modules into
wider ranges, and a checkout and a wheel would then give different corpora.
"""

from collections.abc import Sequence
from typing import Annotated, Literal

from hypothesis import strategies as st

from errmatrix.catalogue.misuse import Either, either, require
from errmatrix.catalogue.source import array as array
from errmatrix.catalogue.source import image as image
from errmatrix.catalogue.source import indices as indices
from errmatrix.catalogue.source import repeated as repeated
from errmatrix.catalogue.source import resized as resized
from errmatrix.catalogue.source import strided as strided
from errmatrix.catalogue.source import tensor as tensor
from errmatrix.common.model import Spelling
from errmatrix.inside.arrays.adapter import commas as commas

# A wild access this far out faults every time; a nearer one flickers.
FAR = 2**40
# Turns the first grading prime, 37, into 53.
GRADING_GAP = 16
ITEM_SIZES = {
    **dict.fromkeys(["bool", "int8", "uint8"], 1),
    **dict.fromkeys(["int16", "uint16", "float16", "bfloat16"], 2),
    **dict.fromkeys(["int32", "uint32", "float32"], 4),
    **dict.fromkeys(["int64", "uint64", "float64", "complex64"], 8),
    "complex128": 16,
}
MODE_BANDS = {"L": 1, "RGB": 3, "RGBA": 4, "1": 1, "P": 1, "LA": 2, "CMYK": 4, "I": 1, "F": 1, "I;16": 1}


class Extent(int):
    """A drawn size. The grading script has a prime in its place, unless it is 0."""


class Magnitude(str):
    """A drawn class of bad index, which `bad_index` turns into a number."""


def sizes(minimum: int = 1, maximum: int = 5) -> st.SearchStrategy[int]:
    return st.sampled_from([Extent(size) for size in range(minimum, maximum + 1)])


def shapes(min_rank: int = 1, max_rank: int = 3, min_size: int = 1) -> st.SearchStrategy[tuple[int, ...]]:
    """Draw a shape. `min_rank=0` includes the 0-d shape, and `min_size=0` includes empty shapes."""
    # Every size is drawn whatever the rank, because shrinking prefers fewer draws to smaller ones.
    extents = st.tuples(*[sizes(min_size, max(4, min_size + 2))] * max_rank)
    return st.tuples(st.sampled_from(range(min_rank, max_rank + 1)), extents).map(lambda drawn: drawn[1][: drawn[0]])


def dimensions(max_rank: int = 3) -> st.SearchStrategy[int]:
    """Draw a dimension number, which `dimension_of` then fits to a shape."""
    return st.sampled_from(range(max_rank))


def magnitudes(*classes: str) -> st.SearchStrategy[str]:
    """Draw one of `classes`: `past-end`, `far`, `max`, `minus-one`, `before-start`, `far-negative` or `min`."""
    for name in classes:
        bad_index(name, 1)
    return st.sampled_from([Magnitude(name) for name in classes])


def past_end_indices() -> st.SearchStrategy[str]:
    return magnitudes("past-end", "far", "max")


def before_start_indices() -> st.SearchStrategy[str]:
    """Draw a class of too-negative index, for an operation that counts negative indices from the end."""
    return magnitudes("before-start", "far-negative", "min")


def negative_indices() -> st.SearchStrategy[str]:
    """Draw a class of negative index, for an operation that takes no negative index at all."""
    return magnitudes("minus-one", "before-start", "far-negative", "min")


def dtypes(*names: str) -> st.SearchStrategy[str]:
    """Dtype names that torch and NumPy share; by default the common data types."""
    return st.sampled_from(names or ("float32", "float64", "int64", "uint8"))


def layouts() -> st.SearchStrategy[str]:
    """Ways in which a tensor of rank 2 or more is not contiguous. Resolve with `strided`."""
    return st.sampled_from(["sliced", "stepped", "transposed", "expanded"])


def image_modes(*modes: str) -> st.SearchStrategy[str]:
    return st.sampled_from(modes or ("L", "RGB", "RGBA", "1", "P", "F"))


def arrays(*dtype_names: str, channels: Sequence[int] = (0, 3, 4)) -> st.SearchStrategy[tuple[tuple[int, ...], str]]:
    """The shape and dtype of an array of pixels, for `array`. 0 channels means a 2-d array."""
    drawn = st.tuples(sizes(), sizes(), st.sampled_from(channels), dtypes(*dtype_names or ("uint8",)))
    return drawn.map(lambda each: (each[:3] if each[2] else each[:2], each[3]))


def bad_index(magnitude: str, size: int, dtype: str = "int64") -> int:
    """Return a bad index of class `magnitude` for a dimension of `size`. Discard the draw if `dtype` overflows."""
    limit: int = 2 ** (8 * ITEM_SIZES[dtype] - 1)
    far = FAR if limit > FAR else limit // 2
    indices = {
        "past-end": size,
        "far": far,
        "max": limit - 1,
        "minus-one": -1,
        "before-start": -size - 1,
        "far-negative": -far,
        "min": -limit,
        # What the three near classes become in a grading script.
        "well-past-end": size + GRADING_GAP,
        "minus-three": -3,
        "well-before-start": -size - GRADING_GAP,
    }
    if magnitude not in indices:
        raise ValueError(f"unknown magnitude {magnitude!r}; use one of {', '.join(list(indices)[:7])}")
    require(-limit <= indices[magnitude] < limit)
    return int(indices[magnitude])


def dimension_of(shape: Sequence[int], drawn: int) -> int:
    """Turn a number drawn by `dimensions` into a valid dimension of `shape`."""
    return drawn % max(1, len(shape))


def rank(dimensions: int, *more: Spelling) -> Either:
    """Return the ways in which a message may state a rank: `2-d`, `2`, or any spelling in `more`."""
    return either(f"{dimensions}-d", dimensions, *more)


Size = Annotated[int, sizes()]
SizeFrom2 = Annotated[int, sizes(2)]
Shape = Annotated[tuple[int, ...], shapes()]
AnyShape = Annotated[tuple[int, ...], shapes(min_rank=0, min_size=0)]
WideShape = Annotated[tuple[int, ...], shapes(min_rank=2, min_size=2)]
Dimension = Annotated[int, dimensions()]
PastEnd = Annotated[str, past_end_indices()]
BeforeStart = Annotated[str, before_start_indices()]
Negative = Annotated[str, negative_indices()]
OutOfRange = Annotated[str, magnitudes("past-end", "before-start", "far", "far-negative", "max", "min")]
DataType = Annotated[str, dtypes()]
FloatType = Annotated[str, dtypes("float32", "float64")]
IndexType = Annotated[str, dtypes("int64", "int32")]
Layout = Annotated[str, layouts()]
Mode = Annotated[str, image_modes()]
Pixels = Annotated[tuple[tuple[int, ...], str], arrays()]
Side = Literal["width", "height"]
