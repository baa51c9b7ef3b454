"""The rules. Each is one object that owns one way to change a call: where it applies, its values and its words.

To add one, put it in the `RULES` of a module here. Nothing else knows a rule by its name.
"""

from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Place
from errmatrix.generation.rules import forms, joint, layouts, numbers, sizes
from errmatrix.generation.rules.rule import Change

RULES = tuple(rule for module in (numbers, sizes, forms, layouts, joint) for rule in module.RULES)


def changes_at(seed: Seed, place: Place) -> list[Change]:
    """Every change to one value. An `out=` that the call could take, and does not, is tried in other layouts only."""
    is_unused_destination = place.name == "out" and place.argument.is_optional and isinstance(place.node, Array)
    rules = [rule for rule in RULES if rule.is_twin] if is_unused_destination else RULES
    return [change for rule in rules for change in rule.changes(seed, place)]
