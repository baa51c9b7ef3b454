"""Rules for an array's memory layout, and one that passes an image's default mode explicitly."""

import dataclasses
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import prod
from typing import cast

from msgspec.structs import replace

from errmatrix.catalogue.source import resized
from errmatrix.common.model import Script
from errmatrix.generation.calls.arrays import array_text, operand
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Constant, Image, Layout, Place
from errmatrix.generation.calls.writing import Writer, write
from errmatrix.generation.rules.rule import Change, Rule, Texts, Twin
from errmatrix.generation.rules.twins import DEPENDS_ON_LAYOUT, compared_outputs, comparison, is_compared, out_fits

# A message that says what it wants of a layout, or what is wrong with one.
LAYOUT_REQUIREMENT = re.compile(
    r"(?i)\b(?:must|expect\w*|only|requires?|should|needs?)\b.{0,60}(?:contiguous|stride|align)"
    r"|(?:non-?|not |is_?)contiguous|overlap|same memory|single memory|negative stride"
    r"|invalid strides|strides should|strides .{0,40}negative"
)


@dataclass(frozen=True, eq=False)
class LayoutRule(Twin):
    """A rule that gives an array another layout. An expanded or overlapping destination is a mistake, not a twin.

    Attributes:
        layout: The layout's name in `Adapter.layouts`.
        layouts: Returns the layouts of this sort to try for an array.
    """

    layout: str
    layouts: Callable[[Array], list[Layout]]

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        array = place.node
        if not isinstance(array, Array) or self.layout not in array.adapter.layouts:
            return
        for layout in self.layouts(array) if array.shape and 0 not in array.shape else ():
            where = f" in dimension {layout.steps.index('expanded')}" if "expanded" in layout.steps else ""
            is_wrong = not self.keeps_the_values and seed.writes_to(place)
            # Channels last has kernels of its own.
            key = self if layout.channels_last else ("layout", place.label)
            yield Change(
                self,
                replace(array, layout=layout, identity=None),
                f"is expanded{where}" if where else self.cause,
                "alias" if is_wrong else "layout",
                mistake="state",
                bound=("contiguous", "overlap", "stride"),
                wrongness="if-rejected" if is_wrong else "open",
                tripwire=key if is_compared(seed, place) and not is_wrong else None,
            )

    def texts(self, seed: Seed, place: Place, change: Change) -> Texts:
        """Write the scripts. The control is a contiguous copy of the view, since expanding changes the values."""
        array, changed = cast(Array, change.node), change.applied(seed, place)
        needs_clone = seed.writes_to(place) or (array.layout and (array.layout.offset or array.layout.read_only))
        copy = array.adapter.contiguous("{}", must_copy=bool(needs_clone))
        source = copy.format(operand(array_text(replace(array, needs_grad=False))))
        copied = seed.with_node(place.path, replace(array, fill=None, data=None, layout=None, source=source))
        if change.wrongness != "open" or not is_compared(seed, place):
            return Texts(*write(changed), write(copied)[0])
        # Run the plain call last: a kernel may leave output unwritten, and reused memory would then look right.
        plain_last = not self.keeps_the_values and not seed.writes_to_an_argument
        script, line, check = comparison(changed, place, copy, plain_last=plain_last)
        control = comparison(copied, place, copy, plain_last=plain_last)[0]
        if not (plain_last and array.is_floating):
            return Texts(script, line, control, check, out_fits(copied))
        # Repeated values can make a problem so ill-conditioned that rounding alone decides its result.
        nudged, at, is_steady = comparison(copied, place, "{} * 1.0000002")
        return Texts(script, line, control, check, (Script(nudged, at, legitimate_if=is_steady),))

    def is_refused_on_purpose(self, seed: Seed, message: str) -> bool:
        return is_layout_refused_on_purpose(seed, message)


class ReadOnly(LayoutRule):
    """A rule that makes an array read-only, which is valid wherever the call does not write to it."""

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        if not (seed.may_write or seed.writes_to(place) or getattr(place.node, "layout", None)):
            for change in super().changes(seed, place):
                yield dataclasses.replace(change, bound=("writable", "writeable"), tripwire=change.tripwire and self)

    def texts(self, seed: Seed, place: Place, change: Change) -> Texts:
        """The input is valid even where the result is an object that cannot be compared."""
        texts = super().texts(seed, place, change)
        return texts if texts.check else dataclasses.replace(texts, check="result is not None")

    def is_refused_on_purpose(self, seed: Seed, message: str) -> bool:
        """A write that left the values as they were shows only here."""
        return bool(re.search(r"(?i)destination|output|in.?place|overwrit", message))


