"""`diagnose` follows the data to its sample and its origin, and does the program no harm."""

import json
import subprocess
from pathlib import Path

import pytest

from errmatrix.running.execution.client import Worker
from errmatrix.running.execution.settings import WorkerSettings
from errmatrix.triage.diagnosis.running import watch_program
from errmatrix.triage.diagnosis.shrinking import smallest_script
from support import COMMAND, errmatrix, variables

PROGRAM = Path(__file__).with_name("programs") / "data.py"
HARMLESS = """
import traceback, torch
torch.utils.swap_tensors(torch.rand(2, 3).t(), torch.rand(2))
heard = []
class Listening(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        heard.append(function.__name__)
        return super().__torch_function__(function, types, args, kwargs)
torch.ones(3).index_select(0, torch.tensor([1]).as_subclass(Listening))
print(heard)
try:
    torch.ones(2).view(3)
except RuntimeError as error:
    print(error.__traceback__.tb_next)
"""


@pytest.fixture(scope="module")
def found(torch_new):
    findings = watch_program(torch_new, str(PROGRAM), None, []).findings
    return {each.function if each.function != "step" else "too_long": each for each in findings}


def line_of(text):
    return next(number for number, line in enumerate(PROGRAM.read_text().splitlines(), 1) if text in line)


def test_the_odd_sample_of_a_collate_is_named_where_there_is_one(found):
    odd, ragged = found["one_channel"], found["no_two_alike"]
    assert (odd.sample, odd.batch) == (5, 1) and "channels" in odd.fix and "[1, 4, 4]" in odd.facts[0]
    assert (ragged.sample, ragged.indices) == (None, [0, 1, 2, 3]) and "pad" in ragged.fix


def test_the_line_that_made_a_value(found):
    assert (found["mirrored"].sample, found["mirrored"].origin.line) == (6, line_of("# mirrored"))
    empty = found["empty_for_another_library"]
    assert (empty.operation, empty.origin.line) == ("np.max", line_of("# emptied"))
    assert "unrelated_beside_an_empty_array" not in found
    assert found["cut_file"].path.endswith("cut.png")


def test_a_batch_is_known_by_its_tensors_and_not_by_time(found):
    assert (found["too_long"].sample, found["too_long"].batch) == (6, 1)
    assert "Truncate each sequence to 8" in found["too_long"].fix


def test_advice_fits_the_values(found):
    assert "ignore_index=255" in found["marker"].fix and "in_features=5" in found["wrong_head"].fix


def test_compiled_code_gives_its_value_and_sample(found):
    assert (found["compiled"].value, found["compiled"].sample) == (9, 3)


def test_a_crash_and_a_failure_in_backward_get_a_repro(found, torch_new):
    with Worker(torch_new, WorkerSettings()) as worker:
        crash, backward = (smallest_script(found[name], worker) for name in ("crash", "in_backward"))
    assert subprocess.run([torch_new, "-c", crash], capture_output=True).returncode < 0
    assert "adaptive_avg_pool3d" in backward and "backward()" in backward


def test_swapped_tensors_subclasses_and_tracebacks_are_as_without_it(torch_new):
    Path("harmless.py").write_text(HARMLESS)
    plain = subprocess.check_output([torch_new, "harmless.py"], text=True)
    assert errmatrix("diagnose", "--python", torch_new, "harmless.py").stdout == plain


def test_a_full_disk_is_never_a_clean_bill(pillow_new):
    Path("full.py").write_text(
        "import resource, signal\nfrom PIL import Image\nsignal.signal(signal.SIGXFSZ, signal.SIG_IGN)\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))\nImage.new('L', (0, 4)).resize((2, 2))\n"
    )
    printed = errmatrix("diagnose", "--python", pillow_new, "full.py", code=3).stderr
    assert "the disk may be full" in printed and "nothing wrong" not in printed


def test_a_notebook_names_its_cell(pillow_new):
    cells = [
        {"cell_type": "markdown", "source": ["# Pixels"]},
        {"cell_type": "code", "source": ["%matplotlib inline\n", "from PIL import Image\n"]},
        {"cell_type": "code", "source": "image = Image.new('L', (4, 3))\nimage.getpixel((9, 0))"},
    ]
    Path("pixels.ipynb").write_text(json.dumps({"cells": cells}))
    found = as_json_of("pixels.ipynb", pillow_new)
    [finding] = found["findings"]
    assert (Path(finding["file"]).name, finding["cell"], finding["line"], finding["value"]) == ("pixels.ipynb", 3, 2, 9)
    assert "cell 2 were left out" in found["notes"][0]
    Path("pixels.ipynb").rename("PIXELS.IPYNB")
    assert as_json_of("PIXELS.IPYNB", pillow_new)["findings"][0]["cell"] == 3

    Path("pixels.ipynb").write_text("print(1)")
    assert "is not a notebook" in errmatrix("diagnose", "--python", pillow_new, "pixels.ipynb", code=2).stderr


def test_a_fact_names_the_cell_that_made_the_value(pillow_new):
    sources = ["from PIL import Image\nimage = Image.new('L', (4, 3)).crop((2, 0, 2, 3))", "image.resize((2, 2))"]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    Path("crop.ipynb").write_text(json.dumps({"cells": cells}))
    [finding] = as_json_of("crop.ipynb", pillow_new)["findings"]
    assert finding["cell"] == 2 and "crop.ipynb, cell 1, line 2" in " ".join(finding["facts"])


def as_json_of(notebook, python):
    command = [*COMMAND, "diagnose", "--json", "--python", python, notebook]
    return json.loads(subprocess.run(command, capture_output=True, env=variables()).stdout)
