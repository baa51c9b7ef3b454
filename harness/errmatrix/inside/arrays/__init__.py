"""The sorts of array that errmatrix can read, write and compare. Each other module here has the adapter of one sort.

To add a sort, add a module whose `ADAPTER` is an `Adapter`.
"""

from __future__ import annotations

import importlib
import pkgutil
from typing import Any

from .adapter import Adapter as Adapter

_NAMES = sorted(each.name for each in pkgutil.iter_modules(__path__) if each.name != "adapter")
_FOUND: list[Adapter] = [importlib.import_module(f"{__name__}.{name}").ADAPTER for name in _NAMES]
ADAPTERS = {each.name: each for each in _FOUND}


def adapter_of(value: Any) -> Adapter | None:
    """Return the adapter for a live value, or None if the value is no array."""
    return next((each for each in _FOUND if each.owns(value)), None)
