"""Running users' scripts, each in isolation, across environments."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from errmatrix.common.files import check_script, read_text
from errmatrix.common.messages import behaviour
from errmatrix.common.model import Environment, Outcome, Script
from errmatrix.results.storage.record import library_order, version_key
from errmatrix.running.execution.client import Job, Worker
from errmatrix.running.execution.fleet import Fleet
from errmatrix.running.runtimes import MODES, Runtime


@dataclass(frozen=True)
class Attempt:
    """All runs of one script in one environment."""

    script: Path
    environment: Environment
    runs: list[Outcome]

    @property
    def tally(self) -> list[tuple[Outcome, int]]:
        """Each different outcome with its count, commonest first. A crash and silence count apart here."""
        first = {appearance(outcome): outcome for outcome in reversed(self.runs)}
        return [(first[key], count) for key, count in Counter(map(appearance, self.runs)).most_common()]

    @property
    def outcome(self) -> Outcome:
        return self.tally[0][0]


def appearance(outcome: Outcome) -> tuple[object, ...]:
    return outcome.kind, outcome.signal, outcome.exit_code, *behaviour(outcome)


def run_scripts(worker: Worker, scripts: Sequence[Path], repeat: int = 1) -> list[Attempt]:
    texts = {script: Script(_in_mode(script, worker.runtime) or "") for script in scripts}
    jobs = [Job(texts[script], path=script, attempt=number) for script in scripts for number in range(repeat)]
    outcomes = worker.run(jobs)
    return [
        Attempt(script, worker.environment, outcomes[at * repeat : (at + 1) * repeat])
        for at, script in enumerate(scripts)
    ]


def _in_mode(script: Path, runtime: Runtime) -> str | None:
    """Return the script rewritten for the mode, or None in eager, where Python reads the file in its own encoding."""
    return runtime.rewrite_users_script(read_text(script).replace("\r\n", "\n")) if runtime.needs_torch else None


def try_scripts(scripts: Sequence[Path], fleet: Fleet, repeat: int = 1) -> list[Attempt]:
    """Run each script `repeat` times in every environment. Return the attempts sorted by script, then by version."""
    distinct = list(dict.fromkeys(map(check_script, scripts)))

    def work(worker: Worker, _: object) -> list[Attempt]:
        with fleet.progress.task(f"Trying in {worker.environment.name}"):
            return run_scripts(worker, distinct, repeat)

    def order(attempt: Attempt) -> tuple[object, ...]:
        environment = attempt.environment
        return (
            distinct.index(attempt.script),
            library_order(environment.library),
            environment.device,
            MODES.index(environment.mode),
            [version_key(environment.version_of(name)) for name in (environment.library, *environment.layers)],
        )

    return sorted((attempt for attempts in fleet.each(work, needs_subject=False) for attempt in attempts), key=order)
