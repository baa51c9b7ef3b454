"""Suggesting a better error message for a mistake, built from its facts."""

from msgspec.structs import replace

from errmatrix.common.model import CaseInfo, Facts, Outcome, Script, Spelling
from errmatrix.results.grading.checks import FITTING_TYPES, spell
from errmatrix.results.grading.grader import grade
from errmatrix.results.grading.spelling import CONCEPTS

# The requirements of `CONCEPTS` that do not read as "it must be ...".
_REQUIREMENTS = {
    "overlap": "whose memory must not overlap",
    "same": "which must match the other",
    "multiple": "which must be a multiple of the other",
    "integer": "which must be an integer",
    "floating": "which must be floating point",
    "ordered": "which must be in increasing order",
    "overflow": "which is too large",
    "truncated": "which is too short",
    "empty": "which must not be empty",
}


def suggest(case: CaseInfo, script: Script) -> Outcome:
    """Return the candidate message with the highest grade. A written case's fix may serve as its advice."""
    facts = script.facts
    name = next((each for each in facts.operation if not each.startswith("__")), None)
    argument = facts.argument[0] if facts.argument else "argument"
    endings = [f" Please {case.fix[0].lower()}{case.fix[1:]}"] if case.fix and not script.summary else []
    endings.append(f" Check the {argument} that is passed.")
    bodies = [_from_facts(facts, bound) for bound in facts.bound or [None]]
    best = FITTING_TYPES[facts.mistake][0]
    kind = next((each for each in facts.types if each in best), best[0])
    blank = Outcome("raised", kind, phase="call")
    messages = [
        replace(blank, message=f"{f'{name}(): ' if name else ''}{body}{ending}")
        for body in bodies
        for ending in endings
    ]
    return max(messages, key=lambda each: grade(each, facts).score or 0)


def _from_facts(facts: Facts, bound: Spelling | None) -> str:
    argument = facts.argument[0] if facts.argument else "an argument"
    if not facts.value:
        given = f"got an unsuitable {argument}" if facts.argument else "got an unsuitable argument"
    elif facts.value[0] in CONCEPTS:
        given = f"{argument} is {facts.value[0]}"
    else:
        given = f"got {_spelled(facts.value[0])} for {argument}"
    if bound is None:
        return f"{given}, which is not supported."
    if isinstance(bound, int):
        return f"{given}, {'which is out of range: ' if facts.mistake == 'index' else 'but '}the limit is {bound}."
    if isinstance(bound, str) and bound in CONCEPTS:
        return f"{given}, {_REQUIREMENTS.get(bound, f'which must be {bound}')}."
    return f"{given}, but expected {_spelled(bound)}."


def _spelled(fact: Spelling) -> str:
    """Spell a fact for a message. The image mode "1" becomes "mode 1", so that it does not read as a number."""
    return "mode 1" if fact == "1" else spell(fact)
