"""What a maintainer pastes elsewhere: a card as a regression test, or as a bug report."""

import re
from textwrap import indent

from errmatrix.cards.card import Card
from errmatrix.grading.checks import FITTING_TYPES
from errmatrix.matrix.history import span
from errmatrix.messages import describe
from errmatrix.scripts import fix_diff
from errmatrix.text import markdown_block, markdown_link, markdown_table, markdown_text, one_line

MESSAGE_WIDTH = 200


def as_script(card: Card) -> str:
    return card.texts.script.source


def as_pytest(card: Card) -> str:
    """A test that passes when the wrong call is rejected with a fitting type, or accepted legitimately."""
    script = card.texts.script
    lines, start = script.source.splitlines(), (script.line or 1) - 1
    imports = [line for line in lines[:start] if line.startswith(("import ", "from "))]
    setup = [line for line in lines[:start] if line and line not in imports]
    call, expected = lines[start:], _expected_types(card)
    if check := script.legitimate_if:
        last = max(place for place, line in enumerate(call) if line != card.runtime.synchronisation)
        if not re.search(r"^[^(]*\s=\s", call[last]):
            call[last] = f"result = {call[last]}"
        reason = one_line(card.case.legitimate or "")
        ending = ["try:", _block(call), f"except {expected}:", "    return", f"# {reason}", f"assert {check}"]
    else:
        ending = [f"with pytest.raises({expected}):", _block(call)]
    name = re.sub(r"\W", "_", card.case.id.partition("/")[2])
    body = _block([f"# {one_line(card.case.cause)}", *setup, *ending])
    return "\n".join(["import pytest", *imports, "", "", f"def test_{name}():", body, ""])


def _block(lines: list[str]) -> str:
    return indent("\n".join(lines), "    ")


def _expected_types(card: Card) -> str:
    """Today's type if it fits; otherwise the exact ones, and the RuntimeError that torch prefers."""
    best, broader = FITTING_TYPES[card.row.script.facts.mistake]
    today = card.newest.outcome if card.newest else None
    family = (today.type, *(today.bases or ())) if today and today.kind == "raised" else ()
    fitting = [name for name in best + broader if name in family]
    return fitting[0] if fitting else f"({', '.join(dict.fromkeys([*best, 'RuntimeError']))})"


def as_bug_report(card: Card) -> str:
    case = card.case
    parts = [
        f"## {markdown_text(case.operation)}: {markdown_text(case.cause)}",
        markdown_block(card.texts.script.source, "python"),
        *_what_happens(card),
        *_history_tables(card),
        "### Workaround",
        markdown_text(case.fix),
        markdown_block("\n".join(fix_diff(card.texts.script.source, card.texts.control)), "diff"),
        case.note and markdown_text(case.note),
        case.link and f"Related: {markdown_link(case.link)}",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _what_happens(card: Card) -> list[str]:
    if card.newest is None or card.column is None:
        return []
    environment = card.matrix.environments[card.column]
    packages = [f"{name} {version}" for name, version in environment.packages.items() if version]
    versions = [*packages, f"Python {environment.python}", environment.platform, environment.device]
    failed = [check for check in card.grade.checks if check.credit == 0]
    return [
        "### What happens",
        markdown_block(describe(card.newest.outcome)),
        "### What is expected",
        "An exception from this call that names the argument, its value and the limit.",
        "\n".join(f"- {check.name}: {markdown_text(check.evidence)}" for check in failed),
        "### Versions",
        markdown_text(", ".join(filter(None, versions))),
    ]


def _history_tables(card: Card) -> list[str]:
    tables = []
    for axis, periods in card.history:
        rows = [[span(axis, period.columns), describe(period.cell.outcome)] for period in periods]
        cells = [[markdown_text(text, MESSAGE_WIDTH) for text in row] for row in rows]
        tables.append(markdown_table([markdown_text(axis.label), "Outcome"], cells))
        if (script := card.script_in(periods[-1])) != card.texts.script.source:
            tables += ["There the script is:", markdown_block(script, "python")]
    return tables
