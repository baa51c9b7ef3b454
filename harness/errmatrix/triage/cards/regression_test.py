"""A card as a pytest test, which fails while the library has its fault."""

import re
from textwrap import wrap

from errmatrix.common.errors import UsageError
from errmatrix.common.model import ANY_RESULT
from errmatrix.common.subjects import modules_of
from errmatrix.common.text import one_line
from errmatrix.results.grading.symptoms import Symptom
from errmatrix.triage.cards.bug_report import title
from errmatrix.triage.cards.card import Card
from errmatrix.triage.cards.expectation import Demand, demands, expected_types
from errmatrix.triage.cards.fault import Fault, fault_of
from errmatrix.triage.cards.script_parts import Statement, indented, keeping_result, statements_of

COMMENT_WIDTH = 110
# Time for a slow import and a first compilation, and a shorter wait for a call that is known to hang.
PATIENT_SECONDS, HANG_SECONDS = 900, 60
_FILE_NAME = re.compile(r"""["'][\w-]+\.[a-zA-Z]\w{1,4}["']""")


def as_pytest(card: Card) -> str:
    fault = fault_of(card)
    source = fault.card.texts.script.source
    try:
        statements = statements_of(source)
    except (SyntaxError, ValueError) as error:
        raise UsageError(f"Repro {card.row.repro} is not valid Python: {error}. Print it with --script.") from error
    leading = next((place for place, each in enumerate(statements) if not each.is_import), len(statements))
    imports = [each.text for each in statements[:leading]]
    futures = [each for each in imports if "__future__" in each]
    has_files, is_apart = bool(_FILE_NAME.search(source)), _may_end_the_process(fault)
    # torch's own tests use unittest. Those of torchvision and Pillow use pytest.
    is_unittest = card.case.operation.startswith("torch.") and (is_apart or not has_files)
    body = _body(fault, statements[leading:], ("unittest.TestCase()" if is_apart else "self") if is_unittest else None)
    tools = [f"import {name}" for name in ("re", "pytest") if re.search(rf"(?:with|assert) {name}\.", "".join(body))]
    tools += ["import unittest"] * is_unittest
    imports = list(dict.fromkeys([*tools, *(each for each in imports if each not in futures)]))
    imports.sort(key=lambda each: bool(modules_of(each)))
    name = re.sub(r"\W", "_", card.case.id.partition("/")[2] or card.case.id, flags=re.ASCII)
    if is_apart:
        lines = _in_a_process(fault, name, imports, body, has_files)
    elif is_unittest:
        method = [f"def test_{name}(self):", indented([*_summary(fault), *body])]
        lines = [*imports, "", "", f"class Test{name.title().replace('_', '')}(unittest.TestCase):", indented(method)]
    else:
        fixtures, moving = ("tmp_path, monkeypatch", ["monkeypatch.chdir(tmp_path)"]) if has_files else ("", [])
        lines = [*imports, "", "", f"def test_{name}({fixtures}):", indented([*_summary(fault), *moving, *body])]
    return "\n".join([*futures, *lines, ""])


def _may_end_the_process(fault: Fault) -> bool:
    """Whether to test in a subprocess: unchecked input may crash, and a device assert spoils the GPU context."""
    if fault.outcome is None or fault.outcome.kind == "device_assert":
        return True
    return fault.symptom not in (None, Symptom.DEFECT)


def _in_a_process(fault: Fault, name: str, imports: list[str], body: list[str], has_files: bool) -> list[str]:
    seconds = HANG_SECONDS if fault.symptom == Symptom.HANG else PATIENT_SECONDS
    folder = ", cwd=tmp_path" if has_files else ""
    test = [
        *_summary(fault),
        "# It runs in a process of its own, so that a crash is one failed test.",
        f'source = inspect.getsource(check_{name}) + "check_{name}()"',
        f'assert subprocess.run([sys.executable, "-c", source], timeout={seconds}{folder}).returncode == 0',
    ]
    return [
        "import inspect\nimport subprocess\nimport sys\n\n",
        f"def check_{name}():",
        indented([*imports, "", *body]),
        f"\n\ndef test_{name}({'tmp_path' if has_files else ''}):",
        indented(test),
    ]


def _summary(fault: Fault) -> list[str]:
    outcome, release = fault.outcome, fault.card.title
    sentences = [f"{title(fault)}."]
    if outcome and outcome.memory_error and outcome.has_message:
        sentences.append(f"Only a memory checker shows that in {release}, so run this under one.")
    elif outcome:
        sentences.append(f"This fails in {release}." if fault.exists else f"This passes in {release}.")
    sentences += [f"Note: {note}"] if (note := fault.card.case.note) else []
    return _comment(" ".join(sentences))


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in wrap(one_line(text), COMMENT_WIDTH, break_on_hyphens=False)]


