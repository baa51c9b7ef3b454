"""The entry point of `bisect`: resolve the user's arguments, then run the search."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from errmatrix.catalogue.corpus import Entry
from errmatrix.catalogue.lookup import choose_repro, find_case
from errmatrix.catalogue.selection import CaseSelection
from errmatrix.common.errors import UsageError
from errmatrix.common.files import check_script
from errmatrix.common.progress import SILENT, Progress
from errmatrix.results.storage.loading import load_results
from errmatrix.results.storage.published import published_record
from errmatrix.results.storage.record import Record, build_record
from errmatrix.running.environments.layers import parse_selector
from errmatrix.running.environments.releases import Release, releases_between
from errmatrix.running.environments.targets import Target
from errmatrix.running.execution.fleet import Fleet
from errmatrix.running.execution.selection import EnvironmentSelection
from errmatrix.triage.bisection.observer import Observer
from errmatrix.triage.bisection.search import Bisection, Search


def bisect_releases(
    typed: str,
    environments: EnvironmentSelection,
    cases: CaseSelection,
    *,
    repro: str | None = None,
    results: Sequence[Path] = (),
    fresh: bool = False,
    progress: Progress = SILENT,
) -> Bisection:
    """Bisect the case or script that `typed` names."""
    releases, fleet, target_for = _plan(environments, progress)
    source = _case_or_script(typed, repro, cases)
    records = [] if fresh else [published_record(), build_record(load_results(results))]
    if isinstance(source, Entry) and records:
        source = _best_recorded(source, records[0])
    observer = Observer(source, target_for, fleet, records)
    observer.check(target_for(releases[-1]))
    found = Search(releases, observer.observe, observer.cost, progress).run()
    return found if isinstance(source, Path) else replace(found, repro=source.repros[found.script].id)


def _best_recorded(entry: Entry, published: Record) -> Entry:
    """Drop repros recorded under half as often as the most recorded one: they would force releases to be built."""
    rows = (row for row in published.rows if row.case == entry.info.id)
    measured = Counter({row.repro: sum(cell is not None for cell in row.cells) for row in rows})
    enough = max(measured[each.id] for each in entry.repros) / 2
    return replace(entry, repros=tuple(each for each in entry.repros if measured[each.id] >= enough))


def _plan(chosen: EnvironmentSelection, progress: Progress) -> tuple[list[Release], Fleet, Callable[[Release], Target]]:
    """Split the selection into the range of releases, the fixed rest of the environment, and each release's target."""
    ranged_packages = [typed for typed in chosen.package if "==" in typed and ".." in typed]
    libraries = [("torch", typed) for typed in chosen.torch] + [("pillow", typed) for typed in chosen.pillow]
    if len(ranged_packages) == 1 and not any(".." in typed for _, typed in libraries):
        layers = {str(layer.version): layer for layer in parse_selector(ranged_packages[0])}
        if len(layers) < 2:
            raise UsageError(f"--package {ranged_packages[0]} holds one release. Give a wider range.")
        fixed_packages = [each for each in chosen.package if each not in ranged_packages]
        fleet = _fleet(replace(chosen, package=fixed_packages), progress)
        [base] = fleet.targets
        releases = [Release(layer.name, version) for version, layer in layers.items()]
        return releases, fleet, lambda release: Target(base.source, (layers[release.version], *base.layers))
    if len(libraries) != 1 or ranged_packages or chosen.python:
        raise UsageError(
            "bisect needs one range: --torch A..B, --pillow A..B or --package NAME==A..B, such as --torch 2.0..2.16."
        )
    releases = releases_between(*libraries[0])
    fleet = _fleet(replace(chosen, torch=(), pillow=()), progress)
    return releases, fleet, lambda release: Target(release, fleet.targets[0].layers)


def _fleet(chosen: EnvironmentSelection, progress: Progress) -> Fleet:
    fleet = chosen.fleet(progress)
    if len(fleet.devices) > 1:
        raise UsageError(f"bisect follows one device, and --device names {len(fleet.devices)}. Choose one.")
    if len(fleet.modes) > 1:
        raise UsageError(f"bisect follows one mode, and --mode names {len(fleet.modes)}. Choose one.")
    if len(fleet.targets) > 1:
        raise UsageError(f"Beside its range, bisect takes one environment, and {len(fleet.targets)} are selected.")
    return fleet


def _case_or_script(typed: str, repro: str | None, cases: CaseSelection) -> Entry | Path:
    if typed.endswith(".py") or Path(typed).is_file():
        return check_script(Path(typed))
    entry = cases.entry(find_case(cases.ids(), typed))
    if not entry.repros:
        raise UsageError(
            f"{entry.info.id} has no repro yet. Run `errmatrix generate`, then give its folder as --corpus."
        )
    chosen = choose_repro([each.id for each in entry.repros], repro, entry.info.id) if repro else None
    return replace(entry, repros=tuple(each for each in entry.repros if chosen in (None, each.id)))
