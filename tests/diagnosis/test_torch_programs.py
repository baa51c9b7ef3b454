"""Real programs under real torch. One run of a program serves many tests, since an import takes seconds."""

import json
import subprocess
from functools import cache
from pathlib import Path

import pytest

from errmatrix.common.progress import SILENT
from errmatrix.inside.parameters import INDEXING
from errmatrix.results.matrix.matrix import published_matrix
from errmatrix.running.environments.builder import BuildOptions
from errmatrix.running.environments.layers import Layer, laid_over
from errmatrix.running.execution.client import Worker
from errmatrix.running.execution.settings import WorkerSettings
from errmatrix.triage.diagnosis.cases import match_cases
from errmatrix.triage.diagnosis.running import watch_program
from errmatrix.triage.diagnosis.shrinking import smallest_script
from support import COMMAND, ROOT, interpreter, variables

pytestmark = pytest.mark.torch
PROGRAMS = Path(__file__).with_name("programs")
MISTAKES = PROGRAMS / "mistakes.py"
RELEASES = ["2.0", "2.16"]


def diagnose(*arguments):
    return subprocess.run([*COMMAND, "diagnose", *arguments], capture_output=True, text=True, env=variables())


def line_of(text):
    [number] = [number for number, line in enumerate(MISTAKES.read_text().splitlines(), 1) if text in line]
    return number


@cache
def findings(release):
    python = interpreter("torch", release)
    diagnosis = watch_program(python, str(MISTAKES), None, [])
    assert not diagnosis.unrelated and not diagnosis.notes
    with Worker(python, WorkerSettings()) as worker:
        for finding in diagnosis.findings:
            finding.repro = smallest_script(finding, worker)
            match_cases(finding, published_matrix())
    return diagnosis.findings


def found(release, code, kind="failure"):
    [finding] = [each for each in findings(release) if code in each.code and each.kind == kind]
    assert finding.file == str(MISTAKES)
    return finding


def body(finding):
    return "; ".join(line for line in finding.repro.splitlines() if line and "import " not in line)


