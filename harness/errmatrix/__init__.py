"""A reproducible benchmark of the errors that PyTorch, torchvision and Pillow give.

The names here are the public API. They load on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from errmatrix.catalogue.case import Call, case, cases
    from errmatrix.catalogue.misuse import Misuse, either, require, wrong
    from errmatrix.comparison.gate import check
    from errmatrix.errors import EnvironmentFailure, ErrmatrixError, UsageError
    from errmatrix.grading.grader import Grade, grade
    from errmatrix.model import Facts, Outcome
    from errmatrix.results import load_results
    from errmatrix.triage.explain import explain

_EXPORTS = {
    "catalogue.case": ["Call", "case", "cases"],
    "catalogue.misuse": ["Misuse", "either", "require", "wrong"],
    "comparison.gate": ["check"],
    "errors": ["EnvironmentFailure", "ErrmatrixError", "UsageError"],
    "grading.grader": ["Grade", "grade"],
    "model": ["Facts", "Outcome"],
    "results": ["load_results"],
    "triage.explain": ["explain"],
}

__all__ = [
    "Call",
    "EnvironmentFailure",
    "ErrmatrixError",
    "Facts",
    "Grade",
    "Misuse",
    "Outcome",
    "UsageError",
    "case",
    "cases",
    "check",
    "either",
    "explain",
    "grade",
    "load_results",
    "require",
    "wrong",
]


def __getattr__(name: str) -> object:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"errmatrix.{module}"), name)
    raise AttributeError(f"module 'errmatrix' has no attribute {name!r}")
