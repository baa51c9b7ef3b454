"""Running a notebook as a program, and giving the findings their cell numbers."""

import os
import re
from pathlib import Path

import msgspec

from errmatrix.common.errors import UsageError
from errmatrix.common.files import check_script, read_text, write_atomically
from errmatrix.running.programs.launching import INSIDE
from errmatrix.triage.diagnosis.findings import Diagnosis

# Outputs can hold pictures.
MAX_BYTES = 2**29
_MAGIC = re.compile(r"(?m)^([ \t]*)(?:%time +(.*)|[%!][A-Za-z./].*)$")
# The body of any other cell magic is not Python.
_PYTHON_CELLS = ("%%time", "%%capture", "%%prun")


class _Cell(msgspec.Struct):
    cell_type: str
    source: list[str] | str = ""


class _Document(msgspec.Struct):
    cells: list[_Cell]


class Notebook:
    """A notebook's code cells. They count from 1, Markdown included, and each runs under a file name of its own."""

    def __init__(self, path: Path) -> None:
        try:
            cells = msgspec.json.decode(read_text(check_script(path), MAX_BYTES), type=_Document).cells
        except msgspec.DecodeError as error:
            raise UsageError(f"{path} is not a notebook: {error}. Save it again from Jupyter.") from error
        self.path, self.file = path, os.path.abspath(path)
        self.sources = {at: "".join(cell.source) for at, cell in enumerate(cells, 1) if cell.cell_type == "code"}
        self.numbers = {f"{self.file}#cell{number}": number for number in self.sources}

    def command(self, python: Path, journal: Path) -> list[str]:
        code = [(name, _as_python(self.sources[number])) for name, number in self.numbers.items()]
        notebook = {"path": str(self.path), "folder": str(self.path.absolute().parent), "cells": code}
        write_atomically(journal / "cells", msgspec.json.encode(notebook))
        return [str(python), str(INSIDE / "cells.py"), str(journal / "cells")]

    def annotate(self, diagnosis: Diagnosis) -> None:
        """Give each finding its cell, and add a note that lists the cells whose IPython syntax was dropped."""
        if changed := [str(number) for number, source in self.sources.items() if _as_python(source) != source]:
            diagnosis.notes.append(f"The magics and shell commands of cell {', '.join(changed)} were left out.")
        for finding in (*diagnosis.findings, *diagnosis.unrelated):
            for number in self.sources:
                finding.facts = [fact.replace(f"#cell{number}:", f", cell {number}, line ") for fact in finding.facts]
            for place in (finding, finding.origin):
                if place and place.file in self.numbers:
                    place.file, place.cell = self.file, self.numbers[place.file]


def _as_python(source: str) -> str:
    """Return a cell's source without its magics and shell commands."""
    if source.startswith("%%") and source.split()[0] not in _PYTHON_CELLS:
        return ""
    return _MAGIC.sub(lambda found: found[1] + (found[2] or "pass"), re.sub(r"\A%%.*", "", source))
