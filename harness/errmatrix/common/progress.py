"""Progress reporting for long-running work."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from errmatrix.common.errors import ErrmatrixError, raise_worst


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
    def task(self, label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        """Yield a function to call with the number of units just finished."""
        yield lambda _: None


SILENT = Progress()
