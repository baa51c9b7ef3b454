"""Mistakes that lie in the data. Each function goes wrong in a process of its own."""

import multiprocessing
import os
import tempfile

import numpy as np
import torch
import torch.nn.functional as F
import torchvision
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, Dataset, TensorDataset


class Samples(Dataset):
    def __init__(self, make):
        self.make = make

    def __len__(self):
        return 12

    def __getitem__(self, index):
        return self.make(index)


class Mirrored(Samples):
    def __getitem__(self, index):
        rows = np.ones((2, 3), np.float32)
        if index == 6:
            rows = rows[:, ::-1]  # mirrored
        return {"rows": rows}


def one_channel():
    list(DataLoader(Samples(lambda at: torch.ones(1 if at == 5 else 3, 4, 4)), 4, num_workers=1))


def no_two_alike():
    list(DataLoader(Samples(lambda at: torch.ones(at + 1)), 4))


def mirrored():
    list(DataLoader(Mirrored(None), 4))


def too_long_behind_a_prefetch():
    def pad(rows):
        return nn.utils.rnn.pad_sequence(rows, batch_first=True)

    def step(ids):
        return F.embedding(torch.arange(ids.shape[1])[None], torch.ones(8, 2))

    batches = iter(DataLoader(Samples(lambda at: torch.ones(11 if at == 6 else 5).long()), 4, collate_fn=pad))
    current = next(batches)
    for following in batches:
        step(current)
        current = following


def marker():
    F.cross_entropy(torch.ones(2, 3), torch.tensor([1, 255]))


def wrong_head():
    nn.ModuleDict({"head": nn.Linear(8, 2)})["head"](torch.ones(3, 5))


def empty_for_another_library():
    picture = np.ones((4, 4))
    cut = picture[3:1]  # emptied
    np.max(cut)


def unrelated_beside_an_empty_array():
    nothing = np.ones(0)
    int(f"{nothing}")


def cut_file():
    with tempfile.TemporaryDirectory() as folder:
        Image.effect_noise((64, 64), 9).save(path := f"{folder}/cut.png")
        os.truncate(path, 200)
        with open(path, "rb") as file:
            Image.open(file).convert("RGB")


def compiled():
    model = torch.compile(nn.Embedding(5, 2), backend="aot_eager")
    for (ids,) in DataLoader(TensorDataset(torch.tensor([0, 1, 2, 9])), 2):
        model(ids)


def crash():
    torchvision.io.encode_png(torch.zeros(3, 0, 7, dtype=torch.uint8))


def in_backward():
    F.adaptive_avg_pool3d(torch.ones(1, 0, 3, 2, 4, requires_grad=True), 2).sum().backward()


if __name__ == "__main__":
    for function in [each for each in globals().values() if getattr(each, "__globals__", None) is globals()]:
        process = multiprocessing.get_context("fork").Process(target=function)
        process.start()
        process.join()
    os._exit(1)
