"""Turning exceptions into findings. Each is noted as it passes a watched call, and analysed only if uncaught."""

from __future__ import annotations

import contextlib
import dis
import io
import linecache
import os
import re
import sys
from functools import partial
from typing import Any

from ..mistakes import REVERSED
from ..names import is_a
from ..parameters import ranges_of
from . import advice, batches, collation, findings, images, indices, journal, layouts, mode, origins, stacks, suspects
from .calls import Call, Observation, call_in
from .stacks import Step

ATTRIBUTE = "_errmatrix"
# These only pass a call on to the user's code, or look a name up for it.
_PLUMBING = (
    "_call_impl",
    "_wrapped_call_impl",
    "_forward_unimplemented",
    "__getattr__",
    "decorate_context",
    "fetch",
    "<listcomp>",
    "inner",
)
MAX_CALLS = 4
_UNSEEN_CALL = re.compile(r"\btorch\.(?:cuda\.)?\w*Tensor\(|\.set_\(")
# These modules raise when a process died or a device is missing. The first interrupts whichever call is running.
_MACHINERY = (
    "torch.utils.data._utils.signal_handling",
    "torch.multiprocessing.",
    "torch.distributed.elastic",
    "torch.distributed.launcher",
    "torch.distributed.rendezvous",
    "torch.cuda",
)
_NO_CALL_AT_FAULT = re.compile(r"OutOfMemory|out of memory|can't allocate memory|^Dist\w+Error|NCCL|/gloo/|CUDA driver")
_SPEAKS_OF_NOTHING = re.compile(r"(?i)empty|zero|\b0\b|no elements")
_NUMPYS_INDEX = re.compile(r"index (-?\d+) is out of bounds for axis (\d+) with size (\d+)")
_COMPILER = ("torch._dynamo", "torch._inductor", "torch._functorch")
# After one of these errors, every call on the GPU raises the same error.
_KILLS_THE_CONTEXT = re.compile(r"device-side assert triggered|illegal memory access|misaligned address|launch failure")

sees_subscripts = True
_first_on_the_gpu: dict[str, Note] = {}


