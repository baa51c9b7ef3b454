"""The CUDA path against a test double, and against a real CUDA build of torch with no GPU."""

import json
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from errmatrix.catalogue.corpus import Entry, write_entry
from errmatrix.catalogue.selection import CaseSelection
from errmatrix.common.errors import EnvironmentFailure
from errmatrix.common.messages import describe, signature
from errmatrix.common.model import CaseInfo, Facts, Repro, Script
from errmatrix.common.scripts import has_huge_number
from errmatrix.inside import landlock
from errmatrix.results.comparison.changes import compare
from errmatrix.results.grading.rows import grade_row
from errmatrix.results.recording.ordering import in_order_of_worth
from errmatrix.results.recording.replay import replay, unrun_row
from errmatrix.results.storage.files import read_results, write_results
from errmatrix.running.execution.client import Job, Worker
from errmatrix.running.execution.permissions import Permissions
from errmatrix.running.execution.settings import WorkerSettings
from errmatrix.running.runtimes import CUDA
from support import DOUBLES, ROOT, errmatrix, eventually, interpreter

pytestmark = pytest.mark.usefixtures("written_only")

ASSERT, FAULT = "assert", "illegal_access"
USER_CASE = f"""
from errmatrix import Misuse, case, wrong
from errmatrix.strategies import Size

@case("index/double/assert", operation="torch.launch", cause="A cause.", fix="A fix.", devices=["cuda"])
def asserts(size: Size):
    return Misuse(f"torch.launch({{size}} and {{wrong({ASSERT!r}.__repr__(), None)}})")
"""


@pytest.fixture
def contexts(monkeypatch, tmp_path):
    """Installs the double. Calling it lists the (pid, visible devices) of each context made."""
    monkeypatch.setenv("PYTHONPATH", str(DOUBLES))
    monkeypatch.setenv("DOUBLE_LOG", str(tmp_path / "contexts"))
    return lambda: [line.split() for line in (tmp_path / "contexts").read_text().splitlines()]


def job(call, attempt=0):
    return Job(CUDA.rewrite(Script(f"import torch\ntorch.{call}\n", 2), "").script, attempt=attempt)


def on_gpu(**settings):
    """The double keeps its log in the test's folder."""
    settings = {"device": "cuda", "permissions": Permissions((Path.cwd(),)), **settings}
    return Worker(Path(sys.executable), WorkerSettings(**settings))


def test_a_sticky_error_replaces_the_child_and_a_clean_rejection_keeps_it(contexts, monkeypatch):
    monkeypatch.setenv("CUDA_LAUNCH_BLOCKING", "1")
    with on_gpu() as worker:
        calls = ["reject()", "reject()", f"launch({ASSERT!r})", "reject()", f"launch({FAULT!r})", "reject()"]
        first, second, asserted, third, faulted, fourth = (worker.run([job(call)])[0] for call in calls)
        assert worker.environment.gpu.capability == "9.0"
        assert str(worker.connection.process.pid) not in [pid for pid, _ in contexts()]
    assert (asserted.kind, asserted.phase, asserted.type) == ("device_assert", "sync", "AcceleratorError")
    assert asserted.assertion == "indexSelectSmallIndex: Assertion `srcIndex < srcSelectDimSize` failed."
    assert faulted.verdict == "unchecked"
    assert first.message == second.message
    assert len({first.message, third.message, fourth.message}) == 3
    assert {third.type, fourth.type} == {"IndexError"}


def test_blocking_launches_show_in_the_name_and_in_the_phase(contexts):
    with on_gpu(launch_blocking=True) as worker:
        assert worker.environment.name.endswith("-cuda-blocking")
        assert worker.run([job(f"launch({ASSERT!r})")])[0].phase == "call"


@pytest.mark.parametrize(("free", "working", "started"), [(2 << 30, 1, 1), (5 << 30, 2, 3), (80 << 30, 4, 8)])
def test_children_and_their_spares_start_as_far_as_memory_allows(contexts, monkeypatch, free, working, started):
    monkeypatch.setenv("DOUBLE_FREE", str(free))
    with on_gpu(children=4) as worker:
        assert eventually(lambda: len(contexts()) == started)
        source = "import time, torch\ntime.sleep(0.3)\ntorch.reject()\n"
        outcomes = worker.run([Job(Script(source, 3), attempt=number) for number in range(8)])
    assert len({each.message for each in outcomes}) <= working
    assert len(contexts()) == started


