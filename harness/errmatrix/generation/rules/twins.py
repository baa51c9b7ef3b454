"""Twins: valid input in another form, which has to give the result of its plain form."""

import re

from errmatrix.common.model import Script
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Container, Image, Node, Place
from errmatrix.generation.calls.writing import Writer

# What these return is defined by the strides, or is not initialised.
DEPENDS_ON_LAYOUT = re.compile(
    r"stride|storage|empty|resize_|set_|_alias|is\w*contig|fortran|_ptr|shares?_|byte_bounds|dim_order"
)
_HALF_PRECISION = ("float16", "bfloat16")


def compared_outputs(seed: Seed, place: Place) -> list[int]:
    """Return the indices of the outputs a twin must match. Not int64 ones from floats: ties make positions vary."""
    if not seed.is_repeatable or seed.backward or DEPENDS_ON_LAYOUT.search(seed.name):
        return []
    has_ties = isinstance(place.node, Array) and place.node.is_floating
    return [at for at, each in enumerate(seed.outputs) if not (has_ties and getattr(each, "dtype", "") == "int64")]


def compared_leaves(seed: Seed, place: Place) -> list[tuple[str, Node]]:
    """The same for a result that is a number, or nests its arrays: each part with the subscripts that lead to it."""
    if seed.backward or DEPENDS_ON_LAYOUT.search(seed.name):
        return []
    has_ties = (
        isinstance(place.node, Array) and place.node.is_floating and re.search("arg|ind|loc|pos", seed.name, re.I)
    )
    sorts = {route: getattr(node, "dtype", None) or getattr(node, "what", "") for route, node in seed.leaves}
    return [(route, node) for route, node in seed.leaves if not (has_ties and "int" in sorts[route])]


def is_compared(seed: Seed, place: Place) -> bool:
    return bool(compared_outputs(seed, place) or compared_leaves(seed, place))


def out_fits(seed: Seed) -> tuple[Script, ...]:
    """Return the premise that the call does not resize its `out`, as it would once shrinking has changed a size."""
    writer = Writer(seed)
    outs = [writer.variables[each.path] for each in seed.given if each.name == "out" and each.path in writer.variables]
    if not outs:
        return ()
    shapes, before = f"[{', '.join(f'{each}.shape' for each in outs)}]", writer.unused("before")
    source, line = writer.script(writer.statement(), before=[f"{before} = {shapes}"])
    return (Script(source, line, legitimate_if=f"{before} == {shapes}"),)


def printing(actual: str, expected: str, shown: str = "{}.tolist()") -> str:
    """Return the statement that prints a result and the expected one, each through the template `shown`."""
    return f'print({shown.format(actual)}, "should be", {shown.format(expected)})'


def comparison(seed: Seed, place: Place, plain_form: str, *, plain_last: bool = False) -> tuple[str, int, str]:
    """Return a script that prints the result of the call and of its plain form, its call line, and an equality check.

    `plain_form` has `{}` for the value at `place`. The plain call runs on copies of whatever it writes to.
    """
    writer, outputs = Writer(seed), compared_outputs(seed, place)
    actual, expected = writer.unused("actual"), writer.unused("expected")
    texts = {
        each.path: each.node.adapter.copied(writer.variables[each.path])
        for each in seed.given
        if seed.writes_to(each) and isinstance(each.node, Array)
    }
    texts[place.path] = plain_form.format(writer.variables.get(place.path))
    only = f"[{outputs[0]}]" if isinstance(seed.result, Container) and len(outputs) == 1 else ""
    parts = [("" if len(outputs) == 1 else f"[{at}]", seed.outputs[at]) for at in outputs]
    shown = "{}" if len(parts) != 1 else "list({}.tobytes())" if isinstance(parts[0][1], Image) else "{}.tolist()"
    report = printing(actual, expected, shown)
    call, reference = f"{actual} = {writer.statement()}{only}", f"{expected} = {writer.statement(texts)}{only}"
    if seed.call.method == "__setitem__":  # Its result is what it wrote to.
        actual, call = writer.variables[0,], writer.statement()
        reference = f"{expected} = {texts[0,]}\n{writer.statement({**texts, (0,): expected})}"
        report = printing(actual, expected)
    source, line = (
        writer.script(call, f"{reference}\n{report}")
        if plain_last
        else writer.script(call, report, reference.split("\n"))
    )
    checks = (equality(seed, node, actual + at, expected + at) for at, node in parts or compared_leaves(seed, place))
    return source, line, " and ".join(checks)


def equality(seed: Seed, result: Node, actual: str, expected: str) -> str:
    """Return an expression that compares two results, allowing for summation order and 8-bit rounding in arrays."""
    if isinstance(result, Image):
        return f"({actual}.size, {actual}.tobytes()) == ({expected}.size, {expected}.tobytes())"
    if not isinstance(result, Array):
        share = 0.05 if any(getattr(each.node, "dtype", "") in _HALF_PRECISION for each in seed.given) else 0.001
        is_near = f"abs(complex({actual}) - complex({expected})) <= {share} * (1 + abs(complex({expected})))"
        return f"(repr({actual}) == repr({expected}) or {is_near})"
    array = result
    is_half = any(
        getattr(each, "dtype", "") in _HALF_PRECISION for each in (array, *(each.node for each in seed.given))
    )
    tolerances = "0.05, 0.05, True" if is_half else "0.001, 0.001, True"
    return (
        f"{actual}.shape == {expected}.shape and {array.adapter.are_close(actual, expected, array.dtype, tolerances)}"
    )
