"""The other forms in which the search passes the same values: layouts of arrays, and modes and storages of images."""

from math import prod

from msgspec.structs import replace

from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Layout, Place
from errmatrix.inside.arrays import Adapter

# For each layout, the one of `Adapter.layouts` that it needs, and what it says of an array.
LAYOUTS = {
    "transposed": ("transposed", "has its last two dimensions transposed"),
    "permuted": ("transposed", "has its first and last dimensions transposed"),
    "batch-transposed": ("transposed", "has its first two dimensions transposed"),
    "channels-last": ("channels_last", "has its channels last in memory"),
    "stepped": ("stepped", "is a view of every other element"),
    "rows-stepped": ("stepped", "is a view of every other row"),
    "cut": ("stepped", "is a view without the last column"),
    "offset": ("offset", "starts inside its memory"),
    "reversed": ("reversed", "has a negative stride"),
    "expanded": ("expanded", "is expanded in its last dimension"),
    "rows-expanded": ("expanded", "is expanded in its first dimension"),
    "overlapping": ("overlapping", "has rows that overlap"),
}
SHARING_MEMORY = ("expanded", "rows-expanded", "overlapping")
_NEEDING_A_FILL = ("rows-stepped", "cut", "overlapping")

MODES = (
    *("L", "RGB", "RGBA", "1", "P", "P", "P", "LA", "PA", "I", "F", "I;16", "I;16B", "I;16L"),
    *("CMYK", "YCbCr", "HSV", "LAB", "La", "RGBa", "RGBX"),
)
# A grey picture in one of these modes has to give the result of mode L, provided that its witness mode does.
WITNESS_MODES = {"I;16": "I", "I;16B": "I", "I;16L": "I", "F": "I", "LA": "RGB"}
# The statement that gives an image each palette, and what it says of the image.
PALETTES = {
    "short": ("{}.putpalette([0, 0, 0, 255, 0, 0])", "has a palette of two colours"),
    "coloured": ("{}.putpalette(bytes(range(256)) * 3)", "has a coloured palette"),
    "alpha": ('{}.putpalette(bytes(range(256)) * 4, "RGBA")', "has a palette with alpha"),
    "transparent": ('{}.info["transparency"] = 64', "has a transparent colour"),
}
STORAGES = {"mapped": "shares the memory of a buffer", "unloaded": "is opened and not yet loaded"}


def layouts_for(seed: Seed, place: Place) -> list[str]:
    """Return the layouts in which an array is valid input. A matrix that repeats its elements would be singular."""
    array = place.node
    if not isinstance(array, Array) or array.is_lists:
        return []
    keeps_the_values = seed.writes_to(place) or array.fill == "matrix" or "sparse" in place.owner.name
    return [
        name
        for name, (needed, _) in LAYOUTS.items()
        if needed in array.adapter.layouts and not (keeps_the_values and name in SHARING_MEMORY)
    ]


def laid_out(array: Array, name: str) -> Array:
    """Return the array in the named layout, or as it is if its shape or its values do not allow that."""
    rank = len(array.shape)
    has_fill = array.fill not in (None, "matrix") and not array.may_be_indices
    if not rank or (name in _NEEDING_A_FILL and not has_fill):
        return array
    swapped = {"transposed": (-2, -1), "permuted": (0, -1), "batch-transposed": (0, 1)}
    steps = {
        "stepped": (-1, "stepped"),
        "rows-stepped": (0, "stepped"),
        "cut": (-1, "cut"),
        "reversed": (0, "reversed"),
        "expanded": (-1, "expanded"),
        "rows-expanded": (0, "expanded"),
    }
    layout = None
    if name in swapped and rank > 1:
        order, (one, other) = list(range(rank)), swapped[name]
        order[one], order[other] = order[other], order[one]
        layout = Layout(order=tuple(order))
    elif name == "channels-last":
        is_picture = rank == 3 and has_fill
        layout = Layout(channels_last=True) if rank in (4, 5) else Layout(order=(1, 2, 0)) if is_picture else None
    elif not prod(array.shape):
        return array
    elif name in steps:
        dim, step = steps[name]
        layout = Layout(tuple(step if each == dim % rank else "" for each in range(rank)))
    elif name in ("offset", "overlapping"):
        layout = Layout(offset=1) if name == "offset" else Layout(strides=(1,) * rank)
    return replace(array, layout=layout, identity=None) if layout else array


def relayouts(adapter: Adapter) -> list[str]:
    """Return the layouts that `relaid` can give to an array that is written to."""
    names = ("transposed", "permuted", "channels-last", "stepped")
    return [name for name in names if LAYOUTS[name][0] in adapter.layouts]


def relaid(adapter: Adapter, variable: str, name: str) -> str:
    """Return the source of a variable's values in the named layout. Its shape is known only when the script runs."""
    if name in ("transposed", "permuted"):
        dims = (-2, -1) if name == "transposed" else (0, -1)
        return adapter.swapped(adapter.contiguous(adapter.swapped(variable, *dims)), *dims)
    if name == "expanded":
        return f"{variable}.reshape(-1)[0].expand({variable}.shape)"
    return adapter.channels_last(variable, 4) if name == "channels-last" else f"{adapter.doubled(variable)}[..., ::2]"
