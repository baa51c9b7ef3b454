"""Errors that a library never meant to raise."""

import re
from functools import lru_cache

from errmatrix.common.messages import MAX_COMPARED_CHARACTERS, said
from errmatrix.common.model import Outcome
from errmatrix.running.runtimes.cuda_output import is_cuda_error

# These say that the library broke, whatever they inherit from.
NEVER_FITTING = {"SystemError", "AttributeError", "AssertionError", "RecursionError", "MemoryError"}
INTERNAL_ASSERTION = re.compile(
    r"(?i)internal assert\w*|(?:report|file) (?:a|this|the) bug|\bassertion [`'].{1,200}?[`'] failed"
)
# What the C++ standard library and c10's containers say when code runs into them unchecked.
_CPP_EXCEPTION = re.compile(
    r"\b(?:vector|basic_string|map|unordered_map|_Map_base|bitset|array|deque)::\w+|std::(?:vector|bad_(?!alloc)\w+|\w+_error)"
    r"|bad[ _]optional[ _]access|ArrayRef: |SmallVector unable|Optional has no value|^map::at"
)
# What CPython's own operations say when a library's code runs into them unchecked.
_PYTHONS_OWN = re.compile(
    r"(?:too many|not enough) values to unpack|cannot unpack non-iterable"
    r"|^(?:list|tuple|string|bytes|bytearray|array|range object|pop) (?:assignment )?index out of range"
    r"|^function takes (?:exactly|at least|at most) \d|\(\) (?:takes|missing) \d+ (?:\w+ )*argument"
    r"|^(?:unsupported|bad) operand type|^'\S+' not supported between instances|^can(?:'t multiply| only concatenate)"
    r"|^'[\w.]+' object (?:is not \w+|has no attribute|does not support item)|^object of type '[\w.]+' has no len"
    r"|^(?:max|min)\(\) (?:arg|iterable argument) is (?:an )?empty|^negative shift count|^math domain error"
    r"|^range\(\) arg 3|^zip\(\) argument \d|^cannot convert float (?:NaN|infinity) to integer"
    r"|^embedded null (?:byte|character)|^must be real number, not"
)
# Python raises these, and a library seldom does. `error` is what `struct`, `re` and `zlib` call theirs.
_PYTHONS_TYPES = ("ZeroDivisionError", "UnboundLocalError", "NameError", "KeyError", "StopIteration", "error")


def is_internal_assertion(outcome: Outcome) -> bool:
    return is_bare_assertion(outcome) or bool(INTERNAL_ASSERTION.search(raw_text(outcome)))


def is_defect(outcome: Outcome) -> bool:
    """Whether an exception is a defect in itself: an internal assertion, or a leaked C++ or CUDA error."""
    is_leaked = bool(_CPP_EXCEPTION.search(raw_text(outcome))) or is_cuda_error(outcome.message or "")
    return outcome.kind == "raised" and (is_internal_assertion(outcome) or is_leaked)


def is_accident(outcome: Outcome) -> bool:
    """Whether the library ran into the mistake instead of checking for it. An `assert` with a message is a check."""
    return is_internal_assertion(outcome) or outcome.type in NEVER_FITTING - {"AssertionError"}


def is_pythons_own(outcome: Outcome) -> bool:
    """Whether the words are those of one of Python's own operations, which know nothing of the call."""
    return outcome.type in _PYTHONS_TYPES or _has_pythons_words(said(outcome))


@lru_cache(maxsize=4096)  # Each check of a grade asks, for each release that gives the message.
def _has_pythons_words(text: str) -> bool:
    return bool(_PYTHONS_OWN.search(text))


def is_bare_assertion(outcome: Outcome) -> bool:
    return outcome.type == "AssertionError" and not (outcome.message or "").strip()


def raw_text(outcome: Outcome) -> str:
    return f"{(outcome.message or '')[:MAX_COMPARED_CHARACTERS]} {(outcome.assertion or '')[:MAX_COMPARED_CHARACTERS]}"
