"""Rewriting a script to put its tensors on another device. Text is only added, so the formatting is kept."""

import ast
import io
import re
import tokenize
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from itertools import pairwise

from msgspec.structs import replace

from errmatrix.common.model import Rewritten, Script
from errmatrix.common.scripts import parse
from errmatrix.running.runtimes import torch_calls

# A line from 1, and a column in bytes, as `ast` counts them.
Position = tuple[int, int]
# What these names mean in a text with no import of its own, such as a `legitimate_if`.
_USUAL_NAMES = {"nn": "torch.nn", "np": "numpy"}
_NAMES_A_GPU = re.compile(r"""["']cuda(?::\d+)?["']|\.cuda\(""")


def rewrite_repro(
    script: Script, control: str, grading: Script | None, device: str, synchronisation: str | None = None
) -> Rewritten:
    """Rewrite a repro's scripts for `device`. Each gets `synchronisation` after its call and at its end."""
    return rewrite_each(script, control, grading, lambda each, later: _rewrite(each, later, device, synchronisation))


def rewrite_each(
    script: Script, control: str, grading: Script | None, rewrite: Callable[[Script, int], Script]
) -> Rewritten:
    """Call `rewrite` with each of a repro's scripts, and the number of statements that follow its wrong call."""
    later = _statements_after_call(script)
    return Rewritten(
        rewrite(script, later),
        rewrite(Script(control), later).source,
        rewrite(grading, _statements_after_call(grading)) if grading else None,
    )


def _statements_after_call(script: Script) -> int:
    try:
        return sum(statement.lineno > script.line for statement in parse(script.source).body) if script.line else 0
    except (SyntaxError, ValueError, RecursionError):
        return 0


@lru_cache(maxsize=8192)
def _rewrite(script: Script, later: int, device: str, synchronisation: str | None) -> Script:
    try:
        placing = _Placing(script.source, device)
        check = script.legitimate_if and _Placing(script.legitimate_if.strip(), device, placing).text()
    except (SyntaxError, ValueError, RecursionError):  # Running it reports that.
        return script
    lines, line = placing.text().rstrip("\n").split("\n"), script.line
    statements = placing.tree.body
    if synchronisation and statements:
        call = statements[max(0, len(statements) - 1 - later)]
        for end in sorted({call.end_lineno or 0, len(lines)}, reverse=True):
            lines.insert(end, synchronisation)
        if placing.aliases.get("torch") != "torch":
            first = next(each for each in statements if getattr(each, "module", None) != "__future__")
            lines.insert(first.lineno - 1, "import torch")
            line += 1 if line else 0
    return replace(script, source="\n".join(lines) + "\n", line=line, legitimate_if=check)


