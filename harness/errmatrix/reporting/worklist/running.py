"""Building the worklist from results files."""

from collections.abc import Sequence
from pathlib import Path

from errmatrix.common.errors import raise_worst
from errmatrix.common.progress import Progress
from errmatrix.reporting.worklist.entries import Check, newest_results, of_library, rank_checks
from errmatrix.reporting.worklist.places import measure_places
from errmatrix.results.matrix.matrix import load_matrix, published_matrix
from errmatrix.results.storage.published import is_published
from errmatrix.running.execution.permissions import Permissions
from errmatrix.running.execution.selection import EnvironmentSelection


def build_worklist(
    results: Sequence[Path | str],
    library: str | None,
    since: Sequence[Path | str],
    python: str | None,
    progress: Progress,
    permissions: Permissions,
) -> list[Check]:
    """Return the ranked checks of the results, compared with `since` or else the newest published releases."""
    matrix = load_matrix(results)
    recordings, places = newest_results(matrix), None
    is_own = not all(map(is_published, results))
    earlier = newest_results(load_matrix(since) if since else published_matrix()) if since or is_own else []
    if python:
        fleet = EnvironmentSelection(python=[python], permissions=permissions).fleet(progress)
        with progress.task("Finding where each error is raised"):
            places = measure_places(fleet, [row for each in recordings for row in each.results])
        raise_worst(fleet.failures)
    checks = rank_checks(recordings, [published_matrix(), matrix] if results else [matrix], earlier, places)
    return of_library(checks, library, recordings) if library else checks
