"""What `diagnose` finds. The watcher writes these as JSON, and the controller adds the repro and the case."""

import signal
from pathlib import Path
from typing import Literal

import msgspec

from errmatrix.model import CaseInfo, Outcome

ValueKind = Literal[
    "tensor", "array", "image", "numbers", "bytes", "file", "object",
    "list", "tuple", "sizes", "slice", "int", "float", "literal", "unknown",
]  # fmt: skip


class Value(msgspec.Struct, frozen=True):
    """An argument without its content.

    Attributes:
        name: Its parameter's, if that is known.
        shape: Of a tensor, an array or a list of numbers; an image's size.
        strides: In elements.
        dtype: An image's mode; the class of what is `unknown`.
        source: The text of a literal or a float, an object's class, a file's suffix, or an unread image's format.
        identity: Equal for two arguments that are one object.
        holds: The offending value is in it.
        sized: The dimension whose size is the bound.
        settings: What an object was constructed with.
    """

    kind: ValueKind
    name: str = ""
    shape: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()
    offset: int = 0
    dtype: str = ""
    device: str = "cpu"
    needs_grad: bool = False
    source: str = ""
    number: int = 0
    identity: int | None = None
    holds: bool = False
    sized: int | None = None
    items: tuple["Value", ...] = ()
    settings: dict[str, "Value"] = {}

    def flattened(self) -> list["Value"]:
        return [self, *(each for part in (*self.items, *self.settings.values()) for each in part.flattened())]


class CapturedCall(msgspec.Struct, frozen=True):
    """A method has its object first in `args`."""

    operation: str
    args: tuple[Value, ...] = ()
    kwargs: dict[str, Value] = {}

    @property
    def name(self) -> str:
        return self.operation.rpartition(".")[2]

    @property
    def values(self) -> list[Value]:
        return [each for argument in (*self.args, *self.kwargs.values()) for each in argument.flattened()]


class Finding(msgspec.Struct):
    """docs/diagnose.md describes the fields that a user sees.

    `unrelated` and `unseen` failures are no findings: other code raised them, or native code that no wrapper saw.
    `calls` are the nested calls that might reproduce it, best first, and `rules` the ends of its likely cases' ids.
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
    calls: list[CapturedCall] = []
    rules: list[str] = []
    in_backward: bool = False
    if_program_fails: bool = False
    launches_block: bool = False
    place: int = 0
    time: float = 0

    @property
    def name(self) -> str:
        return (self.operation or "").rpartition(".")[2]


class Diagnosis(msgspec.Struct):
    """`exit_code` is the program's, negative for a signal. `notes` say what could not be seen."""

    findings: list[Finding] = []
    unrelated: list[Finding] = []
    notes: list[str] = []
    exit_code: int = 0


def signal_name(exit_code: int) -> str | None:
    return signal.Signals(-exit_code).name if -exit_code in set(signal.Signals) else None
