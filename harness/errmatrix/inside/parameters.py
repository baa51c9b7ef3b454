"""The table of parameters: what each is for, and the range that each index has to lie in.

The rules, the watcher and `explain` all read it. It needs the standard library alone.
"""

from __future__ import annotations

import math
import re
import sys
from functools import lru_cache, partial
from typing import Any, Callable, Dict, Iterator, NamedTuple

from .mistakes import Mistake

Arguments = Dict[str, Any]


class Role(NamedTuple):
    """A parameter's purpose: a regex of the `names` that have it, and the `kind` of mistake that a wrong value is."""

    names: str
    kind: str


# A label to ignore, for which any number is valid.
LABEL = Role("ignore_index", "option")
DIMENSION = Role(r"dims?|ax[ei]s|(?:dim|axis)[012]|(?:start|end)_dim|dimension|source|destination", "dimension")
# A place within a size. A release may come to count a negative one from the end.
POSITION = Role(r"(?:\w+_)?(?:index|indices|idx|offsets?|start|end|stop|pos|blank|diagonal|shifts?|frame)", "index")
# Parameters for which no torch operation takes a negative value.
SPACING = Role("stride|dilation|groups", "size")
# Zero of these would divide by zero, or never advance.
DIVISOR = Role(
    r"(?:\w+_)?(?:strides?|step|dilation|groups|chunks|sections|heads)|(?:\w*scale_)?factor|kernel_size|hop_length",
    "size",
)
# A number of things.
EXTENT = Role(r"(?:\w+_)?(?:sizes?|shapes?|channels|features|height)|num_\w+", "size")
# A float that sizes something.
SCALE = Role(r"(?:\w+_)?(?:scales?|ratio|radius|sigma|gap)(?:_\w)?", "size")
# A tensor whose columns are coordinates, and perhaps the index of an image.
BOXES = Role(r"boxes\d?|rois", "index")
MEASURE = Role(
    r"(?:\w+_)?(?:box|xy|pad|padding|border|width|length|lengths|repeats|reps|count|data|buffer|[xy]offset)"
    r"|top|left|k|s|n_fft|steps|bins|rows?|cols?",
    "size",
)
# The operation's main input, which messages call by any of these names.
RECEIVER = Role("self|input|inpt|image|img|im|inputs|orig_img", "option")
OTHER = Role(".*", "option")
# A parameter has the first role that matches its name.
ROLES = (LABEL, DIMENSION, POSITION, SPACING, DIVISOR, EXTENT, SCALE, BOXES, MEASURE, RECEIVER, OTHER)


@lru_cache(maxsize=1024)
def role_of(name: str) -> Role:
    return next(role for role in ROLES if re.fullmatch(role.names, name))


def is_an_index_or_a_size(name: str) -> bool:
    """Whether a parameter is what errmatrix is about: an index, a dimension, a size, a stride, a box or a buffer."""
    return role_of(name).kind != "option" and role_of(name) != SCALE


def has_documented_roles(operation: str) -> bool:
    """Whether an operation's parameter names reliably give their roles. In other libraries `index` may be a label."""
    return operation.startswith(("torch.", "torchvision.")) and not re.match(r"torch\.ops\.(?!aten\.)", operation)


class Range(NamedTuple):
    """The valid range of an index argument: `low <= values < bound`, except `ignored` and where `counted` is false.

    `sized` is the tensor and the dimension that give the bound. `mistakes` classify a violation more precisely.
    """

    name: str
    values: Any
    low: int
    bound: int
    reason: str
    sized: tuple[Any, int] | None = None
    ignored: int | None = None
    counted: Any = None
    mistakes: tuple[Mistake, ...] = ()
    is_float: bool = False


class Indexing(NamedTuple):
    """An operation that takes indices: its leading parameters, and a function that yields a call's valid ranges.

    `noun` is what its users call one index, and `unit` what the bound counts.
    """

    parameters: str
    ranges: Callable[[Arguments], Iterator[Range]]
    noun: str = "index"
    unit: str | None = None


