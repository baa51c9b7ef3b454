"""What is wrong with a call on an image: the facts of a failure, and the mistakes that pass in silence."""

from __future__ import annotations

import math
import os
import reprlib
import sys
from typing import Any, Callable

from ..mistakes import EMPTY_CROP, EMPTY_IMAGE, EMPTY_INPUT, INDEX_TOO_HIGH, INDEX_TOO_LOW, Mistake
from ..names import is_a
from .calls import Call, Observation
from .stacks import Step, UsersLine, current_place
from .tags import Tags

# Modes whose every band is one byte.
_BYTE_MODES = ("L", "P", "LA", "PA", "RGB", "RGBA", "RGBX", "CMYK", "YCbCr", "HSV", "LAB")
INT16_LIMIT = 2**15

# For each image with no pixels, the sentence that says where it came from, and that place.
_origins: Tags[tuple[str, UsersLine | None]] = Tags()


def _is_empty(value: Any) -> bool:
    return is_a(value, "PIL.Image.Image") and 0 in value.size


def remember_empty(call: Call, result: Any) -> None:
    given = call.bound()
    first: Any = next(iter(given.values()), None)
    place = current_place()
    at = f" at {place}" if place else ""
    if _is_empty(first):
        origin, place = _origins.get(first) or ("", None)
    elif call.name == "crop":
        origin = f"`crop`{at} made it so, with the box {_plain(given.get('box'))} on an image of size {first.size}."
    elif call.name == "fromarray":
        origin = f"`fromarray`{at} made it of an array of shape {list(first.shape)}."
    else:
        origin = f"`{call.name}`{at} made it so."
    if origin:
        _origins.put(result, (origin, place))


def _plain(numbers: Any) -> tuple[float, ...]:
    return tuple(each if type(each) in (int, float) else each.item() for each in numbers)


def _of_empty(image: Any, *more: str) -> Observation:
    origin, place = _origins.get(image) or ("", None)
    facts = [f"The image has size {image.size}, so it has no pixels.", *filter(None, [origin]), *more]
    return Observation(facts, (EMPTY_IMAGE, EMPTY_INPUT), origin=place)


def _filled(call: Call, result: Any) -> Observation | None:
    image = next(iter(call.bound().values()))
    if not _is_empty(image) or _is_empty(result) or result.getbbox():
        return None
    return _of_empty(image, f"The result has size {result.size}, and is all black.")


def _reinterpreted(call: Call, result: Any) -> Observation | None:
    given = call.bound()
    array, mode = given["obj"], given.get("mode")
    if mode not in _BYTE_MODES or array.itemsize == 1 or not array.any():
        return None
    has = f"The array has dtype {array.dtype} and shape {list(array.shape)}"
    return Observation(
        [f"{has}, and mode {mode} took its raw bytes for 8-bit pixels."], (Mistake("mode", "distorted"),)
    )


def _first_of(pixels: Any, bad: Any) -> tuple[Any, list[int], int, int]:
    """The first bad value and its position, how many are bad, and how many there are."""
    is_array = is_a(pixels, "numpy.ndarray")
    position = (sys.modules["numpy"].argwhere(bad) if is_array else bad.nonzero())[0].tolist()
    return pixels[tuple(position)].item(), position, int(bad.sum()), math.prod(pixels.shape)


def _out_of_range(call: Call, result: Any) -> Observation | None:
    """Describe floats outside [0, 1] that `to_pil_image` wrapped. Rounding errors too small to wrap are allowed."""
    pic = call.bound()["pic"]
    if "float" not in str(pic.dtype) or result.mode not in _BYTE_MODES:
        return None
    pixels = pic if is_a(pic, "numpy.ndarray") else pic.detach()
    low, high = -1 / 255, 256 / 255
    if not (float(pixels.min()) <= low or float(pixels.max()) >= high):
        return None
    value, position, count, total = _first_of(pixels, (pixels <= low) | (pixels >= high))
    if not math.isfinite(value):
        return None
    value = float(f"{value:.6g}")
    facts = [
        f"pic{position} is {value}, but floats have to lie in [0, 1]: they are multiplied by 255 and wrap around.",
        f"{count} of the {total} values {'is' if count == 1 else 'are'} outside; "
        f"they run from {float(pixels.min()):.4g} to {float(pixels.max()):.4g}.",
    ]
    return Observation(facts, (Mistake("option", "distorted"),), value, 1, position, count, pic)


