"""The base runtime: eager mode on the CPU. The other runtimes override what differs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from errmatrix.common.model import EAGER, CaseInfo, Outcome, Rewritten, Script


def in_worker(module: str) -> str:
    """Return an expression that imports one of the worker's modules, for internal scripts that no user sees."""
    return f"__import__('importlib').import_module('_errmatrix.worker.{module}')"


REFERENCES = in_worker("references")


@dataclass(frozen=True)
class Runtime:
    """How scripts run on one device in one mode: their rewriting, launching, limits, outcomes and budgets."""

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
        """Raise EnvironmentFailure if a program that this runtime needs is missing. It runs before any build."""

    def suits(self, case: CaseInfo, script: Script, subjects: frozenset[str]) -> bool:
        """Whether this runtime should run a script of this case that imports these subjects."""
        return self.device in case.devices

    def rewrite(self, script: Script, control: str, grading: Script | None = None) -> Rewritten | None:
        """Return the scripts rewritten for this runtime, or None if they run unchanged."""
        return None

    def rewrite_users_script(self, source: str) -> str | None:
        """Return a user's script rewritten for this mode, or None to run it unchanged. It picks its own device."""
        return None

    def launcher(self, python: Path, folder: Path) -> list[str]:
        """The start of the command that runs a Python file. `folder` lasts as long as that process."""
        return [str(python)]

    def variables(self, device: str, folder: Path, *, launch_blocking: bool) -> dict[str, str]:
        return {}

    def limits(self, memory_bytes: int) -> dict[str, object]:
        """Return the worker's limits. Allocations fail beyond `data_limit`; a child is ended at `resident_limit`."""
        return {"data_limit": memory_bytes, "resident_limit": 2 * memory_bytes + (4 << 30), "conclusive": None}

    def classify(self, outcome: Outcome, *, healthy: bool) -> Outcome:
        """Return the outcome reclassified for the failures that are particular to this device or mode."""
        return outcome

    def memory_reports(self, folder: Path, pid: int) -> tuple[str, ...]:
        """Return the memory checker's reports on the child `pid`, which has just finished a script."""
        return ()

    def doubts(self, script: Script, control: str, ran: Script) -> list[Script]:
        """Return scripts that test whether accepting a repro was legitimate. `ran` is the repro as rewritten."""
        return []

    def settle(self, outcome: Outcome, answers: Sequence[Outcome]) -> Outcome:
        """Return an accepted outcome marked legitimate or not, given the outcomes of the scripts from `doubts`."""
        return outcome
