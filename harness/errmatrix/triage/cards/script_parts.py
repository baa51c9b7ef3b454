"""Splitting a script's text into statements, from which a test is assembled."""

import ast
import io
import re
import tokenize
from dataclasses import dataclass

from errmatrix.common.scripts import parse

INDENT = "    "


@dataclass(frozen=True)
class Statement:
    """A top-level statement. `text` adds the comments above and statements sharing its lines; `node` is the last."""

    first: int
    last: int
    text: str
    node: ast.stmt

    @property
    def is_import(self) -> bool:
        return all(isinstance(each, ast.Import | ast.ImportFrom) for each in parse(self.text).body)


def statements_of(source: str) -> list[Statement]:
    lines, nodes = source.split("\n"), parse(source).body
    found: list[Statement] = []
    for place, node in enumerate(nodes):
        last = node.end_lineno or node.lineno
        if place + 1 == len(nodes) or nodes[place + 1].lineno > last:
            done = found[-1].last if found else 0
            found.append(Statement(done + 1, last, "\n".join(lines[done:last]).strip("\n"), node))
    return found


def keeping_result(statements: list[Statement], synchronisation: str | None) -> list[str]:
    """Return the statements' texts, edited so that `result` holds the last expression or assignment's target."""
    texts = [each.text for each in statements]
    for place, statement in reversed(list(enumerate(statements))):
        node = statement.node
        if isinstance(node, ast.Expr) and statement.text != synchronisation:
            lines = statement.text.split("\n")
            at = node.lineno - statement.last - 1
            line = lines[at].encode()
            lines[at] = (line[: node.col_offset] + b"result = " + line[node.col_offset :]).decode()
            return [*texts[:place], "\n".join(lines), *texts[place + 1 :]]
        if isinstance(node, ast.Assign | ast.AugAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            name = re.search(r"\w+", ast.unparse(target))
            return texts if not name or name[0] == "result" else [*texts, f"result = {name[0]}"]
    return [*texts, "result = None"]


def indented(texts: list[str]) -> str:
    """Join the texts and indent them one level, except for lines inside a string, whose value would change."""
    source = "\n".join(texts)
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    inside = {number for token in tokens for number in range(token.start[0] + 1, token.end[0] + 1)}
    numbered = enumerate(source.split("\n"), 1)
    return "\n".join(line if number in inside or not line else INDENT + line for number, line in numbered)
