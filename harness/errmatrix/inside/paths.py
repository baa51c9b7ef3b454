"""Telling which arguments of a call are paths. No rule changes one, since the call would then touch another file."""

from __future__ import annotations

import os
import re
from typing import Any

_PATH_NAME = re.compile(
    r"(?i)(?:\w+_)?(?:f|fp|f?name|file(?:name|path)?|f?path(?:name)?|dir(?:name|ectory)?|folder|root)s?"
)
# Text with a separator in it, or a name with a suffix.
_LOOKS_LIKE_A_PATH = re.compile(r"~.*|\.\.?|.*\w.*[/\\].*|.*[/\\].*\w.*|[^.].*\.[A-Za-z]\w{0,11}")
MAX_LENGTH = 4096


def is_path(value: Any, parameter: str = "") -> bool:
    """Whether a value names a file: by its type, by its parameter's name, by its look, or because that file exists."""
    if isinstance(value, os.PathLike):
        return True
    if not isinstance(value, (str, bytes)) or not 0 < len(value) <= MAX_LENGTH:
        return False
    text = os.fsdecode(value)
    if not text.isprintable() or "->" in text:  # Pixels, or an equation of einsum.
        return False
    is_named = bool(_PATH_NAME.fullmatch(parameter)) and not re.fullmatch(r"(?:\w+_)?names?", parameter)
    return is_named or bool(_LOOKS_LIKE_A_PATH.fullmatch(text)) or os.path.lexists(text)


def suffix_of(path: Any) -> str:
    """Return a path's extension, such as `.png`, by which a library chooses a format, or "" if it has no short one."""
    suffix = os.path.splitext(os.fsdecode(path))[1]
    return suffix if re.fullmatch(r"\.[A-Za-z]\w{0,4}", suffix) else ""
