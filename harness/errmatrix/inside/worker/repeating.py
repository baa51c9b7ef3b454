"""Summarising what a valid script gave, if it gives the same again."""

from __future__ import annotations

import contextlib
import io
import warnings
from typing import Any

from ..arrays import adapter_of
from ..names import is_a
from ..summaries import VARIES, are_alike, summary_of
from .execute import Execution
from .libraries import reseed
from .reading import random_state
from .system import in_dirty_memory


def steady_summary(first: Execution, known: str | None) -> str:
    """Return the summary of a finished script. Unless it is the `known` one, a second run has to agree with it."""
    second = Execution(first.job, first.settings)
    with contextlib.suppress(Exception), contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        summary = summary_of(_what_it_gave(first))
        if summary == known:
            return summary
        reseed()  # A script that seeds a generator then changes its state too.
        state = random_state()
        in_dirty_memory(lambda: second.run_statements(first.job["source"]))
        if random_state() == state and are_alike(summary, summary_of(_what_it_gave(second))):
            return summary
    return VARIES


def _what_it_gave(execution: Execution) -> Any:
    """Return the script's variable `actual`, else its last value, else its arrays and their gradients."""
    variables = vars(execution.module)
    result = variables.get("actual", execution.result)
    if result is not None:
        return result
    held = [each for each in variables.values() if adapter_of(each) or is_a(each, "PIL.Image.Image")]
    return [each.grad for each in held if getattr(each, "grad", None) is not None] or held or None
