import os
import sys
from pathlib import Path

import pytest

from errmatrix.common.errors import EnvironmentFailure
from errmatrix.common.model import Script
from errmatrix.running.execution.client import Job, Worker
from errmatrix.running.execution.settings import WorkerSettings, forks
from support import eventually, processes_with

WHO = "import os\nraise ValueError(os.getpid(), {})"


def job(source, line=None, **options):
    return Job(Script(source + "\n", line or source.count("\n") + 1), **options)


@pytest.fixture(params=["fork", "no fork"])
def worker(request, monkeypatch, pillow_new, tmp_path):
    monkeypatch.setenv("ERRMATRIX_NO_FORK", str(int(request.param == "no fork")))
    monkeypatch.setenv("ERRMATRIX_TEST_MARK", str(tmp_path))
    with Worker(pillow_new, WorkerSettings(timeout=2, memory_gb=0.5)) as started:
        yield started
    assert eventually(lambda: not processes_with(tmp_path))


def pids(outcomes):
    return [outcome.message.strip("(").partition(",")[0] for outcome in outcomes]


def test_each_kind_of_misbehaviour_costs_one_cell(worker):
    expected = {
        "import ctypes\nctypes.string_at(0)": ("crashed", "SIGSEGV"),
        "import os\nos.abort()": ("crashed", "SIGABRT"),
        "while True: pass": ("hung", None),
        "import os\nos._exit(0)": ("crashed", None),
        "raise SystemExit(3)": ("raised", "SystemExit"),
        "input()": ("raised", "EOFError"),
        "import os\nfor _ in range(500): os.write(1, bytes(99999)); os.write(2, bytes(99999))": ("accepted", None),
        "while True: print('x' * 9999)": ("hung", None),
        "import os, time\nif not os.fork(): os.setsid(); time.sleep(999)": ("accepted", None),
        "import os\nos.fork()": ("accepted", None),
        "hoard = [bytearray(2**26) for _ in range(999)]": ("raised", "MemoryError"),
        "import os\nos.closerange(0, 999)": ("not_run", None),
    }
    jobs = [each for number, source in enumerate(expected) for each in (job(source), job(WHO.format(number)))]
    outcomes = worker.run(jobs)
    assert [(each.kind, each.signal or each.type) for each in outcomes[::2]] == list(expected.values())
    assert {each.type for each in outcomes[1::2]} == {"ValueError"}
    assert max(len(each.stderr or "") for each in outcomes) < 5000


def test_a_script_that_kills_the_server_costs_one_cell(worker):
    killer = job("import os, time\nos.kill(os.getppid(), 9); time.sleep(9)")
    assert [each.kind for each in worker.run([job("1 / 0"), killer, job("2 / 0")])] == ["raised", "not_run", "raised"]


def test_clean_rejections_share_a_child_and_any_doubt_ends_it(worker):
    first, second = pids(worker.run([job(WHO.format(1)), job(WHO.format(2))]))
    [accepted] = worker.run([job("import os\nos.getpid()")])
    [third] = pids(worker.run([job(WHO.format(3))]))
    assert first == second
    assert len({first, accepted.returned, third}) == 3


def test_damage_by_an_earlier_script_is_not_blamed_on_the_next(worker):
    spoil = job("import sys\nsys.spoiled = True\nraise ValueError")
    victim = job("import os, sys\nif hasattr(sys, 'spoiled'): os.abort()\nraise KeyError")
    assert [each.type for each in worker.run([spoil, victim])] == ["ValueError", "KeyError"]


def test_a_repro_draws_the_same_numbers_in_every_child(worker):
    draw = "import random\nraise ValueError(random.random())  # {}"
    assert len({each.message for each in worker.run([job(draw.format(n), alone=n > 1) for n in range(4)])}) == 1


def test_alone_means_a_child_of_its_own(worker):
    assert len(set(pids(worker.run([job(WHO.format(number), alone=number > 0) for number in range(3)])))) == 3


def test_what_is_recorded_of_an_exception(worker):
    source = (
        "import os, sys, warnings\nwarnings.warn('careful')\nos.write(2, b'native')\n"
        "raise FileNotFoundError(os.getcwd() + ' ' + sys.prefix + '/lib \\udc80') from KeyError('k')"
    )
    [outcome] = worker.run([job(source)])
    assert outcome.bases == ("OSError", "Exception", "BaseException")
    assert outcome.message == "<scratch> <env>/lib \\udc80"
    assert (outcome.cause, outcome.warnings, outcome.stderr) == ("KeyError: 'k'", ("UserWarning: careful",), "native")
    assert (outcome.line, outcome.phase) == (4, "call")


