"""Reading CUDA failures: what kernels print on descriptors 1 and 2, and errors that kill the context."""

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
# CUDA_KERNEL_ASSERT_PRINTF prints this before its detail.
_PRINTED_ASSERTION = re.compile(
    r"(?P<file>[\w-]{1,80}\.(?:cuh?|h)):\d+: (?P<function>[^\n]{1,200}?): block: \[[\d,]+\], thread: \[[\d,]+\]: "
    r"Assertion failed: `(?P<expression>[^`\n]{1,300})`: (?P<detail>[^\n]*)"
)
_THREAD = re.compile(r"block: \[[\d, ]+\], thread: \[[\d, ]+\]:? ?")
MAX_DETAIL = 600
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


def _first_printed_line(printed: str) -> str | None:
    """Threads print in any order, so the line of the lowest thread stands for all."""
    lines = {line.strip() for line in printed.splitlines()} - {"", "[cut]"}
    whole = {line for line in lines if _PRINTED_ASSERTION.search(line)}

    def order(line: str) -> tuple[list[int], str]:
        thread = _THREAD.search(line)
        return [int(number) for number in re.findall(r"\d+", thread[0] if thread else "")], line

    return min(whole or lines, key=order, default=None)


def classify(outcome: Outcome, *, healthy: bool) -> Outcome:
    """Tell a device assert and a memory fault from a clean rejection, whatever the exception's type."""
    stderr, message = outcome.stderr or "", outcome.message or ""
    printed = _first_printed_line(outcome.native_stdout or "")
    formatted = _PRINTED_ASSERTION.search(printed or "")
    assertion = find_assertion(stderr)
    if assertion:
        lines = stderr.splitlines()
        threads = [line for line in lines if _THREAD_LINE.search(line)]
        whole = [line for line in threads if _PLACE.search(line)]
        others = [line for line in lines if not _THREAD_LINE.search(line) and line != "[cut]"]
        outcome = replace(outcome, stderr="\n".join([*(whole or threads)[:1], *others]))
    elif formatted:
        assertion = Assertion(_kernel_name(formatted["file"], formatted["function"]), formatted["expression"])
    if assertion:
        outcome = replace(outcome, assertion=str(assertion))
    if outcome.kind in ("raised", "accepted") and (assertion or _DEVICE_ASSERT.search(message)):
        detail = formatted["detail"] if formatted else _THREAD.sub("", printed or "")
        return replace(
            outcome,
            kind="device_assert",
            legitimate=False,
            returned=None,
            check_error=None,
            native_stdout=printed,
            detail=detail.strip()[:MAX_DETAIL] or None,
        )
    if outcome.kind == "raised" and (is_memory_fault(message) or not healthy):
        return replace(outcome, kind="crashed")
    return outcome
