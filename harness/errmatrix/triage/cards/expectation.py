"""The exception that a mended library would raise: its types, and a pattern for its message."""

import builtins
import re
from typing import NamedTuple

from errmatrix.common.model import Facts, Outcome, Spelling
from errmatrix.common.subjects import modules_of
from errmatrix.results.grading.checks import FITTING_TYPES, spell
from errmatrix.results.grading.grader import FACT_CHECKS
from errmatrix.results.grading.spelling import CONCEPTS, DTYPES, number_pattern, pattern_for
from errmatrix.results.grading.symptoms import Symptom
from errmatrix.results.grading.unmeant import is_accident
from errmatrix.triage.cards.fault import FACT_WORDS, Fault

# The checks in PyTorch's C++ raise RuntimeError for any mistake. Other libraries do not mean it for a bad argument.
RAISE_RUNTIME_ERROR = frozenset({"torch", "torchvision"})
# A pattern has to be short enough to be read in a review.
MOST_QUOTED, MOST_SPELLINGS = 48, 5
_SHORT = {
    **{name: [f"{name}|{torch_name}"] for name, (_, torch_name, _) in DTYPES.items()},
    **{name: ["positive|negative|zero|>|at least"] for name in ("positive", "non-negative")},
    **{name: ["empty|zero|positive"] for name in ("empty", "non-empty")},
    "contiguous": ["contiguous"],
    "overlap": ["overlap|memory"],
}
_NUMBER = re.compile(re.escape(r"(?<!\d)") + r"(-?\d+)" + re.escape(r"(?!\d)"))


class Demand(NamedTuple):
    """One part of a pattern that is matched from the start of a message, ignoring case."""

    pattern: str
    reason: str


def expected_types(fault: Fault) -> list[str]:
    """Return the types to accept: the best fit, the usual ones, and today's if it fits, as callers may catch it."""
    script = fault.card.texts.script
    best, broader = FITTING_TYPES[script.facts.mistake]
    names = [*best, "ValueError", "RuntimeError"]
    if RAISE_RUNTIME_ERROR.isdisjoint(modules_of(script.source)):
        names = [name for name in names if name != "RuntimeError"]
    today = fault.outcome
    if today and today.kind == "raised" and "type" not in fault.failed:
        family = [name for name in (today.type, *(today.bases or ())) if name and _is_builtin_error(name)]
        # A library's own class cannot be imported by its name alone.
        names.append(next((name for name in family if name in best + broader), "Exception"))
    return ["Exception"] if "Exception" in names else list(dict.fromkeys(names))


def _is_builtin_error(name: str) -> bool:
    return isinstance(found := getattr(builtins, name, None), type) and issubclass(found, Exception)


def demands(fault: Fault) -> list[Demand]:
    """Return what to demand of the message: what a poor one lacks, what a good one has, or if none, any one fact."""
    facts, today = fault.card.texts.script.facts, fault.outcome
    if today is None or today.kind != "raised":
        is_assert = today is not None and today.kind == "device_assert"
        return [*_any_fact(facts), _lacking("device-side assert" if is_assert else "INTERNAL ASSERT", "on purpose")]
    message = today.message or ""
    unwanted = []
    for words, reason in _unwanted(fault, today):
        unwanted.append(_lacking(words, reason))
        message = message.replace(words, " ")
    if fault.symptom == Symptom.DEFECT or is_accident(today):
        return [*_any_fact(facts), *unwanted]
    # The traceback names the operation too, so demand it only if nothing else is wrong.
    missing = [name for name in fault.missing_facts if name != "operation" or len(fault.failed) == 1]
    return [*(_missing_fact(facts, name, message) for name in missing), *unwanted] or _facts_given(fault, message)


def _any_fact(facts: Facts) -> list[Demand]:
    patterns = [ways[0] for name in FACT_CHECKS for ways in _alternatives(facts, name)]
    return [_having(patterns, "any fact of the mistake")] if patterns else []


