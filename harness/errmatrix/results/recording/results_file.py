"""One environment's results file, and what may be kept of an earlier recording in it."""

import time
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from itertools import count
from pathlib import Path

from msgspec.structs import asdict, replace

from errmatrix import __version__
from errmatrix.catalogue.corpus import Entry
from errmatrix.catalogue.editions import LUCK, newest_edition
from errmatrix.common.errors import UsageError
from errmatrix.common.files import as_stored, exclusively
from errmatrix.common.model import CaseInfo, Environment, Origin, Results, Row, Scope
from errmatrix.common.progress import Progress
from errmatrix.common.text import counted, listed
from errmatrix.results.storage.files import read_results, write_results
from errmatrix.results.storage.row_log import append_rows


def differences(old: Environment, new: Environment) -> list[str]:
    """Describe the differences that forbid mixing two environments' rows. A GPU's driver is not one."""

    def facts(environment: Environment) -> dict[str, object]:
        gpu = asdict(environment.gpu) if environment.gpu else {}
        hardware = {f"GPU {key}": gpu.get(key) for key in ("name", "capability", "cuda", "launch_blocking")}
        return {
            **environment.versions,
            "platform": environment.platform,
            "device": environment.device,
            "mode": environment.mode,
            **hardware,
        }

    before, after = facts(old), facts(new)
    changed = [key for key in before if key in after and before[key] != after[key]]
    rebuilt = [name for name in old.builds if new.builds.get(name, old.builds[name]) != old.builds[name]]
    return [
        *(f"{key} {before[key]} is now {after[key]}" for key in changed),
        *(
            f"the code of {name} {before.get(name, 'on the system')} has changed"
            for name in rebuilt
            if name not in changed
        ),
    ]


def assemble(
    environment: Environment, rows: Iterable[Row], cases: dict[str, CaseInfo], slot: str, scope: Scope
) -> Results:
    ordered = sorted(rows, key=lambda row: row.case)
    described = [cases[case_id] for case_id in dict.fromkeys(row.case for row in ordered)]
    origin, luck = Origin(slot, time.time_ns()), newest_edition(LUCK)
    results = Results(environment, ordered, described, __version__, scope.keywords, origin, scope.tiers)
    return replace(results, luck=luck, libraries=scope.libraries)


