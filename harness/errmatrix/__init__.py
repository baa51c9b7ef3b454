"""A reproducible benchmark of the errors that PyTorch, torchvision and Pillow give.

The names here are the public API. They load on first use, so that the command line starts quickly.
"""

__version__ = "0.3.0"

# Not imported from typing: until the command line has started, a Ctrl-C prints a traceback.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from errmatrix.api import (
        bisect,
        check,
        diagnose,
        generate,
        harvest,
        list_cases,
        probe,
        record,
        report,
        run,
        show,
        try_,
        update,
        worklist,
    )
    from errmatrix.catalogue.declaring import Call, add_case, case, cases
    from errmatrix.catalogue.misuse import Misuse, either, require, wrong
    from errmatrix.common.bug_reports import BugReport
    from errmatrix.common.errors import EnvironmentFailure, ErrmatrixError, UsageError
    from errmatrix.common.model import Facts, Outcome
    from errmatrix.results.grading.grader import Grade, grade
    from errmatrix.results.storage.loading import load_results
    from errmatrix.triage.explanation.matching import explain

# Where each name is, unless it is in `api`.
_HOMES = {
    "catalogue.declaring": ["Call", "add_case", "case", "cases"],
    "catalogue.misuse": ["Misuse", "either", "require", "wrong"],
    "common.bug_reports": ["BugReport"],
    "common.errors": ["EnvironmentFailure", "ErrmatrixError", "UsageError"],
    "results.grading.grader": ["Grade", "grade"],
    "common.model": ["Facts", "Outcome"],
    "results.storage.loading": ["load_results"],
    "triage.explanation.matching": ["explain"],
}

__all__ = [
    "BugReport",
    "Call",
    "EnvironmentFailure",
    "ErrmatrixError",
    "Facts",
    "Grade",
    "Misuse",
    "Outcome",
    "UsageError",
    "add_case",
    "bisect",
    "case",
    "cases",
    "check",
    "diagnose",
    "either",
    "explain",
    "generate",
    "grade",
    "harvest",
    "list_cases",
    "load_results",
    "probe",
    "record",
    "report",
    "require",
    "run",
    "show",
    "try_",
    "update",
    "worklist",
    "wrong",
]


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name not in __all__:
        raise AttributeError(f"module 'errmatrix' has no attribute {name!r}")
    home = next((module for module, names in _HOMES.items() if name in names), "api")
    return getattr(import_module(f"errmatrix.{home}"), name)