def test_the_child_after_an_assert_was_started_before_it_and_the_assert_runs_once(contexts):
    with on_gpu() as worker:
        assert eventually(lambda: len(contexts()) == 2)
        waiting = [pid for pid, _ in contexts()]
        _, asserted, after = (worker.run([job(call)])[0] for call in ("reject()", f"launch({ASSERT!r})", "reject()"))
    assert asserted.kind == "device_assert"
    assert after.message.split()[-1] in waiting


def test_a_hang_holds_up_no_other_repro(contexts):
    """The hanging script ends only once every later repro has been answered in full."""
    released = Path("released").absolute()
    waits = f"import os, time, torch\nwhile not os.path.exists({str(released)!r}): time.sleep(0.01)\n"
    sources = [waits, *(f"import torch\ntorch.reject()  # {number}\n" for number in range(200))]
    rows = [
        unrun_row("index/a/b", Repro(Script(each, 2), "import torch\n", Script(each + "# 2", 2))) for each in sources
    ]
    kinds = []
    with on_gpu(children=2) as worker:
        for row in replay(worker, rows, in_order=True):
            kinds.append(row.outcome.kind)
            if len(kinds) == 200:
                released.touch()
    assert kinds == ["raised"] * 200 + ["accepted"]


def test_what_a_kernel_prints_is_in_the_message_the_signature_and_the_grade(contexts):
    def repro(words):
        def script(value, bound):
            source = f"import torch\ntorch.launch({ASSERT!r}, {words.format(value, bound)!r})\n"
            return Script(source, 2, Facts("index", value=(value,), bound=(bound,)))

        return unrun_row("index/a/b", Repro(script(1, 1), "import torch\n", script(53, 37)))

    with on_gpu() as worker:
        [told], [silent] = (replay(worker, [repro(words)]) for words in ("index {} of size {}", ""))
    assert told.outcome.detail == "index 1 of size 1 (thread 0)"
    assert told.outcome.detail in describe(told.outcome)
    assert signature(told.outcome) != signature(silent.outcome)
    assert [grade_row(each).credit("value") for each in (told, silent)] == [1, 0]
    assert compare(told, silent).lost == ("value", "bound")


def test_a_case_that_is_broken_on_the_device_is_no_finding(contexts):
    script = Script("import torch\ntorch.launch()\n", 2, legitimate_if="reslt is None")
    with on_gpu() as worker:
        [row] = replay(worker, [unrun_row("index/a/b", Repro(script, "import torch\n"))])
    assert (row.outcome.kind, row.score) == ("not_run", None)
    assert "NameError" in row.outcome.message


def unrun(call, case="index/a/b", **fields):
    return unrun_row(case, Repro(Script(f"import torch\n{call}\n", 2), "import torch\n", **fields))


@pytest.fixture
def faults(contexts, monkeypatch, tmp_path):
    """Calling it makes the double fail so many times more in that way."""
    monkeypatch.setenv("DOUBLE_FAULTS", str(tmp_path))
    return lambda name, count: [(tmp_path / f"{name}{number}").touch() for number in range(count)]


@pytest.mark.parametrize("error", ["out_of_memory", "cublas_alloc", "cufft_alloc"])
@pytest.mark.parametrize(("times", "kind"), [(2, "raised"), (9, "not_run")])
def test_a_crowded_gpu_is_never_torchs_answer(faults, error, times, kind):
    faults("crowd", times)
    with on_gpu() as worker:
        [row] = replay(worker, [unrun(f"torch.allocate({error!r})")])
    assert (row.outcome.kind, row.outcome.type) == (kind, "IndexError" if kind == "raised" else None)


@pytest.mark.parametrize("error", ["too_much", "cufft_alloc"])
def test_a_script_that_asks_for_too_much_gets_that_answer(faults, error):
    faults("crowd", 9)
    with on_gpu() as worker:
        [row] = replay(worker, [unrun(f"torch.allocate(2**40 and {error!r})")])
    assert row.outcome.kind == "raised" and "is free" not in describe(row.outcome)


def test_a_place_that_was_given_up_comes_back(contexts, faults):
    with on_gpu(children=2) as worker:
        assert eventually(lambda: len(contexts()) == 4)
        faults("start", 2)
        worker.run([job(f"launch({ASSERT!r})", number) for number in range(2)])
        assert eventually(lambda: len(contexts()) == 6) and not list(Path().glob("start*"))


