"""Static analysis of a script's source."""

import ast
import re
import threading
from difflib import unified_diff
from functools import lru_cache

from errmatrix.common.model import Script

# Before Python 3.11.9, two threads that parse at once can corrupt the parser's depth count (CPython gh-106905).
_parsing = threading.Lock()
_HUGE_NUMBER = re.compile(
    r"(?<![\w.])\d(?:_?\d){6,}|(?:\*\*|<<) ?\d\d|10 ?\*\* ?[6-9]|[\d.][eE]\+?(?:0?[6-9]|[1-9]\d)"
    r"|\b(?:inf|maxsize)\b|[if]info\("
)


def parse(source: str) -> ast.Module:
    """Parse `source` under a lock. The controller must use this in place of `ast.parse`."""
    with _parsing:
        return ast.parse(source)


def literal(text: str) -> object:
    with _parsing:
        return ast.literal_eval(text)


@lru_cache(maxsize=4096)
def call_lines(script: Script) -> tuple[int, int] | None:
    """The first and the last line of the wrong call."""
    if not script.line:
        return None
    if script.source.rstrip("\n").count("\n") + 1 == script.line:
        return script.line, script.line
    try:
        statements = parse(script.source).body
    except (SyntaxError, ValueError):  # Running it reports that.
        statements = []
    ends = [each.end_lineno or 0 for each in statements if each.lineno == script.line]
    return script.line, max([script.line, *ends])


def has_huge_number(source: str) -> bool:
    """Whether a script holds a number of a million or more, or infinity. A kernel's work may grow with it."""
    return bool(_HUGE_NUMBER.search(source))


def outermost_call(script: Script) -> str | None:
    """Return the undotted name of the wrong statement's outermost callee. For `nn.Linear(2, 3)(x)` it is `Linear`."""
    try:
        statement = next(each for each in parse(script.source).body if each.lineno == script.line)
    except (SyntaxError, ValueError, StopIteration):
        return None
    function = getattr(getattr(statement, "value", None), "func", None)
    function = getattr(function, "func", function)
    return getattr(function, "attr", None) or getattr(function, "id", None)


def mistake_line(source: str, control: str) -> int | None:
    """Return the number of the first line, imports aside, at which a script differs from its control."""

    def body(text: str) -> list[tuple[int, str]]:
        numbered = enumerate(text.split("\n"), 1)
        return [(number, line) for number, line in numbered if line and not line.startswith(("import ", "from "))]

    corrected = [line for _, line in body(control)]
    for place, (number, line) in enumerate(body(source)):
        if corrected[place : place + 1] != [line]:
            return number
    return None


def fix_diff(source: str, control: str) -> list[str]:
    """Return the lines that the control removes and adds, prefixed with `-` or `+`."""
    lines = list(unified_diff(source.splitlines(), control.splitlines(), n=0, lineterm=""))[2:]
    return [f"{line[0]} {line[1:].strip()}" for line in lines if not line.startswith("@@")]
