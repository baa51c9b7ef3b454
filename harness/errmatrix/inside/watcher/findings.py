"""Putting together all that is known of one mistake, as plain data."""

from __future__ import annotations

import contextlib
from typing import Any

from . import advice, batches, journal, mode, stacks, trees
from .calls import Call, Observation

MAX_MESSAGE = 4000
# Only this many occurrences of one silent mistake are traced to their samples.
MAX_SAMPLES = 10


def describe(
    kind: str, calls: list[Call], mistake: Observation | None, stack: list[stacks.Step], loaders: batches.Context
) -> dict[str, Any]:
    """Return a finding as a dict, omitting what cannot be worked out. `calls` are ways to reproduce it, best first."""
    found: dict[str, Any] = {"kind": kind, "operation": calls[0].operation if calls else None, "calls": []}
    found["operations"] = [each.operation for each in calls]
    place = stacks.users_place(stack) or (mistake and mistake.origin)
    if mistake and mistake.value is not None and calls:
        with contextlib.suppress(Exception), mode.suspended():
            mistake = advice.for_index(calls[0], mistake)
    found.update(place.described() if place else {})
    with mode.suspended():
        with contextlib.suppress(Exception):
            found["module"], found["module_type"] = stacks.module_path(stack)
        with contextlib.suppress(Exception):
            found.update(batches.whereabouts(loaders, stack, calls, mistake))
        for call in (each for each in calls if each.args or each.kwargs):
            with contextlib.suppress(Exception):
                found["calls"].append(trees.tree_of(call, mistake))
    if mistake:
        fields = ("facts", "mistakes", "value", "bound", "position", "bad_values", "in_backward", "fix", "path")
        found.update({name: getattr(mistake, name) for name in fields})
        found["origin"] = mistake.origin and {key: mistake.origin.described()[key] for key in ("file", "line")}
    return found


def report_silent(call: Call, mistake: Observation) -> None:
    if not journal.is_open():
        return
    with contextlib.suppress(Exception):
        key = (call.operation, mistake.mistakes, stacks.current_place())
        count = journal.count(key)
        if count <= MAX_SAMPLES:
            found = describe("silent", [call], mistake, stacks.live_stack(), batches.context())
            journal.write_finding(f"silent-{journal.digest(key)}-{count}", {**found, "place": journal.digest(key)})


def message_of(error: BaseException) -> str:
    try:
        return str(error)[:MAX_MESSAGE].encode("utf-8", "backslashreplace").decode()
    except Exception:
        return "<unprintable>"
