"""The search as a part of `probe`: its time, its progress, and the rows of what it finds."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from random import Random

from errmatrix.common.errors import UsageError
from errmatrix.common.progress import Progress
from errmatrix.common.text import counted
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.writing import Unwritable, write
from errmatrix.generation.derivation.confirming import REPEATS
from errmatrix.generation.derivation.describing import can_use_a_gpu
from errmatrix.generation.probing.findings import Variation
from errmatrix.generation.probing.sources import Source
from errmatrix.generation.searching.describing import describe, main_place
from errmatrix.generation.searching.searching import Counts, search
from errmatrix.results.grading.symptoms import symptom_of
from errmatrix.results.recording.replay import replay, unrun_row
from errmatrix.running.execution.client import Worker

# Reading a seed and its first round take about this long, so a short search takes only a sample of the seeds.
SECONDS_FOR_A_SEED = 0.15


@dataclass(frozen=True)
class SearchOptions:
    seconds: float
    seed: int = 0
    with_rules: bool = True

    @classmethod
    def of(cls, seconds: float | None, seed: int | None) -> "SearchOptions | None":
        if seconds is None and seed is not None:
            raise UsageError("--seed concerns the search. Add --search SECONDS, or leave it out.")
        if seconds is not None and not 0 < seconds < math.inf:
            raise UsageError(f"--search is {seconds:g}. Give the seconds for the whole run, such as --search 60.")
        return None if seconds is None else cls(seconds, seed or 0)

    def sample(self, keys: Sequence[str], environments: int) -> list[str]:
        """Return as many operations as there is time for, in an order that the seed decides."""
        shuffled = Random(self.seed).sample(keys, len(keys))
        return shuffled[: max(1, int(self.seconds / SECONDS_FOR_A_SEED / environments))]


def searched(
    source: Source,
    seeds: dict[Worker, list[Seed]],
    options: SearchOptions,
    deadline: float,
    counts: Counts,
    progress: Progress,
) -> Iterator[Variation]:
    """Yield each defect as soon as it is shrunk and confirmed. The environments share the time equally."""
    started, shown, sources = time.monotonic(), 0, set()
    total = max(1, round(deadline - started))
    operations = counted(len({seed.key for own in seeds.values() for seed in own}), "callable")
    with progress.task(f"Seconds of searching {operations}", total) as advance:
        for at, (worker, own) in enumerate(seeds.items()):
            now = time.monotonic()
            suitable = [seed for seed in own if not worker.runtime.on_gpu or _suits_a_gpu(seed)]
            for found in search(worker, suitable, options.seed, now + (deadline - now) / (len(seeds) - at), counts):
                elapsed = min(total, int(time.monotonic() - started))
                advance(elapsed - shown)
                shown = elapsed
                if found is None:
                    continue
                case, repro, argument, words = describe(found, source.stem_of(found.seed, main_place(found)))
                mistake = Variation(case, repro, argument, words, axis=None, is_huge=False, is_searched=True)
                if repro.script.source not in sources and _recurs(worker, mistake):
                    sources.add(repro.script.source)
                    yield mistake


def _suits_a_gpu(seed: Seed) -> bool:
    with suppress(Unwritable):
        return can_use_a_gpu(write(seed)[0])
    return False


def _recurs(worker: Worker, mistake: Variation) -> bool:
    """Whether the repro shows one symptom in every run alone, and shows it in its call."""
    symptoms = set()
    for _ in range(REPEATS):
        [row] = replay(worker, [unrun_row(mistake.case.id, mistake.repro)])
        symptoms.add(None if row.outcome.check_error or row.outcome.phase in ("setup", "later") else symptom_of(row))
    return len(symptoms) == 1 and None not in symptoms
