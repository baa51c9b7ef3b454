"""Reading CUDA failures: what kernels print on descriptors 1 and 2, and errors that kill the context."""

import re
from collections import Counter
from dataclasses import dataclass

from msgspec.structs import replace

from errmatrix.common.model import Outcome

# Backticks are optional because pastes lose them. An expression may be empty, and never runs into another line.
_EXPRESSION = re.compile(r"Assertion `?((?:(?!Assertion |block: \[|\.cuh?:\d)[^`\n]){0,300}?)`? failed")
_PLACE = re.compile(r"([\w-]{1,80}\.(?:cuh?|h)):\d+: (?:((?:(?!\.cuh?:\d)[^\n]){1,2000}?): )?block: \[")
_THREAD_LINE = re.compile(r"block: \[|thread: \[|Assertion .* failed|\.cuh?:\d")
# Not "device-side assert" alone: torch 2.0 to 2.12 end every CUDA error in "to enable device-side assertions".
_DEVICE_ASSERT = re.compile(r"device-side assert triggered|cudaErrorAssert\b|cuda runtime error \((?:59|710)\)")
_CUDA_ERROR = re.compile(
    r"(?i:\bcu(?:DA|DNN|FFT|BLAS|solver|sparse)(?: \w+)? error)|CU[A-Z]+_STATUS_|\bCUFFT_[A-Z]|Error \[CUDA\]"
    # How torch reports that cuDNN refused a convolution with each of its engines.
    r"|unable to find an engine to execute|Unable to find a valid cuDNN algorithm|No execution plans support"
)
# A library that cannot make its handle has most often found no room for it.
_NO_MEMORY = re.compile(
    r"CUDA (?:driver )?(?:error: )?out of memory|\bCU\w+_ALLOC(?:ATION)?_FAILED|when calling `cu\w+Create\("
    r"|CUDNN_STATUS_NOT_INITIALIZED"
)
_REQUEST = re.compile(r"Tried to allocate (?:more than )?(?P<count>[\d.]+) ?(?P<unit>bytes|[KMGTPE])")
_DIGITS = re.compile(r"\d+")
# CUDA_KERNEL_ASSERT_PRINTF prints this before its detail.
_PRINTED_ASSERTION = re.compile(
    r"(?P<file>[\w-]{1,80}\.(?:cuh?|h)):\d+: (?P<function>[^\n]{1,200}?): block: \[[\d,]+\], thread: \[[\d,]+\]: "
    r"Assertion failed: `(?P<expression>[^`\n]{1,300})`: (?P<detail>[^\n]*)"
)
_THREAD = re.compile(r"block: \[[\d, ]+\], thread: \[[\d, ]+\]:? ?")
_WHOLE_LINE = re.compile(rf"(?:(?!block: \[)[^\n])*{_THREAD.pattern}{_EXPRESSION.pattern}\.?")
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

    @classmethod
    def parse(cls, stored: str) -> "Assertion | None":
        """Parse the text that `str()` gives, as stored in an outcome's `assertion`. Return None for other text."""
        found = re.fullmatch(r"(?:(.*?): )?Assertion `(.*)` failed\.", stored)
        return cls(found[1], found[2]) if found else None

    def __str__(self) -> str:
        text = f"Assertion `{self.expression}` failed."
        return f"{self.kernel}: {text}" if self.kernel else text


def find_assertion(text: str) -> Assertion | None:
    """Return the commonest assertion in the lines that GPU threads printed, which may be interleaved, or None."""
    if "thread: [" not in text:
        return None
    expressions = Counter(_EXPRESSION.findall(text))
    if not expressions:
        return None
    places = Counter(_kernel_name(file, function) for file, function in _PLACE.findall(text))
    return Assertion(_commonest(places) if places else None, _commonest(expressions))


def _commonest(counts: Counter[str]) -> str:
    """Return the most frequent text. Ties are broken alphabetically, since the order of threads varies."""
    return min(counts, key=lambda text: (-counts[text], text))


