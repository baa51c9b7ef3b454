"""Starting the harvester in each process of the program. Nothing is traced until the library is imported."""

from __future__ import annotations

import atexit
import contextlib
import os
from typing import Any

from ..watcher import journal, patching
from .calls import append
from .public import Library
from .tracing import Tracer


def start_process(folder: str) -> None:
    journal.folder = folder
    journal.write("started", os.getpid())
    library = Library(journal.read("terms") or [])
    tracer = Tracer(library)

    def imported(module: Any) -> None:
        library.add(module)
        append({"imported": module.__name__, "parent": os.path.dirname(library.homes[-1].rstrip(os.sep))})
        tracer.start()

    @atexit.register
    def end() -> None:
        if library.homes:
            with contextlib.suppress(Exception):
                tracer.stop()
                append({"public": library.operations()})

    def follow_tests(runner: Any) -> None:
        @patching.around(runner, "call_and_report")
        def each_phase(original: Any, *args: Any, **kwargs: Any) -> Any:
            tracer.begin_test()
            return original(*args, **kwargs)

    patching.ImportHooks({"_pytest.runner": follow_tests, **dict.fromkeys(library.tops, imported)}).install()
