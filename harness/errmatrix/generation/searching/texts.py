"""Writing a drawn call as a script that compares it with its plain form: the same values, in contiguous copies."""

from collections.abc import Callable
from typing import cast

from errmatrix.generation.calls.arrays import array_text, operand
from errmatrix.generation.calls.tree import Array, Call, Constant, Expression, Image, Path
from errmatrix.generation.calls.writing import Writer, with_imports
from errmatrix.generation.rules.pixels import changes_its_image
from errmatrix.generation.rules.twins import DEPENDS_ON_LAYOUT
from errmatrix.generation.searching import forms
from errmatrix.generation.searching.drawing import Drawer
from errmatrix.generation.searching.space import Draw, Key

# How far a witness moves each value, relative to its size. That is the rounding of half precision, and a hundred
# times that of the other types, whose kernels add up in their own precision.
_NUDGES = {"bfloat16": 2**-8, "float16": 2**-11, "float64": 1e-12}
_USUAL_NUDGE = 1e-5
Texts = dict[Path, str]


class Comparison:
    """The statements of one draw. `plain` computes `expected`, and `drawn` computes `actual`.

    `drawn` is empty if the draw is its own plain form. Where it takes a gradient, `forward` is its forward pass alone.
    With `is_optional`, a library need not support the drawn form.
    """

    def __init__(self, drawer: Drawer, draw: Draw) -> None:
        self.call, self._draw = drawer.call_of(draw), draw
        self._writer = writer = Writer(self.call)
        self.actual, self.expected = writer.unused("actual"), writer.unused("expected")
        nodes = {place.path: place.node for place in self.call.given if place.path in writer.variables}
        self._arrays = {path: node for path, node in nodes.items() if isinstance(node, Array)}
        self._images = {path: node for path, node in nodes.items() if isinstance(node, Image)}
        self._data = [path for path in self._arrays if path in drawer.data]
        self._written = {place.path for place in self.call.given if self.call.writes_to(place)}
        gradient = cast(Path | None, draw.get(Key("gradient")))
        self._gradient = gradient if gradient in self._arrays and self._arrays[gradient].needs_grad else None
        self._out = None if self._gradient else cast(str | None, draw.get(Key("out")))
        self.is_optional = False
        self._also_valid: list[str] = []
        self._plain: Texts = {}
        self._drawn: Texts = {}
        self.opening = [*self.call.setup, *writer.lines]
        self.forward: list[str] = []
        self._has_layer = self._add_layer()
        for path in self._arrays:
            self._plain[path] = self._plain_array(path)
        for path in self._images:
            self._add_image(path)
        self.plain, self.drawn, self._control = self._with_gradient() if self._gradient else self._with_result()

    @property
    def is_compared(self) -> bool:
        """Whether the two results have to agree. Only a seed that returns arrays or images is known to repeat."""
        call = self.call
        may_repeat = not call.is_random and (self._has_layer or isinstance(call.result, Expression))
        return (call.is_repeatable or may_repeat) and not DEPENDS_ON_LAYOUT.search(call.name)

    def script(self, printed: str = "") -> tuple[str, int]:
        """Return the repro, and the line of the call that fails."""
        return self._whole([*self.plain, *self.drawn], printed)

    def control(self, printed: str) -> str:
        return self._whole([*self.plain, *self._control], printed)[0]

    def plain_script(self) -> str:
        """Return all that has to work for the draw to be valid. That includes a contiguous `out=`, and a plain leaf."""
        *before, call = *self.opening, *self.plain, *self._also_valid
        return with_imports(before, call, is_random=self.call.is_random)[0]

    def failing_plain_script(self) -> tuple[str, int]:
        """Return the repro of a draw whose plain form fails, which needs no comparison."""
        if self._gradient:
            return self._whole(self.plain, "")
        return self._whole([*self.plain, *self._also_valid] if self._also_valid else [self._writer.statement()], "")

    def witnesses(self) -> list[list[str]]:
        """Return other ways to compute `expected`, which show how far it can move by itself. The first repeats it."""
        forms_of = [self._plain, *self._nudged_forms(), *self._witness_modes()]
        compute: Callable[[Texts], list[str]] = self._plain_gradient if self._gradient else self._plain_result
        return [compute(each) for each in forms_of]

    def _whole(self, statements: list[str], printed: str) -> tuple[str, int]:
        *before, call = statements
        return with_imports([*self.opening, *before], call, printed, is_random=self.call.is_random or self._has_layer)

    def _add_layer(self) -> bool:
        """Make a layer with random weights once, so that both forms go through the same one."""
        call = self.call.call
        if self.call.is_repeatable or call.method != "__call__" or not isinstance(call.arguments[0].value, Call):
            return False
        layer = self._writer.unused("layer")
        self.opening.append(f"{layer} = {self._writer.value((0,), call.arguments[0].value)}")
        self._writer.variables[0,] = layer
        return True

    def _plain_array(self, path: Path) -> str:
        array, variable = self._arrays[path], self._writer.variables[path]
        is_copied = array.layout or path in self._written
        return array.adapter.contiguous(variable, must_copy=True) if is_copied else variable

    def _add_image(self, path: Path) -> None:
        image, name = self._images[path], self._writer.variables[path]
        storage, palette = self._draw.get(Key("storage", path)), cast(str, self._draw.get(Key("palette")))
        if palette and image.mode in ("P", "PA"):
            self.opening.append(forms.PALETTES[palette][0].format(name))
        self._plain[path] = f"{name}.copy()" if changes_its_image(self.call) else name
        if storage == "unloaded":
            file = self._writer.unused("file")
            self.opening += [f"{file} = io.BytesIO()", f'{name}.save({file}, "TIFF")']
            self._plain[path], self._drawn[path] = f"Image.open({file}).copy()", f"Image.open({file})"
        elif storage == "mapped":
            raw = f'"{image.mode}", {name}.size, bytearray({name}.tobytes()), "raw", "{image.mode}", 0, 1'
            mapped = self._writer.unused("mapped")
            self.opening.append(f"{mapped} = Image.frombuffer({raw})")
            self._plain[path], self._drawn[path] = f"{mapped}.copy()", mapped
        elif image.mode in forms.WITNESS_MODES and self._draw.get(Key("mode")) == image.mode and self._compares_modes():
            self._plain[path], self._drawn[path] = f'{name}.convert("L")', name
            self.is_optional = True

    def _compares_modes(self) -> bool:
        """Whether mode L is the plain form. A negative number may be a colour, which each mode clips or wraps."""
        has_storage = any(self._draw.get(Key("storage", each)) for each in self._images)
        return not has_storage and Constant(-1) not in self._draw.values()

    def _result(self, name: str, texts: Texts) -> list[str]:
        """Return the statements that bind `name` to the call's result, or to what it changes if it returns nothing."""
        first_image = min(self._images, default=None) if changes_its_image(self.call) else None
        changed = (0,) if self.call.call.method == "__setitem__" else first_image
        if changed is None:
            return [f"{name} = {self._writer.statement(texts)}"]
        if changed not in self._writer.variables:
            return [f"{name} = None", self._writer.statement(texts)]
        first = f"{name} = {texts.get(changed, self._writer.variables[changed])}"
        return [first, self._writer.statement({**texts, changed: name})]

    def _plain_result(self, texts: Texts) -> list[str]:
        return self._result(self.expected, texts)

    def _with_result(self) -> tuple[list[str], list[str], list[str]]:
        plain, control = self._plain_result(self._plain), self._result(self.actual, self._plain)
        if self._out is not None:
            adapter, out = cast(Array, self.call.outputs[0]).adapter, self._writer.unused("out")
            blank = f"{adapter.alias}.ones_like({self.expected})"
            self._also_valid = [_with_out(self._writer.statement(self._plain), blank)]
            plain += [f"{out} = {blank}", *([f"{out} = {forms.relaid(adapter, out, self._out)}"] if self._out else [])]
            return plain, [f"{self.actual} = {_with_out(self._writer.statement(self._drawn), out)}"], control
        is_plain = not (self._drawn or any(each.layout for each in self._arrays.values()))
        return plain, [] if is_plain else self._result(self.actual, self._drawn), control

    def _plain_gradient(self, texts: Texts) -> list[str]:
        return [
            f"{self._output} = {self._writer.first_output(texts)}",
            f"{self.expected} = {self._gradient_of(self._output, f'{self._upstream}.to({self._output})')}",
        ]

    def _gradient_of(self, output: str, upstream: str) -> str:
        return f"torch.autograd.grad({output}, {self._writer.variables[cast(Path, self._gradient)]}, {upstream})[0]"

    def _with_gradient(self) -> tuple[list[str], list[str], list[str]]:
        result, upstream = self._output, self._upstream = self._writer.unused("result"), self._writer.unused("upstream")
        layout, adapter = cast(str, self._draw.get(Key("upstream"))), self._arrays[cast(Path, self._gradient)].adapter
        contiguous = adapter.contiguous(upstream, must_copy=True) if layout else upstream
        plain = [
            f"{result} = {self._writer.first_output(self._plain)}",
            f"{upstream} = torch.linspace(0.1, 0.9, {result}.numel()).view({result}.shape).to({result})",
            *([f"{upstream} = {forms.relaid(adapter, upstream, layout)}"] if layout else []),
            f"{self.expected} = {self._gradient_of(result, contiguous)}",
        ]
        # A copy of a leaf may be written to, and the leaf itself may not.
        path = cast(Path, self._gradient)
        leaf = {path: f"{self._plain[path]}.detach().requires_grad_()"}
        self._also_valid = [self._writer.statement(self._plain | leaf)] if self._arrays[path].layout else []
        self.forward = [self._writer.statement()]
        drawn = [f"{self.actual} = {self._gradient_of(self._writer.first_output(), upstream)}"]
        control = [f"{self.actual} = {self._gradient_of(self._writer.first_output(self._plain), contiguous)}"]
        return plain, drawn if layout or any(each.layout for each in self._arrays.values()) else [], control

    def _nudged_forms(self) -> list[Texts]:
        """Return the data in double precision, as it is and nudged each way, and nudged in its own precision."""

        def nudged(path: Path, sign: int, *, is_wide: bool) -> str:
            array = self._arrays[path]
            adapter = array.adapter
            real = adapter.usual_float if "float64" in adapter.lacks else "float64"
            wide = adapter.contiguous(self._writer.variables[path], must_copy=True)
            wide = wide if "complex" in array.dtype else adapter.cast(wide, real)
            waves = operand(array_text(Array(array.library, array.shape, real, "waves")))
            moved = f"({wide} + (abs({wide}) + 0.001) * {waves} * {sign * _NUDGES.get(array.dtype, _USUAL_NUDGE)})"
            return (moved if sign else wide) if is_wide else adapter.cast(moved, array.dtype)

        is_floating = any(self._arrays[path].is_floating for path in self._data)
        ways = [(0, True), (1, True), (-1, True), *([(2, False), (-2, False)] if is_floating else [])]
        return [
            self._plain | {path: nudged(path, sign, is_wide=is_wide) for path in self._data}
            for sign, is_wide in (ways if self._data else ())
        ]

    def _witness_modes(self) -> list[Texts]:
        """Return the grey images in their witness mode, and in RGB, which shows whether an argument is a colour."""
        if not self.is_optional:
            return []
        modes = dict.fromkeys([forms.WITNESS_MODES[cast(str, self._draw[Key("mode")])], "RGB"])
        return [
            self._plain | {path: f'{self._plain[path]}.convert("{mode}")' for path in self._drawn} for mode in modes
        ]


def _with_out(call: str, out: str) -> str:
    return f"{call[:-1]}{'' if call.endswith('()') else ', '}out={out})"