def test_repros_with_a_huge_number_run_last_and_alone(contexts):
    def logged(number):
        note = f"open({str(Path('order').absolute())!r}, 'a').write"
        return unrun(f"import time; {note}('+{number} '); time.sleep(0.1); {note}('-{number} '); torch.reject()")

    with on_gpu(children=4) as worker:
        assert len(list(replay(worker, list(map(logged, [2**31, 1, "1e30", 2, 3]))))) == 5
    assert Path("order").read_text().split()[6:] == ["+2147483648", "-2147483648", "+1e30", "-1e30"]


def test_the_corpus_is_ordered_by_what_a_second_buys():
    entries = CaseSelection().entries()
    cases = {entry.info.id: entry.info for entry in entries}
    rows = [unrun_row(entry.info.id, each) for entry in entries for each in entry.repros]
    ordered = [row.case for row in in_order_of_worth(rows, cases, on_gpu=True)]
    wanted = ["index/embedding/past-end", "index/cummax/dim-past-end", "index/gather/past-end"]
    assert sorted(wanted, key=ordered.index) == wanted
    huge = {row.case for row in rows if has_huge_number(row.script.source)}
    assert any("ops-roi-align/sampling-ratio-far" in each for each in huge) and len(huge) < len(cases) / 20


def test_a_crash_in_the_cpus_half_is_not_the_gpus(torch_new):
    script = Script("import torch\ntorch.ones(2)\n", 2, legitimate_if="result.sum() == 2")
    dying = "import os\nos.write(2, b'double free')\nos.abort()\n"
    with Worker(torch_new, WorkerSettings()) as worker:
        [outcome] = worker.run([Job(script, is_harmless=True, on_cpu=dying)])
    assert (outcome.verdict, outcome.stderr, outcome.cpu_difference) == ("legitimate", None, None)


@pytest.mark.skipif(not landlock.version(), reason="this kernel has no Landlock")
def test_a_driver_that_landlock_breaks_leaves_the_hook_and_says_so(contexts, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("DOUBLE_DRIVER_WRITES", str(tmp_path_factory.mktemp("driver") / "state"))
    said, recorded = recorded_on_the_double()
    assert "audit hook alone" in said and recorded.environment.confinement == "hook"
    assert recorded.results[0].outcome.kind == "raised"


def recorded_on_the_double(*more, **options):
    write_entry(Path("corpus"), Entry(CaseInfo("index/a/b"), (Repro(job("reject()").script, "import torch\n"),)))
    chosen = ["--device", "cuda", "--corpus", "corpus", "--name", "gpu", "--resume", "--allow-write", ".", *more]
    done = errmatrix("record", *chosen, PYTHONPATH=f"{DOUBLES}:{ROOT / 'harness'}", **options)
    return done.stderr, read_results(Path("errmatrix-out/results/gpu.json"))


def test_resuming_with_another_driver_says_so_and_keeps_every_row(contexts):
    _, first = recorded_on_the_double()
    environment = replace(first.environment, gpu=replace(first.environment.gpu, driver="550.1"))
    write_results(Path("errmatrix-out/results/gpu.json"), replace(first, environment=environment))
    said, second = recorded_on_the_double()
    assert "driver 550.1 is now" in said
    assert (second.results, second.environment.gpu.earlier_drivers) == (first.results, ("550.1",))


def test_resuming_on_another_gpu_says_so_and_keeps_the_earlier_file(contexts):
    _, first = recorded_on_the_double()
    said, second = recorded_on_the_double(DOUBLE_NAME="Another")
    assert "GPU name Test double is now Another" in said
    assert second.results != first.results
    assert read_results(Path("errmatrix-out/results/gpu.json.earlier-1")) == first


def test_many_asserts_across_several_children_stay_on_their_own_repros(contexts):
    with on_gpu(children=4) as worker:
        outcomes = worker.run([job(f"launch({ASSERT!r})" if n % 3 else "reject()", n) for n in range(30)])
    assert [each.kind for each in outcomes] == ["raised", "device_assert", "device_assert"] * 10
    assert not any(each.assertion for each in outcomes[::3])


def test_cuda_n_counts_within_the_visible_devices(contexts, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")
    with on_gpu(device="cuda:1") as worker:
        assert worker.environment.name.endswith("-cuda1")
    assert contexts()[0][1] == "7"
    assert "CUDA_VISIBLE_DEVICES" in errmatrix("record", "--device", "cuda:2", code=3).stderr


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("cpu-only", "CPU-only build"),
        ("Found no NVIDIA driver on your system", "there is no NVIDIA driver"),
        ("No CUDA GPUs are available", "no such CUDA device"),
        ("CUDA error: no kernel image is available for execution on the device", "has no kernel image"),
    ],
)
def test_an_unusable_gpu_exits_3_and_records_nothing(fault, reason):
    path = f"{DOUBLES}:{ROOT / 'harness'}"
    assert reason in errmatrix("record", "--device", "cuda", code=3, PYTHONPATH=path, DOUBLE_FAULT=fault).stderr
    assert not list(Path().rglob("*.json"))


