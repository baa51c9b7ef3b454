"""Writing a matrix's files."""

from collections.abc import Sequence
from pathlib import Path

from errmatrix.common.files import as_stored, write_atomically, write_for_travel
from errmatrix.reporting.report.as_json import render_json
from errmatrix.reporting.report.coverage import Coverage
from errmatrix.reporting.report.markdown import render_markdown
from errmatrix.reporting.report.page import render_page
from errmatrix.reporting.report.ranking import RootCause
from errmatrix.results.matrix.matrix import Matrix


def write_report(
    matrix: Matrix,
    out: Path,
    causes: Sequence[RootCause] = (),
    coverage: Coverage | None = None,
    *,
    travels: bool = False,
) -> dict[str, Path]:
    """Write matrix.json, matrix.md and index.html, and return their paths.

    All are rendered first, so a failure leaves the old set whole. With `travels`, a large file is gzipped.
    """
    files = {
        "json": (out / "matrix.json", render_json(matrix)),
        "markdown": (out / "matrix.md", render_markdown(matrix)),
        "page": (out / "index.html", render_page(matrix, causes, coverage)),
    }
    for path, content in files.values():
        (write_for_travel if travels else write_atomically)(path, content)
    return {name: as_stored(path) for name, (path, _) in files.items()}
