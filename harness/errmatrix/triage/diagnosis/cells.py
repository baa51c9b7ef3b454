"""Running a notebook as a program, and giving the findings their cell numbers."""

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
_CELL = re.compile(r"(\.ipynb)#cell(\d+)(:?)", re.IGNORECASE)
# The body of any other cell magic is not Python.
_PYTHON_CELLS = ("%%time", "%%capture", "%%prun")


class _Cell(msgspec.Struct):
    cell_type: str
    source: list[str] | str = ""


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def notebook_command(python: Path, path: Path, journal: Path) -> tuple[list[str], list[str]]:
    """Return the command that runs the notebook, and a note listing the cells whose IPython syntax was dropped."""
    try:
        cells = msgspec.json.decode(read_text(check_script(path), MAX_BYTES), type=_Notebook).cells
    except msgspec.DecodeError as error:
        raise UsageError(f"{path} is not a notebook: {error}. Save it again from Jupyter.") from error
    code, changed = [], []
    for number, cell in enumerate(cells, 1):
        if cell.cell_type == "code":
            source = "".join(cell.source)
            is_python = not source.startswith("%%") or source.split()[0] in _PYTHON_CELLS
            plain = _MAGIC.sub(lambda found: found[1] + (found[2] or "pass"), re.sub(r"\A%%.*", "", source))
            code.append((f"{path.absolute()}#cell{number}", plain if is_python else ""))
            changed += [str(number)] if code[-1][1] != source else []
    notebook = {"path": str(path), "folder": str(path.absolute().parent), "cells": code}
    write_atomically(journal / "cells", msgspec.json.encode(notebook))
    notes = [f"The magics and shell commands of cell {', '.join(changed)} were left out."] if changed else []
    return [str(python), str(INSIDE / "cells.py"), str(journal / "cells")], notes


def name_cells(diagnosis: Diagnosis) -> None:
    """Turn `.ipynb#cellN` paths in the findings into a file and a cell. Cells count from 1, Markdown included."""
    for finding in (*diagnosis.findings, *diagnosis.unrelated):
        finding.facts = [
            _CELL.sub(lambda at: f"{at[1]}, cell {at[2]}{', line ' * len(at[3])}", each) for each in finding.facts
        ]
        for place in (finding, finding.origin):
            if place and place.file and (found := _CELL.search(place.file)):
                place.file, place.cell = place.file[: found.end(1)], int(found[2])
