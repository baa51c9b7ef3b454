"""Rewriting a script so that its wrong call is in a compiled function, which takes the call's tensors."""

import ast
import copy
from functools import lru_cache
from itertools import count

from msgspec.structs import replace

from errmatrix.common.model import Script
from errmatrix.common.scripts import call_lines, parse
from errmatrix.running.runtimes import torch_calls

_MAKERS = (torch_calls.FACTORIES, torch_calls.HOST_FACTORIES, torch_calls.LAYERS)
_SCOPES = ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def split_at_call(script: Script) -> tuple[str, str, str]:
    lines = script.source.splitlines(keepends=True)
    first, last = call_lines(script) or (1, len(lines))
    return "".join(lines[: first - 1]), "".join(lines[first - 1 : last]), "".join(lines[last:])


@lru_cache(maxsize=8192)
def wrap(script: Script, later: int) -> Script:
    """Put a statement in a compiled function: the one that is followed by `later` others."""
    try:
        *before, statement = parse(script.source).body[: -later or None]
    except (SyntaxError, ValueError, RecursionError):  # Running it reports that.
        return script
    name = next(each for each in ("compiled", *(f"compiled{n}" for n in range(2, 99))) if each not in script.source)
    function, call = _as_function(copy.deepcopy(statement), _variables(before), name, script.source)
    lines = script.source.rstrip("\n").split("\n")
    # Statements that share a line with the call are written anew.
    start = min((each.lineno for each in before if each.end_lineno == statement.lineno), default=statement.lineno)
    head = [*lines[: start - 1], *(ast.unparse(each) for each in before if each.lineno >= start)]
    if not any(isinstance(each, ast.Import) and "torch" in _bound_by(each) for each in before):
        futures = [each.lineno for each in before if getattr(each, "module", "") == "__future__"]
        head.insert(max(futures, default=0), "import torch")
    above = "\n".join(head).rstrip("\n") + f"\n\n\n@torch.compile\n{function}\n\n\n"
    source = above + "\n".join([call, *lines[statement.end_lineno :]]) + "\n"
    return replace(script, source=source, line=above.count("\n") + 1 if script.line else 0)


def _as_function(statement: ast.stmt, variables: set[str], name: str, source: str) -> tuple[str, str]:
    """Return the source of a function that runs `statement`, and of the call that replaces the statement."""
    fresh = (each for number in count(1) if (each := f"input{number}") not in source)
    target = statement.targets[0] if isinstance(statement, ast.Assign) else getattr(statement, "target", None)
    is_write = isinstance(statement, ast.AugAssign) or isinstance(target, ast.Subscript | ast.Attribute)
    value = getattr(statement, "value", None) if isinstance(statement, ast.Expr | ast.Assign) else None
    around = "{}" if isinstance(statement, ast.Expr) or is_write or not target else f"{ast.unparse(target)} = {{}}"
    if isinstance(value, ast.Call) and ast.unparse(value.func) == "print" and len(value.args) == 1:
        value, around = value.args[0], "print({})"
    body = ast.Return(value) if value and not is_write else statement
    made: dict[str, str] = {}

    class Inputs(ast.NodeTransformer):
        """Turns calls that create tensors into parameters. Otherwise the compiler would fold them as constants."""

        def visit(self, node: ast.AST) -> ast.AST:
            if isinstance(node, _SCOPES):
                return node
            if node is not value and isinstance(node, ast.Call) and _makes_an_input(node):
                made[parameter := next(fresh)] = ast.unparse(node)
                return ast.Name(parameter)
            return self.generic_visit(node)

    lines = ast.unparse(Inputs().visit(body)).split("\n")
    names = (each for each in ast.walk(parse("def _():\n " + "\n ".join(lines))) if isinstance(each, ast.Name))
    used = sorted(names, key=lambda each: (each.lineno, each.col_offset))
    inputs = {each.id: made.get(each.id, each.id) for each in used if each.id in variables or each.id in made}
    if is_write and target:
        written = next((each.id for each in ast.walk(target) if isinstance(each, ast.Name)), None)
        lines += [f"return {written}"] if written else []
        around = f"{written} = {{}}" if isinstance(target, ast.Name) else around
    function = "\n    ".join([f"def {name}({', '.join(inputs)}):", *lines])
    return function, around.replace("{}", f"{name}({', '.join(inputs.values())})")


def _makes_an_input(call: ast.Call) -> bool:
    name = ast.unparse(call.func)
    return any(pattern.fullmatch(f"torch.{name}" if name.startswith("nn.") else name) for pattern in _MAKERS)


def _variables(statements: list[ast.stmt]) -> set[str]:
    assigned = (each for each in statements if isinstance(each, ast.Assign | ast.AnnAssign))
    return {
        node.id
        for each in assigned
        for node in ast.walk(each)
        if isinstance(getattr(node, "ctx", None), ast.Store) and isinstance(node, ast.Name)
    }


def _bound_by(statement: ast.Import) -> set[str]:
    return {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
