"""The text of a baseline, which is reviewed in pull requests: what a library said has a short line to itself.

A large one is packed. Its lines keep the words of each outcome, and the scripts and the rest are compressed.
"""

import base64
import json
import lzma
from collections import defaultdict
from typing import Any

import msgspec

PACKED_FORMAT = 2
MAX_PLAIN_BYTES = 4 * 10**6
_WORDS = ("kind", "type", "message", "signal", "assertion", "detail", "memory_error", "warning", "legitimate")
_OUTCOMES = ("outcome", "grading_outcome")
_GRADED = "graded_"
# The rows whose cases share this many first letters are packed together, so that a change leaves most lines alone.
_PREFIX = len("stride/a")
_MAX_PART_BYTES = 2**26

Json = dict[str, Any]


def compact(value: object) -> str:
    return json.dumps(msgspec.to_builtins(value), separators=(",", ":"))


def baseline_text(head: Json, cases: list[Json], rows: list[Json]) -> str:
    plain = _document(head, cases=list(map(compact, cases)), results=list(map(_in_two_lines, rows)))
    if len(plain) <= MAX_PLAIN_BYTES:
        return plain
    parts: defaultdict[str, Json] = defaultdict(lambda: {"cases": [], "results": []})
    for case in cases:
        parts[case["id"][:_PREFIX]]["cases"].append(case)
    lines = []
    for row in rows:
        words, rest = _split(row)
        lines.append(compact(words))
        parts[row["case"][:_PREFIX]]["results"].append(rest)
    packed = [compact(base64.b64encode(lzma.compress(compact(part).encode())).decode()) for part in parts.values()]
    return _document({**head, "format": PACKED_FORMAT}, results=lines, packed=packed)


def unpacked(document: Json) -> Json:
    """A packed baseline as a plain results file. Raises ValueError if it is damaged."""
    try:
        parts = [
            json.loads(lzma.LZMADecompressor().decompress(base64.b64decode(each), _MAX_PART_BYTES))
            for each in document["packed"]
        ]
        rests = {(rest["case"], rest["repro"]): rest for part in parts for rest in part["results"]}
        rows = [_joined(words, rests[words["case"], words["repro"]]) for words in document["results"]]
        return {**document, "packed": [], "cases": [case for part in parts for case in part["cases"]], "results": rows}
    except (lzma.LZMAError, KeyError, TypeError, ValueError) as error:
        raise ValueError("its packed part is damaged, or does not fit its rows") from error


def _document(head: Json, **lists: list[str]) -> str:
    opening = compact(head)[:-1].replace(',"builds":{', ',\n"builds":{')
    return ",\n".join([opening, *(f'"{key}":[\n' + ",\n".join(lines) + "\n]" for key, lines in lists.items())]) + "}\n"


def _in_two_lines(row: Json) -> str:
    said = {key: value for key, value in row.items() if key in ("outcome", "grading_outcome", "score")}
    return f"{compact({key: row[key] for key in row if key not in said})[:-1]},\n {compact(said)[1:]}"


def _split(row: Json) -> tuple[Json, Json]:
    """The line for people, and the rest. An exception's type says that it was raised."""
    outcome, graded = ({k: v for k, v in row.get(key, {}).items() if v is not None} for key in _OUTCOMES)
    words = {name: outcome.pop(name) for name in _WORDS[outcome["kind"] == "raised" :] if name in outcome}
    words |= {f"{_GRADED}{name}": graded.pop(name) for name in ("message", "detail") if name in graded}
    rest = {key: value for key, value in row.items() if key != "score"}
    rest |= {key: own for key, own in zip(_OUTCOMES, (outcome, graded), strict=True) if key in row}
    score = {} if row["score"] is None else {"score": row["score"]}
    return {"case": row["case"], "repro": row["repro"], **words, **score}, rest


def _joined(words: Json, rest: Json) -> Json:
    row = {**rest, "score": words.get("score")}
    row["outcome"] = rest["outcome"] | {name: words[name] for name in _WORDS if name in words}
    if graded := {name.removeprefix(_GRADED): words[name] for name in words if name.startswith(_GRADED)}:
        row["grading_outcome"] = rest["grading_outcome"] | graded
    return row
