"""Watching every call into torch, through a TorchFunctionMode."""

from __future__ import annotations

import contextlib
import sys
from typing import Any, NamedTuple

from ..names import name_of
from ..parameters import indexing_of, ranges_of
from . import backward, failures, findings, hiding, indices, journal, layouts, lineage, mode, overlaps, suspects
from .calls import Call, Observation, with_each_argument

# pytest leaves the frames of this module out of a traceback.
__tracebackhide__ = True
# The device whose kernels survive a bad index, where they check it at all.
HOST = "cpu"
# Functions that are made anew for each call must not fill the table.
MAX_OPERATIONS = 8192
# They return no tensor, and are most of a training loop's calls.
_QUERIES = {
    "shape", "size", "dim", "ndim", "dtype", "device", "requires_grad", "is_sparse", "is_cuda", "is_leaf", "layout",
    "numel", "grad", "grad_fn", "stride", "is_floating_point", "is_complex", "is_contiguous", "__len__", "__hash__",
    "_set_grad_enabled",
}  # fmt: skip
_PLAIN_SUBSCRIPTS = frozenset((int, slice, type(None), type(...)))


class Operation(NamedTuple):
    dotted: str
    name: str
    label: bytes | None
    is_checked: bool
    is_followed: bool
    is_suspect: bool


_operations: dict[Any, Operation] = {}


def _learn(function: Any) -> Operation:
    try:
        dotted = name_of(function)
    except Exception:
        dotted = "torch"
    name = dotted.rpartition(".")[2]
    is_checked = indexing_of(dotted) is not None or name in overlaps.WRITES
    label = None if name in _QUERIES else journal.label(dotted)
    operation = Operation(dotted, name, label, is_checked, name in lineage.FOLLOWED, suspects.is_suspect(dotted))
    if len(_operations) < MAX_OPERATIONS:
        with contextlib.suppress(TypeError):
            _operations[function] = operation
    return operation


def make_watcher(torch: Any) -> Any:
    tensor_type, in_batches, call_bytes = torch.Tensor, lineage.sources.by_id, slice(journal.CALL_BYTES)

    def __torch_function__(self: Any, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        try:
            dotted, name, label, is_checked, is_followed, is_suspect = operation = _operations[function]
        except (KeyError, TypeError):
            operation = None
        if operation is None:  # Not in the handler, where the KeyError would become the context of torch's errors.
            dotted, name, label, is_checked, is_followed, is_suspect = operation = _learn(function)
        if kwargs is None:
            kwargs = {}
        try:
            if label is None:
                return function(*args, **kwargs)
            journal.page[call_bytes] = label
            if is_suspect:
                suspects.note(Call(dotted, args, kwargs, function))
            if name == "__getitem__":
                is_checked = type(args[1]) is not int and not _is_plain(args[1])
            if is_checked or (kwargs and name in overlaps.PRODUCTS):
                result = _checked(operation, Call(dotted, args, kwargs, function))
            else:
                result = function(*args, **kwargs)
        except Exception as error:
            failures.observe(error, Call(dotted, args, kwargs, function))
            hiding.tidy(error)
            raise
        try:
            if type(result) is tensor_type:
                if not result.is_contiguous():
                    layouts.remember(name, result, args)
            elif type(result) in (tuple, list) and name != "tolist":
                for each in result:
                    if type(each) is tensor_type and not each.is_contiguous():
                        layouts.remember(name, each, args)
            if is_followed and (id(args[0]) in in_batches or name in lineage.TAKE_SEVERAL):
                with mode.without_subclasses():
                    lineage.follow(name, function, args, kwargs, result)
        except Exception:  # A sparse or a nested tensor has no strides.
            pass
        return result

    members = {"__torch_function__": __torch_function__, "__module__": __name__}
    return type("Watcher", (torch.overrides.TorchFunctionMode,), members)()


def _is_plain(key: Any) -> bool:
    """Whether a subscript has only integers, slices, None and `...`, which the host checks whatever the device."""
    return _PLAIN_SUBSCRIPTS.issuperset(map(type, key)) if type(key) is tuple else type(key) in _PLAIN_SUBSCRIPTS


def _may_read_values(call: Call) -> bool:
    """Whether the watcher may read tensors now: not while a tracer, CUDA graph or subclass would record the reads."""
    torch = sys.modules["torch"]
    plain = torch.Tensor.__torch_dispatch__
    if any(getattr(type(each), "__torch_dispatch__", plain) is not plain for each in call.args):
        return False
    if torch._C._get_tracing_state() or torch._C._len_torch_dispatch_stack():
        return False
    return not (torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


def _checked(operation: Operation, call: Call) -> Any:
    if not _may_read_values(call):
        return call.function(*call.args, **call.kwargs)
    with mode.without_subclasses():
        ranges = ranges_of(call.operation, call.args, call.kwargs)
        mistake = indices.check(ranges)
    if mistake:
        return _with_bad_index(call, mistake)
    if operation.name in overlaps.WRITES or operation.name in overlaps.PRODUCTS:
        return overlaps.compared(call)
    result = call.function(*call.args, **call.kwargs)
    if ranges and type(result) is sys.modules["torch"].Tensor and result.grad_fn is not None:
        with contextlib.suppress(Exception), mode.without_subclasses():
            backward.check_again(ranges, call, result)
    return result


def _with_bad_index(call: Call, mistake: Observation) -> Any:
    """Run a call with a bad index as a plain run would, unless that would go out of bounds or kill the GPU context."""
    handling = indices.handling(call.operation, (mistake.value or 0) < 0)
    if handling == "strays":
        raise failures.stopped(call, mistake)
    with mode.without_subclasses():
        is_fatal = mistake.holder is not None and _leaves_host(call) and _host_rejects(call)
    if is_fatal:
        raise failures.stopped(call, mistake)
    try:
        result = call.function(*call.args, **call.kwargs)
    except Exception as error:
        failures.observe(error, call, mistake)
        raise
    if handling == "accepts" and getattr(result, "numel", lambda: 1)():
        findings.report_silent(call, mistake._replace(facts=[*mistake.facts, "torch accepted it without a word."]))
    return result


def _leaves_host(call: Call) -> bool:
    values = (*call.args, *call.kwargs.values())
    return any(
        value.device.type not in (HOST, "meta") for value in values if isinstance(value, sys.modules["torch"].Tensor)
    )


def _host_rejects(call: Call) -> bool:
    """Whether the call raises on CPU stand-ins. A release may count from the end, wrap, or skip an empty selection."""
    torch = sys.modules["torch"]

    def stand_in(value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        if value.is_floating_point():
            return torch.empty(value.shape, dtype=torch.float32, device="cpu")
        return value.detach().to("cpu", copy=True)

    try:
        rehearsal = with_each_argument(call, stand_in)
        call.function(*rehearsal.args, **rehearsal.kwargs)
    except Exception:
        return True
    return False
