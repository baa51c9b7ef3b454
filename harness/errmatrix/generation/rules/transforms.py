"""Twins of a torch call under a transform: its gradient in two layouts, and `vmap` against a loop."""

from collections.abc import Iterator
from typing import cast

from msgspec.structs import replace

from errmatrix.common.model import Script
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Place
from errmatrix.generation.calls.writing import Writer
from errmatrix.generation.rules.layouts import is_layout_refused_on_purpose
from errmatrix.generation.rules.rule import Change, Texts, Twin
from errmatrix.generation.rules.twins import DEPENDS_ON_LAYOUT, equality, printing

# Expressions for the same values in another layout. If none fails, the first that applies is kept as the repro.
_FORMS = {
    "channels last": "{}.contiguous(memory_format=torch.channels_last)",
    "transposed": "{}.transpose(0, -1).contiguous().transpose(0, -1)",
    "stepped": "{}.repeat_interleave(2, -1)[..., ::2]",
}
_PLAIN, _NUDGED, _DOUBLE = "{}.clone()", "({} * 1.0001)", "{}.double()"


def _result(seed: Seed, place: Place) -> Array | None:
    """Return the call's first output if it is a comparable tensor and a pure function of the tensor at `place`."""
    result, array = seed.outputs[0], place.node
    if not seed.is_repeatable or seed.backward or seed.writes_to_an_argument or DEPENDS_ON_LAYOUT.search(seed.name):
        return None
    if not (isinstance(array, Array) and array.adapter.has_gradients and place in seed.given) or array.needs_grad:
        return None
    return result if isinstance(result, Array) and result.adapter.has_gradients and 0 not in result.shape else None


def _forms_for(array: Array) -> list[str]:
    is_maps = len(array.shape) == 4 and array.shape[1] > 1
    wanted = {"channels last": is_maps, "transposed": len(array.shape) > 1, "stepped": bool(array.shape)}
    return [name for name in _FORMS if wanted[name]]


class Gradient(Twin):
    """A rule that compares gradients across the layouts of an input and of the incoming gradient."""

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        result, array = _result(seed, place), place.node
        if not (result and result.is_floating and isinstance(array, Array) and array.dtype in ("float32", "float64")):
            return
        own, incoming = _forms_for(array), _forms_for(result)
        both = [(own[0], incoming[0])] if own and incoming else []
        for forms in (*both, *((each, "") for each in own), *(("", each) for each in incoming)):
            words = "is {} and gets an incoming gradient that is {}".format(*(each or "contiguous" for each in forms))
            side = ",".join(forms)
            yield Change(self, array, words, "layout", mistake="state", side=side, layouts=forms, tripwire=self)

    def texts(self, seed: Seed, place: Place, change: Change) -> Texts:
        def script(own: str, incoming: str = "{}", *, only_layouts: bool = False) -> Script:
            writer = Writer(seed)
            plain, other, result, upstream, actual, expected = map(
                writer.unused, ("plain", "laid_out", "result", "upstream", "actual", "expected")
            )
            variable = writer.variables[place.path]
            before = [
                f"{plain} = {variable}.clone().requires_grad_()",
                f"{other} = {own.format(variable)}.requires_grad_()",
                f"{result} = {writer.first_output({place.path: plain})}",
                f"{upstream} = torch.linspace(0.1, 0.9, {result}.numel()).view({result}.shape).to({result})",
                f"{expected} = torch.autograd.grad({result}, {plain}, {upstream})[0]",
            ]
            given, texts = incoming.format(upstream), {place.path: other}
            if only_layouts:  # With a single long axis, a transposed tensor is still contiguous.
                tensors = (each for each, form in zip((other, given), change.layouts, strict=True) if form)
                is_laid_out = " and ".join(f"not {each}.is_contiguous()" for each in tensors)
                return Script(*writer.script(given, before=before), legitimate_if=is_laid_out)
            check = equality(seed, place.node, actual, expected)
            if own == _DOUBLE:
                floats = (each.path for each in seed.given if getattr(each.node, "dtype", "") == "float32")
                texts = {
                    path: own.format(writer.variables[path]) for path in floats if path in writer.variables
                } | texts
                check = f"{actual}.allclose({expected}.double(), 0.0002, 0.0002, True)"
            call = f"{actual} = torch.autograd.grad({writer.first_output(texts)}, {other}, {given})[0]"
            return Script(*writer.script(call, printing(actual, expected), before), legitimate_if=check)

        forms = _FORMS.get(change.layouts[0], _PLAIN), _FORMS.get(change.layouts[1], "{}")
        twin = script(*forms)
        # At a tie, or where large terms cancel, a gradient is not defined to many digits.
        premises = script(*forms, only_layouts=True), script(_NUDGED), script(_DOUBLE)
        return Texts(twin.source, twin.line, script(_PLAIN).source, twin.legitimate_if, premises)

    def is_refused_on_purpose(self, seed: Seed, message: str) -> bool:
        return is_layout_refused_on_purpose(seed, message)


class Vmap(Twin):
    """Compares `vmap` over a batch of two with a loop."""

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        if _result(seed, place):
            yield Change(self, place.node, self.cause, "rank", mistake="state", is_unusual_input=True, tripwire=self)

    def texts(self, seed: Seed, place: Place, change: Change) -> Texts:
        writer = Writer(replace(seed, setup=("from torch.func import vmap", *seed.setup)))
        batch, item, actual, expected = map(writer.unused, ("batch", "item", "actual", "expected"))
        variable = writer.variables[place.path]
        call = writer.first_output({place.path: item})
        second = f"{variable} / 2" if cast(Array, place.node).is_floating else variable
        stacking = f"{batch} = torch.stack([{variable}, {second}])"
        loop = f"torch.stack([{call} for {item} in {batch}])"
        vmapped = f"{actual} = vmap(lambda {item}: {call})({batch})"
        source, line = writer.script(vmapped, printing(actual, expected), [stacking, f"{expected} = {loop}"])
        control = writer.script(loop, before=[stacking])[0]
        return Texts(source, line, control, equality(seed, seed.outputs[0], actual, expected))


RULES = (
    Gradient(
        "gradient",
        "is differentiated, and it or the incoming gradient is not contiguous",
        "Make {} and the incoming gradient contiguous.",
        keeps_the_values=True,
    ),
    Vmap("vmap", "is mapped over with vmap", "Loop over {} instead.", is_optional=True),
)
