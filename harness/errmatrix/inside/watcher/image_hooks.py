"""Watching Pillow and torchvision's conversions, by wrapping their functions."""

from __future__ import annotations

import inspect
from typing import Any

from . import failures, findings, hiding, images, journal, mode, patching, stacks, suspects
from .calls import Call

# pytest leaves the frames of this module out of a traceback.
__tracebackhide__ = True
# Prefixes left unwrapped: called per pixel or within every other call, or no image operation. Their frames suffice.
_UNWRAPPED = ("load", "getpixel", "putpixel", "close", "init", "preinit", "getmode", "register", "is", "eval", "show")


def watch_pillow(module: Any) -> None:
    journal.prepare_for_crash(stacks.installed_folders())
    for owner in (module, module.Image) if module.__name__ == "PIL.Image" else (module,):
        for name, function in list(vars(owner).items()):
            is_own = inspect.isfunction(function) and function.__module__ == module.__name__
            if is_own and not name.startswith(("_", *_UNWRAPPED)):
                _watch(owner, name, f"{module.__name__}.{function.__qualname__}")


def watch_conversions(module: Any) -> None:
    """Wrap torchvision's conversions, which TorchScript cannot compile. Wrapping others would hide their source."""
    for name in ("to_pil_image", "to_tensor", "pil_to_tensor"):
        _watch(module, name, f"{module.__name__}.{name}")


def watch_v2_conversions(module: Any) -> None:
    """Put our `to_pil_image` wrapper in the v2 module, which holds the original if it was imported before watching."""
    wrapper = patching.wrappers.get(id(getattr(module, "to_pil_image", None)))
    if wrapper:
        patching.replace(module, "to_pil_image", wrapper)


def _watch(owner: Any, name: str, operation: str) -> None:
    check = images.SILENT_CHECKS.get(name)
    is_pillow, is_suspect = operation.startswith("PIL."), suspects.is_suspect(operation)

    def watching(function: Any) -> Any:
        def watched(*args: Any, **kwargs: Any) -> Any:
            try:
                if is_suspect:
                    suspects.note(Call(operation, args, kwargs, function))
                if name == "to_tensor":  # It makes many tiny calls for each sample, and its result is contiguous.
                    with mode.switched(on=False):
                        result = function(*args, **kwargs)
                else:
                    result = function(*args, **kwargs)
            except Exception as error:
                failures.observe(error, Call(operation, args, kwargs, function))
                hiding.tidy(error)
                raise
            try:
                if is_pillow and 0 in getattr(result, "_size", ()):
                    images.remember_empty(Call(operation, args, kwargs, function), result)
                elif check and _is_suspect(name, args, kwargs):
                    call = Call(operation, args, kwargs, function)
                    with mode.suspended():
                        mistake = check(call, result)
                    if mistake:
                        findings.report_silent(call, mistake)
            except Exception:  # Something that only looks like an image or an array.
                pass
            return result

        return watched

    patching.wrap(owner, name, watching)


def _is_suspect(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Whether a call needs the full check for silent mistakes. It is quick, since nearly every call is fine."""
    if name in ("to_pil_image", "to_tensor"):
        return name == "to_pil_image" or not args or getattr(args[0], "mode", "") not in ("L", "RGB")
    if name == "fromarray":
        return len(args) > 1 or bool(kwargs.get("mode"))
    return 0 in (args[0] if args else kwargs["image"]).size