def _body(fault: Fault, statements: list[Statement], test_case: str | None) -> list[str]:
    """Return the test's body. `test_case` is an expression for a `unittest.TestCase`, or None to use pytest."""
    script, outcome = fault.card.texts.script, fault.outcome
    if outcome and (outcome.verdict == "legitimate" or fault.symptom == Symptom.VALID_REFUSED):
        # A meta tensor has no values to check.
        check = script.legitimate_if if script.checks_result and fault.card.runtime.mode != "meta" else None
        return [*_texts(fault, statements, check), *_assertion(fault, check)] or ["pass"]
    setup, rest = _split(fault, statements)
    wanted = demands(fault)
    lines = [*(each.text for each in setup), *_pattern(wanted)]
    types = expected_types(fault)
    caught = types[0] if len(types) == 1 else f"({', '.join(types)})"
    if not _may_be_accepted(fault):
        type_check = _type_check(fault, types, "type(caught.exception)" if test_case else "caught.type")
        if test_case:
            raising = f"{test_case}.assertRaises{f'Regex({caught}, facts' if wanted else f'({caught}'})"
        else:
            raising = f"pytest.raises({caught}{', match=facts' if wanted else ''})"
        opening = f"with {raising}{' as caught' if type_check else ''}:"
        return [*lines, "\n".join([opening, indented([each.text for each in rest] or ["pass"])]), *type_check]
    # A damaged result may do no harm until it is read.
    check = script.legitimate_if if script.checks_result else None
    ending = _assertion(fault, check) if check else ["repr(result)"]
    refusal = [*(["assert re.match(facts, str(error))"] if wanted else []), *_type_check(fault, types, "type(error)")]
    attempt = ["try:", indented(_texts(fault, rest, check or "result")), f"except {caught} as error:"]
    return [*lines, "\n".join([*attempt, indented(refusal or ["pass"]), "else:", indented(ending)])]


def _may_be_accepted(fault: Fault) -> bool:
    """Whether the test may pass with no exception. A deliberate error has to stay: its fix is a better message."""
    # Plain Python cannot see a stray memory access, so a test of one needs an exception or a check of the result.
    outcome, check = fault.outcome, fault.card.texts.script.legitimate_if
    if outcome and outcome.memory_error and not outcome.has_message and fault.card.texts.script.checks_result:
        return True
    if outcome and (outcome.memory_error or (outcome.has_message and fault.symptom is None)):
        return False
    return bool(check) and not (check == ANY_RESULT and fault.symptom in (Symptom.SILENCE, Symptom.WARNING))


def _split(fault: Fault, statements: list[Statement]) -> tuple[list[Statement], list[Statement]]:
    """Split the statements into setup and the part that must raise, from the first line at which any release raised."""
    card = fault.card
    call = card.texts.script.line or (statements[-1].last if statements else 0)
    outcomes = [period.cell.outcome for period in card.history[0][1]] if card.history else []
    start = min([call, *(each.line or 1 for each in outcomes if each.kind == "raised" and each.phase == "setup")])
    rest = [each for each in statements if each.last >= start]
    # Today's error comes too late, so end at the call that should raise.
    if "timing" in fault.failed:
        rest = [each for each in rest if each.first <= call]
    return [each for each in statements if each.last < start], rest


def _texts(fault: Fault, statements: list[Statement], check: str | None) -> list[str]:
    if check and re.search(r"\bresult\b", check):
        return keeping_result(statements, fault.card.runtime.synchronisation)
    return [each.text for each in statements]


def _assertion(fault: Fault, check: str | None) -> list[str]:
    return [*_comment(fault.card.case.legitimate or ""), f"assert {check.strip()}"] if check else []


def _type_check(fault: Fault, types: list[str], raised: str) -> list[str]:
    """Return an assertion on the exception's exact type, if catching `types` alone would let a wrong one through."""
    today = fault.outcome
    if today is None or today.kind != "raised":
        return []
    if "type" in fault.failed:
        is_caught = not {today.type, *(today.bases or ())}.isdisjoint(types)
        return [f"assert {raised}.__name__ != {today.type!r}"] if is_caught else []
    return [f"assert {raised}.__name__ == {today.type!r}"] if types == ["Exception"] else []


def _pattern(wanted: list[Demand]) -> list[str]:
    parts = [f"    {_literal(each.pattern)}  # {each.reason}" for each in wanted]
    return ["\n".join(["facts = (", '    r"(?is)^"', *parts, ")"])] if wanted else []


def _literal(pattern: str) -> str:
    """Return a string literal for the pattern, a raw one if possible."""
    is_plain = pattern.isascii() and pattern.isprintable() and '"' not in pattern
    return f'r"{pattern}"' if is_plain else ascii(pattern)
