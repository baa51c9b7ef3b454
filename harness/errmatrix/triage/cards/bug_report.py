"""A card as a bug report in Markdown."""

import re

from errmatrix.common.model import ANY_RESULT, Row
from errmatrix.common.scripts import fix_diff
from errmatrix.common.subjects import BUNDLED
from errmatrix.common.text import markdown_block, markdown_link, markdown_table, markdown_text
from errmatrix.reporting.report.summary import describe_plain_runs
from errmatrix.results.grading.checks import is_internal_assertion
from errmatrix.results.grading.symptoms import Symptom, observed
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


def as_bug_report(card: Card) -> str:
    fault = fault_of(card)
    shown, case = fault.card, card.case
    parts = [
        f"## {markdown_text(title(fault))}",
        markdown_block(shown.texts.script.source, "python"),
        shown.row is card.row and markdown_text(card.row.script.summary),
        *(_what_happens(fault, fault.cell) if fault.cell else ()),
        case.note and f"Note: {markdown_text(case.note)}",
        *_history_tables(fault),
        "### Workaround" if case.fix else "### The nearest call that is known to work",
        markdown_text(case.fix),
        # A grading script has no control, and the repro's has other numbers.
        shown.row is card.row
        and markdown_block("\n".join(fix_diff(shown.texts.script.source, shown.texts.control)), "diff"),
        case.link and f"Related: {markdown_link(case.link)}",
    ]
    return "\n\n".join(part for part in parts if part) + "\n"


def title(fault: Fault) -> str:
    """What the library does wrong, and then when."""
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
    return "raises a clear error" if outcome.has_message else "accepts the input, legitimately,"


def _as_clause(cause: str) -> str:
    """The mistake without its consequences."""
    clause = re.split(r"; |, so |(?<=\w\w)\. ", cause)[0].rstrip(".")
    first = clause.partition(" ")[0]
    is_ordinary = re.fullmatch(r"A|[A-Z][a-z]+", first) and first not in _PROPER_NAMES
    return clause[0].lower() + clause[1:] if is_ordinary else clause


def _what_happens(fault: Fault, cell: Row) -> list[str]:
    card = fault.card
    assert card.column is not None
    environment = card.matrix.environments[card.column]
    packages = [f"{name} {version}" for name, version in environment.packages.items() if version]
    gpu = environment.gpu.name if environment.gpu else None
    versions = [*packages, f"Python {environment.python}", environment.platform, environment.device, gpu]
    runs = describe_plain_runs([cell])
    checker = getattr(card.runtime, "checker", "a memory checker")
    parts = [
        "### What happens",
        cell.outcome.memory_error and f"Under {checker}, with `PYTHONMALLOC=malloc`:",
        markdown_block(observed(cell)),
        runs and f"Run as plain `python repro.py`: {runs}.",
        "### What is expected",
        *_expectation(fault),
        "### Versions",
        markdown_text(", ".join(filter(None, versions))),
    ]
    return [part for part in parts if part]


def _expectation(fault: Fault) -> list[str]:
    script = fault.card.texts.script
    if not fault.exists:
        return ["What happens today."]
    if fault.symptom == Symptom.VALID_REFUSED:
        return ["The result that the same values give in a contiguous copy."]
    if fault.failed:
        faults = (f"- {name}: {markdown_text(check.evidence)}" for name, check in fault.failed.items())
        return [f"{AN_EXCEPTION} Today's falls short:", "\n".join(faults)]
    if script.checks_result:
        check = markdown_block(script.legitimate_if or "", "python")
        return ["A result for which this holds:", check, "Failing that, an exception that says what is not supported."]
    if script.legitimate_if == ANY_RESULT:
        return [f"{AN_EXCEPTION} Or, if this input has a meaning, its result."]
    return [AN_EXCEPTION]


def _history_tables(fault: Fault) -> list[str]:
    """A grading script runs only where its repro raised. Where that leaves gaps, the repro tells the history."""
    tables = []
    for axis, periods in fault.minimal.history:
        card = fault.minimal
        graded = next((found for other, found in fault.card.history if other == axis), [])
        if _columns(graded) == _columns(periods):
            card, periods = fault.card, graded
        rows = [[span(axis, period.columns), observed(period.cell)] for period in periods]
        cells = [[markdown_text(text, MESSAGE_WIDTH) for text in row] for row in rows]
        tables.append(markdown_table([markdown_text(axis.label), "Outcome"], cells))
        if (script := card.script_in(periods[-1])) != fault.card.texts.script.source:
            tables += ["There the script is:", markdown_block(script, "python")]
    return ["### History", *tables] if tables else []


def _columns(periods: list[Period]) -> list[int]:
    return [column for period in periods for column in period.columns]
