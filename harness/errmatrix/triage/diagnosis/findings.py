"""What `diagnose` finds. The watcher writes these as JSON, and the controller adds the repro and the case."""

import signal
from pathlib import Path
from typing import Literal

import msgspec

from errmatrix.common.model import CaseInfo, Outcome
from errmatrix.generation.calls.tree import Call, Node, places_in
from errmatrix.inside.mistakes import Mistake


class Origin(msgspec.Struct):
    """The line that made a bad value. In a notebook, `line` counts from the start of `cell`."""

    file: str
    line: int
    cell: int | None = None


class Incident(msgspec.Struct):
    """A failure or silent mistake in the user's program.

    `sample` is the index into the user's own dataset, and `loader_index` that before any `Subset`. `origin` is the line
    that made the value, and `module` the layer's path in its model. `stopped` means that the kernel never ran.
    The kinds `unrelated` (raised by other code) and `unseen` (by native code that no wrapper saw) are not findings.
    `calls` are the nested calls that might reproduce it, best first, `operations` their names, and `mistakes` its
    likely causes. `is_stand_in` means that a call replaces the one that failed, so its message may differ.
    `needs_backward` means that the calls fail only once their gradient is computed.
    """

    kind: Literal["failure", "silent", "unrelated", "unseen"]
    operation: str | None = None
    facts: list[str] = []
    value: int | float | None = None
    bound: int | None = None
    position: list[int] | None = None
    bad_values: int | None = None
    type: str | None = None
    message: str | None = None
    signal: str | None = None
    assertion: str | None = None
    stopped: bool = False
    file: str | None = None
    line: int | None = None
    function: str | None = None
    code: str | None = None
    module: str | None = None
    module_type: str | None = None
    sample: int | None = None
    samples: list[int] = []
    dataset: str | None = None
    loader_index: int | None = None
    batch: int | None = None
    indices: list[int] | None = None
    is_from_batch: bool = False
    is_computed: bool = False
    count: int = 1
    repro: str | None = None
    repro_path: Path | None = None
    repro_outcome: Outcome | None = None
    no_repro: str | None = None
    cases: list[CaseInfo] = []
    releases: list[str] = []
    calls: list[Call] = []
    operations: list[str] = []
    mistakes: list[Mistake] = []
    in_backward: bool = False
    if_program_fails: bool = False
    launches_block: bool = False
    fix: str | None = None
    path: str | None = None
    origin: Origin | None = None
    cell: int | None = None
    compiled_error: str | None = None
    is_stand_in: bool = False
    needs_backward: bool = False
    suspects: list[int] = []
    place: int = 0
    time: float = 0

    @property
    def name(self) -> str:
        return (self.operation or "").rpartition(".")[2]

    @property
    def values(self) -> list[Node]:
        """The values that were passed to the first of `calls`."""
        return [place.node for call in self.calls[:1] for place in places_in(call) if place.argument.is_given]


class Diagnosis(msgspec.Struct):
    """Everything that `diagnose` found in one run. `exit_code` is the program's, negative for a signal.

    `notes` say what could not be watched. `is_whole` is false if a process could not write its journal.
    """

    findings: list[Incident] = []
    unrelated: list[Incident] = []
    notes: list[str] = []
    exit_code: int = 0
    is_whole: bool = True


def signal_name(exit_code: int) -> str | None:
    return signal.Signals(-exit_code).name if -exit_code in set(signal.Signals) else None
