"""Finding a fact in a message, in any of its ordinary spellings."""

import re
from functools import lru_cache

from errmatrix.common.model import Spelling

# The C name, the torch name and the NumPy code of each dtype.
DTYPES = {
    "bool": ("[Bb]ool(?:ean)?", "Bool", "b1"),
    "uint8": ("unsigned char|byte(?= or| tensor|,)", "Byte", "u1"),
    "int8": ("signed char", "Char", "i1"),
    "int16": ("short int", "Short", "i2"),
    "int32": ("(?<!long )(?<!short )int", "Int", "i4"),
    "int64": ("long(?: int)?", "Long", "i8"),
    "uint16": ("unsigned short", "UInt16", "u2"),
    "uint32": ("unsigned int", "UInt32", "u4"),
    "uint64": ("unsigned long", "UInt64", "u8"),
    "float16": ("half", "Half", "f2"),
    "bfloat16": ("bfloat16", "BFloat16", "V2"),
    "float32": ("float", "Float", "f4"),
    "float64": ("double", "Double", "f8"),
    "complex64": ("cfloat", "ComplexFloat", "c8"),
    "complex128": ("cdouble", "ComplexDouble", "c16"),
}
_ABOVE_ZERO = (
    r"positive|> ?0|>= ?1|(?:greater|larger|more) than (?:0|zero)"
    r"|(?:be|have) at least (?:1|one)|non-?zero|(?:can)?not be (?:0|zero)"
)
_FROM_ZERO = r"negative|>= ?0|(?<![\d.])0 <=|(?:at least|less than|equal to) (?:0|zero)"
_EMPTY = r"empty|(?:zero|0)[- ](?:sized?|width|height|length|elements?)|no elements|numel\(\) == 0"
# Requirements and conditions that a case can name in a word.
CONCEPTS = {
    "non-negative": rf"{_FROM_ZERO}|\[0, ?\w+[\])]|{_ABOVE_ZERO}",
    "positive": _ABOVE_ZERO,
    "empty": rf"{_EMPTY}|size (?:of )?0|(?:= ?|got )\[\]",
    "non-empty": rf"{_EMPTY}|{_ABOVE_ZERO}",
    "contiguous": r"contiguous|stride (?:of )?1",
    "overlap": r"overlap\w*|(?:single|same) memory|alias\w*|shares? (?:memory|storage)",
    "same": r"same|equals?|(?:mis)?match\w*|(?:in)?consistent|differ\w*|==",
    "multiple": r"multiple|divisible|(?:mis|un)?align\w*",
    "integer": r"integers?|integral|u?int\d*|long(?:tensor)?",
    "floating": r"floating|float\d*|double",
    "ordered": r"increasing|decreasing|sorted|ascending|monoton\w*|(?:less|greater|smaller|larger) than|[<>]=?",
    "unique": r"unique|distinct|duplicate\w*|repeat\w*|multiple times|more than once|twice",
    "overflow": r"overflow\w*|too (?:large|big)|(?:greater than|exceeds)(?: the)? (?:maximum|limit)",
    "truncated": r"truncated|incomplete|premature|not (?:large )?enough|too (?:short|small|few)|end of (?:file|input)",
}
_COUNTED = r" (?:int(?:eger)?|float|number|element|item|value|dimension|channel|band)s\b"
_IN_WORDS = {
    0: r"(?<![\w-])zero(?![\w-])",
    **{number: rf"(?i:\b{word}{_COUNTED})" for number, word in enumerate(("two", "three", "four", "five"), 2)},
}
_RANK_WORDS = {
    0: "scalar|no dimensions|zero[- ]dim(?:ensional)?",
    1: "vector|one[- ](?:or \\w+ )?dimension(?:al|s)?",
    2: "matrix|two[- ]dimension(?:al|s)",
    3: "three[- ]dimension(?:al|s)",
    4: "four[- ]dimension(?:al|s)",
}
_MATRIX_A = r"(?-i:(?<=\w )A|A(?= (?:must|should|has|is|and|to)\b|[.,:]))"
_SYNONYMS = {
    "index": "index|indices",
    "dim": "dim|dimension",
    "dims": "dim|dimension",
    "size": "size|shape",
    "sizes": "size|shape",
    "shape": "size|shape",
    "pad": "padding|pad",
    "padding": "padding|pad",
    "var": "var|variance",
    # torch's documentation names these by the sparse layout.
    "compressed_indices": "(?:compressed|crow|ccol)[_ ]indices",
    "plain_indices": "(?:plain|row|col)[_ ]indices",
    # Linear algebra calls its input A, which is also an article.
    "input": f"input|self|{_MATRIX_A}",
    "A": f"input|self|{_MATRIX_A}",
}


