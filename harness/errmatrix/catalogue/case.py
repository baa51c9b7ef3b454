"""The `Case` class: a case's description, its Hypothesis strategy, and the builder that turns draws into a script."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hypothesis import strategies as st

from errmatrix.catalogue.misuse import Misuse, Skipped, spellings
from errmatrix.common.errors import UsageError
from errmatrix.common.model import ANY_RESULT, CaseInfo, ErrorSort, Facts, Script

Draws = dict[str, Any]


@dataclass(frozen=True)
class Case:
    """One declared case. `builder` takes the draws as keywords, and `origin` is its file and line."""

    info: CaseInfo
    strategy: st.SearchStrategy[Draws]
    builder: Callable[..., Misuse]
    origin: str = ""
    mistake: ErrorSort = "value"
    argument: str = ""
    alone: bool = False
    pins: Sequence[Mapping[str, Any]] = ()

    def build(self, draws: Draws) -> tuple[Script, str] | None:
        """The script and its control for these draws, or None if the case discards them."""
        try:
            misuse = self.builder(**draws)
            if not isinstance(misuse, Misuse):
                raise TypeError(f"it returned {type(misuse).__name__}, not a Misuse")
            misuse = misuse.compared()
            source, control, line = misuse.render(self.info.operation.partition(".")[0])
            if misuse.legitimate_if and not self.info.legitimate:
                raise ValueError(
                    "a check of the result needs the reason too; pass is_valid=True or legitimate= to the decorator"
                )
            check = misuse.legitimate_if or (ANY_RESULT if self.info.is_valid else None)
            return Script(source, line, self._facts(misuse), check, is_valid=self.info.is_valid), control
        except Skipped:
            return None
        except Exception as error:
            raise UsageError(
                f"{self.origin}: case {self.info.id} fails on the draws {draws}: "
                f"{type(error).__name__}: {error}. Mend the case."
            ) from error

    def _facts(self, misuse: Misuse) -> Facts:
        return Facts(
            mistake=self.mistake,
            operation=(self.info.operation.rpartition(".")[2],),
            argument=tuple((misuse.argument or self.argument).split()),
            value=spellings(misuse.value),
            bound=spellings(misuse.bound),
            dimension=tuple(each for each in spellings(misuse.dimension) if isinstance(each, int)),
        )
