"""Running one repro: the control, then the misuse, then the grading script."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from signal import Signals
from typing import Any

from msgspec.structs import replace

from errmatrix.common.errors import EnvironmentFailure, ErrmatrixError, UsageError
from errmatrix.common.messages import template
from errmatrix.common.model import Environment, Outcome, Repro, Rewritten, Row, Script
from errmatrix.common.progress import Progress
from errmatrix.common.scripts import has_huge_number, mistake_line, parse
from errmatrix.common.subjects import FEATURE_WORDS, title_of
from errmatrix.common.text import counted, listed
from errmatrix.results.comparison.results import has_one_right_result, valid_call_of
from errmatrix.results.grading.rows import with_score
from errmatrix.results.recording.expecting import Expected, ends_a_child, is_as_expected, may_share
from errmatrix.running.execution.client import ORDERLY_WINDOW, WINDOW, Job, Task, Worker
from errmatrix.running.runtimes import CPU, CUDA
from errmatrix.running.runtimes.checker_output import origin_of
from errmatrix.running.runtimes.cuda_output import is_memory_fault, is_out_of_memory, requested_bytes

NOT_REACHED = Outcome("not_run", message="The recording stopped before this repro. Continue it with --resume.")
# Further runs of a repro that may touch stray memory, before its rejection counts.
SECOND_OPINIONS = 2
# ENOMEM, EAGAIN, ENOSPC, EMFILE and EDQUOT: the machine ran out of something, and the library is not at fault.
_EXHAUSTED = re.compile(r"\[Errno (?:12|11|28|24|122)\]|No space left on device")
# Further runs of a script for which the machine had no room.
RETRIES = 2
# Before the wrong call, these mean that the release lacks what the mistake is made with.
_LACKING = ("AttributeError", "ImportError", "ModuleNotFoundError", "NameError")
_NOT_CHECKED = re.compile(
    r"(?i)\b(?:check|validat)\w* (?:\w+ ){0,3}(?:disabled|skipped|off)\b|\bnot (?:checked|validated)"
)
# The worker puts the quantized engine back itself.
_SETS_STATE = re.compile(
    r"torch\.(?:set_|use_|backends\.(?!quantized\.engine))|autograd\.set_|os\.environ|MAX_IMAGE_PIXELS|ImageFile\."
)


@dataclasses.dataclass(frozen=True)
class _Manner:
    """How one repro is run. `Job` explains the fields."""

    alone: bool
    is_harmless: bool = False
    on_cpu: str | None = None
    timeout: float | None = None
    summarises: bool = False
    expected: Row | None = None


def unrun_row(case_id: str, repro: Repro) -> Row:
    return Row(
        case_id,
        repro.id,
        NOT_REACHED,
        script=repro.script,
        control=repro.control,
        grading=repro.grading,
        alone=repro.alone,
        is_harmless=repro.is_harmless,
    )


def replay(
    worker: Worker,
    rows: Iterable[Row],
    confirm: int = 0,
    *,
    in_order: bool = False,
    summarises: bool = False,
    expected: Expected | None = None,
) -> Iterator[Row]:
    """Run each row's own scripts, and yield it with its new outcome as soon as it has one.

    With `summarises`, rows get their `result`. `expected` has the rows of a baseline or a release, which save time.

    An unchecked repro is then run `confirm` times more, as plain `python repro.py`. On a GPU, a kernel that never ends
    slows every other, so the repros with a huge number come last, one at a time, with the CPU's time limit.
    """
    is_plain = worker.runtime == CPU

    def manner_of(row: Row, timeout: float | None) -> _Manner:
        earlier = expected.get(row.key) if expected and is_plain and not worker.settings.isolate else None
        return _Manner(
            row.alone,
            row.is_harmless,
            on_cpu=row.script.source if row.is_harmless and worker.runtime == CUDA else None,
            timeout=timeout,
            summarises=summarises and is_plain and has_one_right_result(valid_call_of(row)),
            expected=earlier,
        )

    shared: list[Row] = []
    alone: list[Row] = []
    for row in rows:
        (alone if worker.runtime.on_gpu and has_huge_number(row.script.source) else shared).append(row)
    brief = worker.settings.timeout or (CPU.timeout if worker.runtime == CUDA else None)
    for chosen, window, timeout in ((shared, ORDERLY_WINDOW if in_order else WINDOW, None), (alone, 1, brief)):
        tasks = (_replay(worker, row, confirm, manner_of(row, timeout)) for row in chosen)
        yield from (row for _, row in worker.as_completed(tasks, window))


def run_pairs(worker: Worker, pairs: Sequence[tuple[Script, str, bool]]) -> list[Outcome]:
    """Return the outcome of each script, given with its control and whether it needs a process of its own."""

    def task(script: Script, control: str, alone: bool) -> Task[Outcome]:
        texts = worker.runtime.rewrite(script, control) or Rewritten(script, control)
        outcome = yield from _misuse(worker, texts, _Manner(alone))
        return (yield from _settled(worker, outcome, script, control, texts.script))

    return worker.complete(starmap(task, pairs))


def rows_for_mode(worker: Worker, rows: Sequence[Row], progress: Progress) -> list[Row]:
    """Return the rows to run in this mode, and announce a long run. A memory checker gets those eager accepts."""
    runtime, chosen = worker.runtime, list(rows)
    if runtime.checks_memory and chosen and not worker.settings.checks_every_repro:
        with progress.task("Finding the repros that are accepted"), worker.in_eager() as eager:
            accepted = {row.key for row in replay(eager, rows) if row.outcome.kind == "accepted"}
        chosen = [row for row in rows if row.key in accepted]
    minutes = round(len(chosen) * runtime.seconds_each / worker.settings.children / 60)
    if minutes > 1:
        progress.say(
            f"{counted(len(chosen), 'repro')} in {runtime.mode}: about {minutes} minutes. -k and --tier narrow them."
        )
    return chosen


def failures_among(rows: Sequence[Row], name: str, way_out: str) -> list[ErrmatrixError]:
    """Return errors for the rows that did not run. They are the fault of the case or the machine, not the library."""
    broken = [row for row in rows if row.outcome.check_error]
    refused = [row for row in rows if row.outcome.is_refused]
    unrun = [row for row in rows if row.outcome.kind == "not_run"]
    unrun = [row for row in unrun if not (row.outcome.check_error or row.outcome.is_refused)]
    failures: list[ErrmatrixError] = []
    if refused:
        problem = f"{counted(len(refused), 'repro')} did not run in {name}, the first from {refused[0].case}"
        failures.append(EnvironmentFailure(f"{problem}: {refused[0].outcome.message}"))
    if broken:
        cases = listed((row.case for row in broken), 5)
        failures.append(UsageError(f"Case {cases} is broken in {name}. {broken[0].outcome.message}"))
    if unrun:
        problem = f"{counted(len(unrun), 'repro')} did not run in {name}, the first from {unrun[0].case}"
        failures.append(EnvironmentFailure(f"{problem}: {unrun[0].outcome.message} {way_out}"))
    return failures


def _replay(worker: Worker, row: Row, confirm: int, manner: _Manner) -> Task[Row]:
    rewritten = worker.runtime.rewrite(row.script, row.control, row.grading)
    texts, earlier = rewritten or Rewritten(row.script, row.control, row.grading), manner.expected
    outcome = yield from _misuse(worker, texts, manner)
    result, outcome = outcome.summary, replace(outcome, summary=None) if outcome.summary else outcome
    is_certain = not row.alone or worker.runtime != CPU or (earlier and is_as_expected(outcome, earlier.outcome))
    for attempt in () if is_certain else range(1, SECOND_OPINIONS + 1):
        # A stray access may damage what a later check reads, and so raise by chance.
        if (
            outcome.kind == "raised"
            and (other := (yield Job(texts.script, alone=True, attempt=attempt))).kind == "crashed"
        ):
            outcome = other
    outcome = yield from _settled(worker, outcome, row.script, row.control, texts.script)
    graded, plain_runs = None, []
    # Only an exception, or what a kernel printed, has numbers in it.
    if texts.grading and (outcome.kind == "raised" or outcome.detail):
        job = _job(texts.grading, alone=row.alone, timeout=manner.timeout)
        graded = yield from _as_it_would_end_alone(worker, job, earlier.grading_outcome if earlier else None)
        graded = _words_of((yield from _settled(worker, graded, row.grading or row.script, row.control, texts.grading)))
    for attempt in range(confirm if outcome.verdict == "unchecked" else 0):
        plain_runs.append(_ending((yield Job(texts.script, plain=True, attempt=attempt))))
    keeps_grading = graded or outcome.kind == "not_run"
    return with_score(
        replace(
            row,
            outcome=outcome,
            grading=row.grading if keeps_grading else None,
            grading_outcome=graded,
            confirmed=(sum(each not in ("raised", "not_run") for each in plain_runs), confirm) if plain_runs else None,
            plain_runs=tuple(plain_runs),
            result=result,
            rewritten=rewritten if keeps_grading or not rewritten else replace(rewritten, grading=None),
            other_build=False,
            is_unrelated=False,
        )
    )


def _misuse(worker: Worker, texts: Rewritten, manner: _Manner) -> Task[Outcome]:
    """Run the control, then the repro. If the control fails, skip the repro and return `unsupported`."""
    earlier, is_valid = manner.expected, texts.script.is_valid
    known = earlier.result if earlier else None
    summarising: dict[str, Any] = {"summarises": True, "known_summary": known} if manner.summarises else {}
    control = yield from _patiently(
        worker, _job(Script(texts.control), control=True, **({} if is_valid else summarising))
    )
    if control.kind != "accepted":
        return _unsupported(control, texts.control, worker.environment)
    job = _job(
        texts.script,
        alone=manner.alone,
        is_harmless=manner.is_harmless,
        on_cpu=manner.on_cpu,
        timeout=manner.timeout,
        **(summarising if is_valid else {}),
    )
    outcome = yield from _as_it_would_end_alone(worker, job, earlier.outcome if earlier else None)
    outcome = replace(outcome, summary=control.summary) if control.summary else outcome
    if outcome.check_error:
        message = f"Its legitimate_if raised {outcome.check_error}. Make it true or false for any result."
        return Outcome("not_run", message=message, check_error=outcome.check_error)
    if outcome.kind == "raised" and outcome.phase == "setup" and not _rejects_the_mistake(outcome, texts):
        return _unsupported(outcome, texts.script.source, worker.environment)
    outcome = _without_reports_of(control, outcome)
    if outcome.category == "accepted" and outcome.warnings:
        # In a child that has run other scripts, the control may have missed a warning that is given only once.
        if not set(outcome.warnings) <= set(control.warnings):
            control = yield Job(Script(texts.control), control=True, alone=True)
        outcome = replace(outcome, warning=_warning_about_the_mistake(outcome, control))
    return outcome


def _warning_about_the_mistake(outcome: Outcome, control: Outcome) -> str | None:
    """Return a warning that the control does not get, or else one that says that the input is not checked."""
    for_anyone = set(map(template, control.warnings))
    own = [each for each in outcome.warnings if template(each) not in for_anyone]
    return next(iter(own or filter(_NOT_CHECKED.search, outcome.warnings)), None)


def _without_reports_of(control: Outcome, outcome: Outcome) -> Outcome:
    """Drop the memory errors that the control has too, since the mistake did not cause them."""
    if not outcome.memory_error:
        return outcome
    excused = {origin_of(each) for each in (control.memory_error, *control.later_memory_errors) if each}
    own = (each for each in (outcome.memory_error, *outcome.later_memory_errors) if origin_of(each) not in excused)
    first = next(own, None)
    return replace(outcome, memory_error=first, later_memory_errors=(), legitimate=outcome.legitimate and not first)


def _settled(worker: Worker, outcome: Outcome, script: Script, control: str, ran: Script) -> Task[Outcome]:
    """Decide if an acceptance is legitimate by running the runtime's `doubts`. A mode may allow more than eager."""
    answers = []
    for doubt in worker.runtime.doubts(script, control, ran) if outcome.category in ("accepted", "warned") else ():
        answers.append((yield Job(doubt, alone=True)))
    return worker.runtime.settle(outcome, answers) if answers else outcome