def _along(name: str, values: Any, tensor: Any, dim: int, *, from_end: bool = False) -> Range:
    size = tensor.shape[dim] if tensor.dim() else 1
    dim %= max(tensor.dim(), 1)
    return Range(name, values, -size if from_end else 0, size, f"dimension {dim} has size {size}", (tensor, dim))


def _by_dim(given: Arguments, from_end: bool = False) -> Iterator[Range]:
    yield _along("index", given["index"], given["input"], given["dim"], from_end=from_end)


def _narrow(given: Arguments) -> Iterator[Range]:
    whole = _along("start", given["start"], given["input"], given["dim"], from_end=True)
    yield whole._replace(bound=whole.bound + 1, mistakes=(Mistake("index", "outside", argument="start"),))


def _flat(name: str, values: Any, size: int) -> Range:
    return Range(name, values, -size, size, f"there are {size} elements")


def _take(given: Arguments) -> Iterator[Range]:
    yield _flat("index", given["index"], given["input"].numel())


def _take_along_dim(given: Arguments) -> Iterator[Range]:
    if given.get("dim") is None:
        yield _flat("indices", given["indices"], given["input"].numel())._replace(
            mistakes=(Mistake("index", "high", setting="flat"),)
        )
    else:
        yield _along("indices", given["indices"], given["input"], given["dim"], from_end=True)


def _unravel(given: Arguments) -> Iterator[Range]:
    shape = given["shape"]
    yield _flat("indices", given["indices"], shape if isinstance(shape, int) else math.prod(shape))


def _embedding(given: Arguments) -> Iterator[Range]:
    rows = given["weight"].shape[0]
    if given["weight"].dim() == 2:
        yield Range("input", given["input"], 0, rows, f"the table has {rows} rows", (given["weight"], 0))


def _classes(given: Arguments, **fields: Any) -> Iterator[Range]:
    scores = given["input"]
    dim = 1 if scores.dim() > 1 else 0
    classes = scores.shape[dim]
    yield Range("target", given["target"], 0, classes, f"there are {classes} classes", (scores, dim), **fields)


def _labels(given: Arguments) -> Iterator[Range]:
    mistakes = (Mistake("index", "high", setting="pixel"),) if given["input"].dim() > 3 else ()
    return _classes(given, ignored=given.get("ignore_index", -100), mistakes=mistakes)


def _one_hot(given: Arguments) -> Iterator[Range]:
    classes = given.get("num_classes", -1)
    if classes == -1:
        classes = max(int(given["input"].max()) + 1, 1)
    yield Range("input", given["input"], 0, classes, f"there are {classes} classes")


def _ctc(given: Arguments) -> Iterator[Range]:
    """Yield the range of `ctc_loss`'s targets. Entries past a target's length are padding, and are not checked."""
    torch, scores, targets = sys.modules["torch"], given["log_probs"], given["targets"]
    lengths = torch.as_tensor(given["target_lengths"], device=targets.device).reshape(-1, 1)
    places = torch.arange(targets.shape[-1], device=targets.device)
    counted = places < (lengths if targets.dim() == 2 else lengths.sum())
    classes = scores.shape[-1]
    yield Range(
        "targets", targets, 0, classes, f"there are {classes} classes", (scores, scores.dim() - 1), None, counted
    )


def _unpool(dims: int, given: Arguments) -> Iterator[Range]:
    def each_dim(value: Any) -> list[int]:
        return [value] * dims if isinstance(value, int) else list(value)

    kernel = each_dim(given["kernel_size"])
    stride, padding = each_dim(given.get("stride") or kernel), each_dim(given.get("padding", 0))
    sizes = zip(given["input"].shape[-dims:], stride, kernel, padding)
    output = given.get("output_size") or [(size - 1) * step + width - 2 * pad for size, step, width, pad in sizes]
    places = math.prod(output[-dims:])
    yield Range("indices", given["indices"], 0, places, f"each channel of the output has {places} places")


