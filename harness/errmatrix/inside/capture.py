"""Reading live values into a call tree, as the JSON that `generation/calls/tree.py` decodes.

Seeds, `probe` and `diagnose` all read their calls here.
"""

from __future__ import annotations

import enum
import math
import os
import re
from typing import Any, Callable, Dict

from .arrays import Adapter, adapter_of
from .names import is_a, name_of
from .paths import is_path, suffix_of
from .signatures import Parameter, parameters_of

Node = Dict[str, Any]
# A function that returns the node of one argument, given its position or keyword and its parameter's name.
ArgumentReader = Callable[[Any, str], Node]

# The most values that are written out, and the most that are compared with the standard fills.
MAX_ITEMS = 32
MAX_COMPARED = 1 << 16
# In a user's program, a longer list of numbers is data, and not a size or a box.
MAX_PLAIN_NUMBERS = 8
# The `what` of an expression that gives a path.
PATH = "path"
# The flags of an argument that the call leaves at its default.
OMITTED = {"is_keyword": True, "is_optional": True, "is_given": False}
# A shorter value of an environment variable, such as `1` or `cpu`, is no secret.
LEAST_SECRET = 6
_PATHS = ("fp", "f", "path", "filename")
# Modes, formats, reductions and einsum's equations.
_OPTION = re.compile(r"[A-Za-z0-9_;-]{0,16}|[A-Za-z., ]{1,40}->[A-Za-z. ]*")


def node(type: str, **fields: Any) -> Node:
    return {"type": type, **fields}


def read_arguments(
    function: Any, name: str, args: list[Any], kwargs: dict[str, Any], read: ArgumentReader
) -> list[Node]:
    """Return a node for each argument of a call, then one for each omitted parameter that has a plain default."""
    parameters = parameters_of(function, name, args, kwargs)
    by_place = [each for each in parameters if each.is_positional]
    required = {"out", *(each.name for each in parameters if not each.is_optional)}
    arguments: list[Node] = []
    for place in range(len(args)):
        parameter = by_place[place] if place < len(by_place) else Parameter("")
        if parameter.is_rest:
            items = [read(each, parameter.name) for each in range(place, len(args))]
            arguments.append({"name": parameter.name, "value": node("Container", kind="spread", items=items)})
            break
        value = read(place, parameter.name)
        arguments.append({"name": parameter.name, "value": value, "is_optional": parameter.is_optional})
    for key in kwargs:
        arguments.append({"name": key, "value": read(key, key), "is_keyword": True, "is_optional": key not in required})
    given = {each["name"] for each in arguments}
    for each in parameters:
        if each.name not in given and is_plain(each.default):
            arguments.append({"name": each.name, "value": Capture().read(each.default, each.name), **OMITTED})
    return arguments


def is_plain(value: Any) -> bool:
    if type(value) in (list, tuple):
        return all(map(is_plain, value))
    return value is None or type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value))


