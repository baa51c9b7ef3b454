"""Importing the subjects once. Nothing here may start threads or touch CUDA: both spoil a fork."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import platform
import sys
import warnings

from .compiling import take_graph_break
from .distributions import distribution_of, version_of
from .system import Message


class BrokenLibrary(Exception):
    pass


def import_libraries(settings: Message) -> Message:
    """Import the subjects and other modules that `settings` lists, and return a description of the environment."""
    found: Message = {"packages": {}, "modules": {}, "homes": {}, "lacks": {}}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        filters = list(warnings.filters)
        # Tools first, since the others import them and would be blamed for a broken one.
        for subject in sorted(settings["subjects"], key=lambda each: not each["is_tool"]):
            _import_subject(subject, found)
        for module in settings["modules"]:
            # Nothing is known of another package's import, and one CUDA call in it would spoil every child.
            if "." not in module:
                _add_module(module, found, imports=not settings["gpu"])
            elif not settings["gpu"]:
                _load_whole(module)
        if not settings["gpu"]:  # There each child prepares itself, since even an import may look at the GPU.
            prepare(settings)
        installed_filters = [entry for entry in warnings.filters if entry not in filters]
    warnings.filters[:0] = installed_filters  # type: ignore[index]
    for name in settings["layers"]:
        if not found["packages"].get(name):
            found["packages"][name] = version_of(name)
    return {
        **found,
        "python": platform.python_version(),
        "platform": f"{platform.system()}-{platform.machine()}".lower(),
        "prefixes": {"<env>": sys.prefix, "<python>": sys.base_prefix},
    }


def prepare(settings: Message) -> None:
    """Run the mode's trial script. It is the only operation that a server runs, and is safe with one OpenMP thread."""
    try:
        exec(settings["preparation"] or "", {"__name__": "preparation"})
    except Exception as error:
        reason = " ".join(str(error).split()[:40]).partition(" Set TORCH")[0].rstrip(".")
        problem = f"--mode {settings['mode']} does not work there: {type(error).__name__}: {reason}"
        raise BrokenLibrary(f"{problem}. {settings['requirement']}") from error
    take_graph_break()


def _import(module: str, package: str) -> None:
    try:
        importlib.import_module(module)
    except Exception as error:
        raise BrokenLibrary(f"{package} does not import: {type(error).__name__}: {error}") from error


def _import_subject(subject: Message, found: Message) -> None:
    name, top = subject["name"], subject["entry"].partition(".")[0]
    spec = importlib.util.find_spec(top)
    if spec is None or spec.origin is None:  # An uninstall can leave an empty folder behind.
        return
    _import(subject["entry"], name)
    found["packages"][name] = str(getattr(sys.modules[top], "__version__", "unknown"))
    found["homes"][top] = next(iter(spec.submodule_search_locations or [spec.origin]))
    for lazy in subject["lazy"]:
        with contextlib.suppress(Exception):
            importlib.import_module(lazy)
    with contextlib.suppress(Exception):
        features = eval(subject["features"] or "{}", {top: sys.modules[top]})
        if not all(features.values()):
            found["lacks"][name] = sorted(feature for feature, present in features.items() if not present)


def _add_module(module: str, found: Message, imports: bool) -> None:
    spec = importlib.util.find_spec(module)
    home = next(iter(spec.submodule_search_locations or [spec.origin or ""])) if spec else ""
    if not home:
        return
    name, version = distribution_of(module, home)
    if imports:
        _import(module, name)
    found["packages"][name] = version or str(getattr(sys.modules.get(module), "__version__", "unknown"))
    found["modules"][module] = name
    found["homes"][module] = home


def _load_whole(name: str) -> None:
    """Import a module and load all of its `__all__`, so that each child does not pay again for lazy imports."""
    with contextlib.suppress(Exception):
        module = importlib.import_module(name)
        for offered in getattr(module, "__all__", ()):
            with contextlib.suppress(Exception):
                getattr(module, offered)


def reseed() -> None:
    """Reseed NumPy and torch. Forks inherit one random state, which would make a script that varies look stable."""
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    if hasattr(sys.modules.get("torch"), "default_generator"):
        sys.modules["torch"].default_generator.seed()
