import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest
from uv import find_uv_bin

from errmatrix.common.errors import EnvironmentFailure
from errmatrix.common.progress import SILENT
from errmatrix.running.environments import builder, cache
from errmatrix.running.environments.installer import Installer, NotOnIndex
from errmatrix.running.environments.releases import Release, find_release, listed_releases, select_releases
from errmatrix.running.environments.targets import find_interpreter
from support import COMMAND, as_json, errmatrix, variables

QUICK = ["-k", "putdata/too-many"]
# Nothing listens on this port of this machine.
NO_INDEX = {"UV_DEFAULT_INDEX": "http://127.0.0.1:9/simple", "UV_HTTP_RETRIES": "0"}


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ERRMATRIX_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("UV_CACHE_DIR", raising=False)
    return tmp_path / "cache"


def test_what_a_typed_version_means():
    assert [find_release("torch", typed).version for typed in ("2.0", "2.1", "2.10", " v2.4.0")] == [
        "2.0.1",
        "2.1.2",
        "2.10.0",
        "2.4.0",
    ]
    assert [each.version for each in select_releases("torch", ["2.8..2.10, 2.9"])] == ["2.8.0", "2.9.1", "2.10.0"]


def test_every_release_is_pinned_to_its_date():
    assert find_release("torch", "2.1.2").pins["numpy"].startswith("1.")
    assert all({"torchvision", "pillow", "numpy"} <= set(each.pins) for each in listed_releases("torch"))
    assert all(set(each.pins) == {"pillow", "numpy"} for each in listed_releases("pillow"))


@pytest.mark.parametrize(
    ("arguments", "code", "complaint"),
    [
        (["--torch", "2.4.7"], 2, "The nearest is 2.4.1"),
        (["--torch", "1.14"], 2, "The nearest is 1.13.1"),
        (["--pillow", "6.2"], 2, "The nearest is 7.0.0"),
        (["--pillow", "99.0"], 2, "There is no pillow release 99.0"),
        (["--torch", "nightly"], 2, "is not a release number"),
        (["--torch", ""], 2, "is empty"),
        (["--python", "no/such/python"], 2, "does not exist"),
        (["--python", __file__], 2, "is not a Python interpreter"),
        (["--python", shutil.which("true")], 2, "is not a Python interpreter"),
        (["--device", "mps"], 2, "Use cpu, cuda or cuda:N"),
        (["-k", "embeding"], 2, "Did you mean 'embedding'"),
        (["--name", "../up"], 2, "cannot name a results file"),
        (["--out", __file__], 2, "Cannot write"),
    ],
)
def test_bad_selections(arguments, code, complaint):
    done = errmatrix("record", *arguments, "--json", code=code)
    assert complaint in done.stderr
    assert complaint in json.dumps(json.loads(done.stdout))


def test_an_interpreter_with_neither_library_does_not_lose_the_others(pillow_new):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    done = errmatrix("record", "--python", "bare", "--python", pillow_new, *QUICK, code=3)
    assert "has neither torch nor Pillow" in done.stderr
    assert len(list(Path("errmatrix-out/results").glob("*.json"))) == 1


def test_a_symlinked_interpreter_stays_in_its_venv(pillow_new):
    assert pillow_new.is_symlink()
    assert find_interpreter(str(pillow_new)) == pillow_new


def test_two_at_once_build_once_whatever_the_project_pins_and_prune_removes_all(own_cache):
    Path("pyproject.toml").write_text('[tool.uv]\noverride-dependencies = ["pillow==11.0.0"]\n')
    command = [*COMMAND, "record", "--pillow", "10.4", *QUICK]
    runs = [subprocess.Popen(command, env=variables(), stderr=subprocess.PIPE, text=True) for _ in range(2)]
    said = "".join(run.communicate()[1] for run in runs)
    assert [run.returncode for run in runs] == [0, 0], said
    assert said.count("building it takes up to") == 1
    assert [each["version"] for each in as_json("envs", "list")] == ["10.4.0"]
    assert len(as_json("envs", "prune")["removed"]) == 1
    assert not (own_cache / "downloads").exists()


def test_pruning_one_release_keeps_the_others_but_no_broken_build(own_cache):
    old, kept, broken = releases = [find_release("pillow", typed) for typed in ("9.5", "10.4", "11.0")]
    for release in releases:
        folder = cache.folder_for(release, None)
        cache.interpreter_in(folder).parent.mkdir(parents=True)
        cache.interpreter_in(folder).touch()
        (folder / cache.MARKER).write_bytes(b"{" if release is broken else msgspec.json.encode(release))
    assert set(cache.prune([old], SILENT)) == {cache.folder_for(each, None).name for each in (old, broken)}
    assert [(each.library, each.version) for each in cache.cached_environments()] == [("pillow", kept.version)]


