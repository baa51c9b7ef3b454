"""The adapter for torch's tensors."""

from __future__ import annotations

from typing import Any, Sequence

from .adapter import Adapter, commas


class TorchTensors(Adapter):
    name = module = alias = "torch"
    kind = "torch.Tensor"
    noun = literal = "tensor"
    variable = "x"
    usual_float = "float32"
    layouts = ("stepped", "offset", "transposed", "channels_last", "expanded", "overlapping")
    first_float = 1
    has_gradients = True

    def is_dense(self, value: Any) -> bool:
        return "strided" in str(value.layout) and not (value.is_quantized or getattr(value, "is_nested", False))

    def is_plain(self, value: Any, source: str = "") -> bool:
        """A call that makes a Parameter for an argument needs one, and a script would make a plain tensor."""
        return type(value).__name__ in (("Tensor",) if "Parameter(" in source else ("Tensor", "Parameter"))

    def describe(self, value: Any) -> dict[str, Any]:
        dtype = str(value.dtype).rpartition(".")[2]
        return {"dtype": dtype, "device": value.device.type, "needs_grad": bool(value.requires_grad)}

    def strides(self, value: Any) -> tuple[list[int], int]:
        return list(map(int, value.stride())), int(value.storage_offset())

    def flat(self, value: Any) -> Any:
        return value.detach().reshape(-1)

    def copy(self, value: Any) -> Any:
        return value.clone()

    def heading(self, value: Any) -> tuple[str, bool]:
        if getattr(value, "is_nested", False):
            return f"nested {self.describe(value)['dtype']} tensor", False
        form = "sparse " if "sparse" in str(value.layout) else "meta " if getattr(value, "is_meta", False) else ""
        return form + super().heading(value)[0], not (form or value.is_quantized)

    def sizes(self, shape: tuple[int, ...]) -> str:
        return commas(shape) or "()"

    def dtype(self, name: str) -> str:
        return f"torch.{name}"

    def cast(self, source: str, dtype: str) -> str:
        return f"{source}.to({self.dtype(dtype)})"

    def reshaped(self, source: str, shape: tuple[int, ...]) -> str:
        return f"{source}.view({commas(shape)})"

    def copied(self, source: str) -> str:
        return f"{source}.clone()"

    def contiguous(self, source: str, *, must_copy: bool = False) -> str:
        return f"{source}.clone(memory_format=torch.contiguous_format)" if must_copy else f"{source}.contiguous()"

    def permuted(self, source: str, order: Sequence[int]) -> str:
        moved = [place for place, dim in enumerate(order) if place != dim]
        return f"{source}.transpose({commas(moved)})" if len(moved) == 2 else f"{source}.permute({commas(order)})"

    def swapped(self, source: str, one: int, other: int) -> str:
        return f"{source}.transpose({one}, {other})"

    def doubled(self, source: str) -> str:
        return f"{source}.repeat_interleave(2, -1)"

    def expanded(self, source: str, shape: tuple[int, ...]) -> str:
        return f"{source}.expand({commas(shape)})"

    def channels_last(self, source: str, rank: int) -> str:
        return f"{source}.contiguous(memory_format=torch.channels_last{'_3d' if rank == 5 else ''})"

    def strided(self, source: str, shape: tuple[int, ...], strides: tuple[int, ...], offset: int, dtype: str) -> str:
        return f"{source}.as_strided({commas([shape, strides, *([offset] if offset else [])])})"

    def are_close(self, actual: str, expected: str, dtype: str, tolerances: str) -> str:
        """An 8-bit pixel may be rounded the other way."""
        if dtype == "uint8":
            return f"{actual}.float().allclose({expected}.float(), 0, 1)"
        is_exact = "int" in dtype or dtype == "bool"
        return f"{actual}.equal({expected})" if is_exact else f"{actual}.allclose({expected}, {tolerances})"


ADAPTER = TorchTensors()
