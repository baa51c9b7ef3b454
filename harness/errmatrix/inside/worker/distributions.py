"""Which installed distribution a module belongs to. Python 3.8 has no function for it."""

from __future__ import annotations

import json
import os
import re
from typing import Any


def distribution_of(module: str, home: str) -> tuple[str, str | None]:
    """Return the normalised name and version of a module's distribution, or its own name and None if it has none."""
    from importlib import metadata

    for distribution in metadata.distributions():
        if distribution.metadata["Name"] and _provides(distribution, module, os.path.realpath(home)):
            return _normalised(distribution.metadata["Name"]), distribution.version
    return _normalised(module), None


def version_of(name: str) -> str | None:
    from importlib import metadata

    found = (each for each in metadata.distributions() if _normalised(each.metadata["Name"] or "") == name)
    return next((each.version for each in found), None)


def _provides(distribution: Any, module: str, home: str) -> bool:
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable"):
        from urllib.parse import urlparse
        from urllib.request import url2pathname

        # A project's own venv often lies inside it, with everyone else's modules.
        project = os.path.realpath(url2pathname(urlparse(origin["url"]).path))
        return home.startswith(project + os.sep) and "site-packages" not in home[len(project) :]
    if os.path.dirname(home) != os.path.realpath(str(distribution.locate_file(""))):
        return False
    listed = f"{distribution.read_text('RECORD') or ''}\n{distribution.read_text('top_level.txt') or ''}"
    return bool(re.search(rf"(?m)^{module}(?:[/.]|$)", listed))


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
