"""Keeping the paths of one machine out of what is recorded."""

import re
from typing import Any


class PathMask:
    """Built from a server's hello."""

    def __init__(self, hello: dict[str, Any]) -> None:
        paths = {path: name for name, path in reversed(hello["prefixes"].items()) if len(path) > 1}
        for module, home in hello["homes"].items():  # A source build or a layer lies outside both prefixes.
            if not home.startswith(tuple(paths)):
                paths[home] = f"<env>/{module}"
        self._patterns = [(re.compile(re.escape(hello["scratch"]) + r"(?:[/\\]\d+)?"), "<scratch>")]
        self._patterns.append((re.compile(r"(?<=<scratch>[/\\])tmp[a-z0-9_]{8}\b"), "<temporary>"))
        # Inductor names its kernels' files by a hash of the code and the compiler.
        self._patterns.append((re.compile(r"[^\s'\"(]*torchinductor_[^\s/\\]*(?:[/\\]\w+)*"), "<cache>"))
        # Longest first, since a venv can lie inside its Python's prefix.
        for path in sorted(paths, key=len, reverse=True):
            self._patterns.append((re.compile(rf"(?<![\w.>]){re.escape(path)}(?![\w.-])"), paths[path]))

    def apply(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.apply(item) for item in value]
        if isinstance(value, str) and ("/" in value or "\\" in value):
            for path, placeholder in self._patterns:
                value = path.sub(placeholder, value)
        return value
