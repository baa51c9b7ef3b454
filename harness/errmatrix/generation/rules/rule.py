"""A rule changes one argument of a valid call. This module has the sorts of rule, and the change that they yield."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from errmatrix.common.model import ErrorSort, Kind, Script, Spelling
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Node, Path, Place
from errmatrix.generation.calls.writing import write
from errmatrix.generation.rules.scales import DTYPE, Point

# `always`: the documentation gives it no meaning, so accepting it is a finding.
# `if-rejected`: some operations give it a meaning, but an operation that rejects it has to keep rejecting it.
# `open`: any release may add support for it.
Wrongness = Literal["always", "if-rejected", "open"]
# Whether input that a call accepts is valid, so that a later refusal is a fault. `if-empty` asks for an empty result.
Meaning = Literal["unknown", "valid", "if-empty"]


@dataclass(frozen=True)
class Texts:
    """A script, the line of its call, its control, and an optional `check` expression for the result.

    The check applies only if every script in `premises` passes its own check.
    """

    source: str
    line: int
    control: str
    check: str | None = None
    premises: tuple[Script, ...] = ()


@dataclass(frozen=True)
class Change:
    """A replacement for one value of a call. A rule yields its changes simplest first.

    Attributes:
        words: What follows the argument's name in a sentence, such as "is -3".
        point: The quantity being changed, if the library's limit for it can be measured. `to` is its new setting.
        axis: The dimension or the position in a list, if each is changed separately.
        side: Such as `low` or `high`. Sides are kept apart even with one message, since a check may miss either.
        value: The ways in which a message may state the new value.
        is_distinct: Its number equals no size in the call, so it is clear whether a message states it.
        is_refinement: It is tried only while shrinking, in search of the smallest number that fails like a larger one.
        companions: The other values that change along with this one.
        shared_with: The value whose memory this one is made to share.
        layouts: The layouts of the value and of the incoming gradient, in a comparison of gradients.
        is_huge: It may ask for more time or memory than there is, which is no finding.
        empties: It leaves an input with no elements.
        is_unusual_input: It is input that a release may come to support, even where it is fatal today.
        tripwire: A key. The first accepted change with each key is kept as a repro; with None it is not kept.
    """

    rule: "Rule"
    node: Node
    words: str
    kind: Kind
    _: KW_ONLY
    mistake: ErrorSort = "value"
    point: Point | None = None
    to: int | str | None = None
    axis: int | None = None
    side: str = ""
    value: tuple[Spelling, ...] = ()
    bound: tuple[Spelling, ...] = ()
    wrongness: Wrongness = "open"
    is_distinct: bool = False
    is_refinement: bool = False
    companions: tuple[tuple[Path, Node], ...] = ()
    shared_with: Place | None = None
    layouts: tuple[str, str] = ("", "")
    is_huge: bool = False
    empties: bool = False
    is_unusual_input: bool = False
    meaning: Meaning = "unknown"
    tripwire: Hashable = None

    @property
    def is_optional(self) -> bool:
        """Whether it is a twin that a library need not support, so that only a wrong result or a defect counts."""
        return isinstance(self.rule, Twin) and self.rule.is_optional

    @property
    def is_harmless(self) -> bool:
        """Whether a call that accepts it touches no stray memory."""
        return self.empties or self.kind == "mode"

    @property
    def may_gain_support(self) -> bool:
        return self.empties or self.is_unusual_input

    @property
    def is_checked_once(self) -> bool:
        """Whether the change needs trying only once for an operation's argument, not in every seed. True for dtypes."""
        return self.point is not None and self.point.scale is DTYPE

    def applied(self, seed: Seed, place: Place) -> Seed:
        for path, node in ((place.path, self.node), *self.companions):
            seed = seed.with_node(path, node)
        return seed


@dataclass(frozen=True, eq=False)
class Rule:
    """One way to change a call. Build new rules on `NumberRule`, `SizeRule`, `ValueRule` or `Twin`.

    Attributes:
        name: The last part of its cases' ids, and nothing more.
        cause: Follows the argument's name where no limit was measured. It has to be true of every change.
        fix: Advice, with `{}` for the argument. Empty where it would only restate the cause.
    """

    name: str
    cause: str
    fix: str

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        """Yield the rule's changes to one value, from the simplest up, or none where it does not apply."""
        raise NotImplementedError

    def setting(self, place: Place, point: Point, to: int | str, kind: Kind) -> Change:
        """Return the change that sets a quantity of a value to `to`, in the words of its scale."""
        node = point.scale.settings(place.node, point, to)[0]
        words, value = point.scale.words(node, point, to), point.scale.spellings(node, to)
        return Change(self, node, words, kind, point=point, to=to, axis=point.axis, value=value)

    def texts(self, seed: Seed, place: Place, change: Change) -> Texts:
        """Write the scripts. The control passes the argument too, so a release without it counts as unsupported."""
        return Texts(*write(change.applied(seed, place)), write(seed.with_node(place.path, place.node))[0])


@dataclass(frozen=True, eq=False)
class ValueRule(Rule):
    """A rule whose changes come from one function, `make`."""

    make: Callable[[Rule, Seed, Place], Iterator[Change]]

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        return self.make(self, seed, place)


class Unusual(ValueRule):
    """A rule for rare input, or for several arguments at once. It adds a repro only for a behaviour that is new."""


@dataclass(frozen=True, eq=False)
class Twin(Rule):
    """A rule for valid input in another form, whose `texts` compare the result with that of the plain form.

    Attributes:
        is_optional: A library need not support that form.
        keeps_the_values: It only moves elements in memory, and so is fair at any size and precision.
    """

    is_optional: bool = field(default=False, kw_only=True)
    keeps_the_values: bool = field(default=False, kw_only=True)

    def is_refused_on_purpose(self, seed: Seed, message: str) -> bool:
        """Whether the library's documentation or this message shows the input to be a mistake after all."""
        return True
