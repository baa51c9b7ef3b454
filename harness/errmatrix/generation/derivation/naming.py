"""The ids of derived cases. An id is only a name: what a case means is in its fields."""

import re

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


def slug(text: str) -> str:
    """Turn a name into part of an id. A leading `_` becomes `private-` and a trailing one `-inplace`."""
    marked = re.sub(r"(?<![^.])_(?!_)", "private-", re.sub(r"(?<!_)_$", "-inplace", text))
    return re.sub(r"[^a-z0-9]+", "-", marked.lower()).strip("-") or "call"


def operation_slug(operation: str) -> str:
    namespace = max((each for each in _PREFIXES if operation.startswith(f"{each}.")), key=len, default=None)
    return slug(f"{_PREFIXES[namespace]}{operation.removeprefix(namespace)}" if namespace else operation)


def family_for(trial: Trial) -> str:
    operation, node = trial.seed.operation, trial.place.node
    if operation.startswith(("PIL.", "torchvision.")) and not operation.startswith("torchvision.ops."):
        return "pil"
    is_index_tensor = isinstance(node, Array) and node.library == "torch" and node.may_be_indices
    return "index" if is_index_tensor or trial.place.role.kind in ("index", "dimension") else "stride"


def plain_label(place: Place) -> str:
    """Return the place's label without subscripts, so that the items of one list share their cases."""
    return re.sub(r"\[\d+\]", "", place.label)


def spoken_label(place: Place) -> str:
    """Return the label as prose: "an item of bands" for `bands[1]`, and "the second size" for `size 2`."""
    label = plain_label(place)
    if place.name and label == f"{place.name} 2":
        return f"the second {place.name}"
    return label if label == place.label else f"an item of {label}"


def case_id(stem: str, trial: Trial) -> str:
    argument, rule = slug(plain_label(trial.place)), trial.change.rule.name
    return f"{stem}/{rule if argument == 'mode' and rule.startswith(argument) else f'{argument}-{rule}'}"
