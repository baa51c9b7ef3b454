"""Finding, in the user's source, the variable that holds a bad value and the line that made it."""

from __future__ import annotations

import ast
import inspect
import linecache
import re
from typing import Any

from ..names import is_a
from .calls import Observation
from .stacks import Step, UsersLine, is_users

EMPTY_FIX = "Mend what left it empty, such as a box or a filter, or skip such a sample."
_REVERSES = re.compile(r"::\s*-\s*\d|\b(?:flip(?:lr|ud)?|rot90)\(")


def shape_of(value: Any) -> tuple[int, ...] | None:
    if is_a(value, "PIL.Image.Image"):
        return tuple(value.size)
    return tuple(value.shape) if is_a(value, "numpy.ndarray") or is_a(value, "torch.Tensor") else None


def is_empty(value: Any) -> bool:
    return 0 in (shape_of(value) or ())


def empty_argument(stack: list[Step]) -> tuple[str, Observation] | None:
    """Find a call on the user's innermost line that gets an empty variable. Return its callee and an observation."""
    step = next((each for each in reversed(stack) if is_users(each.file)), None)
    if step is None:
        return None
    source = "".join(linecache.getlines(step.file))
    tree = ast.parse(source)
    for call in (each for each in ast.walk(tree) if isinstance(each, ast.Call) and _covers(each, step.line)):
        for name in (each.id for each in ast.walk(call) if isinstance(each, ast.Name)):
            value: Any = step.frame.f_locals.get(name)
            if is_empty(value):
                origin = _assignment(tree, name, step)
                size = f"size {value.size}" if is_a(value, "PIL.Image.Image") else f"shape {list(value.shape)}"
                facts = [f"`{name}` has {size}, so it is empty.", *([f"It was set at {origin}."] if origin else [])]
                callee = ast.get_source_segment(source, call.func) or "a call"
                return callee, Observation(facts, origin=origin, fix=EMPTY_FIX)
    return None


def _covers(node: Any, line: int) -> bool:
    return bool(node.lineno <= line <= node.end_lineno)


def _assignment(tree: ast.AST, name: str, step: Step) -> UsersLine | None:
    """Return the last line before `step` that sets `name`, or None if a branch or a loop leaves that in doubt."""
    blocks = [
        block
        for node in ast.walk(tree)
        for block in (getattr(node, field, None) for field in ("body", "orelse", "finalbody"))
        if isinstance(block, list) and any(_covers(each, step.line) for each in block)
        if getattr(node, "lineno", 1) >= step.frame.f_code.co_firstlineno
    ]
    for statement in (each for block in reversed(blocks) for each in reversed(block) if each.end_lineno < step.line):
        names = (each for each in ast.walk(statement) if isinstance(each, ast.Name))
        if any(each.id == name and isinstance(each.ctx, ast.Store) for each in names):
            is_plain = isinstance(statement, (ast.Assign, ast.AnnAssign, ast.AugAssign))
            return UsersLine(step.file, statement.lineno, step.function) if is_plain else None
    return None


def reversing_line(dataset: Any) -> UsersLine | None:
    """The line of a dataset's `__getitem__` that reverses an array, if there is just one."""
    while dataset is not None and not is_users(type(dataset).__getitem__.__code__.co_filename):
        dataset = getattr(dataset, "dataset", None)
    if dataset is None:
        return None
    method = type(dataset).__getitem__
    lines, first = inspect.getsourcelines(method)
    found = [number for number, text in enumerate(lines, first) if _REVERSES.search(text.partition("#")[0])]
    return UsersLine(method.__code__.co_filename, found[0], method.__name__) if len(found) == 1 else None
