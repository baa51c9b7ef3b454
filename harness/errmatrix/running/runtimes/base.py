"""The plain runtime, eager on the CPU. Every other one says how it differs from this."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from errmatrix.common.model import EAGER, CaseInfo, Outcome, Rewritten, Script


def in_worker(module: str) -> str:
    """How a script that is ours, and is never shown, gets at one of the worker's modules."""
    return f"__import__('importlib').import_module('_errmatrix.worker.{module}')"


REFERENCES = in_worker("references")


@dataclass(frozen=True)
class Runtime:
    """Owns the rewrite, the launcher, the limits, the reading of outcomes and the budgets of one kind of column."""

    device: str = "cpu"
    mode: str = EAGER

    on_gpu: ClassVar[bool] = False
    needs_torch: ClassVar[bool] = False
    checks_memory: ClassVar[bool] = False
    # Whether the launcher keeps Landlock's system calls from the kernel, and so has to be restricted from outside.
    hides_landlock: ClassVar[bool] = False
    # Whether every script needs a child of its own.
    isolates: ClassVar[bool] = False
    # Repros take milliseconds. Time spent waiting for a core is not counted.
    timeout: ClassVar[float] = 10.0
    # Importing torch from a cold network disk, without bytecode, can take minutes.
    import_seconds: ClassVar[float] = 900.0
    # Whether a recording is slow enough to be saved as it goes even without --resume.
    saves_as_it_goes: ClassVar[bool] = False
    # For a slow mode: what to say before it starts, and the CPU-seconds that a repro takes.
    cost: ClassVar[str | None] = None
    seconds_each: ClassVar[float] = 0.0
    # For generating: draws surveyed, new examples that one shrink may run, and seconds in which cases may begin.
    examples: ClassVar[int] = 60
    shrink_budget: ClassVar[int] = 200
    generation_seconds: ClassVar[float] = float("inf")
    # A statement that the rewrite adds so that pending errors surface.
    synchronisation: ClassVar[str | None] = None
    # Source that the server runs once, or on a GPU each child. If it fails, `requirement` is the way out.
    preparation: ClassVar[str | None] = None
    requirement: ClassVar[str] = ""
    # For a memory checker: a script that it has to object to before anything that it passes counts as clean.
    bad_read: ClassVar[str | None] = None

    @property
    def title(self) -> str:
        return self.device.upper() + ("" if self.mode == EAGER else f", {self.mode}")

    def check_machine(self) -> None:
        """Raises EnvironmentFailure if a program is missing, before anything is built."""

    def suits(self, case: CaseInfo, script: Script, subjects: frozenset[str]) -> bool:
        """Whether a script of this case, which imports these subjects, belongs in the column."""
        return self.device in case.devices

    def rewrite(self, script: Script, control: str, grading: Script | None = None) -> Rewritten | None:
        """The texts to run, or None if they run as they are."""
        return None

    def rewrite_users_script(self, source: str) -> str | None:
        """A user's script chooses its own device, but not its mode."""
        return None

    def launcher(self, python: Path, folder: Path) -> list[str]:
        """The start of the command that runs a Python file. `folder` lasts as long as that process."""
        return [str(python)]

    def variables(self, device: str, folder: Path, *, launch_blocking: bool) -> dict[str, str]:
        return {}

    def limits(self, memory_bytes: int) -> dict[str, object]:
        """Settings for the worker. Allocations fail beyond `data_limit`, and it ends a child at `resident_limit`."""
        return {"data_limit": memory_bytes, "resident_limit": 2 * memory_bytes + (4 << 30), "conclusive": None}

    def classify(self, outcome: Outcome, *, healthy: bool) -> Outcome:
        """The outcome, read in the light of the device's own ways to fail."""
        return outcome

    def memory_reports(self, folder: Path, pid: int) -> tuple[str, ...]:
        """What the checker said of the child that has just answered."""
        return ()

    def doubts(self, script: Script, control: str, ran: Script) -> list[Script]:
        """Scripts whose outcomes tell whether this runtime was right to accept a repro, which it `ran` as given."""
        return []

    def settle(self, outcome: Outcome, answers: Sequence[Outcome]) -> Outcome:
        """The acceptance, in the light of the outcomes of the `doubts`."""
        return outcome