def _coordinates(given: Arguments) -> Iterator[Range]:
    torch = sys.modules["torch"]
    coordinates = torch.as_tensor(given["indices"])
    for dim, size in enumerate((given.get("size") or ())[: len(coordinates)]):
        row = torch.arange(len(coordinates), device=coordinates.device).reshape(-1, 1) == dim
        yield Range("indices", given["indices"], 0, size, f"dimension {dim} has size {size}", counted=row)


def _compressed(pointers: str, places: str, dim: int, given: Arguments) -> Iterator[Range]:
    stored = sys.modules["torch"].as_tensor(given[places]).shape
    mistakes = (Mistake("index", "high", argument="crow_indices"),)
    yield Range(pointers, given[pointers], 0, stored[-1] + 1, f"{stored[-1]} values are stored", mistakes=mistakes)
    if given.get("size"):
        at = len(stored) - 1 + dim
        size = given["size"][at]
        mistakes = (Mistake("index", "high", argument="col_indices"),)
        yield Range(places, given[places], 0, size, f"dimension {at} has size {size}", mistakes=mistakes)


def _segments(given: Arguments) -> Iterator[Range]:
    if given.get("offsets") is not None:
        whole = _along("offsets", given["offsets"], given["data"], given.get("axis", 0))
        yield whole._replace(bound=whole.bound + 1, mistakes=(Mistake("index", "high", argument="offsets"),))


def _sorter(given: Arguments) -> Iterator[Range]:
    if given.get("sorter") is not None:
        yield _along("sorter", given["sorter"], given["sorted_sequence"], -1)._replace(
            mistakes=(Mistake("index", "outside", argument="sorter"),)
        )


def _lengths(given: Arguments) -> Iterator[Range]:
    whole = _along("lengths", given["lengths"], given["input"], 1 if given["batch_first"] else 0)
    yield whole._replace(bound=whole.bound + 1, mistakes=(Mistake("index", "high", argument="lengths"),))


def _regions(given: Arguments) -> Iterator[Range]:
    """Yield the range of the first column of `rois`, which holds the index of each region's image."""
    regions, images = given["rois"], given["input"].shape[0]
    first = sys.modules["torch"].arange(regions.shape[1], device=regions.device) == 0
    yield Range(
        "rois", regions, 0, images, f"the batch has {images} images", (given["input"], 0), None, first, is_float=True
    )


def _subscript(given: Arguments) -> Iterator[Range]:
    tensor, key = given["input"], given["index"]
    items = key if isinstance(key, tuple) else (key,)
    taken = [_dimensions_taken(item) for item in items]
    dim = 0
    for item, count in zip(items, taken if sum(taken) <= tensor.dim() else ()):
        if item is ...:
            dim += tensor.dim() - sum(taken)
        elif count == 1 and not isinstance(item, slice) and not _is_mask(item):
            mistakes = (Mistake("index", "high", setting="later-dim"),) if dim and tensor.shape[dim] else ()
            yield _along("index", item, tensor, dim, from_end=True)._replace(mistakes=mistakes)
        dim += count


def _index_put(given: Arguments) -> Iterator[Range]:
    items = tuple(slice(None) if item is None else item for item in given["indices"])
    return _subscript({"input": given["input"], "index": items})


def _is_mask(item: Any) -> bool:
    if isinstance(item, list):
        return bool(item) and (isinstance(item[0], bool) or _is_mask(item[0]))
    return str(getattr(item, "dtype", "")) in ("torch.bool", "torch.uint8", "bool", "uint8")


def _dimensions_taken(item: Any) -> int:
    if item is None or item is ... or isinstance(item, bool):
        return 0
    return int(sys.modules["torch"].as_tensor(item).dim()) if _is_mask(item) else 1


