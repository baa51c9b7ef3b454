import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace

from errmatrix.catalogue.corpus import Entry, write_entry
from errmatrix.catalogue.selection import COMMON_CASES
from errmatrix.common.model import CaseInfo, Outcome, Repro, Script
from errmatrix.results.storage.files import read_results, write_results
from support import COMMAND, as_json, errmatrix, eventually, processes_with, variables

pytestmark = pytest.mark.usefixtures("written_only")

FILE = Path("errmatrix-out/results/mine.json")
MAY_WRITE = ["--allow-write", "."]


def record(python, *more, **options):
    errmatrix("record", "--python", python, "--name", "mine", *more, **options)
    return read_results(FILE)


def corpus_of(**pairs):
    for rule, (source, control) in pairs.items():
        repro = Repro(Script(source, source.count("\n") + 1), control)
        write_entry(Path("corpus"), Entry(CaseInfo(f"pil/mine/{rule}"), (repro,)))
    return ["--corpus", "corpus"]


def test_a_file_leaves_out_the_cases_whose_library_is_missing(pillow_old):
    recorded = record(pillow_old)
    assert recorded.environment.packages == {"torch": None, "torchvision": None, "pillow": "9.5.0", "numpy": "1.24.2"}
    assert {row.case.partition("/")[0] for row in recorded.results} == {"pil"}
    assert all(row.score is not None for row in recorded.results if row.outcome.kind == "raised")
    assert str(pillow_old.parents[1]) not in FILE.read_text()


def test_a_subset_keeps_the_other_rows_and_never_mixes_environments(pillow_old, pillow_new):
    full = record(pillow_old)
    assert [row.key for row in record(pillow_old, "-k", "putdata").results] == [row.key for row in full.results]
    before = FILE.read_text()
    record(pillow_new, "-k", "putdata", code=2)
    assert FILE.read_text() == before


def test_a_failed_control_or_set_up_is_unsupported(pillow_new):
    recorded = record(pillow_new, *corpus_of(control=("1 / 0", "[].nothing"), setup=("[].nothing\n1 / 0", "1")))
    assert [(row.outcome.kind, row.outcome.type, row.score) for row in recorded.results] == [
        ("unsupported", "AttributeError", None)
    ] * 2


def test_a_script_that_sets_global_state_runs_alone(pillow_new):
    spoils = "from PIL import Image\nImage.MAX_IMAGE_PIXELS = 1"
    reads = "from PIL import Image\nraise ValueError(vars(Image)['MAX_IMAGE' + '_PIXELS'])"
    recorded = record(pillow_new, "-j", 1, *corpus_of(a=(spoils + "\n1 / 0", spoils), b=(reads, "1")))
    assert recorded.results[1].outcome.message != "1"


def test_resume_runs_only_what_is_missing(pillow_new):
    first, second, *rest = (full := record(pillow_new, "-k", "putdata")).results
    marked = replace(first, outcome=replace(first.outcome, stderr="kept"))
    write_results(FILE, replace(full, results=[marked, replace(second, outcome=Outcome("not_run")), *rest]))
    assert record(pillow_new, "-k", "putdata", "--resume").results == [marked, second, *rest]


def test_confirmation_counts_fresh_interpreters(pillow_new):
    recorded = record(pillow_new, "--confirm", 2, *corpus_of(a=("import os\nos.abort()", "1"), b=("1 / 0", "1")))
    assert [row.confirmed for row in recorded.results] == [(2, 2), None]


def test_two_interpreters_with_equal_versions_get_a_file_each(pillow_new):
    recorded = as_json("record", "--python", pillow_new, "--python", pillow_new.with_name("python3"), "-k", "putdata")
    first, second = (each["environment"] for each in recorded["results"])
    assert second == f"{first}-2"


def test_a_kill_while_confirming_leaves_no_process(pillow_new, tmp_path):
    waits = f"open({str(tmp_path / 'in')!r}, 'w'); time.sleep(999)"
    plain = f"import sys, time\nif '_errmatrix.worker' not in sys.modules: {waits}"
    command = [*COMMAND, "record", "--python", pillow_new, "--confirm", "1", *MAY_WRITE, *corpus_of(a=(plain, "1"))]
    run = subprocess.Popen(command, env=variables(ERRMATRIX_TEST_MARK=tmp_path))
    assert eventually(Path("in").exists)
    run.kill()
    run.wait()
    assert eventually(lambda: not processes_with(tmp_path))


