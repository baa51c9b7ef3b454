"""Finding, in the user's source, the variable that holds a bad value and the line that made it."""

from __future__ import annotations

import ast
import contextlib
import linecache
from typing import Any

from ..names import is_a
from .calls import Observation
from .stacks import Step, UsersLine, is_users

EMPTY_FIX = "Mend what left it empty, such as a box or a filter, or skip such a sample."
_PLAIN = (
    ast.Name,
    ast.Constant,
    ast.Slice,
    ast.Tuple,
    ast.BinOp,
    ast.UnaryOp,
    ast.Subscript,
    ast.Load,
    ast.operator,
    ast.unaryop,
)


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
    calls = [each for each in ast.walk(tree) if isinstance(each, ast.Call) and _covers(each, step.line)]
    # The innermost call ran first, and those around it never did.
    for call in reversed(calls):
        for given in (*call.args, *(each.value for each in call.keywords), getattr(call.func, "value", None)):
            if is_empty(value := _value_of(given, step)):
                name, here = ast.get_source_segment(source, given), UsersLine(step.file, step.line, step.function)  # type: ignore[arg-type]
                origin = _assignment(tree, given.id, step) if isinstance(given, ast.Name) else here
                size = f"size {value.size}" if is_a(value, "PIL.Image.Image") else f"shape {list(value.shape)}"
                facts = [f"`{name}` has {size}, so it is empty."]
                facts += [f"It was set at {origin}."] if origin not in (None, here) else []
                callee = ast.get_source_segment(source, call.func) or "a call"
                return callee, Observation(facts, origin=origin, fix=EMPTY_FIX)
    return None


def _value_of(expression: Any, step: Step) -> Any:
    """Evaluate a variable, or a subscript of plain arrays and numbers. Anything else might run user code."""
    variables = {**step.frame.f_globals, **step.frame.f_locals}
    if not isinstance(expression, ast.Subscript):
        return variables.get(getattr(expression, "id", ""))
    nodes = list(ast.walk(expression))
    values = (variables.get(each.id) for each in nodes if isinstance(each, ast.Name))
    is_plain = all(isinstance(each, _PLAIN) or type(each).__name__ in ("Index", "ExtSlice") for each in nodes)
    if is_plain and all(type(each).__module__ in ("builtins", "numpy", "torch") for each in values):
        with contextlib.suppress(Exception):
            return eval(compile(ast.Expression(expression), step.file, "eval"), variables)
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
