"""Condensing each report of a memory checker to one line: the access, its address and the kernel that made it."""

import re

MAX_REPORTS = 20
_VALGRIND_ERROR = re.compile(
    r"(?m)^(Invalid (?:(?:read|write) of size \d+|free)).*\n((?:   [ab][ty] .*\n)+)(?: Address \S+ is (.*))?"
)
_VALGRIND_FRAME = re.compile(r"(?m)^   [ab][ty] \w+: (.*) \((?:in )?([^()]*)\)$")
_SANITIZER_ERROR = re.compile(r"(?m)^ ?Invalid __\w+__ (read|write|atomic) of size (\d+).*\n((?: {3,}.*\n)+)")
_LOADER = re.compile(r"(?:^|/)(?:ld-linux|ld-\d|dl-|rtld)")
# Stack frames of generic helpers, which never name the kernel at fault.
_NOT_A_KERNEL = re.compile(r"vg_replace|vgpreload|/libc\.so|^\?\?\?$|^(?:std|c10|at::vec|at::internal)::|callback_fn")
_NATIVE_KERNEL = re.compile(
    r"\bnative::(?:\w+::|\(anonymous namespace\)::)*(?!basic_loop|vectorized_loop|cpu_(?:serial_)?kernel)(\w+)[<(]"
)
_PLACE = re.compile(
    r"([\d,]+ bytes (?:after|before|inside)) (?:a|an unallocated|a recently re-allocated) block of size ([\d,]+)"
)


def valgrind_reports(log: str) -> tuple[str, ...]:
    """Return a line for each error in the log, except the dynamic loader's, whose word-wide reads are safe."""
    reports = []
    for access, stack, place in _VALGRIND_ERROR.findall(re.sub(r"(?m)^==\d+== ?", "", log)):
        frames = _VALGRIND_FRAME.findall(stack)
        if not any(_LOADER.search(file) for _, file in frames[:3]):
            reports.append(f"{access}, {_where(place)}, in {_kernel(frames)}")
    return tuple(dict.fromkeys(reports))[:MAX_REPORTS]


def sanitizer_reports(log: str) -> tuple[str, ...]:
    reports = []
    for access, size, body in _SANITIZER_ERROR.findall(re.sub(r"(?m)^=+", "", log)):
        kernel = re.search(r"at (?:0x\w+ in )?(.*?)(?:\+0x\w+)?(?: in \S+:\d+)?$", body, re.MULTILINE)
        near = re.search(r"([\d,]+ bytes (?:after|before)) the nearest allocation at \S+ of size ([\d,]+)", body)
        where = f"{near[1]} a block of size {near[2]}" if near else "outside any block"
        name = _plain_name(kernel[1]) if kernel else "an unknown kernel"
        reports.append(f"Invalid {'read' if access == 'read' else 'write'} of size {size}, {where}, in {name}")
    return tuple(dict.fromkeys(reports))[:MAX_REPORTS]


def origin_of(report: str) -> tuple[str, str]:
    """Return a report's access and kernel, without the address, which changes with the input."""
    return report.partition(",")[0], report.rpartition(", in ")[2]


def _where(place: str) -> str:
    found = _PLACE.match(place)
    if not found or "arena" in place:
        return "outside any block"
    return f"{found[1]} a {'freed ' if 'free' in place else ''}block of size {found[2]}"


def _kernel(frames: list[tuple[str, str]]) -> str:
    """Return the name of the kernel in a stack. For a generic loop it is taken from the template arguments."""
    for function, file in frames:
        if kernel := _NATIVE_KERNEL.search(function):
            return kernel[1]
        if not (_NOT_A_KERNEL.search(file) or _NOT_A_KERNEL.search(_plain_name(function))):
            return _plain_name(function)
    libraries = (file.rpartition("/")[2] for _, file in frames if ".so" in file and not _NOT_A_KERNEL.search(file))
    return next(libraries, "an unknown function")


def _plain_name(function: str) -> str:
    """Return a C++ function's name without its return type, template arguments and parameters."""
    name = function.replace("(anonymous namespace)::", "").replace("<unnamed>::", "")
    while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
        name = shorter
    return name.partition("(")[0].rpartition(" ")[2] or "???"
