"""What a CI owner runs: separate jobs, the pytest suite, the action and the workflows."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from msgspec.structs import replace
from uv import find_uv_bin

from errmatrix.catalogue.corpus import Entry, write_entry
from errmatrix.common.model import CaseInfo, Repro, Script
from errmatrix.results.storage.files import write_results
from errmatrix.results.storage.loading import load_results
from errmatrix.results.storage.published import published_record
from support import COMMAND, ROOT, as_json, errmatrix, suite, variables

SUBSET = ["-k", "fromarray", "-k", "save-"]


@pytest.fixture
def baseline(pillow_old, pillow_new):
    """A corpus in which the new Pillow segfaults on one repro, and its recording on the old one."""
    sources = {
        "crashes": "import PIL, ctypes\n1 / 0 if PIL.__version__ > '5' else ctypes.string_at(0)",
        "steady": "import PIL\n1 / 0",
    }
    for rule, source in sources.items():
        write_entry(Path("corpus"), Entry(CaseInfo(f"pil/mine/{rule}"), (Repro(Script(source, 2), "import PIL"),)))
    errmatrix("record", "--python", pillow_old, "--corpus", "corpus", "--out", "old")
    return {"ERRMATRIX_BASELINE": "old", "ERRMATRIX_PYTHON": pillow_new, "ERRMATRIX_CORPUS": "corpus"}


def test_separate_jobs_merge_into_the_matrix_of_a_single_run(pillow_old, pillow_new):
    for job in as_json("envs", "list", "--pillow", "13.0,9.5", "--github-matrix")["include"]:
        errmatrix("record", f"--{job['library']}", job["version"], *SUBSET, "--out", f"artifacts/{job['name']}")
    errmatrix("report", "artifacts", "--out", "merged")
    errmatrix("run", "--pillow", "9.5,13.0", *SUBSET, "--out", "single")
    assert Path("merged/matrix.md").read_text() == Path("single/matrix.md").read_text()
    assert as_json("check", "single", "artifacts", "--fail-on", "all")["changes"] == []


def test_a_maintainers_build_against_the_last_release(pillow_old, pillow_new):
    errmatrix("record", "--pillow", "9.5", "--name", "release", *SUBSET)
    errmatrix("record", "--python", pillow_new, "--name", "mine", *SUBSET)
    text = errmatrix("check", "errmatrix-out/results/release.json", "errmatrix-out/results/mine.json", code=1).stdout
    assert "pil/fromarray/mode-rank" in text


@pytest.mark.parametrize("version", [8, 9])
def test_a_segfault_is_one_failed_test(baseline, version):
    install = [find_uv_bin(), "pip", "install", "--python", sys.executable, "--target", "tools", f"pytest=={version}.*"]
    subprocess.run(install, check=True)
    done = suite("--junitxml", "junit.xml", PYTHONPATH=f"tools:{ROOT / 'harness'}", **baseline)
    assert f"pytest-{version}." in done.stdout and "1 failed, 1 passed" in done.stdout
    assert "new-crash" in ElementTree.parse("junit.xml").find(".//failure").text


def test_selection_stopping_xdist_and_known_changes(baseline):
    assert "1 passed, 1 deselected" in suite("-k", "mine/steady", **baseline).stdout
    assert "passed" not in suite("-x", **baseline).stdout
    Path("errmatrix-known.toml").write_text('[[change]]\ncase = "pil/mine/crashes"\nkind = "new-crash"\nreason = "r"')
    done = suite("-n", "2", **baseline)
    assert done.returncode == 0 and "1 passed, 1 xfailed" in done.stdout


@pytest.mark.parametrize(
    ("settings", "complaint"), [({}, "no baseline"), ({"ERRMATRIX_BASELINE": "gone.json"}, "gone.json")]
)
def test_a_missing_baseline_is_an_error(settings, complaint):
    done = suite(**settings)
    assert done.returncode == 2 and complaint in done.stdout


def test_other_peoples_test_runs_load_nothing():
    Path("test_theirs.py").write_text("import sys\ndef test(): assert 'errmatrix' not in sys.modules")
    assert subprocess.run([sys.executable, "-m", "pytest"], capture_output=True, env=variables()).returncode == 0


def test_the_workflows_and_the_action_pass_actionlint():
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not on PATH")
    done = subprocess.run(["actionlint"], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def play_action(**given):
    """Run the action's own steps as a runner would, with uv on PATH and no Python set up for it."""
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    values = {f"inputs.{name}": given.get(name, spec.get("default", "")) for name, spec in action["inputs"].items()}
    runner = {"RUNNER_TEMP": Path("runner temp").absolute(), "GITHUB_OUTPUT": Path("output").absolute()}
    runner["RUNNER_TEMP"].mkdir(exist_ok=True)
    search_path = f"{Path(find_uv_bin()).parent}:{os.environ['PATH']}"
    for step in (each for each in action["runs"]["steps"] if "run" in each):
        own = {name: values[text.strip("${} ")] for name, text in step.get("env", {}).items()}
        environment = variables(**runner, **own, GITHUB_ACTION_PATH=ROOT, PATH=search_path, PYTHONPATH="")
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", step["run"]], env=environment, capture_output=True, text=True
        )
        if done.returncode:
            break
        for name, _, value in (line.partition("=") for line in runner["GITHUB_OUTPUT"].read_text().splitlines()):
            values[f"steps.{step.get('id')}.outputs.{name}"] = value
    return done


