"""The checks. Each returns its credit, from 0 to 1 or None if it cannot be judged, and its evidence."""

import builtins
import re
from collections.abc import Callable
from functools import lru_cache

from errmatrix.common.messages import SOURCE_FILE, said
from errmatrix.common.model import ErrorSort, Facts, Outcome, Spelling
from errmatrix.results.grading.spelling import CONCEPTS, find_name, find_spelling, last_valid_pattern
from errmatrix.results.grading.unmeant import (
    INTERNAL_ASSERTION,
    NEVER_FITTING,
    is_bare_assertion,
    is_pythons_own,
    raw_text,
)

# A check's credit and its evidence. One that objects to some of the message's words gives those too.
Credit = tuple[float | None, str] | tuple[float | None, str, str]

Judging = Callable[[Outcome, Facts], Credit]

MOST_QUOTED = 60
# For each sort of mistake: the types that name it, and the broader ones that earn half.
FITTING_TYPES: dict[ErrorSort, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "index": (("IndexError",), ("ValueError", "RuntimeError", "OverflowError")),
    "value": (("ValueError",), ("RuntimeError", "IndexError", "TypeError", "OverflowError", "OSError", "BufferError")),
    "type": (("TypeError",), ("ValueError", "RuntimeError", "IndexError", "OSError", "BufferError")),
    "state": (("RuntimeError", "ValueError"), ("OSError", "TypeError", "IndexError", "BufferError")),
    "data": (("OSError", "ValueError", "EOFError"), ("RuntimeError", "TypeError")),
}
# For an outcome that was written by hand, without its bases.
KNOWN_BASES = {
    "AcceleratorError": "RuntimeError",
    "NotImplementedError": "RuntimeError",
    "UnidentifiedImageError": "OSError",
}

