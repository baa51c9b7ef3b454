"""The package index that the user configured, for uv or else for pip."""

import os
import re
import sys
from functools import cache
from pathlib import Path

from packaging.version import Version
from platformdirs import site_config_path

from errmatrix.common.errors import EnvironmentFailure, UsageError
from errmatrix.common.files import read_toml
from errmatrix.common.processes import run_tool
from errmatrix.common.scripts import literal

# pip's settings, and the variables that tell uv the same.
UV_VARIABLES = {
    "index-url": "UV_DEFAULT_INDEX",
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "trusted-host": "UV_INSECURE_HOST",
    "proxy": "ALL_PROXY",
}
# Of pip's sections, a later one overrides an earlier one.
PIP_SECTIONS = ("global", "install", ":env:")
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]


def settings_from_pip() -> dict[str, str]:
    """Return the environment variables that give uv the user's pip settings. uv's own index takes precedence."""
    configured = _pip_settings()
    variables = {name: " ".join(configured[key].split()) for key, name in UV_VARIABLES.items() if configured.get(key)}
    if _uv_index():
        variables.pop("UV_DEFAULT_INDEX", None)
        return {name: value for name, value in variables.items() if name not in os.environ}
    if hosts := variables.get("UV_INSECURE_HOST"):
        variables["UV_INSECURE_HOST"] = f"{os.environ.get('UV_INSECURE_HOST', '')} {hosts}".strip()
    return variables


@cache
def _pip_settings() -> dict[str, str]:
    """Return pip's index settings by asking pip, which alone knows where its files are and how to read them."""
    _, output, _ = run_tool([*PIP, "config", "list"], Path.cwd(), {**os.environ, "PIP_QUIET": "0"})
    listed = dict(re.findall(r"(?m)^(\S+?)=(['\"].*['\"])\s*$", output))
    return {
        key: str(literal(listed[f"{section}.{key}"]))
        for section in PIP_SECTIONS
        for key in UV_VARIABLES
        if f"{section}.{key}" in listed
    }


def _uv_index() -> str | None:
    """Return the URL of the default index in uv's settings, if there is one. Extra indexes do not count."""
    if named := os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL"):
        return named
    for file in _uv_files():
        settings = read_toml(file) if file.is_file() else {}
        defaults = [index.get("url") for index in settings.get("index", []) if index.get("default")]
        for url in (settings.get("pip", {}).get("index-url"), *defaults, settings.get("index-url")):
            if url:
                return str(url)
    return None


def _uv_files() -> list[Path]:
    if named := os.environ.get("UV_CONFIG_FILE"):
        return [Path(named)]
    user = os.environ.get("APPDATA" if sys.platform == "win32" else "XDG_CONFIG_HOME") or Path.home() / ".config"
    return [folder / "uv.toml" for folder in (Path(user, "uv"), site_config_path("uv", False), Path("/etc/uv"))]


def versions_on_index(name: str) -> list[Version]:
    """A package's final releases, oldest first."""
    index = [f"--index-url={url}"] if (url := _uv_index()) else []
    command = [*PIP, "index", "versions", "--ignore-requires-python", "--retries=1", *index, name]
    _, output, errors = run_tool(command, Path.cwd(), {**os.environ, "PIP_QUIET": "0"})
    if listed := re.search(r"Available versions: (.*)", output):
        return sorted(map(Version, re.findall(r"[^,\s]+", listed[1])))
    if "Retrying" in errors or "No matching distribution" not in errors:
        raise EnvironmentFailure(f"Cannot list the releases of {name}. Check the network and your index settings.")
    raise UsageError(f"--package {name}: the index has no package of that name. Check the spelling.")
