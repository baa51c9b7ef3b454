"""Placeholders for the strings and bytes of a harvested call. Any of them may be a secret, and seeds are committed."""

import os
import re
from collections.abc import Callable, Collection, Iterator

from msgspec.structs import replace

from errmatrix.generation.calls.tree import Buffer, Call, Constant, Container, Node, mapped, places_in
from errmatrix.inside.capture import LEAST_SECRET
from errmatrix.inside.paths import suffix_of
from errmatrix.running.execution.permissions import NO_MORE

_PREFIX = re.compile(r"[A-Za-z]{2,6}(?:[-_ ]|://)(?=.{12})")
# A long run of letters and digits together.
_KEY = re.compile(r"(?=[\w+/-]*\d)(?=[\w+/-]*[A-Za-z])[\w+/-]{20}")


def placeholder_for(text: str) -> str:
    """Return "text", or for a file name "file" with its suffix, by which a library may choose a format."""
    return f"file{suffix}" if (suffix := suffix_of(text)) else "text"


def texts_in(call: Call) -> list[str]:
    """The program's own text in a call: strings, the keys of dictionaries, and the source of bytes."""

    def own(node: Node) -> Iterator[object]:
        if isinstance(node, Container):
            yield from node.keys
        yield node.value if isinstance(node, Constant) else node.source if isinstance(node, Buffer) else None

    found = (text for place in places_in(call) for text in own(place.node) if isinstance(text, str))
    return [text for text in dict.fromkeys(found) if text not in ("", placeholder_for(text), look_alike(text))]


def look_alike(text: str) -> str:
    """Return a dummy string of the same length and form, for a call that checks those. A prefix like `sk-` stays."""
    prefix = found[0] if (found := _PREFIX.match(text)) else ""
    blanked = re.sub(r"[^\W_]", lambda each: "0" if each[0].isdigit() else "a" if each[0].islower() else "A", text)
    return prefix + blanked[len(prefix) :]


def with_placeholders(call: Call, texts: Collection[str], placeholder: Callable[[str], str] = placeholder_for) -> Call:
    """Return the call with `texts` replaced by placeholders. Bytes become zeros, and dictionary keys stay distinct."""

    def hidden(node: Node, _: str) -> Node:
        if isinstance(node, Constant) and isinstance(node.value, str) and node.value in texts:
            return Constant(placeholder(node.value))
        if isinstance(node, Buffer) and node.source in texts:
            return replace(node, source=None)
        if isinstance(node, Container):
            return replace(node, keys=tuple(f"key{at}" if key in texts else key for at, key in enumerate(node.keys)))
        return node

    return mapped(call, hidden)


def secret_in(texts: Collection[str]) -> str | None:
    """Describe the possible secret in `texts`, an environment variable's value or a key, or return None."""
    usual = NO_MORE.passed_variables().keys() - NO_MORE.added_variables().keys()
    for name, value in os.environ.items():
        is_word = value.isalpha() and len(value) < 2 * LEAST_SECRET
        if name not in usual and len(value) >= LEAST_SECRET and not is_word and any(value in each for each in texts):
            return f"the value of the variable {name}"
    return "a text that looks like a key" if any(_KEY.search(each) for each in texts) else None
