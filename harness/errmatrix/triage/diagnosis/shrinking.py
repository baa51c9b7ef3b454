"""The smallest script that still makes a finding's mistake, confirmed in a fresh interpreter."""

import json
import math
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import combinations

import msgspec
from msgspec.structs import replace

from errmatrix.catalogue.misuse import IMPORTS
from errmatrix.common.messages import DTYPE, IMAGE_MODES, normalise, template
from errmatrix.common.model import Outcome, Script
from errmatrix.generation.calls.program import Program
from errmatrix.generation.calls.shrinking import Keep, Shrinker
from errmatrix.generation.calls.tree import Array, Call, Constant, File, Image, Node, mapped
from errmatrix.generation.calls.writing import Unwritable, Writer, short_name, write
from errmatrix.running.execution.client import Job, Task, Worker
from errmatrix.running.programs.launching import INSIDE, STARTUP
from errmatrix.triage.diagnosis.findings import Incident, signal_name

# The time that one call's search may take.
SECONDS = 60
# Fill values to try in place of the user's data: (for floats, for integers and masks).
FILLS = ((0, 0), (1, 1), (1, 0), (0, 1), (-1, 0), (2, 0), (math.nan, 0))
_LAST_EXCEPTION = re.compile(r'(?s).*\n  File "[^\n]*(?:\n [^\n]*)*\n(?:\w+\.)*(\w+)(?:: (.*))?')
_SHAPE = re.compile(r"\[[^\]]*\]|\([^)]*,[^)]*\)|\(\d+ bytes|(?<=file )['\"<].*|(?:dim|dimension|entry|number) \d+")
_LONE_NUMBER = re.compile(r"(?<![\w.])-?\d{1,20}(?![\w.]\w)")
_TRIAL = "import runpy\nrunpy.run_path({startup!r})['load']({home!r}).trial({source!r})\n"


def reproduce(finding: Incident, worker: Worker) -> None:
    """Give the finding its repro and that repro's outcome, or the reason why it has none."""
    source = smallest_script(finding, worker)
    if source is not None:
        outcome = _run_plainly(source, worker)
        if _is_confirmed(finding, outcome):
            finding.repro, finding.repro_outcome, finding.no_repro = source, outcome, None


def smallest_script(finding: Incident, worker: Worker) -> str | None:
    """Return the shrunk script of the first call that reproduces the finding alone. Otherwise set `no_repro`."""
    finding.no_repro = "the call alone, without your data and the program's state, does not behave so"
    keep = Keep(numbers=tuple(each for each in (finding.value, finding.bound) if each is not None))
    keep = Keep(least=1, rank=True) if finding.is_stand_in else keep
    for call in finding.calls:
        deadline = time.monotonic() + SECONDS
        try:
            for guess in _guesses(call, finding.value):
                shrinker = Shrinker(
                    replace(guess, backward=finding.needs_backward), keep, partial(_script_if_same, finding, deadline)
                )
                if script := worker.complete([shrinker.shrunk()])[0]:
                    return script
        except Unwritable as reason:
            finding.no_repro = str(reason)
        if time.monotonic() > deadline:
            finding.no_repro = f"none was found in {SECONDS} seconds"
    return None


def _guesses(call: Call, value: float | None) -> Iterator[Program]:
    """Yield variants of the call that guess at data not captured. The last keeps exact strides and file damage."""
    devices = {each.node.device for each in Program(call).given if isinstance(each.node, Array) and each.node.shape}

    def guessed(fills: tuple[float, int], is_exact: bool, node: Node, name: str) -> Node:
        if isinstance(node, Array):
            layout = node.layout if is_exact or not node.layout else replace(node.layout, strides=(), offset=0)
            # Only a device mismatch needs the GPU. Any other repro uses the CPU, so that it runs anywhere.
            device = node.device if len(devices) > 1 else "cpu"
            layout = layout and (replace(layout, strides=()) if node.library == "numpy" else layout)
            # The number of an image's channels decides its mode.
            has_channels = (
                node.library == "numpy" and not call.function.startswith("torch.") and node.shape[2:] in ((3,), (4,))
            )
            kept = 2 if has_channels and node.kept_dimension is None else node.kept_dimension
            # Which elements count may depend on another argument's data, and the first one always does.
            mark = node.mark if is_exact or not node.mark else ((0,) * len(node.shape), node.mark[1])
            fill = fills[not node.is_floating]
            return replace(node, fill=fill, mark=mark, layout=layout, device=device, kept_dimension=kept)
        if isinstance(node, Image) and is_exact and value is not None:
            return replace(node, shape=(1, 1), source=f'Image.new("{node.mode}", (1, 1), {value})')
        if isinstance(node, Image) and not is_exact:
            return replace(node, cut_off=None)
        return Constant("cpu") if name == "device" and len(devices) < 2 and node != Constant(None) else node

    ways = [*((fills, False) for fills in FILLS), (FILLS[0], True)]
    yield from dict.fromkeys(Program(mapped(call, partial(guessed, *way))) for way in ways)


