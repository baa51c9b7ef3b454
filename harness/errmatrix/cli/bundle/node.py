"""`gpu`: all that is wanted from a GPU, most valuable first, within a time budget."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path

from errmatrix.catalogue.corpus import Entry
from errmatrix.catalogue.selection import CaseSelection
from errmatrix.cli.bundle.guarding import problem_with_landlock
from errmatrix.common.errors import EnvironmentFailure, ErrmatrixError, UsageError
from errmatrix.common.files import as_stored, make_folder, write_atomically
from errmatrix.common.model import DEFAULT_TIERS, DEVICES, Results, Tier, in_tier_order
from errmatrix.common.progress import SILENT, Progress
from errmatrix.generation.probing.findings import Probe
from errmatrix.generation.probing.formats import as_causes
from errmatrix.generation.probing.running import probe_calls
from errmatrix.generation.probing.searching import SearchOptions
from errmatrix.generation.probing.sources import Builtin
from errmatrix.reporting.report.findings import render_findings
from errmatrix.reporting.report.writer import write_report
from errmatrix.results.matrix.matrix import build_matrix
from errmatrix.results.recording.recorder import RecordOptions, record_entries
from errmatrix.results.storage.files import read_results, write_results
from errmatrix.running.execution.connection import OutOfTime
from errmatrix.running.execution.fleet import Fleet
from errmatrix.running.execution.permissions import NO_MORE, Permissions
from errmatrix.running.execution.selection import EnvironmentSelection
from errmatrix.running.runtimes import CPU, CUDA, runtime_for

# A job of ten minutes has a minute to spare.
DEFAULT_BUDGET = 540.0
# Of the budget, the tests get at most this share, and the report is left this one.
TESTS_SHARE, REPORT_SHARE = 0.25, 0.05
TESTS_LOG, SEARCH_FILE = "gpu-tests.log", "search.txt"
# The search leaves this long for its worker to start and stop. A rehearsal only has to show that it runs.
SEARCH_MARGIN, REHEARSED_SEARCH = 20, 10
# The packages of a bundle are on this process's path alone.
_RUN_PYTEST = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); import pytest; sys.exit(pytest.main(sys.argv[2:]))"
)


@dataclass(frozen=True)
class NodeOptions:
    out: Path
    python: str = sys.executable
    device: str = CUDA.device
    budget: float = DEFAULT_BUDGET
    timeout: float | None = None
    jobs: int | None = None
    keywords: Sequence[str] = ()
    earlier: Path | None = None
    # These have to be recorded whole. With none, the written tier has to, and the derived one gets the time left.
    tiers: tuple[Tier, ...] = ()
    permissions: Permissions = NO_MORE


@dataclass
class NodeReport:
    tests_passed: bool = False
    tests_summary: str = ""
    files: dict[Path, Results] = field(default_factory=dict)
    failures: list[ErrmatrixError] = field(default_factory=list)
    page: Path | None = None
    notice: str | None = None


def measure_node(options: NodeOptions, progress: Progress = SILENT) -> NodeReport:
    """The tests, the CPU, the device, the search, and then the report. A step that fails stops no other."""
    deadline = time.monotonic() + options.budget * (1 - REPORT_SHARE)
    selection = EnvironmentSelection(
        python=[options.python],
        device=[options.device],
        jobs=options.jobs,
        timeout=options.timeout,
        permissions=options.permissions,
    )
    fleet = selection.fleet(progress)
    if len(fleet.devices) > 1:
        raise UsageError(
            f"--device names one device here, and {options.device!r} names several. The CPU comes by itself."
        )
    fleet.settings = replace(fleet.settings, deadline=deadline)
    tiers = options.tiers or DEFAULT_TIERS
    entries = CaseSelection(options.keywords, tiers=tiers).entries()
    make_folder(options.out)
    if options.earlier:
        _take_over(options.earlier, options.out)

    report = NodeReport()
    with progress.task(f"Testing on {fleet.devices[0]}"):
        if problem := problem_with_landlock(fleet):
            progress.warn(f"Landlock breaks this GPU, so the audit hook alone confines the scripts: {problem}")
            fleet.settings = replace(fleet.settings, uses_landlock=False)
        report.tests_passed, report.tests_summary = _run_tests(fleet, options)
    # The CPU takes seconds and the device may take all that is left, and a CUDA cell needs its twin.
    for device in dict.fromkeys([CPU.device, *fleet.devices]):
        report.failures += _record(entries, device, fleet, options)
    report.files = {path: read_results(path) for path in _results_files(options.out)}
    if time.monotonic() > deadline and (unfinished := _unfinished_tiers(entries, fleet, report.files.values())):
        ran_out = (
            f"The budget of {options.budget:g} seconds ran out in the {unfinished[0]} tier. "
            f"Run the same command again to continue; elsewhere, add --earlier {options.out}."
        )
        if options.tiers or "written" in unfinished:
            report.failures.append(EnvironmentFailure(ran_out))
        else:
            report.notice = ran_out
    if not (report.failures or options.keywords or options.tiers):
        report.failures += _search(fleet, options)
    if report.files:
        matrix = build_matrix(report.files.values())
        write_atomically(options.out / "findings.md", render_findings(matrix))
        report.page = write_report(matrix, options.out, travels=True)["page"]
    return report


def _record(entries: Sequence[Entry], device: str, fleet: Fleet, options: NodeOptions) -> list[ErrmatrixError]:
    suits = any(runtime_for(device).device in entry.info.devices for entry in entries)
    if not suits or time.monotonic() > fleet.settings.deadline:
        return []
    tiers = options.tiers or DEFAULT_TIERS
    step = replace(fleet, devices=[device], failures=[])
    try:
        record_entries(
            entries, step, RecordOptions(options.out, None, options.keywords, resume=True, flat=True, tiers=tiers)
        )
    except UsageError as failure:
        step.failures.append(failure)
    return [failure for failure in step.failures if not isinstance(failure, OutOfTime)]


def _search(fleet: Fleet, options: NodeOptions) -> list[ErrmatrixError]:
    """Search the bundled seeds in the time that is left, and save each finding at once."""
    seconds = fleet.settings.deadline - time.monotonic() - SEARCH_MARGIN
    seconds = seconds if runtime_for(fleet.devices[0]).on_gpu else min(seconds, REHEARSED_SEARCH)
    if seconds < 1:
        return []

    def save(found: Probe) -> None:
        write_atomically(options.out / SEARCH_FILE, f"{as_causes(found)}\n")

    step = replace(fleet, failures=[])
    try:
        probe_calls(Builtin(()), step, SearchOptions(seconds, int(time.time()), with_rules=False), save)
    except ErrmatrixError as failure:
        step.failures.append(failure)
    return [failure for failure in step.failures if not isinstance(failure, OutOfTime)]


def _unfinished_tiers(entries: Sequence[Entry], fleet: Fleet, files: Collection[Results]) -> tuple[Tier, ...]:
    """The tiers that have a repro still to run on some device."""
    tier_of = {entry.info.id: entry.info.tier for entry in entries}
    if runtime_for(fleet.devices[0]).device not in {each.environment.device for each in files}:
        return in_tier_order(set(tier_of.values()))
    unrun = {row.case for each in files for row in each.results if row.outcome.kind == "not_run"}
    return in_tier_order({tier_of[case] for case in unrun & tier_of.keys()})


def _results_files(folder: Path) -> list[Path]:
    return [path for device in DEVICES if (path := as_stored(folder / f"{device}.json")).is_file()]


def _take_over(earlier: Path, out: Path) -> None:
    """Files that `out` has already are further along."""
    if not _results_files(earlier):
        names = " or ".join(f"{device}.json" for device in DEVICES)
        raise UsageError(f"--earlier {earlier} has no {names}. Give the folder that an earlier run wrote.")
    for path in _results_files(earlier):
        if not as_stored(out / path.name).exists():
            write_results(out / path.name, read_results(path), travels=True)


def _run_tests(fleet: Fleet, options: NodeOptions) -> tuple[bool, str]:
    """Whether they passed, and one line about them. All that they printed goes into the log."""
    if find_spec("pytest") is None:
        return False, "not run, as pytest is not installed beside errmatrix"
    variables = {
        **os.environ,
        "ERRMATRIX_GPU_PYTHON": str(fleet.targets[0]),
        "ERRMATRIX_GPU_DEVICE": fleet.devices[0],
        "ERRMATRIX_GPU_TIMEOUT": str(options.timeout or ""),
        "ERRMATRIX_NO_LANDLOCK": "" if fleet.settings.uses_landlock else "1",
        "ERRMATRIX_PASS_ENV": ",".join(fleet.settings.permissions.added_variables()),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTEST_ADDOPTS": "",
    }
    seconds = options.budget * TESTS_SHARE
    search_path = json.dumps([os.path.abspath(folder) for folder in sys.path])
    tests = Path(__file__).with_name("test_device.py")
    with tempfile.TemporaryDirectory(prefix="errmatrix-") as folder, tempfile.TemporaryFile() as log:
        flags = [
            "-v",
            "-ra",
            "-c",
            os.devnull,
            "--rootdir",
            str(tests.parent),
            "-p",
            "no:cacheprovider",
            "--noconftest",
        ]
        command = [sys.executable, "-u", "-c", _RUN_PYTEST, search_path, str(tests), *flags]
        try:
            status = subprocess.call(
                command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, stdout=log, stderr=log, timeout=seconds
            )
        except subprocess.TimeoutExpired:
            status = None
        log.seek(0)
        printed = log.read().decode(errors="replace")
    if status is None:
        printed += f"\nstopped after {seconds:g} seconds, their share of the budget\n"
    write_atomically(options.out / TESTS_LOG, printed)
    return status == 0, printed.strip().rpartition("\n")[2].strip("= ")
