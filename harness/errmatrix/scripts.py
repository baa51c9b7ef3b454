"""What can be read from a script's text, and the same script for a GPU."""

import ast
import re
from difflib import unified_diff
from functools import lru_cache

from msgspec.structs import replace

from errmatrix.model import Script

PACKAGE_OF_MODULE = {"torch": "torch", "torchvision": "torchvision", "PIL": "pillow", "numpy": "numpy"}
SYNCHRONIZE = "torch.cuda.synchronize()"
# Calls that take `device=`. Whatever is computed from their results follows them to the device.
_FACTORY = re.compile(
    r"torch\.(tensor|as_tensor|zeros|ones|empty|empty_strided|full|arange|linspace|eye|rand|randn|randint"
    r"|randperm|sparse_\w+_tensor)"
)
_LAYER = re.compile(r"(torch\.)?nn\.[A-Z]\w+")


def packages_of(source: str) -> frozenset[str]:
    """The measured packages that a script imports."""
    modules = re.findall(r"^(?:import|from) (\w+)", source, re.MULTILINE)
    return frozenset(PACKAGE_OF_MODULE[module] for module in modules if module in PACKAGE_OF_MODULE)


def fix_diff(source: str, control: str) -> list[str]:
    """The lines that the control removes and adds, each behind its `-` or `+`."""
    lines = list(unified_diff(source.splitlines(), control.splitlines(), n=0, lineterm=""))[2:]
    return [f"{line[0]} {line[1:].strip()}" for line in lines if not line.startswith("@@")]


def for_device(script: Script, device: str) -> Script:
    """The script as it runs on `device`. Its wrong call stays on the same line."""
    if device == "cpu":
        return script
    return replace(script, source=_on_cuda(script.source, script.line))


@lru_cache(maxsize=4096)
def _on_cuda(source: str, call_line: int) -> str:
    """Make tensors on the GPU, and synchronise after the wrong call and at the end."""
    tree = ast.parse(source)
    lines = [line.encode() for line in source.splitlines()]
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda node: (node.end_lineno or 0, node.end_col_offset or 0), reverse=True):
        name, row, end = ast.unparse(call.func), (call.end_lineno or 0) - 1, call.end_col_offset or 0
        if any(keyword.arg == "device" for keyword in call.keywords):
            continue
        if _FACTORY.fullmatch(name):
            before = b"".join([*lines[:row], lines[row][: end - 1]]).rstrip()
            comma = b"" if before.endswith((b",", b"(")) else b", "
            lines[row] = lines[row][: end - 1] + comma + b'device="cuda"' + lines[row][end - 1 :]
        elif _LAYER.fullmatch(name):
            lines[row] = lines[row][:end] + b".cuda()" + lines[row][end:]
    ends = {statement.end_lineno or 0 for statement in tree.body if statement.lineno == call_line}
    for end in sorted(ends | {len(lines)}, reverse=True):
        lines.insert(end, SYNCHRONIZE.encode())
    return b"\n".join(lines).decode() + "\n"


def source_on(script: Script, device: str) -> str:
    """For showing a script from a results file, whose text may be anything."""
    try:
        return for_device(script, device).source
    except (SyntaxError, ValueError, RecursionError):
        return script.source
