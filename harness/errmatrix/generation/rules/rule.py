"""What a rule is, and what it yields."""

from collections.abc import Hashable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, Literal

from errmatrix.common.model import Kind, Mistake, Script, Spelling
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Node, Path, Place
from errmatrix.generation.calls.writing import write
from errmatrix.generation.rules.scales import Point

# `always`: the documentation gives it no meaning, so accepting it is a finding.
# `if-rejected`: some operations give it a meaning. One that rejects it has none for it, and has to go on rejecting it.
# `open`: any release may add support for it.
Wrongness = Literal["always", "if-rejected", "open"]


@dataclass(frozen=True)
class Texts:
    """A script, the line of its call, and its control. `check` is there if the result can be held to something.

    That is fair only if each of the `premises`, a script with a check of its own, holds.
    """

    source: str
    line: int
    control: str
    check: str | None = None
    premises: tuple[Script, ...] = ()


@dataclass(frozen=True)
class Change:
    """One other value for one place of a call. A rule yields them from the simplest up.

    Attributes:
        words: What follows the argument's name in a sentence, such as "is -3".
        point: The quantity that it sets `to` another value, where the library's limit for that can be measured.
        axis: The dimension or the position in a list, where each is changed apart.
        side: Sets apart the changes that one half of a check could miss, even if both get one message.
        value: The ways in which a message may state the new value.
        is_distinct: Its number is no size of the call, so a message that gives it can be told from one that does not.
        is_refinement: It is tried only while shrinking, in search of the smallest number that fails like a larger one.
        companions: The other values that change along with this one.
    """

    rule: "Rule"
    node: Node
    words: str
    kind: Kind
    _: KW_ONLY
    mistake: Mistake = "value"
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

    def applied(self, seed: Seed, place: Place) -> Seed:
        for path, node in ((place.path, self.node), *self.companions):
            seed = seed.with_node(path, node)
        return seed


class Rule:
    """One way to change a call.

    Attributes:
        name: The last part of its cases' ids.
        cause: Follows the argument's name where no limit was measured. It has to be true of every change.
        fix: What the control does, with `{}` for the argument.
        is_twin: Its input is valid, and has to give the result of the same values in their plain form.
        may_be_refused: It is a twin that a library need not support, so only a wrong result or a defect counts.
        takes_out: It also applies to an `out=` that the call could take, and does not. So does each layout.
        is_huge: It may ask for more time or memory than there is, which is no finding.
        is_joint: It changes several arguments, and is kept only for a behaviour that no single one shows.
        empties: It leaves an input with no elements.
        is_harmless: Where it is accepted, it touches no stray memory.
        may_gain_support: Even where it is fatal today, a release may come to accept it.
        is_checked_once: One check serves all of an operation's arguments and seeds, so one repro will do.
        has_axes: Each axis has a check of its own.
        may_read_past: A kernel that does not check it reads what lies behind the argument.
    """

    name: str
    cause: str
    fix: str
    is_twin: ClassVar[bool] = False
    may_be_refused: ClassVar[bool] = False
    takes_out: ClassVar[bool] = False
    is_huge: ClassVar[bool] = False
    is_joint: ClassVar[bool] = False
    empties: ClassVar[bool] = False
    is_harmless: ClassVar[bool] = False
    may_gain_support: ClassVar[bool] = False
    is_checked_once: ClassVar[bool] = False
    has_axes: ClassVar[bool] = False
    may_read_past: ClassVar[bool] = False

    @property
    def keeps_the_values(self) -> bool:
        """Whether it is a twin that only moves elements in memory, and so is fair at any size and precision."""
        return False

    def changes(self, seed: Seed, place: Place) -> Iterator[Change]:
        """Nothing, where the rule does not apply."""
        raise NotImplementedError

    def texts(self, seed: Seed, place: Place, change: Change) -> Texts:
        """The control gives the argument too, so that a release which lacks the parameter is not held to it."""
        return Texts(*write(change.applied(seed, place)), write(seed.with_node(place.path, place.node))[0])

    def is_refused_on_purpose(self, seed: Seed, message: str) -> bool:
        """Whether a refusal shows the input to be a mistake."""
        return True

    def is_meaningful(self, place: Place, gives_nothing: bool) -> bool:
        """Whether an input that is accepted, with an empty result or not, is valid: then a later refusal is a fault."""
        return self.empties and gives_nothing

    def is_risky(self, place: Place, change: Change, is_rejected: bool) -> bool:
        """Whether to try it with each flag turned over, since another kernel may trust what this one checks."""
        return False

    def matters_to_gradients(self, place: Place, change: Change) -> bool:
        """Whether to try it with `backward()` behind it, where the call itself accepts it."""
        return False

    def leads_a_pair(self, place: Place, change: Change) -> bool:
        """Whether, once it is accepted, the call is a valid one at an edge, in which to break a second argument."""
        return self.empties

    def ends_a_pair(self, place: Place, change: Change) -> bool:
        return False

    def kept_if_accepted(self, seed: Seed, place: Place, change: Change) -> Hashable:
        """Of the accepted changes with one key, the first is kept as a tripwire. None keeps none."""
        return None