def test_discard_leaves_no_environment_and_no_download(own_cache):
    errmatrix("record", "--pillow", "10.4", "--discard", *QUICK)
    assert [path for path in own_cache.rglob("*") if path.is_file() and path.suffix != ".lock"] == []
    assert "Building" not in errmatrix("record", "--pillow", "10.4", "--discard", "--resume", *QUICK).stderr


def test_the_latest_release_is_resolved_on_demand(own_cache):
    [recorded] = as_json("record", "--pillow", "latest", *QUICK)["results"]
    assert int(recorded["environment"].split("-")[1].split(".")[0]) >= 13


@pytest.mark.parametrize("index", [NO_INDEX, {"PIP_INDEX_URL": NO_INDEX["UV_DEFAULT_INDEX"], "UV_HTTP_RETRIES": "0"}])
def test_the_configured_index_is_used_and_no_network_is_said_so(own_cache, index):
    assert "index cannot be reached" in errmatrix("record", "--pillow", "10.4", code=3, **index).stderr
    assert list((own_cache / "envs").iterdir()) == []


def test_a_full_disk_is_found_before_building(own_cache, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**9))
    with pytest.raises(EnvironmentFailure, match=r"1\.0 GB free.*envs prune"):
        builder.provide(find_release("torch", "2.16"), builder.BuildOptions()).__enter__()
    assert cache.cached_environments() == []


# As uv printed them.
@pytest.mark.parametrize(
    ("said", "failure", "advice"),
    [
        (
            "Using Python 3.11.7 environment at: v\nerror: Failed to write to the client cache\n  cause: failed to "
            "write to file `/small/simple-v28/pypi/.tmpvPK3O9`: No space left on device (os error 28)\n",
            EnvironmentFailure,
            "the disk is full",
        ),
        (
            "Using Python 3.11.7 environment at: v\nerror: No solution found when resolving dependencies\n  cause: "
            "Because pillow==5.0.0 has no usable wheels and you require pillow==5.0.0, we can conclude that your "
            "requirements are unsatisfiable.\n\nhint: Wheels are required for `pillow` because building from source is "
            "disabled for all packages (i.e., with `--no-build`)\n",
            NotOnIndex,
            "does not install on this platform",
        ),
    ],
)
def test_what_uv_says_becomes_advice(tmp_path, monkeypatch, said, failure, advice):
    monkeypatch.setattr(Installer, "attempt", lambda *_: (1, "", said))
    with pytest.raises(failure, match=f"(?s){advice}.*uv said: error: "):
        Installer(tmp_path, tmp_path).run("pillow 5.0", "pip", "install")


def test_a_missing_python_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    with pytest.raises(EnvironmentFailure, match=r"needs Python 3\.99.*Put python3\.99 on PATH"):
        Installer(tmp_path, tmp_path).find_python(Release("torch", "9", None, ("3.99",), {"torch": "9"}), SILENT)


def test_the_cpu_backend_is_another_environment(monkeypatch):
    release = find_release("torch", "2.16")
    monkeypatch.setenv("UV_TORCH_BACKEND", "cpu")
    assert builder.BuildOptions().backend == "cpu"
    assert cache.folder_for(release, "cpu") != cache.folder_for(release, None)


def test_a_selection_as_a_github_matrix():
    [line] = errmatrix("envs", "list", "--torch", "2.0", "--pillow", "9.5", "--github-matrix").stdout.splitlines()
    assert [(job["library"], job["version"]) for job in json.loads(line)["include"]] == [
        ("torch", "2.0.1"),
        ("pillow", "9.5.0"),
    ]


def test_a_release_is_pinned_for_the_platform_at_hand(monkeypatch, tmp_path):
    release = find_release("torch", "2.4.0")
    monkeypatch.setattr(sys, "platform", "win32")
    pins = "".join(f"{name}=={version}\n" for name, version in release.pins_here.items())
    monkeypatch.undo()
    command = [find_uv_bin(), "pip", "compile", "-", "--python-platform", "windows", "--python-version", "3.11"]
    assert subprocess.run(command, input=pins.encode(), cwd=tmp_path, capture_output=True).returncode == 0
    assert release.pins_here == release.pins
