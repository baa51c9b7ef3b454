"""Reading the results files and known changes of earlier releases into today's shapes."""

import base64
import lzma
from typing import Any

import msgspec
from msgspec.structs import replace

from errmatrix.catalogue.editions import read_edition
from errmatrix.catalogue.retired import Retired, is_retired, retired_cases
from errmatrix.common.model import BASELINE_SLOT, CaseInfo, Results, Row

PACKED_FORMAT = 2
# The limit for all parts together. A packed baseline of the whole corpus holds 17 MB.
MAX_UNPACKED_BYTES = 64 * 2**20
_FIRST_RELEASE = "0.1.0"
_UNTYPED_RELEASES = (_FIRST_RELEASE, "0.2.0")
# Each kind of change that was split off from another.
_SPLIT_KINDS = {"now-rejected": ("valid-refused",)}
_FIRST_EDITION = "23250d9cb019cb10"
_WORDS = ("kind", "type", "message", "signal", "assertion", "detail", "memory_error", "warning", "legitimate")
_GRADED = "graded_"
_CRASHED_WHEN_READ = "a value that crashes the process when read"

Json = dict[str, Any]


class _Part(msgspec.Struct):
    cases: list[msgspec.Raw]
    results: list[msgspec.Raw]


def unpacked(document: Json) -> Results:
    """Decode a baseline of format 2, which packs everything but each outcome's text in xz and base64.

    Raises ValueError if it is damaged or too large.
    """
    texts, room = [], MAX_UNPACKED_BYTES
    try:
        for part in document["packed"]:
            texts.append(lzma.LZMADecompressor(memlimit=2**28).decompress(base64.b64decode(part), room + 1))
            if (room := room - len(texts[-1])) < 0:
                raise OverflowError
        parts = [msgspec.json.decode(text, type=_Part) for text in texts]
        if sum(len(part.cases) + len(part.results) for part in parts) > 2 * len(document["results"]):
            raise KeyError
        cases = [msgspec.json.decode(case) for part in parts for case in part.cases]
        rests = {
            (rest["case"], rest["repro"]): rest for part in parts for rest in map(msgspec.json.decode, part.results)
        }
        rows = [_joined(words, rests[words["case"], words["repro"]]) for words in document["results"]]
    except OverflowError:
        raise ValueError(f"its packed part unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MB") from None
    except (lzma.LZMAError, KeyError, TypeError, ValueError) as error:
        raise ValueError("its packed part is damaged, or does not fit its rows") from error
    return msgspec.convert({**document, "cases": cases, "results": rows}, Results)


def _joined(words: Json, rest: Json) -> Json:
    row = {**rest, "score": words.get("score")}
    row["outcome"] = rest["outcome"] | {name: words[name] for name in _WORDS if name in words}
    if graded := {name.removeprefix(_GRADED): words[name] for name in words if name.startswith(_GRADED)}:
        row["grading_outcome"] = rest["grading_outcome"] | graded
    return row


def migrated(results: Results, *, knows_naming: bool) -> Results:
    """Return the results with all that their release did not store, where it can be worked out."""
    environment = results.environment
    if not knows_naming:  # errmatrix 0.1 did not record whether the user chose an environment's name.
        is_default = environment.name.startswith(f"{environment.library}-{environment.version}-py")
        environment = replace(environment, named_by_user=not is_default)
    # The gate reads no typed mistake, and a baseline that gained them would change in every line at its next update.
    is_baseline = results.origin is not None and results.origin.slot == BASELINE_SLOT
    is_untyped = results.errmatrix in _UNTYPED_RELEASES and not is_baseline
    cases = list(map(_typed, results.cases)) if is_untyped else results.cases
    rows = [replace(row, is_retired=True) if is_retired(*row.key) else row for row in results.results]
    rows = [_with_crash_marked(row) if row.outcome.returned == _CRASHED_WHEN_READ else row for row in rows]
    if results.errmatrix == _FIRST_RELEASE:
        rows = list(map(_with_grading_judged, rows))
    return replace(results, environment=environment, cases=cases, results=rows)


def _with_crash_marked(row: Row) -> Row:
    return replace(row, outcome=replace(row.outcome, crashed_when_read=True))


def _with_grading_judged(row: Row) -> Row:
    """Count an accepted grading script that has a `legitimate_if` as legitimate, since 0.1 did not evaluate it."""
    outcome = row.grading_outcome
    if outcome and outcome.kind == "accepted" and row.grading and row.grading.legitimate_if:
        return replace(row, grading_outcome=replace(outcome, legitimate=True))
    return row


def _typed(case: CaseInfo) -> CaseInfo:
    """Return the case with its `rule` filled in, and its side, argument, setting and use from the first edition."""
    case = replace(case, rule=case.rule or case.id.rpartition("/")[2])
    if entry := (read_edition(_FIRST_EDITION) or {}).get(case.id):
        known = entry.info
        return replace(
            case, side=known.side, argument=case.argument or known.argument, setting=known.setting, use=known.use
        )
    return case


class Successors(msgspec.Struct, frozen=True):
    """Today's names for the case, the kind of change and the repros in an old entry of `errmatrix-known.toml`."""

    cases: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    repros: tuple[str, ...] = ()


def successors_of(case: str, kind: str, repros: tuple[str, ...], *, exact: bool) -> Successors:
    """An entry that names a repro which the case gained was written since then, and needs none of the others."""
    retired = retired_cases().get(case, Retired())
    is_older = bool(repros) and not exact and set(retired.added).isdisjoint(repros)
    return Successors(
        (retired.by,) if retired.by else (), _SPLIT_KINDS.get(kind, ()), retired.added if is_older else ()
    )


def is_former_case(case: str) -> bool:
    return case in retired_cases()