# A function or a type of C++, or a kernel by the name that only its source has.
_NATIVE_NAME = (
    r"\b\w+::\w+|\b[a-z]+(?:(?:[A-Z][a-z]+){2,}|[A-Z][a-z]+(?=[:(]))|\b_th(?:nn)?_\w+|\bTH[A-Z]\w+"
    r"|\b[a-z]{3,}[ABC]\b|\b[A-Z]\w+(?:Ref|Impl|Ptr)\b|\bSym(?:Int|Float|Bool)\b|\b(?:CPU|CUDA)\w+Type\b"
    r"|\b\w+_(?:cpu|cuda|kernel\d?|impl|out|template)(?:_\w*)?\b"
)
_INTERNALS = re.compile(
    rf"{SOURCE_FILE}|{_NATIVE_NAME}|enforce fail|to be true, but got false|frame #\d| && | \|\| |\w->\w+"
    r"|'NoneType' object|\binternal error|\b\w+Backward\d\b|\b[A-Z]+_STATUS_[A-Z_]+"
)
# ATen's dispatch by dtype quotes its kernel, which may or may not be called as the operation is.
_DISPATCHED = re.compile(r'(?<=")\w+_\w+(?=" not implemented for)')
# What TORCH_CHECK says when it is given no message.
_WORDLESS_CHECK = re.compile(r"Expected (.{1,200}?) to be true, but got false")
_ADVICE_VERBS = "use|try|call|consider|convert|clone|copy|pass|specify|cast|make|ensure|provide|check|reshape"
_REMEDY = re.compile(
    rf"(?i)(?:^|[.;:,!] |\()(?:{_ADVICE_VERBS})(?: |\(\) )(?!failed)\S+"
    r"|\b(?:please|you (?:can|could|should|may|might|need to|must)) (?!report|file|open|see|not |only )"
    r"\w+(?:\(\))? \S+"
    r"|did you mean \S+|you (?:probably )?meant \S+|you probably want \S+"
)
_FOR_AUTHORS = re.compile(rf"{_NATIVE_NAME}|\bkernel\b(?! size)")
# What is required, or what is wrong, put in words.
_REQUIREMENT = re.compile(
    r"(?i)\b(?:must|should|needs? to|ha(?:s|ve) to|cannot|can't|expect\w*|requires?|only)\b(?: \S+){0,5}? "
    r"(?:non-?\w+|positive|negative|same|match\w*|equal|less|greater|larger|smaller|exceed|within|between"
    r"|at (?:least|most)|divisible|multiple|empty|[<>]=?)(?!\w)"
    r"|\b(?:less|greater|larger|smaller) than\b|(?:not |mis)match"
)
_DEMAND = re.compile(
    r"(?i)\b(?:must|should|needs? to|ha(?:s|ve) to|expect(?:s|ed)|requires?|divisible"
    r"|only(?= .{0,60}(?:support|allow))|provide only|but \w+ has no"
    r"|multiple times|more than once|exceeds|not equal|(?:not |in)consistent|not satisfied)\b.{0,40}"
)
# A requirement with its own number, or with the other thing that decides it.
_WHOLE_DEMAND = re.compile(
    r"(?i)\b(?:must|should|needs? to|ha(?:s|ve) to|expect(?:s|ed)|requires?|only supports?)\b"
    r"(?:(?!\b(?:but|got|found|received)\b)[^.;]){0,60}?"
    r"(?:(?<![\w.#])\d+|\b(?:none|one|even|odd|same \w+|divisible by \w+|multiple of \w+|match \w+)\b)"
)
_GIVEN = re.compile(
    r"\b(?:(?i:got|found|received|given|instead|was|but|actual)\b.{0,60}?(?:\d+|[A-Z][a-z]+|\(\)|\[\]|\bfloat|\bint\b|double)"
    r"|got[A-Z]\w+|(?<=, )not -?\d+)"
)
_RANK = re.compile(r"\d+-d")
_SUBJECT = re.compile(r"^(?:[Ee]xpected )?[`']?([a-z]+(?:_[a-z]+)+)[`']? (?:should|must|to|has|needs|is)\b")
_ANY_NUMBER = re.compile(r"(?<![\w.#])-?\d+")
# A number that is said to be a position, and so is no rank, length or limit.
_POSITION = re.compile(r"(?i)\b(?:at (?:\w+-singleton )?(?:dimension|index|entry)|for dimension) -?\d+\b")
# Numbers in brackets that are said to exceed another, and an index that is said to lie outside a size.
_EXCEEDS = re.compile(r"((?:\w+ \(-?\d+\)(?: \+ )?)+) (?:exceeds|is (?:greater|larger) than) [a-z ]+\((-?\d+)\)")
_OUTSIDE = re.compile(r"(?i)\bindex:? (\d+) (?:is )?out of \w+ for [\w ]*?size:? (\d+)\b")
_DIMENSION = re.compile(r"(?i)(?<!of )\b(?:dimension|dim)[ =](-?\d+)\b")
_COUNT = re.compile(r"(?<![\w-])(\d+) (?:rows|columns|elements|classes|entries|items)\b|\b(?:size|length) (\d+)\b")
# A smaller count may be any size of a small script, which is one off the bound by chance.
_LEAST_DISTINCT = 7
# Words that look like an argument's name and are none: a placeholder for any operand, an attribute, the end of a
# longer name, and a name that only says whose weights are meant.
_NO_NAMES = re.compile(r"\btensor [ab]\b|(?<=[\w)\]])\.[A-Za-z]\w*|\b\w+(?= (?:weights|bias(?:es)?) shape)")
# A parameter that counts something, or says how much to pad, is not the operation that it is named after.
_NO_OPERATIONS = re.compile(r"(?i)\bnum_\w+|\bpadding\b")
_SHAPE = re.compile(r"(?<!range of )(?<!range )[\[(]-?\d+(?:(?:, ?| ?x ?)-?\d+)+[\])]")
# The ends of a range are limits, whatever value they happen to equal.
_RANGE = re.compile(r"\brange (?:of )?\[-?\d+, ?-?\d+[\])]")
_OF_RANKS = re.compile(r"(?i)\b(?:n?dims?|dimension(?:s|al\w*)|dimension(?! -?\d+ with)|rank|axes)\b")
_SNAKE_CASE = re.compile(r"\b[a-z\d]+(?:_[a-z\d]+)+\b")
_BLAMED = re.compile(r"(?i)\b(?:index|target):? (-?\d+) (?:is )?out of")


