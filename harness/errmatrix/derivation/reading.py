"""From a user's script to the seed of its last call."""

import ast
import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import msgspec

from errmatrix.derivation.seed import SLOT, Argument, Seed, Value
from errmatrix.errors import UsageError
from errmatrix.execution.client import Job, Worker
from errmatrix.files import read_text
from errmatrix.messages import describe
from errmatrix.model import Outcome, Script
from errmatrix.scripts import parse
from errmatrix.text import one_line

# What draws random numbers, and the statement that makes it draw the same in every run.
_RANDOM = {r"\btorch\.(?:rand|normal)|\bnn\.[A-Z]": "torch.manual_seed(0)", r"\bnp\.random\.": "np.random.seed(0)"}


class _Parameter(msgspec.Struct):
    name: str
    is_positional: bool
    default: Value


class _Answer(msgspec.Struct):
    operation: str
    parameters: list[_Parameter]
    values: list[Value]
    result: Value
    returns_several: bool
    is_repeatable: bool


@dataclass(frozen=True)
class _Place:
    """One expression of the call: the receiver (no `key`), an argument, or the `item` of a list that is written out."""

    node: ast.expr
    key: int | str | None = None
    item: int | None = None


@dataclass(frozen=True)
class ValidCall:
    """A script that ends in a call, split there."""

    path: Path
    source: str
    setup: str
    call: ast.Call

    @classmethod
    def read(cls, path: Path) -> "ValidCall":
        source = read_text(path).replace("\r\n", "\n")
        try:
            statements = parse(source).body
        except (SyntaxError, ValueError) as error:
            raise UsageError(f"{path} is not Python: {error}. Mend it there.") from error
        call = getattr(statements[-1], "value", None) if statements else None
        while isinstance(call, ast.Call) and ast.unparse(call.func) == "print" and len(call.args) == 1:
            call = call.args[0]
        if not isinstance(call, ast.Call):
            where = f"{path}, line {statements[-1].lineno}, is not a call" if statements else f"{path} is empty"
            raise UsageError(f"{where}. End the script with the valid call to probe, at its top level.")
        setup = [*map(ast.unparse, statements[:-1]), *_take_out_calls(call, source)]
        return cls(path, source, "\n".join(setup), call)

    def seed_in(self, worker: Worker) -> Seed:
        """Run the call, and see what its arguments are. Raises UsageError if it fails."""
        [own] = worker.run([Job(self._as_it_runs(worker, self.source), control=True, alone=True)])
        if own.kind != "accepted":
            raise UsageError(self._complaint(own, worker))
        places = list(self._places())
        [asked] = worker.run([Job(self._as_it_runs(worker, self._question(places)), alone=True)])
        try:
            answer = msgspec.json.decode(asked.message or "", type=_Answer)
        except msgspec.DecodeError:
            raise UsageError(
                f"The last call of {self.path} works once, but could not be examined: "
                f"{one_line(describe(asked), 300).rstrip('.')}. Probe a call that can be made twice, on small values."
            ) from None
        owner = ast.unparse(self.call.func.value) if isinstance(self.call.func, ast.Attribute) else ""
        is_dotted = all(part.isidentifier() for part in owner.split("."))
        is_function = is_dotted and answer.values[0].kind == "other"
        return Seed(
            setup=_with_fixed_seeds(self.setup),
            operation=f"{owner}.{answer.operation}" if is_function else answer.operation,
            arguments=(*self._given(places, answer), *self._omitted(answer.parameters)),
            result=answer.result,
            returns_several=answer.returns_several,
            is_repeatable=answer.is_repeatable,
        )

    def _complaint(self, outcome: Outcome, worker: Worker) -> str:
        line = f", line {outcome.line}," if outcome.line else ""
        way_out = "Raise --timeout." if outcome.kind == "hung" else "probe needs a script that works; `try` runs any."
        if outcome.type == "ModuleNotFoundError":
            way_out = "Name an interpreter that has it with --python, or add it with --torch, --pillow or --package."
        elif outcome.type == "FileNotFoundError" or "'__file__'" in (outcome.message or ""):
            way_out = "It runs in an empty folder and has no __file__, so give whole paths."
        failure = one_line(describe(outcome), 300).rstrip(".")
        return f"{self.path}{line} fails as it is in {worker.environment.name}: {failure}. {way_out}"

    @staticmethod
    def _as_it_runs(worker: Worker, source: str) -> Script:
        texts = worker.runtime.rewrite(Script(source), source)
        return texts.script if texts else Script(source)

    def _places(self) -> Iterator[_Place]:
        if isinstance(self.call.func, ast.Attribute):
            yield _Place(self.call.func.value)
        given: list[tuple[int | str, ast.expr]] = list(enumerate(self._positional()))
        given += [(keyword.arg, keyword.value) for keyword in self.call.keywords if keyword.arg]
        for key, node in given:
            yield _Place(node, key)
            for item, element in enumerate(node.elts if isinstance(node, ast.List | ast.Tuple) else ()):
                if not isinstance(element, ast.Starred | ast.Constant):
                    yield _Place(element, key, item)

    def _positional(self) -> list[ast.expr]:
        """Those before any `*arguments`, after which no place is known."""
        starred = [place for place, node in enumerate(self.call.args) if isinstance(node, ast.Starred)]
        return self.call.args[: min(starred, default=len(self.call.args))]

    def _question(self, places: list[_Place]) -> str:
        def listing(nodes: list[ast.expr]) -> str:
            return ast.unparse(ast.List(nodes))

        function = ast.unparse(self.call.func)
        name = getattr(self.call.func, "attr", None) or getattr(self.call.func, "id", "call")
        return (
            f"{self.setup}\n"
            f"__import__('importlib').import_module('_errmatrix_worker.calls').report({function}, {name!r}, "
            f"{listing([place.node for place in places])}, {listing(self._positional())}, "
            f"lambda: {ast.unparse(self.call)})\n"
        )

    def _given(self, places: list[_Place], answer: _Answer) -> Iterator[Argument]:
        names = [each.name for each in answer.parameters if each.is_positional]
        for place, value in zip(places, answer.values, strict=True):
            is_own_place = place.key is not None and place.item is None
            if value.kind == "other" or not (is_own_place or value.kind in ("tensor", "array", "image")):
                continue
            if isinstance(place.key, int):
                name = names[place.key] if place.key < len(names) else ""
            else:
                name = place.key or "self"
            label = name or f"argument {int(place.key or 0) + 1}"
            label += "" if place.item is None else f"[{place.item}]"
            yield Argument(label, name, ast.unparse(place.node), self._call_without(place.node), value)

    def _omitted(self, parameters: list[_Parameter]) -> Iterator[Argument]:
        """A number that is left to its default, such as a stride, can be broken too."""
        if len(self._positional()) < len(self.call.args) or not all(keyword.arg for keyword in self.call.keywords):
            return
        given = {keyword.arg for keyword in self.call.keywords}
        given.update([each.name for each in parameters if each.is_positional][: len(self.call.args)])
        for each in parameters:
            if each.name not in given and each.default.numbers:
                numbers = each.default.numbers
                keywords = [*self.call.keywords, ast.keyword(each.name, ast.Name(SLOT))]
                call = ast.unparse(ast.Call(self.call.func, self.call.args, keywords))
                source = str(numbers[0] if each.default.kind == "integer" else numbers)
                yield Argument(each.name, each.name, source, call, each.default)

    def _call_without(self, node: ast.expr) -> str:
        # The memo makes the copy hold the slot wherever the original holds the node.
        return ast.unparse(copy.deepcopy(self.call, {id(node): ast.Name(SLOT)}))