def _wrapped(call: Call, result: Any) -> Observation | None:
    pic = call.bound()["pic"]
    if not str(getattr(pic, "mode", "")).startswith("I;16") or str(result.dtype) != "torch.int16":
        return None
    if not result.numel() or int(result.min()) >= 0:
        return None
    became, position, count, total = _first_of(result[0], result[0] < 0)
    value, (row, column) = became + 2 * INT16_LIMIT, position
    facts = [
        f"The 16-bit pixel in row {row}, column {column} is {value}, and became {became} in an int16 tensor.",
        f"{count} of the {total} pixels {'is' if count == 1 else 'are'} above {INT16_LIMIT - 1}.",
    ]
    return Observation(facts, (Mistake("dtype", "distorted"),), value, INT16_LIMIT, position, count, pic)


# By an operation's last name: the check to run after it returns.
SILENT_CHECKS: dict[str, Callable[[Call, Any], Observation | None]] = {
    **dict.fromkeys(("resize", "crop", "transform", "expand"), _filled),
    "fromarray": _reinterpreted,
    "to_pil_image": _out_of_range,
    "to_tensor": _wrapped,
}


def explain_image(call: Call) -> Observation | None:
    given = call.bound()
    image = next((value for value in given.values() if is_a(value, "PIL.Image.Image")), None)
    if call.name == "fromarray":
        return _of_array(given["obj"], given.get("mode"))
    if call.name == "open":
        return _of_file(given["fp"])
    if call.operation.startswith("PIL.ImageDraw.") and "xy" in given:
        return Observation([f"xy is {reprlib.repr(given['xy'])}, and the image has size {given['self'].im.size}."])
    if image is None:
        return None
    if _is_empty(image):
        return _of_empty(image)
    if isinstance(given.get("box"), (tuple, list)):
        return Observation([f"The box is {_plain(given['box'])}, and the image has size {image.size}."])
    if call.name in ("getpixel", "putpixel"):
        return _of_pixel(_plain(given["xy"]), image.size)
    return None


def explain_loading(stack: list[Step]) -> Observation | None:
    """Name the file if Pillow failed while loading pixels, which it does in whichever call first needs them."""
    for step in stack:
        image = step.frame.f_locals.get("self") if step.function == "load" and step.in_library else None
        if is_a(image, "PIL.ImageFile.ImageFile"):
            source = getattr(image, "filename", None) or getattr(image, "fp", None) or getattr(image, "_fp", None)
            return _of_file(source)
    return None


def _of_array(array: Any, mode: str | None) -> Observation | None:
    if not is_a(array, "numpy.ndarray"):
        return Observation([], (Mistake("dtype", "class", setting="tensor" if is_a(array, "torch.Tensor") else ""),))
    shape = array.shape
    has = f"The array has shape {list(shape)} and dtype {array.dtype}"
    if 0 in shape:
        return Observation([f"{has}, so it has no pixels."], (EMPTY_CROP,))
    if mode:
        return Observation([f"{has}, and the mode is {mode}."])
    if len(shape) > 3:
        return Observation([f"{has}: an image has at most 3 dimensions."], (Mistake("rank", "high"),))
    if len(shape) == 3 and not 2 <= shape[2] <= 4:
        is_first = shape[0] in (1, 3, 4) and shape[2] > 4
        count = Mistake("size", "mismatch", setting="channels")
        mistakes = (Mistake("size", "channels-first"), count) if is_first else (count,)
        return Observation([f"{has}: the last dimension has to hold 2, 3 or 4 channels."], mistakes)
    if len(shape) == 3 and array.dtype != "uint8":
        return Observation(
            [f"{has}: colour pixels have to be uint8."], (Mistake("dtype", "mismatch", setting="colour"),)
        )
    return Observation(
        [f"{has}."], (Mistake("dtype", "mismatch", setting="grey"),) if shape else (Mistake("rank", "low"),)
    )


def _of_file(path: Any) -> Observation | None:
    """Describe an image's path or open file (as from ImageFolder) now, since a temporary file is gone by the end."""
    path = path if isinstance(path, (str, os.PathLike)) else getattr(path, "name", None)
    if not isinstance(path, (str, os.PathLike)):
        return None
    size = f", of {os.path.getsize(path)} bytes" if os.path.isfile(path) else ""
    return Observation([f"The file is {os.fsdecode(path)}{size}."], path=os.fsdecode(path))


def _of_pixel(point: tuple[float, ...], size: tuple[int, int]) -> Observation | None:
    for name, value, bound in zip("xy", point, size):
        if not -bound <= value < bound:
            mistake = INDEX_TOO_HIGH if value >= 0 else INDEX_TOO_LOW
            return Observation(
                [f"{name} is {value} in {point}, but the image has size {size}."], (mistake,), value, bound
            )
    return None
