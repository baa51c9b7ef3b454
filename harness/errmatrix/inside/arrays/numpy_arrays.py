"""The adapter for NumPy's arrays."""

from __future__ import annotations

import re
from typing import Any

from ..names import find
from .adapter import Adapter


class NumPyArrays(Adapter):
    name = module = "numpy"
    kind = "numpy.ndarray"
    alias = "np"
    layouts = ("stepped", "offset", "transposed", "channels_last", "reversed", "expanded", "overlapping", "read_only")
    # Unlike `broadcast_to`, `as_strided` gives an array that can be written to, so a refusal is about the strides.
    expands_by_strides = True

    def is_plain(self, value: Any, source: str = "") -> bool:
        return _holds_numbers(value) and type(value) is find(self.kind)

    def describe(self, value: Any) -> dict[str, Any]:
        return {"dtype": value.dtype.name if _holds_numbers(value) else value.dtype.str}

    def strides(self, value: Any) -> tuple[list[int], int]:
        return [each // (value.itemsize or 1) for each in value.strides], 0

    def is_read_only(self, value: Any) -> bool:
        return not value.flags.writeable

    def copy(self, value: Any) -> Any:
        return value.copy("K")

    def heading(self, value: Any) -> tuple[str, bool]:
        return f"{value.dtype} array of shape {list(value.shape)}", True

    def strided(self, source: str, shape: tuple[int, ...], strides: tuple[int, ...], offset: int, dtype: str) -> str:
        size = int(re.sub(r"\D", "", dtype) or 8) // 8
        return f"np.lib.stride_tricks.as_strided({source}, {shape}, {tuple(size * each for each in strides)})"


def _holds_numbers(value: Any) -> bool:
    return bool(value.dtype.kind in "biufc" and value.dtype.isnative)


ADAPTER = NumPyArrays()