def _take_out_calls(call: ast.Call, source: str) -> list[str]:
    """Give each argument that is itself computed a variable, so that it is computed once. Returns those lines."""
    names = (name for number in count(1) if (name := f"value{number}") not in source)
    lines = []

    def named(node: ast.expr) -> ast.expr:
        if isinstance(node, ast.List | ast.Tuple):
            node.elts = list(map(named, node.elts))
        elif not isinstance(node, ast.Starred | ast.Lambda) and any(isinstance(n, ast.Call) for n in ast.walk(node)):
            name = next(names)
            lines.append(f"{name} = {ast.unparse(node)}")
            return ast.Name(name)
        return node

    if isinstance(call.func, ast.Attribute):
        call.func.value = named(call.func.value)
    else:
        call.func = named(call.func)
    call.args = list(map(named, call.args))
    for keyword in call.keywords:
        keyword.value = named(keyword.value)
    return lines


def _with_fixed_seeds(setup: str) -> str:
    """A saved case has to give the same outcome every time."""
    lines = setup.split("\n")
    start = next((place for place, line in enumerate(lines) if not line.startswith(("import ", "from "))), 0)
    seeding = [line for pattern, line in _RANDOM.items() if re.search(pattern, setup) and "seed(" not in setup]
    return "\n".join([*lines[:start], *seeding, *lines[start:]])
