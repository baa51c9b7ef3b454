"""Putting together all that is known of one mistake, as plain data."""

from __future__ import annotations

import contextlib
from typing import Any

from . import advice, batches, journal, lineage, mode, origins, reloading, stacks, trees
from .calls import Call, Observation
from .collation import parts_of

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
        dataset = found.pop("own", None)
        with contextlib.suppress(Exception):
            mistake = _with_its_variable(mistake, stack)
        # The line that last set an empty variable may only have passed it on.
        is_known = mistake and (mistake.path or (mistake.origin and mistake.fix != origins.EMPTY_FIX))
        is_traceable = kind == "failure" and not (found.get("is_computed") or is_known)
        if dataset is not None and is_traceable:
            with contextlib.suppress(Exception):
                given = [part for call in calls[:1] for _, part in parts_of([*call.args, *call.kwargs.values()])]
                mistake = reloading.with_its_origin(mistake, dataset, found["sample"], given)
        for call in (each for each in calls if each.args or each.kwargs):
            with contextlib.suppress(Exception):
                found["calls"].append(trees.tree_of(call, mistake))
    if mistake:
        fields = ("facts", "mistakes", "value", "bound", "position", "bad_values", "in_backward", "fix", "path")
        found.update({name: getattr(mistake, name) for name in fields})
        found["origin"] = mistake.origin and {key: mistake.origin.described()[key] for key in ("file", "line")}
    return found


def _with_its_variable(mistake: Observation | None, stack: list[stacks.Step]) -> Observation | None:
    """Say where the bad value lies in the user's own variable, if the call got only a part or another shape of that."""
    place = lineage.place_of(mistake.holder, mistake.position) if mistake and mistake.position else None
    if not (mistake and place) or list(place[1]) == mistake.position:
        return mistake
    variables = (each for step in reversed(stack) if stacks.is_users(step.file) for each in step.frame.f_locals.items())
    name = next((name for name, value in variables if lineage.sources.get(value) is place[0]), None)
    return mistake._replace(facts=[*mistake.facts, f"In the batch it is {name}{list(place[1])}."]) if name else mistake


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
