"""Running many draws in one job, and deciding which of them show a defect."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import msgspec

from errmatrix.common.messages import said, signature
from errmatrix.common.model import Outcome, Script
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.writing import with_imports
from errmatrix.generation.derivation.trial import is_exhausted, time_limit
from errmatrix.generation.rules.layouts import is_layout_refused_on_purpose
from errmatrix.generation.searching.texts import Comparison
from errmatrix.inside.screening import BATCH_SECONDS, last_step
from errmatrix.results.grading.unmeant import is_defect
from errmatrix.running.execution.client import Job, Task, Worker
from errmatrix.running.runtimes.base import in_worker

# An image on a buffer is documented to be read-only.
_READ_ONLY = re.compile("(?i)read-?only")


class Verdict(msgspec.Struct, frozen=True):
    """How one draw ended. `in_plain` means that its plain form failed, and `in_backward` that only its gradient did.

    If it was run with witnesses, `check` compares the two results, and `printed` is a statement that shows them.
    """

    kind: Literal["agrees", "differs", "raised", "crashed", "hung"]
    in_plain: bool = False
    in_backward: bool = False
    type: str = ""
    message: str = ""
    check: str = ""
    printed: str = ""


@dataclass(frozen=True)
class Defect:
    """A sort of failure. A draw is shrunk for as long as it shows the same one."""

    kind: str
    in_plain: bool
    signature: tuple[str, ...] = ()


def screen(
    worker: Worker,
    draws: Sequence[Comparison],
    *,
    with_witnesses: bool = False,
    may_go_on: Callable[[], bool] = lambda: True,
) -> Task[list[Verdict]]:
    """Return each draw's verdict, or those of the first draws if one hangs or time runs out.

    Without witnesses, a difference that rounding or a tie explains counts too.
    """
    requests = [_request(worker, each, with_witnesses=with_witnesses) for each in draws]
    verdicts: list[Verdict] = []
    # The draws at which a batch died, and how. Those before one have to run again.
    fatal: dict[int, Verdict] = {}
    while (done := len(verdicts)) < len(requests) and may_go_on():
        if done in fatal:
            verdicts.append(fatal[done])
            if fatal[done].kind == "hung":
                break
            continue
        end = min([len(requests), *(at for at in fatal if at > done)])
        batch = msgspec.json.encode(requests[done:end]).decode()
        script = Script(f"{in_worker('screening')}.report({batch!r})\n")
        outcome = yield Job(script, control=True, timeout=BATCH_SECONDS + time_limit(worker), prints_data=True)
        if outcome.kind == "accepted":
            verdicts += msgspec.json.decode(outcome.stdout or "", type=list[Verdict])
        else:
            number, in_plain = last_step(outcome.native_stdout or "")
            is_crash = outcome.kind == "crashed" and not is_exhausted(outcome, is_huge=True)
            fatal[done + number] = Verdict("crashed" if is_crash else "hung", in_plain)
    return verdicts


def _request(worker: Worker, draw: Comparison, *, with_witnesses: bool) -> dict[str, object]:
    def placed(source: str) -> str:
        rewritten = worker.runtime.rewrite(Script(source), source)
        return rewritten.control if rewritten else source

    def fragment(statements: list[str]) -> str:
        is_rewritten = statements and worker.runtime.on_gpu
        return placed(with_imports(statements[:-1], statements[-1])[0]) if is_rewritten else "\n".join(statements)

    return {
        "plain": placed(draw.plain_script()),
        "forward": fragment(draw.forward),
        "drawn": fragment(draw.drawn),
        "witnesses": list(map(fragment, draw.witnesses())) if with_witnesses else None,
        "names": [draw.actual, draw.expected],
        "is_compared": draw.is_compared,
        "across_modes": draw.is_optional,
    }


def defect_of(seed: Seed, verdict: Verdict, *, is_optional: bool) -> Defect | None:
    if verdict.kind != "raised":
        return Defect(verdict.kind, verdict.in_plain) if verdict.kind in ("differs", "crashed") else None
    outcome, is_internal = _error(verdict.type, verdict.message)
    # Once the forward pass has taken a layout, no caller can be expected to meet a requirement of the backward one.
    message = "" if verdict.in_backward else said(outcome)
    is_excused = verdict.in_plain or is_optional or is_layout_refused_on_purpose(seed, message)
    is_excused = is_excused or bool(_READ_ONLY.search(message))
    if is_exhausted(outcome, is_huge=False) or (is_excused and not is_internal):
        return None
    return Defect(verdict.kind, verdict.in_plain, signature(outcome))


@lru_cache(maxsize=1024)
def _error(type: str, message: str) -> tuple[Outcome, bool]:
    outcome = Outcome("raised", type, message=message)
    return outcome, is_defect(outcome)