class Note:
    """What the watcher saw of an exception. It is pickled as its finding, so another process receives a dict."""

    def __init__(self, error: BaseException, stack: list[Step]) -> None:
        self.type, self.message = type(error).__name__, findings.message_of(error)
        self.stack, self.loaders = stack, batches.context(self.message)
        self.is_foreign, self.instruction = _is_about_the_machine(error), _last_instruction(error)[1]
        # Each watched call that it has passed, innermost first, with the number of frames above that call.
        self.calls: list[tuple[int, Call]] = []
        self.mistake: tuple[Call, Observation] | None = None
        self.stopped = False
        self.extra: dict[str, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.finding(),)

    def finding(self) -> dict[str, Any]:
        calls, mistake = [], None
        with contextlib.suppress(Exception), mode.suspended():
            calls = [] if self.is_foreign else self._library_calls()
            mistake = self.mistake[1] if self.mistake else _explain(calls, self.stack)
            if not self.is_foreign:
                calls, mistake = self._with_the_data(calls, mistake)
        if calls and calls[0].operation == "torch.compile" and (again := _without_the_compiler(self)):
            return {**again.finding(), "compiled_error": f"{self.type}: {self.message}"}
        found = findings.describe("failure" if calls else "unrelated", calls, mistake, self.stack, self.loaders)
        if not calls and not self.is_foreign and self._may_be_torchs():
            found["kind"] = "unseen"
        found["launches_block"] = os.environ.get("CUDA_LAUNCH_BLOCKING") == "1"
        return {
            **found,
            **self.extra,
            "type": self.type,
            "message": self.message,
            "stopped": self.stopped,
            "suspects": suspects.recent(),
        }

    def _with_the_data(self, calls: list[Call], mistake: Observation | None) -> tuple[list[Call], Observation | None]:
        """Return `calls` and `mistake`, revised to blame an odd sample or an empty input where that is the cause."""
        collating = self.loaders.collating
        if collating and calls and mistake:
            return calls, collation.with_its_row(mistake, calls[0], collating.samples)
        is_stacking = collating and (collating.is_by_default or any(each.name in collation.STACKING for each in calls))
        if collating and is_stacking and (found := collation.mismatch(collating.samples)):
            self.extra["is_stand_in"] = True
            is_stacked = all(is_a(each, "torch.Tensor") for each in found[1])
            stack = [Call("torch.stack", (found[1],), {}, sys.modules["torch"].stack)] * is_stacked
            return [Call("torch.utils.data.default_collate", (), {}), *stack], found[0]
        if mistake and (mistake.origin or mistake.bound):
            return calls, mistake
        if not calls and self.loaders.key and (said := _NUMPYS_INDEX.fullmatch(self.message)):
            fact = f"The index is {said[1]}, but axis {said[2]} has size {said[3]}."
            return [Call("numpy.ndarray.__getitem__", (), {})], Observation([fact], (), int(said[1]), int(said[3]))
        is_given_empty = any(origins.is_empty(each) for call in calls for each in call.args)
        # Of a library that is not watched, only the message can show that the emptiness mattered.
        is_native = self.instruction.startswith(("CALL", "PRECALL")) or not stacks.is_users(self.stack[-1].file)
        if is_given_empty or (not calls and is_native and _SPEAKS_OF_NOTHING.search(self.message)):
            if empty := origins.empty_argument(self.stack):
                callee, seen = empty
                return calls or [Call(callee, (), {})], seen._replace(mistakes=mistake.mistakes if mistake else ())
            if is_given_empty:
                return calls, (mistake or Observation([]))._replace(fix=origins.EMPTY_FIX)
        return calls, mistake

    def _may_be_torchs(self) -> bool:
        """Whether torch may have raised where no mode sees it: in TorchScript, compiled code or an old constructor.

        An error from a `raise` statement is Python code's own, and does not count.
        """
        if "torch" not in sys.modules or not self.instruction.startswith(("CALL", "PRECALL", "BINARY", "STORE_SUBSCR")):
            return False
        if self.type == "IndexError":
            return not sees_subscripts and not re.match(r"(list|tuple|string) |pop from|.* axis ", self.message)
        line = linecache.getline(self.stack[-1].file, self.stack[-1].line)
        return self.type == "RuntimeError" or bool(_UNSEEN_CALL.search(line))

    def _library_calls(self) -> list[Call]:
        """The calls that the library was in when it raised, the most telling first; none if other code raised."""
        if self.mistake:
            return [self.mistake[0]]
        start = len(self.stack)
        while start and (self.stack[start - 1].in_library or self.stack[start - 1].in_helper):
            start -= 1
        watched = {depth: call for depth, call in reversed(self.calls) if depth >= start}
        frames = [(depth, step) for depth, step in enumerate(self.stack) if depth >= start and step.in_library]
        if frames and frames[-1][1].module.startswith(_MACHINERY):
            return []
        if not watched and (not frames or frames[-1][1].function in _PLUMBING or _is_loader(frames[-1][1])):
            return []
        if not watched and any(step.module.startswith(_COMPILER) for step in self.stack):
            return [Call("torch.compile", (), {})]
        read = {depth: call_in(step) for depth, step in frames if _is_operation(step)}
        by_depth = {depth: call for depth, call in {**read, **watched}.items() if call}

        def worth(depth: int) -> tuple[int, int]:
            """Rank a call, lowest first. A transform's function says more than its class or the tensor method in it."""
            call = by_depth[depth]
            if call.name[:1].isupper():
                return 2, -depth
            if call.operation.startswith(("PIL.", "torchvision.")):
                return (0 if ".functional." in call.operation or call.operation.startswith("PIL.") else 1), depth
            return (1, depth) if depth in watched or ".functional." in call.operation else (3, -depth)

        distinct: dict[str, Call] = {}
        for depth in sorted(by_depth, key=worth):
            distinct.setdefault(by_depth[depth].operation, by_depth[depth])
        return list(distinct.values())[:MAX_CALLS] or [Call(f"{frames[-1][1].module}.{frames[-1][1].function}", (), {})]


def _is_loader(step: Step) -> bool:
    """Whether a frame is DataLoader machinery, which raises at its end or for a dead worker (reported separately)."""
    return step.module.startswith("torch.utils.data") and not step.module.endswith("collate")


def _is_operation(step: Step) -> bool:
    if step.function in ("forward", "__call__"):
        return step.module.startswith(("torch.nn.modules.", "torchvision.transforms"))
    is_internal = step.module.startswith(("torch.utils.data", "torch.overrides", "torch._", "torch.autograd."))
    return not step.function.startswith(("_", "<")) and not is_internal


def _is_about_the_machine(error: BaseException) -> bool:
    """Whether an error blames the environment and not a call: a missing file or module, no memory or a lost peer."""
    if isinstance(error, (ImportError, MemoryError, RecursionError, StopIteration)):
        return True
    said = f"{type(error).__name__}: {findings.message_of(error)}"
    return bool(_NO_CALL_AT_FAULT.search(said)) or (isinstance(error, OSError) and error.errno is not None)


def _without_the_compiler(note: Note) -> Note | None:
    """Rerun a failed compiled function in eager mode, whose errors say more, and return the new note if it fails."""
    for depth, step in enumerate(note.stack):
        given = step.frame.f_locals
        if step.module == "torch._dynamo.eval_frame" and {"fn", "args", "kwargs"} <= given.keys():
            try:
                with mode.switched(on=True), contextlib.redirect_stdout(io.StringIO()):
                    given["fn"](*given["args"], **given["kwargs"])
            except Exception as error:
                again = vars(error).get(ATTRIBUTE)
                if isinstance(again, Note) and not any(each.module.startswith(_COMPILER) for each in again.stack[-3:]):
                    inner = stacks.unwound_stack(error.__traceback__)
                    again.stack, again.loaders = [*note.stack[:depth], *inner], note.loaders
                    again.calls = [(len(again.stack), call) for _, call in again.calls[:1]]
                    return again
            return None
    return None


