"""Running one change of a seed, and the oracles that say what its outcome amounts to."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from errmatrix.common.messages import quotes_stray_memory, said, signature
from errmatrix.common.model import Outcome, Rewritten, Script
from errmatrix.common.subjects import BUNDLED_MODULES
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Place
from errmatrix.generation.calls.writing import write
from errmatrix.generation.rules.rule import Change, Texts, Twin
from errmatrix.results.grading.unmeant import is_defect
from errmatrix.running.execution.client import Job, Task, Worker

_OUT_OF_MEMORY = re.compile(
    r"(?i)MemoryError|allocat.*(?:memory|bytes|[KMGTPE]iB)|memory.*allocat|bad_alloc|out of memory"
)
# The shares of the time limit for a first run, and for the rerun of a script that hung without a huge number.
FIRST_SHARE, SECOND_SHARE = 0.15, 0.5
WRONG_RESULT, UNCHECKED, LEGITIMATE = ("wrong result",), ("accepted",), ("legitimate",)


@dataclass(frozen=True)
class Trial:
    """What a library did with one value of a seed changed."""

    seed: Seed
    place: Place
    change: Change
    texts: Texts
    outcome: Outcome

    @cached_property
    def behaviour(self) -> tuple[str, ...]:
        """A key for what the library did. Unlike a signature, it separates acceptance, crash and wrong result."""
        outcome = self.outcome
        if outcome.has_message:
            # A tensor and an image often take different paths to the same words.
            return (*signature(outcome), outcome.phase or "call", *outcome.frames[-1:])
        if outcome.kind != "accepted":
            return (outcome.kind,)
        if not outcome.legitimate:  # With nothing to compare, that is a result which cannot even be read.
            return WRONG_RESULT if self.texts.check else UNCHECKED
        return UNCHECKED if self.change.wrongness == "always" else LEGITIMATE

    def is_like(self, other: "Trial") -> bool:
        """Whether two trials have the same behaviour, ignoring the frame that raised."""
        ours, theirs = ((each.behaviour[:4], bool(each.texts.check)) for each in (self, other))
        return ours == theirs

    @property
    def is_rejected(self) -> bool:
        return self.outcome.has_message

    @property
    def is_twin(self) -> bool:
        """Whether the input is valid by its rule, and the library does not say otherwise."""
        rule = self.change.rule
        if not isinstance(rule, Twin) or self.change.wrongness != "open":
            return False
        return not (self.is_rejected and rule.is_refused_on_purpose(self.seed, said(self.outcome)))

    @property
    def is_finding(self) -> bool:
        return is_defect(self.outcome) or self.is_twin if self.is_rejected else self.behaviour != LEGITIMATE

    @property
    def legitimate_if(self) -> str | None:
        """The repro's condition for a legitimate acceptance, or None if a rule, refusal or crash shows it is wrong."""
        wrongness = self.change.wrongness
        # What is fatal in one build is silent in the next, and that silence must not pass for new support.
        # A call that hung and now ends may only have been slow.
        is_no_access = self.outcome.signal == "SIGFPE" or self.outcome.kind == "hung"
        is_stray = self.is_finding and not self.is_rejected and not is_no_access
        if is_stray and not (self.texts.check or self.change.may_gain_support or self.is_twin):
            return None
        is_refused = self.is_rejected and not is_defect(self.outcome) and self.outcome.phase != "later"
        is_wrong = wrongness == "always" or (
            wrongness == "if-rejected" and (is_refused or self.outcome.kind == "crashed")
        )
        return self.texts.check or (None if is_wrong else "True")


def is_accepted(worker: Worker, seed: Seed) -> Task[bool]:
    source = write(seed)[0]
    script = Script(_as_run(worker, Script(source), source).control)
    outcome = yield Job(script, control=True, is_harmless=True, timeout=FIRST_SHARE * time_limit(worker))
    return outcome.kind == "accepted"


def attempt(worker: Worker, seed: Seed, place: Place, change: Change) -> Task[Trial | None]:
    """Run one change of a seed and return the trial, or None if the outcome says nothing about the library.

    Most mistakes are accepted, and a new child for each would take hours. So a child lives on after accepting one, and
    whatever is kept has to be confirmed alone.
    """
    texts = change.rule.texts(seed, place, change)
    run = _as_run(worker, Script(texts.source, texts.line, legitimate_if=texts.check or "True"), texts.control)
    control = yield Job(Script(run.control), control=True, is_harmless=True)
    if control.kind != "accepted":
        return None
    for premise in texts.premises:
        if not (yield Job(premise, is_harmless=True)).legitimate:
            return None
    limit = time_limit(worker)
    job = Job(run.script, is_harmless=True, timeout=FIRST_SHARE * limit)
    outcome = yield job
    if outcome.ran_out_of_time and not change.is_huge:
        outcome = yield replace(job, alone=True, timeout=SECOND_SHARE * limit)
        if outcome.legitimate:  # It is merely slow, which no recording should pay for.
            return None
    is_void = outcome.phase == "setup" or outcome.check_error or outcome.kind == "not_run"
    if change.is_optional and outcome.has_message:
        # torch asks for a bug report about much that vmap lacks, which is no fault of a library that builds on it.
        is_void = is_void or not (is_defect(outcome) and seed.operation.partition(".")[0] in BUNDLED_MODULES)
    if is_void or is_exhausted(outcome, change.is_huge):
        return None
    return None if quotes_stray_memory(outcome, texts.source) else Trial(seed, place, change, texts, outcome)


def is_exhausted(outcome: Outcome, is_huge: bool) -> bool:
    """Whether the script ran out of memory, or out of time on a huge number. Neither is a finding.

    Nor is a result that takes too long to read, since a lazy library does its work only then.
    """
    is_stopped = outcome.kind == "hung" or outcome.signal == "SIGKILL"
    words = f"{outcome.type} {outcome.message} {outcome.stderr if outcome.kind == 'crashed' else ''}"
    return outcome.hung_when_read or (is_huge and is_stopped) or bool(_OUT_OF_MEMORY.search(words))


def _as_run(worker: Worker, script: Script, control: str) -> Rewritten:
    return worker.runtime.rewrite(script, control) or Rewritten(script, control)


def time_limit(worker: Worker) -> float:
    return worker.timeout or worker.settings.timeout or worker.runtime.timeout