def _job(script: Script, *, alone: bool = False, **fields: Any) -> Job:
    return Job(script, alone=alone or _sets_state(script), **fields)


def _sets_state(script: Script) -> bool:
    return bool(_SETS_STATE.search(script.source))


def _as_it_would_end_alone(worker: Worker, job: Job, expected: Outcome | None) -> Task[Outcome]:
    """Run a job. One that would cost a child is first tried among its like, and that counts if it ends as expected."""
    if expected and not _sets_state(job.script) and (job.alone or ends_a_child(expected, job.is_harmless)):
        if may_share(expected):
            outcome = yield dataclasses.replace(job, alone=False, is_doubtful=True)
            if is_as_expected(outcome, expected) and job.known_summary in (None, outcome.summary):
                return outcome
        job = dataclasses.replace(job, alone=True)
    return (yield from _patiently(worker, job))


def _patiently(worker: Worker, job: Job) -> Task[Outcome]:
    """Run a job, and retry it if the machine may be to blame: after a hang, a SIGKILL or a lack of resources."""
    outcome = yield job
    if outcome.ran_out_of_time or outcome.signal == "SIGKILL":
        outcome = yield dataclasses.replace(job, alone=True, attempt=1)
    for attempt in range(RETRIES):
        if not _found_no_room(worker, outcome):
            return outcome
        outcome = yield dataclasses.replace(job, alone=True, attempt=-1 - attempt)
    said = outcome.check_error or outcome.message or ""
    # A status of cuFFT or cuDNN gives no size. Where it recurs for a huge number, the script did ask for too much.
    is_too_much = is_out_of_memory(said) and not requested_bytes(said) and has_huge_number(job.script.source)
    return Outcome("not_run", message=said) if _found_no_room(worker, outcome) and not is_too_much else outcome


