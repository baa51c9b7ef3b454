"""The ids of derived cases. An id is only a name: what a case means is in its fields."""

import re
from typing import NamedTuple

from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import Array, Place
from errmatrix.generation.derivation.trial import Trial

# How an id begins the name of an operation in each namespace. The longest that fits counts.
_PREFIXES = {
    "torch": "",
    "torch.Tensor": "method",
    "torch.nn": "nn",
    "torch.nn.functional": "functional",
    "torch.nn.utils.rnn": "rnn",
    "torch.ao.nn.quantized": "quantized",
    "torch.ops.aten": "aten",
    "torchvision": "",
    "torchvision.ops": "ops",
    "torchvision.transforms": "transforms",
    "torchvision.transforms.functional": "v1",
    "torchvision.transforms.v2": "transforms-v2",
    "torchvision.transforms.v2.functional": "v2",
    "PIL": "",
    "PIL.Image": "",
    "PIL.Image.Image": "image",
    "PIL.ImageDraw.ImageDraw": "imagedraw",
    "PIL.ImagePalette.ImagePalette": "imagepalette",
}


class Stem(NamedTuple):
    """The first two parts of a case's id."""

    family: str
    operation: str


def slug(text: str) -> str:
    """Turn a name into part of an id. A leading `_` becomes `private-` and a trailing one `-inplace`."""
    marked = re.sub(r"(?<![^.])_(?!_)", "private-", re.sub(r"(?<!_)_$", "-inplace", text))
    return re.sub(r"[^a-z0-9]+", "-", marked.lower()).strip("-") or "call"


def operation_slug(operation: str, use: str = "") -> str:
    namespace = max((each for each in _PREFIXES if operation.startswith(f"{each}.")), key=len, default=None)
    name = slug(f"{_PREFIXES[namespace]}{operation.removeprefix(namespace)}" if namespace else operation)
    return f"{name}-{slug(use)}" if use else name


def bundled_stem(seed: Seed, place: Place | None = None) -> Stem:
    return Stem(_family_for(seed.operation, place), operation_slug(seed.operation, seed.use))


def _family_for(operation: str, place: Place | None) -> str:
    if operation.startswith(("PIL.", "torchvision.")) and not operation.startswith("torchvision.ops."):
        return "pil"
    if place is None:
        return "stride"
    node = place.node
    is_index_tensor = isinstance(node, Array) and node.library == "torch" and node.may_be_indices
    return "index" if is_index_tensor or place.role.kind in ("index", "dimension") else "stride"


def case_id(stem: Stem, trial: Trial) -> str:
    argument, rule = slug(trial.place.plain_label), trial.change.rule.name
    is_said_by_rule = argument == "mode" and trial.change.kind == "mode"
    return "/".join([*stem, rule if is_said_by_rule else f"{argument}-{rule}"])
