"""Checking indices again when the backward pass is about to use them.

Autograd notices an index that was changed in place, but not one that was changed through NumPy or `.data`.
"""

from __future__ import annotations

import sys
from typing import Any, Callable, NamedTuple

from ..mistakes import Mistake
from ..parameters import Range
from . import failures, indices, lineage, mode
from .calls import Call, with_each_argument


class _Outline(NamedTuple):
    """The shape, dtype and grad flag of a tensor, kept in its place since the autograd graph may let it be freed."""

    shape: Any
    dtype: Any
    needs_grad: bool


def check_again(ranges: list[Range], call: Call, result: Any) -> None:
    tensor_type = sys.modules["torch"].Tensor
    for wanted in ranges:
        if id(wanted.values) in lineage.sources.by_id:  # A loader makes each batch anew.
            continue
        # Any other tensor is copied before autograd saves it, or is on a device that NumPy cannot reach.
        if isinstance(wanted.values, tensor_type) and wanted.values.is_contiguous() and wanted.values.is_cpu:
            result.grad_fn.register_prehook(_hook(wanted._replace(sized=None), call))


def _hook(wanted: Range, call: Call) -> Callable[[Any], None]:
    torch = sys.modules["torch"]

    def outline(value: Any) -> Any:
        is_other = isinstance(value, torch.Tensor) and value is not pending[0].values
        return _Outline(value.shape, value.dtype, value.requires_grad) if is_other else value

    def fill(value: Any) -> Any:
        if not isinstance(value, _Outline):
            return value
        return torch.empty(value.shape, dtype=value.dtype, device="cpu", requires_grad=value.needs_grad)

    def check(gradients: Any) -> None:
        if not pending:
            return
        wanted, version, outlined = pending
        pending.clear()  # A loss that the program keeps must not keep the indices.
        with mode.suspended():
            mistake = indices.check([wanted]) if wanted.values._version == version else None
            if mistake:
                facts = [*mistake.facts, "It was valid in the forward pass, and was overwritten before backward()."]
                mistake = mistake._replace(
                    facts=facts, mistakes=(Mistake("index", "high", setting="backward"),), in_backward=True
                )
                raise failures.stopped(with_each_argument(outlined, fill), mistake)

    pending: list[Any] = [wanted, wanted.values._version]
    pending.append(with_each_argument(call, outline))
    return check
