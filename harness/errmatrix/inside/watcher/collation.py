"""Which sample kept a batch from being collated."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any, Iterator

from ..names import is_a
from . import origins
from .calls import Call, Observation

# These need every sample to have one shape.
STACKING = ("stack", "resize_", "default_collate")
_ALIKE_FIX = "Give every sample the same shape in the dataset: convert, resize or pad it there."
CHANNELS_FIX = 'The number of channels differs: give every image one mode, as with convert("RGB").'


def parts_of(value: Any, path: str = "", depth: int = 3) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping) and depth:
        for key, item in value.items():
            yield from parts_of(item, f"{path}[{key!r}]", depth - 1)
    elif isinstance(value, (list, tuple)) and depth and not all(isinstance(each, (int, float, str)) for each in value):
        for at, item in enumerate(value):
            yield from parts_of(item, f"{path}[{at}]", depth - 1)
    else:
        yield path, value


def _form(value: Any) -> str:
    if is_a(value, "torch.Tensor") or is_a(value, "numpy.ndarray"):
        return f"has shape {list(value.shape)}"
    return "is None" if value is None else f"has {len(value)} items" if isinstance(value, (list, tuple)) else ""


def with_its_row(mistake: Observation, call: Call, samples: list[Any]) -> Observation:
    """Add to `mistake` the row of the sample whose own array `call` was given, and its key, if there is just one."""
    arrays = [id(each) for each in call.args if origins.shape_of(each)]
    found = [(row, path) for row, sample in enumerate(samples) for path, each in parts_of(sample) if id(each) in arrays]
    if len({row for row, _ in found}) != 1:
        return mistake
    row, path = found[0]
    return mistake._replace(row=row, facts=[*mistake.facts, *[f"It is sample{path}."] * bool(path)])


def mismatch(samples: list[Any]) -> tuple[Observation, list[Any]] | None:
    """Describe the first part in which samples differ, with two of its values. Names the odd sample if most agree."""
    parts = [dict(parts_of(each)) for each in samples]
    for path in dict.fromkeys(path for each in parts for path in each):
        forms = [_form(each[path]) if path in each else "is missing" for each in parts]
        (usual, count), *others = Counter(forms).most_common()
        if not others:
            continue
        row = next(row for row, form in enumerate(forms) if form != usual)
        two, name = [parts[forms.index(usual)].get(path), parts[row].get(path)], f"sample{path}"
        if 2 * count <= len(forms):
            listed = "; in another it ".join(list(dict.fromkeys(each or "is there" for each in forms))[:3])
            return Observation([f"The samples differ: in one, {name} {listed}."], fix=_ALIKE_FIX), two
        most = f"{count} of the batch's {len(forms)} samples"
        fact = f"{name} {forms[row] or 'is there'}, but in {most} it {usual or 'is there'}."
        shapes = [origins.shape_of(each) or () for each in two]
        is_channels = (
            len(shapes[0]) == 3 and shapes[0][1:] == shapes[1][1:] and {shapes[0][0], shapes[1][0]} <= {1, 2, 3, 4}
        )
        fix = _ALIKE_FIX if all(shapes) else "Return the same parts for every sample."
        return Observation([fact], fix=CHANNELS_FIX if is_channels else fix, row=row), two
    return None
