"""How much each operation is used: its calls in the sources of model libraries, which `tools/usage.py` counts."""

import re
from functools import cache
from pathlib import Path

import msgspec

COUNTS = Path(__file__).with_name("usage.json")
# A function, a method and a layer of one name in these lead to one kernel.
_ONE_KERNEL = re.compile(r"(torch)(?:\.Tensor|\.nn|\.nn\.functional)?\.(\w+)|(torchvision)\.[\w.]*\.(\w+)")


class Usage(msgspec.Struct):
    """The call counts, keyed by `usage_key`, and the libraries in which they were counted."""

    sources: list[str]
    calls: dict[str, int]


@cache
def usage() -> Usage:
    return msgspec.json.decode(COUNTS.read_bytes(), type=Usage)


def usage_key(operation: str) -> str:
    """Return the key that an operation shares with its aliases, as `F.cross_entropy` and `nn.CrossEntropyLoss` do.

    `nn.quantized.Linear` and `nn.Linear` have different keys.
    """
    found = _ONE_KERNEL.fullmatch(operation)
    if not found:
        return operation
    library, name = filter(None, found.groups())
    return f"{library}.{name.replace('_', '').lower().removesuffix('loss')}{'_' * name.endswith('_')}"


def calls_of(operation: str) -> int:
    return usage().calls.get(usage_key(operation), 0)
