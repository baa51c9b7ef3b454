"""Further valid calls that follow from a seed: its other options, fewer arguments, other numbers and sizes."""

from collections.abc import Iterator, Sequence
from math import prod

from msgspec.structs import replace

from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.reading import ValidCall
from errmatrix.generation.calls.shrinking import resized_throughout, without_argument
from errmatrix.generation.calls.tree import Array, Constant, Node, Place
from errmatrix.generation.calls.writing import write
from errmatrix.generation.derivation.trial import is_accepted
from errmatrix.inside.capture import MAX_COMPARED
from errmatrix.running.execution.client import Task, Worker

# Flags that are never flipped: they select no kernel, or they turn checks off, which makes a failure the caller's.
FLAGS_NOT_DRAWN = ("pin_memory", "requires_grad", "unsafe", "check_invariants")
# A size that fills two of the widest SIMD vectors of floats, and leaves a remainder.
LARGE = 35


def with_each_option(worker: Worker, seeds: Sequence[Seed]) -> list[Seed]:
    """Return a new seed for each documented option value that the library accepts and no seed of the operation has."""
    known = {(seed.key, place.label, place.node) for seed in seeds for place in seed.places}
    wanted: dict[tuple[str, str, Node], list[tuple[Seed, Place]]] = {}
    for seed in seeds:
        for place in seed.places:
            for choice in place.argument.choices if place.node is place.argument.value else ():
                if (seed.key, place.label, choice) not in known:
                    wanted.setdefault((seed.key, place.label, choice), []).append((seed, place))
    return list(filter(None, worker.complete(_with_option(worker, own, key[2]) for key, own in wanted.items())))


def _with_option(worker: Worker, places: list[tuple[Seed, Place]], choice: Node) -> Task[Seed | None]:
    for seed, place in places:
        is_free_text = isinstance(choice, Constant) and isinstance(choice.value, str)
        if is_free_text and (yield from is_accepted(worker, seed.with_node(place.path, Constant("unheard-of")))):
            continue
        if (yield from is_accepted(worker, changed := seed.with_node(place.path, choice))):
            found = yield from ValidCall.of(write(changed)[0]).read(seed.operation)
            return replace(found, use=seed.use, setup=seed.setup) if isinstance(found, Seed) else None
    return None


def with_each_flag_turned(seed: Seed) -> Iterator[Seed]:
    for place in seed.places:
        if isinstance(place.node, Constant) and type(place.node.value) is bool and place.name not in FLAGS_NOT_DRAWN:
            # A flag may make the call random, or change what it returns, so nothing is compared.
            yield replace(seed.with_node(place.path, Constant(not place.node.value)), is_repeatable=False, leaves=())


def with_each_array_left_out(seed: Seed) -> Iterator[Seed]:
    """Yield the seed without each optional array, since a mask or weight often selects a kernel with other checks."""
    for place in seed.given:
        if place.argument.is_optional and isinstance(place.argument.value, Array):
            yield replace(without_argument(place.path, seed), is_repeatable=False, leaves=(), is_variant=True)


def for_other_kernels(seed: Seed) -> Iterator[Seed]:
    """Yield the seed in half precision, and large enough to be vectorised. Only twins are tried on these variants."""
    for dtype in ("float16", "bfloat16"):
        if (halved := _with_floats(seed, dtype)).call != seed.call:
            yield halved
    large = seed
    for size in reversed([each for each in seed.sizes if each > 1]):
        larger = resized_throughout(size, LARGE + size, (), large)
        large = larger if all(prod(shape) <= MAX_COMPARED for shape in larger.shapes) else large
    if large is not seed and not any(isinstance(each.node, Array) and each.node.may_be_indices for each in seed.given):
        yield _with_floats(large, "float32")


def batched_and_doubled(seed: Seed) -> list[Seed]:
    """Return the seed with a batch dimension, unless it trusts its indices, and in double precision."""

    def batched(array: Array) -> Array:
        return array.with_shape((2, *array.shape)) if len(array.shape) == seed.highest_rank else array

    def doubled(array: Array) -> Array:
        is_possible = array.dtype == "float32" and "float64" not in array.adapter.lacks
        return replace(array, dtype="float64") if is_possible else array

    return [seed.with_arrays(change) for change in ([doubled] if seed.trusts_indices else [batched, doubled])]


def _with_floats(seed: Seed, dtype: str) -> Seed:
    """Give each float32 array `dtype`. Counting values become fractions, which survive few bits and long sums."""

    def changed(array: Array) -> Array:
        if array.dtype != "float32":
            return array
        return replace(array.with_fill("fractions") if array.fill == "counting" else array, dtype=dtype)

    return replace(seed.with_arrays(changed), is_variant=True)
