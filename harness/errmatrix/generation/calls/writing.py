"""Writing a call tree as a standalone script."""

import json
import keyword
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile

from msgspec.structs import replace

from errmatrix.catalogue.misuse import IMPORTS
from errmatrix.catalogue.source import image
from errmatrix.generation.calls.arrays import array_text, has_mark_inside, number_text, operand
from errmatrix.generation.calls.program import Program
from errmatrix.generation.calls.tree import Array, Buffer, Call, Constant, Container, File, Image, Node, Path, Place
from errmatrix.inside.arrays import ADAPTERS
from errmatrix.inside.arrays.adapter import commas
from errmatrix.inside.parameters import RECEIVER, role_of

# How a script names each module. The first match wins, so a submodule comes before its parent.
ALIASES = {
    "torch.nn.functional.": "F.",
    "torch.nn.": "nn.",
    "torchvision.transforms.functional.": "TF.",
    "torchvision.transforms.v2.": "v2.",
    "torchvision.transforms.": "transforms.",
    "PIL.": "",
    **{f"{each.module}.": f"{each.alias}." for each in ADAPTERS.values()},
}
_NAME = re.compile(r"(?<![\w.\"'])[A-Za-z_]\w*")
_PROPERTIES = ("T", "mT", "H", "mH", "real", "imag")
_SEED_TORCH = "torch.manual_seed(0)"
_RANDOM = {re.compile(r"\btorch\.rand"): _SEED_TORCH, re.compile(r"\bnp\.random\."): "np.random.seed(0)"}
_TORCH = re.compile(r"\b(?:torch|torchvision|transforms|v2|TF)\b")
_BUILTINS = ("max", "min", "list", "print", "bytes", "float", "complex")


class Unwritable(Exception):
    """The call has an argument that a script cannot make."""


def short_name(dotted: str) -> str:
    return next(
        (alias + dotted.removeprefix(module) for module, alias in ALIASES.items() if dotted.startswith(module)), dotted
    )


def long_name(written: str) -> str:
    """Expand a short name such as `np.sum` or `Image.new` to its full dotted name, for unambiguous aliases only."""
    first, dot, rest = written.partition(".")
    module = next((each.module for each in ADAPTERS.values() if each.alias == first and dot), first)
    return re.sub(r"^(?=Image[A-Za-z]*\.)", "PIL.", module + dot + rest)


def names_in(*sources: str) -> set[str]:
    return set(_NAME.findall(" ".join(sources)))


@lru_cache(maxsize=4096)
def write(program: Program) -> tuple[str, int]:
    """Return the program's script and the line number of its call."""
    writer = Writer(program)
    if not program.backward:
        return writer.script(writer.statement())
    result = writer.unused("result")
    return writer.script(f"{result} = {writer.first_output()}", f"{result}.sum().backward()")