def _missing_fact(facts: Facts, name: str, message: str) -> Demand:
    """Demand the fact `name`, in a spelling that today's message does not already match by chance."""
    unmet = (next((each for each in ways if not _is_in(each, message)), None) for ways in _alternatives(facts, name))
    if patterns := [each for each in unmet if each]:
        return _having(patterns, FACT_WORDS[name])
    rest = f".{{{len(message) - MOST_QUOTED}}}" if len(message) > MOST_QUOTED else ""
    return Demand(f"(?!{_escaped(message[:MOST_QUOTED])}{rest}$)", f"other words, with {FACT_WORDS[name]}")


def _facts_given(fault: Fault, message: str) -> list[Demand]:
    facts = fault.card.texts.script.facts
    given = {name: [ways[0] for ways in _alternatives(facts, name)] for name in FACT_CHECKS}
    return [
        _having(patterns, FACT_WORDS[name])
        for name, patterns in given.items()
        if fault.card.grade.credit(name) == 1 and any(_is_in(each, message) for each in patterns)
    ]


def _unwanted(fault: Fault, today: Outcome) -> list[tuple[str, str]]:
    """Return (words, reason) for text that must go: what a failed check quotes, or else the whole message."""
    message, found = today.message or "", []
    for name, reason in {"internals": "no internals", "truth": "nothing false"}.items():
        if (check := fault.failed.get(name)) and message:
            found.append((check.words if check.words and check.words in message else message, reason))
    # A message from the C++ standard library may name every fact by chance.
    return found or ([(message, "not today's words")] if fault.symptom == Symptom.DEFECT and message else [])


def _alternatives(facts: Facts, name: str) -> list[list[str]]:
    """For each way to state a fact, its patterns from the most lenient to the most exact."""
    if name == "argument":
        return [[rf"\b{_escaped(each)}", rf"\b{_escaped(each)}\b"] for each in facts.argument]
    if name == "operation":
        names = [each.strip("_") for each in facts.operation if not each.startswith("__")]
        patterns = ["[_ ]?".join(map(_escaped, each.split("_"))) for each in names if each]
        return [[each, f"(?<![a-z]){each}(?![a-z])"] for each in patterns]
    if name == "value":
        return list(filter(None, map(_spelt, facts.value)))
    last_valid = [each - 1 for each in facts.bound if isinstance(each, int) and each > 2]
    return list(filter(None, map(_spelt, dict.fromkeys([*facts.bound, *last_valid][:MOST_SPELLINGS]))))


def _spelt(spelling: Spelling) -> list[str]:
    if isinstance(spelling, int):
        return [rf"(?<!\d){spelling}(?!\d)", number_pattern(spelling)]
    if isinstance(spelling, tuple) and len(spelling) > 1:
        return [r"(?<!\d)" + r"\D{1,3}".join(map(str, spelling)) + r"(?!\d)"]
    if isinstance(spelling, str) and spelling in CONCEPTS | DTYPES:
        return _SHORT.get(spelling, [])
    if isinstance(spelling, str) and re.fullmatch("[a-z]+", spelling):
        return [rf"\b{spelling}\b"]
    exact = pattern_for(spelling).pattern
    exact = f"(?:{exact.removeprefix('(?i)')})" if exact.startswith("(?i)") else f"(?-i:{exact})"
    return [exact] if len(exact) <= MOST_QUOTED else [_escaped(spell(spelling)).replace("\\-", ".?")]


def _escaped(text: str) -> str:
    return re.escape(text).replace("\\ ", " ")


def _is_in(pattern: str, message: str) -> bool:
    return bool(re.search(pattern, message, re.IGNORECASE | re.DOTALL))


def _having(patterns: list[str], reason: str) -> Demand:
    numbers = {each: found[1] for each in patterns if (found := _NUMBER.fullmatch(each))}
    others = [each for each in patterns if each not in numbers]
    digits = [rf"(?<!\d){_one_of(list(numbers.values()))}(?!\d)"] if numbers else []
    return Demand(f"(?=.*{_one_of([*digits, *others])})", reason)


def _one_of(patterns: list[str]) -> str:
    distinct = list(dict.fromkeys(patterns))
    return distinct[0] if len(distinct) == 1 and "|" not in distinct[0] else f"({'|'.join(distinct)})"


def _lacking(words: str, reason: str) -> Demand:
    return Demand(f"(?!.*{_escaped(words[:MOST_QUOTED])})", reason)