def test_subsets_recorded_at_once_into_one_file_all_stay(pillow_new):
    keywords = ["putdata", "fromarray", "resize", "save-"]
    command = [*COMMAND, "record", "--python", pillow_new, "--name", "mine", "-k"]
    runs = [subprocess.Popen([*command, each], env=variables()) for each in keywords]
    assert [run.wait() for run in runs] == [0] * 4
    together = read_results(FILE)
    FILE.unlink()
    at_once = record(pillow_new, *(f"-k{each}" for each in keywords))
    assert [row.key for row in together.results] == [row.key for row in at_once.results]
    assert sorted(together.subset) == sorted(keywords)


def test_a_check_that_raises_is_a_fault_of_its_case(pillow_new):
    repro = Repro(Script("import PIL\nsize = 1\n", 2, legitimate_if="sise == 1"), "import PIL\n")
    write_entry(Path("corpus"), Entry(CaseInfo("pil/mine/rule"), (repro,)))
    said = errmatrix("record", "--python", pillow_new, "--name", "mine", "--corpus", "corpus", code=2).stderr
    assert "pil/mine/rule is broken" in said and "NameError: name 'sise'" in said
    assert [(row.outcome.kind, row.score) for row in read_results(FILE).results] == [("not_run", None)]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupt_leaves_no_process_and_no_partial_file(number, pillow_old, pillow_new, tmp_path):
    hangs = f"import PIL, time\nif PIL.__version__ > '5': open({str(tmp_path / 'hanging')!r}, 'w'); time.sleep(999)"
    command = [*COMMAND, "record", "--python", pillow_new, "--python", pillow_old, "--timeout", "999", "-j", "2"]
    Path("temporary").mkdir()
    environment = variables(ERRMATRIX_TEST_MARK=tmp_path, TMPDIR=tmp_path / "temporary")
    run = subprocess.Popen(
        [*command, *MAY_WRITE, *corpus_of(hangs=(hangs, "1"))],
        env=environment,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    assert eventually(lambda: Path("hanging").exists() and list(FILE.parent.glob("*.json")))
    os.killpg(run.pid, number)
    assert b"Traceback" not in run.communicate(timeout=60)[1]
    assert run.returncode not in (0, 1)
    assert eventually(lambda: not processes_with(tmp_path))
    [finished] = [path for path in FILE.parent.iterdir() if path.suffix != ".unfinished"]
    assert json.loads(finished.read_text())["environment"]["packages"]["pillow"] == "13.0.0"
    assert [path for path in Path("temporary").iterdir() if path.suffix != ".lock"] == []


def test_a_hang_has_to_recur(pillow_new, tmp_path):
    mark = repr(str(tmp_path / "hung"))
    once = f"import os, time\nif not os.path.exists({mark}): os.mkdir({mark}); time.sleep(99)"
    recorded = record(
        pillow_new, "--timeout", 1, *MAY_WRITE, *corpus_of(a=("1 / 0", once), b=("while True: pass", "1"))
    )
    assert [row.outcome.kind for row in recorded.results] == ["raised", "hung"]


def test_a_full_disk_is_not_the_librarys_outcome(pillow_new):
    recorded = record(pillow_new, *corpus_of(a=("1 / 0", "raise OSError(28, 'No space left on device')")), code=3)
    assert recorded.results[0].outcome.kind == "not_run"


def test_a_recording_that_may_be_cut_off_takes_the_common_cases_first(pillow_new, tmp_path):
    ids = [*(f"pil/mine/rule{number}" for number in range(200)), COMMON_CASES[2]]
    for case_id in ids:
        notes = f"print({case_id!r}, file=open({str(tmp_path / 'order')!r}, 'a'), flush=True)\n1 / 0\n"
        write_entry(Path("corpus"), Entry(CaseInfo(case_id), (Repro(Script(notes, 2), "1\n"),)))
    record(pillow_new, "--corpus", "corpus", "--resume", "-j", 1, *MAY_WRITE)
    assert Path("order").read_text().split()[0] == ids[-1] == max(ids)