def test_which_statement_failed(worker):
    outcomes = worker.run([job("x = 1\n1 / 0\nx = 2", line) for line in (1, 2, 3)])
    assert [each.phase for each in outcomes] == ["later", "call", "setup"]


def test_acceptance_is_summarised_and_checked(worker):
    source = "from PIL import Image\nImage.new('L', (2, 3), 7)\n"
    right, mistaken = worker.run([Job(Script(source, 2, legitimate_if=f"result.width == {n}")) for n in (2, 3)])
    assert right.returned == "L image of size (2, 3), extrema (7, 7)"
    assert (right.verdict, mistaken.verdict) == ("legitimate", "unchecked")


def test_a_crash_while_reading_the_result_is_not_the_scripts(worker):
    [outcome] = worker.run([job("import os\nclass Bomb:\n    __repr__ = lambda self: os.abort()\nBomb()")])
    assert (outcome.kind, outcome.returned) == ("accepted", "a value that crashes the process when read")
    assert outcome.crashed_when_read and outcome.has_strayed


def test_the_workers_folder_is_not_importable(worker):
    assert worker.run([job("import pool")])[0].type == "ModuleNotFoundError"


def test_a_library_that_does_not_import_is_a_failure_and_no_outcome(monkeypatch):
    Path("torch").mkdir()
    Path("torch/__init__.py").write_text("raise OSError('libtorch.so is missing')")
    monkeypatch.setenv("PYTHONPATH", os.curdir)
    with pytest.raises(EnvironmentFailure, match=r"torch does not import: OSError: libtorch\.so is missing"):
        Worker(Path(sys.executable), WorkerSettings()).__enter__()


def test_temporary_files_land_in_the_scratch_folder(worker):
    assert (
        worker.run([job("import tempfile\nraise ValueError(tempfile.mkdtemp())")])[0].message == "<scratch>/<temporary>"
    )


def test_native_output_is_kept_from_both_descriptors_even_after_a_crash(worker):
    prints = "import ctypes, os\nctypes.CDLL(None).printf(b'to one'); os.write(2, b'to two')\n"
    outcomes = worker.run([job(prints + "1 / 0"), job(prints + "os.abort()"), job("2 / 0")])
    assert [(each.native_stdout, each.stderr) for each in outcomes] == [("to one", "to two")] * 2 + [(None, None)]


def test_a_driver_may_reserve_far_more_address_space_than_the_memory_limit(worker):
    reserves = "import mmap\nmmap.mmap(-1, 2**40, mmap.MAP_PRIVATE, prot=0)"
    Path("reserves.py").write_text(reserves)
    outcomes = worker.run([job(reserves), Job(Script(""), path=Path("reserves.py")), job("bytearray(2**30)")])
    assert [each.type for each in outcomes] == [None, None, "MemoryError"]


def test_a_long_tmpdir_leaves_room_for_sockets(pillow_new, monkeypatch, tmp_path):
    (tmp_path / ("long" * 20)).mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / ("long" * 20)))
    listens = Script("from multiprocessing.connection import Listener\nListener(family='AF_UNIX').close()\n")
    with Worker(pillow_new, WorkerSettings()) as started:
        assert [each.kind for each in started.run([Job(listens), Job(listens, plain=True)])] == ["accepted"] * 2


@pytest.mark.parametrize(
    ("platform", "variable", "expected"), [("linux", "", True), ("darwin", "", False), ("darwin", "0", True)]
)
def test_macos_does_not_fork_unless_told_to(monkeypatch, platform, variable, expected):
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setenv("ERRMATRIX_NO_FORK", variable)
    assert forks() is expected


def test_a_tensor_that_has_no_plain_values_is_not_said_to_fail_when_read(torch_new):
    quantized = "torch.quantize_per_tensor(torch.ones(2), 1.0, 0, torch.quint8)"
    nested = "torch.nested.nested_tensor([torch.ones(1), torch.ones(2)])"
    with Worker(torch_new, WorkerSettings()) as worker:
        outcomes = worker.run([job(f"import torch\n{each}") for each in (quantized, nested)])
    assert [each.returned for each in outcomes] == ["quint8 tensor of shape [2]", "nested float32 tensor"]
