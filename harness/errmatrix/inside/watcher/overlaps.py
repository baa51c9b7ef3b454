"""Writes into memory that several elements share, where torch does not refuse them.

Many are harmless, so the call is also made on a copy, and only a result that differs is a finding.
"""

from __future__ import annotations

import contextlib
import sys
from typing import Any

from ..mistakes import Mistake
from . import findings, journal, mode
from .calls import Call, Observation

# pytest leaves the frames of this module out of a traceback.
__tracebackhide__ = True
WRITES = ("fill_diagonal_", "index_fill_", "index_put_", "masked_fill_", "tril_", "triu_")
PRODUCTS = ("mm", "matmul", "bmm")
# In elements. A copy of an expanded tensor can take thousands of times its memory.
MAX_COPIED = 2**18


def compared(call: Call) -> Any:
    expected = mistake = None
    with contextlib.suppress(Exception), mode.without_subclasses():
        mistake = _suspicion(call)
        if mistake and call.name in WRITES and call.args[0].numel() > MAX_COPIED:
            journal.note(f"`{call.name}` wrote to an expanded tensor that was too large to compare with a copy.")
        elif mistake:
            with sys.modules["torch"].no_grad():
                kwargs = {name: value for name, value in call.kwargs.items() if name != "out"}
                expected = call.function(call.args[0].contiguous().clone(), *call.args[1:], **kwargs)
    result = call.function(*call.args, **call.kwargs)
    if mistake and expected is not None:
        with contextlib.suppress(Exception), mode.without_subclasses():
            wrong = int((~result.detach().isclose(expected, rtol=1e-2, atol=1e-4, equal_nan=True)).sum())
            if wrong:
                outcome = f"{wrong} of the {result.numel()} elements came out other than they would in a copy."
                findings.report_silent(call, mistake._replace(facts=[*mistake.facts, outcome]))
    return result


def _suspicion(call: Call) -> Observation | None:
    if call.name in PRODUCTS:
        if "out" not in call.kwargs or not any(call.kwargs["out"] is each for each in call.args):
            return None
        fact = "out= is also a factor, and is overwritten while it is read."
        return Observation([fact], (Mistake("alias", "overlapping", argument="out"),))
    tensor = call.args[0]
    shared = [dim for dim, stride in enumerate(tensor.stride()) if stride == 0 and tensor.shape[dim] > 1]
    if not shared:
        return None
    layout = f"The tensor has shape {list(tensor.shape)} and strides {list(tensor.stride())}"
    return Observation(
        [f"{layout}, so all of dimension {shared[0]} is one place in memory."], (Mistake("alias", "expanded"),)
    )