def stated_least(text: str) -> str | None:
    """Return `positive` or `non-negative` if the message demands exactly one of the two, and else None."""
    asked = {"positive": _ABOVE_ZERO, "non-negative": _FROM_ZERO}
    found = [name for name, words in asked.items() if re.search(rf"(?i)(?<![a-z])(?:{words})(?![a-z\d])", text)]
    return found[0] if len(found) == 1 else None


def number_pattern(number: int) -> str:
    """Return a regex for a number that is not part of a name, a longer number or an argument's position."""
    sign = "" if number < 0 else r"(?<![^\d]-)(?<!^-)"
    return rf"(?:(?<![\w.#])|(?<=\dx)|(?<=\bgot))(?<!argument ){sign}{number}(?!\d|\.\d|_)"


def find_spelling(spelling: Spelling, text: str) -> re.Match[str] | None:
    """Find a spelling in a text. Its digits are looked for first, since compiling patterns dominates grading."""
    numbers = () if isinstance(spelling, str) else (spelling,) if isinstance(spelling, int) else spelling
    may_be_there = spelling in _IN_WORDS or all(str(number) in text for number in numbers)
    return pattern_for(spelling).search(text) if may_be_there else None


def find_name(name: str, text: str) -> re.Match[str] | None:
    may_be_there = name in _SYNONYMS or name.strip("_").partition("_")[0].lower() in text.lower()
    return name_pattern(name).search(text) if may_be_there else None


@lru_cache(maxsize=4096)
def pattern_for(spelling: Spelling) -> re.Pattern[str]:
    if isinstance(spelling, int):
        return re.compile(number_pattern(spelling) + (f"|{_IN_WORDS[spelling]}" if spelling in _IN_WORDS else ""))
    if isinstance(spelling, tuple) and len(spelling) < 2:
        # Neither a call, as in `dim()`, nor a number in passing, as in `tensor b (3)`.
        size = "".join(map(str, spelling))
        return re.compile(rf"[\[{{]{size}[\]}}]|(?<!\w)\({size}{',' * len(spelling)}\)")
    if isinstance(spelling, tuple):
        sizes = r"\s?[,x]\s?".join(map(str, spelling))
        return re.compile(rf"[\[({{]{sizes},?[\])}}]|(?<![\dx-]){sizes}(?![\dx])")
    return re.compile(_word_pattern(spelling))


def _word_pattern(word: str) -> str:
    if word in DTYPES:
        c_name, torch_name, code = DTYPES[word]
        # Many checks forget a space before it.
        start, short = r"(?:\b|(?<=got)|(?<=dtype))", rf"[<>|=]{code}\b"
        return rf"{start}(?:(?i:{word})(?:_t)?|{c_name}|(?:CPU|CUDA|k)?{torch_name}(?:Tensor|Type)?)\b|{short}"
    if word in CONCEPTS:
        return rf"(?i)(?<![a-z])(?:{CONCEPTS[word]})(?![a-z\d])"
    if rank := re.fullmatch(r"(\d+)-d", word):
        named = _RANK_WORDS.get(int(rank[1]))
        return rf"(?i)\b(?:{rank[1]}[- ]?(?:d|dims?|dimension(?:al|s)?){f'|{named}' if named else ''})\b"
    if word == "1":  # The bilevel image mode.
        return r"mode:? ?['\"]?1\b|['\"]1['\"]"
    # Image modes are told apart by case; ordinary words are not.
    return (
        rf"(?i)(?<![\w;]){re.escape(word)}s?(?![\w;])" if word.islower() else rf"(?<![\w;]){re.escape(word)}(?![\w;])"
    )


@lru_cache(maxsize=1024)
def last_valid_pattern(size: int) -> re.Pattern[str]:
    """Return a regex for a limit given as its last valid value, as 37 is in `[0, 36]`, `<= 36` and `> 36`."""
    last = number_pattern(size - 1)
    return re.compile(
        rf"\[-?\d+, ?{last}\]|(?:<= ?|> ?|greater than |at most |up to |\d to |\d and |max(?:imum)?(?: is| of)? ){last}"
    )


@lru_cache(maxsize=1024)
def name_pattern(name: str) -> re.Pattern[str]:
    """Return a regex for a name's variants: `index_select` matches `IndexSelect` and `index_select_out` too."""
    words = _SYNONYMS.get(name) or "[-_ ]?".join(map(re.escape, name.strip("_").split("_")))
    return re.compile(rf"(?i)(?<![a-z])(?:{words}){'(?:e?s)?' if name[1:] else ''}(?![a-z])")