_BY_DIM = "input dim index source"
_UNPOOL = "input indices kernel_size stride padding output_size"
_TABLE = Indexing("input weight offsets", _embedding, unit="rows")
_LOSS = Indexing("input target weight size_average ignore_index", _labels, "label", "classes")

# By an operation's last name, without the underscore of an in-place method.
INDEXING = {
    **dict.fromkeys(("index_select", "gather", "index_add", "index_copy", "index_reduce"), Indexing(_BY_DIM, _by_dim)),
    **dict.fromkeys(("scatter", "scatter_add", "scatter_reduce"), Indexing("input dim index src", _by_dim)),
    **dict.fromkeys(("index_fill", "select"), Indexing("input dim index value", partial(_by_dim, from_end=True))),
    **dict.fromkeys(("take", "put"), Indexing("input index source", _take, unit="elements")),
    **dict.fromkeys(("embedding", "embedding_bag"), _TABLE),
    **dict.fromkeys(("cross_entropy", "nll_loss"), _LOSS),
    **dict.fromkeys(("__getitem__", "__setitem__"), Indexing("input index value", _subscript)),
    **{f"max_unpool{dims}d": Indexing(_UNPOOL, partial(_unpool, dims)) for dims in (1, 2, 3)},
    **dict.fromkeys(("roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool"), Indexing("input rois", _regions)),
    "narrow": Indexing("input dim start length", _narrow),
    "index_put": Indexing("input indices values", _index_put),
    "multi_margin_loss": _LOSS._replace(parameters="input target", ranges=_classes),
    "multilabel_margin_loss": _LOSS._replace(parameters="input target", ranges=partial(_classes, ignored=-1)),
    "one_hot": _LOSS._replace(parameters="input num_classes", ranges=_one_hot),
    "ctc_loss": _LOSS._replace(parameters="log_probs targets input_lengths target_lengths", ranges=_ctc),
    "take_along_dim": Indexing("input indices dim", _take_along_dim),
    "unravel_index": Indexing("indices shape", _unravel),
    "_pack_padded_sequence": Indexing("input lengths batch_first", _lengths),
    "searchsorted": Indexing("sorted_sequence values", _sorter),
    "segment_reduce": Indexing("data reduce", _segments),
    "sparse_coo_tensor": Indexing("indices values size", _coordinates),
    "sparse_csr_tensor": Indexing(
        "crow_indices col_indices values size", partial(_compressed, "crow_indices", "col_indices", 1)
    ),
    "sparse_csc_tensor": Indexing(
        "ccol_indices row_indices values size", partial(_compressed, "ccol_indices", "row_indices", 0)
    ),
}
# The same operation under another name: a layer, or the function in front of a native one.
_ALIASES = {"Embedding": "embedding", "EmbeddingBag": "embedding_bag", "pack_padded_sequence": "_pack_padded_sequence"}


def indexing_name(operation: str) -> str | None:
    """An operation's key in `INDEXING`."""
    name = operation.rpartition(".")[2]
    names = (_ALIASES.get(name, name), name[:-1] if name.endswith("_") else name)
    is_torchs = has_documented_roles(operation) or operation.startswith("torch.ops.torchvision.")
    is_raw = operation.startswith("torch.ops.aten.") or ".transforms." in operation
    return next((each for each in names if each in INDEXING), None) if is_torchs and not is_raw else None


def indexing_of(operation: str) -> Indexing | None:
    if operation in ("torch.embedding", "torch.embedding_bag"):
        return _TABLE._replace(parameters="weight input offsets")
    return INDEXING.get(indexing_name(operation) or "")


def ranges_of(operation: str, args: tuple[Any, ...], kwargs: Arguments) -> list[Range]:
    """Return a live call's index ranges, or [] if its arguments make no sense. A method's object is first in `args`."""
    indexing = indexing_of(operation)
    try:
        return list(indexing.ranges({**dict(zip(indexing.parameters.split(), args)), **kwargs})) if indexing else []
    except Exception:
        return []
