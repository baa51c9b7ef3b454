"""Rules for input at the edge of what is valid: one element across, a blank mask, the limits of a type, NaN."""

from collections.abc import Iterator
from functools import partial
from math import inf, nan

from msgspec.structs import replace

from errmatrix.catalogue.source import resized
from errmatrix.common.model import Kind
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Constant, Container, Image, Place
from errmatrix.generation.rules.rule import Change, Rule, Unusual, ValueRule
from errmatrix.generation.rules.sizes import SizeRule
from errmatrix.inside.parameters import BOXES

# Scaled to fit a few pixels, the short side of such an image rounds to 0.
THIN_SIDE = 40
_UnusualChange = partial(Change, is_unusual_input=True)


def _size_one(seed: Seed, place: Place, own: int) -> int | None:
    return 1 if own > 2 and isinstance(place.node, Array | Image) else None


def _thin(rule: Rule, seed: Seed, place: Place) -> Iterator[Change]:
    """Make an image one pixel wide or high. An acceptance is kept if the call takes a `size`, and so scales it."""
    key = rule if any(each.name == "size" for each in seed.given) else None
    for axis in (0, 1) if isinstance(place.node, Image) and not place.node.source else ():
        shape = resized((THIN_SIDE, THIN_SIDE), axis, 1)
        node = replace(place.node, shape=shape, identity=None)
        yield _UnusualChange(rule, node, f"has size {shape}", "size", axis=axis, value=(shape,), tripwire=key)


def _blank(rule: Rule, seed: Seed, place: Place) -> Iterator[Change]:
    mask = place.node
    if isinstance(mask, Array) and mask.dtype == "bool" and mask.fill != 0 and not seed.writes_to(place):
        yield _UnusualChange(
            rule, mask.with_fill(0), "is all False", "size", value=("empty",), meaning="valid", tripwire=rule
        )


def _extreme(rule: Rule, seed: Seed, place: Place) -> Iterator[Change]:
    """Fill an array with the least or greatest int32, and the others with -1: the least divided by -1 overflows."""
    data = {each.path: each.node for each in seed.given if isinstance(each.node, Array) and each.node.is_floating}
    for value in (-(2**31), 2**31 - 1) if place.path in data else ():
        nodes = {
            path: replace(array.with_fill(value if path == place.path else -1), dtype="int32", needs_grad=False)
            for path, array in data.items()
        }
        own, side, others = nodes.pop(place.path), "low" if value < 0 else "high", tuple(nodes.items())
        words = f"is int32 and holds {value}" + (", and the other arrays hold -1" if others else "")
        yield _UnusualChange(rule, own, words, "dtype", side=side, value=(value,), companions=others, is_huge=True)


def _not_finite(rule: Rule, seed: Seed, place: Place) -> Iterator[Change]:
    """Put NaN or infinity in a float or an array. A kernel may cast it to an index or size; NaN passes `if x < 0`."""
    node = place.node
    for number, words in ((nan, "nan"), (inf, "inf")):
        change = partial(_UnusualChange, rule, side=words, value=(words,), is_huge=True)
        if isinstance(node, Constant) and type(node.value) is float and place.role.kind == "size":
            yield change(Constant(number), f"is {words}", "size")
        elif isinstance(node, Array) and node.is_floating and 0 not in node.shape and place.name != "out":
            kind: Kind = "index" if place.role == BOXES else "option"
            marked = replace(node, mark=(tuple(size - 1 for size in node.shape), number), identity=None)
            yield change(marked, f"holds {words}", kind)
            yield change(replace(node.with_fill(number), identity=None), f"is all {words}", kind, side=f"all {words}")


def _all_far(rule: Rule, seed: Seed, place: Place) -> Iterator[Change]:
    """Set every item of a list of sizes to a huge number. Items checked singly may overflow their sum or product."""
    node = place.node
    if isinstance(node, Container) and len(node.numbers) > 1 and place.role.kind == "size":
        for number in (2**31 - 1, 2**32, 2**62, 2**63 - 1, -(2**63) + 1):
            far, side = replace(node, items=(Constant(number),) * len(node.items)), "high" if number > 0 else "low"
            yield Change(rule, far, f"is {number} throughout", "size", side=side, value=(number,), is_huge=True)


RULES = (
    SizeRule("size-one", "has a size of 1", "", "low", _size_one),
    Unusual("thin", "is one pixel across and many along", "", _thin),
    ValueRule("blank", "is a mask with nothing set", "Set an element of {}.", _blank),
    Unusual(
        "extreme",
        "holds the least or the greatest value of an integer type",
        "Keep the values of {} away from the limits of their type.",
        _extreme,
    ),
    Unusual("not-finite", "is or holds NaN or an infinity", "Keep {} finite.", _not_finite),
    Unusual(
        "all-far", "has only numbers that are very far from zero", "Bring the numbers in {} nearer to zero.", _all_far
    ),
)