def _found_no_room(worker: Worker, outcome: Outcome) -> bool:
    """Whether a script failed since the machine ran out of a resource. Exceeding its own limit does not count."""
    said = outcome.check_error or outcome.message or ""
    is_modest = (requested_bytes(said) or 0) < worker.settings.memory_gb * 2**30 / 2
    is_crowded = outcome.kind in ("raised", "accepted") and is_out_of_memory(said) and is_modest
    return is_crowded or bool(_EXHAUSTED.search(said))


def _ending(plain: Outcome) -> str:
    """How a plain run ended: its kind, or the name of its signal."""
    if is_memory_fault(plain.stderr or ""):
        return "crashed"
    return Signals(-plain.exit_code).name if -(plain.exit_code or 0) in set(Signals) and plain.exit_code else plain.kind


def _rejects_the_mistake(outcome: Outcome, texts: Rewritten) -> bool:
    """Whether an error before the wrong call rejects the mistake: it is raised at or after the mistake's line."""
    first = mistake_line(texts.script.source, texts.control)
    if first is None or outcome.type in _LACKING:
        return False
    statements = parse(texts.script.source).body
    return any(each.lineno <= (outcome.line or 0) and (each.end_lineno or 0) >= first for each in statements)


def _unsupported(failure: Outcome, source: str, environment: Environment) -> Outcome:
    if failure.kind == "not_run":
        return failure
    return Outcome(
        "unsupported",
        type=failure.type,
        bases=failure.bases,
        message="The control hung." if failure.kind == "hung" else failure.message,
        signal=failure.signal,
        assertion=failure.assertion,
        stderr=failure.stderr,
        line=failure.line if failure.phase == "setup" else None,
        missing_feature=_missing_feature(f"{source} {failure.message}", environment) if failure.type else None,
    )


def _missing_feature(text: str, environment: Environment) -> str | None:
    """A feature that this build was made without, and that a failing script or its error names."""
    words = set(re.findall(r"[a-z\d]+", text.lower()))
    for subject, features in environment.lacks.items():
        for feature in features:
            if not words.isdisjoint(FEATURE_WORDS.get(feature, (feature,))):
                return f"{feature} in {title_of(subject)}"
    return None


def _words_of(graded: Outcome) -> Outcome:
    return Outcome(
        graded.kind,
        graded.type,
        message=graded.message,
        signal=graded.signal,
        assertion=graded.assertion,
        detail=graded.detail,
        legitimate=graded.legitimate,
    )