def exception_type(outcome: Outcome, facts: Facts) -> Credit:
    name = outcome.type or "no exception"
    family = {name, KNOWN_BASES.get(name), *(outcome.bases or ())}
    best, broader = FITTING_TYPES[facts.mistake]
    if name in facts.types:
        return 1, f"{name} is one that the documentation names"
    # A library's own class, such as DecompressionBombError, was made to name its mistake.
    builtin_base = next((each for each in (name, *(outcome.bases or ())) if hasattr(builtins, each)), None)
    if name.endswith("Error") and builtin_base == "Exception":
        return 1, f"{name} fits"
    if name in NEVER_FITTING or family.isdisjoint(best + broader):
        return 0, f"{name} does not fit; {best[0]} would"
    if family.isdisjoint(best):
        return 0.5, f"{name} fits loosely; {best[0]} would be exact"
    return 1, f"{name} fits"


def timing(outcome: Outcome, facts: Facts) -> Credit:
    if outcome.kind == "device_assert":
        return 0, "raised by whichever call next hears from the GPU"
    if outcome.phase in ("sync", "later"):
        return (0, "raised by the synchronisation" if outcome.phase == "sync" else "raised by a later statement")
    return 1, "raised where the mistake was made" if outcome.phase == "setup" else "raised by the wrong call itself"


def value(outcome: Outcome, facts: Facts) -> Credit:
    return _find_fact(outcome, facts, is_limit=False)


def given(outcome: Outcome, facts: Facts) -> Credit:
    """Whether the message shows what it met. That helps even where the case blames the other of two arguments."""
    text = _WORDLESS_CHECK.sub("", said(outcome))
    if is_pythons_own(outcome) or concerns_another_argument(outcome, facts):
        return 0, "shows nothing of this argument"
    if found := _search(_GIVEN, text):
        return 1, _quoted(found[0])
    numbers = _ANY_NUMBER.findall(text)
    has_value = value(outcome, facts)[0]
    if numbers[1:] or _search(_SHAPE, text) or (has_value and not argument(outcome, facts)[0]):
        return 0.75, f"has {'it' if has_value else 'numbers'}, though not marked as what was given"
    return (0.5, f"has the number {numbers[0]}") if numbers else (0, "does not say what it was given")


def exact_bound(outcome: Outcome, facts: Facts) -> Credit:
    """Credit the case's own limit alone: its number, or for a limit in words any requirement in words."""
    credit = _find_fact(outcome, facts, is_limit=True)
    # A limit that was measured at 0 or 1 is not given by just any requirement.
    is_in_words = any(each in CONCEPTS for each in facts.bound) and {0, 1}.isdisjoint(facts.bound)
    found = _search(_REQUIREMENT, said(outcome)) if credit[0] == 0 and is_in_words else None
    return (1, _quoted(found[0])) if found else credit


def bound(outcome: Outcome, facts: Facts) -> Credit:
    credit, evidence, *_ = exact_bound(outcome, facts)
    if credit != 0 or is_pythons_own(outcome) or concerns_another_argument(outcome, facts):
        return credit, evidence
    text = _WORDLESS_CHECK.sub("", said(outcome))
    # A case's bound is one value that works, and the requirement itself may be about something else.
    is_about_it = argument(outcome, facts)[0] or value(outcome, facts)[0]
    if is_about_it and (whole := _search(_WHOLE_DEMAND, text)):
        return 1, _quoted(whole[0])
    if found := _search(_REQUIREMENT, text) or _search(_DEMAND, text):
        return 0.5, f"{_quoted(found[0])} is a requirement, but it {evidence}"
    return 0, evidence


