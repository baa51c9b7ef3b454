"""The answer of `explain`, as text and as JSON."""

from textwrap import fill, indent
from typing import Any

from errmatrix.common.scripts import fix_diff
from errmatrix.common.text import listed
from errmatrix.triage.explanation.answers import Answer
from errmatrix.triage.explanation.matching import Explanation, Match

WIDTH = 116
# A longer list of operations says nothing.
MAX_OPERATIONS = 12
MAX_NAMED, MAX_CASES = 2, 4
# A longer example is left out; `show` prints it.
MAX_EXAMPLE_LINES = 12
DIAGNOSE = "`errmatrix diagnose YOUR_SCRIPT` runs your program and names the call, the value and the line."
UNKNOWN = "Nothing here is an index, stride or image error that errmatrix has recorded."
TOO_LITTLE = f"errmatrix has recorded these words, but the log shows too little to tie them to a case. {DIAGNOSE}"


def explanation_json(found: Explanation) -> dict[str, Any]:
    matches = [
        {
            "case": match.case.id,
            "family": match.case.family,
            "tier": match.case.tier,
            "operation": match.case.operation,
            "cause": match.case.headline,
            "fix": match.case.fix,
            "source": match.texts.script.source,
            "evidence": match.evidence,
            "in_traceback": match.in_traceback,
            "likely": match.is_likely,
            "releases": match.releases,
            "numbers": match.numbers,
        }
        for match in found.matches
    ]
    answer = found.answer and {key: getattr(found.answer, key) for key in ("operation", "causes", "fix", "numbers")}
    return {"answer": answer, "matches": matches, "advice": found.advice}


def explanation_text(found: Explanation) -> str:
    if found.answer:
        parts = [_answer_text(found.answer, found.matches)]
    else:
        parts = [f"no match\n{indent(fill(TOO_LITTLE if found.is_recorded else UNKNOWN, WIDTH - 4), '    ')}"]
    if found.advice:
        parts.append("Finding a device assert\n" + indent(fill(found.advice, WIDTH - 4), "    "))
    elif found.answer and not found.answer.is_certain:
        parts.append(f"The log cannot tell more\n    {DIAGNOSE}")
    return "\n\n".join(parts)


def _answer_text(answer: Answer, matches: list[Match]) -> str:
    best = matches[0]
    if len(answer.cases) == 1 and not best.is_variant:
        title = f"{best.case.id} ({best.case.operation})"
    elif 0 < len(answer.operations) <= MAX_NAMED:
        title = f"A mistake in {' or '.join(answer.operations)}"
    else:
        title = "A mistake that several operations report in these words"
    is_few = len(answer.operations) <= MAX_OPERATIONS
    rows = [
        ("Cause" if len(answer.causes) == 1 else "Either", answer.causes[0]),
        ("Yours", answer.numbers),
        ("Fix", answer.fix),
        *(
            row
            for cause, fix in zip(answer.causes[1:], answer.other_fixes, strict=False)
            for row in (("Or", cause), ("Fix", fix if fix != answer.fix else None))
        ),
        ("Cases", listed(answer.cases, MAX_CASES) if is_few and answer.cases[1:] else None),
        ("Matched", f"{best.evidence}, and the traceback" if best.in_traceback else best.evidence),
        ("Said by", ", ".join(best.releases)),
    ]
    lines = [
        fill(f"{label + ':':9}{text}", WIDTH - 4, subsequent_indent=" " * 9, break_on_hyphens=False)
        for label, text in rows
        if text
    ]
    script = best.texts.script.source
    example = [*script.splitlines(), *fix_diff(script, best.texts.control)]
    if answer.is_certain and len(example) <= MAX_EXAMPLE_LINES:
        lines += ["", *example]
    return f"{title}\n" + indent("\n".join(lines), "    ")