class Writer:
    """Writes one call. Each array and image gets a line of its own, so that a failure there is not the call's.

    `variables` maps their paths to their names. With `defers_marks`, statements in `later` set the marked elements.
    """

    def __init__(self, program: Program, *, defers_marks: bool = False) -> None:
        self.program, self._defers_marks = program, defers_marks
        self.lines: list[str] = []
        self.later: list[str] = []
        self.variables: dict[Path, str] = {}
        self._taken = {*IMPORTS, *_BUILTINS, *names_in(*program.setup)}
        arrays = [place for place in program.given if isinstance(place.node, Array | Image)]
        # Only the first float array requires a gradient. Later ones, such as a running mean, may not allow it.
        first_float = next((each for each in arrays if isinstance(each.node, Array) and each.node.is_floating), None)
        shared: dict[Node, str] = {}
        for place in arrays:
            node = place.node
            assert isinstance(node, Array | Image)
            if isinstance(node, Array) and program.backward and place is first_float:
                node = replace(node, needs_grad=True)
            if name := shared.get(node) if node.identity is not None else None:
                self.variables[place.path] = name
            elif not (isinstance(node, Array) and node.is_lists):
                self.variables[place.path] = shared[node] = self._assign(place, node)

    def unused(self, stem: str) -> str:
        numbered = (f"{stem}{number}" for number in range(2, len(self._taken) + 3))
        name = next(each for each in (stem, *numbered) if each not in self._taken)
        self._taken.add(name)
        return name

    def statement(self, texts: dict[Path, str] | None = None) -> str:
        """Return the source of the call, with `texts` in place of the values at their paths."""
        return self._text(self.program.call, (), {**self.variables, **(texts or {})})

    def value(self, path: Path, node: Node) -> str:
        """Return the source of one of the call's values."""
        return self._text(node, path, self.variables)

    def first_output(self, texts: dict[Path, str] | None = None) -> str:
        """Return the `statement`, followed by `[0]` if the call returns several values."""
        return self.statement(texts) + ("[0]" if isinstance(self.program.result, Container) else "")

    def script(self, call: str, after: str = "", before: Sequence[str] = ()) -> tuple[str, int]:
        lines = [*self.program.setup, *self.lines, *before]
        return with_imports(lines, call, after, is_random=self.program.is_random)

    def _assign(self, place: Place, node: Array | Image) -> str:
        is_later = isinstance(node, Array) and node.mark and (self._defers_marks or not has_mark_inside(node))
        text = (
            self._image(node) if isinstance(node, Image) else array_text(replace(node, mark=None) if is_later else node)
        )
        if text.isidentifier():
            if not (is_later and isinstance(node, Array)):
                return text
            text = node.adapter.copied(text)
        name = self.unused(_variable(place, node))
        self.lines.append(f"{name} = {text}")
        if isinstance(node, Array) and node.mark and is_later:
            data = ".data" if self._defers_marks or node.needs_grad else ""
            setting = node.adapter.assignment(name + data, commas(node.mark[0]) or "...", number_text(node.mark[1]))
            (self.later if self._defers_marks else self.lines).append(setting)
        return name

    def _image(self, node: Image) -> str:
        if node.cut_off:
            gradient = f'Image.linear_gradient("L").convert("{node.mode}")'
            self.lines += ["file = io.BytesIO()", f'{gradient}.save(file, "{node.cut_off}")']
            return "Image.open(io.BytesIO(file.getvalue()[: file.tell() // 2]))"
        return node.source or image(node.mode, *node.shape)

    def _text(self, node: Node, path: Path, texts: dict[Path, str]) -> str:
        if path in texts:
            return texts[path]
        if isinstance(node, Call):
            return self._call(node, path, texts)
        if isinstance(node, Container):
            return self._container(node, [self._text(item, (*path, at), texts) for at, item in enumerate(node.items)])
        if isinstance(node, Constant):
            return json.dumps(node.value, ensure_ascii=False) if isinstance(node.value, str) else repr(node.value)
        if isinstance(node, Array):
            return array_text(node)
        if isinstance(node, Buffer):
            return node.source or f"{node.kind}({node.length})"
        if isinstance(node, File):
            if self.program.call.name == "open":
                return 'io.BytesIO(b"not an image")'
            return f'"out{node.suffix}"' if node.suffix else "io.BytesIO()"
        if not node.source:
            raise Unwritable(f"a script cannot make its {getattr(node, 'what', '')} argument")
        return node.source if self.program.setup else short_name(node.source)

    @staticmethod
    def _container(node: Container, items: list[str]) -> str:
        if node.kind == "dict":
            return f"{{{', '.join(f'{json.dumps(key)}: {item}' for key, item in zip(node.keys, items, strict=True))}}}"
        brackets = {
            "list": "[{}]",
            "slice": "slice({})",
            "spread": "{}",
            "tuple": "({},)" if len(items) == 1 else "({})",
        }
        return brackets[node.kind].format(commas(items))

    def _call(self, call: Call, path: Path, texts: dict[Path, str]) -> str:
        parts, by_name = [], False
        for at, argument in enumerate(call.arguments):
            # Once one argument is left out, the later ones go by their names.
            by_name = by_name or argument.is_keyword or not argument.is_given
            if argument.is_given:
                text = self._text(argument.value, (*path, at), texts)
                parts.append(f"{argument.name}={text}" if by_name else text)
        if not call.method:
            function = call.function if self.program.setup else short_name(call.function)
            return f"{function}({commas([each for each in parts if each])})"
        owner = operand(parts[0])
        if call.method in ("__getitem__", "__setitem__"):
            subscript = f"{owner}[{self._key(call.arguments[1].value, (*path, 1), texts)}]"
            return subscript if call.method == "__getitem__" else f"{subscript} = {parts[2]}"
        if call.method in _PROPERTIES:
            return f"{owner}.{call.method}"
        function = owner if call.method == "__call__" else f"{owner}.{call.method}"
        return f"{function}({commas([each for each in parts[1:] if each])})"

    def _key(self, node: Node, path: Path, texts: dict[Path, str]) -> str:
        if not isinstance(node, Container) or node.kind not in ("tuple", "slice") or not node.items:
            return self._text(node, path, texts)
        items = [self._key(item, (*path, at), texts) for at, item in enumerate(node.items)]
        if node.kind == "tuple":
            return commas(items) + ("," if len(items) == 1 and isinstance(node.items[0], Container) else "")
        start, stop, step = ("" if item == "None" else item for item in items)
        return f"{start}:{stop}:{step}" if step else f"{start}:{stop}"


def _variable(place: Place, node: Array | Image) -> str:
    """Name a value's variable after its parameter (`tensors[1]` gives `tensors1`), or its type if that says more."""
    name = place.name
    if (
        role_of(name) == RECEIVER
        or name in ("tensor", "obj", "args")
        or not name.isidentifier()
        or keyword.iskeyword(name)
    ):
        name = "image" if isinstance(node, Image) else node.adapter.variable
        name = "ids" if name == "x" and isinstance(node, Array) and node.mark and node.may_be_indices else name
    return name + "".join(map(str, place.subscripts))


def with_imports(before: Sequence[str], call: str, after: str = "", *, is_random: bool = False) -> tuple[str, int]:
    """Return a script with the imports and random seeding that it needs, and the line number of its call."""
    own_imports = list(takewhile(lambda line: line.startswith(("import ", "from ")), before))
    statements = [line for line in before[len(own_imports) :] if line]
    text = "\n".join([*before, call, after])
    if "seed(" not in text:
        seeding = [line for pattern, line in _RANDOM.items() if pattern.search(text)]
        statements[:0] = seeding or ([_SEED_TORCH] if is_random and _TORCH.search(text) else [])
    used = names_in(*statements, call, after) | (
        {"torchvision"} if re.search(r"torch\.ops\.(?:torchvision|image)\.", text) else set()
    )
    missing = [line for name, line in IMPORTS.items() if name in used and not _binds(text, name)]
    head = "".join(
        f"{line}\n" for line in (*missing, *own_imports, *([""] if missing or own_imports else []), *statements)
    )
    return f"{head}{call}\n" + (f"{after}\n" if after else ""), head.count("\n") + 1


def _binds(text: str, name: str) -> bool:
    """Whether a user's script has an import or a variable of that name."""
    imported = (
        rf"\s*(?:import {name}(?:\.[\w.]+)?$|import .*(?:as |, ){name}\b|import {name},|from .* import .*\b{name}\b)"
    )
    return bool(re.search(rf"(?m)^(?:{imported}|(?:def |class ){name}\b|{name} =)", text))