@lru_cache(maxsize=64)
def argument(outcome: Outcome, facts: Facts) -> Credit:
    # `index` inside `index_select` names the operation, not the argument.
    text = "" if is_pythons_own(outcome) else said(outcome)
    for operation in facts.operation:
        if "_" in operation.strip("_"):
            text = text.replace(operation.strip("_"), "")
    # `self` is the tensor that is indexed, and never the one that holds a wrong index.
    if facts.mistake == "index" and "self" not in facts.argument:
        text = re.sub(r"\bself\b", "", text)
    # Where `indices` is the parameter's own name, and not merely what it holds, one of them is an `index`.
    names = (*facts.argument, "index") if facts.argument[:1] == ("indices",) else facts.argument
    # `LU_pivots` is `pivots` too: the capitals say which matrix they belong to.
    names += tuple(re.sub(r"^[A-Z]+_", "", name) for name in names)
    # `kernel_size` is another argument than `size`, while `input_size` speaks of `input`.
    text = _NO_NAMES.sub("", text)
    text = _SNAKE_CASE.sub(lambda found: found[0] if any(_begins(found[0], name) for name in names) else "", text)
    return _find_name(text, names)


def _begins(word: str, name: str) -> bool:
    found = find_name(name, word)
    return found is not None and found.start() == 0


@lru_cache(maxsize=64)
def operation(outcome: Outcome, facts: Facts) -> Credit:
    # `x[i]` has no name that a message could give.
    names = [name for name in facts.operation if not name.startswith("__")]
    # A layer is also named by its function: `AvgPool2d` by `avg_pool2d`.
    functions = [re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower() for name in names]
    return _find_name(_NO_OPERATIONS.sub("", said(outcome)), tuple(dict.fromkeys([*names, *functions])))


def remedy(outcome: Outcome, facts: Facts) -> Credit:
    found = _search(_REMEDY, said(outcome))
    if found and _FOR_AUTHORS.search(re.split(r"(?<=\w\w)\. ", found.string[found.start() + 1 :])[0]):
        return 0, "advises the library's authors, and not its users"
    return (1, _quoted(found[0].lstrip(".;:,!( "))) if found else (0, "no advice found")


def internals(outcome: Outcome, facts: Facts) -> Credit:
    if is_bare_assertion(outcome):
        return 0, "leaks a bare assertion"
    if is_pythons_own(outcome):
        return 0, "is Python's own error, from inside the library"
    found = _search(INTERNAL_ASSERTION, raw_text(outcome)) or _search(_INTERNALS, raw_text(outcome))
    if not found and (kernel := _search(_DISPATCHED, raw_text(outcome))) and not operation(outcome, facts)[0]:
        found = kernel
    return _objection("leaks {}", found[0]) if found else (1, "no leak found")


def truth(outcome: Outcome, facts: Facts) -> Credit:
    text = said(outcome)
    named = list(_DIMENSION.finditer(text))
    if facts.dimension and named and all(int(found[1]) not in facts.dimension for found in named):
        return _objection(f"says {{}}, but it is dimension {facts.dimension[0]}", named[0][0])
    values, bounds = _numbers(facts.value), _numbers(facts.bound)
    for found in _COUNT.finditer(text) if bounds and exact_bound(outcome, facts)[0] == 0 else ():
        count = int(found[1] or found[2])
        if count >= _LEAST_DISTINCT and count not in values and any(abs(count - size) == 1 for size in bounds):
            return _objection(f"says {{}}, but it is {min(bounds, key=lambda size: abs(count - size))}", found[0])
    blamed = _BLAMED.search(text)
    if blamed and facts.mistake in ("index", "type") and value(outcome, facts)[0] == 0:
        return _objection(f"says {{}}, but the value is {spell(facts.value[0])}", blamed[0])
    if (claim := _EXCEEDS.search(text)) and sum(map(int, re.findall(r"\((-?\d+)", claim[1]))) <= int(claim[2]):
        return _objection("says {}, which it does not", claim[0])
    if (claim := _OUTSIDE.search(text)) and int(claim[1]) < int(claim[2]):
        return _objection("says {}, which it is not", claim[0])
    return 1, "nothing false found"


def states_a_requirement(outcome: Outcome) -> bool:
    return bool(_search(_REQUIREMENT, said(outcome)))


def has_no_words(outcome: Outcome) -> bool:
    """Whether the error is a TORCH_CHECK that was given no message."""
    return bool(_search(_WORDLESS_CHECK, said(outcome)))


