"""Which recorded calls become seeds, with no library at hand."""

import pytest

from errmatrix.common.model import Outcome
from errmatrix.generation.calls.tree import Argument, Array, Call, Constant
from errmatrix.generation.harvesting.choosing import Harvested, choose


def recorded(shape, mode):
    arguments = Argument("x", Array("numpy", shape, "float32", 1)), Argument("mode", Constant(mode))
    traits = {("other", f"mode: {mode}"), *([("other", "x: empty")] if 0 in shape else [])}
    return Harvested("shelf.pad", Call("pad", arguments, "shelf.pad"), frozenset(traits), ("shelf",), has_arrays=True)


def seeds_of(*calls):
    """Choose among calls of a library that accepts anything."""
    task = choose(calls)
    next(task)
    with pytest.raises(StopIteration) as end:
        while True:
            task.send(Outcome("accepted", legitimate=True))
    return end.value.value


def test_an_option_named_empty_is_not_taken_for_an_empty_array():
    assert len(seeds_of(recorded((2,), "edge"), recorded((3,), "empty"))) == 2
    assert len(seeds_of(recorded((2,), "edge"), recorded((0,), "wrap"))) == 1
