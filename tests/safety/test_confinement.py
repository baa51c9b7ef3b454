import json
import socket
from pathlib import Path

import pytest

from errmatrix.common.model import Script
from errmatrix.inside import landlock
from errmatrix.inside.paths import is_path
from errmatrix.running.execution.client import Job, Worker
from errmatrix.running.execution.permissions import Permissions
from errmatrix.running.execution.settings import WorkerSettings
from support import ROOT, as_json, errmatrix, suite

HEAD = "import numpy as np\nimport keeper\n\nx = np.arange(4.0)\n"
needs_landlock = pytest.mark.skipif(not landlock.version(), reason="this kernel has no Landlock")
GUARDS = [pytest.param("landlock", marks=needs_landlock), "hook"]
CASE = """
from errmatrix import Misuse, case, wrong
from errmatrix.strategies import Size

@case("keeper/forget/other", operation="keeper.forget", cause="A cause.", fix="A fix.")
def other(size: Size):
    return Misuse(f"keeper.forget(np.ones({size}), {wrong(0, 3)})")
"""


def run(python, *statements, guard="landlock", **settings):
    chosen = WorkerSettings(uses_landlock=guard == "landlock", **settings)
    with Worker(python, chosen) as worker:
        outcomes = worker.run([Job(Script(f"{HEAD}{each}\n", 5)) for each in statements])
        assert worker.environment.confinement == (guard if landlock.version() else "hook")
    return outcomes


def with_library(**more):
    return {"PYTHONPATH": f"{Path('lib').absolute()}:{ROOT / 'harness'}", **more}


def script(statement, name="call.py"):
    Path(name).write_text(f"{HEAD}{statement}\n")
    return name


@pytest.mark.parametrize("guard", GUARDS)
def test_python_code_changes_no_file_outside_and_the_callable_is_named(pillow_new, data, guard):
    before, weights = data(), str(Path("data/weights.bin").absolute())
    calls = ["keeper.store(x)", "keeper.forget(x, 0)", "keeper.quietly(x)"]
    changes = [
        f"open({weights!r}, 'a')",
        f"import os; os.truncate({weights!r}, 0)",
        f"import os; os.chmod({weights!r}, 0)",
        f"import os; os.rename({weights!r}, 'mine')",
        f"import os; os.link({weights!r}, 'mine'); open('mine', 'w')",
        f"import os; os.symlink({weights!r}, 'mine'); open('mine', 'w')",
        f"import os; os.makedirs({weights!r} + '.d/new')",
        f"import os, shutil; shutil.rmtree(os.path.dirname({weights!r}), ignore_errors=True)",
        f"import os; os.chdir(os.path.dirname({weights!r})); np.save('new', x)",
    ]
    outcomes = run(pillow_new, *calls, *changes, guard=guard)
    assert data() == before
    assert {(each.kind, each.is_refused) for each in outcomes} == {("not_run", True)}
    assert [each.message.split()[0] for each in outcomes[:3]] == ["keeper.store", "keeper.forget", "keeper.quietly"]
    assert all("--allow-write ." in each.message for each in outcomes)


@needs_landlock
@pytest.mark.parametrize("mode", ["eager", "memcheck"])
def test_native_code_and_programs_change_no_file_and_that_is_no_outcome(pillow_new, data, mode):
    before = data()
    outcomes = run(pillow_new, "keeper.natively(x)", "keeper.through_a_program(x)", mode=mode)
    assert data() == before
    assert [each.is_refused for each in outcomes] == [True, True]
    assert "keeper.natively(x)" in outcomes[0].message and "--allow-write DIR" in outcomes[0].message


@pytest.mark.parametrize("guard", GUARDS)
def test_what_harms_nothing_keeps_its_own_outcome(pillow_new, data, guard):
    here = str(Path("data").absolute())
    fine = [
        "import os, shutil; os.makedirs('a/b'); np.save('a/b/x', x); os.rename('a/b/x.npy', 'y'); shutil.rmtree('a')",
        "import tempfile; tempfile.NamedTemporaryFile().write(b'1'); tempfile.TemporaryFile().write(b'1')",
        f"import os; os.makedirs({here!r}, exist_ok=True); open({here!r} + '/weights.bin').read()",
        "open('/dev/null', 'w').write('1'); open('/dev/stderr', 'w').write('1')",
        "import multiprocessing as m; m.Lock(); m.Array('i', 9); m.get_context('fork').Manager().list()",
    ]
    *accepted, missing = run(pillow_new, *fine, f"open({here!r} + '/no/such', 'w')", guard=guard)
    assert [each.message for each in accepted if each.kind != "accepted"] == []
    assert missing.type == "FileNotFoundError"


@pytest.mark.parametrize("guard", GUARDS)
def test_the_network_is_closed_until_it_is_allowed(pillow_new, data, guard):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        call = f"keeper.send({server.getsockname()[1]})"
        [refused] = run(pillow_new, call, guard=guard)
        assert refused.is_refused and "keeper.send" in refused.message and "--allow-network" in refused.message
        with pytest.raises(BlockingIOError):
            server.accept()
        assert run(pillow_new, call, guard=guard, permissions=Permissions(network=True))[0].kind == "accepted"


