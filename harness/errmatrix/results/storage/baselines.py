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
_SAID = ("outcome", "grading_outcome", "score")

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
        bare = replace(row, script=Script(""), control="", grading=None)
        row = bare if _with_scripts(bare, edition) == row else row
        rows.append(replace(row, outcome=_shortened(row.outcome), rewritten=None))
    return replace(results, results=rows, cases=cases, edition=name)


def with_edition(results: Results, name: str) -> Results:
    """Restore cases and scripts from an edition. Raise ValueError if it is unknown or lacks a script."""
    edition = _edition(name)
    rows = [replace(_with_scripts(row, edition), outcome=_with_bases(row.outcome)) for row in results.results]
    if lacking := next((row for row in rows if not row.script.source), None):
        raise ValueError(f"repro {lacking.repro} of {lacking.case} has no script, and the edition {name} lacks it")
    own = {case.id: case for case in results.cases}
    ids = dict.fromkeys(row.case for row in rows if row.case in own or row.case in edition)
    return replace(results, results=rows, cases=[own.get(each) or edition[each].info for each in ids])


def _edition(name: str) -> dict[str, Entry]:
    if (edition := read_edition(name)) is None:
        raise ValueError(f"it names the edition {name!r} of the corpus, which only a newer errmatrix can have")
    return edition


def _with_scripts(row: Row, edition: dict[str, Entry]) -> Row:
    repros = edition[row.case].repros if row.case in edition and not row.script.source else ()
    for repro in (each for each in repros if each.id == row.repro):
        grading = repro.grading if row.grading_outcome else None
        return replace(row, script=repro.script, control=repro.control, grading=grading)
    return row


def _builtin_bases(name: str | None) -> tuple[str, ...] | None:
    kind = getattr(builtins, name or "", None)
    return tuple(base.__name__ for base in kind.__mro__[1:-1]) if isinstance(kind, type) else None


def _shortened(outcome: Outcome) -> Outcome:
    if outcome.verdict != "unchecked":
        outcome = replace(outcome, warnings=(), stdout=None, native_stdout=None, stderr=None, returned=None)
    bases = None if outcome.bases == _builtin_bases(outcome.type) else outcome.bases
    return replace(outcome, bases=bases, frames=outcome.frames[-1:], raised_at=None)


def _with_bases(outcome: Outcome) -> Outcome:
    return outcome if outcome.bases or not outcome.type else replace(outcome, bases=_builtin_bases(outcome.type))
