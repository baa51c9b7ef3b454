"""Reading the reports of the memory checkers, on whole logs."""

import subprocess
from pathlib import Path

from errmatrix.running.runtimes import runtime_for
from errmatrix.running.runtimes.checker_output import sanitizer_reports, valgrind_reports
from support import TEXTS

STRAYS = """
#include <cstdlib>
#include <utility>
namespace at::native { namespace { template <class T> void fill_rows(T *p) { p[8] = 1; } } }
namespace lib { template <class T> long pick(volatile int *p) { return *p; } }
int main() {
    at::native::fill_rows(static_cast<float *>(calloc(4, 4)));
    int *gone = static_cast<int *>(calloc(2, 4));
    free(gone);
    lib::pick<std::pair<int, int>>(gone + 1);
    return lib::pick<int>(nullptr);
}
"""


def test_valgrind_gives_the_access_the_block_and_the_kernel_and_no_address(tmp_path):
    Path("strays.cpp").write_text(STRAYS)
    subprocess.run(["g++", "-std=c++17", "-w", "strays.cpp", "-o", "strays"], check=True)
    subprocess.run(runtime_for("cpu", "memcheck").launcher(tmp_path / "strays", tmp_path), capture_output=True)
    [log] = tmp_path.glob("*.log")
    assert valgrind_reports(log.read_text()) == (
        "Invalid write of size 4, 16 bytes after a block of size 16, in fill_rows",
        "Invalid read of size 4, 4 bytes inside a freed block of size 8, in lib::pick",
        "Invalid read of size 4, outside any block, in lib::pick",
    )


def test_what_the_loader_reads_while_torch_is_imported_is_no_report():
    log = (TEXTS / "valgrind-torch-import.txt").read_text()
    assert "Invalid read" in log and valgrind_reports(log) == ()


def test_compute_sanitizer():
    logs = [(TEXTS / f"compute-sanitizer-{name}.txt").read_text() for name in ("write", "read", "read")]
    assert sanitizer_reports("".join(logs)) == (
        "Invalid write of size 4, 33 bytes after a block of size 448, in oob_write",
        "Invalid read of size 2, 351 bytes after a block of size 2097152, in division_kernel",
    )


def test_one_sanitizer_reports_for_every_repro(tmp_path):
    runtime, report = runtime_for("cuda", "memcheck"), (TEXTS / "compute-sanitizer-read.txt").read_text()
    assert "--print-limit=0" in runtime.launcher(Path("python"), tmp_path)
    counts = []
    for times in (150, 0, 1):
        with (tmp_path / "sanitizer.log").open("a") as log:
            log.write(report * times)
        counts.append(len(runtime.memory_reports(tmp_path, 0)))
    assert counts == [1, 0, 1]
