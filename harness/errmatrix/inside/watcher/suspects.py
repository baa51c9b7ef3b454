"""Recording calls of the operations that crash in some release, or fail only in the backward pass.

By then their arguments are gone, so each new form of such a call is written down first.
"""

from __future__ import annotations

import contextlib
from typing import Any

from . import journal, mode, trees
from .calls import Call
from .indices import published

MAX_FORMS, MAX_RECENT = 2000, 4
# The file number of each form of call; and for each operation, most recent last, that of its latest call.
_numbers: dict[Any, int] = {}
_last: dict[str, int] = {}


def is_suspect(operation: str) -> bool:
    """Whether an operation may crash or fail late. Any torchvision operator may: the record has only their callers."""
    is_listed = operation in published().get("suspects", ())
    return is_listed or operation.startswith(("torch.ops.image.", "torch.ops.torchvision."))


def _outline(value: Any) -> Any:
    if type(value) in (list, tuple):
        return tuple(map(_outline, value[:8]))
    return value if type(value) in (int, bool, str) else getattr(value, "shape", None) or getattr(value, "_size", None)


def note(call: Call) -> None:
    with contextlib.suppress(Exception), mode.without_subclasses():
        form = journal.folder, call.operation, _outline(call.args), _outline(tuple(call.kwargs.values()))
        if form not in _numbers and len(_numbers) < MAX_FORMS:
            _numbers[form] = journal.digest(form)
            journal.write(f"suspect-{_numbers[form]}", trees.tree_of(call, None))
        _last.pop(call.operation, None)
        _last[call.operation] = _numbers.get(form, 0)
        journal.mark_suspect(_last[call.operation])


def recent() -> list[int]:
    return list(_last.values())[::-1][:MAX_RECENT]
