"""`diagnose` loads a bad sample again to find the line that made it, and changes nothing by that."""

from pathlib import Path

import pytest

from errmatrix.inside import landlock
from errmatrix.triage.diagnosis.running import watch_program

pytestmark = pytest.mark.skipif(not landlock.version(), reason="a sample is loaded again only under Landlock")

HEAD = """
import numpy as np, torch, torch.nn.functional as F
from PIL import Image
from torch.utils.data import DataLoader

class Data:
    def __len__(self):
        return 6

    def __getitem__(self, i):
"""
BLENDED = """
        labels = np.zeros((9, 9), "uint8")
        labels[3:6, 3:6] = 200 if i == 4 else 1
        small = Image.fromarray(labels).resize((4, 4), Image.BILINEAR)  # here
        return torch.tensor(np.array(small)).long()

for labels in DataLoader(Data(), 3):
    F.cross_entropy(torch.zeros(3, 2, 4, 4), labels, ignore_index=200)
"""
REVERSED = """
        other = np.ones(3, "float32")[::-1]
        frame = np.ones((2, 3))[:, :: -1 if i == 4 else 1]  # here
        return {"other": other.copy(), "frame": frame.T[None]}

list(DataLoader(Data(), 3))
"""
OTHER_MODE = """
        Image.new("RGBA" if i == 4 else "RGB", (5 + i, 4)).save(stream := __import__("io").BytesIO(), "PNG")
        picture = Image.open(stream)  # here
        return torch.tensor(np.array(picture.resize((2, 2))))

list(DataLoader(Data(), 3, num_workers=1))
"""
EMPTY_BOXES = """
        boxes = torch.ones(4) if i == 4 else torch.ones(1 + i, 4)  # here
        return boxes / 2

for batch in DataLoader(Data(), 3, collate_fn=list):
    [boxes[:, :2] for boxes in batch]
"""
SQUEEZED = """
        nodes = torch.ones(1 if i == 4 else 2 + i, 3).squeeze()  # here
        return nodes * 2

list(DataLoader(Data(), 3, collate_fn=torch.cat))
"""
TOO_LONG = """
        text = "x" * (20 if i == 4 else 3 + i)
        ids = [0, *text.encode()[:16], 1]  # here
        return torch.tensor(ids)

for ids in DataLoader(Data(), 3, collate_fn=lambda rows: torch.nn.utils.rnn.pad_sequence(rows, True)):
    ids + torch.zeros(16)[: ids.size(1)]
"""
STRIPPED = """
        record = bytes([32 if i == 4 else 50] * 3 + [99] * (20 + 10 * i))
        pixels = record.strip()  # here
        return Image.frombytes("L", (len(record), 1), pixels).width

list(DataLoader(Data(), 3))
"""
MIRRORED = """
        points = np.array([0 if i == 4 else 2])
        points = 5 - points  # here
        return np.zeros(5)[points[0]]

list(DataLoader(Data(), 3))
"""
CUT_EMPTY = """
        region = torch.ones(1, 1, 4, 4)[:, :, 4 if i == 4 else 0 :]  # here
        region = region.clamp(0, 1)
        return F.interpolate(region, (2, 2))

list(DataLoader(Data(), 3))
"""
IN_A_TEMPORARY_FOLDER = """
        sample = {"image": np.full(2, 9), "mask": np.load(f"{folder.name}/{i}.npy")}
        sample["mask"] = sample["mask"] * 9  # here
        return sample["image"] / 9, torch.tensor(sample["mask"])

folder = __import__("tempfile").TemporaryDirectory()
for i in range(6):
    np.save(f"{folder.name}/{i}.npy", np.array([0, int(i == 4)]))
for _, masks in DataLoader(Data(), 3):
    F.cross_entropy(torch.zeros(3, 2, 2), masks)
"""


def failure(python, body):
    Path("train.py").write_text(HEAD + body)
    return watch_program(python, "train.py", None, []).findings[0]


@pytest.mark.parametrize(("body", "fix"), [(BLENDED, "nearest"), (REVERSED, ".copy()"), (OTHER_MODE, '"RGB"')])
def test_the_line_that_made_the_sample_bad(torch_new, body, fix):
    found = failure(torch_new, body)
    line = next(number for number, text in enumerate((HEAD + body).split("\n"), 1) if "# here" in text)
    assert (found.sample, found.origin.line) == (4, line)
    assert fix in found.fix and "ignore_index" not in found.fix


@pytest.mark.parametrize(
    "body", [EMPTY_BOXES, SQUEEZED, TOO_LONG, STRIPPED, MIRRORED, CUT_EMPTY, IN_A_TEMPORARY_FOLDER]
)
def test_the_line_behind_a_shape_or_an_index(torch_new, body):
    found = failure(torch_new, body)
    assert found.sample == 4 and "# here" in (HEAD + body).split("\n")[found.origin.line - 1]


def test_a_model_that_fails_on_any_batch_blames_no_sample(torch_new):
    assert failure(torch_new, TOO_LONG.replace("torch.zeros(16)[: ids.size(1)]", "torch.zeros(2)")).sample is None


def test_a_sample_that_only_holds_an_equal_number_is_not_blamed(torch_new):
    body = """
        return torch.tensor([0, 3 if i == 2 else 1]), torch.tensor(7 if i == 0 else 0)

def joined(samples):
    return torch.stack([ids + 2 * at for at, (ids, _) in enumerate(samples)], 1), [label for _, label in samples]

for edges, _ in DataLoader(Data(), 3, collate_fn=joined):
    torch.zeros(6)[edges[1]]
"""
    found = failure(torch_new, body)
    assert found.sample == 2 and "edges[1, 2]" in " ".join(found.facts) and "0 to 5" in found.facts[0]


def test_an_empty_slice_within_a_call_blames_that_call(torch_new):
    body = """
        image, end = np.ones((4, 4)), 1 if i == 4 else 3
        return torch.tensor(np.argmax(image[:, 1:end]))

list(DataLoader(Data(), 3))
"""
    found = failure(torch_new, body)
    assert (found.operation, found.sample) == ("np.argmax", 4) and "image[:, 1:end]" in found.facts[0]


def test_loading_again_leaves_files_and_shared_memory_as_they_were(torch_new):
    body = """
        os.write(log, b"x")
        with contextlib.suppress(OSError):
            open("appended", "a").write("x")
        count[0] += 1
        return 9 if i == 4 else 0

import atexit, contextlib, os
log, count = os.open("log", os.O_WRONLY | os.O_CREAT), torch.zeros(1).share_memory_()
atexit.register(lambda: open("count", "w").write(str(int(count))))
for labels in DataLoader(Data(), 3):
    F.cross_entropy(torch.zeros(3, 2), labels)
"""
    assert failure(torch_new, body).sample == 4
    assert [Path(name).read_text() for name in ("log", "appended", "count")] == ["x" * 6, "x" * 6, "6"]
