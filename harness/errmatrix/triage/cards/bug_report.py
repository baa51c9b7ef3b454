"""A card as a bug report in Markdown."""

import re
from typing import NamedTuple

from errmatrix.common.messages import as_raised
from errmatrix.common.model import ANY_RESULT, Environment, Row
from errmatrix.common.scripts import fix_diff
from errmatrix.common.subjects import BUNDLED, title_of
from errmatrix.common.text import markdown_block, markdown_link, markdown_table, markdown_text
from errmatrix.reporting.report.summary import describe_plain_runs
from errmatrix.reporting.worklist.places import place_for
from errmatrix.results.grading.symptoms import Symptom, observed
from errmatrix.results.grading.unmeant import is_internal_assertion
from errmatrix.results.matrix.history import Period, span
from errmatrix.running.runtimes import CPU
from errmatrix.running.runtimes.cuda_output import is_cuda_error
from errmatrix.triage.cards.card import Card
from errmatrix.triage.cards.fault import FACT_WORDS, Fault, fault_of

MESSAGE_WIDTH = 200
AN_EXCEPTION = "An exception that names the argument, its value and the limit."
_DOES = {
    Symptom.WRONG_RESULT: "gives a wrong result",
    Symptom.INVALID_WRITE: "writes to invalid memory",
    Symptom.CRASH: "crashes the process",
    Symptom.HANG: "hangs",
    Symptom.INVALID_READ: "reads invalid memory",
    Symptom.SILENCE: "raises no error",
    Symptom.WARNING: "only warns",
    Symptom.VALID_REFUSED: "refuses valid input",
}
_IN_MODE = {"compile": "under torch.compile", "meta": "on meta tensors"}
_PROPER_NAMES = {"Python", "PyTorch", *(subject.title for subject in BUNDLED.values())}


class _Template(NamedTuple):
    """The headings of a project's form for bug reports. An empty one is left out."""

    script: str = "What did you do?"
    expected: str = "What did you expect to happen?"
    actual: str = "What actually happened?"
    versions: str = "Versions"


_PYTORCH = _Template("🐛 Describe the bug", "", "")
_TEMPLATES = {
    "torch": _PYTORCH,
    "torchvision": _PYTORCH,
    "PIL": _Template(versions="What are your OS, Python and Pillow versions?"),
}


def as_bug_report(card: Card) -> str:
    fault = fault_of(card)
    shown, case, cell = fault.card, card.case, fault.cell
    form = _TEMPLATES.get(case.operation.partition(".")[0], _Template())
    observations, versions = [], []
    if cell and shown.environment:
        expected = [f"### {form.expected}" if form.expected else "**Expected:**", *_expectation(fault)]
        actual = _what_happens(fault, cell, shown.environment)
        observations = [*expected, f"### {form.actual}", *actual] if form.actual else [*actual, *expected]
        versions = [f"### {form.versions}", _versions(shown.environment)]
    parts = [
        f"## {markdown_text(title(fault))}",
        f"### {form.script}",
        markdown_block(shown.texts.script.source, "python"),
        shown.row is card.row and markdown_text(card.row.script.summary),
        *observations,
        case.note and f"Note: {markdown_text(case.note)}",
        *_history_tables(fault),
        "#### Workaround" if case.fix else "#### The nearest call that is known to work",
        markdown_text(case.fix),
        # A grading script has no control, and the repro's has other numbers.
        shown.row is card.row
        and markdown_block("\n".join(fix_diff(shown.texts.script.source, shown.texts.control)), "diff"),
        f"Related: {', '.join(map(markdown_link, case.links))}" if case.links else "",
        *versions,
    ]
    return "\n\n".join(part for part in parts if part) + "\n"


def title(fault: Fault) -> str:
    """Return the report's title: the operation, what it does wrong, and when."""
    case, runtime = fault.card.case, fault.card.runtime
    place = [runtime.device != CPU.device and f"on {runtime.device.upper()}", _IN_MODE.get(runtime.mode)]
    when = case.cause or case.description
    words = [case.operation or case.id, *place, _behaviour(fault), when and f"when {_as_clause(when)}"]
    heading = " ".join(each for each in words if each)
    if fault.outcome is None:
        return f"Not measured: what {heading}"
    return heading if fault.exists else f"Nothing to report: {heading}"


