"""The answer of `diagnose`, as text and as JSON."""

import os
import signal
from textwrap import indent, wrap
from typing import Any

import msgspec

from errmatrix.common.messages import describe, normalise
from errmatrix.common.text import counted, listed, one_line
from errmatrix.running.runtimes.cuda_output import is_cuda_error
from errmatrix.triage.diagnosis.findings import Diagnosis, Incident, signal_name

WIDTH = 116
MAX_MESSAGE = 400
MAX_INDICES = 32
_JSON_KEYS = (
    *("kind", "operation", "value", "bound", "position", "module", "sample", "file", "line", "repro"),
    *("facts", "bad_values", "count", "type", "message", "signal", "stopped", "function", "code", "module_type"),
    *("samples", "dataset", "loader_index", "batch", "indices", "no_repro", "releases", "assertion"),
    *("path", "cell", "compiled_error"),
)
_OTHER_KEYS = ("type", "message", "signal", "file", "cell", "line", "sample")


def diagnosis_json(diagnosis: Diagnosis) -> dict[str, Any]:
    def others(kind: str) -> list[dict[str, Any]]:
        return [{key: getattr(each, key) for key in _OTHER_KEYS} for each in diagnosis.unrelated if each.kind == kind]

    return {
        "findings": list(map(_finding_json, diagnosis.findings)),
        "unrelated": others("unrelated"),
        "unseen": others("unseen"),
        "notes": diagnosis.notes,
        "program_exit_code": diagnosis.exit_code,
    }


def _finding_json(finding: Incident) -> dict[str, Any]:
    case = finding.cases[0] if len(finding.cases) == 1 else None
    return {
        **{key: getattr(finding, key) for key in _JSON_KEYS},
        "repro_path": finding.repro_path and str(finding.repro_path),
        "repro_outcome": finding.repro_outcome and finding.repro_outcome.to_json(),
        "case": case and case.id,
        "fix": _fix(finding),
        "origin": msgspec.to_builtins(finding.origin),
        "cases": [each.id for each in finding.cases],
    }


def diagnosis_text(diagnosis: Diagnosis) -> str:
    """Format the diagnosis for a terminal. The text is empty if the program succeeded and nothing was found."""
    parts = [*map(_finding_text, diagnosis.findings), *map(_unrelated_text, diagnosis.unrelated)]
    is_explained = diagnosis.unrelated or any(each.kind == "failure" for each in diagnosis.findings)
    if diagnosis.exit_code and not is_explained and diagnosis.exit_code != -signal.SIGINT:
        name = signal_name(diagnosis.exit_code)
        ending = f"was ended by {name}" if name else f"exited with status {diagnosis.exit_code}"
        parts.append(f"Unrelated: the program {ending}, and no call that was watched failed.")
    return "\n\n".join(parts)


def _block(title: str, rows: list[tuple[str, list[str]]]) -> str:
    lines = [title]
    for label, paragraphs in rows:
        wrapped = [
            line
            for text in paragraphs
            for line in wrap(one_line(text), WIDTH - 13, break_long_words=False, break_on_hyphens=False)
        ]
        lines += [f"    {'' if number else label + ':':9}{line}" for number, line in enumerate(wrapped)]
    return "\n".join(lines)


def _finding_text(finding: Incident) -> str:
    times = f", {finding.count} times" if finding.count > 1 else ", once" if finding.kind == "silent" else ""
    where = f"in {finding.operation}" if finding.operation else "on the GPU, in an unknown call"
    title = f"{'Failure' if finding.kind == 'failure' else 'Silent mistake'} {where}{times}"
    rows = [
        ("Error", _error(finding)),
        ("Kernel", [finding.assertion or ""]),
        ("Facts", finding.facts),
        *_place_rows(finding),
        ("Case", [" or ".join(case.id for case in finding.cases)]),
        ("Fix", [_fix(finding) or ""]),
        ("Same in", [", ".join(finding.releases)]),
    ]
    if finding.repro is None:
        return _block(title, [*rows, ("Repro", [f"none: {finding.no_repro}"] if finding.no_repro else [])])
    confirmed = "confirmed in a fresh interpreter"
    if finding.stopped and finding.repro_outcome:
        ending = one_line(describe(finding.repro_outcome), MAX_MESSAGE)
        confirmed = f"run in a fresh interpreter with nothing to stop it: {ending}"
    repro = f"{finding.repro_path}, {confirmed}" if finding.repro_path else confirmed
    return f"{_block(title, [*rows, ('Repro', [repro])])}\n\n{indent(finding.repro.rstrip(), ' ' * 8)}"


def _unrelated_text(failure: Incident) -> str:
    title = "Unrelated failure: no call into torch, torchvision or Pillow was at fault"
    if failure.kind == "unseen":
        title = "Failure in native code that errmatrix cannot see into, which may be torch's"
    return _block(title, [("Error", _error(failure)), *_place_rows(failure)])


def _error(finding: Incident) -> list[str]:
    if finding.signal:
        return [f"crashed ({finding.signal})"]
    if finding.stopped:
        return ["errmatrix stopped the call before its kernel ran."]
    # A CUDA error ends in lines of boilerplate.
    message = normalise(finding.message) if finding.message and is_cuda_error(finding.message) else finding.message
    error = one_line(f"{finding.type}: {message}", MAX_MESSAGE)
    if finding.compiled_error:
        return [one_line(finding.compiled_error, MAX_MESSAGE), f"Run again in eager, on the same arguments: {error}"]
    return [error] if finding.type else []


def _place_rows(finding: Incident) -> list[tuple[str, list[str]]]:
    rows = []
    if finding.file:
        file = finding.file.removeprefix(os.getcwd() + os.sep)
        file += f", cell {finding.cell}, line " if finding.cell else ":"
        rows.append(("Line", [f"{file}{finding.line} in {finding.function}", one_line(finding.code or "", WIDTH - 13)]))
    if finding.module_type:
        module = f"{finding.module} ({finding.module_type})" if finding.module else finding.module_type
        rows.append(("Module", [module]))
    batch = f"batch {finding.batch}" if finding.batch is not None else "the batch being loaded"
    if finding.sample is not None:
        text = f"{finding.sample} of {finding.dataset}"
        text += f" ({finding.loader_index} of the loader's dataset)" if finding.loader_index is not None else ""
        text += f", in {batch}" if finding.batch is not None else ""
        text += "; the program computed the value from what that sample held" if finding.is_computed else ""
        if others := [str(each) for each in finding.samples if each != finding.sample]:
            text += f"; also {', '.join(others)}" + (" and maybe more" if finding.count > len(others) + 1 else "")
        rows.append(("Sample", [text]))
    elif finding.kind in ("failure", "silent") and (finding.batch is not None or finding.indices):
        text = batch if finding.batch is None or finding.is_from_batch else f"the latest was {batch}"
        if finding.indices:
            indices = listed(map(str, finding.indices), MAX_INDICES)
            text += f", with {counted(len(finding.indices), 'sample')}: {indices}"
        rows.append(("Batch", [text]))
    return rows


def _fix(finding: Incident) -> str | None:
    fixes = {case.fix for case in finding.cases}
    if len(fixes) != 1 and finding.path and finding.type in ("OSError", "UnidentifiedImageError"):
        return "Fetch that file again, or leave it out."
    return finding.fix or (fixes.pop() if len(fixes) == 1 else None) or None
