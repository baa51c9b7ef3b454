"""How well a case fits a log, in points. Each piece of evidence adds its weight, and the sum ranks the cases."""

import builtins
import math
import re
import string
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache

from errmatrix.common.messages import DTYPE, normalise
from errmatrix.common.model import CaseInfo, Script
from errmatrix.common.subjects import BUNDLED_MODULES
from errmatrix.results.matching.frames import Site, calls_in, plain_name
from errmatrix.results.matching.message_index import RecordedMessage
from errmatrix.results.matrix.matrix import Matrix

# What was found: a kernel's assertion is the first cause of whatever follows it.
ASSERTION, WORDING, WHOLE_MESSAGE, PART_OF_MESSAGE, LAST_FRAME_ALONE = 24, 16, 10, 8, 0
# Where the log has the operation. From SHOWN up, it counts as being in the traceback.
ON_FAILING_LINE, IN_LAST_FRAME, IN_OUTER_FRAME, NAMED_IN_MESSAGE, SUBSCRIPT_ON_LINE = 6, 6, 5, 4, 3.5
# Pillow's functions call each other, and the first is the one that was misused.
ENTERED_PILLOW = 7.5
SHOWN = 4
SAME_EXCEPTION_TYPE = 1.5
# Each file of the library that both the log's frames and the case's pass through, as a format's plugin is.
SAME_FILE, MOST_FILES = 1.2, 3
# The penalty for each feature in which the log's message differs from the case's.
OTHER_PARTICULARS = {"negatives": -2, "size 0": -4, "overflows": -4, "dtypes": -2, "tuple": -3.5, "class": -2}
# Points for each ingredient (a call or a slice) of the case's script, by whether the failing line has it too.
INGREDIENT_ON_LINE, INGREDIENT_UNSEEN, ODDITY_UNSEEN = 2.5, -0.6, -1.6
# Ingredients beyond this many are only setup, such as making a file, and cost less.
MOST_INGREDIENTS, FURTHER_INGREDIENT = 2, -0.2
# A person wrote the case for a mistake that people make, or it was even reported upstream.
TIER = {"written": 0, "derived": -3, "private": -4}
REPORTED_UPSTREAM = 0.5
# It favours an operation that has many written cases.
COMMON_OPERATION = 0.1
# It favours a mistake that many cases make with one message.
COMMON_RULE = 0.15
# A number is more often too large than negative.
NEGATIVE_VALUE = -0.3
# The newest release that ran the case gives another message.
NO_LONGER_SAID = -0.6
# The case gives the message only when it is compiled, or on meta tensors.
ONLY_IN_ANOTHER_MODE = -1.6
# No real size or index is this large.
HUGE = 2**40
# A last dimension of one of these sizes may hold colour channels.
CHANNELS = (2, 3, 4)

