"""Confirming crashes and acceptances with no harness around them."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from errmatrix.execution.client import Worker
from errmatrix.model import Row
from errmatrix.processes import in_parallel
from errmatrix.scripts import for_device


def confirm_unchecked(worker: Worker, rows: Sequence[Row], times: int) -> list[Row]:
    """Run each unchecked repro `times` times as `python repro.py`, and count the runs that raised nothing."""
    if not times:
        return list(rows)

    def confirm(row: Row) -> Row:
        if row.outcome.verdict != "unchecked":
            return row
        with tempfile.TemporaryDirectory(prefix="errmatrix-") as folder:
            script = Path(folder, "repro.py")
            script.write_text(for_device(row.script, worker.settings.device_type).source, encoding="utf-8")
            agreeing = sum(worker.is_unchecked_in_fresh_interpreter(script) for _ in range(times))
        return replace(row, confirmed=(agreeing, times))

    return in_parallel(confirm, rows, worker.settings.children)