def _behaviour(fault: Fault) -> str:
    outcome = fault.outcome
    if outcome is None:
        return "does"
    if fault.symptom == Symptom.DEFECT:
        if is_cuda_error(outcome.message or ""):
            return "passes on a bare CUDA error"
        return "fails an internal assertion" if is_internal_assertion(outcome) else "leaks a C++ exception"
    if fault.symptom is not None:
        # Any other signal comes of a stray access, and differs from one machine to the next.
        return "crashes with SIGFPE" if outcome.signal == "SIGFPE" else _DOES[fault.symptom]
    if outcome.kind == "device_assert":
        return "trips a device-side assertion"
    if "truth" in fault.failed:
        return "gives a false error message"
    if "type" in fault.failed:
        return f"raises a misleading {outcome.type}"
    if "timing" in fault.failed:
        return "leaves the error to a later call"
    if fault.missing_facts:
        return "raises an error that omits " + " and ".join(FACT_WORDS[name] for name in fault.missing_facts[:2])
    if "internals" in fault.failed:
        return "raises an error that shows its internals"
    return "raises a clear error" if outcome.has_message else "accepts the input"


def _as_clause(cause: str) -> str:
    """Turn a case's cause into a clause to follow "when", dropping the consequences that it lists."""
    clause = re.split(r"; |, so |(?<=\w\w)\. ", cause)[0].rstrip(".")
    first = clause.partition(" ")[0]
    is_ordinary = re.fullmatch(r"A|[A-Z][a-z]+", first) and first not in _PROPER_NAMES
    return clause[0].lower() + clause[1:] if is_ordinary else clause


def _versions(environment: Environment) -> str:
    details = {
        "OS": environment.platform,
        "Python": environment.python,
        **{title_of(name): version for name, version in environment.packages.items()},
        "Device": f"{environment.gpu.name}, CUDA {environment.gpu.cuda}" if environment.gpu else environment.device,
    }
    return "\n".join(f"* {markdown_text(name)}: {markdown_text(text)}" for name, text in details.items() if text)


def _in_plain_words(cell: Row) -> str:
    """Describe an outcome with the library's own message, and none of errmatrix's terms."""
    outcome = cell.outcome
    if outcome.message is not None:
        text = f"{'the valid call fails too: ' * (outcome.kind == 'unsupported')}{outcome.type}: {as_raised(outcome)}"
    elif outcome.kind == "accepted":
        printed = (outcome.stdout or "").strip()
        result = f"prints {printed}" if printed else outcome.returned and f"returns {outcome.returned}"
        text = "; ".join(filter(None, [outcome.warning or "no error", result]))
    else:
        return observed(cell)
    return f"{outcome.memory_error}; then {text}" if outcome.memory_error else text


def _what_happens(fault: Fault, cell: Row, environment: Environment) -> list[str]:
    parts = [markdown_block(_in_plain_words(cell))]
    if cell.outcome.memory_error:
        checker = getattr(fault.card.runtime, "checker", "a memory checker")
        parts.insert(0, f"Under {checker}, with `PYTHONMALLOC=malloc`:")
    if cell.outcome.has_message and (place := place_for(fault.minimal.newest or cell, environment)):
        source = markdown_link(place.url) if place.url else markdown_text(str(place))
        parts.append(f"It is raised in {markdown_text(place.function)}, {source}.")
    if runs := describe_plain_runs([cell]):
        parts.append(f"In a fresh interpreter: {runs}.")
    return parts


def _expectation(fault: Fault) -> list[str]:
    script = fault.card.texts.script
    if not fault.exists:
        return ["What happens today."]
    if fault.symptom == Symptom.VALID_REFUSED:
        return ["The result that the same values give in a contiguous copy."]
    if fault.failed:
        faults = (f"- {markdown_text(check.evidence)}" for check in fault.failed.values())
        return [f"{AN_EXCEPTION} Today's falls short:", "\n".join(faults)]
    if script.checks_result:
        check = markdown_block(script.legitimate_if or "", "python")
        return ["A result for which this holds:", check, "Failing that, an exception that says what is not supported."]
    if script.legitimate_if == ANY_RESULT:
        return [f"{AN_EXCEPTION} Or, if this input has a meaning, its result."]
    return [AN_EXCEPTION]


def _history_tables(fault: Fault) -> list[str]:
    """Return the History section: for each axis, the grading script's outcomes, or the repro's if those have gaps."""
    # A grading script runs only in the releases in which its repro raised.
    tables = []
    for axis, periods in fault.minimal.history:
        card = fault.minimal
        graded = next((found for other, found in fault.card.history if other == axis), [])
        if _columns(graded) == _columns(periods):
            card, periods = fault.card, graded
        rows = [[span(axis, period.columns), _in_plain_words(period.cell)] for period in periods]
        cells = [[markdown_text(text, MESSAGE_WIDTH) for text in row] for row in rows]
        tables.append(markdown_table([markdown_text(axis.label), "Outcome"], cells))
        if (script := card.script_in(periods[-1])) != fault.card.texts.script.source:
            tables += ["There the script is:", markdown_block(script, "python")]
    return ["#### History", *tables] if tables else []


def _columns(periods: list[Period]) -> list[int]:
    return [column for period in periods for column in period.columns]