class ResultsFile:
    """The results file that a recording writes. With a partial `scope`, its rows of other cases are kept.

    With `trusted`, as for a release, an earlier file counts as this build's even without a digest. With `travels`, as
    from a GPU node, a large file is gzipped.
    """

    def __init__(
        self,
        path: Path,
        environment: Environment,
        entries: Sequence[Entry],
        scope: Scope,
        slot: str,
        *,
        trusted: bool,
        travels: bool = False,
    ) -> None:
        self.environment, self.scope, self.slot, self.trusted = environment, scope, slot, trusted
        self.path, self._travels = as_stored(path) if travels else path, travels
        self._origin: Origin | None = None
        self._cases = {entry.info.id: entry.info for entry in entries}
        self._replaced = {entry.info.id for entry in entries if entry.repros}

    def start(self, progress: Progress, *, resume: bool, may_set_aside: bool = True) -> list[Row]:
        """The earlier rows that a resumed recording can keep. Raises if the file cannot take this recording."""
        if not self.path.exists():
            return []
        if not (resume or self.scope.is_partial):
            with suppress(UsageError):  # A damaged file is simply replaced.
                self._warn_of_dropped_cases(read_results(self.path), progress)
            return []
        earlier = read_results(self.path)
        self._other_rows(earlier)
        self._warn_of_dropped_cases(earlier, progress)
        if not resume:
            return []
        kept = [row for row in earlier.results if self._is_of_this_build(row, earlier)]
        differing = differences(earlier.environment, self.environment)
        if earlier.results and not (kept or differing):
            differing = ["the build may have changed, which the file does not identify"]
        if differing:
            self._set_aside("; ".join(differing), progress, may_set_aside)
            return []
        self._note_driver(earlier.environment, progress)
        return kept

    def save(self, rows: Iterable[Row]) -> Results:
        """Write the rows. A subset is merged into the file's current content, which another run may have changed."""
        with exclusively(self.path) if self.scope.is_partial else nullcontext():
            environment, cases, scope, others = self.environment, self._cases, self.scope, []
            earlier = read_results(self.path) if self.scope.is_partial and self.path.exists() else None
            if earlier and (others := self._other_rows(earlier)):
                environment = _merged(earlier.environment, environment)
                cases = {**earlier.case_info, **cases}
                scope = earlier.scope.joined(scope)
            results = assemble(environment, [*others, *rows], cases, self.slot, scope)
            self.path, self._origin = write_results(self.path, results, travels=self._travels), results.origin
        return results

    def save_progress(self, rows: Iterable[Row], new: Sequence[Row]) -> None:
        """Save a checkpoint: the whole file on the first call, and afterwards only the `new` rows, to its log."""
        if self._origin is None:
            self.save(rows)
        else:
            append_rows(self.path, self._origin, new)

    def _other_cases(self, earlier: Results) -> set[str]:
        """Return the earlier cases that a partial recording keeps. Without -k, a recorded tier is replaced whole."""
        scope = self.scope
        libraries = earlier.library_of_case if scope.libraries else {}
        return {
            case.id
            for case in (earlier.case_info.values() if scope.is_partial else ())
            if case.id not in self._replaced
            if scope.keywords
            or case.tier not in scope.tiers
            or (libraries and libraries[case.id] not in scope.libraries)
        }

    def _other_rows(self, earlier: Results) -> list[Row]:
        kept = self._other_cases(earlier)
        others = [row for row in earlier.results if row.case in kept]
        if others and (differing := differences(earlier.environment, self.environment)):
            raise UsageError(
                f"Since {self.path} was recorded, {'; '.join(differing)}. A subset cannot be mixed into it. "
                "Record without -k, --tier and --library, or choose another --name or --out."
            )
        return [replace(row, other_build=not self._is_of_this_build(row, earlier)) for row in others]

    def _is_of_this_build(self, row: Row, earlier: Results) -> bool:
        if self.trusted:
            return not row.other_build
        compared = earlier.environment.builds.keys() & self.environment.builds.keys()
        needed = earlier.environment.subjects_of(row.script.source)
        return not row.other_build and bool(compared) and needed <= compared

    def _note_driver(self, earlier: Environment, progress: Progress) -> None:
        old, new = earlier.gpu, self.environment.gpu
        if old and new and old.driver != new.driver:
            progress.warn(f"The GPU's driver {old.driver} is now {new.driver}. The earlier rows of {self.path} stay.")
        self.environment = _with_earlier_drivers(earlier, self.environment)

    def _set_aside(self, reason: str, progress: Progress, allowed: bool) -> None:
        if not allowed:
            raise UsageError(f"Since {self.path} was recorded, {reason}. It stays as it is; choose another --out.")
        aside = self._keep_a_copy()
        progress.warn(f"Since {self.path} was recorded, {reason}. Starting over; the earlier file is kept as {aside}.")

    def _keep_a_copy(self) -> Path:
        names = (self.path.with_name(f"{self.path.name}.earlier-{number}") for number in count(1))
        return write_results(next(name for name in names if not name.exists()), read_results(self.path))

    def _warn_of_dropped_cases(self, earlier: Results, progress: Progress) -> None:
        staying = self._replaced | self._other_cases(earlier)
        if dropped := [case for case in earlier.case_info if case not in staying]:
            progress.warn(
                f"{self.path} has {counted(len(dropped), 'case')} that this recording lacks: {listed(dropped, 5)}. "
                f"To keep them, give their --cases or --corpus. The earlier file is kept as {self._keep_a_copy()}."
            )


def _merged(old: Environment, new: Environment) -> Environment:
    """Return `new` plus the packages that only `old` looked at, which the kept rows may import."""
    return replace(
        _with_earlier_drivers(old, new),
        packages={**old.packages, **new.packages},
        modules={**old.modules, **new.modules},
        builds={**old.builds, **new.builds},
    )


def _with_earlier_drivers(old: Environment, new: Environment) -> Environment:
    if not (old.gpu and new.gpu):
        return new
    drivers = dict.fromkeys([*old.gpu.earlier_drivers, old.gpu.driver or "unknown"])
    earlier = tuple(driver for driver in drivers if driver != (new.gpu.driver or "unknown"))
    return replace(new, gpu=replace(new.gpu, earlier_drivers=earlier))