def speaks_of_something_else(outcome: Outcome, facts: Facts) -> bool:
    """Whether the error is a TORCH_CHECK with no message, whose condition has no comparison and names no fact."""
    found = _search(_WORDLESS_CHECK, said(outcome))
    if not found or re.search(r"[<>=]", found[1].replace("->", ".")):
        return False
    condition = Outcome("raised", message=re.sub(r"\W|_", " ", found[1]))
    return not any(check(condition, facts)[0] for check in (argument, bound))


def spell(spelling: Spelling) -> str:
    return str(list(spelling)) if isinstance(spelling, tuple) else str(spelling)


def _find_fact(outcome: Outcome, facts: Facts, *, is_limit: bool) -> Credit:
    """Credit a message for giving the value or the bound. A match on 0, 1 or a number of the other is not judged."""
    wanted, other = (facts.bound, facts.value) if is_limit else (facts.value, facts.bound)
    if not wanted:
        return None, "the case has no such fact"
    text = _DIMENSION.sub("dimension", said(outcome)) if facts.dimension else said(outcome)
    text = _POSITION.sub("there", text) if is_limit else _RANGE.sub("range", text)
    doubtful = None
    # The numbers of an accident are not about the call, and nor are the small ones of another argument.
    first = wanted[0]
    if is_pythons_own(outcome) or concerns_another_argument(outcome, facts):
        wanted = tuple(each for each in wanted if _is_distinct(each) and not is_pythons_own(outcome))
    for spelling in wanted:
        found = find_spelling(spelling, text)
        if not found and is_limit and isinstance(spelling, int):
            found = last_valid_pattern(spelling).search(text)
        if not found:
            continue
        if isinstance(spelling, int) and (spelling in (0, 1, *other) or _is_by_chance(spelling, wanted, text)):
            doubtful = found[0]
        else:
            return 1, _quoted(found[0])
    if doubtful:
        return None, f"{_quoted(doubtful)} is ambiguous here"
    return 0, f"does not give {spell(first)}"


def _is_distinct(spelling: Spelling) -> bool:
    if isinstance(spelling, str):
        return not _RANK.fullmatch(spelling)
    return len(spelling) > 1 if isinstance(spelling, tuple) else abs(spelling) >= _LEAST_DISTINCT


def concerns_another_argument(outcome: Outcome, facts: Facts) -> bool:
    """Whether the message is about another parameter, or about a position where the mistake is an array's rank."""
    if not facts.argument or argument(outcome, facts)[0] or operation(outcome, facts)[0]:
        return False
    if "out of range" in said(outcome) and any(_RANK.fullmatch(str(each)) for each in facts.value):
        return True
    subject = _search(_SUBJECT, said(outcome))
    return bool(subject) and not any(name.partition("_")[0] in subject[1] for name in facts.argument if subject)


def _is_by_chance(number: int, wanted: tuple[Spelling, ...], text: str) -> bool:
    """Whether a match may be chance: a rank where no rank is discussed, or a small number seen only in shapes."""
    if f"{number}-d" in wanted and (not _search(_OF_RANKS, text) or "out of range" in text):
        return True
    is_in_shapes = -1 <= number < _LEAST_DISTINCT and find_spelling(number, " ".join(_SHAPE.findall(text)))
    return bool(is_in_shapes) and not find_spelling(number, _SHAPE.sub("", text))


def _find_name(text: str, names: tuple[str, ...]) -> Credit:
    if not names:
        return None, "the case has no such name"
    for name in names:
        if found := find_name(name, text):
            return 1, _quoted(found[0])
    return 0, f"does not name {names[0]}"


def _numbers(spellings: tuple[Spelling, ...]) -> list[int]:
    return [each for each in spellings if isinstance(each, int)]


@lru_cache(maxsize=16384)
def _search(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    """Search with a cache, since many repros get the same message."""
    return pattern.search(text)


def _objection(evidence: str, words: str) -> Credit:
    """Return zero credit because of `words` in the message, which are quoted at the `{}` in `evidence`."""
    return 0, evidence.replace("{}", _quoted(words), 1), words.strip()[-MOST_QUOTED:]


def _quoted(words: str) -> str:
    words = words.strip()
    return f'"{words if len(words) <= MOST_QUOTED else "..." + words[3 - MOST_QUOTED :]}"'
