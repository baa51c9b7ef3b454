"""The plain runtime, eager on the CPU. Every other one says how it differs from this."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from errmatrix.model import CaseInfo, Outcome, Rewritten, Script


@dataclass(frozen=True)
class Runtime:
    """Owns the rewrite, the launcher, the limits, the reading of outcomes and the budgets of one kind of column."""

    device: str = "cpu"
    mode: str = "eager"

    on_gpu: ClassVar[bool] = False
    # Repros take milliseconds. Time spent waiting for a core is not counted.
    timeout: ClassVar[float] = 10.0
    # Whether a recording is slow enough to be saved as it goes even without --resume.
    saves_as_it_goes: ClassVar[bool] = False
    # For generating: draws surveyed, new examples that one shrink may run, and seconds in which cases may begin.
    examples: ClassVar[int] = 60
    shrink_budget: ClassVar[int] = 200
    generation_seconds: ClassVar[float] = float("inf")
    # A statement that the rewrite adds so that pending errors surface.
    synchronisation: ClassVar[str | None] = None

    @property
    def title(self) -> str:
        return self.device.upper() + ("" if self.mode == "eager" else f", {self.mode}")

    def suits(self, case: CaseInfo, subjects: Collection[str]) -> bool:
        """Whether a script of this case, which imports these subjects, belongs in the column."""
        return self.device in case.devices

    def rewrite(self, script: Script, control: str, grading: Script | None = None) -> Rewritten | None:
        """The texts to run, or None if they run as they are."""
        return None

    def launcher(self, python: Path) -> list[str]:
        """The start of the command that runs a Python file."""
        return [str(python)]

    def variables(self, device: str, *, launch_blocking: bool) -> dict[str, str]:
        return {}

    def limits(self, memory_bytes: int) -> dict[str, object]:
        """Settings for the worker. Allocations fail beyond `data_limit`, and it ends a child at `resident_limit`."""
        return {"data_limit": memory_bytes, "resident_limit": 2 * memory_bytes + (4 << 30), "conclusive": None}

    def classify(self, outcome: Outcome, *, healthy: bool) -> Outcome:
        """The outcome, read in the light of the device's own ways to fail."""
        return outcome
