"""A result in a few characters, from which a later run can tell whether it gave the same, but for rounding.

A summary has a part for each array, image or other value, as in `float32[2,3] ~9.539,3.1,-2.2; int64[2] =0,1`. Exact
values follow `=`, or their checksum follows `#`. Values that may be rounded give their norm and two weighted sums.
"""

from __future__ import annotations

import math
import random
import re
import zlib
from operator import mul
from typing import Any, Iterator

from .arrays import Adapter, adapter_of
from .names import is_a

# In place of a summary: the call draws random numbers, or gave two results in two runs.
VARIES = "varies"
MOST_ELEMENTS, MOST_PARTS, MOST_SHOWN = 20_000, 6, 24
# How far rounding may move a sum, as a share of the norm. Noise around zero gets the share of `LEAST_NORM`.
SHARE, HALF_PRECISION_SHARE, LEAST_NORM = 0.002, 0.05, 0.5
_DRAWS = random.Random(0)
_WEIGHTS = [[_DRAWS.choice((-1, 1)) * _DRAWS.uniform(0.5, 1) for _ in range(1021)] for _ in range(2)]
_ROUNDED = re.compile(r"(\w+)\[([\d,]*)\] ~([-+\de.,]+)(.*)")


def summary_of(value: Any) -> str:
    return "; ".join(part for part, _ in zip(_parts(value), range(MOST_PARTS)))


def are_alike(old: str, new: str) -> bool:
    before, after = old.split("; "), new.split("; ")
    return len(before) == len(after) and all(map(_are_alike_parts, before, after))


def _are_alike_parts(old: str, new: str) -> bool:
    before, after = _ROUNDED.fullmatch(old), _ROUNDED.fullmatch(new)
    if old == new or not (before and after) or before.group(1, 2, 4) != after.group(1, 2, 4):
        return old == new
    try:
        ours, theirs = ([float(each) for each in found[3].split(",")] for found in (before, after))
        count = math.prod(int(size) for size in before[2].split(",") if size)
    except ValueError:  # A file was edited.
        return False
    if before[1] == "uint8":  # Vectorised kernels round some pixels the other way.
        allowed = 1.5 * math.sqrt(count) + SHARE * ours[0]
    else:
        is_half = before[1] in ("float16", "bfloat16", "complex32")
        allowed = (HALF_PRECISION_SHARE if is_half else SHARE) * max(ours[0], LEAST_NORM)
    return all(abs(one - other) <= allowed for one, other in zip(ours, theirs))


def _parts(value: Any) -> Iterator[str]:
    if adapter := adapter_of(value):
        yield _array(adapter, value)
    elif is_a(value, "PIL.Image.Image"):
        yield _image(value)
    elif isinstance(value, (bytes, bytearray, str)):
        yield f"{'str' if isinstance(value, str) else 'bytes'}[{len(value)}] #{_checksum(ascii(value[:]))}"
    elif isinstance(value, dict):
        yield from _parts(list(value.values()))
    elif (numbers := _numbers_in(value)) is not None:
        is_exact = all(isinstance(each, int) for each in numbers)
        yield f"int[{len(numbers)}] {_exact(numbers)}" if is_exact else f"float[{len(numbers)}] {_rounded(numbers)}"
    elif isinstance(value, (tuple, list)):
        for item in value:
            yield from _parts(item)
    else:
        yield "None" if value is None else "object"


def _numbers_in(value: Any) -> list[Any] | None:
    """The flat items of a number or of nested sequences of numbers. None for anything else."""
    if isinstance(value, (int, float, complex)) or is_a(value, "numpy.number") or is_a(value, "numpy.bool_"):
        return [value.item() if hasattr(value, "item") else value]
    if not isinstance(value, (tuple, list)) or len(value) > MOST_ELEMENTS:
        return None
    numbers: list[Any] = []
    for item in value:
        if (inner := _numbers_in(item)) is None:
            return None
        numbers += inner
    return numbers


def _array(adapter: Adapter, array: Any) -> str:
    if not adapter.is_dense(array):
        return "object"
    dtype, shape = adapter.describe(array)["dtype"], list(array.shape)
    heading = f"{dtype}[{','.join(map(str, shape))}]"
    if not (0 < math.prod(shape) <= MOST_ELEMENTS and adapter.heading(array)[1]):
        return heading
    numbers = adapter.flat(array).tolist()
    if dtype == "uint8" or "float" in dtype or "complex" in dtype:
        return f"{heading} {_rounded(numbers)}"
    return f"{heading} {_exact(numbers)}" if "int" in dtype or dtype == "bool" else heading


def _image(image: Any) -> str:
    heading = f"{image.mode.replace(';', '_')}[{image.width},{image.height}]"
    if not 0 < image.width * image.height <= 10 * MOST_ELEMENTS:
        return heading
    if image.mode == "F":
        return f"{heading} {_rounded(memoryview(image.tobytes()).cast('f').tolist())}"
    # Two palettes may give one picture, and releases pad theirs differently.
    return f"{heading} #{zlib.crc32((image.convert('RGBA') if image.mode == 'P' else image).tobytes()):08x}"


def _exact(numbers: list[Any]) -> str:
    text = ",".join(str(int(each)) for each in numbers)
    return f"={text}" if len(text) <= MOST_SHOWN else f"#{_checksum(text)}"


def _rounded(numbers: list[Any]) -> str:
    if any(isinstance(each, complex) for each in numbers):
        numbers = [part for each in numbers for part in (each.real, each.imag)]
    special = ""
    if not math.hypot(*numbers) < 1e300:
        special = f" #{_checksum(str([0 if abs(each) < 1e290 else str(each * math.inf) for each in numbers]))}"
        numbers = [each if abs(each) < 1e290 else 0 for each in numbers]
    norm = math.hypot(*numbers)
    sums = [sum(map(mul, numbers, weights * (len(numbers) // len(weights) + 1))) for weights in _WEIGHTS]
    # A sum keeps the digits that the norm has, so that noise does not change the text.
    digits = 3 - math.floor(math.log10(max(norm, 1)))
    return "~" + ",".join(f"{round(each, digits) + 0.0:.5g}" for each in (norm, *sums)) + special


def _checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"
