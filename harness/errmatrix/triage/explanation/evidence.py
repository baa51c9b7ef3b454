"""How well a case fits a log, in points. Each piece of evidence adds its weight, and the sum ranks the cases."""

import builtins
import re
import string
from dataclasses import dataclass
from functools import cached_property, lru_cache

from errmatrix.common.messages import DTYPE, normalise
from errmatrix.common.model import CaseInfo, Script
from errmatrix.common.subjects import BUNDLED_MODULES
from errmatrix.triage.explanation.frames import Site, calls_in, plain_name
from errmatrix.triage.explanation.message_index import RecordedMessage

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
# Each way in which the message's particulars differ from those that the case gives.
OTHER_PARTICULARS = {"negatives": -2, "size 0": -4, "overflows": -4, "dtypes": -2, "tuple": -3.5, "class": -2}
# Each further thing that the case's script needs, by whether the failing line has it too.
INGREDIENT_ON_LINE, INGREDIENT_UNSEEN, ODDITY_UNSEEN = 2.5, -0.6, -1.6
# A script that needs more than this is only setting a scene, as one that makes a file is.
MOST_INGREDIENTS, FURTHER_INGREDIENT = 2, -0.2
# A person wrote the case for a mistake that people make, or it was even reported upstream.
TIER = {"written": 0, "derived": -3, "private": -4}
REPORTED_UPSTREAM = 0.5
# A number is more often too large than negative.
NEGATIVE_VALUE = -0.3
# The newest release that ran the case says something else.
NO_LONGER_SAID = -0.6
# The case says so only when it is compiled, or on meta tensors.
ONLY_IN_ANOTHER_MODE = -1.6
# No real size or index is this large.
HUGE = 2**40
# A last size of these can be a number of colour channels.
CHANNELS = (2, 3, 4)

NUMBER = re.compile(r"(?<![A-Za-z_\d])-?\d{1,30}|(?<=\dx)\d{1,30}")
_ZERO_SIZE = re.compile(r"\b(?:size|numel|of dimension|tensor of|with) \[?0\b")
_FULL_SHAPE = re.compile(r"\[[1-9]\d*(?:, [1-9]\d*)+\]")
# What errmatrix is about. Where many operations give a message about anything else, it could come from any other too.
_TOPIC = re.compile(
    r"(?i)\b(?:ind(?:ex|ices|exing)|bounds|out of range|mask|offsets?|targets?|dimension specified|exceeds dimension"
    r"|no elements|empty"
    r"|strides?|(?:set)?storage|contiguous|memory location|view|reshape|shape '.*' is invalid"
    r"|images?|pic|pixels?|modes?|tile|bands?|palette|colou?r|crop|data type|width|ndarray)\b"
)
# A message of fewer words is too little to know its author by.
FEWEST_WORDS, SENTENCE_WORDS = 3, 5
MANY_OPERATIONS = 4
# Python and NumPy have their own indices, ranges and arguments, but none of these.
_LIBRARY_WORD = re.compile(
    r"(?i)tensor|torch|numpy array|array_interface|\b(?:dim|dimension|self|target|image|pic|pixel|tile|band|palette"
    r"|colou?r|crop|mask|coordinate|mode|data type|de?coder|encoder|variable|num_embedding|stride)s?\b"
)
# Nor do they raise these types about such things.
_COMPLAINTS = ("ValueError", "OSError", "BufferError")
_COMPLAINT_WORD = re.compile(r"(?i)\b(?:size|width|box|buffer|kernel|step|byte order|extension|truncated)\b")
_NUMPYS = re.compile(r"(?is)\A(?!.*(?:tensor|numpy|image|pic)).*\b(?:axis|arrays?)\b")
# Any operation at all may say that two of its arguments disagree in these.
_DISAGREEMENTS = ("dtype", "rank", "size")
# What few programs do, as a script has it, and the particular of a message that shows it.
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
    """A message as the log has it, with the exception's name and whatever else stands on its `line`."""

    text: str
    line: str
    site: Site

    @cached_property
    def particulars(self) -> dict[str, object]:
        return _particulars(self.text)

    @cached_property
    def names(self) -> set[str]:
        """Those that the message gives as an operation's: `gather():`, `scatter: `, `wrapper_CUDA__index_select`."""
        found = re.findall(r"(\w+)(?:\(\)|: )|(?:wrapper|_th)_(?:CUDA)?_*(\w+)|\b([a-z]+_\w+)", self.line)
        return {plain_name("".join(groups)) for groups in found}