NUMBER = re.compile(r"(?<![A-Za-z_\d])-?\d{1,30}|(?<=\dx)\d{1,30}")
_ZERO_SIZE = re.compile(r"\b(?:size|numel|of dimension|tensor of|with) \[?0\b")
_FULL_SHAPE = re.compile(r"\[[1-9]\d*(?:, [1-9]\d*)+\]")
# Words of errmatrix's topics. An off-topic message that many operations give could come from any other one too.
_TOPIC = re.compile(
    r"(?i)\b(?:ind(?:ex|ices|exing)|bounds|out of range|mask|offsets?|targets?|dimension specified|exceeds dimension"
    r"|no elements|empty"
    r"|strides?|(?:set)?storage|contiguous|memory location|view|reshape|shape '.*' is invalid"
    r"|images?|pic|pixels?|modes?|tile|bands?|palette|colou?r|crop|data type|width|ndarray)\b"
)
# A shorter message does not show which library raised it.
FEWEST_WORDS, SENTENCE_WORDS = 3, 5
MANY_OPERATIONS = 4
# Words that mark a library's message. Python and NumPy also speak of indices, ranges and arguments, but not of these.
_LIBRARY_WORD = re.compile(
    r"(?i)tensor|torch|numpy array|array_interface|\b(?:dim|dimension|self|target|image|pic|pixel|tile|band|palette"
    r"|colou?r|crop|mask|coordinate|mode|data type|de?coder|encoder|variable|num_embedding|stride)s?\b"
)
# Python and NumPy do not raise these types with the words below either.
_COMPLAINTS = ("ValueError", "OSError", "BufferError")
_COMPLAINT_WORD = re.compile(r"(?i)\b(?:size|width|box|buffer|kernel|step|byte order|extension|truncated)\b")
_NUMPYS = re.compile(r"(?is)\A(?!.*(?:tensor|numpy|image|pic)).*\b(?:axis|arrays?)\b")
# Any operation at all may say that two of its arguments disagree in these.
_DISAGREEMENTS = ("dtype", "rank", "size")
# Patterns for rare things in a script, each with the feature of a message that would reveal it, if any.
_ODDITIES = {
    r"\d{10}": "overflows",
    r"(?:zeros|ones)\((?:(?:[\d, ]*, )?0|\(\))[,)]": "is empty",
    r"requires_grad": None,
    r"sparse": None,
    r", (?:mode=)?\"[A-Z]\w*\"\)\n\Z": None,
}
_EVERY_LAYER = "torch/nn/modules/module.py"
_SLICE, _LEADING_SLICE = "a slice", "a leading slice"
# Every script has some of these.
_CONSTRUCTORS = {
    "zeros",
    "ones",
    "tensor",
    "full",
    "arange",
    "new",
    "rand",
    "randn",
    "array",
    "sum",
    "BytesIO",
    "print",
    "to",
    "contiguous",
}


@dataclass(frozen=True)
class Quote:
    """A message quoted from the log. `line` adds the exception's name and the other text on the same line."""

    text: str
    line: str
    site: Site

    @cached_property
    def particulars(self) -> dict[str, object]:
        return _particulars(self.text)

    @cached_property
    def names(self) -> set[str]:
        """The operation names in the message, as in `gather():`, `scatter: ` or `wrapper_CUDA__index_select`."""
        found = re.findall(r"(\w+)(?:\(\)|: )|(?:wrapper|_th)_(?:CUDA)?_*(\w+)|\b([a-z]+_\w+)", self.line)
        return {plain_name("".join(groups)) for groups in found}


_NO_QUOTE = Quote("", "", Site([], "", has_frames=False))


def operation_points(case: CaseInfo, quote: Quote) -> float:
    name, site = plain_name(case.operation), quote.site
    if name == "__setitem__":
        return SHOWN if site.assigns_subscript else 0
    if name == "__getitem__":
        return SUBSCRIPT_ON_LINE if site.reads_subscript else 0
    pillow = [frame.function for frame in site.library if frame.file.startswith("PIL/")]
    if pillow and case.operation.startswith("PIL.") and name == pillow[0]:
        return ENTERED_PILLOW
    if site.library and name == plain_name(site.library[-1].function):
        return IN_LAST_FRAME
    # Pillow and torchvision are Python, so a call of theirs that fails has a frame.
    has_own_frame = site.has_frames and not case.operation.startswith("torch.")
    if name in site.failing_calls and not has_own_frame:
        return ON_FAILING_LINE
    if site.library and name in site.outer_calls:
        return IN_OUTER_FRAME
    return NAMED_IN_MESSAGE if name in quote.names else 0


def message_points(entry: RecordedMessage, graded: str, quote: Quote) -> float:
    """Score how well the log's numbers, dtypes, exception type and frames fit one case's record of the message."""
    own = _particulars(normalise(entry.message)), _particulars(normalise(graded))
    points: float = sum(
        weight
        for name, weight in OTHER_PARTICULARS.items()
        if all(each[name] != quote.particulars[name] for each in own)
    )
    if entry.type in quote.line.replace("AcceleratorError", "RuntimeError"):
        points += SAME_EXCEPTION_TYPE
    files = {frame.partition(":")[0] for frame in entry.frames} & {frame.file for frame in quote.site.library}
    return points + SAME_FILE * min(len(files - {_EVERY_LAYER}), MOST_FILES)


