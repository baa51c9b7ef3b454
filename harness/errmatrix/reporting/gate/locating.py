"""The line of the library's check behind a change, and that line's file in the repository under test."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from errmatrix.common.model import Row
from errmatrix.reporting.gate.report import Difference
from errmatrix.reporting.worklist.places import SourceLine, native_places, place_for, place_of
from errmatrix.running.execution.client import Worker

# Where repositories keep their packages.
SOURCE_FOLDERS = ("", "src", "python", "lib")


def locations(difference: Difference) -> tuple[SourceLine | None, SourceLine | None]:
    """Return where the old and the new error were raised. A side that raised none has None.

    Where a baseline lacks the line, it is that of the same error in the newest published release.
    """
    old, new = difference.old, difference.new
    was = place_for(old, difference.old_environment) if old.outcome.kind == "raised" else None
    now = difference.place or (place_for(new, difference.environment) if new.outcome.kind == "raised" else None)
    if now and now.version != difference.environment.version_of(now.library):
        now = place_of(new.outcome, difference.environment)
    return was, now


def location(difference: Difference) -> SourceLine | None:
    """Return the line of the new check, or else the one on which the old check stood."""
    old, new = locations(difference)
    return new or old


def measure_native_lines(worker: Worker, rows: Sequence[Row]) -> dict[str, SourceLine]:
    """Return the C++ lines that refuse these repros. torch tells them only to a process that starts with a switch."""
    refused = [row for row in rows if row.outcome.kind == "raised"]
    if not any("torch" in worker.environment.subjects_of(row.script.source) for row in refused):
        return {}
    with Worker(worker.interpreter, replace(worker.settings, shows_native_places=True), label=worker.label) as showing:
        return native_places(showing, refused)


def in_repository(place: SourceLine, root: Path) -> str | None:
    """Return a line's file relative to a checkout, or None if the checkout has no such file."""
    paths = (Path(folder, place.file) for folder in SOURCE_FOLDERS)
    return next((path.as_posix() for path in paths if ".." not in path.parts and (root / path).is_file()), None)
