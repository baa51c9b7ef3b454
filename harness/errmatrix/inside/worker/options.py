"""The values that a function's documentation names for an option. The controller finds out which it accepts."""

from __future__ import annotations

import contextlib
import enum
import inspect
import re
from typing import Any

from ..capture import OMITTED, Capture, Node, node

MOST_CHOICES = 16
_PARAGRAPH = re.compile(r"\n\s*(?=:param |:returns?:|\w+ \([^\n]*\):|\w+ ?: )")


def with_choices(function: Any, arguments: list[Node]) -> list[Node]:
    """Return `arguments` with each option's documented `choices`, plus omitted parameters whose default is an enum."""
    defaults = {}
    with contextlib.suppress(TypeError, ValueError):
        defaults = {name: each.default for name, each in inspect.signature(function).parameters.items()}
    known = {each["name"] for each in arguments}
    arguments = arguments + [
        {"name": name, "value": node("Expression", source=_member(each).get("source") or repr(each.value)), **OMITTED}
        for name, each in defaults.items()
        if isinstance(each, enum.Enum) and name not in known
    ]
    paragraphs = _PARAGRAPH.split(inspect.getdoc(function) or "")
    for argument in (each for each in arguments if each["name"]):
        text = next((each for each in paragraphs if re.match(rf"(?::param )?{argument['name']}\b", each)), "")
        scope = getattr(function, "__globals__", {})
        named = [defaults.get(argument["name"]), *map(scope.get, re.findall(r"(\w+)\.[A-Z_]{3,}\b", text))]
        kinds = (each if inspect.isclass(each) else type(each) for each in named)
        if kind := next((each for each in kinds if issubclass(each, enum.Enum)), None):
            argument["choices"] = list(map(_member, kind))[:MOST_CHOICES]
        elif isinstance(argument["value"].get("value"), str):
            words = re.findall(r"""['"]([a-z][\w-]*)['"]""", text) or re.findall(r"\b[a-z]{3,}\b", text)
            argument["choices"] = [node("Constant", value=each) for each in dict.fromkeys(words)][:MOST_CHOICES]
    return arguments


def _member(member: enum.Enum) -> Node:
    """Return the node of an enum member: its integer if it is one, which releases older than the enum accept too."""
    return Capture(private=True).read(member)
