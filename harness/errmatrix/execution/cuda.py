"""Reading CUDA failures: assertion lines on standard error, and errors that kill the context."""

import re
from collections import Counter
from dataclasses import dataclass

from msgspec.structs import replace

from errmatrix.model import Outcome

# Backticks are optional because pastes lose them. An expression never runs into another writer's line.
_EXPRESSION = re.compile(r"Assertion `?((?:(?!Assertion |block: \[|\.cuh?:\d)[^`\n]){1,300}?)`? failed")
_PLACE = re.compile(r"([\w-]{1,80}\.(?:cuh?|h)):\d+: (?:((?:(?!\.cuh?:\d)[^\n]){1,2000}?): )?block: \[")
_THREAD_LINE = re.compile(r"block: \[|thread: \[|Assertion .* failed|\.cuh?:\d")
_DEVICE_ASSERT = re.compile(r"device-side assert|cudaErrorAssert|cuda runtime error \((?:59|710)\)")
# The kernel ran on with the bad input: nothing checked it.
_MEMORY_FAULT = re.compile(
    r"illegal memory access|misaligned address|unspecified launch failure|illegal instruction"
    r"|cudaError(?:IllegalAddress|MisalignedAddress|LaunchFailure)"
)


@dataclass(frozen=True)
class Assertion:
    kernel: str | None
    expression: str

    def __str__(self) -> str:
        text = f"Assertion `{self.expression}` failed."
        return f"{self.kernel}: {text}" if self.kernel else text


def find_assertion(text: str) -> Assertion | None:
    """The one assertion behind any number of per-thread lines, whole or interleaved."""
    if "thread: [" not in text:
        return None
    expressions = Counter(_EXPRESSION.findall(text))
    if not expressions:
        return None
    places = Counter(_kernel_name(file, function) for file, function in _PLACE.findall(text))
    return Assertion(_commonest(places) if places else None, _commonest(expressions))


def _commonest(counts: Counter[str]) -> str:
    """Thread order is unstable, so ties are broken by the text."""
    return min(counts, key=lambda text: (-counts[text], text))


def _kernel_name(file: str, function: str) -> str:
    """Windows prints no function and a lambda's has no name; the file then stands for the kernel."""
    if not function or "operator()" in function or "lambda" in function:
        return file.rpartition(".")[0]
    while (bare := re.sub(r"<[^<>]*>|\(anonymous namespace\)", "", function)) != function:
        function = bare
    names = re.findall(r"\w+", function.partition("(")[0])
    return str(names[-1]) if names else file.rpartition(".")[0]


def is_memory_fault(message: str) -> bool:
    return bool(_MEMORY_FAULT.search(message))


def classify(outcome: Outcome, *, healthy: bool) -> Outcome:
    """Tell a device assert and a memory fault from a clean rejection, whatever the exception's type."""
    stderr, message = outcome.stderr or "", outcome.message or ""
    assertion = find_assertion(stderr)
    if assertion:
        lines = stderr.splitlines()
        threads = sorted(
            (line for line in lines if _THREAD_LINE.search(line)), key=lambda line: -bool(_PLACE.search(line))
        )
        kept = [*threads[:1], *(line for line in lines if not _THREAD_LINE.search(line) and line != "[cut]")]
        outcome = replace(outcome, assertion=str(assertion), stderr="\n".join(kept))
    if outcome.kind in ("raised", "accepted") and (assertion or _DEVICE_ASSERT.search(message)):
        return replace(outcome, kind="device_assert", legitimate=False, returned=None)
    if outcome.kind == "raised" and (is_memory_fault(message) or not healthy):
        return replace(outcome, kind="crashed")
    return outcome