def test_probe_leaves_files_alone_and_makes_no_finding_of_a_refusal(pillow_new, data):
    before = data()
    done = errmatrix("probe", script("keeper.forget(x, 3)"), "--python", pillow_new, "--json", **with_library())
    assert data() == before
    assert "keeper.forget tried to change ./data/ckpt-" in done.stderr
    assert "Permission" not in done.stdout and not any(row["is_finding"] for row in json.loads(done.stdout))
    said = errmatrix("probe", script("keeper.store(x)"), "--python", pillow_new, code=2, **with_library()).stderr
    assert "--allow-write ./data" in said and data() == before


@pytest.mark.parametrize(
    "path", ["b'{}/out.bin'", "'{}/out.bin'", "__import__('pathlib').Path('{}', 'out.bin')", "b'out'"]
)
def test_no_rule_changes_a_path(pillow_new, data, path):
    Path("allowed").mkdir()
    call = script(f"keeper.dump(x, {path.format(Path('allowed').absolute())})")
    rows = as_json("probe", call, "--python", pillow_new, "--allow-write", ".", **with_library())
    assert {row["argument"] for row in rows} == {"array"}
    assert {each.name for each in Path().rglob("*") if each.name[0] in "ao"} <= {"allowed", "out.bin"}


@pytest.mark.parametrize("value", ["RGB", "I;16", "bior1.3", "ij,jk->ik", "<f4", "0.5", b"\0\1\2", b"abcd", "", 3])
def test_an_option_or_a_buffer_is_no_path(value):
    assert not is_path(value, "name")


def test_without_landlock_a_native_call_with_a_path_is_not_made(pillow_new, data):
    before = data()
    call = script(f"keeper.create({bytes(Path('data/weights.bin').absolute())!r}, 420)")
    done = errmatrix("probe", call, "--python", pillow_new, code=2, **with_library(ERRMATRIX_NO_LANDLOCK=1))
    assert "gives a path to native code" in done.stderr and data() == before


def test_each_command_is_confined_and_takes_the_permission(pillow_new, data):
    before = data()
    Path("mine").mkdir()
    Path("mine/keeping.py").write_text(CASE)
    own = ["--python", pillow_new, "--cases", "mine", "--no-builtin"]
    assert "keeper.forget" in errmatrix("generate", *own, code=3, **with_library()).stderr
    assert "--allow-write" in errmatrix("run", *own, code=3, **with_library()).stderr
    for linked in ("keeper.store(x)", "open('data/weights.bin', 'w')"):
        assert "--allow-write" in errmatrix("try", script(linked), *own[:2], code=3, **with_library()).stderr
    assert data() == before

    Path("data/ckpt-0.bin").unlink()  # The mistake now raises, however often it is made.
    errmatrix("check", "base.json", *own, "--update", "--allow-write", "data", **with_library())
    Path("data/ckpt-0.bin").write_bytes(before["ckpt-0.bin"])
    assert "keeper.forget tried" in errmatrix("check", "base.json", *own[:2], code=3, **with_library()).stderr
    tests = suite(ERRMATRIX_BASELINE="base.json", ERRMATRIX_PYTHON=pillow_new, **with_library())
    assert tests.returncode and "--allow-write" in tests.stdout and data() == before

    Path("pyproject.toml").write_text('[tool.errmatrix]\nallow-write = "data"\n')
    errmatrix("try", script("keeper.store(x)"), *own[:2], **with_library())
    assert data() != before


def test_a_permission_that_cannot_be_meant_is_refused(pillow_new):
    assert "not a folder" in errmatrix("record", "--python", pillow_new, "--allow-write", "nowhere", code=2).stderr
    said = errmatrix("record", "--python", pillow_new, "--pass-env", "KEY=hunter22", code=2).stderr
    assert "name alone" in said and "hunter22" not in said


def test_loader_workers_shared_memory_and_the_compiler_work(torch_new):
    sources = [
        "list(torch.utils.data.DataLoader(torch.ones(4), num_workers=2))",
        "torch.ones(4).share_memory_()",
        "torch.save(torch.ones(1), 'x.pt')",
        "torch.compile(lambda x: x + 1)(torch.ones(2))",
    ]
    with Worker(torch_new, WorkerSettings(timeout=120)) as worker:
        outcomes = worker.run([Job(Script(f"import torch\n{each}\n", 2), alone=True) for each in sources])
        assert [each.message for each in outcomes if each.kind != "accepted"] == []
        if landlock.version():
            outside = Script(f"import torch\ntorch.save(torch.ones(1), {str(Path('x.pt').absolute())!r})\n", 2)
            assert worker.run([Job(outside)])[0].is_refused and not Path("x.pt").exists()
