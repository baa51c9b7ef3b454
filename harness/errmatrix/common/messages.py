"""Normalising messages to compare them. Results keep the raw text."""

import re
from functools import lru_cache
from math import log2

from msgspec.structs import replace

from errmatrix.common.model import Outcome

# Messages are cut to this length: nobody reads further, and it bounds the time that any pattern can take.
MAX_COMPARED_CHARACTERS = 4000

SOURCE_FILE = r"(?<![\w./\\:+-])[\w./\\:+<>-]{0,300}\.(?:cpp|cc|cuh?|hpp|h|c)\b\"?(?::\d+|, line \d+)?"
DTYPE_NAMES = (
    r"(?:torch\.|numpy\.|np\.|at::k?|c10::)?(?:(?:b?float|u?int|complex)(?:8|16|32|64|128)(?:_t)?|bool"
    r"|(?:CPU|CUDA|cuda\.)?(?:Long|Int|Short|Char|Byte|Half|Float|Double|Bool|BFloat16|Complex(?:Float|Double))"
    r"(?:Tensor|Type)?|(?:unsigned |signed )?(?:long int|short int|long|short|char|double|float))"
)
DTYPE = rf"\b{DTYPE_NAMES}\b|[<>|][biufcO]\d*\b"
IMAGE_MODES = r"(?:RGB[AXa]?|BGR[AX]?|CMYK|YCbCr|LAB|HSV|L[Aa]?|PA?|F|I)(?:;\w+)?"

# What varies between runs, machines and builds.
NOISE = [
    # C++ frames, and the worker's traceback inside a DataLoader's message
    (r"\n?(?:Exception raised from |C\+\+ CapturedTraceback|frame #\d+: )[\s\S]*", ""),
    (r"(?m)^Original Traceback.*(?:\n[ \t].*)*", ""),
    (r"worker process \d+", "worker process"),
    # CUDA boilerplate, and how full the GPU was
    (r"(?m)^(?:CUDA kernel errors might|For debugging consider|Compile with `TORCH_USE|Search for `cuda).*", ""),
    (r"(?:The CUDA driver logged|Device-side assertion)[\s\S]*", ""),
    (r"(?:GPU \d+ has a total capa|\(GPU \d+; )[\s\S]*", ""),
    (r"block: \[[\d, ]+\], thread: \[[\d, ]+\]", ""),
    # source paths with their line numbers, addresses, and the names that tempfile makes up
    (SOURCE_FILE, "<source>"),
    (r"(?<=\.py\"), line \d+", ""),
    (r"\b0x[0-9a-fA-F]{6,}\b", "<address>"),
    (r"(?<=[/\\])tmp[a-z0-9_]{8}\b", "<temporary>"),
    (r"\s+", " "),
]
# What varies between draws of one case.
PARTICULARS = [
    (r"\b(?:tensor|array)\(\[[^()]*\)", "<shape>"),  # A message may print its whole input.
    (DTYPE, "<dtype>"),
    (rf"\b{IMAGE_MODES}\b", "<n>"),
    (r"(?<![A-Za-z_\d])-?\d+(?:\.\d+)?(?:e[+-]?\d+)?|(?<=\dx)\d+", "<n>"),
    (r"[\[(](?:<n>(?:, ?| x |x)?)*[\])]", "<shape>"),
]
_NOISE = [(re.compile(pattern), mask) for pattern, mask in NOISE]
_PARTICULARS = [(re.compile(pattern), mask) for pattern, mask in PARTICULARS]


@lru_cache(maxsize=16384)
def normalise(message: str) -> str:
    """The message without what changes from run to run."""
    text = message[:MAX_COMPARED_CHARACTERS]
    for pattern, mask in _NOISE:
        text = pattern.sub(mask, text)
    return text.strip()


@lru_cache(maxsize=16384)
def template(message: str) -> str:
    """The normalised message with its numbers, shapes, dtypes and image modes masked too."""
    text = normalise(message)
    for pattern, mask in _PARTICULARS:
        text = pattern.sub(mask, text)
    return text


def as_raised(outcome: Outcome) -> str:
    """Return the outcome's message and assertion unmasked, on one line and without C++ frames."""
    return " ".join(_NOISE[0][0].sub("", " ".join(filter(None, (outcome.message, outcome.assertion)))).split())


def said(outcome: Outcome) -> str:
    """Return the normalised text of a rejection: the message, and on a GPU the assertion and the kernel's output."""
    return " ".join(normalise(part) for part in (outcome.message, outcome.assertion, outcome.detail) if part)


def signature(outcome: Outcome) -> tuple[str, ...]:
    """Return a key to compare outcomes across scripts: the verdict, the exception type and the masked message."""
    if not outcome.has_message:
        return (outcome.verdict,)
    return outcome.verdict, outcome.type or "", template(said(outcome))


def behaviour(outcome: Outcome) -> tuple[str, ...]:
    """Return a key to compare outcomes of one script. Unlike `signature`, it keeps numbers and memory errors."""
    if not outcome.has_message:
        return (outcome.verdict, "memory error") if outcome.memory_error else (outcome.verdict,)
    return outcome.verdict, outcome.type or "", said(outcome)


def quotes_stray_memory(outcome: Outcome, source: str) -> bool:
    """Whether the message quotes a number that was probably read out of bounds.

    That is a huge number, far from any integer limit, from a script with only small ones. Such a script is refused only
    by luck, and may be accepted in another run.
    """
    numbers = map(int, re.findall(r"\b[1-9]\d{9,19}\b", outcome.message or ""))
    is_stray = any(abs(number - 2 ** round(log2(number))) > 2**16 for number in numbers)
    return is_stray and not re.search(r"\d{4}|\*\*|\de\d", source)


def describe(outcome: Outcome) -> str:
    """The outcome in one line, for people."""
    if outcome.memory_error:
        return f"{outcome.memory_error}; then {_describe(replace(outcome, legitimate=False))}"
    return ("partly in eager, after a graph break: " if outcome.graph_break else "") + _describe(outcome)


def with_output(outcome: Outcome) -> str:
    """Describe the outcome, plus what an accepted script printed, which is where a wrong result shows."""
    printed = (outcome.stdout or "").strip() if outcome.kind == "accepted" else ""
    return describe(outcome) + (f", printing {printed}" if printed else "")


def _describe(outcome: Outcome) -> str:
    if outcome.has_message:
        return f"{outcome.type}: {said(outcome) or '(no message)'}"
    if outcome.kind == "accepted":
        if outcome.category == "warned":
            return f"accepted, with {normalise(outcome.warning or '')}"
        word = "accepted legitimately" if outcome.legitimate else "accepted"
        text = f"{word}, returning {outcome.returned}" if outcome.returned else word
        return f"{text}; unlike on the CPU: {outcome.cpu_difference}" if outcome.cpu_difference else text
    if outcome.kind == "crashed":
        return f"crashed ({outcome.signal or said(outcome) or f'exit status {outcome.exit_code}'})"
    if outcome.kind == "hung":
        return "hung"
    if outcome.kind == "unsupported" and outcome.signal:
        return f"the control crashed ({outcome.signal})"
    reason = ": ".join(filter(None, [outcome.type, said(outcome), outcome.signal]))
    whose = "the control or the set-up gives " if outcome.kind == "unsupported" else ""
    return outcome.kind.replace("_", " ") + (f" ({whose}{reason})" if reason else "")
