"""Turning a script that ends in a valid call into a seed."""

import ast
import os
import re
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from errmatrix.common.model import Outcome, Script
from errmatrix.common.scripts import parse
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Call, Container, Expression, Node
from errmatrix.generation.calls.writing import Writer, long_name, names_in, with_imports
from errmatrix.running.execution.client import Job, Task
from errmatrix.running.runtimes.base import in_worker

# A first call may load a library.
READ_SECONDS = 30.0


class NotACall(ValueError):
    """The script's last statement is not a call. `line` is its line number, or None if the script is empty."""

    def __init__(self, line: int | None) -> None:
        self.line = line


class _Answer(msgspec.Struct):
    call: Call
    result: Node
    changes_arguments: bool
    is_random: bool
    is_repeatable: bool
    leaves: tuple[tuple[str, Node], ...]
    documented_errors: tuple[str, ...]
    documents_layout: bool
    documents_out: bool
    bounds: dict[str, tuple[int, int]]


@dataclass(frozen=True)
class ValidCall:
    """A script that ends in a call or a subscript, split into its set-up and that last statement."""

    setup: tuple[str, ...]
    statement: str

    @classmethod
    def of(cls, source: str) -> "ValidCall":
        statements = _without_home(parse(source)).body
        last = statements[-1] if statements else None
        is_write = isinstance(last, ast.Assign) and isinstance(last.targets[0], ast.Subscript)
        call = last if is_write else getattr(last, "value", None)
        while isinstance(call, ast.Call) and ast.unparse(call.func) == "print" and len(call.args) == 1:
            call = call.args[0]
        if call is None or not (is_write or isinstance(call, ast.Call | ast.Subscript)):
            raise NotACall(last.lineno if last else None)
        return cls(tuple(map(_text, statements[:-1])), _text(call))

    def _asking(self, operation: str | None, timeout: float) -> Job:
        script, line = with_imports(self.setup, self.statement)
        setup = "\n".join(script.split("\n")[: line - 1])
        asking = Script(f"{in_worker('reading')}.report({setup!r}, {self.statement!r}, {operation!r})\n")
        return Job(asking, control=True, alone=bool(self.setup), timeout=timeout, prints_data=True)

    def gives_native_code_a_path(self) -> Task[bool]:
        """Whether the call would pass a file path to native code. Runs the set-up, but not the call."""
        return (yield self._asking(None, READ_SECONDS)).stdout == "true"

    def read(self, operation: str = "", timeout: float = READ_SECONDS) -> Task[Seed | Outcome]:
        """Run the call on the CPU and return it as a seed, or return the outcome if that fails."""
        outcome = yield self._asking(operation, timeout)
        try:
            answer = msgspec.json.decode(outcome.stdout or "", type=_Answer)
        except msgspec.DecodeError:
            return outcome
        call = _with_destination(answer.call, answer.result)
        seed = Seed(
            call,
            self.setup,
            answer.result,
            # A layer's weights are random too, but do not affect its errors.
            is_random=answer.is_random and "nn." not in self.statement.partition("(")[0],
            operation=operation or _without_alias(_operation_of(call), self.setup),
            documented_errors=answer.documented_errors,
            documents_layout=answer.documents_layout,
            documents_out=answer.documents_out,
            bounds=tuple((name, *bounds) for name, bounds in answer.bounds.items()),
        )
        is_pure = not answer.changes_arguments or seed.writes_to_an_argument
        return replace(
            seed,
            setup=_needed(seed),
            is_repeatable=answer.is_repeatable and is_pure,
            leaves=() if answer.changes_arguments else answer.leaves,
            may_write=answer.changes_arguments or answer.result == Expression(what="NoneType"),
        )


def _without_home(tree: ast.Module) -> ast.Module:
    """Rewrite paths in the home folder to use `os.path.expanduser`, since repros get committed."""
    home = os.path.expanduser("~").rstrip("/") + "/"
    in_f_strings = {part for each in ast.walk(tree) if isinstance(each, ast.JoinedStr) for part in each.values}

    class Hiding(ast.NodeTransformer):
        is_needed = False

        def visit_Constant(self, node: ast.Constant) -> ast.expr:
            if home == "/" or node in in_f_strings or not (isinstance(node.value, str) and node.value.startswith(home)):
                return node
            self.is_needed = True
            expanding = ast.Name("os.path.expanduser")
            return ast.Call(expanding, [ast.Constant(f"~/{node.value.removeprefix(home)}")], [])

    hiding = Hiding()
    hiding.visit(tree)
    tree.body[:0] = parse("import os").body if hiding.is_needed else []
    return tree


def _operation_of(call: Call) -> str:
    """Return a call's operation name: `Class.method` for a method of a new object, or the class for a called layer."""
    owner = call.arguments[0].value if call.method else None
    if isinstance(owner, Call) and owner.name[:1].isupper():
        return _operation_of(owner) + ("" if call.method == "__call__" else f".{call.method}")
    return long_name(call.function) if re.fullmatch(r"[\w.]+", call.function) else call.name


def _without_alias(operation: str, setup: tuple[str, ...]) -> str:
    """Return an operation under its module's own name, where the script imports that `as` another."""
    first, dot, rest = operation.partition(".")
    for statement in (each for text in setup for each in parse(text).body):
        for name in statement.names if isinstance(statement, ast.Import | ast.ImportFrom) else ():
            if name.asname == first:
                return ".".join(filter(None, [getattr(statement, "module", None), name.name])) + dot + rest
    return operation


def _with_destination(call: Call, result: Node) -> Call:
    """Return the call with its unused `out=`, if any, set to blank arrays shaped like the result. It stays omitted."""
    outputs = result.items if isinstance(result, Container) else (result,)
    arrays = [each for each in outputs if isinstance(each, Array) and (each.adapter.has_gradients or each.shape)]
    if len(arrays) < len(outputs):
        return call
    blanks = tuple(each.with_fill(each.plain_fill) for each in arrays)
    destination = Container("tuple", blanks) if isinstance(result, Container) else blanks[0]
    arguments = (
        replace(each, value=destination) if each.name == "out" and not each.is_given else each
        for each in call.arguments
    )
    return replace(call, arguments=tuple(arguments))


def _needed(seed: Seed) -> tuple[str, ...]:
    """Return the seed's set-up without the assignments whose values the call tree already holds."""
    writer = Writer(replace(seed, setup=()))
    used, kept = names_in(writer.statement(), *writer.lines) - set(writer.variables.values()), []
    for place in seed.places:
        used |= names_in(getattr(place.node, "source", None) or "")
    for statement in reversed(seed.setup):
        if not (assigned := re.match(r"(\w+) = ", statement)) or assigned[1] in used:
            used |= names_in(statement)
            kept.append(statement)
    return tuple(reversed(kept))


def _text(node: ast.AST) -> str:
    """Unparse `node`, with double quotes as in the written cases where swapping the quotes is safe."""
    source = ast.unparse(node)
    return source if '"' in source or "\\" in source else source.replace("'", '"')
