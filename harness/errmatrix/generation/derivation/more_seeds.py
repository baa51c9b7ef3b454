"""Further valid calls that follow from a seed: its other options, fewer arguments, other numbers and sizes."""

from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import cast

from msgspec.structs import replace

from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.reading import ValidCall
from errmatrix.generation.calls.shrinking import resized_throughout, without_argument
from errmatrix.generation.calls.tree import Array, Call, Constant, Node, Place, mapped
from errmatrix.generation.calls.writing import write
from errmatrix.generation.derivation.trial import is_accepted
from errmatrix.inside.capture import MAX_COMPARED
from errmatrix.running.execution.client import Task, Worker

# Flags that are never flipped: they select no kernel, or they turn checks off, which makes a failure the caller's.
_NOT_DRAWN = ("pin_memory", "requires_grad", "unsafe", "check_invariants")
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
        is_flag = isinstance(place.node, Constant) and type(place.node.value) is bool
        if isinstance(place.node, Constant) and is_flag and place.name not in _NOT_DRAWN:
            # A flag may make the call random, or change what it returns, so nothing is compared.
            yield replace(seed.with_node(place.path, Constant(not place.node.value)), is_repeatable=False)


def with_each_array_left_out(seed: Seed) -> Iterator[Seed]:
    """Yield the seed without each optional array, since a mask or weight often selects a kernel with other checks."""
    for place in seed.given:
        if place.argument.is_optional and isinstance(place.argument.value, Array):
            yield replace(without_argument(place.path, seed), is_repeatable=False, is_variant=True)


def for_other_kernels(seed: Seed) -> Iterator[Seed]:
    """Yield the seed in half precision, and large enough to be vectorised. Only twins are tried on these variants."""
    for dtype in ("float16", "bfloat16"):
        halved = _with_floats(seed, lambda array, dtype=dtype: replace(array, dtype=dtype))  # type: ignore[misc]
        yield from [halved] if halved.call != seed.call else []
    large = seed
    for size in reversed([each for each in seed.sizes if each > 1]):
        larger = resized_throughout(size, LARGE + size, (), large)
        large = larger if all(prod(shape) <= MAX_COMPARED for shape in larger.shapes) else large
    if large is not seed and not any(isinstance(each.node, Array) and each.node.may_be_indices for each in seed.given):
        yield _with_floats(large, lambda array: array)


def _with_floats(seed: Seed, change: Callable[[Array], Array]) -> Seed:
    """Apply `change` to each float32 array. Counting values become fractions, which survive few bits and long sums."""

    def changed(node: Node, _: str) -> Node:
        if not (isinstance(node, Array) and node.dtype == "float32" and not node.source):
            return node
        return change(node.with_fill("fractions") if node.fill == "counting" else node)

    return replace(seed, call=cast(Call, mapped(seed.call, changed)), is_variant=True)
