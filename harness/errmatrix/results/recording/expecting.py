"""What a repro is expected to do, which lets it share a child. It affects the speed, and never the verdict."""

from collections.abc import Iterable

from errmatrix.common.messages import behaviour
from errmatrix.common.model import Environment, Outcome, Row
from errmatrix.results.storage.published import published_record
from errmatrix.results.storage.record import version_key
from errmatrix.running.runtimes import CPU, runtime_of

Expected = dict[tuple[str, str], Row]


def by_key(rows: Iterable[Row]) -> Expected:
    return {row.key: row for row in rows}


def of_nearest_release(environment: Environment) -> Expected:
    """Return the rows of the newest published release that is no newer than the environment's."""
    if runtime_of(environment) != CPU:
        return {}
    record = published_record()
    columns = [
        column
        for column, each in enumerate(record.environments)
        if (each.library, runtime_of(each), each.is_gpu_host) == (environment.library, CPU, False)
        if version_key(each.version).release <= version_key(environment.version).release
    ]
    return by_key(record.results_of(columns[-1]).results) if columns else {}


def ends_a_child(expected: Outcome, is_harmless: bool) -> bool:
    """Whether the worker would retire an ordinary child after this outcome."""
    if expected.kind == "raised":
        return expected.phase not in ("call", None)
    return expected.kind in ("accepted", "crashed", "hung") and not (is_harmless and expected.legitimate)


def may_share(expected: Outcome) -> bool:
    """Whether a child is expected to outlive the script."""
    return expected.kind in ("raised", "accepted")


def is_as_expected(outcome: Outcome, expected: Outcome) -> bool:
    return outcome.kind == expected.kind and behaviour(outcome) == behaviour(expected)