def is_layout_refused_on_purpose(seed: Seed, message: str) -> bool:
    is_about_layout = seed.documents_layout or seed.name.startswith("view") or DEPENDS_ON_LAYOUT.search(seed.name)
    return bool(is_about_layout or LAYOUT_REQUIREMENT.search(message))


def _long_axes(array: Array) -> list[int]:
    return [axis for axis, size in enumerate(array.shape) if size > 1]


def _steps(array: Array, axis: int, step: str) -> Layout:
    return Layout(tuple(step if each == axis else "" for each in range(len(array.shape))))


def _transposed(array: Array) -> list[Layout]:
    axes, order = _long_axes(array), list(range(len(array.shape)))
    if len(axes) < 2:
        return []
    order[axes[0]], order[axes[-1]] = axes[-1], axes[0]
    return [Layout(order=tuple(order))]


def _channels_last(array: Array) -> list[Layout]:
    """Return the channels-last layout, unless it equals the contiguous one, as with one channel or one pixel."""
    is_maps = len(array.shape) in (4, 5) and array.is_floating
    return [Layout(channels_last=True)] if is_maps and array.shape[1] > 1 < prod(array.shape[2:]) else []


def _expanded(array: Array) -> list[Layout]:
    def strides(axis: int) -> tuple[int, ...]:
        stored = resized(array.shape, axis, 1)
        return tuple(0 if dim == axis else prod(stored[dim + 1 :]) for dim in range(len(stored)))

    layouts = {axis: _steps(array, axis, "expanded") for axis in _long_axes(array)}
    return [
        replace(each, strides=strides(axis)) if array.adapter.expands_by_strides else each
        for axis, each in layouts.items()
    ]


def _overlapping(array: Array) -> list[Layout]:
    is_possible = len(_long_axes(array)) > 1 and not array.source
    return [Layout(strides=(1,) * len(array.shape))] if is_possible else []


class ShortView(Rule):
    """A rule that passes a one-element view as `out`. Resizing it in place overwrites the data behind it."""

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        array = place.node
        is_destination = place.name == "out" and not place.argument.is_optional
        if is_destination and isinstance(array, Array) and prod(array.shape) > 1:
            whole = array.with_fill(0).with_shape((prod(array.shape) + 1,))
            yield Change(self, whole, f"is one element of a longer {array.adapter.noun}", "alias", value=((1,),))

    def texts(self, seed: Seed, place: Place, change: Change) -> Texts:
        writer = Writer(change.applied(seed, place))
        whole = writer.variables[place.path]
        source, line = writer.script(writer.statement({place.path: f"{whole}[:1]"}), f"print({whole})")
        return Texts(source, line, write(seed)[0], f"not any({whole}[1:].tolist())")


class ModeNamed(Twin):
    """A rule that passes explicitly the mode that a new image gets by default, which must not change the result."""

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        is_unset = place.name == "mode" and place.node == Constant(None) and compared_outputs(seed, place)
        if is_unset and isinstance(seed.result, Image) and not any(isinstance(each.node, Image) for each in seed.given):
            mode = seed.result.mode
            yield Change(self, Constant(mode), f'is "{mode}"', "mode", value=(mode,), tripwire=self)

    def texts(self, seed: Seed, place: Place, change: Change) -> Texts:
        source, line, check = comparison(change.applied(seed, place), place, "None")
        return Texts(source, line, comparison(seed.with_node(place.path, place.node), place, "None")[0], check)


def _rule(name: str, cause: str, layout: str, layouts: Callable[[Array], list[Layout]]) -> LayoutRule:
    keeps_the_values = layout not in ("expanded", "overlapping")
    return LayoutRule(name, cause, "Pass a contiguous copy of {}.", layout, layouts, keeps_the_values=keeps_the_values)


RULES = (
    _rule("stepped", "is a view of every other element", "stepped", lambda a: [_steps(a, len(a.shape) - 1, "stepped")]),
    _rule("offset", "is a view that starts inside its memory", "offset", lambda array: [Layout(offset=1)]),
    _rule("transposed", "is a transposed view", "transposed", _transposed),
    _rule("channels-last", "has its channels last in memory", "channels_last", _channels_last),
    _rule("reversed", "has a negative stride", "reversed", lambda array: [_steps(array, 0, "reversed")]),
    _rule("expanded", "is expanded, so several elements share one place in memory", "expanded", _expanded),
    _rule("overlapping", "has strides that make its rows overlap", "overlapping", _overlapping),
    ReadOnly(
        "read-only",
        "is read-only",
        "Pass a copy of {}.",
        "read_only",
        lambda array: [Layout(read_only=True)],
        keeps_the_values=True,
    ),
    ShortView("short-view", "is too short, and a view with other data behind it", "Give {} the result's shape."),
    ModeNamed("mode-named", "names the mode that the result has without it", "Leave {} out."),
)
