"""Each function under @mistake goes wrong in one way, in a process of its own. The tests find it by its name."""

import concurrent.futures
import io
import multiprocessing
import os
import signal
import sys
import threading

import numpy as np
import torch
import torch.nn.functional as F
import torchvision
import torchvision.transforms.functional as TF
from PIL import Image
from torch import nn
from torch.utils.data import ConcatDataset, DataLoader, Dataset, IterableDataset, Subset, TensorDataset
from torchvision import transforms

MISTAKES = []

SECRET = 4242


def mistake(function):
    MISTAKES.append(function)
    return function


def words(bad=777):
    """Sample 41 has a bad id in place 2. All other ids are valid, and none is 0 or 1."""
    ids = torch.randint(20, 50, (64, 5), generator=torch.Generator().manual_seed(0))
    ids[41, 2] = bad
    return TensorDataset(ids)


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.parts = nn.ModuleDict({"table": nn.Embedding(50, 6)})

    def forward(self, ids):
        return self.parts["table"](ids)


@mistake
def shuffled_workers():
    model = Tagger()
    for (ids,) in DataLoader(words(), 8, shuffle=True, num_workers=2):
        model(ids.to("cpu").t().contiguous().view(-1))


@mistake
def split_and_joined():
    joined = ConcatDataset([Subset(words(3), range(10)), Subset(words(), range(30, 60))])
    for (ids,) in DataLoader(joined, 4):
        F.embedding(torch.cat([torch.zeros(2, 4).long(), ids[:, 1:] + 1]), torch.ones(51, 3))


def reversed_columns(samples):
    return torch.stack([ids for (ids,) in reversed(samples)], 1)


@mistake
def own_collate():
    for ids in DataLoader(words(), 5, collate_fn=reversed_columns, num_workers=1):
        F.embedding(ids, torch.ones(50, 3))  # collated


@mistake
def prefetched():
    batches = list(DataLoader(words(), 8))
    for (ids,) in batches:
        torch.ones(50)[ids]


@mistake
def not_from_the_batch():
    for number, _ in enumerate(DataLoader(words(), 8)):
        F.embedding(torch.tensor([777 if number == 5 else 0]), torch.ones(50, 3))


@mistake
def reordered_in_place():
    for (ids,) in DataLoader(words(), 8):
        ids[:] = ids.flip(0)
        F.embedding(ids, torch.ones(50, 3))  # reordered


class Stream(IterableDataset):
    def __iter__(self):
        return iter(words())


@mistake
def streamed():
    for (ids,) in DataLoader(Stream(), 8):
        F.embedding(ids, torch.ones(50, 3))  # streamed


@mistake
def labels():
    F.cross_entropy(torch.randn(6, 4), torch.tensor([0, -100, 4, 3, 9, 1]))


@mistake
def later_dimension():
    torch.ones(3, 4, 5)[..., [0, -6]]


@mistake
def assigned():
    torch.ones(3)[torch.tensor([22])] = torch.zeros(1)


@mistake
def plain_integer():
    torch.ones(3, 4)[3]


@mistake
def strided_view():
    heads = torch.ones(2, 6, 4, 8).transpose(1, 2)
    halved = (heads * 0.5)[1:]
    halved.view(1, 24, 8)


@mistake
def equal_shapes():
    parent = torch.zeros(3, 3, 2, 1, 4)
    first, second = parent[0], parent[:, 0]
    first.view(-1)
    second.view(-1)


@mistake
def layer_sizes():
    nn.Sequential(nn.Linear(8, 16), nn.Linear(12, 2))(torch.full((5, 8), float(SECRET)))


@mistake
def layer_check():
    nn.BatchNorm2d(3)(torch.ones(4, 3, 5))


@mistake
def reversed_array():
    torch.from_numpy(np.ones((6, 7, 3), "uint8")[..., ::-1])


