"""Rules that convert an image to another mode, in which the call has to give the same picture."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from typing import cast

from msgspec.structs import replace

from errmatrix.common.model import Script
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Constant, Expression, Image, Path, Place
from errmatrix.generation.calls.writing import Writer
from errmatrix.generation.rules.rule import Change, Texts, Twin
from errmatrix.generation.rules.twins import printing

# Pixels may differ by 1, to allow for rounding.
_SAME_PIXELS = (
    "{0}.size == {1}.size and "
    "all(abs(a - b) < 2 for a, b in zip({0}.convert('L').tobytes(), {1}.convert('L').tobytes()))"
)
_BICUBIC = 3
_ONLY_MOVES_PIXELS = "set({0}.convert('L').tobytes()) <= {{0, *{1}.tobytes()}}"


def with_distinct_pixels(image: Image) -> Image:
    step = max(255 // max(prod(image.shape), 1), 1)
    pixels = f"bytes(range({step}, {step * prod(image.shape) + 1}, {step}))"
    return replace(image, mode="L", source=f'Image.frombytes("L", {image.shape}, {pixels})', identity=None)


def changes_its_image(seed: Seed) -> bool:
    return seed.result == Expression(what="NoneType")


def picture_comparison(seed: Seed, plain: dict[Path, str], other: dict[Path, str]) -> Script:
    """Return a script that compares the call on `plain` and on `other` images, given as templates with `{}`.

    If the call returns None, its first image is compared instead.
    """
    writer = Writer(seed)
    actual, expected, first = writer.unused("actual"), writer.unused("expected"), min(plain)

    def statements(name: str, forms: dict[Path, str]) -> list[str]:
        texts = {path: form.format(writer.variables[path], result=name) for path, form in forms.items()}
        if changes_its_image(seed):
            return [f"{name} = {texts[first]}", writer.statement({**texts, first: name})]
        return [f"{name} = {writer.statement(texts)}"]

    is_picture = isinstance(seed.result, Image) or changes_its_image(seed)
    shown = 'list({}.convert("L").tobytes())' if is_picture else "{}"
    *before, call = *statements(expected, plain), *statements(actual, other)
    source, line = writer.script(call, printing(actual, expected, shown), before)
    return Script(source, line, legitimate_if=(_SAME_PIXELS if is_picture else "{} == {}").format(actual, expected))


@dataclass(frozen=True, eq=False)
class SamePixels(Twin):
    """A rule that compares the result in `mode` with that in L, provided that the `witness` mode agrees with L."""

    mode: str
    witness: str

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        images = _images(seed)
        is_method = bool(seed.call.method) and isinstance(seed.call.arguments[0].value, Image)
        is_compared = isinstance(seed.result, Image | Expression) and (is_method or seed.operation.startswith("PIL."))
        is_plain = all(not each.source and 0 < prod(each.shape) < 256 for each in images.values())
        if is_compared and is_plain and min(images, default=None) == place.path:
            yield Change(self, place.node, f"has mode {self.mode}", "mode", value=(self.mode,), tripwire=self)

    def texts(self, seed: Seed, place: Place, change: Change) -> Texts:
        images = _images(seed)
        for path, blank in images.items():
            seed = seed.with_node(path, with_distinct_pixels(blank))
        # A filter that is left to the library is chosen by the mode.
        for each in (each for each in seed.places if each.name == "resample" and each.node == Constant(None)):
            seed = seed.with_node(each.path, Constant(_BICUBIC))

        def against(mode: str) -> Script:
            forms = (dict.fromkeys(images, each) for each in ("{}.copy()", f'{{}}.convert("{mode}")'))
            return picture_comparison(seed, *forms)

        twin, control, image = against(self.mode), against("L"), Writer(seed).variables[place.path]
        premises = [against(self.witness)]
        if changes_its_image(seed):  # A colour, and so the default one, means something else in each mode.
            premises.append(against("RGB"))
            premises.append(replace(control, legitimate_if=f"actual.tobytes() != {image}.tobytes()"))
        if self.mode == "P":  # A palette image is never interpolated.
            premises.append(replace(control, legitimate_if=_ONLY_MOVES_PIXELS.format("actual", image)))
        return Texts(twin.source, twin.line, control.source, twin.legitimate_if, tuple(premises))


def _images(seed: Seed) -> dict[Path, Image]:
    """Return the call's images by path, except masks, whose mode is independent of the others."""
    places = (each for each in seed.given if isinstance(each.node, Image) and each.name not in ("mask", "bitmap"))
    return {each.path: cast(Image, each.node) for each in places}


def _rule(name: str, mode: str, witness: str) -> SamePixels:
    cause = f"has mode {mode}, with the pixels of an image in mode L"
    return SamePixels(name, cause, "Convert {} to mode L.", mode, witness, is_optional=True)


RULES = (
    _rule("pixels-16-bit", "I;16", "I"),
    _rule("pixels-big-endian", "I;16B", "I"),
    _rule("pixels-two-band", "LA", "RGB"),
    _rule("pixels-palette", "P", "RGB"),
    _rule("pixels-float", "F", "I"),
)
