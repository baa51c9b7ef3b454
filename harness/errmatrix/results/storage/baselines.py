"""The text of a baseline, which is reviewed in pull requests and merged by git.

Each outcome has a line to itself, with a line that does not change between it and the next. A large baseline names an
edition of the bundled corpus, and leaves out the scripts that are in it. Every other script is there to be read.
"""

import builtins
import json
from typing import Any

import msgspec
from msgspec.structs import replace

from errmatrix.catalogue.corpus import Entry
from errmatrix.catalogue.editions import read_edition
from errmatrix.common.model import Outcome, Results, Row, Script

EDITION_FORMAT = 3
MAX_PLAIN_BYTES = 4 * 10**6
_SAID = ("outcome", "grading_outcome", "result", "score")
_MOST_PRINTED = 200

Json = dict[str, Any]


def compact(value: object) -> str:
    return json.dumps(msgspec.to_builtins(value), separators=(",", ":"))


def baseline_text(head: Json, cases: list[Any], rows: list[Json]) -> str:
    lists = {"cases": map(compact, cases), "results": map(_in_two_lines, rows)}
    parts = (f'"{key}":[\n' + ",\n".join(lines) + "\n]" for key, lines in lists.items())
    return ",\n".join([compact(head)[:-1], *parts]) + "}\n"


def _in_two_lines(row: Json) -> str:
    said = {key: value for key, value in row.items() if key in _SAID}
    return f"{compact({key: row[key] for key in row if key not in said})[:-1]},\n {compact(said)[1:]}"


def without_edition(results: Results, name: str) -> Results:
    """Shrink results for a baseline: drop the cases and scripts that the edition has, and what the gate ignores."""
    edition = _edition(name)
    cases = [case for case in results.cases if case.id not in edition or edition[case.id].info != case]
    rows = []
    for row in results.results:
        row = replace(row, outcome=_shortened(row.outcome), rewritten=None)
        bare = replace(row, script=Script(""), control="", grading=None, alone=False, is_harmless=False)
        whole = _with_scripts(bare, edition)
        if (whole.script, whole.control, whole.grading) == (row.script, row.control, row.grading):
            is_at_the_call = (row.outcome.phase, row.outcome.line) == ("call", row.script.line)
            outcome = replace(row.outcome, phase=None, line=None) if is_at_the_call else row.outcome
            row = replace(bare, outcome=outcome, alone=row.alone and not whole.alone)
        rows.append(row)
    return replace(results, results=rows, cases=cases, edition=name)


def with_edition(results: Results, name: str) -> Results:
    """Restore cases and scripts from an edition. Raise ValueError if it is unknown or lacks a script."""
    edition = _edition(name)
    rows = [_with_scripts(replace(row, outcome=_with_bases(row.outcome)), edition) for row in results.results]
    if lacking := next((row for row in rows if not row.script.source), None):
        raise ValueError(f"repro {lacking.repro} of {lacking.case} has no script, and the edition {name} lacks it")
    own = {case.id: case for case in results.cases}
    ids = dict.fromkeys(row.case for row in rows if row.case in own or row.case in edition)
    return replace(results, results=rows, cases=[own.get(each) or edition[each].info for each in ids])


def in_few_words(row: Json) -> Json:
    """Leave out of a large baseline's row a score that is null, and what the rest of an outcome implies."""
    short = {key: value for key, value in row.items() if value is not None}
    for key in {"outcome", "grading_outcome"} & short.keys():
        usual = _usual_outcome(outcome := msgspec.to_builtins(short[key]))
        if usual.items() <= outcome.items():
            short[key] = {name: value for name, value in outcome.items() if name not in usual}
    return short


def in_full(document: Json) -> Json:
    """Undo `in_few_words` in a whole file."""
    for row in (each for each in document.get("results") or () if isinstance(each, dict)):
        for key in ("outcome", "grading_outcome"):
            if isinstance(outcome := row.get(key), dict) and "kind" not in outcome:
                outcome |= _usual_outcome(outcome)
    return document


def _usual_outcome(outcome: Json) -> Json:
    return {"kind": "raised"} if "type" in outcome else {"kind": "accepted", "legitimate": True}


def _edition(name: str) -> dict[str, Entry]:
    if (edition := read_edition(name)) is None:
        raise ValueError(f"it names the edition {name!r} of the corpus, which only a newer errmatrix can have")
    return edition


def _with_scripts(row: Row, edition: dict[str, Entry]) -> Row:
    repros = edition[row.case].repros if row.case in edition and not row.script.source else ()
    for repro in (each for each in repros if each.id == row.repro):
        grading = repro.grading if row.grading_outcome else None
        is_at_the_call = row.outcome.kind == "raised" and not row.outcome.line
        return replace(
            row,
            script=repro.script,
            control=repro.control,
            grading=grading,
            outcome=replace(row.outcome, phase="call", line=repro.script.line) if is_at_the_call else row.outcome,
            alone=row.alone or repro.alone,
            is_harmless=row.is_harmless or repro.is_harmless,
        )
    return row


def _builtin_bases(name: str | None) -> tuple[str, ...] | None:
    kind = getattr(builtins, name or "", None)
    return tuple(base.__name__ for base in kind.__mro__[1:-1]) if isinstance(kind, type) else None


def _shortened(outcome: Outcome) -> Outcome:
    if outcome.verdict != "unchecked":
        outcome = replace(outcome, warnings=(), stdout=None, native_stdout=None, stderr=None, returned=None)
    bases = None if outcome.bases == _builtin_bases(outcome.type) else outcome.bases
    printed = outcome.stdout and outcome.stdout[:_MOST_PRINTED]
    return replace(outcome, bases=bases, frames=outcome.frames[-1:], raised_at=None, stdout=printed)


def _with_bases(outcome: Outcome) -> Outcome:
    return outcome if outcome.bases or not outcome.type else replace(outcome, bases=_builtin_bases(outcome.type))
