"""What a TorchFunctionMode misses or would disturb: threads, compiled code, fast paths and a few functions."""

from __future__ import annotations

import atexit
import functools
import sys
import threading
from typing import Any

from . import failures, hiding, indices, journal, mode, patching, stacks, tags, tensors
from .calls import Call

# pytest leaves the frames of this module out of a traceback.
__tracebackhide__ = True
OLDEST_TORCH = (2, 0)


def watch_torch(torch: Any) -> None:
    stacks.forget_folders()  # torch may be a source build, outside them all.
    journal.prepare_for_crash(stacks.installed_folders())
    for name in ("from_numpy", "frombuffer"):
        if hasattr(torch, name):
            patching.replace(torch, name, _Unseen(getattr(torch, name)))
    patching.around(torch.utils, "swap_tensors")(_swap_untagged)
    if indices.release_of(torch.__version__) < OLDEST_TORCH:
        journal.note(
            f"torch {torch.__version__} is older than 2.0, so calls into its native code cannot be seen: no index is "
            "checked before its kernel, a failed method or subscript gets no facts, and no value is traced to its "
            "sample. Pillow, torchvision and torch's Python functions are watched."
        )
        failures.sees_subscripts = False
        return
    mode.watcher = tensors.make_watcher(torch)
    patching.at_stop(_stop)
    atexit.register(mode.switch, on=False)
    _keep_fast_paths(torch)
    if not _sees_subscripts(torch):
        journal.note(
            f"torch {torch.__version__} shows errmatrix no subscript, so x[index] is not checked and gets no facts, "
            "and a value is not traced to its sample through one."
        )
        failures.sees_subscripts = False
    patching.around(threading.Thread, "_bootstrap_inner")(_watch_thread)
    for name in ("apply", "apply_boxed"):
        patching.around(torch.autograd.function.BackwardCFunction, name)(_watch_backward)
    mode.switch(on=True)


def _swap_untagged(original: Any, *args: Any, **kwargs: Any) -> Any:
    """Drop our tags before `swap_tensors`, which `Module.to` may call: it refuses weakly referenced tensors."""
    for each in (*args, *kwargs.values()):
        tags.forget(each)
    return original(*args, **kwargs)


def _stop() -> None:
    mode.switch(on=False)
    mode.watcher = None


class _Unseen:
    """A watching wrapper for a built-in that no mode sees. Like the built-in, it is unbound and pickles by name."""

    def __init__(self, function: Any) -> None:
        functools.update_wrapper(self, function)
        self.function = function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return self.function(*args, **kwargs)
        except Exception as error:
            failures.observe(error, Call(f"torch.{self.function.__name__}", args, kwargs))
            hiding.tidy(error)
            raise

    def __reduce__(self) -> str:
        return str(self.function.__name__)

    def __repr__(self) -> str:
        return repr(self.function)


def _keep_fast_paths(torch: Any) -> None:
    """Hide the watcher from `has_torch_function`, or attention layers leave their fast path and give other numbers."""
    original = torch.overrides.has_torch_function

    def has_torch_function(arguments: Any) -> Any:
        with mode.switched(on=False):
            return original(arguments)

    if "torch.jit._builtins" in sys.modules:  # TorchScript knows the function by its identity.
        sys.modules["torch.jit._builtins"]._register_builtin(has_torch_function, "aten::has_torch_function")
    patching.replace(torch.overrides, "has_torch_function", has_torch_function)


def _watch_thread(original: Any, thread: Any) -> Any:
    owner = getattr(getattr(thread, "_target", None) or type(thread), "__module__", None) or ""
    if owner.startswith(("multiprocessing.queues", "torch.")):
        return original(thread)
    with mode.switched(on=True):
        return original(thread)


def _watch_backward(original: Any, self: Any, *args: Any) -> Any:
    """Switch watching on for a custom Function's backward, as a mode is off inside the watched `backward()`."""
    if self._forward_cls.__module__.startswith("torch._"):
        return original(self, *args)
    with mode.switched(on=True):
        return original(self, *args)


def watch_optimizers(module: Any) -> None:
    """Stop watching inside torch's optimizers, closures excepted. They make many tiny calls, and index nothing."""

    def closure_watched(closure: Any) -> Any:
        def watched() -> Any:
            with mode.switched(on=True):
                return closure()

        return watched

    def unwatched(original: Any) -> Any:
        def method(self: Any, *args: Any, **kwargs: Any) -> Any:
            if not mode.switch(on=False):
                return original(self, *args, **kwargs)
            try:
                args = tuple(closure_watched(each) if callable(each) else each for each in args)
                kwargs = {name: closure_watched(each) if callable(each) else each for name, each in kwargs.items()}
                return original(self, *args, **kwargs)
            finally:
                mode.switch(on=True)

        return method

    patching.wrap(module.Optimizer, "zero_grad", unwatched)
    for kind in list(vars(module).values()):
        if isinstance(kind, type) and kind is not module.Optimizer and "step" in vars(kind):
            patching.wrap(kind, "step", unwatched)


def watch_compiler(module: Any) -> None:
    """Switch watching off under `torch.compile`, which would trace the watcher along with the program."""

    def enter() -> Any:
        journal.note(
            "Code under torch.compile was not watched for silent mistakes. Set TORCHDYNAMO_DISABLE=1 for that."
        )
        was_on = mode.switch(on=False)
        return lambda: mode.switch(on=was_on)

    @patching.around(module.OptimizeContext, "__init__")
    def add_hook(original: Any, self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        if hasattr(self, "enter_exit_hooks"):
            self.enter_exit_hooks.insert(0, enter)
        else:  # Before torch 2.2 there is no way to come back.
            enter()


def watch_signal_handlers(module: Any) -> None:
    patching.around(module, "_set_worker_signal_handlers")(journal.behind_faulthandler)


def _sees_subscripts(torch: Any) -> bool:
    seen = []

    def __torch_function__(self: Any, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> None:
        seen.append(function)

    tensor = torch.empty(1, device="cpu")
    with type("Probe", (torch.overrides.TorchFunctionMode,), {"__torch_function__": __torch_function__})():
        tensor[0]
    return bool(seen)