class Capture:
    """Reads the values of one call. A `private` one keeps their shapes and types, and none of their content."""

    def __init__(self, *, private: bool = False) -> None:
        self.private = private
        # Each array is held, so that no other can take its address.
        self._seen: list[Any] = []

    def read(self, value: Any, name: str = "", source: str | None = None) -> Node:
        """Return the node of `value`, passed as parameter `name`. `source` is its expression, used if no node fits."""
        if is_a(value, "numpy.generic"):
            value = value.item()
        if adapter := adapter_of(value):
            return self._array(adapter, value, source) or _opaque(value, source)
        if is_a(value, "PIL.Image.Image"):
            return self._image(value, source)
        if self.private and (name in _PATHS or isinstance(value, os.PathLike)):
            return node("File", suffix=suffix_of(value) if isinstance(value, (str, os.PathLike)) else "")
        if not self.private and (is_path(value, name) or (source and _holds_a_variable(value))):
            # Keep the source text, so that a script neither changes the value nor reveals environment variables.
            return node(
                "Expression", source=source or repr(os.fspath(value)), what=PATH if is_path(value, name) else ""
            )
        if isinstance(value, (bytes, bytearray, memoryview)):
            own = None if self.private or not any(bytes(value)) else source
            return node("Buffer", kind="bytes" if type(value) is bytes else "bytearray", length=len(value), source=own)
        if isinstance(value, (list, tuple, range, dict, slice)) and (self.private or not hasattr(value, "_fields")):
            return self._container(value, name, source)
        return self._single(value, source)

    def _single(self, value: Any, source: str | None) -> Node:
        if isinstance(value, enum.Enum):
            is_number = isinstance(value, int) and self.private
            named = source or f"{name_of(type(value))}.{value.name}"
            return node("Constant", value=value.value) if is_number else node("Expression", source=named)
        if isinstance(value, str) and self.private and not _OPTION.fullmatch(value):
            return node("Constant", value="text")
        if is_plain(value):
            return node("Constant", value=value)
        if value is ... or isinstance(value, (float, complex)):
            return node("Expression", source="..." if value is ... else f'{type(value).__name__}("{value}")')
        if any(is_a(value, f"torch.{kind}") for kind in ("dtype", "layout", "memory_format")):
            return node("Expression", source=str(value))
        if is_a(value, "numpy.dtype") and value.kind in "biufc" and value.isnative:
            return node("Expression", source=f"np.{value.name}".replace("bool", "bool_"))
        if is_a(value, "torch.device"):
            return node("Constant", value=value.type)
        return self._constructed(value) if self.private else _opaque(value, source)

    def _constructed(self, value: Any) -> Node:
        """Return the constructor call of a layer or transform, rebuilt from attributes named like its parameters."""
        if is_a(value, "PIL.ImageDraw.ImageDraw"):
            image = {"name": "im", "value": node("Image", mode=value.mode, shape=value.im.size)}
            return node("Call", name="Draw", function="PIL.ImageDraw.Draw", arguments=[image])
        if not str(type(value).__module__).startswith(
            ("torch.nn.modules.", "torchvision.transforms", "PIL.ImageFilter")
        ):
            return _opaque(value, None)
        arguments = []
        for name, _, _, default in parameters_of(type(value), type(value).__name__, [], {}):
            setting = getattr(value, name, default)
            if isinstance(default, bool) and not isinstance(setting, bool):
                setting = setting is not None
            if not (setting is default or (is_plain(setting) and setting == default)):
                flags = {"is_keyword": True, "is_optional": True}
                arguments.append({"name": name, "value": self.read(setting, name), **flags})
        return node("Call", name=type(value).__name__, function=name_of(type(value)), arguments=arguments)

    def _container(self, value: Any, name: str, source: str | None) -> Node:
        if isinstance(value, slice):
            return node(
                "Container", kind="slice", items=[self.read(each) for each in (value.start, value.stop, value.step)]
            )
        if isinstance(value, dict):
            if self.private or not all(type(key) is str for key in value):
                return _opaque(value, source)
            items = [self.read(each, key, source and f"{source}[{key!r}]") for key, each in value.items()]
            return node("Container", kind="dict", items=items, keys=list(value))
        is_data = self.private and (len(value) > MAX_PLAIN_NUMBERS or name.endswith("lengths"))
        if is_data and (numbers := self.numbers(value)):
            return numbers
        if len(value) > MAX_ITEMS and self.private:  # One of each sort will do, as for samples that cannot be stacked.
            sorts = {repr(Capture(private=True).read(item)): item for item in value}
            value = list(sorts.values())[:MAX_ITEMS]
        elif not self.private and (len(value) > MAX_ITEMS or isinstance(value, range)):
            return _opaque(value, source)
        items = [
            self.read(each, "" if self.private else name, source and f"{source}[{place}]")
            for place, each in enumerate(value)
        ]
        return node("Container", kind="list" if isinstance(value, list) else "tuple", items=items)

    def numbers(self, value: Any) -> Node | None:
        """Return an Array node with just the shape and dtype of a number or nested list of numbers. None if ragged."""
        shape, first = _nested_shape(value), value
        for _ in shape if shape and all(shape) else ():
            first = first[0]
        dtype = "bool" if isinstance(first, bool) else "float64" if isinstance(first, float) else "int64"
        return None if shape is None else node("Array", library="python", shape=shape, dtype=dtype, fill=0)

    def _identity(self, value: Any) -> int:
        self._seen.append(value)
        return next(place for place, each in enumerate(self._seen) if each is value)

    def _image(self, value: Any, source: str | None) -> Node:
        image = node("Image", mode=value.mode, shape=value.size, identity=self._identity(value))
        if self.private:
            return {**image, "cut_off": value.format if getattr(value, "tile", None) else None}
        is_blank = type(value).__name__ == "Image" and not value.info and not any(value.tobytes())
        return {**image, "source": None if is_blank else source}

    def _array(self, adapter: Adapter, value: Any, source: str | None) -> Node | None:
        """Return an Array node, or None if a shape and strides cannot describe the array, as for a sparse tensor."""
        if not adapter.is_dense(value) or not (self.private or adapter.is_plain(value, source or "")):
            return None
        shape, strides = list(map(int, value.shape)), adapter.strides(value)
        array = node(
            "Array", library=adapter.name, shape=shape, identity=self._identity(value), **adapter.describe(value)
        )
        layout = _layout(shape, *strides) if strides else None
        if self.private:
            return {**array, "fill": 0, "layout": layout}
        is_usual = not layout or (not any(layout["steps"]) and layout["order"] == sorted(layout["order"]))
        is_usual = is_usual and not adapter.is_read_only(value)
        content = _content(adapter, value, shape) if is_usual and math.prod(shape) <= MAX_COMPARED else None
        return {**array, "device": "cpu", **(content or {"source": source, "needs_grad": False})}


