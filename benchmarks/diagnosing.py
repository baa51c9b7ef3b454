"""What watching costs a training loop: time as a ratio to the same loop unwatched, and memory over a long run.

For the time, one process switches the watcher on and off every few steps, so that a busy machine slows both alike.
A step's CPU time includes loading its batch, on one thread. For the memory, the loop runs under `errmatrix diagnose`.
Give a torch release as the argument; the default is the newest.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import ERRMATRIX, warm_torch

from errmatrix.running.programs.launching import INSIDE

# Each model, and the steps of each side.
LOOPS = {
    "tiny attention, batch 8": 600,
    "MLP on a TensorDataset, batch 256": 300,
    "masked_fill_ on an expanded tensor, batch 1": 6,
    "small Pillow images, batch 32": 180,
    "transformer, batch 32": 30,
    "ResNet-18 on Pillow images, batch 16": 15,
}
LONG_RUN = 10_000
PROGRAM = """
import json, resource, runpy, statistics, sys, tempfile, time
import torch, torchvision
import torch.nn.functional as F
from PIL import Image
from torch import nn
from torchvision import transforms

name, steps = sys.argv[1], int(sys.argv[2])
torch.manual_seed(0)
torch.set_num_threads(1)


class Text(torch.utils.data.Dataset):
    def __init__(self, length):
        self.tokens = torch.randint(1000, (256, length))

    def __len__(self):
        return 10**6

    def __getitem__(self, index):
        return self.tokens[index % 256], index % 4


class Pictures(Text):
    steps = transforms.Compose([transforms.Resize(48), transforms.RandomCrop(32), transforms.ToTensor()])

    def __getitem__(self, index):
        return self.steps(Image.new("RGB", (96, 64), (index % 256, 0, 0))), index % 4


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm, self.qkv, self.out = nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x):
        q, k, v = self.qkv(self.norm(x)).view(*x.shape[:2], 3, 4, -1).permute(2, 0, 3, 1, 4)
        mixed = (q @ k.transpose(-1, -2)).softmax(-1) @ v
        return x + self.out(mixed.transpose(1, 2).reshape(x.shape))


def attention(width, depth, length):
    blocks = [Block(width) for _ in range(depth)]
    return nn.Sequential(nn.Embedding(1000, width), *blocks, nn.Flatten(), nn.Linear(width * length, 4)), Text(length)


class Masking(nn.Linear):
    def forward(self, x):
        torch.zeros(1, 8000).expand(30000, 8000).masked_fill_(torch.arange(8000) < 9, 1)
        return super().forward(x)


if name.startswith(("MLP", "masked")):
    model = nn.Sequential(nn.Linear(32, 64), nn.ReLU(), (nn.Linear if name[0] == "M" else Masking)(64, 4))
    data = torch.utils.data.TensorDataset(torch.rand(10**5, 32), torch.randint(4, (10**5,)))
elif name.startswith("small"):
    model, data = nn.Sequential(nn.Flatten(), nn.Linear(3 * 32 * 32, 4)), Pictures(1)
elif name.startswith("ResNet"):
    model, data = torchvision.models.resnet18(num_classes=4), Pictures(1)
else:
    model, data = attention(32, 1, 12) if name.startswith("tiny") else attention(128, 4, 64)
optimizer = torch.optim.Adam(model.parameters())
loader = torch.utils.data.DataLoader(data, int(name.rpartition(" ")[2]))


def train(count):
    for _, (x, y) in zip(range(count), loader):
        loss = F.cross_entropy(model(x), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        yield time.process_time()


def step_times(count):
    ends = list(train(count + 1))
    return [end - start for start, end in zip(ends, ends[1:])]


if sys.argv[3:]:
    watcher, plain, watched = runpy.run_path(sys.argv[3] + "/startup.py")["load"](sys.argv[3]), [], []
    with tempfile.TemporaryDirectory() as journal:
        while len(plain) < steps:
            plain += step_times(max(3, steps // 60))
            watcher.start(journal)
            watched += step_times(max(3, steps // 60))
            watcher.stop()
    print(json.dumps([statistics.median(plain), statistics.median(watched)]))
else:
    peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps([peak() for step, _ in enumerate(train(steps), 1) if step in (steps // 10, steps)]))
"""


def measure(*command: object) -> list[float]:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return list(json.loads(done.stdout))


def main() -> None:
    python = warm_torch(*sys.argv[1:2])
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "train.py")
        program.write_text(PROGRAM)
        for name, steps in LOOPS.items():
            plain, watched = measure(python, program, name, steps, INSIDE)
            print(f"{name}: {plain * 1000:.1f} ms a step, {watched / plain:.2f} times as long", flush=True)
        early, late = measure(*ERRMATRIX, "diagnose", "--python", python, program, next(iter(LOOPS)), LONG_RUN)
        print(f"peak memory: {early:.1f} MB after {LONG_RUN // 10} steps, {late:.1f} MB after {LONG_RUN}")


if __name__ == "__main__":
    main()
