"""The data that flows from cases to results. These structures are also the file formats."""

import hashlib
import json
from typing import Literal, get_args

import msgspec

Family = Literal["index", "stride", "pil"]
FAMILIES: tuple[Family, ...] = get_args(Family)

Kind = Literal["raised", "device_assert", "accepted", "crashed", "hung", "unsupported", "not_run"]

Verdict = Literal["rejected", "device_assert", "unchecked", "legitimate", "unsupported", "not_run"]

# Where a script failed, relative to the call that was wrong. `sync` is the CUDA synchronisation after it.
Phase = Literal["setup", "call", "sync", "later"]

# What sort of mistake a case makes, which decides the exception types that fit it.
Mistake = Literal["index", "value", "type", "state", "data"]

# One way to state a fact: a number, a shape, or a word (a dtype, a mode, or a requirement such as "positive").
Spelling = int | str | tuple[int, ...]


class Facts(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a good message would say. Each field lists alternatives, of which one is enough."""

    mistake: Mistake = "value"
    operation: tuple[str, ...] = ()
    argument: tuple[str, ...] = ()
    value: tuple[Spelling, ...] = ()
    bound: tuple[Spelling, ...] = ()
    dimension: tuple[int, ...] = ()


class Script(msgspec.Struct, frozen=True, omit_defaults=True):
    """A standalone script, the line on which its wrong call starts, and the facts of that call.

    `legitimate_if` is an expression over the script's variables and `result`, the value of its last
    statement. Accepting the input is legitimate where it holds.
    """

    source: str
    line: int = 0
    facts: Facts = Facts()
    legitimate_if: str | None = None


class Repro(msgspec.Struct, frozen=True):
    """A minimal script, its control, and the same example with distinct numbers to grade on."""

    script: Script
    control: str
    grading: Script | None = None
    alone: bool = False
    draws: str = "{}"
    grading_draws: str | None = None

    @property
    def id(self) -> str:
        content = msgspec.to_builtins([self.script, self.control, self.grading])
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12]


class CaseInfo(msgspec.Struct, frozen=True, omit_defaults=True):
    """What is known of a case without running its function."""

    id: str
    operation: str = ""
    cause: str = ""
    fix: str = ""
    link: str | None = None
    devices: tuple[str, ...] = ("cpu", "cuda")
    legitimate: str | None = None
    note: str | None = None

    @property
    def family(self) -> str:
        return self.id.partition("/")[0]

    @property
    def rule(self) -> str:
        return self.id.rpartition("/")[2]


class Outcome(msgspec.Struct, frozen=True, omit_defaults=True):
    """What one script did in one environment. docs/formats.md describes each field."""

    kind: Kind
    type: str | None = None
    bases: tuple[str, ...] | None = None
    message: str | None = None
    signal: str | None = None
    assertion: str | None = None
    stderr: str | None = None
    cause: str | None = None
    warnings: tuple[str, ...] = ()
    line: int | None = None
    phase: Phase | None = None
    frames: tuple[str, ...] = ()
    returned: str | None = None
    legitimate: bool = False
    exit_code: int | None = None
    stdout: str | None = None

    @property
    def verdict(self) -> Verdict:
        """Silence, a crash and a hang are one verdict, since an unchecked access flickers between them."""
        if self.kind == "raised":
            return "rejected"
        if self.kind == "accepted" and self.legitimate:
            return "legitimate"
        if self.kind in ("accepted", "crashed", "hung"):
            return "unchecked"
        return self.kind

    @property
    def category(self) -> str:
        """The kind, with legitimate acceptance set apart from the unchecked sort."""
        return "legitimate" if self.verdict == "legitimate" else self.kind

    def to_json(self) -> dict[str, object]:
        """Every promised key, null where it is absent, and the other keys where they have a value."""
        promised = dict.fromkeys(("kind", "type", "bases", "message", "signal", "assertion", "stderr"))
        return {**promised, **msgspec.to_builtins(self)}


class Gpu(msgspec.Struct, frozen=True):
    name: str
    capability: str
    driver: str | None = None
    cuda: str | None = None
    launch_blocking: bool = False


class Environment(msgspec.Struct, frozen=True):
    """One interpreter and device. Versions come from the imported modules."""

    name: str
    python: str
    device: str
    packages: dict[str, str | None]
    platform: str | None = None
    gpu: Gpu | None = None

    @property
    def library(self) -> Literal["torch", "pillow"]:
        """The axis that this environment lies on."""
        return "torch" if self.packages.get("torch") else "pillow"

    @property
    def version(self) -> str:
        return (self.packages.get(self.library) or "unknown").partition("+")[0]

    @property
    def device_type(self) -> str:
        return self.device.partition(":")[0]

    @property
    def installed(self) -> frozenset[str]:
        return frozenset(name for name, version in self.packages.items() if version)


class Row(msgspec.Struct, frozen=True):
    """One repro in one environment, with all that grading and showing it need."""

    case: str
    repro: str
    outcome: Outcome
    score: float | None = None
    script: Script = Script("")
    control: str = ""
    grading: Script | None = None
    grading_outcome: Outcome | None = None
    confirmed: tuple[int, int] | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.case, self.repro


class Results(msgspec.Struct, frozen=True):
    """The content of one results file."""

    environment: Environment
    results: list[Row]
    cases: list[CaseInfo] = []
    errmatrix: str | None = None

    @property
    def case_info(self) -> dict[str, CaseInfo]:
        described = {case.id: case for case in self.cases}
        return {row.case: described.get(row.case) or CaseInfo(row.case) for row in self.results}
