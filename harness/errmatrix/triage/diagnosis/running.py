"""`diagnose`, step by step: run the program, read its journal, and give each finding its repro and its case."""

import re
from collections.abc import Sequence
from pathlib import Path

from errmatrix.common.errors import ErrmatrixError
from errmatrix.common.files import write_atomically
from errmatrix.common.progress import SILENT, Progress
from errmatrix.common.text import counted
from errmatrix.generation.calls.tree import Array
from errmatrix.running.execution.permissions import NO_MORE, Permissions
from errmatrix.running.programs.launching import command_for, journal_folder, require_watched, run_program
from errmatrix.running.programs.relay import relayed
from errmatrix.triage.diagnosis.cells import Notebook
from errmatrix.triage.diagnosis.collecting import collect
from errmatrix.triage.diagnosis.findings import Diagnosis, Incident

# Each repro takes a fresh interpreter, and so some seconds.
MAX_REPROS = 10


def watch_program(
    python: Path, script: str | None, module: str | None, arguments: Sequence[str], *, output_to_stderr: bool = False
) -> Diagnosis:
    path = Path(script or "")
    notebook = Notebook(path) if module is None and path.suffix.lower() == ".ipynb" else None
    with journal_folder() as journal:
        command = notebook.command(python, journal) if notebook else command_for(python, script, module, arguments)
        with relayed(output_to_stderr=output_to_stderr) as relay:
            exit_code = run_program(command, journal, relay)
        require_watched(python, journal, exit_code)
        diagnosis = collect(journal, exit_code, relay.assertion)
    if notebook:
        notebook.annotate(diagnosis)
    return diagnosis


def complete(
    diagnosis: Diagnosis,
    python: Path,
    out: Path | None,
    progress: Progress = SILENT,
    permissions: Permissions = NO_MORE,
) -> list[ErrmatrixError]:
    """Add repros and cases to the findings, and write the repros into `out`. Return errors, so no finding is lost."""
    if not diagnosis.findings:
        return []
    from errmatrix.results.matrix.matrix import published_matrix
    from errmatrix.triage.diagnosis.cases import match_cases

    failures: list[ErrmatrixError] = []
    try:
        _reproduce([each for each in diagnosis.findings if each.calls], python, progress, permissions)
        for finding in diagnosis.findings:
            if out and finding.repro:
                path = _free_path(out, finding)
                write_atomically(path, finding.repro)
                finding.repro_path = path
    except ErrmatrixError as failure:
        failures.append(failure)
    for finding in diagnosis.findings:
        match_cases(finding, published_matrix())
    return failures


def _reproduce(findings: list[Incident], python: Path, progress: Progress, permissions: Permissions) -> None:
    from errmatrix.running.execution.client import Worker
    from errmatrix.running.execution.settings import WorkerSettings
    from errmatrix.running.runtimes import CPU, CUDA
    from errmatrix.triage.diagnosis.shrinking import reproduce

    for finding in findings[MAX_REPROS:]:
        finding.no_repro = f"only the first {MAX_REPROS} findings get one"
    by_device: dict[str, list[Incident]] = {}
    for finding in findings[:MAX_REPROS]:
        devices = {each.device for each in finding.values if isinstance(each, Array) and each.shape}
        # Only a device mismatch needs the GPU. Any other repro uses the CPU, so that it runs anywhere.
        by_device.setdefault(CUDA.device if devices > {CUDA.device} else CPU.device, []).append(finding)
    for device, group in by_device.items():
        with (
            progress.task(f"Shrinking {counted(len(group), 'repro')}"),
            Worker(python, WorkerSettings(device=device, permissions=permissions)) as worker,
        ):
            for finding in group:
                reproduce(finding, worker)


def _free_path(out: Path, finding: Incident) -> Path:
    """Return a path for the repro that is unused or already holds the same text, as an older repro may be edited."""
    stem = "repro_" + re.sub(r"\W+", "_", finding.name).strip("_").lower()
    paths = (out / f"{stem}{f'_{number}' if number > 1 else ''}.py" for number in range(1, 10**6))
    return next(path for path in paths if not path.exists() or _has(path, finding.repro or ""))


def _has(path: Path, text: str) -> bool:
    try:
        return path.read_bytes() == text.encode()
    except OSError:
        return False