def has_last_frame(entry: RecordedMessage, site: Site) -> bool:
    return any(f"{frame.file}:{frame.function}" in entry.frames for frame in site.library[-1:])


@lru_cache(maxsize=1024)
def _particulars(message: str) -> dict[str, object]:
    """Extract the features that tell cases with one message apart, such as a size of 0 for an empty or 0-d tensor."""
    numbers = list(map(int, NUMBER.findall(message)))
    in_tuple = re.search(r"\((?:\d{1,9}, )+(\d{1,9})\)", message)
    return {
        "negatives": any(number < 0 for number in numbers[:1]) + any(number < 0 for number in numbers[1:]),
        "size 0": bool(_ZERO_SIZE.search(message)),
        "class": re.findall(r"<class '(?:\w+\.)*(\w+)", message),
        "is empty": bool(_ZERO_SIZE.search(message)) and not _FULL_SHAPE.search(message),
        "overflows": any(abs(number) >= HUGE for number in numbers),
        "dtypes": [dtype.rstrip(string.digits) for dtype in re.findall(DTYPE, message)],
        "tuple": in_tuple and (in_tuple[0].count(","), int(in_tuple[1]) in CHANNELS),
    }


def call_points(case: CaseInfo, script: Script, site: Site, shown: float) -> float:
    """Add a bonus to the points `shown` if the user's failing line has a call or a slice that the case needs."""
    has_cause = shown and _needs(case, script) & ingredients(site.own_line)
    return shown + (INGREDIENT_ON_LINE if has_cause else 0)


def rarity_points(case: CaseInfo, script: Script, quote: Quote) -> float:
    """Return a penalty for how unusual the case is: its tier, and what its script needs that the log does not show."""
    unseen = _needs(case, script) - ingredients(quote.site.own_line) - set(quote.text.split())
    odd = [sign for pattern, sign in _ODDITIES.items() if re.search(pattern, script.source)]
    unseen_oddities = sum(not (sign and quote.particulars[sign]) for sign in odd)
    # NumPy only passes on what the library raised, so prefer the library's own case.
    passed_on = ODDITY_UNSEEN if case.operation.startswith("numpy.") else 0
    ingredient_points = INGREDIENT_UNSEEN * min(len(unseen), MOST_INGREDIENTS)
    return TIER[case.tier] + passed_on + ingredient_points + ODDITY_UNSEEN * unseen_oddities


def prior_points(case: CaseInfo, script: Script, written: int) -> float:
    """Return small points that order the cases that a log cannot tell apart, and rule none out."""
    is_negative = any(isinstance(value, int) and value < 0 for value in script.facts.value)
    scene = FURTHER_INGREDIENT * max(0, len(_needs(case, script)) - MOST_INGREDIENTS)
    scene += COMMON_OPERATION * math.log1p(written)
    return (REPORTED_UPSTREAM if case.link else 0) + (NEGATIVE_VALUE if is_negative else 0) + scene


def standing(case: CaseInfo, script: Script, message: str, written: int) -> float:
    """Return a case's points for a log that has its `message`, with usual numbers and no frame.

    `written` is how many written cases its operation has.
    """
    own = _particulars(normalise(message))
    unusual = sum(OTHER_PARTICULARS[name] for name in ("negatives", "size 0", "overflows") if own[name])
    return unusual + rarity_points(case, script, _NO_QUOTE) + prior_points(case, script, written)


def tie_order(case: CaseInfo, script: Script) -> tuple[object, ...]:
    """Return a sort key for cases with equal points: the shorter call first. It holds no id and no rule's name."""
    return len(case.operation) + len(case.argument), case.operation, len(script.source), script.source


