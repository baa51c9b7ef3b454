"""Which facts a message lost, counting only those that can be matched exactly."""

import re
from collections.abc import Iterator
from itertools import permutations

from msgspec.structs import replace

from errmatrix.common.messages import said
from errmatrix.common.model import Facts, Outcome, Row, Script, Spelling
from errmatrix.results.grading import checks
from errmatrix.results.grading.rows import graded_outcome
from errmatrix.results.grading.spelling import CONCEPTS, DTYPES, find_spelling, stated_least

_FINDERS: dict[str, checks.Judging] = {
    "value": checks.value,
    "bound": checks.exact_bound,
    "argument": checks.argument,
    "operation": checks.operation,
}
_WORD = re.compile(r"[A-Za-z]+|-?\d+")
_SHAPE = re.compile(r"[\[(](\d+(?:, ?\d+)+)[\])]")
_POSITION = re.compile(r"(?i)(?<=argument) #?\d+")
# A number, or a shape as `_with_plain_shapes` writes it.
_QUANTITY = r"-?\d+(?:x\d+)*"
# The words before a quantity that say which part it plays.
_GIVEN = re.compile(rf"(?i)\b(?:got|found|received|given|was|index|target)\W{{1,3}}({_QUANTITY})\b")
_REQUIRED = re.compile(
    r"(?i)\b(?:expected|(?:must|should) be|than(?: or equal to)?|at (?:least|most)|(?:for|with|of) size)"
    rf"\W{{1,3}}({_QUANTITY})\b"
)
_AXES = [
    set(each.split()) for each in ("width height", "x y", "row column", "rows columns", "left upper", "right lower")
]


def lost_facts(old: Row, new: Row) -> tuple[str, ...]:
    """Return the names of the facts that the old message certainly gave and the new one certainly lacks."""
    before, after = graded_outcome(old), graded_outcome(new)
    if before and after and old.grading and new.grading:
        return _lost(before, old.grading, after, new.grading)
    lost = _lost(old.outcome, old.script, new.outcome, new.script)
    if before and old.grading:
        # Only the old side has distinct numbers. What they prove counts where the repro's own message lost it too.
        own_before, own_after = (_credits(row.outcome, row.script.facts) for row in (old, new))
        gone = [name for name in _FINDERS if own_before[name] != 0 and own_after[name] == 0]
        return tuple(name for name in gone if name in lost or name in _exact_facts(before, old.grading))
    return lost


def contradicted_facts(old: Row, new: Row) -> tuple[str, ...]:
    """Facts that the message had right and now has wrong: another limit, the other axis, or numbers out of place."""
    pairs = [(old.outcome, new.outcome, new.script)]
    if (before := graded_outcome(old)) and (after := graded_outcome(new)) and new.grading:
        pairs.append((before, after, new.grading))
    found = (name for one, other, script in pairs for name in _contradicted(said(one), said(other), script))
    return tuple(dict.fromkeys(found))


def _contradicted(before: str, after: str, script: Script) -> Iterator[str]:
    facts, least = script.facts, stated_least(before)
    if least in facts.bound and stated_least(after) not in (None, *facts.bound):
        yield "bound"
    if _have_changed_places(_with_plain_shapes(before), _with_plain_shapes(after), facts):
        yield from ("value", "bound")
    # A shape that becomes one of the script's own was corrected.
    shapes = set(_SHAPE.findall(after)) - set(_SHAPE.findall(before))
    if shapes and all(find_spelling(tuple(map(int, each.split(","))), script.source) for each in shapes):
        return
    old_words, new_words = (_WORD.findall(_POSITION.sub("", each)) for each in (before, after))
    if len(old_words) != len(new_words):
        return
    changed = [(at, *pair) for at, pair in enumerate(zip(old_words, new_words, strict=True)) if pair[0] != pair[1]]
    if not all(
        {old.lower(), new.lower()} in _AXES or (old + new).replace("-", "").isdigit() for _, old, new in changed
    ):
        return
    bounds, right = set(map(str, facts.bound)), {*facts.argument, *map(str, facts.dimension)}
    for at, old, new in changed if sorted(old_words) != sorted(new_words) else ():
        if old.isalpha() or (at and old_words[at - 1] in ("dim", "dimension")):
            yield from () if new.lower() in right else ("argument",)
        elif old in bounds and new not in bounds:
            yield "bound"


