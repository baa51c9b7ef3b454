"""Running a batch of the search's draws. The controller runs a script that imports this, which prints the answer."""

from __future__ import annotations

import contextlib
import io
import json
import sys
import time
import warnings
from typing import Any

from ..screening import BATCH_SECONDS, note_step
from .describe import clip
from .execute import answer_with
from .reading import random_state
from .system import Message, in_dirty_memory
from .tolerances import Expectation

MAX_MESSAGE = 600


def report(batch: str) -> None:
    verdicts, deadline = [], time.monotonic() + BATCH_SECONDS
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for number, draw in enumerate(json.loads(batch)):
            verdicts.append(_verdict(number, draw))
            if time.monotonic() > deadline or _has_lost_the_gpu(verdicts[-1]):
                break
    answer_with(verdicts)


def _verdict(number: int, draw: Message) -> Message:
    variables: dict[str, Any] = {"__name__": "__main__"}
    actual, expected = draw["names"]
    note_step(number, in_plain=True)
    if failure := _run(draw["plain"], variables):
        return {**failure, "in_plain": True}
    if not draw["drawn"]:
        return {"kind": "agrees"}
    expectation = Expectation(variables[expected] if draw["is_compared"] else None, draw["across_modes"])
    for turn, source in enumerate(draw["witnesses"] or ()):
        own, state = dict(variables), random_state()
        # Memory that a kernel leaves unwritten then differs from that of the plain run.
        failure = in_dirty_memory(lambda: _run(source, own))  # noqa: B023
        if (failure and (turn == 0 or draw["across_modes"])) or random_state() != state:
            expectation.parts.clear()
        elif not failure:
            expectation.allow_for(own[expected], is_repetition=turn == 0)
    note_step(number, in_plain=False)
    failure = _run(draw["forward"], variables) if draw["forward"] else None
    if failure is None and (failure := _run(draw["drawn"], variables)):
        failure["in_backward"] = bool(draw["forward"])
    part = None if failure else expectation.first_difference(variables[actual])
    verdict = failure or {"kind": "differs" if part else "agrees"}
    return verdict if draw["witnesses"] is None else {**verdict, **expectation.as_source(actual, expected, part)}


def _run(source: str, variables: dict[str, Any]) -> Message | None:
    """Run statements, and return a verdict if they raise."""
    try:
        exec(compile(source, "repro.py", "exec", dont_inherit=True), variables)
    except (Exception, SystemExit) as error:
        return {"kind": "raised", "type": type(error).__name__, "message": clip(str(error), MAX_MESSAGE)}
    return None


def _has_lost_the_gpu(verdict: Message) -> bool:
    """Whether an error has left CUDA unusable, so that the rest of the batch needs another process."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if verdict["kind"] != "raised" or cuda is None or not cuda.is_initialized():
        return False
    from .gpu import is_healthy

    return not is_healthy()
