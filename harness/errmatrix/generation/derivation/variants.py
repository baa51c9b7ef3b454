"""Repeating a finding at other sizes, ranks and dtypes, so that its history does not rest on one script."""

from collections.abc import Iterator
from typing import cast

from msgspec.structs import replace

from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Call, Node, mapped
from errmatrix.generation.derivation.shrinking import shown_in
from errmatrix.generation.derivation.trial import Trial
from errmatrix.running.execution.client import Task, Worker


def variants_of(worker: Worker, small: Trial, whole: Trial) -> Task[list[Trial]]:
    """Return the unshrunk trial, plus the batched and double-precision versions of `small` that behave the same."""
    found = [whole]
    for seed in _other_seeds(small.seed):
        if seed != small.seed and (variant := (yield from shown_in(worker, small, seed))):
            found.append(variant)
    return found


def _other_seeds(seed: Seed) -> Iterator[Seed]:
    highest = max(map(len, seed.shapes), default=0)

    def batched(node: Node, _: str) -> Node:
        is_highest = isinstance(node, Array) and len(node.shape) == highest and not node.source
        return cast(Array, node).with_shape((2, *cast(Array, node).shape)) if is_highest else node

    def doubled(node: Node, _: str) -> Node:
        is_single = isinstance(node, Array) and node.dtype == "float32" and not node.source
        return (
            replace(node, dtype="float64") if is_single and "float64" not in cast(Array, node).adapter.lacks else node
        )

    for change in [doubled] if seed.trusts_indices else [batched, doubled]:
        yield replace(seed, call=cast(Call, mapped(seed.call, change)))
