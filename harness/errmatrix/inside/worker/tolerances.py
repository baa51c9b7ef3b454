"""Comparing a result with that of the plain form, within a tolerance that is measured for each call.

A witness is another run of the plain form: repeated, in double precision, with nudged values or in another image mode.
How far the witnesses lie from the expected result is how far rounding and ties alone can move it.
"""

from __future__ import annotations

import cmath
import math
from typing import Any, Iterator

from ..arrays import adapter_of
from ..names import is_a

# The tolerance is this many times the witnesses' distance, plus a share of the largest value that depends on the type.
SPREADS = 3
SHARES = {"bfloat16": 1.5 * 2**-7, "float16": 1.5 * 2**-10, "float64": 1e-9, "complex128": 1e-9}
USUAL_SHARE = 1e-4
MOST_PRINTED, MOST_PARTS, MOST_ELEMENTS = 16, 32, 200_000


class Part:
    """One array, image or number of a result. `route` is the subscripts that lead to it."""

    def __init__(self, route: str, value: Any, across_modes: bool) -> None:
        self.route, self.adapter = route, adapter_of(value)
        self.is_image = is_a(value, "PIL.Image.Image")
        self.reading = '{}.convert("L").tobytes()' if across_modes else "{}.tobytes()"
        self.tolerance = 0.0
        if self.adapter:
            self.dtype, self.shape = self.adapter.describe(value)["dtype"], tuple(value.shape)
            is_readable = self.adapter.is_dense(value) and math.prod(self.shape) <= MOST_ELEMENTS
            self.numbers = self.adapter.flat(value).tolist() if is_readable else []
        elif self.is_image:
            self.dtype, self.shape = "pixels", value.size
            self.numbers = list((value.convert("L") if across_modes else value).tobytes())
        else:
            self.numbers, self.shape = [value.item() if hasattr(value, "item") else value], ()
            self.dtype = str(getattr(value, "dtype", type(value).__name__))
        self.is_exact = not any(word in self.dtype for word in ("float", "complex"))
        # An 8-bit pixel may be rounded the other way, and in another mode once in each of two passes.
        self.rounding = 2.0 if self.is_image and across_modes else float(self.dtype == "uint8")

    def distances(self, other: Part) -> Iterator[float]:
        for ours, theirs in zip(self.numbers, other.numbers):
            is_same = ours == theirs or (ours != ours and theirs != theirs)
            yield 0.0 if is_same else abs(ours - theirs) if cmath.isfinite(ours - theirs) else math.inf

    def distance(self, other: Part) -> float:
        if self.shape != other.shape or len(self.numbers) != len(other.numbers):
            return math.inf
        return 0.0 if self.numbers == other.numbers else max(self.distances(other))

    def allowed(self) -> float:
        """Return the tolerance, rounded up to two digits."""
        if self.is_exact:
            return self.rounding
        largest = max((abs(each) for each in self.numbers if cmath.isfinite(each)), default=0.0)
        exact = SPREADS * self.tolerance + SHARES.get(self.dtype, USUAL_SHARE) * largest + 1e-30
        return float(f"{1.05 * exact:.1e}")

    def check(self, actual: str, expected: str) -> str:
        actual, expected, allowed = actual + self.route, expected + self.route, self.allowed()
        if self.adapter:
            dtype = "float64" if self.dtype in ("float16", "bfloat16") else self.dtype
            pair = [self.adapter.cast(each, dtype) if dtype != self.dtype else each for each in (actual, expected)]
            close = self.adapter.are_close(pair[0], pair[1], dtype, f"0, {allowed}, True")
            return f"{actual}.shape == {expected}.shape and {close}"
        if self.is_image:
            pixels = f"zip({self.reading.format(actual)}, {self.reading.format(expected)})"
            return f"{actual}.size == {expected}.size and all(abs(a - b) <= {allowed:g} for a, b in {pixels})"
        return f"(repr({actual}) == repr({expected}) or abs({actual} - {expected}) <= {allowed})"

    def shown(self, other: Part | None) -> str:
        """Return a template that shows the whole part if it is short, or else where `other` differs most."""
        distances = list(self.distances(other)) if other and other.shape == self.shape else []
        at = distances.index(max(distances)) if distances else 0
        if not (self.adapter or self.is_image):
            return "{}"
        if len(self.numbers) <= MOST_PRINTED and (distances or not other):
            return f"list({self.reading})" if self.is_image else "{}.tolist()"
        if not distances:
            return "{}.size" if self.is_image else "{}.shape"
        return f"{self.reading}[{at}]" if self.is_image else f"{{}}.reshape(-1)[{at}].item()"


class Expectation:
    """The parts of an expected result that are steady enough to compare."""

    def __init__(self, expected: Any, across_modes: bool) -> None:
        self.across_modes = across_modes
        self.parts = self._read(expected)
        self._actual: dict[str, Part] = {}

    def allow_for(self, witness: Any, *, is_repetition: bool) -> None:
        """Widen each tolerance to a witness. Drop what does not repeat, and integers that move, as those of ties do."""
        others = self._read(witness)
        for route, part in list(self.parts.items()):
            other = others.get(route)
            if other and part.is_exact and not other.is_exact:
                continue  # An integer result has become a float, and says nothing of ties.
            distance = part.distance(other) if other else math.inf
            if distance == math.inf or ((is_repetition or part.is_exact) and distance > part.allowed()):
                del self.parts[route]
            part.tolerance = max(part.tolerance, distance)

    def first_difference(self, actual: Any) -> Part | None:
        self._actual = self._read(actual) if self.parts else {}
        for route, part in self.parts.items():
            distance = part.distance(self._actual[route]) if route in self._actual else 0
            if distance and distance > part.allowed():
                return part
        return None

    def as_source(self, actual: str, expected: str, differing: Part | None) -> dict[str, str]:
        """Return an expression that checks the differing part, or else the first, and a statement that prints it."""
        part = differing or next(iter(self.parts.values()), None)
        if part is None:
            return {"check": f"type({actual}) is type({expected})"}
        shown = part.shown(self._actual[part.route] if differing else None)
        printed = f'print({shown.format(actual + part.route)}, "should be", {shown.format(expected + part.route)})'
        return {"check": part.check(actual, expected), "printed": printed}

    def _read(self, result: Any) -> dict[str, Part]:
        parts = {}
        for route, value in list(values_in(result, ""))[:MOST_PARTS]:
            try:
                parts[route] = Part(route, value, self.across_modes)
            except Exception:  # Such as a mode that cannot be converted. What cannot be read is not compared.
                continue
        return parts


def values_in(result: Any, route: str) -> Iterator[tuple[str, Any]]:
    """Yield each array, image and number of a result, with the subscripts that lead to it."""
    if isinstance(result, (tuple, list, dict)):
        keys = (
            [key for key in result if isinstance(key, (str, int))] if isinstance(result, dict) else range(len(result))
        )
        for key in keys[:MOST_PARTS]:
            yield from values_in(result[key], f"{route}[{key!r}]")  # type: ignore[index]
    elif (
        adapter_of(result)
        or is_a(result, "PIL.Image.Image")
        or is_a(result, "numbers.Number")
        or is_a(result, "numpy.bool_")
    ):
        yield route, result
