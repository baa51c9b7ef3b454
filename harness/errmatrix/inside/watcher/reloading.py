"""Loading a bad sample again, to say where it went wrong. All of that happens in a copy of the process."""

from __future__ import annotations

import random
import re
import sys
from collections import Counter
from typing import Any, Callable, Iterator

from ..mistakes import REVERSED
from ..names import is_a
from . import origins
from .calls import Observation
from .collation import CHANNELS_FIX, parts_of
from .isolation import in_a_copy
from .stacks import UsersLine
from .steps import Loading, Seen, form_of, likeness

# A dataset that draws its augmentations may not go wrong every time.
ATTEMPTS = 4
_MOST_CHANNELS = 4
# The samples that a bad one is compared with, and how many of them have to be alike.
_OTHERS, _MOST = 6, 0.75
_RESAMPLES = re.compile(r"(?i)resiz|interpolat|rotate|affine|warp|zoom|rescale|grid_sample|perspective")
_NEAREST_FIX = "That line blends neighbouring labels into new ones. Resample a mask with nearest neighbour."


def with_its_origin(mistake: Observation | None, dataset: Any, index: int, given: list[Any]) -> Observation | None:
    """Return `mistake` with the first line at which sample `index` has the bad value, strides or shape.

    `given` are the arguments of the call that failed.
    """
    attempts = (_origin(mistake, dataset, index, given) for _ in range(ATTEMPTS))
    found = in_a_copy(lambda: next(filter(None, attempts), None))
    if not found:
        return mistake
    origin, mistake = UsersLine(*found["place"]), mistake or Observation([])
    return mistake._replace(
        facts=[*mistake.facts, found["fact"].replace("{}", str(origin), 1)],
        origin=origin,
        fix=found["fix"] or mistake.fix,
        path=mistake.path or found["path"],
        is_about_channels=found["is_about_channels"],
    )


def _origin(mistake: Observation | None, dataset: Any, index: int, given: list[Any]) -> dict[str, Any] | None:
    if mistake and mistake.value is not None:
        return _of_value(mistake, Loading(lambda each: _holds(each, mistake.value)).run(lambda: dataset[index]), index)
    if any(map(origins.is_empty, given)):
        loading = Loading(origins.is_empty).run(lambda: dataset[index])
        if seen := _latest(loading, origins.is_empty):
            return _found(seen, "The sample is first empty at {}", None)
    if mistake and REVERSED in mistake.mistakes:
        loading = Loading(_runs_backwards).run(lambda: dataset[index])
        seen = _latest(loading, lambda each: _runs_backwards(each) and likeness(each, mistake.holder) > 0)
        return seen and _found(seen, "The array first runs backwards at {}", "Add .copy() there.")
    places = set(random.Random(0).sample(range(len(dataset)), min(_OTHERS, len(dataset)))) - {index}
    others = (Loading().run(lambda at=at: dataset[at]) for at in places)  # type: ignore[misc]
    sound = [each for each in others if each.error is None]
    if not sound[1:]:
        return None
    odd = Loading().run(lambda: dataset[index])
    return _first_difference(odd, sound) or _first_of_its_size(odd, sound, given)


def _first_of_its_size(odd: Loading, sound: list[Loading], given: list[Any]) -> dict[str, Any] | None:
    """Where all samples differ in size, find the first value with a size that the failing call got and no other has."""
    usual = {size for each in sound for seen in each.seen for size in seen.form["shape"]}
    sizes = {size for each in given for size in form_of(each).get("shape", ())} - usual
    last = odd.seen if odd.error else [each for each in odd.seen if each.place == odd.seen[-1].place]
    sizes &= {size for each in last for size in each.form["shape"]}
    seen = next((each for each in odd.seen if sizes and sizes <= set(each.form["shape"])), None)
    return seen and _found(seen, f"The sample first is {_in_words(seen.form)} at {{}}", None)


def _of_value(mistake: Observation, loading: Loading, index: int) -> dict[str, Any] | None:
    def is_like_the_bad_one(part: Any) -> bool:
        is_label = "float" not in form_of(part).get("mode", "") and _holds(part, mistake.value)
        # The same number is one object, wherever it comes from.
        return is_label and not (type(part) is int and part == index)

    seen = _latest(loading, lambda part: is_like_the_bad_one(part) and likeness(part, mistake.holder) > 1)
    seen = seen or _latest(loading, is_like_the_bad_one)
    is_blended = seen and seen.form and _RESAMPLES.search(seen.code) and "nearest" not in seen.code.lower()
    return seen and _found(
        seen, f"The sample first holds {mistake.value:g} at {{}}", _NEAREST_FIX if is_blended else None
    )


