"""index.html: one file that holds its data, its style and its script."""

import base64
import json
import zlib
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from errmatrix.common.text import counted
from errmatrix.reporting.report import summary
from errmatrix.reporting.report.coverage import Coverage
from errmatrix.reporting.report.page_data import page_data
from errmatrix.reporting.report.ranking import RootCause
from errmatrix.results.matrix.matrix import Matrix

ASSETS = Path(__file__).with_name("assets")
# Smaller data stays plain, where it can be searched and compared as text.
MOST_PLAIN_BYTES = 2 * 10**6
# They become one module, in this order.
SCRIPTS = [
    "data.js",
    "dom.js",
    "address.js",
    "search.js",
    "selection.js",
    "filters.js",
    "grid.js",
    "matrix.js",
    "detail.js",
    "chart.js",
    "overview.js",
    "findings.js",
    "reports.js",
    "worklist.js",
    "operations.js",
    "tiers.js",
    "modes.js",
    "coverage.js",
    "links.js",
    "main.js",
]


def render_page(matrix: Matrix, causes: Sequence[RootCause] = (), coverage: Coverage | None = None) -> str:
    data = json.dumps(page_data(matrix, causes, coverage), separators=(",", ":"))
    is_compressed = len(data) > MOST_PLAIN_BYTES
    if is_compressed:
        data = base64.b64encode(zlib.compress(data.encode())).decode()
    templates = Environment(
        loader=FileSystemLoader(ASSETS), autoescape=True, undefined=StrictUndefined, keep_trailing_newline=True
    )
    return templates.get_template("index.html").render(
        style=_asset("style.css"),
        theme=_asset("theme.js"),
        script="\n".join(map(_asset, SCRIPTS)),
        # With no `<` left, no text can end the element that holds it.
        data=data.replace("<", "\\u003c"),
        is_compressed=is_compressed,
        matrix=matrix,
        counted=counted,
        has_coverage=coverage is not None,
        cuda_note=None if matrix.measured_cuda else summary.CUDA_NOT_MEASURED,
    )


def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")
