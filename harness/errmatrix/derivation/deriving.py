"""From a seed and a breakage to a repro, with the oracle that says when accepting it is a finding."""

import re
from dataclasses import dataclass

from errmatrix.catalogue.misuse import Misuse, spellings, wrong
from errmatrix.derivation.rules import Breakage, break_argument
from errmatrix.derivation.seed import Argument, Seed
from errmatrix.model import CaseInfo, Facts, Outcome, Repro, Script

FAMILY = "probe"
# What these return is defined by the strides, or is not initialised.
_DEPENDS_ON_LAYOUT = re.compile(r"stride|storage|empty|resize_|set_")
_OUT_OF_MEMORY = re.compile(r"(?i)MemoryError|allocate|bad_alloc|out of memory")
_RECEIVER_NAMES = ("self", "input", "image")
_HALF_PRECISION = ("float16", "bfloat16")
LEGITIMATE = "The operation may give this input a meaning."
AS_ITS_TWIN = "The result is that of the same values in a contiguous layout."


@dataclass(frozen=True)
class Derived:
    """`has_twin` means that the script also makes the call on a contiguous copy, and compares."""

    argument: Argument
    breakage: Breakage
    case: CaseInfo
    repro: Repro
    has_twin: bool

    def says_something(self, outcome: Outcome) -> bool:
        """Not if the script itself is at fault, nor if a huge number merely used up the time or the memory."""
        if outcome.kind == "unsupported" or outcome.phase == "setup":
            return False
        is_exhausted = outcome.kind == "hung" or outcome.signal == "SIGKILL"
        return not (
            self.breakage.is_huge and (is_exhausted or _OUT_OF_MEMORY.search(f"{outcome.type} {outcome.message}"))
        )


def derive(seed: Seed) -> list[Derived]:
    return [_derive(seed, each, breakage) for each in seed.arguments for breakage in break_argument(seed, each)]


def _derive(seed: Seed, argument: Argument, breakage: Breakage) -> Derived:
    has_twin = bool(breakage.twin) and _can_compare(seed, argument)
    misuse = _misuse(seed, argument, breakage, has_twin)
    source, control, line = misuse.render()
    facts = Facts(
        mistake=breakage.mistake,
        operation=(seed.name,),
        argument=_RECEIVER_NAMES if argument.name == "self" else tuple(filter(None, [argument.name])),
        value=spellings(breakage.value),
        bound=spellings(breakage.bound),
    )
    case = CaseInfo(
        f"{FAMILY}/{_slug(seed.name)}/{_slug(argument.label)}-{breakage.rule}",
        seed.operation,
        cause=f"{argument.label} {breakage.words}.",
        fix=f"Give a valid {argument.label}.",
        legitimate=AS_ITS_TWIN if has_twin else LEGITIMATE if misuse.legitimate_if else None,
    )
    repro = Repro(Script(source, line, facts, misuse.legitimate_if), control, alone=breakage.is_huge)
    return Derived(argument, breakage, case, repro, has_twin)


def _misuse(seed: Seed, argument: Argument, breakage: Breakage, has_twin: bool) -> Misuse:
    """A value that has to be computed gets a line of its own, so that a failure there is not the call's."""
    marked, lines = wrong(breakage.source, argument.source), [seed.setup]
    if argument.value.kind in ("tensor", "array", "image"):
        variable = _unused(f"{'strided' if breakage.twin else 'bad'}_{argument.name or 'value'}", seed, argument)
        lines.append(f"{variable} = {marked}")
        marked = variable
    call = argument.call_with(marked)
    actual, expected = _unused("actual", seed, argument), _unused("expected", seed, argument)
    first = "[0]" if seed.returns_several else ""
    if has_twin:
        lines.append(f"{actual} = {call}{first}")
        then = f"{expected} = {argument.call_with(f'{marked}{breakage.twin}')}{first}\nprint({actual}, {expected})"
        return Misuse("\n".join(lines), then=then, legitimate_if=_comparison(seed, actual, expected))
    check = None if breakage.is_always_wrong else "True"
    if seed.result.needs_grad and breakage.mistake != "type":  # Some kernels use an index only on the way back.
        lines.append(f"{actual} = {call}{first}")
        backward = f"if {actual}.requires_grad:\n    {actual}.abs().sum().backward()"
        return Misuse("\n".join(lines), then=backward, legitimate_if=check)
    return Misuse("\n".join([*lines, call]), legitimate_if=check)


def _can_compare(seed: Seed, argument: Argument) -> bool:
    """Integers that come from floats are usually positions, which ties leave open."""
    writes = seed.name.endswith("_") or any(each.name == "out" for each in seed.arguments)
    is_position = seed.result.is_integral and not argument.value.is_integral
    return seed.is_repeatable and not (writes or is_position or _DEPENDS_ON_LAYOUT.search(seed.name))


def _comparison(seed: Seed, actual: str, expected: str) -> str:
    """Loose enough for another order of summation."""
    is_half = any(each.dtype in _HALF_PRECISION for each in (seed.result, *(each.value for each in seed.arguments)))
    tolerance = 0.05 if is_half else 0.001
    tolerances = f"rtol={tolerance}, atol={tolerance}, equal_nan=True"
    if seed.result.kind == "image":
        return f"({actual}.size, {actual}.tobytes()) == ({expected}.size, {expected}.tobytes())"
    is_alike = f"({actual}.shape, {actual}.dtype) == ({expected}.shape, {expected}.dtype)"
    if seed.result.kind == "array":
        return f"{is_alike} and __import__('numpy').allclose({actual}, {expected}, {tolerances})"
    if seed.result.is_integral or seed.result.dtype == "bool":
        return f"{is_alike} and {actual}.equal({expected})"
    return f"{is_alike} and {actual}.allclose({expected}, {tolerances})"


def _unused(name: str, seed: Seed, argument: Argument) -> str:
    while re.search(rf"\b{name}\b", f"{seed.setup} {argument.call}"):
        name += "_"
    return name


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or "call"
