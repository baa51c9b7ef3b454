"""`diagnose` for a block of code in the current interpreter."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import TracebackType
from typing import Any

from errmatrix.common.errors import UsageError
from errmatrix.common.files import make_folder
from errmatrix.common.text import for_terminal
from errmatrix.inside.watcher import failures, hiding, journal, patching, session
from errmatrix.running.programs.launching import journal_folder, search_path
from errmatrix.triage.diagnosis.collecting import collect
from errmatrix.triage.diagnosis.findings import Diagnosis
from errmatrix.triage.diagnosis.formats import diagnosis_text
from errmatrix.triage.diagnosis.running import complete


class WatchedBlock:
    """Watch a `with` block as `errmatrix diagnose` watches a program, and print what was found when it ends.

    The `as` target is a `Diagnosis`, filled in on exit. Exceptions propagate. Repros are written only with `out`.
    """

    def __init__(self, *, out: Path | str | None = None, quiet: bool = False) -> None:
        self._out, self._quiet = None if out is None else Path(out), quiet

    def __enter__(self) -> Diagnosis:
        if journal.is_open() or "_errmatrix.watcher" in sys.modules:
            raise UsageError(
                "This code is being diagnosed already. Use one `with errmatrix.diagnose()`, or the command."
            )
        if self._out:
            make_folder(self._out)
        self._diagnosis = Diagnosis()
        with ExitStack() as files, ExitStack() as watching:
            self._journal = files.enter_context(journal_folder())
            watching.enter_context(_inherited(self._journal))
            watching.callback(session.stop)
            session.start(str(self._journal))
            variables = sys._getframe(1).f_globals
            watching.callback(_rebind, variables, _rebind(variables, patching.wrappers))
            self._files, self._watching = files.pop_all(), watching.pop_all()
        return self._diagnosis

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        with self._files:
            with self._watching:
                failures.report(error)
            found = collect(self._journal, 1 if isinstance(error, Exception) else 0)
        hiding.tidy(error)
        if error is not None:  # It holds the tensors of the call.
            vars(error).pop(failures.ATTRIBUTE, None)
        diagnosis = self._diagnosis
        diagnosis.findings, diagnosis.unrelated, diagnosis.notes = found.findings, found.unrelated, found.notes
        diagnosis.is_whole = found.is_whole
        problems = complete(diagnosis, Path(sys.executable), self._out)
        diagnosis.notes += map(str, problems)
        text = "\n".join(filter(None, [diagnosis_text(diagnosis), *(f"note: {note}" for note in diagnosis.notes)]))
        if text and not self._quiet:
            print(for_terminal(text))


@contextmanager
def _inherited(folder: Path) -> Iterator[None]:
    """Set PYTHONPATH for the block, so that worker processes spawned in it are watched too."""
    before = os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = search_path(folder)
    try:
        yield
    finally:
        if before is None:
            os.environ.pop("PYTHONPATH", None)
        else:
            os.environ["PYTHONPATH"] = before


def _rebind(variables: dict[str, Any], replacements: dict[int, Any]) -> dict[int, Any]:
    """Replace variables by their value's id, to reach functions that a cell imported by name. Return the undo map."""
    replaced = {name: value for name, value in variables.items() if id(value) in replacements}
    variables.update({name: replacements[id(value)] for name, value in replaced.items()})
    return {id(replacements[id(value)]): value for value in replaced.values()}
