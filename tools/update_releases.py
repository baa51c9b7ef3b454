"""Add the releases that the bundled table lacks, each pinned as it resolved in its own week.

    python tools/update_releases.py INDEX_URL

INDEX_URL is a simple index that serves JSON with upload times (PEP 700). Existing rows never change,
because published results depend on them.
"""

import json
import re
import subprocess
import sys
import tempfile
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from packaging.utils import parse_wheel_filename
from packaging.version import Version
from uv import find_uv_bin

from errmatrix.running.environments.builder import BINARY_ONLY

TABLE = Path(__file__).parents[1] / "harness/errmatrix/running/environments/releases.json"
UV = find_uv_bin()
OLDEST = {"torch": Version("1.4"), "pillow": Version("7.0")}
# torch 2.1 imports pkg_resources without declaring setuptools.
COMPANIONS = {"torch": ["torchvision", "pillow", "numpy", "setuptools"], "pillow": ["numpy"]}
# Most wanted first. One Python for as many releases as possible keeps it out of the differences.
PYTHONS = ["3.11", "3.12", "3.10", "3.9", "3.8", "3.13", "3.14"]
# torchvision's wheels follow torch's within days, and once within two weeks (0.5.0 for Python 3.8).
GRACE_DAYS = (3, 14)
# By `sys.platform`, in uv's words.
OTHER_PLATFORMS = {"win32": "x86_64-pc-windows-msvc", "darwin": "aarch64-apple-darwin"}
# torch chooses these itself, and they differ by platform and backend.
PLATFORM_PACKAGES = re.compile(r"nvidia-|cuda-|triton|nccl|cmake|lit$")


@cache
def linux_wheels(index: str, package: str) -> dict[Version, list[tuple[str, str]]]:
    """The Python tag and upload day of each Linux x86-64 wheel, by final release."""
    request = urllib.request.Request(
        f"{index.rstrip('/')}/{package}/", headers={"Accept": "application/vnd.pypi.simple.v1+json"}
    )
    with urllib.request.urlopen(request) as response:
        files = json.load(response)["files"]
    wheels: dict[Version, list[tuple[str, str]]] = {}
    for file in files:
        if re.search(r"-cp3\d+-.*manylinux.*x86_64\.whl$", file["filename"]):
            _, version, _, tags = parse_wheel_filename(file["filename"])
            if not version.is_prerelease:
                python = "3." + next(iter(tags)).interpreter[3:]
                wheels.setdefault(version, []).append((python, file["upload-time"][:10]))
    return wheels


def pythons_for(index: str, package: str, version: Version, until: str) -> list[str]:
    built = {python for python, day in linux_wheels(index, package)[version] if day <= until}
    return [python for python in PYTHONS if python in built]


def resolve(
    index: str, requirements: list[str], python: str, until: str, platform: str = "linux"
) -> dict[str, str] | None:
    command = [UV, "pip", "compile", "-", "--quiet", "--no-header", "--no-annotate", "--python-platform", platform]
    command += ["--default-index", index, "--python-version", python, "--exclude-newer", until]
    command += BINARY_ONLY
    done = subprocess.run(
        command, input="\n".join(requirements), capture_output=True, text=True, cwd=tempfile.gettempdir()
    )
    if done.returncode:
        print(done.stderr, file=sys.stderr)
        return None
    pins = dict(line.split("==") for line in done.stdout.split())
    return {name: version for name, version in pins.items() if not PLATFORM_PACKAGES.match(name)}


def platform_pins(index: str, row: dict[str, Any]) -> dict[str, dict[str, str]]:
    """Where Linux's NumPy does not resolve and another of that date does, as torchvision 0.19.0 needs on Windows."""
    until = str(date.fromisoformat(row["date"]) + timedelta(GRACE_DAYS[-1]))
    pins, python = row["pins"], row["pythons"][0]
    fixed = [f"{name}=={pins[name]}" for name in ("torch", "torchvision", "pillow") if name in pins]
    found = {}
    for name, platform in OTHER_PLATFORMS.items():
        resolves_as_it_is = resolve(index, [*fixed, f"numpy=={pins['numpy']}"], python, until, platform)
        if not resolves_as_it_is and (other := resolve(index, [*fixed, "numpy"], python, until, platform)):
            found[name] = {"numpy": other["numpy"]}
    return found


def derive_row(index: str, library: str, version: Version) -> dict[str, Any]:
    released = min(day for _, day in linux_wheels(index, library)[version])
    # torchvision releases before 0.5 do not pin their torch, so a resolver could fall back to them.
    companions = [f"{name}>=0.5" for name in COMPANIONS[library]]
    candidates = pythons_for(index, library, version, str(date.fromisoformat(released) + timedelta(3)))
    for days, python in product(GRACE_DAYS, candidates):
        until = str(date.fromisoformat(released) + timedelta(days))
        if pins := resolve(index, [f"{library}=={version}", *companions], python, until):
            others = [
                other
                for other in candidates[candidates.index(python) + 1 :]
                if all(other in pythons_for(index, n, Version(pins[n]), until) for n in ("pillow", "numpy"))
            ]
            row: dict[str, Any] = {"library": library, "version": str(version), "date": released}
            row.update(pythons=[python, *others], pins=pins)
            return {**row, "platform_pins": elsewhere} if (elsewhere := platform_pins(index, row)) else row
    raise SystemExit(f"{library} {version} does not resolve on any of Python {', '.join(candidates)}")


def main(index: str) -> None:
    rows = json.loads(TABLE.read_text()) if TABLE.exists() else []
    known = {(row["library"], Version(row["version"])) for row in rows}
    missing = [
        (library, version)
        for library, oldest in OLDEST.items()
        for version in linux_wheels(index, library)
        if version >= oldest and (library, version) not in known
    ]
    with ThreadPoolExecutor(4) as pool:
        for row in pool.map(lambda release: derive_row(index, *release), missing):
            print(row["library"], row["version"], file=sys.stderr)
            rows.append(row)
    rows.sort(key=lambda row: (row["library"], Version(row["version"])))
    scratch = TABLE.with_suffix(".tmp")
    scratch.write_text("[\n" + ",\n".join(json.dumps(row) for row in rows) + "\n]\n")
    scratch.replace(TABLE)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    main(sys.argv[1])
