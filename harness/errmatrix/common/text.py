"""Escaping and formatting text from a library or a user, for terminals and Markdown."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import Literal

# Controls, the characters that XML forbids, and those that reorder or break a line unseen.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# CI systems obey these in a job's log: `::error`, `##[group]`, `##vso[...]`, `##teamcity[...]`.
_LOG_COMMAND = re.compile(r"^([^\S\n]*):(?=:)|#(?=#\w*\[)", re.MULTILINE)
# Markdown syntax to escape. An underscore within a word is safe, and so are brackets that cannot form a link.
_MARKDOWN = re.compile(r"[\\`*|~$#@]|(?<![^\W_])_|_(?![^\W_])|\[(?=[!^\[])|^\[|\](?=[(\[:])|:(?=/|:)|(?<=www)\.")
# SequenceMatcher is quadratic, and nobody reads a longer diff.
MAX_DIFF_WORDS = 600

DiffPart = tuple[Literal["same", "removed", "added"], str]


def visible(text: str) -> str:
    """Spell out every character that a terminal or a parser would act on. Newlines and tabs stay."""
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], text)


def for_terminal(text: str) -> str:
    return _LOG_COMMAND.sub(lambda found: found[0] + "\\", visible(text))


def one_line(text: str, width: int | None = None) -> str:
    line = " ".join(visible(text).split())
    return line if width is None or len(line) <= width else line[: width - 3] + "..."


def markdown_text(text: str, width: int | None = None) -> str:
    """Escape `text` as one line of Markdown that renders literally, inside a table cell too."""
    escaped = _MARKDOWN.sub(r"\\\g<0>", one_line(text, width).replace("&", "&amp;"))
    return escaped.replace("<", "&lt;").replace(">", "&gt;")


def markdown_code(text: str, width: int) -> str:
    """Set `text` as one line of code, or escape it if it holds what a code span cannot."""
    line = one_line(text, width)
    return markdown_text(line) if re.search(r"[`<]|^$", line) else f"`{line}`"


def markdown_link(url: str) -> str:
    return f"<{url}>" if re.fullmatch(r"https://[\w./#?=&%+~:-]+", url) else markdown_text(url)


def markdown_block(text: str, language: str = "text") -> str:
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}{language}\n{for_terminal(text).rstrip()}\n{fence}"


def markdown_table(header: list[str], rows: list[list[str]]) -> str:
    """Build a Markdown table. The cells must already be escaped."""
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def rounded(score: float) -> str:
    """Format a grade as a whole number, so that every report rounds it alike."""
    return f"{score:.0f}"


def listed(items: Iterable[str], most: int) -> str:
    distinct = list(dict.fromkeys(items))
    more = f" and {len(distinct) - most} more" if len(distinct) > most else ""
    return ", ".join(distinct[:most]) + more


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def word_diff(old: str, new: str) -> list[DiffPart]:
    before, after = old.split()[:MAX_DIFF_WORDS], new.split()[:MAX_DIFF_WORDS]
    parts: list[DiffPart] = []
    for step, start, end, new_start, new_end in SequenceMatcher(None, before, after, False).get_opcodes():
        if end > start:
            parts.append(("same" if step == "equal" else "removed", " ".join(before[start:end])))
        if step != "equal" and new_end > new_start:
            parts.append(("added", " ".join(after[new_start:new_end])))
    return parts


def plain_diff(old: str, new: str) -> str:
    """A word diff in the notation of `git diff --word-diff`."""
    marks = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}
    return " ".join(marks[kind].format(words) for kind, words in word_diff(old, new))


def joined(items: list[str]) -> str:
    return " and ".join([", ".join(items[:-1]), items[-1]] if items[1:] else items)