def test_the_action_records_and_replays_a_baseline(baseline):
    done = play_action(python=baseline["ERRMATRIX_PYTHON"], corpus="corpus", name="ci", out="recorded", tier="written")
    assert done.returncode == 0 and Path("recorded/results/ci.json").is_file(), done.stderr
    assert load_results(["recorded"])[0].tiers == ("written",)
    done = play_action(python=baseline["ERRMATRIX_PYTHON"], baseline="old")
    assert done.returncode == 1 and "new-crash: pil/mine/crashes" in done.stdout, done.stderr
    assert ElementTree.parse("errmatrix-out/junit.xml").getroot().get("failures") == "1"
    assert len(list(Path("errmatrix-out/results").iterdir())) == 1


def test_the_action_checks_a_shard_and_then_misses_the_other(pillow_new):
    options = {"baseline": "published:pillow-13.0", "tier": "written"}
    assert play_action(**options, python=str(pillow_new), shard="1/2").returncode == 0
    done = play_action(**options, recorded="errmatrix-out")
    assert done.returncode == 3 and "lacks the shard 2/2" in done.stderr


def test_the_action_passes_its_mode_on(pillow_new):
    assert "--mode 'eagre' is not a mode" in play_action(python=pillow_new, mode="eagre").stderr


def test_the_scheduled_workflow_derives_in_the_new_build_and_reports(pillow_old, pillow_new):
    """Its own steps, in a checkout with no corpus, with one release standing in for the nightly build."""
    Path("cases/corpus").mkdir(parents=True)
    Path("reports").symlink_to(ROOT / "reports")
    steps = yaml.safe_load((ROOT / ".github/workflows/newest.yml").read_text())["jobs"]["newest"]["steps"]
    script = "\n".join(
        [f'errmatrix() {{ {shlex.join(COMMAND)} "$@"; }}', *(each["run"] for each in steps if "id" in each)]
    )
    job = {"OLD": "--pillow=9.5", "NEW": f"--python={pillow_new}", "ONLY": "imageops-flip/", "GITHUB_RUN_NUMBER": 7}
    done = subprocess.run(["bash", "-ec", script], env=variables(**job), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    [new] = load_results(["errmatrix-out/newest"])
    assert new.environment.version == "13.0.0" and {case.tier for case in new.cases} == {"derived"}
    assert "The newest are Pillow 13.0.0" in Path("errmatrix-out/findings.md").read_text()


def test_nothing_assumes_a_posix_venv_or_runs_on_node_20():
    first_on_node_24 = {
        "actions/checkout": 5,
        "actions/setup-python": 6,
        "actions/upload-artifact": 6,
        "actions/download-artifact": 7,
        "actions/upload-pages-artifact": 5,
        "actions/deploy-pages": 5,
        "astral-sh/setup-uv": 7,
    }
    action = (ROOT / "action.yml").read_text()
    assert "bin/" not in action and "setup-python" not in action
    texts = action + "".join(path.read_text() for path in (ROOT / ".github/workflows").iterdir())
    used = re.findall(r"uses: (\S+)@v(\d+)", texts)
    assert used and [(name, major) for name, major in used if int(major) < first_on_node_24[name]] == []


def test_the_matrix_workflows_own_commands_pass_on_what_it_records():
    """The published columns stand in for its 47 recordings, which take an hour."""
    jobs = yaml.safe_load((ROOT / ".github/workflows/matrix.yml").read_text())["jobs"]
    runs = {name: "\n".join(step.get("run", "") for step in job["steps"]) for name, job in jobs.items()}
    plan, gate = (shlex.split(re.search(r"errmatrix ([^)\n]+)", runs[name])[1]) for name in ("plan", "gate"))
    planned = {(job["library"], job["version"]) for job in json.loads(errmatrix(*plan).stdout)["include"]}
    record = published_record()
    for column, environment in enumerate(record.environments):
        if environment.mode == "eager" and (environment.library, environment.version) in planned:
            recorded = record.results_of(column)
            rows = [row for row in recorded.results if record.cases[row.case].tier == "written"]
            write_results(Path(f"recorded/{environment.name}.json"), replace(recorded, results=rows))
    assert len(list(Path("recorded").iterdir())) == len(planned)
    assert "No regressions" in errmatrix(*gate, "--tier", "written").stdout


def test_the_action_harvests_a_program_and_records_what_it_probed(pillow_new):
    Path("my program.py").write_text("from PIL import Image, ImageOps\nImageOps.expand(Image.new('L', (4, 3)), 1)\n")
    done = play_action(python=pillow_new, library="PIL.ImageOps", harvest="'my program.py'", name="ci")
    assert done.returncode == 0, done.stderr
    [recorded] = load_results(["errmatrix-out/results"])
    assert {case.operation for case in recorded.cases} == {"PIL.ImageOps.expand"}
    assert "border" in Path("errmatrix-out/probe.txt").read_text()