def _kernel_name(file: str, function: str) -> str:
    """Return a kernel's bare name, or its file's stem for a lambda and on Windows, which prints no function."""
    if not function or "operator()" in function or "lambda" in function:
        return file.rpartition(".")[0]
    while (bare := re.sub(r"<[^<>]*>|\(anonymous namespace\)", "", function)) != function:
        function = bare
    names = re.findall(r"\w+", function.partition("(")[0])
    return str(names[-1]) if names else file.rpartition(".")[0]


def is_device_assert(message: str) -> bool:
    return bool(_DEVICE_ASSERT.search(message))


def is_cuda_error(message: str) -> bool:
    """Whether the message is a status of CUDA or one of its libraries, and not a check of torch's."""
    return bool(_CUDA_ERROR.search(message))


def is_out_of_memory(message: str) -> bool:
    return bool(_NO_MEMORY.search(message))


def requested_bytes(message: str) -> float | None:
    """How much torch says that it tried to allocate."""
    found = _REQUEST.search(message)
    return float(found["count"]) * 1024.0 ** "bKMGTPE".index(found["unit"][0]) if found else None


def is_memory_fault(message: str) -> bool:
    return bool(_MEMORY_FAULT.search(message))


def _first_printed_line(printed: str) -> str | None:
    """Return the line that the lowest-numbered thread printed, since threads print in any order."""
    lines = {line.strip() for line in printed.splitlines()} - {"", "[cut]"}
    whole = {line for line in lines if _PRINTED_ASSERTION.search(line)}

    def order(line: str) -> tuple[list[int], str]:
        thread = _THREAD.search(line)
        return [int(number) for number in re.findall(r"\d+", thread[0] if thread else "")], line

    return min(whole or lines, key=order, default=None)


def _without_threads(stderr: str, assertion: Assertion) -> str:
    """Return stderr with the per-thread lines replaced by one, so that it does not depend on thread order.

    Fragments of those lines are dropped too, since threads overwrite each other and long output is cut.
    """
    lines = stderr.splitlines()
    whole = Counter(line for line in lines if _WHOLE_LINE.fullmatch(line))
    plain = Counter(_THREAD.sub("", line) for line in whole.elements() if assertion.expression in line)
    patterns = {_DIGITS.sub("0", line) for line in whole}

    def is_a_piece(line: str) -> bool:
        return any(_DIGITS.sub("0", line) in pattern for pattern in patterns)

    others = [line for line in lines if not (_THREAD_LINE.search(line) or line == "[cut]" or is_a_piece(line))]
    return "\n".join([_commonest(plain) if plain else str(assertion), *others])


def classify(outcome: Outcome, *, healthy: bool) -> Outcome:
    """Tell a device assert and a memory fault from a clean rejection, whatever the exception's type."""
    message = outcome.message or ""
    printed = _first_printed_line(outcome.native_stdout or "")
    formatted = _PRINTED_ASSERTION.search(printed or "")
    assertion = find_assertion(outcome.stderr or "")
    if assertion:
        outcome = replace(outcome, stderr=_without_threads(outcome.stderr or "", assertion))
    elif formatted:
        assertion = Assertion(_kernel_name(formatted["file"], formatted["function"]), formatted["expression"])
    if assertion:
        outcome = replace(outcome, assertion=str(assertion))
    if outcome.kind not in ("raised", "accepted"):
        return outcome
    failed = replace(outcome, legitimate=False, returned=None, check_error=None, cpu_difference=None)
    if assertion or is_device_assert(message):
        printed = _THREAD.sub("", printed or "")
        detail = (formatted["detail"] if formatted else printed).strip()[:MAX_DETAIL]
        return replace(failed, kind="device_assert", native_stdout=printed or None, detail=detail or None)
    return replace(failed, kind="crashed") if is_memory_fault(message) or not healthy else outcome


def without_race(outcome: Outcome) -> Outcome:
    """Drop the place of a kernel failure up to the synchronisation, since which statement notices it is a race."""
    if outcome.kind in ("device_assert", "crashed") and outcome.phase in ("setup", "call", "sync"):
        return replace(outcome, phase="sync", line=None, frames=(), inner=False)
    return outcome