@pytest.mark.parametrize("release", RELEASES[1:])
class TestMistakes:
    @pytest.mark.parametrize(
        ("code", "value", "bound", "position", "bad_values", "case"),
        [
            ("F.cross_entropy", 4, 4, [2], 2, "index/cross-entropy/past-end"),
            ("[0, -6]", -6, 5, [1], 1, "index/getitem-int/before-start"),
            ("torch.ones(3, 4)[3]", 3, 3, None, 1, "index/getitem-int/past-end"),
            ("torch.ones(50)[ids]", 777, 50, [1, 2], 1, "index/getitem-tensor/past-end"),
            ("F.ctc_loss", 2**40, 5, [1, 1], 1, "index/ctc-loss/past-end"),
            ("loss.backward()", 88, 3, [1], 1, "index/embedding/backward-past-end"),
            ("gradient.index_select", 66, 2, [0], 1, "index/index-select/past-end"),
            (".take(", 55, 4, [0], 1, "index/take/past-end"),
            ("33 * rank", 33, 4, [0], 1, "index/index-fill/past-end"),
            ("[22]", 22, 3, [0], 1, "index/setitem-tensor/past-end"),
            ("[44]", 44, 4, [0], 1, "index/index-select/past-end"),
        ],
    )
    def test_the_facts_of_an_index(self, release, code, value, bound, position, bad_values, case):
        finding = found(release, code)
        assert (finding.value, finding.bound, finding.position) == (value, bound, position)
        assert finding.bad_values == bad_values and [each.id for each in finding.cases] == [case]

    @pytest.mark.parametrize(
        ("code", "sample"),
        [
            ('self.parts["table"]', 41),
            ("ids[:, 1:] + 1", 41),
            ("torch.ones(50)[ids]", 41),
            ("F.embedding(ids, torch.ones(50, 3))  # collated", 41),
            ("TF.to_tensor(self.step", 7),
            ("apply_", 5),
        ],
    )
    def test_the_sample(self, release, code, sample):
        assert found(release, code).sample == sample

    def test_a_sample_is_never_guessed(self, release):
        equal_value, streamed = found(release, "777 if number"), found(release, "# streamed")
        assert (equal_value.sample, equal_value.batch, equal_value.indices) == (None, 5, list(range(40, 48)))
        assert (streamed.sample, streamed.batch, streamed.indices) == (None, 5, None)
        assert (found(release, "# reordered").sample, found(release, "# reordered").batch) == (None, 5)
        assert found(release, "list(DataLoader([").indices == [2, 3]
        assert found(release, "F.cross_entropy").batch is None

    def test_the_modules_path(self, release):
        finding = found(release, 'self.parts["table"]')
        assert (finding.module, finding.module_type) == ("parts.table", "Embedding")

    def test_a_view_names_its_dimensions_and_what_made_them_so(self, release):
        facts = " ".join(found(release, "halved.view").facts)
        assert "shape [1, 4, 6, 8] and strides [192, 8, 32, 1]" in facts and "Dimensions 1 and 2 cannot merge" in facts
        assert f"`transpose` at {MISTAKES}:{line_of('heads = ')} " in facts
        assert f"A subscript at {MISTAKES}:{line_of('first, second = ')} " in found(release, "second.view").facts[2]

    def test_an_empty_image_names_its_crop(self, release):
        assert "the box (6, 2, 6, 9) on an image of size (20, 10)" in found(release, "TF.to_tensor(self.step").facts[1]
        assert found(release, 'TF.resize(Image.new("L"').type == "ZeroDivisionError"

    def test_silent_mistakes_are_counted_across_workers_and_epochs(self, release):
        black = found(release, "lambda image", "silent")
        assert (black.count, black.samples, black.cases[0].id) == (4, [7, 10], "pil/resize/empty-image")
        assert (found(release, "to_pil_image", "silent").count, found(release, "tril_", "silent").count) == (3, 1)
        assert found(release, "40000", "silent").value == 40000
        assert found(release, "take_along_dim", "silent").value == 5

    def test_a_kernel_that_would_not_survive_never_runs(self, release):
        stopped = [each.name for each in findings(release) if each.stopped]
        assert stopped == ["ctc_loss", "embedding", "gather"]

    def test_a_crash_names_the_call(self, release):
        crash = found(release, "apply_")
        assert (crash.operation, crash.signal, crash.repro) == ("torch.Tensor.apply_", "SIGSEGV", None)

    @pytest.mark.parametrize(
        ("code", "script"),
        [
            ("self.parts[", "ids = torch.tensor([777]); weight = torch.zeros(50, 1); F.embedding(ids, weight)"),
            ("halved.view", "x = torch.zeros(2, 2).transpose(0, 1); x.view(-1)"),
            ("TF.to_tensor(self.step", 'image = Image.new("RGB", (0, 1)); TF.resize(image, [1])'),
            ("[0, -6]", "x = torch.zeros(5); x[[-6]]"),
            ("::-1", 'array = np.zeros((1,), dtype="uint8")[::-1]; torch.from_numpy(array)'),
        ],
    )
    def test_the_exact_minimum(self, release, code, script):
        assert body(found(release, code)) == script

    def test_every_repro_is_short_and_holds_no_data(self, release):
        repros = [each.repro for each in findings(release) if not each.signal]
        assert len(repros) == MISTAKES.read_text().count("\n@mistake") - 1
        assert max(len(repro.splitlines()) for repro in repros) <= 10 and "4242" not in "".join(repros)


@pytest.mark.parametrize("release", RELEASES)
def test_a_healthy_program_has_no_finding_and_prints_the_same(release):
    python, program = interpreter("torch", release), [PROGRAMS / "healthy.py", "--json", "-m", "--", ""]
    plain = subprocess.run([python, *program], capture_output=True, text=True, check=True)
    watched = diagnose("--python", python, *program)
    assert (watched.returncode, watched.stdout) == (0, plain.stdout)
    assert watched.stderr.partition("errmatrix found nothing wrong.\n")[0] == plain.stderr


def test_a_spawned_worker_from_start_to_end(torch_new):
    [finding] = json.loads(diagnose("--json", "--python", torch_new, PROGRAMS / "spawned.py").stdout)["findings"]
    assert (finding["kind"], finding["sample"], finding["line"]) == ("silent", 4, 13)
    assert "array of shape [0, 9, 3]" in finding["facts"][1] and finding["repro_outcome"]["kind"] == "accepted"


