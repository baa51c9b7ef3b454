"""A private build of Pillow in which any one check in its C can be removed or weakened, without building it again."""

import re
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

from planting import OUR_SUBJECT, Fault

_IF = re.compile(r"\bif \(")
_RAISES = re.compile(
    r"\s*\{([^{}]*(?:PyErr_(?:SetString|Format)\(\s*PyExc_(?:Value|Index)Error|ImagingError_(?:ValueError|Mismatch))[^{}]*)\}"
)
# A condition that calls a function or assigns cannot be evaluated twice.
_HAS_EFFECT = re.compile(r"(?<![=!<>])=(?!=)|\b(?!strcmp|strlen|sizeof)[A-Za-z_]\w*\(|\+\+|#")
_ANOTHER_SUBJECT = re.compile(r"mode|->type|->bands|pixelsize|^!\w+$")
# These run only on files, fonts and screens, of which no repro has any.
_LEFT_OUT = re.compile(r"Decode|_imagingft|_imagingcms|_avif|_webp|display|Dib|tk")
_HEAD = """#include <stdio.h>
static int planted(int number) {{
    int chosen = -1;
    FILE *file = fopen("{folder}/fault", "r");
    if (fscanf(file, "%d", &chosen)) {{}}
    fclose(file);
    return chosen == number;
}}
static int reached(void) {{ return !fclose(fopen("{folder}/reached", "w")); }}
static int met(const char *check) {{ return printf("%s", check) && !fflush(stdout); }}
"""


def plant_in_c(python: Path, version: str, folder: Path) -> list[Fault]:
    """Build that version into `folder`. A check that fails prints its `frame`; the switches are those of `plant`."""
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary", "pillow"]
    subprocess.run([*pip, "--dest", folder, f"pillow=={version}"], check=True)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder / "source", filter="data")
    [project] = (folder / "source").iterdir()
    (folder / "fault").write_text("")
    faults: list[Fault] = []
    for path in sorted(each for each in (project / "src").rglob("*.c") if not _LEFT_OUT.search(each.name)):
        text = path.read_text()
        for start, end, body in reversed(list(_guards(text))):
            condition, line = " ".join(text[start:end].split()), text.count("\n", 0, start) + 1
            frame, missed = f"<{path.name}:{line}>", []
            for weaker, lost in _weaker(condition):
                parts = [each for each in lost.split(" || ") if not _ANOTHER_SUBJECT.search(each)]
                is_ours = bool(parts and OUR_SUBJECT.search(condition + body))
                missed.append(f"(planted({len(faults)}) && !({weaker}) && reached())")
                faults.append(Fault(len(faults), frame, line, condition, weaker, is_ours))
            text = f'{text[:start]}({condition}) && met("{frame}") && !({" || ".join(missed)}){text[end:]}'
        path.write_text("#define _GNU_SOURCE 1\n" + _HEAD.format(folder=folder) + text)
    install = [
        sys.executable,
        "-m",
        "uv",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-cache",
        "--python",
        str(python),
    ]
    subprocess.run([*install, "--target", folder, project], check=True)
    return faults


def _guards(text: str) -> Iterator[tuple[int, int, str]]:
    """Where the condition of each `if` that only raises starts and ends, and its body."""
    for found in _IF.finditer(text):
        end, depth = found.end(), 1
        while depth:
            depth += {"(": 1, ")": -1}.get(text[end], 0)
            end += 1
        if (body := _RAISES.match(text, end)) and not _HAS_EFFECT.search(text[found.end() : end]):
            yield found.end(), end - 1, body[1]


def _weaker(condition: str) -> Iterator[tuple[str, str]]:
    """Removed; without one of its alternatives; and off by one. Each comes with the part that it loses."""
    yield "0", condition
    parts = condition.split(" || ")
    if len(parts) > 1 and all(each.count("(") == each.count(")") for each in parts):
        for at, lost in enumerate(parts):
            yield " || ".join(parts[:at] + parts[at + 1 :]), lost
    for found in re.finditer(r"(?<![<>])[<>]=", condition):
        yield condition[: found.end() - 1] + condition[found.end() :], condition