def operation_points(case: CaseInfo, quote: Quote) -> float:
    name, site = plain_name(case.operation), quote.site
    if name == "__setitem__":
        return SHOWN if site.assigns_subscript else 0
    if name == "__getitem__":
        return SUBSCRIPT_ON_LINE if site.reads_subscript else 0
    pillow = [frame.function for frame in site.library if str(frame.file).startswith("PIL/")]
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
    """Cases that share a message differ in its particulars, its exception type and its frames."""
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
    return bool(site.library) and site.recorded_form[-1] in entry.frames


@lru_cache(maxsize=1024)
def _particulars(message: str) -> dict[str, object]:
    """A size or a rank of 0 tells an empty or 0-d tensor from a wrong index."""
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


def cause_points(case: CaseInfo, script: Script, site: Site) -> float:
    """Whether the line that calls the operation has an ingredient of the script too."""
    return INGREDIENT_ON_LINE if _needs(case, script) & ingredients(site.own_line) else 0


def rarity_points(case: CaseInfo, script: Script, quote: Quote) -> float:
    """The more a case needs that the log does not show, the rarer it is."""
    unseen = _needs(case, script) - ingredients(quote.site.own_line) - set(quote.text.split())
    odd = [sign for pattern, sign in _ODDITIES.items() if re.search(pattern, script.source)]
    unseen_oddities = sum(not (sign and quote.particulars[sign]) for sign in odd)
    # NumPy only passes on what the library raised, and the library's own case is the plainer.
    passed_on = ODDITY_UNSEEN if case.operation.startswith("numpy.") else 0
    ingredient_points = INGREDIENT_UNSEEN * min(len(unseen), MOST_INGREDIENTS)
    return TIER[case.tier] + passed_on + ingredient_points + ODDITY_UNSEEN * unseen_oddities


def prior_points(case: CaseInfo, script: Script) -> float:
    """These order the cases that a log cannot tell apart, and rule none out."""
    is_negative = any(isinstance(value, int) and value < 0 for value in script.facts.value)
    scene = FURTHER_INGREDIENT * max(0, len(_needs(case, script)) - MOST_INGREDIENTS)
    return (REPORTED_UPSTREAM if case.link else 0) + (NEGATIVE_VALUE if is_negative else 0) + scene


def names_another_class(entry: RecordedMessage, quote: Quote) -> bool:
    return quote.particulars["class"] not in ([], _particulars(normalise(entry.message))["class"])


def _needs(case: CaseInfo, script: Script) -> frozenset[str]:
    found = ingredients(script.source) - {plain_name(case.operation)}
    # In a subscript, the slices before an index are what moves it to another dimension.
    is_later_dim = case.operation.endswith("item__") and _LEADING_SLICE in found
    return found - {_SLICE if is_later_dim else _LEADING_SLICE}


@lru_cache(maxsize=1024)
def ingredients(code: str) -> frozenset[str]:
    """What a piece of code does: its calls, and whether it slices."""
    names = {"transpose" if name == "t" else name for name in calls_in(code, ("self",))} - _CONSTRUCTORS
    names |= {"transpose"} if re.search(r"\.m?T\b", code) else set()
    names |= {"channels_last"} if "channels_last" in code else set()
    names |= {_LEADING_SLICE} if re.search(r"[\w)\]]\[(?::|\.\.\.),", code) else set()
    return frozenset(names | ({_SLICE} if re.search(r"[\w)\]]\[[^\]\n]*:", code) else set()))


def is_enough(case: CaseInfo, entry: RecordedMessage, quote: Quote, points: float, speakers: int) -> bool:
    """Whether the log is about this case at all. `points` are its operation's, of `speakers` that give the message."""
    own = _particulars(normalise(entry.message))
    if own["overflows"] and not quote.particulars["overflows"] and entry.row.grading is None:
        return False
    is_named, is_on_topic = plain_name(case.operation) in quote.names, bool(_TOPIC.search(quote.text))
    if case.tier != "written" and case.family == "stride" and case.kind in _DISAGREEMENTS:
        return is_named or (points >= SHOWN and is_on_topic)
    is_terse = len(entry.message.split()) < FEWEST_WORDS
    if is_terse or not (is_named or _is_librarys(case, entry.type, quote.text)):
        # Python says this of any code, so it has to have been said in the same place.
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
    """A private operator's name may be a plain word, as `index` is, and then needs its namespace."""
    name = operation.rpartition(".")[2]
    namespace = r"(?:aten(?:\.|::))" + ("?" if "_" in name else "")
    return bool(re.search(rf"(?<!\w){namespace}{re.escape(name)}\b", log))
