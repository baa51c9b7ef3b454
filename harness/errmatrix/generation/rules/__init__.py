"""The rules. Each is one object that owns one way to change a call: where it applies, its values and its words.

To add one, put it in the `RULES` of a module here. Nothing else knows a rule by its name.
"""

from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Container, Place
from errmatrix.generation.rules import aliases, edges, forms, joint, layouts, numbers, pixels, sizes, transforms
from errmatrix.generation.rules.rule import Change

_MODULES = numbers, sizes, forms, layouts, joint, edges, pixels, aliases, transforms
RULES = tuple(rule for module in _MODULES for rule in module.RULES)


def changes_at(seed: Seed, place: Place) -> list[Change]:
    """Return every rule's changes to one value. An optional `out=` gets only layout and alias changes."""
    is_unused_destination = (
        place.name == "out" and place.argument.is_optional and isinstance(place.node, Array | Container)
    )
    changes = (change for rule in RULES for change in rule.changes(seed, place))
    return [each for each in changes if not is_unused_destination or each.kind in ("layout", "alias")]