def _explain(calls: list[Call], stack: list[Step]) -> Observation | None:
    if not calls:
        return None
    call = calls[0]
    if call.name in ("backward", "grad"):
        fact = "It failed in the backward pass. torch.autograd.set_detect_anomaly(True) names the forward line."
        return Observation([fact])
    if mistake := images.explain_loading(stack) or indices.check(ranges_of(call.operation, call.args, call.kwargs)):
        return mistake
    of_layer = partial(advice.for_layer, module=stacks.module_path(stack)[0])
    for explain in (layouts.explain_view, _explain_strides, of_layer, images.explain_image):
        with contextlib.suppress(Exception):
            if mistake := explain(call):
                return mistake
    return None


def _explain_strides(call: Call) -> Observation | None:
    arrays = [each for each in call.args if is_a(each, "numpy.ndarray")]
    array = next((each for each in arrays if min(each.strides, default=0) < 0), None)
    if array is None or call.operation.startswith("PIL."):
        return None
    dim = array.strides.index(min(array.strides))
    has = f"The array has shape {list(array.shape)} and strides {list(array.strides)} in bytes"
    mistakes = REVERSED, REVERSED._replace(setting="channels")
    return Observation([f"{has}: dimension {dim} runs backwards."], mistakes, holder=array)


def _note_on(error: BaseException, above: list[Step]) -> Any:
    """Return the note on `error`, attaching one first if needed. `above` are the frames that it has yet to reach."""
    if ATTRIBUTE not in vars(error):
        note = Note(error, above + stacks.unwound_stack(error.__traceback__))
        sticky = _KILLS_THE_CONTEXT.search(note.message)
        first = _first_on_the_gpu.setdefault(sticky.group(), note) if sticky else note
        # If this is not the first such error, the program caught that one, and this call only met the dead context.
        vars(error)[ATTRIBUTE] = note if first is note else first.finding()
    return vars(error)[ATTRIBUTE]


def observe(error: BaseException, call: Call | None = None, mistake: Observation | None = None) -> None:
    """Note that `error` passed through the watched `call`. Call it from the wrapper's `except` block."""
    if not journal.is_open():
        return
    with contextlib.suppress(Exception):
        above = stacks.live_stack()
        note = _note_on(error, above)
        if call and isinstance(note, Note):
            note.calls.append((len(above), call))
            note.mistake = note.mistake or (mistake and (call, mistake))


def stopped(call: Call, mistake: Observation) -> RuntimeError:
    """Return the error to raise in place of a kernel, and record it even if caught: a plain run never raises it."""
    error = RuntimeError(f"{call.name}(): {mistake.facts[0]} errmatrix stopped the call before its kernel ran.")
    with contextlib.suppress(Exception):
        note = _note_on(error, stacks.live_stack())
        note.mistake, note.stopped = (call, mistake), True
        journal.write_failure(note.finding())
    return error


def finding_for(error: BaseException) -> dict[str, Any]:
    """Return the finding for the library's exception in `error`'s chain of causes, or else for `error` itself."""
    chain = [error]
    while len(chain) < 10 and (earlier := _reason_for(chain[-1])) is not None:
        chain.append(earlier)
    found = []
    for each in chain:
        note = _note_on(each, stacks.callers_of(each.__traceback__.tb_frame) if each.__traceback__ else [])
        found.append(note.finding() if isinstance(note, Note) else note)
        if found[-1]["kind"] != "unrelated":
            return dict(found[-1])
    return dict(found[0])


def _reason_for(error: BaseException) -> BaseException | None:
    """Return the exception that `error` was raised in response to, or None. A new bug in an `except` block has none."""
    members = getattr(error, "exceptions", None)
    if error.__cause__ is not None or (isinstance(members, tuple) and members):
        return error.__cause__ or members[0]  # type: ignore[index]
    context, (frame, instruction) = error.__context__, _last_instruction(error)
    if context is None or context.__traceback__ is None:
        return None
    return context if instruction == "RAISE_VARARGS" and frame is context.__traceback__.tb_frame else None


def _last_instruction(error: BaseException) -> tuple[Any, str]:
    """Return the frame that raised `error`, and the name of the bytecode instruction that it was executing."""
    last = error.__traceback__
    while last is not None and last.tb_next is not None:
        last = last.tb_next
    return (last.tb_frame, dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]]) if last else (None, "")


def report(error: BaseException | None, *, if_program_fails: bool = False) -> None:
    """Write to the journal the finding for an exception that nothing caught, or whose handler ends the process."""
    if isinstance(error, Exception) and journal.is_open():
        with contextlib.suppress(Exception):
            found = finding_for(error)
            if not found["stopped"]:
                journal.write_failure({**found, "if_program_fails": if_program_fails})
