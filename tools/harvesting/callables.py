"""Runs in a torch environment, and prints as JSON each namespace's public callables with their parameters' names."""

import contextlib
import enum
import inspect
import json
import pkgutil
import re
import sys
import warnings
from typing import Any

NAMESPACES = """
    torch torch.Tensor torch.fft torch.linalg torch.special torch.sparse torch.nn torch.nn.functional torch.nn.utils.rnn
    torch.nn.init torch.nn.utils torch.nested torch.distributions torch.utils.data torch.signal.windows
    torch.ao.nn.quantized torch.ao.nn.quantized.functional
    torchvision.ops torchvision.io torchvision.transforms torchvision.transforms.functional torchvision.transforms.v2
    torchvision.transforms.v2.functional torchvision.tv_tensors torchvision.utils
    PIL.Image PIL.Image:Image PIL.ImageOps PIL.ImageChops PIL.ImageFilter PIL.ImageDraw PIL.ImageDraw:ImageDraw
    PIL.ImagePalette PIL.ImagePalette:ImagePalette PIL.ImageFont PIL.ImageFont:FreeTypeFont PIL.ImageEnhance
    PIL.ImageStat PIL.ImageMath PIL.ImageMorph PIL.ImageColor PIL.ImageSequence PIL.ImageCms
"""


def is_public(namespace: str, name: str, value: Any) -> bool:
    """Documented, and at home in this package rather than imported into it."""
    home = getattr(value, "__module__", None) or namespace
    is_at_home = home.partition(".")[0] == namespace.partition(".")[0]
    if namespace.startswith("PIL"):
        is_at_home = namespace.partition(":")[0] == home
    is_enumeration = isinstance(value, enum.EnumMeta)
    return (
        callable(value)
        and not is_enumeration
        and not name.startswith("_")
        and is_at_home
        and isinstance(value.__doc__, str)
    )


def parameters(name: str, value: Any) -> list[str]:
    """A built-in function has no signature, and its documentation begins with one."""
    functions = [value, *([value.forward] if hasattr(value, "forward") else [])]
    names: list[str] = []
    for function in functions:
        with contextlib.suppress(TypeError, ValueError):
            names += [each for each in inspect.signature(function).parameters if each not in ("self", "args", "kwargs")]
    for listed in () if names else re.findall(rf"(?m)^\s*(?:\.\. \w+:: )?[\w.]*\b{name}\((.*)\)", value.__doc__):
        names += re.findall(r"(?:^|,)\s*\\?\**([a-zA-Z_]\w*)", re.sub(r"\([^()]*\)", "", listed))
    return list(dict.fromkeys(names))


def main() -> None:
    warnings.simplefilter("ignore")
    found = {}
    for namespace in NAMESPACES.split():
        members = inspect.getmembers(pkgutil.resolve_name(namespace))
        found[namespace.replace(":", ".")] = {
            name: parameters(name, value) for name, value in members if is_public(namespace, name, value)
        }
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main()