def _with_plain_shapes(text: str) -> str:
    """Write each shape as one word, such as 3x5."""
    return _SHAPE.sub(lambda shape: re.sub(", ?", "x", shape[1]), re.sub(r"torch\.Size\((.*?)\)", r"\1", text))


def _have_changed_places(before: str, after: str, facts: Facts) -> bool:
    """Whether the value now stands where the bound belongs, and the bound where the value does."""
    values, bounds = _distinct_quantities(before, facts)

    def are_misplaced(text: str) -> bool:
        given, required = set(_GIVEN.findall(text)), set(_REQUIRED.findall(text))
        return bool(given & bounds and required & values) and not (given & values or required & bounds)

    old, new = (re.findall(rf"{_QUANTITY}|[A-Za-z]+", each) for each in (before, after))
    moved = {pair for pair in zip(old, new, strict=False) if pair[0] != pair[1]}
    is_swap = sorted(old) == sorted(new) and all((other, one) in moved for one, other in moved)
    have_traded = is_swap and any(one in values and other in bounds for one, other in moved)
    return not are_misplaced(before) and (are_misplaced(after) or have_traded)


def _distinct_quantities(text: str, facts: Facts) -> tuple[set[str], set[str]]:
    """Return what can only be the value, and what only the bound. Two shapes that differ in just those count too."""
    values, bounds = (
        {str(each) if isinstance(each, int) else "x".join(map(str, each)) for each in own if not isinstance(each, str)}
        for own in (facts.value, facts.bound)
    )
    for one, other in permutations(set(re.findall(r"\d+(?:x\d+)+", text)), 2):
        differing = [pair for pair in zip(one.split("x"), other.split("x"), strict=False) if pair[0] != pair[1]]
        if differing and all(size in values - bounds and limit in bounds - values for size, limit in differing):
            values.add(one)
            bounds.add(other)
    return values - bounds, bounds - values


def _lost(old: Outcome, old_script: Script, new: Outcome, new_script: Script) -> tuple[str, ...]:
    now = _credits(new, new_script.facts)
    return tuple(name for name in _exact_facts(old, old_script) if now[name] == 0)


def _credits(outcome: Outcome, facts: Facts) -> dict[str, float | None]:
    return {name: find(_words(outcome), facts)[0] for name, find in _FINDERS.items()}


def _words(outcome: Outcome) -> Outcome:
    """Return the outcome with a device assert reduced to what its kernel printed. The rest states no fact."""
    return replace(outcome, message=None, assertion=None) if outcome.kind == "device_assert" else outcome


def _exact_facts(outcome: Outcome, script: Script) -> list[str]:
    """Return the facts that the message gives as a number, shape, dtype, mode or name. Paraphrases do not count."""
    facts, text = script.facts, said(_words(outcome))
    exact = replace(
        facts,
        value=tuple(each for each in facts.value if _is_exact(each, script.source)),
        bound=tuple(each for each in facts.bound if _is_exact(each, script.source)),
        argument=tuple(name for name in facts.argument if _is_named(name, text, is_own=name == facts.argument[0])),
    )
    return [name for name, credit in _credits(outcome, exact).items() if credit == 1]


def _is_exact(spelling: Spelling, source: str) -> bool:
    if not isinstance(spelling, str) or spelling in DTYPES:
        return True
    if spelling in CONCEPTS:
        return False
    is_plain_word = re.fullmatch(r"[a-z -]+", spelling)
    return not is_plain_word or bool(re.search(rf"""(?i)["'.]{re.escape(spelling)}["':]""", source))


def _is_named(name: str, text: str, *, is_own: bool) -> bool:
    """Whether `text` names an argument. A synonym (not `is_own`) counts only if quoted or in snake case."""
    if is_own or "_" in name:
        return bool(re.search(rf"(?i)(?<![a-z]){re.escape(name)}(?![a-z])", text))
    return bool(re.search(rf"""['"`]{re.escape(name)}['"`]""", text))