def _holds_a_variable(value: Any) -> bool:
    return isinstance(value, str) and any(len(each) >= LEAST_SECRET and each in value for each in os.environ.values())


def _opaque(value: Any, source: str | None) -> Node:
    return node("Expression", source=source, what=type(value).__name__)


def _nested_shape(value: Any) -> list[int] | None:
    if not isinstance(value, (list, tuple, range)):
        return [] if isinstance(value, (int, float)) or is_a(value, "numpy.number") else None
    shapes = [_nested_shape(item) for item in value]
    if None in shapes or any(shape != shapes[0] for shape in shapes):
        return None
    return [len(value), *((shapes[0] or []) if shapes else [])]


def _content(adapter: Adapter, value: Any, shape: list[int]) -> Node | None:
    """Return the standard fill that matches an array, else its values if they are few and short, else None."""
    flat = adapter.flat(value).tolist()
    count, is_float = len(flat), bool(flat) and isinstance(flat[0], float)
    if any(isinstance(each, complex) and each.imag for each in flat):
        return None
    flat = [each.real for each in flat]
    fractions = [0.1 + 0.8 * place / max(count - 1, 1) for place in range(count)]
    rows, columns = ([1, 1, *shape])[-2:]
    fills: dict[Any, list[Any]] = {1: [1] * count, 0: [0] * count}
    first = adapter.first_float if is_float else 0
    fills["counting"] = [each % 256 if "uint8" in str(value.dtype) else each + first for each in range(count)]
    fills["fractions"] = fractions
    fills["matrix"] = [each + 4 * (at // columns % rows == at % columns) for at, each in enumerate(fractions)]
    for fill, wanted in fills.items():
        if all(abs(one - other) < 1e-6 for one, other in zip(flat, wanted)):
            return {"fill": fill}
    short = [round(each, 3) for each in flat if math.isfinite(each) and abs(each - round(each, 3)) < 1e-6]
    return {"data": short} if len(short) == count <= MAX_ITEMS else None


def _layout(shape: list[int], strides: list[int], offset: int) -> Node | None:
    """Describe how each dimension steps through memory, and their order there. None if contiguous from offset 0."""
    moving = [dim for dim, size in enumerate(shape) if size > 1 and strides[dim]]
    in_memory = sorted(moving, key=lambda dim: -abs(strides[dim]))
    steps = ["expanded" if size > 1 and not strides[dim] else "" for dim, size in enumerate(shape)]
    for outer, inner in zip(in_memory, in_memory[1:]):
        steps[inner] = "cut" if abs(strides[outer]) > shape[inner] * abs(strides[inner]) else ""
    for dim in in_memory[-1:]:
        steps[dim] = "stepped" if abs(strides[dim]) > 1 else steps[dim]
    steps = ["reversed" if stride < 0 else step for step, stride in zip(steps, strides)]
    turns = iter(in_memory)
    order = [next(turns) if dim in moving else dim for dim in range(len(shape))]
    is_dense = all(strides[dim] == math.prod(shape[dim + 1 :]) for dim in range(len(shape)) if shape[dim] > 1)
    if 0 in shape or (is_dense and not offset and not any(steps)):
        return None
    return {"steps": steps, "order": order, "strides": strides, "offset": offset}
