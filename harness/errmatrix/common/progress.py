"""Progress reporting for long-running work."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from errmatrix.common.errors import ErrmatrixError, raise_worst

Item = TypeVar("Item")


class Progress:
    """A progress reporter that prints nothing. The command line passes a subclass that writes to standard error."""

    def say(self, message: str) -> None:
        """Report a step."""

    def warn(self, message: str) -> None:
        """Report something that the user should act on, though the work goes on."""

    def fail(self, failures: Iterable[ErrmatrixError]) -> None:
        """Report what failed without stopping the rest, once the work is done. By default the worst is raised."""
        raise_worst(failures)

    @contextmanager
    def task(self, label: str, total: int | None = None) -> Iterator[Callable[[float], None]]:
        """Yield a function to call with the number of units just finished."""
        yield lambda _: None


SILENT = Progress()


class Pace:
    """Spreads `units` of progress over an unknown number of rounds. A larger round takes more of what is left."""

    # A round of this many tasks for each unit takes half.
    HALVING = 300

    def __init__(self, advance: Callable[[float], None], units: float) -> None:
        self._advance, self._units, self._left = advance, units, units

    def following(self, results: Iterator[Item], count: int) -> Iterator[Item]:
        step = self._left / (count + self.HALVING * self._units)
        for each in results:
            self._left -= step
            self._advance(step)
            yield each

    def finish(self) -> None:
        self._advance(self._left)
