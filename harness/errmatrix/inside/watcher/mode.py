"""Switching the watching of torch on and off for the current thread."""

from __future__ import annotations

import sys
from contextlib import contextmanager, nullcontext
from typing import Any, Iterator

# The TorchFunctionMode, once torch has been imported.
watcher: Any = None


def switch(*, on: bool) -> bool:
    """Switch watching on or off, and return whether it was on. The program's modes stay on top, for it to pop."""
    if watcher is None:
        return False
    native = sys.modules["torch"]._C
    depth: int = native._len_torch_function_stack()
    if not depth:
        if on:
            native._push_on_torch_function_stack(watcher)
        return False
    others = [each for each in map(native._get_function_stack_at, range(depth)) if each is not watcher]
    was_on = len(others) < depth
    if on != was_on:
        # torch wants the mode of a default device to be the lowest.
        lowest = 1 if others and type(others[0]).__name__ == "DeviceContext" else 0
        for _ in range(depth):
            native._pop_torch_function_stack()
        for each in [*others[:lowest], watcher, *others[lowest:]] if on else others:
            native._push_on_torch_function_stack(each)
    return was_on


class switched:
    def __init__(self, *, on: bool) -> None:
        self.on = self.was_on = on

    def __enter__(self) -> None:
        self.was_on = switch(on=self.on)

    def __exit__(self, *_: object) -> None:
        if self.was_on != self.on:
            switch(on=self.was_on)


def without_subclasses() -> Any:
    """Return a context that disables subclasses' `__torch_function__`, so that they do not see the watcher's reads."""
    return getattr(getattr(sys.modules.get("torch"), "_C", None), "DisableTorchFunctionSubclass", nullcontext)()


@contextmanager
def suspended() -> Iterator[None]:
    with switched(on=False), without_subclasses():
        yield
