"""Following the user's lines while one sample is loaded, to find the first at which some trait appears."""

from __future__ import annotations

import ast
import contextlib
import functools
import linecache
import os
import sys
from types import FrameType
from typing import Any, Callable, Iterator, NamedTuple

from ..names import is_a
from .collation import parts_of
from .origins import shape_of
from .stacks import UsersLine, is_users

MOST_LINES = 20_000


class Seen(NamedTuple):
    """A value as a line left it. `name` is its variable, or empty for what the line returned."""

    place: UsersLine
    name: str
    form: dict[str, Any]
    path: str | None
    code: str


class Loading:
    """One loading of a sample. `origins` has, by id, where each value with the trait first had it."""

    def __init__(self, has_trait: Callable[[Any], bool] = lambda _: False) -> None:
        self._has_trait = has_trait
        self.origins: dict[int, tuple[Any, Seen]] = {}
        self.seen: list[Seen] = []
        self.used_last: list[Any] = []
        self.sample: Any = None
        self.error: Exception | None = None
        # For each of the user's frames: the line under way, the values with the trait that it uses, and its variables.
        self._lines: dict[FrameType, tuple[int, list[Any], dict[str, Any]]] = {}
        self._path: str | None = None

    def run(self, load: Callable[[], Any]) -> Loading:
        sys.settrace(lambda frame, *event: self._step(frame, *event) if is_users(frame.f_code.co_filename) else None)
        try:
            self.sample = load()
        except Exception as error:
            self.error = error
        finally:
            sys.settrace(None)
        return self

    def origin_of(self, value: Any) -> Seen | None:
        return self.origins[id(value)][1] if id(value) in self.origins else None

    def _step(self, frame: FrameType, event: str, returned: Any) -> Any:
        caller = next((each for each in _callers(frame) if each in self._lines), None)
        variables = dict(frame.f_locals)
        with contextlib.suppress(Exception):
            if event == "call" and caller:  # Its arguments were made on the caller's line.
                self._note(caller, [("", each) for each in variables.values() if shape_of(each) is not None])
            elif event in ("line", "return") and frame in self._lines:
                before = self._lines[frame][2]
                self._note(frame, [(name, each) for name, each in variables.items() if _is_new(each, before.get(name))])
                self._note(frame, [("", returned)] if event == "return" else [])
            if event == "return" and caller:
                self._lines[caller][1].extend(each for _, each in parts_of(returned) if id(each) in self.origins)
            if event == "line":
                names = _statement_at(frame.f_code.co_filename, frame.f_lineno)[2]
                parts = (part for name, key in names for part in parts_of(_item_of(variables.get(name), key)))
                used = [each for _, each in parts if id(each) in self.origins]
                self._lines[frame], self.used_last = (frame.f_lineno, used, variables), used
        return self._step if len(self.seen) < MOST_LINES else None

    def _note(self, frame: FrameType, values: list[tuple[str, Any]]) -> None:
        line, used, before = self._lines[frame]
        first, code, _ = _statement_at(frame.f_code.co_filename, line)
        place = UsersLine(frame.f_code.co_filename, first, frame.f_code.co_name)
        for name, whole in values:
            for route, value in parts_of(whole):
                self._path = _file_of(value) or self._path
                seen = Seen(place, name and name + route, form_of(value), self._path, code)
                self.seen += [seen] if seen.form and whole is not before.get(name) else []
                if id(value) not in self.origins and self._has_trait(value):
                    source = max(used, key=functools.partial(likeness, value), default=None)
                    self.origins[id(value)] = value, seen if source is None else self.origins[id(source)][1]


def form_of(value: Any) -> dict[str, Any]:
    """What samples should have in common: the sort of an array, its dtype or mode, and its shape. Empty for others."""
    if is_a(value, "PIL.Image.Image"):
        return {"sort": "an image", "mode": value.mode, "shape": list(value.size)}
    if isinstance(value, (bytes, bytearray, list)):
        return {"sort": "a list" if isinstance(value, list) else "a buffer", "mode": "", "shape": [len(value)]}
    if (shape := shape_of(value)) is None:
        return {}
    sort = "a tensor" if is_a(value, "torch.Tensor") else "an array"
    return {"sort": sort, "mode": str(value.dtype).rpartition(".")[2], "shape": list(shape)}


def _item_of(value: Any, key: Any) -> Any:
    return value.get(key) if key is not None and type(value) is dict else value


def _is_new(value: Any, before: Any) -> bool:
    """An array counts as new after every line, which may have written to it."""
    return value is not before or shape_of(value) is not None or isinstance(value, (list, dict))


def likeness(value: Any, other: Any) -> int:
    """How likely it is that `value` was made from `other`: 2 for the same elements, and 1 for as many."""
    if _count_of(value) != _count_of(other):
        return 0
    with contextlib.suppress(Exception):
        numpy = sys.modules["numpy"]
        return 1 + int(numpy.array_equal(numpy.asarray(value).ravel(), numpy.asarray(other).ravel()))
    return 1


def _count_of(value: Any) -> int:
    bands = len(value.getbands()) if is_a(value, "PIL.Image.Image") else 1
    return functools.reduce(int.__mul__, map(int, shape_of(value) or ()), bands)


def _file_of(value: Any) -> str | None:
    name = getattr(value, "filename", None) if is_a(value, "PIL.Image.Image") else value
    return str(name) if isinstance(name, (str, os.PathLike)) and os.path.isfile(name) else None


def _callers(frame: Any) -> Iterator[FrameType]:
    while frame := frame.f_back:
        yield frame


@functools.lru_cache(maxsize=None)
def _statement_at(file: str, line: int) -> tuple[int, str, list[tuple[str, Any]]]:
    """Return the first line, the source and the variables of the statement on a line, each with any constant key."""
    source = "".join(linecache.getlines(file))
    for each in ast.walk(ast.parse(source)):
        if isinstance(each, ast.stmt) and each.lineno <= line <= (each.end_lineno or 0):
            is_simple = not hasattr(each, "body")
            if is_simple or (each.lineno == line and not isinstance(each, (ast.FunctionDef, ast.ClassDef))):
                own = each if is_simple else getattr(each, "iter", None) or getattr(each, "test", None) or each
                subscripts = (node for node in ast.walk(own) if isinstance(node, ast.Subscript))
                keys = {node.value: node.slice.value for node in subscripts if isinstance(node.slice, ast.Constant)}
                names = [(node.id, keys.get(node)) for node in ast.walk(own) if isinstance(node, ast.Name)]
                return each.lineno, ast.get_source_segment(source, own) or "", names
    return line, linecache.getline(file, line), []