def test_lightning_and_transformers(torch_new, monkeypatch):
    with laid_over(torch_new, [Layer("pytorch-lightning"), Layer("transformers")], BuildOptions(), SILENT) as folder:
        monkeypatch.setenv("PYTHONPATH", str(folder))
        diagnosis = watch_program(torch_new, str(PROGRAMS / "frameworks.py"), None, [])
    assert [(each.module, each.function, each.value, each.bound, each.sample) for each in diagnosis.findings] == [
        ("encoder.0", "training_step", 64, 30, 21),
        ("transformer.wte", "with_transformers", 64, 40, 21),
    ]


def test_an_old_torch_says_what_it_cannot_see(torch_old):
    Path("old.py").write_text("import torch\ntorch.ones(2, 3).t().view(-1)\n")
    done = diagnose("--python", torch_old, "old.py")
    assert done.returncode == 1 and "older than 2.0" in done.stderr
    assert "cannot see into" in done.stdout and "old.py:2" in done.stdout and "Unrelated" not in done.stdout


def test_torch_2_0_is_kept_from_a_kernel_that_later_releases_check_and_says_what_it_lacks():
    Path("caught.py").write_text(CAUGHT)
    diagnosis = watch_program(interpreter("torch", "2.0"), "caught.py", None, [])
    assert [each.name for each in diagnosis.findings if each.stopped] == ["roi_align", "searchsorted"]
    assert "no subscript" in diagnosis.notes[0]


WRONG_MEANS = """
import multiprocessing, torch
from torchvision import transforms
from torchvision.transforms import v2

rgb, rgba = torch.ones(3, 8, 8), torch.ones(4, 8, 8)
for call in [
    lambda: transforms.Normalize([0.5] * 2, [1] * 3)(rgb),
    lambda: transforms.Normalize([0.5] * 4, [1] * 3)(rgb),
    lambda: v2.Normalize([0.5] * 2, [1] * 3)(rgb),
    lambda: v2.Normalize([0.5] * 4, [1] * 3)(rgb),
    lambda: transforms.Normalize([0.5] * 3, [1] * 3)(rgba),
]:
    process = multiprocessing.get_context("fork").Process(target=call)
    process.start()
    process.join()
raise SystemExit(1)
"""


def test_a_mean_that_is_too_short_is_told_from_one_that_is_too_long(torch_new):
    Path("means.py").write_text(WRONG_MEANS)
    *of_rgb, of_rgba = found = watch_program(torch_new, "means.py", None, []).findings
    for finding in found:
        match_cases(finding, published_matrix())
    sides = [{case.side for case in finding.cases if case.argument == "mean"} for finding in of_rgb]
    assert sides == [{"low"}, {"high"}, {"low"}, {"high"}]
    assert [case.id for case in of_rgba.cases] == ["pil/normalize/channel-count"]


SENDER_HANGS_UP = """
import pickle, torch, torch.multiprocessing
from multiprocessing.reduction import ForkingPickler

sent = ForkingPickler.dumps(torch.ones(1))
pickle.loads(sent)
pickle.loads(sent)
"""


def test_a_tensor_whose_sender_has_gone_accuses_no_call(torch_new):
    """The parent of a worker that crashes meets this now and then. A second load meets it every time."""
    Path("receiver.py").write_text(SENDER_HANGS_UP)
    diagnosis = watch_program(torch_new, "receiver.py", None, [])
    assert (diagnosis.findings, [each.type for each in diagnosis.unrelated]) == ([], ["EOFError"])


def test_each_operation_of_the_table_has_the_bound_that_torch_has(torch_new):
    printed = subprocess.check_output([torch_new, PROGRAMS / "indexing.py", ROOT / "harness/errmatrix"], text=True)
    answers = json.loads(printed)
    assert answers == {name: [bound, None, [bound, bound]] for name, (bound, _, _) in answers.items()}
    assert answers.keys() == INDEXING.keys()


CAUGHT = """
import torch, torchvision

for call in [
    lambda: torchvision.ops.roi_align(torch.ones(1, 1, 4, 4), torch.tensor([[9.0, 0, 0, 2, 2]]), 2),
    lambda: torch.searchsorted(torch.ones(2), torch.ones(1), sorter=torch.tensor([0, 9])),
]:
    try:
        call()
    except Exception as error:
        print(type(error).__name__, error)
"""


def test_an_index_that_the_release_rejects_keeps_its_exception_and_is_no_finding_once_caught(torch_new):
    Path("caught.py").write_text(CAUGHT)
    done = diagnose("--python", torch_new, "caught.py")
    assert (done.returncode, done.stdout) == (0, subprocess.check_output([torch_new, "caught.py"], text=True))
