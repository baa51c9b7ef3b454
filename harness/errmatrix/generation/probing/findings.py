"""What `probe` found, and the journal from which a run that was cut off continues."""

import hashlib
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from errmatrix import __version__
from errmatrix.catalogue.corpus import Entry, write_entry
from errmatrix.common.files import write_atomically
from errmatrix.common.model import CaseInfo, Environment, Repro, Row
from errmatrix.generation.searching.searching import Counts
from errmatrix.results.grading.symptoms import Symptom, symptom_of
from errmatrix.results.grading.unmeant import is_accident, is_pythons_own
from errmatrix.running.environments.cache import cache_root


class Variation(msgspec.Struct, frozen=True):
    """A change to a valid call, by one rule or by the search. `words` follow the `argument` in a sentence."""

    case: CaseInfo
    repro: Repro
    argument: str
    words: str
    axis: int | None
    is_huge: bool
    is_searched: bool = False


class ProbeRow(msgspec.Struct, frozen=True):
    """The result of one mistake in one environment. With `--builtin`, `is_new` means no published release shows it."""

    mistake: Variation
    environment: Environment
    row: Row
    is_new: bool | None = None

    @property
    def operation(self) -> str:
        return self.mistake.case.operation

    @property
    def symptom(self) -> Symptom | None:
        return symptom_of(self.row)

    @property
    def is_finding(self) -> bool:
        """Whether the outcome is a defect, however good its message is."""
        return self.symptom is not None

    @property
    def is_missing_check(self) -> bool:
        """Whether the library ran into the mistake, and raised an error that it never meant."""
        outcome = self.row.outcome
        is_unmeant = outcome.kind == "raised" and (is_accident(outcome) or is_pythons_own(outcome))
        # With no frame of the library, it is Python that refused the call's arguments.
        return is_unmeant and bool(outcome.frames) and not self.is_finding

    @property
    def is_wrong_result(self) -> bool:
        return self.symptom == Symptom.WRONG_RESULT


@dataclass
class Probe:
    """The result of `probe`, with `findings` worst first. `tried` also counts mistakes dropped as duplicates."""

    operations: list[str]
    findings: list[ProbeRow]
    tried: int
    searched: Counts | None = None


class CutOff(KeyboardInterrupt):
    """A search was interrupted by `cause`. `probe` has what it had found by then."""

    def __init__(self, probe: Probe, cause: BaseException) -> None:
        super().__init__()
        self.probe, self.cause = probe, cause


class Batch(msgspec.Struct):
    """The eager-mode results for one group of operations."""

    findings: list[ProbeRow]
    tried: int


class Journal:
    """Saves finished batches for a later run to resume, in a folder named by a hash of the probe's inputs."""

    def __init__(self, terms: object) -> None:
        self._folder = cache_root() / "probes" / hashlib.sha256(msgspec.json.encode([__version__, terms])).hexdigest()

    def read(self, number: int) -> Batch | None:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self._path(number).read_bytes(), type=Batch)
        return None

    def write(self, number: int, batch: Batch) -> None:
        write_atomically(self._path(number), msgspec.json.encode(batch))

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, number: int) -> Path:
        return self._folder / f"{number}.json"


def worst_first(findings: Iterable[ProbeRow]) -> list[ProbeRow]:
    def severity(finding: ProbeRow) -> tuple[int, bool, float, int]:
        rank = len(Symptom) + (not finding.is_missing_check) if finding.symptom is None else finding.symptom
        row = finding.row
        # Crashes sort as: reproduced in a fresh interpreter, then not tried there, then not reproduced there.
        return rank, row.outcome.legitimate, row.score or 0, len(row.plain_runs) - 2 * row.plain_deaths

    return sorted(findings, key=severity)


def mistakes_of(findings: Sequence[ProbeRow]) -> list[Variation]:
    return list({each.row.key: each.mistake for each in findings}.values())


def save_cases(probe: Probe, folder: Path) -> int:
    """Write the findings as a corpus, and return the number of its cases."""
    entries: dict[str, Entry] = {}
    for each in mistakes_of(probe.findings):
        earlier = entries.get(each.case.id, Entry(each.case))
        entries[each.case.id] = Entry(earlier.info, (*earlier.repros, each.repro))
    for entry in entries.values():
        write_entry(folder, entry)
    return len(entries)