def test_generating_and_recording_on_the_device(contexts):
    Path("mine").mkdir()
    Path("mine/double.py").write_text(USER_CASE)
    path = f"{DOUBLES}:{ROOT / 'harness'}"
    chosen = ["--device", "cuda", "--cases", "mine", "-k", "double/", "--allow-write", "."]
    assert "after 600 seconds" in errmatrix("generate", *chosen, PYTHONPATH=path).stderr
    errmatrix("record", *chosen, "--corpus", "errmatrix-corpus", "--name", "double", PYTHONPATH=path)
    [recorded] = json.loads(Path("errmatrix-out/results/double.json").read_text())["results"]
    assert "torch.launch(1 and" in recorded["script"]["source"]
    assert recorded["rewritten"]["script"]["source"].endswith("torch.cuda.synchronize()\n")
    assert recorded["outcome"]["kind"] == "device_assert"


def test_the_server_leaves_a_real_cuda_build_usable_after_a_fork(torch_new):
    with Worker(torch_new, WorkerSettings()) as worker:
        [outcome] = worker.run([Job(Script("import torch\ntorch.cuda._is_in_bad_fork(), torch.version.cuda\n", 2))])
    if "None" in outcome.returned:
        pytest.skip("this build of torch has no CUDA")
    assert outcome.returned.startswith("(False, ")


def test_a_fork_that_an_import_has_spoilt_is_refused_with_the_way_out(contexts, monkeypatch):
    Path("sitecustomize.py").write_text("import torch\ntorch.cuda.is_available()\n")
    monkeypatch.setenv("PYTHONPATH", f"{DOUBLES}:{Path.cwd()}")
    with pytest.raises(EnvironmentFailure, match=r"an import has used CUDA.*ERRMATRIX_NO_FORK=1"), on_gpu():
        pass


@pytest.mark.torch
def test_compiling_for_cuda_spoils_no_fork_in_a_release_whose_compiler_looks_at_the_gpu(monkeypatch):
    """Each child gets as far as the driver."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    worker = Worker(interpreter("torch", "2.9"), WorkerSettings(device="cuda", mode="compile"))
    with pytest.raises(EnvironmentFailure, match=r"no NVIDIA driver|no such CUDA device|CPU-only"), worker:
        pass


def test_a_result_is_compared_with_the_cpus_where_the_cpu_has_but_one(torch_new):
    """The CPU stands in for the GPU here, with another script."""
    pairs = [
        ("torch.ones(70000) + 0.001", "torch.ones(70000)", None),
        ("torch.ones(70000).index_fill(0, torch.tensor([69999]), 5)", "torch.ones(70000)", "Mismatched elements: 1 /"),
        ("torch.ones(2)", "torch.ones(3)", "'shape' do not match"),
        ("actual = torch.ones(2)\nprint(actual)", "actual = torch.zeros(2)\nprint(actual)", "Mismatched elements: 2 /"),
        ("torch.zeros(9)", "torch.manual_seed(1)\ntorch.rand(9) + 1", None),
        ("torch.full((99,), 7.0)", "torch.empty(99)", None),
        ("torch.ones(2)", "torch.ones(2)[5]", None),
    ]
    with Worker(torch_new, WorkerSettings()) as worker:
        jobs = [Job(Script(f"import torch\n{own}\n", 2), on_cpu=f"import torch\n{other}\n") for own, other, _ in pairs]
        for outcome, (own, _, said) in zip(worker.run(jobs), pairs, strict=True):
            assert said in outcome.cpu_difference if said else outcome.cpu_difference is None, own


def test_a_real_build_with_no_visible_device_exits_3(torch_new):
    done = errmatrix("record", "--python", torch_new, "--device", "cuda", code=3, CUDA_VISIBLE_DEVICES="")
    assert any(reason in done.stderr for reason in ("no NVIDIA driver", "no such CUDA device", "CPU-only"))
    assert not list(Path().rglob("*.json"))