class _Placing:
    """Rewrites one source text for a device. For an expression, `outer` is the script whose names it uses."""

    def __init__(self, source: str, device: str, outer: "_Placing | None" = None) -> None:
        self.source, self.device = source, device
        self.tree = parse(source)
        self.nodes = list(_walk(self.tree))
        self.aliases: dict[str, str] = dict(outer.aliases) if outer else {}
        self.values: defaultdict[str, list[ast.expr]] = defaultdict(list)
        for node in self.nodes:
            self._learn(node)
        # Where a script names the GPU itself, what it leaves on either side is the point of its case.
        self.places_itself = bool(_NAMES_A_GPU.search((outer or self).source))
        self._stays_on_host: set[ast.expr] = set()
        self._additions: list[tuple[Position, str]] = []

    def text(self) -> str:
        calls = [node for node in self.nodes if isinstance(node, ast.Call)]
        copies = [] if self.places_itself else self._plan_host_values(calls)
        for call in reversed(calls):  # Inner calls first.
            self._place(call)
        for value in copies:
            self._copy_to_host(value)
        lines = [line.encode() for line in self.source.split("\n")]
        self._additions.sort(key=lambda each: each[0])  # Of two in one place, the earlier stays first.
        for (line, column), addition in reversed(self._additions):
            lines[line - 1] = lines[line - 1][:column] + addition.encode() + lines[line - 1][column:]
        return b"\n".join(lines).decode()

    def _learn(self, node: ast.AST) -> None:
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                self.aliases[alias.asname or top] = alias.name if alias.asname else top
        elif isinstance(node, ast.ImportFrom):
            self.aliases.update({alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names})
        elif isinstance(node, ast.Assign):
            for target in node.targets:
                for name, value in _assignments(target, node.value):
                    self.values[name].append(value)

    def _dotted(self, node: ast.expr) -> str:
        """Return an expression's dotted name with import aliases resolved, or "" if it is not a name."""
        if isinstance(node, ast.Name):
            return self.aliases.get(node.id) or _USUAL_NAMES.get(node.id, node.id)
        if isinstance(node, ast.Attribute) and (owner := self._dotted(node.value)):
            return f"{owner}.{node.attr}"
        return ""

    def _place(self, call: ast.Call) -> None:
        name, keywords = self._dotted(call.func), {keyword.arg for keyword in call.keywords}
        if call in self._stays_on_host or keywords & {"device", "pin_memory"}:
            return
        has_size = name == torch_calls.SIZED_FACTORY and (len(call.args) > 2 or "size" in keywords)
        if torch_calls.FACTORIES.fullmatch(name) or has_size:
            self._add_keyword(call, f'device="{self.device}"')
        elif torch_calls.HOST_FACTORIES.fullmatch(name) or torch_calls.LAYERS.fullmatch(name):
            self._additions.append((_end(call), ".cuda()" if self.device == "cuda" else f'.to("{self.device}")'))

    def _plan_host_values(self, calls: list[ast.Call]) -> list[ast.expr]:
        """Mark the tensors that only the host uses to be created there. Return the others that need `.cpu()`."""
        wanted = [value for call in calls for value in self._host_values(call) if self._is_tensor(value)]
        reads = Counter(each.id for each in self.nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load))
        host_reads = Counter(each.id for each in wanted if isinstance(each, ast.Name))
        copies = []
        for value in wanted:
            only_for_host = isinstance(value, ast.Name) and reads[value.id] == host_reads[value.id]
            sources = self.values[value.id] if isinstance(value, ast.Name) and only_for_host else [value]
            if all(map(self._is_made_from_scratch, sources)):
                self._stays_on_host.update(sources)
            else:
                copies.append(value)
        return copies

    def _host_values(self, call: ast.Call) -> Iterator[ast.expr]:
        name = self._dotted(call.func)
        last_name = call.func.attr if isinstance(call.func, ast.Attribute) else name.rpartition(".")[2]
        if name in torch_calls.HOST_READERS:
            yield from call.args[:1]
        elif isinstance(call.func, ast.Attribute) and last_name in torch_calls.HOST_METHODS:
            yield call.func.value
        elif last_name in torch_calls.HOST_ARGUMENTS:
            place, keywords = torch_calls.HOST_ARGUMENTS[last_name]
            if not name.startswith(("torch.", "torchvision.")):  # A method, whose first argument is its tensor.
                place -= 1
            yield from call.args[place : place + 1] if place >= 0 else ()
            yield from (keyword.value for keyword in call.keywords if keyword.arg in keywords)

    def _is_made_from_scratch(self, node: ast.expr) -> bool:
        if not isinstance(node, ast.Call) or any(map(self._is_tensor, node.args)):
            return False
        name = self._dotted(node.func)
        return bool(torch_calls.FACTORIES.fullmatch(name) or torch_calls.HOST_FACTORIES.fullmatch(name))

    def _is_tensor(self, node: ast.expr, seen: frozenset[str] = frozenset()) -> bool:
        """Whether an expression is a tensor, as far as the source shows."""
        if isinstance(node, ast.Name):
            values = () if node.id in seen else self.values.get(node.id, ())
            return any(self._is_tensor(value, seen | {node.id}) for value in values)
        if isinstance(node, ast.Call):
            name = self._dotted(node.func)
            if name.startswith(("torch.", "torchvision.")) and name.rpartition(".")[2].islower():
                return name.rpartition(".")[2] not in torch_calls.NOT_TENSORS
            if torch_calls.HOST_FACTORIES.fullmatch(name):
                return True
            return isinstance(node.func, ast.Attribute) and self._is_tensor(node.func, seen)
        if isinstance(node, ast.Attribute):
            return node.attr not in torch_calls.NOT_TENSORS and self._is_tensor(node.value, seen)
        if isinstance(node, ast.Subscript):
            return self._is_tensor(node.value, seen)
        if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare):
            operands = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
            return any(self._is_tensor(operand, seen) for operand in operands)
        return False

    def _copy_to_host(self, value: ast.expr) -> None:
        if isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute) and value.func.attr == "cpu":
            return
        if isinstance(value, ast.Name | ast.Call | ast.Attribute | ast.Subscript):
            self._additions.append((_end(value), ".cpu()"))
        else:
            self._additions += [((value.lineno, value.col_offset), "("), (_end(value), ").cpu()")]

    def _add_keyword(self, call: ast.Call, keyword: str) -> None:
        """Add a keyword right after a call's last argument, since a comment may precede the closing bracket."""
        place, token = self._token_before[_end(call)]
        self._additions.append((place, {"(": "", ",": " "}.get(token, ", ") + keyword))

    @cached_property
    def _token_before(self) -> dict[Position, tuple[Position, str]]:
        """A map from the end of each token to the end and the text of the token before it."""
        lines = self.source.split("\n")
        tokens = [
            ((token.end[0], len(lines[token.end[0] - 1][: token.end[1]].encode())), token.string)
            for token in tokenize.generate_tokens(io.StringIO(self.source).readline)
            if token.string.strip() and token.type != tokenize.COMMENT
        ]
        return {end: before for before, (end, _) in pairwise(tokens)}


def _walk(node: ast.AST) -> Iterator[ast.AST]:
    """Yield a node, then its descendants, but not those of an f-string, whose positions are unreliable."""
    yield node
    if not isinstance(node, ast.JoinedStr):
        for child in ast.iter_child_nodes(node):
            yield from _walk(child)


def _assignments(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.expr]]:
    if isinstance(target, ast.Name):
        yield target.id, value
    elif isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        for each_target, each_value in zip(target.elts, value.elts, strict=False):
            yield from _assignments(each_target, each_value)


def _end(node: ast.expr) -> Position:
    return node.end_lineno or 0, node.end_col_offset or 0
