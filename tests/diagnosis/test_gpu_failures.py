"""A failed kernel, with torch's own texts. A real call on the CPU raises them here, as a later one does on a GPU."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

from support import COMMAND, CUDA_ASSERTIONS, CUDA_ERRORS, variables

[SCATTER] = [each["stderr"] for each in CUDA_ASSERTIONS if "masked_scatter" in each["stderr"]]
PROGRAM = f"""
import os, sys, torch
message = {CUDA_ERRORS["assert"]!r}
if os.environ.get("CUDA_LAUNCH_BLOCKING"):
    message = message.partition("\\n")[0]
os.write(2, {SCATTER.encode()!r} + b"\\n")
try:
    torch._assert_async(torch.tensor(False), message)
except RuntimeError:
    pass
torch._functional_assert_async(torch.tensor(False), message, torch.ones(1))
"""


def diagnosed(python, *flags, **environment):
    Path("program.py").write_text(PROGRAM)
    command = [*COMMAND, "diagnose", *flags, "--python", python, "program.py"]
    return subprocess.run(command, capture_output=True, text=True, env=variables(**environment))


def test_without_blocking_it_gives_the_assertion_and_blames_no_call(torch_new):
    done = diagnosed(torch_new)
    said = " ".join(done.stdout.split())
    assert done.returncode == 1 and SCATTER in done.stderr
    assert "Failure on the GPU, in an unknown call" in said and "Line:" not in said and "Sample:" not in said
    assert "masked_scatter_size_check: Assertion `totalElements <= srcSize` failed." in said
    assert "cannot tell which call" in said and "Set CUDA_LAUNCH_BLOCKING=1" in said


def test_with_blocking_it_names_the_first_call_that_raised(torch_new):
    [finding] = json.loads(diagnosed(torch_new, "--json", CUDA_LAUNCH_BLOCKING=1).stdout)["findings"]
    assert (finding["operation"], finding["line"]) == ("torch._assert_async", 8)
    assert "totalElements <= srcSize" in finding["assertion"]


RELAYS = """
import subprocess, sys
from errmatrix.running.programs import relay
relay.GPU_DEVICES = ("/",)
with relay.relayed(output_to_stderr=False) as streams:
    subprocess.run([sys.executable, "-uc", sys.argv[1]], stdout=streams.stdout, stderr=streams.stderr)
print(streams.assertion)
"""


def test_a_terminal_stays_one_and_the_two_streams_stay_in_order():
    program = f"import sys\nfor n in range(99): print(n, file=[sys.stdout, sys.stderr][n % 2])\nprint({SCATTER!r})"
    reading, terminal = pty.openpty()
    command = [sys.executable, "-c", RELAYS, f"{program}\nprint(sys.stdout.isatty(), sys.stderr.isatty())"]
    subprocess.run(command, stdout=terminal, stderr=terminal, env=variables(), check=True)
    lines = os.read(reading, 4096).decode().splitlines()
    assert lines[:99] == list(map(str, range(99))) and lines[100] == "True True"
    assert lines[101].startswith("masked_scatter_size_check: ")
