"""The bundle's `__main__`. It runs on whatever Python the node has, so it uses old syntax and no package."""

import json
import os
import platform
import sys
import tempfile
import zipfile


def main() -> None:
    with zipfile.ZipFile(os.path.dirname(__file__)) as bundle, tempfile.TemporaryDirectory(
        prefix="errmatrix-"
    ) as folder:
        wanted = json.loads(bundle.read("bundle.json"))
        python = ".".join(map(str, sys.version_info[:2]))
        machine = f"{platform.system()}-{platform.machine()}".lower()
        if (python, machine) != (wanted["python"], wanted["platform"]):
            sys.stderr.write(
                f"error: this bundle is for Python {wanted['python']} on {wanted['platform']}, and this is Python "
                f"{python} on {machine}. Run it with that Python and name the one to measure with --python, or make "
                "another with `errmatrix bundle --python-version VERSION --platform PLATFORM`.\n"
            )
            sys.exit(2)
        # Native modules cannot be imported from an archive. Only this process sees the folder: the scripts do not.
        bundle.extractall(folder)
        sys.path[0] = os.path.join(folder, "lib")
        os.environ.setdefault("ERRMATRIX_CACHE_DIR", os.path.join(folder, "cache"))
        sys.argv.insert(1, "gpu")

        from errmatrix.cli import main as run

        run()


if __name__ == "__main__":
    main()
