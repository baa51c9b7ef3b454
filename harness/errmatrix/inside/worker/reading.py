"""Reading the call that a script ends in. The controller runs a script that imports this, which prints the answer."""

from __future__ import annotations

import ast
import contextlib
import inspect
import io
import json
import os
import re
import sys
from itertools import islice
from typing import Any

from ..arrays import adapter_of
from ..capture import PATH, Capture, Node, node, read_arguments
from ..names import is_a
from ..parameters import ranges_of
from .execute import answer_with
from .options import with_choices
from .system import in_dirty_memory
from .tolerances import values_in

MOST_LEAVES = 8


def report(setup: str, statement: str, operation: str | None) -> None:
    """Run `setup`, then write a JSON description of `statement`, a call or a subscript, to the script's output.

    With no `operation` the call is not made, and the answer is whether it gives a path to native code.
    """
    variables = vars(sys.modules["__main__"])
    with contextlib.redirect_stdout(io.StringIO()):
        exec(compile(setup, "repro.py", "exec"), variables)
        reader = _Reader(statement, variables)
        answer = _gives_native_code_a_path(reader) if operation is None else _examined(reader, operation)
    answer_with(answer)


class _Reader:
    def __init__(self, statement: str, variables: dict[str, Any]) -> None:
        self.statement, self.variables, self.capture = statement, variables, Capture()
        last: Any = ast.parse(statement).body[0]
        self.call = last.value if isinstance(last, ast.Expr) else last

    def source(self, expression: ast.expr) -> str:
        return ast.get_source_segment(self.statement, expression) or ""

    def parts(self, call: Any) -> tuple[Any, str, list[Any], dict[str, Any]]:
        """Split a call or subscript into its object's expression (or None), method name, arguments and keywords."""
        if isinstance(call, ast.Assign) and isinstance(call.targets[0], ast.Subscript):
            return call.targets[0].value, "__setitem__", [call.targets[0].slice, call.value], {}
        if isinstance(call, ast.Subscript):
            return call.value, "__getitem__", [call.slice], {}
        args = [item for each in call.args for item in self._spread(each)]
        kwargs = {each.arg: each.value for each in call.keywords if each.arg}
        for mapping in (self.source(each.value) for each in call.keywords if not each.arg):
            kwargs.update({key: f"{mapping}[{key!r}]" for key in eval(mapping, self.variables)})
        if isinstance(call.func, ast.Call):
            return call.func, "__call__", args, kwargs
        if isinstance(call.func, ast.Attribute):
            owner = call.func.value
            if isinstance(owner, ast.Call) or Capture().read(self.evaluate(owner))["type"] in ("Array", "Image"):
                return owner, call.func.attr, args, kwargs
        return None, "", args, kwargs

    def _spread(self, argument: ast.expr) -> list[Any]:
        if not isinstance(argument, ast.Starred):
            return [argument]
        items = f"list({self.source(argument.value)})"
        return [f"{items}[{place}]" for place in range(len(eval(items, self.variables)))]

    def evaluate(self, part: Any) -> Any:
        """Evaluate `part`: an expression, a subscript's key, or the source of one item of `*args` or `**kwargs`."""
        if isinstance(part, str):
            return eval(part, self.variables)
        keys = None
        if not isinstance(part, ast.expr):  # In Python 3.8 a key is no expression, and only a subscript can hold it.
            keys = {"_": type("Keys", (), {"__getitem__": lambda _, key: key})()}
            part = ast.fix_missing_locations(ast.Subscript(ast.Name("_", ast.Load()), part, ast.Load()))
        return eval(compile(ast.Expression(part), "repro.py", "eval"), self.variables, keys)

    def live(self, call: Any) -> tuple[Any, Any, list[Any], dict[str, Any]]:
        """Evaluate a call's parts anew, and return its object, function, arguments and keywords."""
        owner, method, args, kwargs = self.parts(call)
        if owner is None:
            receiver, function = None, self.evaluate(call.func)
        else:
            receiver = self.evaluate(owner)
            function = receiver if method == "__call__" else getattr(receiver, method)
        values = list(map(self.evaluate, args))
        return receiver, function, values, {key: self.evaluate(each) for key, each in kwargs.items()}

    def tree(self, call: Any) -> Node:
        (owner, method, args, kwargs), (receiver, function, values, keywords) = self.parts(call), self.live(call)
        written = method if method and method != "__call__" else self.source(call.func).rpartition(".")[2]
        # A layer goes by its class.
        name = written if hasattr(function, "__name__") else type(function).__name__

        def read(key: Any, parameter: str) -> Node:
            part, value = (args[key], values[key]) if isinstance(key, int) else (kwargs[key], keywords[key])
            return self.argument(part, value, parameter)

        arguments = with_choices(function, read_arguments(function, name, values, keywords, read))
        if owner is None:
            return node("Call", name=name, function=self.source(call.func), arguments=arguments)
        own = {"name": "self", "value": self.argument(owner, receiver)}
        return node("Call", name=name, method=method, arguments=[own, *arguments])

    def argument(self, part: Any, value: Any, parameter: str = "") -> Node:
        """Return an argument's node. A call whose result no node can hold, such as a layer, becomes a Call node."""
        source = part if isinstance(part, str) else self.source(part) if isinstance(part, ast.expr) else None
        found = self.capture.read(value, parameter, source)
        if isinstance(part, ast.Call) and found["type"] == "Expression" and found.get("what") not in (None, "", PATH):
            with contextlib.suppress(Exception):
                return self.tree(part)
        if isinstance(part, (ast.List, ast.Tuple)) and len(found.get("items", ())) == len(part.elts):
            found["items"] = [self.argument(*each, parameter) for each in zip(part.elts, value)]
        return found


