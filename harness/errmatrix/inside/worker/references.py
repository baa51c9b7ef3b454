"""Running a script in another way, to tell whether a mode or a device gave the right result."""

from __future__ import annotations

import contextlib
import io
import sys
import warnings
from typing import Any, Callable

from .describe import clip
from .execute import Execution
from .system import in_dirty_memory

# Wide enough for TF32, half precision and another order of summation.
DEVICE_TOLERANCE = 0.02


def zero_all_inputs(floats: bool) -> None:
    """From now on, every index and mask holds zeros by the time that an operation gets it."""

    def zeroed(value: Any, is_destination: bool) -> Any:
        if floats or not (value.is_floating_point() or value.is_complex()):
            value.untyped_storage().fill_(0)
        return value

    _with_each_tensor(zeroed).__enter__()


def agrees(result: Any, before: str, call: str, after: str) -> bool:
    """Whether `result` is what eager gives when none of the call's tensors shares memory, even with itself."""
    torch = sys.modules["torch"]

    def own_copy(value: Any) -> Any:
        return value.clone(memory_format=torch.contiguous_format)

    reference = Execution({}, {"synchronisation": "torch.cuda.synchronize()"})
    reference.run_statements(before)
    variables = vars(reference.module)
    variables.update({name: own_copy(value) for name, value in variables.items() if _overlaps_itself(value)})
    with _with_each_tensor(lambda value, is_destination: value if is_destination else own_copy(value)):
        reference.run_statements(call)
    reference.run_statements(after)
    torch.testing.assert_close(result, reference.result, equal_nan=True)
    return isinstance(result, (torch.Tensor, tuple, list))


def difference_from_cpu(result: Any, source: str) -> str | None:
    """How a GPU's result differs from that of `source`, the same script for the CPU. None if it does not.

    It is also None where there is nothing to compare with: the CPU refuses the script, draws random numbers, or
    returns memory that it never wrote.
    """
    torch = sys.modules["torch"]

    def on_cpu() -> Any:
        reference = Execution({}, {"synchronisation": None})
        reference.run_statements(source)
        return vars(reference.module).get("actual", reference.result)

    def mismatch(one: Any, other: Any, tolerance: float) -> str | None:
        try:
            torch.testing.assert_close(one, other, rtol=tolerance, atol=tolerance, equal_nan=True, check_device=False)
        except AssertionError as error:
            return clip(" ".join(str(error).split()), 300)
        return None

    result = getattr(sys.modules["__main__"], "actual", result)
    with contextlib.suppress(Exception), contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.default_generator.manual_seed(0)
        expected = on_cpu()
        has_drawn = not torch.get_rng_state().equal(torch.Generator().manual_seed(torch.initial_seed()).get_state())
        if not has_drawn and not mismatch(in_dirty_memory(on_cpu), expected, 0):
            return mismatch(result, expected, DEVICE_TOLERANCE)
    return None


def _is_dense(value: Any) -> bool:
    torch = sys.modules["torch"]
    return isinstance(value, torch.Tensor) and value.layout == torch.strided


def _overlaps_itself(value: Any) -> bool:
    reach = 0
    for stride, size in sorted(zip(value.stride(), value.shape)) if _is_dense(value) else ():
        if size > 1 and stride <= reach:
            return True
        reach += stride * (size - 1)
    return False


def _with_each_tensor(change: Callable[[Any, bool], Any]) -> Any:
    """Return a torch mode that replaces each dense tensor of each call with `change(tensor, is_written_to)`."""

    def changed(value: Any, is_destination: bool) -> Any:
        if type(value) in (tuple, list):
            return type(value)(changed(each, is_destination) for each in value)
        return change(value, is_destination) if _is_dense(value) else value

    def handle(_: Any, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(function, "__name__", "")
        # A subscript may be the destination of what follows it.
        writes = (name.endswith("_") and not name.endswith("__")) or name.startswith(("__i", "__setitem", "__get"))
        args = [changed(each, writes and place == 0) for place, each in enumerate(args)]
        result = function(*args, **{key: changed(each, key == "out") for key, each in (kwargs or {}).items()})
        if writes:  # A backward pass reads what was written here, and no call comes between.
            changed(args[:1], True)
        return result

    return type("Changing", (sys.modules["torch"].overrides.TorchFunctionMode,), {"__torch_function__": handle})()
