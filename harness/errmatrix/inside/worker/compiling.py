"""What `torch.compile` does in a child: whether it is at work right now, and whether it gave up on a graph."""

from __future__ import annotations

import re
import signal
import sys
from types import FrameType

from .describe import clip
from .system import send

# Ignored unless it is handled, so the server may send it to any child.
QUESTION = getattr(signal, "SIGURG", None)
_COMPILER = re.compile(
    r"torch.(?:_dynamo.(?:convert_frame|__init__)|_inductor.(?:compile_fx|codecache|cpp_builder|__init__))\.py$"
)


def answer_questions(replies: int) -> None:
    """Reply to the QUESTION signal while `torch.compile` is at work. In a hung kernel the handler never runs."""

    def answer(_: int, frame: FrameType | None) -> None:
        while frame and not _COMPILER.search(frame.f_code.co_filename):
            frame = frame.f_back
        if frame:
            send(replies, {"compiling": True})

    if QUESTION:
        signal.signal(QUESTION, answer)


def take_graph_break() -> str | None:
    """Return Dynamo's first reason for running part of the script in eager mode, if any, and clear its counters."""
    counters = getattr(sys.modules.get("torch._dynamo.utils"), "counters", {})
    reasons = [*counters.get("graph_break", ()), *counters.get("unimplemented", ())]
    counters.clear()
    return clip(str(reasons[0]).strip().partition("\n")[0], 200) if reasons else None
