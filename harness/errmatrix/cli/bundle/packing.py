"""`bundle`: one file that holds errmatrix, its corpus, the GPU tests and the packages that they need."""

import io
import json
import re
import shutil
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from errmatrix.catalogue.corpus import builtin_folder
from errmatrix.common.errors import UsageError
from errmatrix.common.files import write_atomically
from errmatrix.running.environments.builder import BuildOptions
from errmatrix.running.environments.installer import Installer

PACKAGE = Path(__file__).parents[2]
# The node measures an interpreter that exists, and builds none, and it explains no log.
NOT_NEEDED = ("uv", "pip", "rapidfuzz")
# An old glibc, since GPU clusters are upgraded slowly.
PLATFORMS = {"linux-x86_64": "x86_64-manylinux_2_28", "linux-aarch64": "aarch64-manylinux_2_28"}
OLDEST_CONTROLLER = 11
_NOT_PACKED = shutil.ignore_patterns("__pycache__")


def write_bundle(path: Path, python_version: str, platform: str) -> None:
    """Run the file as `python FILE`."""
    version = re.fullmatch(r"3\.(\d+)(?:\.\d+)?", python_version.strip())
    if not version or int(version[1]) < OLDEST_CONTROLLER:
        raise UsageError(
            f"--python-version {python_version!r} cannot run errmatrix. Give 3.{OLDEST_CONTROLLER} or later; "
            "on the node, --python can name an older interpreter to measure."
        )
    if platform not in PLATFORMS:
        raise UsageError(f"--platform {platform!r} is not supported. Use {' or '.join(PLATFORMS)}.")
    python = f"3.{version[1]}"
    with tempfile.TemporaryDirectory(prefix="errmatrix-") as name:
        workdir = Path(name)
        content = workdir / "content"
        flags = [f"--python-version={python}", f"--python-platform={PLATFORMS[platform]}", "--only-binary=:all:"]
        installer = Installer(workdir, BuildOptions().downloads(workdir))
        installer.run("the bundle", "pip", "install", "--target=content/lib", *flags, *_requirements())
        shutil.rmtree(content / "lib" / "bin", ignore_errors=True)
        shutil.copytree(PACKAGE, content / "lib" / "errmatrix", ignore=_NOT_PACKED)
        shutil.copytree(
            builtin_folder(), content / "lib" / "errmatrix" / "_cases", ignore=_NOT_PACKED, dirs_exist_ok=True
        )
        shutil.copy(Path(__file__).with_name("bootstrap.py"), content / "__main__.py")
        (content / "bundle.json").write_text(json.dumps({"python": python, "platform": platform}))
        write_atomically(path, _zipped(content))


def _requirements() -> list[str]:
    declared = map(Requirement, metadata.requires("errmatrix") or ())
    needed = [each for each in declared if not each.marker or each.marker.evaluate({"extra": "pytest"})]
    return [f"{each.name}{each.specifier}" for each in needed if each.name not in NOT_NEEDED]


def _zipped(folder: Path) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=9, strict_timestamps=False) as writer:
        for file in sorted(folder.rglob("*")):
            if file.is_file():
                writer.write(file, file.relative_to(folder))
    return archive.getvalue()