def _script(finding: Incident, program: Program) -> str:
    function = short_name(program.call.function)
    if function and not (re.fullmatch(r"[\w.]+", function) and function.partition(".")[0] in IMPORTS):
        raise Unwritable(f"a script cannot name {program.call.function}")
    if finding.needs_backward:
        return write(program)[0]
    writer = Writer(program, defers_marks=finding.in_backward)
    statement = writer.statement()
    if finding.in_backward:
        return writer.script(f"loss = {statement}.sum()", "\n".join([*writer.later, "loss.backward()"]))[0]
    gives_image = (finding.operation or "").startswith("PIL.") or finding.name == "to_pil_image"
    shown = f"print({statement}{'.getextrema()' if gives_image else ''})"
    return writer.script(shown if finding.kind == "silent" else statement)[0]


def _script_if_same(finding: Incident, deadline: float, program: Program) -> Task[str | None]:
    """Return the program's script if it reproduces the finding, by crashing or under the watcher, and else None."""

    def in_range(node: Node, _: str) -> Node:
        if isinstance(node, Array) and node.mark:
            return replace(node, mark=(node.mark[0], (finding.bound or 1) - 1))
        return node

    source = _script(finding, program)
    if finding.signal:
        is_fatal = time.monotonic() < deadline and (yield Job(Script(source), alone=True)).kind == "crashed"
        return source if is_fatal else None
    if time.monotonic() > deadline or not any(_is_same(finding, each) for each in (yield from _watched(source)) or ()):
        return None
    if finding.stopped:  # The watcher stopped the call, so check that it succeeds with a valid index.
        mended = _script(finding, Program(mapped(program.call, in_range)))
        return source if (yield from _watched(mended)) == [] else None
    return source


def _watched(source: str) -> Task[list[Incident] | None]:
    outcome = yield Job(Script(_TRIAL.format(startup=str(STARTUP), home=str(INSIDE), source=source)), control=True)
    with suppress(ValueError):
        return msgspec.convert(json.loads((outcome.stdout or "").rstrip().rpartition("\n")[2]), list[Incident])
    return None


def _is_same(wanted: Incident, seen: Incident) -> bool:
    if (seen.kind, seen.value, seen.bound) != (wanted.kind, wanted.value, wanted.bound):
        return False
    # Whichever operation made the strides, it is one mistake.
    if wanted.value is None and wanted.mistakes and seen.mistakes[-1:] != wanted.mistakes[-1:]:
        return False
    return wanted.kind == "silent" or wanted.stopped or _is_same_error(wanted, seen.type, seen.message)


def _run_plainly(source: str, worker: Worker) -> Outcome:
    """Run the source as `python repro.py` would, and read the outcome from its exit status and standard error."""
    [outcome] = worker.run([Job(Script(source), plain=True)])
    raised = _LAST_EXCEPTION.match(outcome.stderr or "")
    if outcome.kind == "raised" and raised:
        return Outcome("raised", raised[1], message=(raised[2] or "").strip())
    return Outcome(outcome.kind, signal=outcome.signal or signal_name(outcome.exit_code or 0))


def _is_confirmed(finding: Incident, outcome: Outcome) -> bool:
    if finding.stopped:  # The user's call never reached its kernel, so there is no outcome to compare with.
        return outcome.kind != "not_run"
    if finding.kind == "silent" or finding.signal:
        return outcome.kind == ("crashed" if finding.signal else "accepted")
    return outcome.kind == "raised" and _is_same_error(finding, outcome.type, outcome.message)


def _is_same_error(finding: Incident, type: str | None, message: str | None) -> bool:
    """Whether an error is the finding's. Numbers may shrink but not swap order; dtypes and image modes must match."""

    def essence(text: str) -> tuple[str, list[str]]:
        if any(isinstance(each, File) for each in finding.values):
            text = re.sub(r"(?<=file )['\"<].*", "", text)
        text = re.sub(r" \(\d+ bytes not processed\)", "", text)
        return template(text), re.findall(rf"{DTYPE}|\b{IMAGE_MODES}\b", normalise(text))

    if finding.is_stand_in:
        return type == finding.type
    texts = finding.message or "", message or ""
    before, after = ([0, *map(int, _LONE_NUMBER.findall(_SHAPE.sub("", normalise(text))))] for text in texts)
    pairs = combinations(zip(before, after, strict=False), 2)
    is_reversed = finding.value is None and any((a - b) * (c - d) < 0 for (a, c), (b, d) in pairs)
    return type == finding.type and essence(texts[0]) == essence(texts[1]) and not is_reversed
