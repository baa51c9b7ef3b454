"""Reading the journal that the program's processes left: one finding for each place, failures first."""

import json
import linecache
import os
import re
from pathlib import Path

import msgspec

from errmatrix.generation.calls.tree import Array, Buffer, Call, Container, Image, Node
from errmatrix.inside.watcher.journal import CALL_BYTES, PAGE_BYTES, marked_sample, marked_suspect
from errmatrix.inside.watcher.stacks import HOME
from errmatrix.running.programs.launching import loss_in
from errmatrix.triage.diagnosis.findings import Diagnosis, Incident, signal_name
from errmatrix.triage.diagnosis.gpu_failures import attributed

_FRAME = re.compile(r'^  File "(.*)", line (\d+) in (.*)$', re.MULTILINE)
_LIBRARY_FILE = re.compile(r".*[/\\]((?:torch|torchvision|PIL)[/\\].*)\.py")
# As faulthandler names them.
_FAULTS = {
    "Segmentation fault": "SIGSEGV",
    "Aborted": "SIGABRT",
    "Bus error": "SIGBUS",
    "Floating": "SIGFPE",
    "Illegal instruction": "SIGILL",
}


def collect(journal: Path, exit_code: int, assertion: str | None = None) -> Diagnosis:
    """Build a diagnosis from the journal's files. `assertion` is what a GPU kernel printed on standard error."""
    crashes = [crash for path in sorted(journal.glob("stack-*")) if (crash := _crash(path))]
    if not crashes and signal_name(exit_code) in _FAULTS.values():
        crashes = _crashes_without_stack(journal, exit_code)
    failures = [each for each in _read(journal, "failure-*") if exit_code or not each.if_program_fails]
    if crashes:  # What the parent of a dead worker raises adds nothing.
        failures = [each for each in failures if each.kind == "failure"]
    merged = _merged([attributed(each, assertion) for each in (*crashes, *failures)])
    found = [each for each in merged if each.kind == "failure"]
    others = [each for each in merged if each.kind != "failure"]
    notes = sorted(json.loads(path.read_text()) for path in journal.glob("note-*"))
    for each in found:
        _add_suspects(each, journal)
    loss = loss_in(journal)
    # A launcher fails because its worker has.
    findings, unrelated = [*found, *_silent(journal)], [] if found else others[:1]
    return Diagnosis(findings, unrelated, [*notes, *([str(loss)] if loss else [])], exit_code, is_whole=not loss)


def _add_suspects(finding: Incident, journal: Path) -> None:
    """Give a crash or a backward-pass failure, which has no arguments of its own, the suspect calls in the journal."""
    finding.needs_backward = finding.name in ("backward", "grad")
    if finding.needs_backward or (finding.signal and finding.operation):
        paths = (journal / f"suspect-{number}" for number in finding.suspects)
        calls = (msgspec.json.decode(path.read_bytes(), type=Call) for path in paths if path.exists())
        finding.calls = [each for each in calls if finding.needs_backward or each.name == finding.name]
        if finding.needs_backward and not finding.calls:
            finding.no_repro = "errmatrix cannot tell which forward call it belongs to"


def _read(journal: Path, pattern: str) -> list[Incident]:
    found = [msgspec.convert(json.loads(path.read_text()), Incident) for path in journal.glob(pattern)]
    for each in found:
        each.facts = each.facts or _arguments_in_words(each.calls)
    return sorted(found, key=lambda each: each.time)


def _arguments_in_words(calls: list[Call]) -> list[str]:
    """Describe the tensors, arrays, images and buffers passed to the first call, in at most four sentences."""

    def words(node: Node) -> str:
        if isinstance(node, Image):
            return f"an image of mode {node.mode} and size {node.shape}"
        if isinstance(node, Array) and not node.is_lists:
            kind, place = node.adapter.noun, "" if node.device == "cpu" else f" on {node.device}"
            return f"{'an' if node.dtype[0] in 'io' else 'a'} {node.dtype} {kind} of shape {list(node.shape)}{place}"
        items = filter(None, map(words, node.items if isinstance(node, Container) else ()))
        return f"{node.length} bytes" if isinstance(node, Buffer) else " and ".join(list(dict.fromkeys(items))[:3])

    facts = []
    for number, argument in enumerate(calls[0].arguments if calls else (), 1):
        name = argument.name or f"Argument {number}"
        if name == "self":
            name = "The image" if isinstance(argument.value, Image) else "The tensor"
        if said := words(argument.value):
            facts.append(f"{name} {'holds' if isinstance(argument.value, Container) else 'is'} {said}.")
    return facts[:4]


