"""Keeping the paths of one machine, and the values of the user's variables, out of what is recorded."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from errmatrix.inside.capture import LEAST_SECRET

_AS_TYPED = {"<home>": "~", "<cwd>": "."}


class Mask:
    """Replaces local paths, the cache `folder` and the values of the user's `variables` with placeholders."""

    def __init__(self, hello: dict[str, Any], folder: Path, variables: Mapping[str, str]) -> None:
        paths = {path: name for name, path in reversed(hello["prefixes"].items()) if len(path) > 1}
        for module, home in hello["homes"].items():  # A source build or a layer lies outside both prefixes.
            if not home.startswith(tuple(paths)):
                paths[home] = f"<env>/{module}"
        paths = {**_users_folders(), str(folder): "<cache>", **paths}
        self._patterns = [(re.compile(re.escape(hello["scratch"]) + r"(?:[/\\]\d+)?"), "<scratch>")]
        self._patterns.append((re.compile(r"(?<=<scratch>[/\\])tmp[a-z0-9_]{8}\b"), "<temporary>"))
        # Inductor names its kernels' files by a hash of the code and the compiler.
        self._patterns.append((re.compile(r"[^\s'\"(]*torchinductor_[^\s/\\]*(?:[/\\]\w+)*"), "<cache>"))
        # Longest first, since a venv can lie inside its Python's prefix, and that inside the home folder.
        for path in sorted(paths, key=len, reverse=True):
            self._patterns.append((re.compile(rf"(?<![\w.>]){re.escape(path)}(?![\w-]|\.\w)"), paths[path]))
        secrets = {
            spelling: f"<${name}>"
            for name, value in variables.items()
            for spelling in (value, repr(value)[1:-1], *value.splitlines())
            if len(spelling.strip()) >= LEAST_SECRET
        }
        self._secrets = sorted(secrets.items(), key=lambda each: -len(each[0]))

    def apply(self, value: Any, *, as_typed: bool = False) -> Any:
        """With `as_typed`, the home and working folders are written as in a command, for text that suggests one."""
        if isinstance(value, list):
            return [self.apply(item, as_typed=as_typed) for item in value]
        if not isinstance(value, str):
            return value
        for secret, placeholder in self._secrets:
            value = value.replace(secret, placeholder)
        for path, placeholder in self._patterns if "/" in value or "\\" in value else ():
            value = path.sub(_AS_TYPED.get(placeholder, placeholder) if as_typed else placeholder, value)
        return value


def _users_folders() -> dict[str, str]:
    """The placeholder for each spelling of the working folder and of the home folder."""
    found: dict[str, str] = {}
    for placeholder, locate in (("<cwd>", Path.cwd), ("<home>", Path.home)):
        with suppress(OSError, RuntimeError):
            found |= dict.fromkeys([str(locate()), os.path.realpath(locate())], placeholder)
    return {path: placeholder for path, placeholder in found.items() if Path(path).name}
