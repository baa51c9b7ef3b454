"""Running repros in one worker: the control, then the misuse, then the grading script."""

import dataclasses
import re
from collections.abc import Callable, Sequence

from errmatrix.execution.client import Job, Worker
from errmatrix.grading.rows import with_score
from errmatrix.model import CaseInfo, Environment, Outcome, Repro, Row, Script
from errmatrix.scripts import packages_of

Advance = Callable[[int], None]

# ENOMEM, EAGAIN, ENOSPC, EMFILE and EDQUOT: the machine ran out of something, and the library is not at fault.
_EXHAUSTED = re.compile(r"\[Errno (?:12|11|28|24|122)\]|No space left on device")


def can_run(environment: Environment, case: CaseInfo, script: Script) -> bool:
    needed = packages_of(script.source)
    if environment.device_type == "cuda" and "torch" not in needed:
        return False
    return environment.device_type in case.devices and needed <= environment.installed


def run_pairs(
    worker: Worker, pairs: Sequence[tuple[Script, str, bool]], advance: Advance = lambda _: None
) -> list[Outcome]:
    """The outcome of each (script, control, alone). A misuse runs only where its control passes."""
    controls = _run_patiently(
        worker, [Job(Script(control), control=True, alone=_sets_state(control)) for _, control, _ in pairs]
    )
    jobs = [
        Job(script, alone=alone or _sets_state(script.source))
        for (script, _, alone), control in zip(pairs, controls, strict=True)
        if control.kind == "accepted"
    ]
    advance(len(pairs) - len(jobs))
    misuses = iter(_run_patiently(worker, jobs, advance))
    outcomes = [next(misuses) if control.kind == "accepted" else _unsupported(control) for control in controls]
    # A script that fails before its wrong call has not asked the library the question.
    return [_unsupported(each) if each.kind == "raised" and each.phase == "setup" else each for each in outcomes]


def _run_patiently(worker: Worker, jobs: Sequence[Job], advance: Advance = lambda _: None) -> list[Outcome]:
    """A hang or a kill can be the machine's doing, such as a cold disk or the OOM killer, so it has to recur."""
    outcomes = worker.run(jobs, advance)
    doubted = [number for number, each in enumerate(outcomes) if each.kind == "hung" or each.signal == "SIGKILL"]
    again = worker.run([dataclasses.replace(jobs[number], alone=True) for number in doubted])
    for number, outcome in zip(doubted, again, strict=True):
        outcomes[number] = outcome
    return [
        Outcome("not_run", message=each.message) if _EXHAUSTED.search(each.message or "") else each for each in outcomes
    ]


def _sets_state(source: str) -> bool:
    markers = (
        "torch.set_",
        "torch.use_",
        "torch.backends.",
        "autograd.set_",
        "os.environ",
        "MAX_IMAGE_PIXELS",
        "ImageFile.",
    )
    return any(marker in source for marker in markers)


def _unsupported(failure: Outcome) -> Outcome:
    if failure.kind == "not_run":
        return failure
    message = "The control hung." if failure.kind == "hung" else failure.message
    return Outcome(
        "unsupported", failure.type, failure.bases, message, failure.signal, failure.assertion, failure.stderr
    )


def replay(worker: Worker, repros: Sequence[tuple[CaseInfo, Repro]], advance: Advance = lambda _: None) -> list[Row]:
    outcomes = run_pairs(worker, [(repro.script, repro.control, repro.alone) for _, repro in repros], advance)
    # Only a rejection has a message with numbers in it.
    to_grade = {
        number: Job(repro.grading, alone=repro.alone or _sets_state(repro.grading.source))
        for number, (_, repro) in enumerate(repros)
        if repro.grading and outcomes[number].kind == "raised"
    }
    graded = dict(zip(to_grade, worker.run(list(to_grade.values())), strict=True))
    return [as_row(case, repro, outcomes[number], graded.get(number)) for number, (case, repro) in enumerate(repros)]


def as_row(case: CaseInfo, repro: Repro, outcome: Outcome, graded: Outcome | None = None) -> Row:
    if graded:  # Only its words are used.
        graded = Outcome(graded.kind, graded.type, message=graded.message, assertion=graded.assertion)
    row = Row(case.id, repro.id, outcome, None, repro.script, repro.control, repro.grading if graded else None, graded)
    return with_score(row)
