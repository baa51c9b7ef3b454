"""Attributing GPU failures. A kernel fails after its call has returned, so the call that raises may be innocent."""

from msgspec.structs import replace

from errmatrix.running.runtimes.cuda_output import is_cuda_error, is_device_assert, is_memory_fault
from errmatrix.triage.diagnosis.findings import Incident

HOW_TO_FIND_IT = (
    "Set CUDA_LAUNCH_BLOCKING=1 and run errmatrix diagnose again: each call then waits for its kernels, so the one at "
    "fault raises."
)
_NOT_HEARD = "The assertion's own line goes to standard error; a notebook prints it in its server's log."


def attributed(failure: Incident, assertion: str | None) -> Incident:
    """Return the failure, without its call, line and sample if a GPU kernel failed and another call may be at fault.

    `assertion` is what the program's kernels printed.
    """
    message = failure.message or ""
    follows_assertion = assertion is not None and (is_cuda_error(message) or bool(failure.signal))
    if not (is_device_assert(message) or is_memory_fault(message) or follows_assertion):
        return failure
    unheard = [_NOT_HEARD] if is_device_assert(message) and not assertion else []
    # torch says "asynchronously" if it did not find the variable set when it first looked.
    has_waited = failure.launches_block and "asynchronously" not in message
    if has_waited and failure.kind == "failure":
        facts = [*failure.facts, *unheard]
        no_repro = "the GPU lost the call's data when the kernel failed"
        return replace(failure, assertion=assertion, facts=facts, calls=[], no_repro=no_repro)
    place = f" at {failure.file}:{failure.line}" if failure.file else ""
    noticed = f"It was noticed{f' by {failure.name}' if failure.operation else ''}{place}, which may be innocent."
    way_out = "It was not a call that errmatrix watches." if has_waited else HOW_TO_FIND_IT
    unknown = "A kernel failed on the GPU, and errmatrix cannot tell which call launched it."
    return Incident(
        "failure",
        facts=[unknown, noticed, way_out, *unheard],
        type=failure.type,
        message=failure.message,
        signal=failure.signal,
        assertion=assertion,
        no_repro="the call is not known",
    )
