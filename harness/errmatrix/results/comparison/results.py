"""Comparing what a row's valid call returned with what it returned before."""

import re
from functools import lru_cache

from errmatrix.common.model import Row
from errmatrix.inside.summaries import VARIES, are_alike

# Words in a script whose result may rightly differ from one build to the next.
_MANY_RIGHT_RESULTS = re.compile(
    r"(?<![A-Za-z])(?:"
    # Memory that is not initialised.
    r"empty(?:_\w+)?\(|resize_(?:as_)?\(|data_ptr|"
    # Factors whose signs or order the linear algebra library chooses.
    r"svd(?:_lowrank)?\(|eigh?\(|symeig\(|lobpcg\(|pca_lowrank\(|qr\(|geqrf\(|ldl_factor|"
    # Codecs and font engines, which are other people's libraries.
    r"encode_\w+\(|(?i:jpe?g|mpo|webp|avif|font)|(?:multiline_)?text(?:bbox|length)?\()"
)


def valid_call_of(row: Row) -> str:
    """The script whose result the row keeps."""
    return row.script.source if row.script.is_valid else row.control


@lru_cache(maxsize=1024)
def has_one_right_result(source: str) -> bool:
    return not _MANY_RIGHT_RESULTS.search(source)


def has_another_result(old: Row, new: Row) -> bool:
    if not (old.result and new.result) or old.result in (VARIES, new.result):
        return False
    return valid_call_of(old) == valid_call_of(new) and not are_alike(old.result, new.result)


def in_words(summary: str | None) -> str:
    if summary == VARIES:
        return "another result in each run"
    text = re.sub(r" ~([^,]+),([^,]+),([^ ;]+)", r" with the norm \1 and the weighted sums \2 and \3", summary or "")
    return re.sub(r" =(?=;|$)", "", text).replace(" =", " with the values ").replace(" #", " with the checksum ")
