"""What the frames before a message say about the operation that raised it."""

import re
from collections.abc import Iterable

# How far before a message its last frames can lie.
FRAMES_REACH = 2500
# Every layer is called through this file.
_ANY_LAYER = "torch/nn/modules/module.py"


def frame_support(operation: str, recorded: Iterable[str], frames: str) -> float:
    """1 or more if the frames show the operation, and the nearer the more. Below 1 is only a hint."""
    name = operation.rpartition(".")[2]
    if name in ("__getitem__", "__setitem__"):
        return _subscript_hint(name, frames)
    # A hard wrap can fall inside a name.
    places = (_calls(name, frames) or _calls(name, frames.replace("\n", ""))) + recorded_frames(recorded, frames)
    return 1 + max(places) / (len(frames) + 1) + 0.01 * len(places[:4]) if places else 0


def recorded_frames(recorded: Iterable[str], frames: str) -> list[int]:
    """Where each recorded `file:function` last stands, in Python's, IPython's or Rich's layout."""
    places = []
    for file, _, function in (frame.partition(":") for frame in recorded if not frame.startswith(_ANY_LAYER)):
        path = r"[/\\]".join(map(re.escape, file.split("/")))
        pattern = rf"{path}\W{{1,9}}(?:line )?[\d\W]{{0,80}}in (?:\w+\.)?{re.escape(function)}\b"
        places += [found.end() - 1 for found in re.finditer(pattern, frames)][-1:]
    return places


def _calls(name: str, frames: str) -> list[int]:
    stem = re.escape(name.rstrip("_"))
    call, frame = rf"(?<![A-Za-z_])(?<!def ){stem}(?:_nd|_loss)?_?\(", rf"\bin {stem}\b"
    return [found.end() for found in re.finditer(f"{call}|{frame}", frames)]


def _subscript_hint(name: str, frames: str) -> float:
    """Square brackets leave no frame, only a line of the user's code."""
    last_lines = "\n".join([line for line in frames.splitlines() if re.search("[a-z]", line)][-2:])
    if not re.search(r"\w\[", last_lines):
        return 0
    assigns = bool(re.search(r"\] *[-+*/]?= ", last_lines))
    return 0.7 if assigns == (name == "__setitem__") else 0.5