def _latest(loading: Loading, has_trait: Callable[[Any], bool]) -> Seen | None:
    """The one origin of the sample's parts that have the trait. If loading failed, that of what its last line used."""
    values = loading.used_last if loading.error else [each for _, each in parts_of(loading.sample)]
    found = {seen.place: seen for each in values if has_trait(each) and (seen := loading.origin_of(each))}
    return found.popitem()[1] if len(found) == 1 else None


def _first_difference(odd: Loading, sound: list[Loading]) -> dict[str, Any] | None:
    """Find the first value that is alike in the sound samples and another in the odd one, and stays so to the end."""
    usual = [dict(_numbered(loading)) for loading in sound]
    first: tuple[Seen, dict[str, Any]] | None = None
    for key, seen in _numbered(odd):
        forms = [each[key].form for each in usual if key in each]
        if forms[1:] and not first:
            for aspect in (_channels_of, _whole):
                common = [each for each in forms if list(map(aspect, forms)).count(aspect(each)) >= _MOST * len(forms)]
                if common and aspect(seen.form) != aspect(common[0]):
                    first = first or (seen, common[0])
        elif forms[1:] and first and seen.form == forms[0] and seen.name == first[0].name != "":
            first = None  # A later line has evened it out.
    if first is None:
        return None
    seen, form = first
    has_other_channels = _channels_of(seen.form)[:2] != _channels_of(form)[:2] or seen.form["sort"] == "an image"
    is_mode = has_other_channels and _channels_of(seen.form) != _channels_of(form)
    name = f"`{seen.name}`" if seen.name else "The value"
    fact = f"{name} is {_in_words(seen.form)}, and in other samples {_in_words(form)}. It first differs at {{}}"
    fix = f'Convert it there, as with .convert("{form["mode"]}").' if form["sort"] == "an image" else CHANNELS_FIX
    return _found(seen, fact, fix if is_mode else None, is_about_channels=is_mode)


def _numbered(loading: Loading) -> Iterator[tuple[object, Seen]]:
    """Yield each value with a key that finds its like in another sample, also on a line that runs several times."""
    counts: Counter[object] = Counter()
    for seen in loading.seen:
        counts[seen.place, seen.name] += 1
        yield (seen.place, seen.name, counts[seen.place, seen.name]), seen


def _channels_of(form: dict[str, Any]) -> tuple[Any, ...]:
    """A form without the sizes in which pictures differ anyway."""
    few = [size for size in form["shape"] if size <= _MOST_CHANNELS] if form["sort"] != "an image" else []
    return len(form["shape"]), few if form["shape"][2:] else [], form["mode"]


def _whole(form: dict[str, Any]) -> dict[str, Any]:
    return form


def _in_words(form: dict[str, Any]) -> str:
    if form["sort"] == "an image":
        return f"an image of mode {form['mode']} and size {tuple(form['shape'])}"
    if not form["mode"]:
        return f"{form['sort']} of length {form['shape'][0]}"
    return f"{form['sort']} of {form['mode']} and shape {form['shape']}"


def _found(seen: Seen, fact: str, fix: str | None, *, is_about_channels: bool = False) -> dict[str, Any]:
    fact += f": `{' '.join(seen.code.split())[:160]}`."
    fact += f" The file is {seen.path}." if seen.path else ""
    return {"place": seen.place, "fact": fact, "fix": fix, "path": seen.path, "is_about_channels": is_about_channels}


def _holds(value: Any, number: Any) -> bool:
    if is_a(value, "PIL.Image.Image"):
        value = sys.modules["numpy"].asarray(value.copy())
    if isinstance(value, (list, tuple)):
        return number in value
    is_number = type(value) in (int, float) or is_a(value, "numpy.number")
    return (is_number or origins.shape_of(value) is not None) and bool(
        (value == number) if is_number else (value == number).any()
    )


def _runs_backwards(value: Any) -> bool:
    return is_a(value, "numpy.ndarray") and min(value.strides, default=0) < 0