def _gives_native_code_a_path(reader: _Reader) -> bool:
    function = inspect.unwrap(reader.live(reader.call)[1])
    if inspect.isclass(function):
        function = function.__init__
    elif not inspect.isroutine(function):
        function = function.__call__
    is_python = inspect.isfunction(getattr(function, "__func__", function))
    return not is_python and f'"what": "{PATH}"' in json.dumps(reader.tree(reader.call))


def _examined(reader: _Reader, operation: str) -> dict[str, Any]:
    call = reader.call
    tree = reader.tree(call)

    def run() -> tuple[Any, bool]:
        """The result of the call on copies, and whether it changed one of them."""
        receiver, function, args, kwargs = reader.live(call)
        given = [receiver, *args, *kwargs.values()]
        own, *copies = map(_copy, given)
        called = function if own is receiver else getattr(own, tree["method"])
        result = called(*copies[: len(args)], **dict(zip(kwargs, copies[len(args) :])))
        is_changed = any(_snapshot(new) != _snapshot(old) for new, old in zip([own, *copies], given) if new is not old)
        return own if tree.get("method") == "__setitem__" else result, is_changed

    receiver, function, args, kwargs = reader.live(call)
    state = random_state()
    reader.live(call)
    draws_for_arguments, state = random_state() != state, random_state()
    result, changes_arguments = run()
    first, leaves = _snapshot(result), _leaves(result)
    of_leaves = repr([_snapshot(each) or each for each in leaves.values()])
    draws = random_state() != state
    again = None if draws or (first is None and not leaves) else in_dirty_memory(run)[0]
    are_steady = first is None and of_leaves == repr([_snapshot(each) or each for each in _leaves(again).values()])
    documentation = inspect.getdoc(function) or ""
    ranges = ranges_of(operation, (receiver, *args) if tree.get("method") else tuple(args), kwargs)
    return {
        # A word that the call has made a file of is a path too.
        "call": reader.tree(call) if os.listdir(".") else tree,
        "result": _outline(result),
        "changes_arguments": changes_arguments,
        "is_random": draws or draws_for_arguments,
        "is_repeatable": not draws and first is not None and first == _snapshot(again),
        "leaves": [[route, _outline(each)] for route, each in leaves.items() if are_steady],
        "documented_errors": sorted(set(re.findall(r"\b[A-Z]\w*Error\b", documentation.partition(">>>")[0]))),
        "documents_layout": bool(re.search(r"(?i)contiguous|\bstride (?:of|must)|\bstrides\b", documentation)),
        "documents_out": bool(re.search(r"\bout(?:=| ?[(:])", documentation)) or "out" in _parameters_of(function),
        "bounds": {each.name: [each.low, each.bound] for each in ranges[::-1]},
    }


def _parameters_of(function: Any) -> Any:
    try:
        return inspect.signature(function).parameters
    except (TypeError, ValueError):  # Most native functions have no signature.
        return ()


def _outline(result: Any) -> Node:
    """The shapes and types of a result, or of each of several."""
    if isinstance(result, (tuple, list)) and result and all(map(_has_values, result)):
        return node("Container", kind="tuple", items=list(map(_outline, result[:8])))
    if not _has_values(result):
        return node("Expression", what=type(result).__name__)
    found = Capture(private=True).read(result)
    return {key: value for key, value in found.items() if key not in ("layout", "identity", "device", "needs_grad")}


def _leaves(result: Any) -> dict[str, Any]:
    """The first numbers, arrays and images of a result, however it nests them."""
    found = (each for each in values_in(result, "") if _has_values(each[1]) or not adapter_of(each[1]))
    return dict(islice(found, MOST_LEAVES))


def _has_values(value: Any) -> bool:
    """Whether it is an image, an array or a dense tensor."""
    adapter = adapter_of(value)
    return adapter.is_dense(value) if adapter else is_a(value, "PIL.Image.Image")


def _copy(value: Any) -> Any:
    adapter = adapter_of(value)
    return adapter.copy(value) if adapter and adapter.is_dense(value) else value


def _snapshot(value: Any) -> str | None:
    if isinstance(value, (tuple, list)) and value and all(map(_has_values, value)):
        return repr(list(map(_snapshot, value)))
    if not _has_values(value):
        return None
    return repr(value.tobytes() if is_a(value, "PIL.Image.Image") else value.tolist())


def random_state() -> list[Any]:
    torch, numpy, python = (sys.modules.get(name) for name in ("torch", "numpy.random", "random"))
    return [
        torch and torch.get_rng_state().tolist(),
        numpy and (numpy.get_state()[1].tolist(), numpy.get_state()[2]),
        python and python.getstate(),
    ]
