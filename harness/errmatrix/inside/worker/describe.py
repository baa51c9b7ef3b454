"""Turning an exception or a returned value into plain data."""

from __future__ import annotations

import dis
import math
import re
import reprlib
from typing import Any

from ..arrays import Adapter, adapter_of
from ..names import is_a
from .system import Message

MAX_TEXT = 8000
MAX_FRAMES = 4
SHOWN_VALUES = 6
# Reading a view of 2**40 elements would be a hang of our own making.
MAX_READ_ELEMENTS = 100_000
# `raised_at` prefers a frame of the user's library to a frame of these, which that library may have called.
_BUNDLED = ("torch/", "torchvision/", "PIL/")
# It hands every operator to native code, and checks nothing.
_DISPATCHER = "torch/_ops.py"
_INSTALLED = re.compile(r".*[/\\](?:site|dist)-packages[/\\](.*)")
_CALLS = {code for name, code in dis.opmap.items() if name.startswith("CALL") and "INTRINSIC" not in name}


def clip(text: str, limit: int = MAX_TEXT) -> str:
    """Return `text` as valid Unicode, with its middle cut out if it is longer than `limit`."""
    if len(text) > limit:
        text = f"{text[: limit * 3 // 4]}\n[cut]\n{text[-limit // 4 :]}"
    return text.encode("utf-8", "backslashreplace").decode()


def _text_of(error: BaseException) -> str:
    try:
        return clip(str(error))
    except Exception:
        return "<unprintable>"


def describe_exception(error: BaseException, filename: str, modules: list[str]) -> Message:
    """Describe an exception from the script `filename` as plain data, with its last frames that lie in `modules`."""
    library_file = re.compile(rf".*[/\\]((?:{'|'.join(modules)})(?:[/\\].*|\.py))$")
    line, inner, frames = None, False, []
    places: dict[int, str] = {}
    step = error.__traceback__
    while step is not None:
        code = step.tb_frame.f_code
        in_library = library_file.match(code.co_filename)
        if code.co_filename == filename:
            if line is None:  # A repro's statements are compiled one by one, so any later call is this one's.
                line, inner = step.tb_lineno, not _CALLS.isdisjoint(code.co_code[step.tb_lasti + 2 :: 2])
        elif in_library:
            frames.append(in_library.group(1).replace("\\", "/") + ":" + code.co_name)
        found = in_library or _INSTALLED.match(code.co_filename)
        # The frames before the script's are the worker's own.
        if found and line is not None and not found.group(1).replace("\\", "/").startswith(_DISPATCHER):
            file = found.group(1).replace("\\", "/")
            rank = 2 if in_library and not file.startswith(_BUNDLED) else bool(in_library)
            places[rank] = f"{file}:{step.tb_lineno}:{code.co_name}"
        step = step.tb_next
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return {
        "kind": "raised",
        "type": type(error).__name__,
        "bases": [base.__name__ for base in type(error).__mro__[1:] if base is not object],
        "message": _text_of(error),
        "cause": None if cause is None else f"{type(cause).__name__}: {_text_of(cause)}",
        "line": line,
        "inner": inner,
        "frames": frames[-MAX_FRAMES:],
        "raised_at": places[max(places)] if places else None,
    }


def summarise(value: Any) -> str:
    """Return a short description of a returned value. Reading it can crash, so report the outcome first."""
    if adapter := adapter_of(value):
        return _summarise_array(adapter, value)
    if is_a(value, "PIL.Image.Image"):
        extrema = f", extrema {value.getextrema()}" if 0 < value.width * value.height <= MAX_READ_ELEMENTS else ""
        return f"{value.mode} image of size {value.size}{extrema}"
    if isinstance(value, (tuple, list)) and value and not isinstance(value[0], (int, float, list)):
        return "(" + ", ".join(summarise(item) for item in value[:2]) + (", ...)" if len(value) > 2 else ")")
    return clip(reprlib.repr(value), 200)


def _summarise_array(adapter: Adapter, array: Any) -> str:
    text, is_readable = adapter.heading(array)
    count = math.prod(array.shape) if is_readable else 0
    if not 0 < count <= MAX_READ_ELEMENTS or min(array.shape, default=1) < 0:
        return text
    flat = adapter.flat(array)
    shown = ", ".join(f"{item:.4g}" if isinstance(item, float) else str(item) for item in flat[:SHOWN_VALUES].tolist())
    if count <= SHOWN_VALUES:
        return f"{text}: [{shown}]"
    return f"{text}, all {shown.partition(',')[0]}" if bool((flat == flat[0]).all()) else f"{text}: [{shown}, ...]"
