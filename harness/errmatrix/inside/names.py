"""Going between objects and their dotted names, without importing anything."""

from __future__ import annotations

import sys
from typing import Any

# Where people find a function, most usual first.
_HOMES = (
    "torch.Tensor",
    "torch",
    "torch.nn.functional",
    "torch.linalg",
    "torch.fft",
    "torch.special",
    "torch.sparse",
    "torch.autograd",
    "torch.nn.init",
    "torch._VF",
    "torch._C._nn",
    "torch.nn",
    "torchvision.transforms.functional",
    "torchvision.transforms.v2.functional",
    "torchvision.transforms",
    "torchvision.transforms.v2",
    "torchvision.io",
    "torchvision.ops",
)
# Functions that torch has at its top level too, for its own use.
_DOCUMENTED_ELSEWHERE = ("conv", "avg_pool", "adaptive_", "pixel_", "prelu", "cosine_", "pairwise_", "bilinear")


def find(dotted: str) -> Any:
    """Return the object with this dotted name, or None if its module is not loaded. Never imports a module."""
    if dotted in sys.modules:
        return sys.modules[dotted]
    owner, _, name = dotted.rpartition(".")
    return getattr(find(owner), name, None) if owner else None


def is_a(value: Any, dotted: str) -> bool:
    kind = find(dotted)
    return isinstance(kind, type) and issubclass(type(value), kind)


def name_of(function: Any) -> str:
    name = str(getattr(function, "__name__", type(function).__name__))
    module = str(getattr(function, "__module__", None) or "")
    if name in ("__get__", "__set__"):
        described = function.__self__
        return f"torch.Tensor.{getattr(described, '__name__', None) or described.fget.__name__}"
    if module.startswith("torch._ops"):
        return f"torch.ops.{function}"
    if str(getattr(function, "__qualname__", "")).startswith(("TensorBase.", "_TensorBase.", "Tensor.")):
        return f"torch.Tensor.{name}"
    homes = ("torch.nn.functional", *_HOMES) if name.startswith(_DOCUMENTED_ELSEWHERE) else _HOMES
    for home in homes:
        for spelling in (name, name.partition("_")[2]):  # torch.linalg.inv calls itself linalg_inv.
            found = getattr(find(home), spelling, None) if spelling else None
            if found is function or (found is not None and getattr(found, "__wrapped__", None) is function):
                return f"{home}.{spelling}"
    return f"{module}.{getattr(function, '__qualname__', name)}"
