"""Importing the libraries once. Nothing here may run an operation or touch CUDA: both spoil a fork."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import platform
import sys
import warnings

from .system import Message

MODULES = {"numpy": "numpy", "pillow": "PIL.Image", "torch": "torch", "torchvision": "torchvision"}
# The libraries load these on first use, which every child would pay for again.
LAZY_MODULES = {
    "pillow": [f"PIL.{name}ImagePlugin" for name in ("Bmp", "Gif", "Jpeg", "Ppm", "Png", "Tiff", "WebP")],
    "torch": ["torch.utils.dlpack", "multiprocessing.popen_fork", "multiprocessing.queues"],
}


class BrokenLibrary(Exception):
    pass


def import_libraries() -> Message:
    packages: dict[str, str | None] = dict.fromkeys(("torch", "torchvision", "pillow", "numpy"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        filters = list(warnings.filters)
        for package, module in MODULES.items():
            top = module.partition(".")[0]
            spec = importlib.util.find_spec(top)
            if spec is None or spec.origin is None:  # An uninstall can leave an empty folder behind.
                continue
            try:
                importlib.import_module(module)
                packages[package] = str(sys.modules[top].__version__)
            except Exception as error:
                raise BrokenLibrary(f"{package} does not import: {type(error).__name__}: {error}") from error
            for lazy in LAZY_MODULES.get(package, ()):
                with contextlib.suppress(Exception):
                    importlib.import_module(lazy)
        installed_filters = [entry for entry in warnings.filters if entry not in filters]
    warnings.filters[:0] = installed_filters  # type: ignore[index]
    return {
        "python": platform.python_version(),
        "platform": f"{platform.system()}-{platform.machine()}".lower(),
        "packages": packages,
        "prefixes": {"<env>": sys.prefix, "<python>": sys.base_prefix},
        "homes": {
            top: list(sys.modules[top].__path__)[:1]
            for top in ("torch", "torchvision", "PIL", "numpy")
            if hasattr(sys.modules.get(top), "__path__")
        },
    }


def reseed() -> None:
    """Every fork inherits one random state, which would make a script that varies look stable."""
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    if hasattr(sys.modules.get("torch"), "default_generator"):
        sys.modules["torch"].default_generator.seed()