def _merged(failures: list[Incident]) -> list[Incident]:
    """Merge failures at one place: several ranks may fail there, or an error be reported again as a worker exits."""
    by_place: dict[object, list[Incident]] = {}
    for each in failures:
        by_place.setdefault((each.kind, each.operation, each.file, each.line, each.type), []).append(each)
    for first, *rest in by_place.values():
        first.count += sum(each.stopped for each in rest)
        first.samples = _samples([first, *rest])
    return [group[0] for group in by_place.values()]


def _samples(findings: list[Incident]) -> list[int]:
    dataset = findings[0].dataset
    return sorted({each.sample for each in findings if each.sample is not None and each.dataset == dataset})


def _silent(journal: Path) -> list[Incident]:
    by_place: dict[int, list[Incident]] = {}
    for each in _read(journal, "silent-*"):
        by_place.setdefault(each.place, []).append(each)
    for place, group in by_place.items():
        group[0].count = max((journal / f"count-{place}").stat().st_size, 1)
        group[0].samples = _samples(group)
    return [group[0] for group in by_place.values()]


def _process(path: Path) -> tuple[Incident, tuple[str, ...]]:
    """Read a process's journal file. Return its last call as an incident, and the folders of installed code."""
    content = path.read_bytes()
    dataset, sample = marked_sample(content)
    finding = Incident(
        "failure",
        content[:CALL_BYTES].decode().strip() or None,
        sample=sample,
        dataset=dataset,
        no_repro="the arguments went down with the process",
        suspects=[marked_suspect(content)],
    )
    return finding, tuple(json.loads(content[PAGE_BYTES:]))


def _crashes_without_stack(journal: Path, exit_code: int) -> list[Incident]:
    """Blame a crash on the last call into torch when the program took over faulthandler, so no stack was saved."""
    found = [_process(path)[0] for path in sorted(journal.glob("process-*"), key=lambda path: path.stat().st_mtime)]
    for each in found:
        each.signal, each.facts = signal_name(exit_code), ["This was the last call into torch."]
    return [each for each in found if each.operation][:1]


def _crash(path: Path) -> Incident | None:
    dump, process = path.read_text(errors="replace"), path.with_name(path.name.replace("stack", "process"))
    if not dump or not process.exists():
        return None
    finding, installed = _process(process)
    finding.signal = next((name for words, name in _FAULTS.items() if words in dump.partition("\n")[0]), "a fault")
    frames = [(_unescaped(file), int(line), function) for file, line, function in _FRAME.findall(dump)]
    own = next((at for at, (file, _, _) in enumerate(frames) if not file.startswith((*installed, "<"))), len(frames))
    if own < len(frames):
        file, finding.line, finding.function = frames[own]
        finding.file, finding.code = os.path.abspath(file), linecache.getline(file, finding.line).strip()
    library_frames = [(found[1], name) for file, _, name in frames[:own] if (found := _LIBRARY_FILE.fullmatch(file))]
    is_in_call = any(file.startswith(HOME) and name == "__torch_function__" for file, _, name in frames)
    images = [(file, name) for file, name in library_frames if not file.startswith(("torch/", "torch\\"))]
    if public := [(file, name) for file, name in images if not name.startswith(("_", "<")) and name != "forward"]:
        module = re.sub(r"[/\\]", ".", public[-1][0])
        finding.operation, is_in_call = f"{module}.{public[-1][1]}", True
    if is_in_call:
        finding.facts = ["The process died inside this call."]
    elif finding.operation:
        finding.facts = ["This was the last call into torch. It had returned, so the crash may have another cause."]
    else:
        finding.kind = "unrelated"
    return finding


def _unescaped(file: str) -> str:
    """Decode the backslash escapes in a file name from faulthandler, which writes only ASCII."""
    return re.sub(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})", lambda code: chr(int(code[1][1:], 16)), file)
