"""Reading a pasted traceback or a whole log, in one pass and in bounded memory."""

import codecs
import html
import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import BinaryIO

from errmatrix.common.errors import UsageError
from errmatrix.common.files import encoding_of
from errmatrix.results.matching.alignment import Letters

CHUNK_BYTES = 1 << 20
SAMPLE_BYTES = 1 << 14
# Around the word that marks an error: room for the frames before it, and for the message after it.
BEFORE, AFTER = 3000, 1200
# A paste this short is read whole, since it may be a bare message with no such word.
SHORT_PASTE = 4000
# The first errors of a log are usually the cause, and the last are the ones that the user saw.
KEPT_FROM_EACH_END = 12
REMEMBERED_LINES = 20_000
MARKS = ("Error", "Exception", "Assertion", "ERROR", "error:", "out of range", "out of bounds", "device-side")

_ANSI = re.compile(r"(?:\x1b|\\x1b|\\033|\\u001b|\^\[|\ufffd|␛)\[[0-9;?]*[A-Za-z]|\[[0-9;]{1,12}m")
_PREFIX = re.compile(
    r"(?m)^(?:[ \t>|│┃║]*(?:\[(?:rank|default)? ?\d+\]:?|\(\w+ pid=\d+[^)\n]{0,40}\)|\d{1,4}: |E {2,}"
    r"|\[?\d{4}-\d\d-\d\d[T ][\d:.,]+Z?\]?))+"
)
_BOXES = re.compile("[\u2500-\u257f\u200b\ufeff]")
_QUOTES = str.maketrans("“”‘’−", "\"\"''-")
_DIGITS = dict.fromkeys(map(ord, "0123456789"))


def clean(text: str) -> str:
    text = unicodedata.normalize("NFKC", _ANSI.sub("", text)).translate(_QUOTES)
    text = html.unescape(text.replace("\r\n", "\n").replace("\r", "\n"))
    # A log inside JSON has its newlines escaped.
    text = re.sub(r"\\n(?=[ A-Z\\\"])", "\n", text)
    return _BOXES.sub(" ", _PREFIX.sub("", text)).replace("❱", "->")


def read_excerpts(stream: BinaryIO, name: str, is_promising: Callable[[str], bool]) -> list[Letters]:
    """Return the text around each error in the log. In a long log, keep only the lines that `is_promising` accepts."""
    kept: list[tuple[str, str]] = []
    seen: set[str] = set()
    text, done, total, blank = "", 0, 0, True
    for chunk, is_last in _decoded(stream, name):
        text, total, blank = text + chunk, total + len(chunk), blank and not chunk.strip()
        if is_last and total <= SHORT_PASTE and not blank:
            return [Letters(clean(text))]
        end = len(text) if is_last else max(done, len(text) - AFTER)
        for place in _marks(text, done, end):
            start = max(text.rfind("\n", max(0, place - 200), place) + 1, place - 200, 0)
            line_end = text.find("\n", place + 30, place + 300)
            key = text[place : line_end if line_end > 0 else place + 300].translate(_DIGITS)
            if key in seen:
                continue
            if len(seen) >= REMEMBERED_LINES:
                seen.clear()
            seen.add(key)
            if is_promising(text[start : place + 300]):
                kept.append((text[max(0, start - BEFORE) : start], text[start : place + AFTER]))
                del kept[KEPT_FROM_EACH_END:-KEPT_FROM_EACH_END]
        cut = max(0, end - BEFORE - 200)
        text, done = text[cut:], end - cut
    if blank:
        raise UsageError(f"{name} is empty. Give a traceback or a log, as a file or on standard input.")
    cleaned = [(clean(before), clean(rest)) for before, rest in kept]
    return [Letters(before + rest, start=len(before)) for before, rest in cleaned]


def _marks(text: str, start: int, end: int) -> list[int]:
    places = []
    for mark in MARKS:
        place = text.find(mark, start, end + len(mark) - 1)
        while place >= 0:
            places.append(place)
            place = text.find(mark, place + len(mark), end + len(mark) - 1)
    return sorted(places)


def _decoded(stream: BinaryIO, name: str) -> Iterator[tuple[str, bool]]:
    data = stream.read(CHUNK_BYTES)
    encoding = encoding_of(data[:SAMPLE_BYTES])
    if _is_binary(data.decode(encoding, "replace")[:8192]):
        raise UsageError(f"{name} is binary, not text. Give a traceback or a log; unpack it if it is compressed.")
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    while data:
        following = stream.read(CHUNK_BYTES)
        yield decoder.decode(data, not following).replace("\0", ""), not following
        data = following


def _is_binary(head: str) -> bool:
    """Whether the text is from a binary file. A log may hold a few control codes, or words in another encoding."""
    controls = len(re.findall(r"\x00{4}|[\x01-\x06\x0e-\x1a\x1c-\x1f]", head))
    return controls > len(head) * 0.04 or head.count("\ufffd") > len(head) * 0.6
