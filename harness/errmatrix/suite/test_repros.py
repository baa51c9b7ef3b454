"""One test for each repro of the baseline."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack

import pytest

from errmatrix.common.errors import ErrmatrixError
from errmatrix.common.text import for_terminal
from errmatrix.reporting.gate import wording
from errmatrix.suite.session import Build, Key, Session


def _load() -> Session:
    try:
        return Session()
    except ErrmatrixError as error:
        problem = for_terminal(str(error))
    raise pytest.Collector.CollectError(problem)


SESSION = _load()


@pytest.fixture(scope="module")
def build() -> Iterator[Build]:
    with ExitStack() as stack:
        try:
            started = stack.enter_context(SESSION.start())
        except ErrmatrixError as error:
            problem = for_terminal(str(error))
        else:
            yield started
            return
    pytest.fail(problem, pytrace=False)


@pytest.mark.parametrize("key", SESSION.keys, ids="-".join)
def test_repro(build: Build, key: Key) -> None:
    if key not in build.rows:
        pytest.skip("it belongs to the baseline of another environment")
    report = build.check(key)
    if report.exit_code:
        pytest.fail(for_terminal("\n".join([*report.faults, *map(wording.as_text, report.failures)])), pytrace=False)
    for entry in build.stale_entries(key[0]):
        warnings.warn(for_terminal(wording.stale_notice(entry)), stacklevel=1)
    if report.skipped:
        [(_, reason)] = report.skipped
        pytest.skip(reason)
    for difference in report.differences:
        if difference.known:
            pytest.xfail(for_terminal(f"{difference.change.kind}: {difference.known[0].reason}"))
        if feature := difference.new.outcome.missing_feature:
            pytest.skip(for_terminal(f"the environments differ: this build was made without {feature}"))