class Crops(Dataset):
    def __init__(self, step):
        self.step = step

    def __len__(self):
        return 12

    def __getitem__(self, index):
        box = (6, 2, 6, 9) if index in (7, 10) else (0, 0, 8, 8)
        index = None  # A dataset may do as it likes with its argument.
        return TF.to_tensor(self.step(Image.new("RGB", (20, 10), "white").crop(box)))


@mistake
def empty_crop_fails():
    list(DataLoader(Crops(transforms.Resize(4)), 3, num_workers=1))


@mistake
def empty_crop_is_black():
    loader = DataLoader(Crops(lambda image: image.resize((4, 4))), 3, num_workers=2)
    for _ in range(2):
        list(loader)


@mistake
def ragged_batch():
    list(DataLoader([torch.ones(3), torch.ones(3), torch.ones(3), torch.ones(4)], 2, num_workers=1))


@mistake
def wrapped_index():
    torch.take_along_dim(torch.ones(2, 3), torch.tensor([[0], [5]]), 1)


@mistake
def float_range():
    for _ in range(3):
        TF.to_pil_image(torch.tensor([[[0.5, 1.5]]]))


@mistake
def sixteen_bits():
    TF.to_tensor(Image.fromarray(np.array([[7, 40000]], "uint16")))


@mistake
def expanded_destination():
    torch.ones(3).expand(3, 3).tril_()


@mistake
def would_segfault():
    F.ctc_loss(torch.zeros(9, 2, 5), torch.tensor([[1, 2, -1], [3, 2**40, 1]]), [9, 9], [2, 3])


@mistake
def region_of_no_image():
    torchvision.ops.roi_align(torch.ones(2, 1, 4, 4), torch.tensor([[0.0, 0, 0, 2, 2], [9e6, 0, 0, 2, 2]]), 2)


@mistake
def overwritten_before_backward():
    buffer = np.array([1, 2])
    loss = F.embedding(torch.from_numpy(buffer), torch.ones(3, 2, requires_grad=True)).sum()
    buffer[1] = 88
    loss.backward()


@mistake
def own_backward():
    class Flip(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x.clone()

        @staticmethod
        def backward(ctx, gradient):
            return gradient.index_select(0, torch.tensor([66]))

    Flip.apply(torch.ones(2, requires_grad=True)).sum().backward()


@mistake
def as_on_a_gpu():
    sys.modules["_errmatrix.watcher.tensors"].HOST = "elsewhere"
    torch.ones(3, 0)[torch.tensor([], dtype=torch.int64), :]
    torch.ones(4).gather(0, torch.tensor([2, 31]))


@mistake
def in_a_thread():
    def look_up():
        torch.ones(4).take(torch.tensor([55]))

    thread = threading.Thread(target=look_up)
    thread.start()
    thread.join()


def pooled(size):
    return TF.resize(Image.new("L", (size, 3)), 2)


@mistake
def in_a_pool():
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        list(pool.map(pooled, [3, 0]))


@mistake
def wrapped_in_own_error():
    try:
        torch.ones(4).index_select(0, torch.tensor([44]))
    except IndexError as error:
        raise LookupError("no such row") from error


@mistake
def cut_off_file():
    file = io.BytesIO()
    Image.effect_noise((64, 64), 50).save(file, "JPEG")
    Image.open(io.BytesIO(file.getvalue()[:900])).convert("RGB")


def ranked(rank):
    torch.ones(4).index_fill(0, torch.tensor([33 * rank]), 0)


@mistake
def in_one_rank():
    torch.multiprocessing.start_processes(ranked, nprocs=2, start_method="fork")


class Dying(Dataset):
    def __len__(self):
        return 8

    def __getitem__(self, index):
        return torch.ones(1).apply_(lambda value: signal.raise_signal(signal.SIGSEGV) if index == 5 else value)


@mistake
def crash_in_a_worker():
    list(DataLoader(Dying(), 2, num_workers=1))


if __name__ == "__main__":
    for function in MISTAKES:
        process = multiprocessing.get_context("fork").Process(target=function)
        process.start()
        process.join()
    os._exit(1)
