"""The failures that errmatrix expects, each with its exit code."""

from collections.abc import Iterable
from difflib import get_close_matches


class ErrmatrixError(Exception):
    """A failure whose message names the cause and the way out, and needs no traceback."""

    exit_code = 3


class UsageError(ErrmatrixError):
    """An argument or an input file is wrong."""

    exit_code = 2


class EnvironmentFailure(ErrmatrixError):
    """An environment could not be built or started, or the machine failed, as with a full disk."""


def exit_code_for(failures: Iterable[ErrmatrixError]) -> int:
    """Return the exit code for `failures`, or 0 for none. Bad usage outranks a failed environment."""
    return min((failure.exit_code for failure in failures), default=0)


def raise_worst(failures: Iterable[ErrmatrixError]) -> None:
    """Raise the failure that decides the exit code, if there is any."""
    if worst := min(failures, key=lambda failure: failure.exit_code, default=None):
        raise worst


def did_you_mean(typed: str, choices: Iterable[str], *, most: int = 1) -> str:
    """Return " Did you mean ...?" with the choices nearest to `typed`, or "" if none is near."""
    nearest = get_close_matches(typed, sorted(choices), n=most)
    return f" Did you mean {' or '.join(map(repr, nearest))}?" if nearest else ""