def case_standings(matrix: Matrix) -> dict[str, float]:
    """Return each case's `standing`, by its first repro and the message that most releases give for that."""
    written = Counter(case.operation for case in matrix.cases.values() if case.tier == "written")
    standings, keys = {}, {}
    for case_id, (row, *_) in matrix.rows_by_case.items():
        messages = Counter(filter(None, (row.variants[cell].outcome.message for cell in row.cells if cell is not None)))
        case, usual = matrix.cases[case_id], max(messages, key=messages.__getitem__, default="")
        standings[case_id] = standing(case, row.script, usual, written[case.operation])
        keys[case_id] = case.tier, case.mistake, NUMBER.sub("", usual)
    alike = Counter(key for key in keys.values() if key[0] == "written")
    return {case_id: points + COMMON_RULE * math.log1p(alike[keys[case_id]]) for case_id, points in standings.items()}


def names_another_class(entry: RecordedMessage, quote: Quote) -> bool:
    return quote.particulars["class"] not in ([], _particulars(normalise(entry.message))["class"])


def _needs(case: CaseInfo, script: Script) -> frozenset[str]:
    found = ingredients(script.source) - {plain_name(case.operation)}
    # In a subscript, the slices before an index are what moves it to another dimension.
    is_later_dim = case.operation.endswith("item__") and _LEADING_SLICE in found
    return found - {_SLICE if is_later_dim else _LEADING_SLICE}


@lru_cache(maxsize=1024)
def ingredients(code: str) -> frozenset[str]:
    """Return the ingredients of a piece of code: the names that it calls, and markers for slices and layouts."""
    names = {"transpose" if name == "t" else name for name in calls_in(code, ("self",))} - _CONSTRUCTORS
    names |= {"transpose"} if re.search(r"\.m?T\b", code) else set()
    names |= {"channels_last"} if "channels_last" in code else set()
    names |= {_LEADING_SLICE} if re.search(r"[\w)\]]\[(?::|\.\.\.),", code) else set()
    return frozenset(names | ({_SLICE} if re.search(r"[\w)\]]\[[^\]\n]*:", code) else set()))


def is_enough(case: CaseInfo, entry: RecordedMessage, quote: Quote, points: float, speakers: int) -> bool:
    """Whether the log can be about this case.

    `points` is the case's `operation_points`, and `speakers` counts the operations that give the message.
    """
    own = _particulars(normalise(entry.message))
    if own["overflows"] and not quote.particulars["overflows"] and entry.row.grading is None:
        return False
    is_named, is_on_topic = plain_name(case.operation) in quote.names, bool(_TOPIC.search(quote.text))
    if case.tier != "written" and case.family == "stride" and case.kind in _DISAGREEMENTS:
        return is_named or (points >= SHOWN and is_on_topic)
    is_terse = len(entry.message.split()) < FEWEST_WORDS
    if is_terse or not (is_named or _is_librarys(case, entry.type, quote.text)):
        # Any Python code can raise this message, so the log has to show the same frame or call.
        return has_last_frame(entry, quote.site) if entry.frames else points >= ON_FAILING_LINE
    is_distinctive = case.tier == "written" and speakers < MANY_OPERATIONS and not own["dtypes"]
    return is_distinctive or is_on_topic or points >= SHOWN


def _is_librarys(case: CaseInfo, exception: str, message: str) -> bool:
    if exception == "RuntimeError" or (exception.endswith("Error") and not hasattr(builtins, exception)):
        return True
    if case.operation.partition(".")[0] not in BUNDLED_MODULES:  # A user's library has words of its own.
        return exception in (*_COMPLAINTS, "AssertionError", "IndexError") and len(message.split()) >= SENTENCE_WORDS
    has_word = _LIBRARY_WORD.search(message) or (exception in _COMPLAINTS and _COMPLAINT_WORD.search(message))
    return bool(has_word) and not _NUMPYS.search(message)


def names_operator(log: str, operation: str) -> bool:
    """Whether the log names a private operator. A name with no underscore may be a plain word, so it needs `aten`."""
    name = operation.rpartition(".")[2]
    namespace = r"(?:aten(?:\.|::))" + ("?" if "_" in name else "")
    return bool(re.search(rf"(?<!\w){namespace}{re.escape(name)}\b", log))
