"""What the controller and the worker share about a batch of draws: its time limit, and how it says where it is."""

from __future__ import annotations

import os
import re

# A batch that has run this long answers for the draws that it has finished.
BATCH_SECONDS = 1.0


def note_step(number: int, *, in_plain: bool) -> None:
    """Write the step that begins to descriptor 1, where it outlives a crash."""
    os.write(1, b"@%d%s\n" % (number, b"p" if in_plain else b"d"))


def last_step(output: str) -> tuple[int, bool]:
    """Return the number of the last draw that began, and whether its plain form was running."""
    number, part = ([("0", "p"), *re.findall(r"@(\d+)([pd])\n", output)])[-1]
    return int(number), part == "p"
