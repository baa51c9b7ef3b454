"""Wordings that no recorded environment gives: those of a GPU's host code, of compiled kernels, of MPS and of old TH.

They come from PyTorch's source and from public reports, and not from a run, so `explain` uses them and the matrix never
does. A group named `value` or `bound` holds that number.
"""

from typing import NamedTuple

from errmatrix.triage.explanation.assertions import GATHERS, LOOKUPS, SUBSCRIPTS


class Wording(NamedTuple):
    """A message pattern and its cases. `needs_operation` marks a generic one: the log must show the operation."""

    pattern: str
    speaker: str
    cases: tuple[str, ...]
    needs_operation: bool = False


_APART = (
    *(f"index/{slug}/index-on-cpu" for slug in ("embedding", "index-select", "gather", "scatter", "nll-loss")),
    "index/embedding/index-on-gpu",
)
_MASK_APART = ("index/getitem-tensor/index-on-gpu",)
_ANY_INDEX = (*LOOKUPS, *SUBSCRIPTS, *GATHERS)
_INDEX_ARGUMENT = r"(?:index|indices|target)"
_DEVICES = "torch's check of devices"
_COMPILED = "a kernel of torch.compile"

WORDINGS = [
    Wording(r"rnn: [hc]x is not contiguous", "cuDNN's host code", ("stride/gru/state-strided",)),
    Wording(r"indices should be either on \w+ or on the same device", _DEVICES, _MASK_APART),
    Wording(rf"same device.{{0,120}}?(?:for argument|but got) {_INDEX_ARGUMENT} (?:in method|is on)", _DEVICES, _APART),
    Wording(rf"Expected object of (?:backend|device type) .{{0,60}}? #\d .{_INDEX_ARGUMENT}", _DEVICES, _APART),
    Wording(r"output and indices must be on the current device", _DEVICES, _APART),
    Wording(r"Expected all tensors to be on the same device", _DEVICES, _APART, needs_operation=True),
    Wording(r"Placeholder storage has not been allocated on MPS", "MPS", _APART, needs_operation=True),
    Wording(
        r"can.t convert (?:CUDA|[\w:]+ device type) tensor to numpy",
        _DEVICES,
        ("stride/numpy/cuda-tensor", "stride/asarray/cuda-tensor"),
    ),
    Wording(r"index out of bounds: (?:0 <= )?[a-z].{0,80}? < (?:(?P<bound>\d+)L?\b|\w)", _COMPILED, _ANY_INDEX),
    Wording(r"index out of bounds: 0 <= [a-z]", _COMPILED, _ANY_INDEX),
    Wording(r"Error: (?:kernel, \S+, )index out of bounds", _COMPILED, _ANY_INDEX),
    Wording(r"Error: Index (?P<value>-?\d+) out of range \[0, (?P<bound>\d+)\)", f"{_COMPILED} on MPS", _ANY_INDEX),
    Wording(r"\bindex (?P<value>-?\d+) is out of bounds: \d+, range 0 to (?P<bound>\d+)", "MPS", SUBSCRIPTS),
    Wording(
        r"\bindex (?P<value>-?\d+) is out of bounds for dim with size (?P<bound>\d+)", "old torch releases", SUBSCRIPTS
    ),
    Wording(r"Size does not match at dimension \d+ get \d+ vs", "torch 1.5", ("index/gather/index-too-wide",)),
    Wording(r"k not in range for dimension", "a CUDA kernel's launcher", ("index/topk/k-past-end",)),
    Wording(
        r"nll_loss\w*_kernel\w*index. not implemented for",
        "a CUDA kernel's launcher",
        ("index/cross-entropy/target-dtype", "index/nll-loss/target-dtype"),
    ),
    Wording(r"index out of range at \S*\bTH", "old torch releases", LOOKUPS),
    Wording(
        r"size .\[[-\d x]+\]. is invalid for input (?:with|of) \d+ elements",
        "old torch releases",
        ("stride/view/wrong-count", "stride/view/not-divisible"),
    ),
]
