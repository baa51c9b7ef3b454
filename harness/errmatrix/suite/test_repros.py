"""One test for each repro of the baseline."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack

import pytest

from errmatrix.comparison import wording
from errmatrix.errors import ErrmatrixError
from errmatrix.execution.client import Worker
from errmatrix.model import CaseInfo, Environment, Repro, Row
from errmatrix.recording.replay import replay
from errmatrix.suite.session import Session
from errmatrix.text import for_terminal

Started = tuple[Worker, Environment, dict[tuple[str, str], Row]]


def _load() -> Session:
    try:
        return Session()
    except ErrmatrixError as error:
        problem = for_terminal(str(error))
    raise pytest.Collector.CollectError(problem)


SESSION = _load()


@pytest.fixture(scope="module")
def started() -> Iterator[Started]:
    with ExitStack() as stack:
        try:
            worker, baseline = stack.enter_context(SESSION.start())
        except ErrmatrixError as error:
            problem = for_terminal(str(error))
        else:
            yield worker, baseline.environment, {row.key: row for row in baseline.results}
            return
    pytest.fail(problem, pytrace=False)


@pytest.mark.parametrize(
    ("case", "repro"), SESSION.repros, ids=[f"{case.id}-{repro.id}" for case, repro in SESSION.repros]
)
def test_repro(started: Started, case: CaseInfo, repro: Repro) -> None:
    worker, old_environment, baseline = started
    old = baseline.get((case.id, repro.id))
    if old is None or old.outcome.kind == "not_run":
        pytest.skip("the baseline of this environment did not run it")
    [new] = replay(worker, [(case, repro)])
    if new.outcome.kind == "not_run":
        pytest.fail(f"not run: {new.outcome.message}", pytrace=False)
    difference = SESSION.judge.judge(old_environment, worker.environment, old, new)
    if difference and difference.fails:
        pytest.fail(for_terminal(wording.as_text(difference)), pytrace=False)
    if difference and difference.known:
        pytest.xfail(for_terminal(f"{difference.change.kind}: {difference.known[0].reason}"))
    for entry in SESSION.known:
        names_it_alone = entry.repros == (repro.id,) or (
            not entry.repros and sum(key[0] == case.id for key in baseline) == 1
        )
        if entry.case == case.id and names_it_alone and entry.applies_to(worker.environment):
            warnings.warn(wording.stale_notice(entry), stacklevel=1)
